import pytest

from axon_nb import AxonError, agentic_function
from tests.support import Model, add, run

BODY = """
    step A { given: x ask: "a" }
    step B { ask: "b" }
    step C { ask: "c" }
    step Apart { given: x ask: "apart" }
    return C
"""


@pytest.mark.parametrize(("change", "asked"), [({"value": "mine"}, ["C"]), ({"ask": "other ${x}"}, ["B", "C"])])
def test_a_fork_runs_only_the_dependents_and_leaves_the_original(m, fake, change, asked):
    done = run(m, BODY, x="x")
    fake.requests.clear()
    fork = m.fork(done, "B", **change)
    assert (fake.asked, m.runs(), done.result.status) == (asked, [done, fork], "current")
    comparison = m.compare(done, fork)
    assert ([change.step for change in comparison.changes], comparison.same) == (["B", "C"], 2)
    assert ("+other x" in repr(comparison)) == ("ask" in change)


def test_a_fork_is_marked_and_is_none_of_the_results(s, fake):
    done = run(s, BODY, x=add(s, x="one")[0])
    before, other = s.judgments(), Model(B="from the other")
    other.name = "other"
    fork = s.fork("F", "B", model=other)
    assert (other.asked, fake.prompt("C")) == (["B"], "from the other\n\nc")
    assert "It was asked the same" in repr(s.compare("F", "fork"))
    assert (s.fork("F", "B", model=other).fork, done.fork) == ("B put to callable:other", None)
    assert [line for line in repr(s.runs()).splitlines() if "F (fork)" in line and "B put to" in line] != []
    assert (len(s.runs()), s.judgments(), s.judgment("C"), fork.result.status) == (2, before, done.result, "forked")
    assert set(s.what_if("x").needs_review) == set(before)
    assert s.sql("SELECT count(*) FROM runs WHERE fork IS NOT NULL AND NOT adopted").fetchall() == [(2,)]
    assert fork.result.id not in s.export_lineage(s.path.with_name("lineage.json")).read_text()
    with pytest.raises(AxonError, match="only in a fork"):
        s.correct(fork.result, "mine")
    add(s, x="two")
    s.repair().apply()
    assert (other.asked, "out of date" in repr(fork)) == (["B"], True)


def test_a_fork_remembers_nothing(m):
    run(m, 'step A { ask: "a" } remember A in Notes', "memory Notes { store: persistent }")
    kept = m.judgment("A").value
    m.fork("F", "A", value="mine")
    m.define("flow Read() { recall r from Notes  return r }")
    assert m.run("Read").value == kept


EACH = """for d in docs {
    step Line { apply: Find given: d ask: "price" output: Passage }
    step Say { ask: "say" }
    if Say == "stop" { break }
}"""


def test_a_fork_changes_one_turn_or_all_of_them(m, fake):
    fake.replies["Say"] = lambda request: "stop" if request.prompt.endswith("2.\n\nsay") else request.prompt[-4:]
    done = run(m, EACH, docs=add(m, **{name: f"The price is {n}." for n, name in enumerate(["a", "x/b", "c"], 1)}))
    assert m.fork(done, "Say [a]", ask="tell").value == ["tell", "stop"]
    everywhere = m.fork(done, "Say", ask="tell")
    assert (everywhere.value, everywhere.fork) == (["tell"] * 3, "Say, in every turn, asked “tell”")
    assert m.fork(everywhere, "F.Say [x/b]", value="mine").value == ["tell", "mine", "tell"]
    assert m.fork(done, "Line (Find)", ask="the price").status == "completed"


def test_a_comparison_shows_answers_before_what_was_retrieved(m):
    done = run(m, EACH, docs=add(m, **{f"d{n}": f"The price is {n}.\n\nIt ships in May." for n in range(3)}))
    rows = repr(m.compare(done, m.fork(done, "Line", ask="ships in May")).changes).splitlines()
    assert [row.split()[0] for row in rows if " changed" in row] == ["Say"] * 3 + ["F"] + ["Line"] * 3


@pytest.mark.parametrize(
    ("content", "prompt"),
    [
        (lambda doc: [doc, "Old?"], "Be exact.\n\na:\none\n\nNew?"),
        (lambda doc: f"{doc.text} Old?", "Be exact.\n\na:\none\n\nNew?"),
        (lambda doc: doc, "New?\n\na:\none"),
    ],
)
def test_a_fork_of_python_replaces_the_question_wherever_it_stands(m, fake, content, prompt):
    @agentic_function
    def read(doc, runtime=None):
        """Be exact."""
        return runtime.exec(content(doc))

    m.fork(m.run(read, {"doc": add(m, a="one")[0]}), "read [a]", ask="New?")
    assert fake.requests[-1].prompt == prompt


def test_an_error_in_a_fork_cites_no_line_of_a_cell(m):
    done = run(m, 'step A { ask: "a" } return A.length / (A.length - 2)')
    with pytest.raises(AxonError, match="in F, as the first run recorded it"):
        m.fork(done, "A", value="no")
    assert m.runs() == [done]


def test_namesakes_are_told_apart_by_their_runs(m):
    for x in "ab":
        run(m, 'step A { ask: "a" }', x=x)
    with pytest.raises(AxonError, match=r"(?s)in F\(a\) on callable:fake.*in F\(b\)"):
        m.judgment("A")


def test_a_fork_of_python(m, fake):
    @agentic_function
    def inner(text, runtime=None):
        """Old instruction."""
        return runtime.exec(text)

    @agentic_function
    def outer():
        return inner("x").upper()

    done = m.run(outer)
    assert m.fork(done, "inner", value="set").value == "SET"
    m.fork(done, "inner", ask="New instruction.")
    assert [request.prompt for request in fake.requests] == ["Old instruction.\n\nx", "New instruction.\n\nx"]


def test_bad_forks(m):
    done = run(m, BODY, x="x")
    for step, change, message in [
        ("Apar", {"value": ""}, "'Apart'"),
        ("B", {}, "Give the fork"),
        ("B", {"value": 3}, "does not fit"),
    ]:
        with pytest.raises(AxonError, match=message):
            m.fork(done, step, **change)
    assert m.runs(superseded=True) == [done]
