"""A reply is reused when the whole request is the same, and only then."""

import itertools

import pytest

from axon_nb import AxonError, Session, tool
from tests.support import Model, add, run, steps, vet

PROGRAM = """
type Note { text: String }
persona Clerk { tone: formal }
anchor Polite { description: "Be polite." }
flow Inner(x: String) { step Deep { given: x ask: "deep" } step Deeper { given: x ask: "deeper" } }
flow F(x: String) {
    step Plain { given: x ask: "plain" }
    step Typed { given: x ask: "typed" output: Note }
    step Own use Clerk { given: x ask: "own" }
    step Sub { apply: Inner given: x }
}
"""


@pytest.mark.parametrize(
    ("edit", "asked"),
    [
        ("", []),
        ("type Note { text: String, more: String? }", ["Typed"]),
        ("persona Clerk { tone: casual }", ["Own"]),
        ('anchor Polite { description: "Be brief." }', ["Plain", "Typed", "Own"]),
        (
            'flow Inner(x: String) { step Deep { given: x ask: "other" } step Deeper { given: x ask: "deeper" } }',
            ["Deep"],
        ),
    ],
)
def test_an_edit_asks_again_exactly_the_steps_it_reaches(m, fake, edit, asked):
    fake.replies["Typed"] = {"text": "t"}
    m.define(PROGRAM)
    first = m.run("F", {"x": "x"}, anchors=["Polite"])
    fake.requests.clear()
    m.define(edit)
    second = m.run("F", {"x": "x"}, anchors=["Polite"])
    assert fake.asked == asked
    assert (first.superseded, first.latest, m.runs()) == (True, second, [second])
    assert set(m.judgments("current")) == set(second.judgments)


def test_after_a_restart_nothing_is_asked_and_nothing_piles_up(tmp_path):
    with Session(tmp_path / "a.duckdb", Model()) as session:
        ids = [judgment.id for judgment in vet(session)[0].judgments]
    with Session(tmp_path / "a.duckdb", model := Model()) as session:
        assert session.judgment("Price").value.euros_per_tonne == 840
        again, _ = vet(session)
        assert (model.requests, again.model_calls, again.reused, len(session.runs())) == ([], 0, 1, 1)
        assert [judgment.id for judgment in session.judgments()] == ids


def test_another_notebook_or_model_or_argument_is_another_run(tmp_path):
    for notebook, model, x in [
        ("a", Model(), 1),
        ("b", Model(), 1),
        ("a", lambda request: "no name", 1),
        ("a", Model(), 2),
    ]:
        with Session(tmp_path / "a.duckdb", model, notebook=notebook) as session:
            run(session, 'step S { ask: "s" }', x=x)
            count = len(session.runs())
    assert count == 4


def test_two_callables_share_no_reply(m):
    m.define('flow F() { step S { ask: "s" } }')
    assert [m.run("F", model=model).value for model in (lambda r: "one", lambda r: "two")] == ["one", "two"]


def test_fresh_asks_again_and_the_newest_reply_wins(m, fake):
    numbers = itertools.count()
    fake.replies["S"] = lambda request: f"reply {next(numbers)}"
    first = run(m, 'step S { ask: "s" }')
    consumer = m.run("F").result
    m.define('flow G(x: String) { step T { ask: "t" } }')
    later = m.run("G", {"x": consumer})
    assert [m.run("F", fresh=True).value, m.run("F").value] == ["reply 1", "reply 1"]
    assert (first.result.status, later.result.status) == ("superseded", "needs_review")
    m.repair().apply()
    assert later.latest.result.prompt == "reply 1\n\nt"


def test_above_temperature_zero_identical_requests_are_separate_samples(m, fake):
    numbers = itertools.count()
    fake.replies["S"] = lambda request: str(next(numbers))
    m.define('context Hot { temperature: 1 } flow F(xs: List<Integer>) { for x in xs { step S { given: "same" } } }')
    assert [m.run("F", {"xs": [1, 2, 3]}, context="Hot").value for _ in range(2)] == [["0", "1", "2"]] * 2
    assert m.run("F", {"xs": [1, 2, 3]}).value == ["3"] * 3


def test_an_invalid_reply_is_kept_but_not_reused(s, fake):
    replies = iter(["many", 3])
    fake.replies["S"] = lambda request: next(replies)
    done = run(s, 'step S { ask: "count" output: Integer }')
    assert (done.value, done.model_calls) == (3, 2)
    assert s.sql("select raw, reusable from replies order by time").fetchall() == [('"many"', False), ("3", True)]
    assert s.run("F").model_calls == 0


def test_changing_a_result_changes_no_record(m, fake):
    fake.replies["S"] = {"items": ["a"]}
    done = run(m, 'step S { ask: "s" output: Box }', "type Box { items: List<String> }")
    done.value.items.append("b")
    fake.replies["S"]["items"].append("c")
    assert done.value.items == done.result.value.items == m.run("F").value.items == ["a"]


def test_tools_run_every_time_unless_they_cache(m):
    calls = []

    def define(factor, **options):
        @tool(**options)
        def Scale(x):
            calls.append(x)
            return x * factor

    define(2)
    assert [run(m, "use Scale(x = 1)").value for _ in range(2)] == [2, 2]
    define(2, cache=True)
    assert [run(m, "use Scale(x = 5)").value for _ in range(2)] == [10, 10]
    define(3, cache=True)
    assert run(m, "use Scale(x = 5)").value == 15
    assert calls == [1, 1, 5, 5]


def test_a_failed_run_displaces_no_finished_one_and_resumes(m, fake):
    def broken(request):
        raise KeyboardInterrupt

    body = 'step A { ask: "a" } step B { ask: "b" }'
    fake.replies["B"] = broken
    with pytest.raises(KeyboardInterrupt):
        run(m, body)
    [cancelled] = m.runs()
    assert (cancelled.status, steps(cancelled.judgments)) == ("cancelled", ["A"])
    del fake.replies["B"]
    done = m.run("F")
    assert (done.model_calls, cancelled.latest) == (1, done)
    fake.replies["B"] = 5
    with pytest.raises(AxonError):
        m.run("F", fresh=True)
    assert (done.superseded, done.result.status) == (False, "current")


def test_a_prompt_holds_no_version(m, fake):
    body = 'step S { given: d ask: "s" }'
    run(m, body, d=add(m, a="one")[0])
    add(m, a="two")
    latest = add(m, a="one")[0]
    assert (latest.version, run(m, body, d=latest).model_calls) == (3, 0)
