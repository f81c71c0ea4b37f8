import subprocess
import sys

import pytest

from axon_nb import AxonError, Reply, Session, agentic_function, tool
from axon_nb.models import Answer
from tests.support import SMALL, VET, Model, add, run, steps, vet

EACH = 'for d in docs { step Read { given: d ask: "read" } } step Sum { given: Read ask: "sum" }'


def test_only_what_is_reached_is_redone_and_nothing_changes_until_applied(s, fake):
    done = run(s, EACH, docs=add(s, a="one", b="two", c="three"))
    s.withdraw("a")
    fake.requests.clear()
    statuses = s.sql("select id, status from judgments order by id").fetchall()
    revision = s.repair()
    assert (fake.asked, revision.model_calls, revision.calls_saved, steps(revision.kept)) == (
        ["Sum"],
        1,
        2,
        ["Read"] * 2,
    )
    assert [(change.step, change.kind) for change in revision.changes] == [("Read", "removed"), ("Sum", "changed")]
    assert (s.sql("select id, status from judgments order by id").fetchall(), done.superseded) == (statuses, False)
    revision.discard()
    assert sorted((j.id, j.status) for j in s.judgments()) == statuses
    with pytest.raises(AxonError, match="already discarded"):
        revision.apply()
    again = s.repair().apply()
    assert (again.model_calls, done.latest, s.judgments("needs_review")) == (0, again.runs[0], [])
    assert repr(s.repair()) == "Nothing needs repair."


def test_it_stops_where_a_value_comes_out_unchanged(m, fake):
    calls = []

    @tool
    def Stamp(text):
        calls.append(text)
        return len(calls)

    fake.replies["Read"] = "the same"
    done = run(
        m, 'step Read { given: d ask: "r" } step Next { ask: "n" } step T { apply: Stamp }', d=add(m, a="one")[0]
    )
    add(m, a="two")
    revision = m.repair().apply()
    assert (fake.asked, len(calls), done.latest.value) == (["Read", "Next", "Read"], 1, 1)
    assert [(c.kind, c.reused) for c in revision.changes] == [("same value", False), *[("same value", True)] * 2]


def test_a_required_source_leaves_its_steps_insufficient_until_restored(m, fake):
    done = run(m, 'step A { given: d ask: "a" } step B { ask: "b" }', d=add(m, a="one")[0])
    m.withdraw("a")
    add(m, a="one")  # adding it again undoes nothing
    m.repair().apply()
    assert (done.latest.status, done.latest.value, len(fake.requests)) == ("insufficient", None, 2)
    m.restore("a")
    assert steps(m.judgments("needs_review")) == ["A", "B"]
    m.repair().apply()
    assert (done.latest.judgments, len(fake.requests)) == (done.judgments, 2)


@pytest.mark.parametrize(
    "change",
    [lambda s: s.withdraw("b"), lambda s: s.restore("a"), lambda s: add(s, b="new"), lambda s: s.repair().apply()],
)
def test_apply_refuses_if_something_changed_meanwhile_in_another_kernel(s, change):
    run(s, EACH, docs=add(s, a="one", b="two"))
    s.withdraw("a")
    revision = s.repair()
    with Session(s.path, Model()) as other:
        change(other)
    before = s.judgments("current")
    with pytest.raises(AxonError, match="have changed"):
        revision.apply()
    assert s.judgments("current") == before


def test_a_replacement_source(m):
    done, _ = vet(m)
    m.withdraw("quote")
    m.repair().apply()
    add(m, better="The price is 950 euros per tonne.")
    m.repair(replace={"quote": "better"}).apply()
    assert (done.latest.value, len(m.runs())) == (False, 1)
    m.restore("quote")
    assert not m.judgments("needs_review")


def test_new_grounds_are_marked_and_can_be_ruled_insufficient(m, fake):
    done, docs = vet(m, shop="Sample bags have a price of 35 euros, not per tonne.")
    m.withdraw("quote")
    revision = m.repair()
    [price] = [change for change in revision.changes if change.step == "Price"]
    assert price.new_grounds
    assert [side.citations[0].text for side in (price.old, price.new)] == ["840 euros", "35 euros"]
    assert "35 euros" in revision._repr_html_()
    revision.mark_insufficient(price)
    assert steps(m.judgments()) == steps(done.judgments)
    revision.apply()
    assert (done.latest.status, m.judgments("needs_review")) == ("insufficient", [])
    assert (m.run("Vet", {"docs": docs}, anchors=["Sourced"]).status, len(fake.requests)) == ("insufficient", 2)


def test_an_invented_number_ends_insufficient(m, fake):
    done, _ = vet(m, shop="We never state a price per tonne.")
    m.withdraw("quote")
    fake.replies["Price"] = lambda request: Reply({"euros_per_tonne": 840}, cites=["shop"])
    revision = m.repair().apply()
    assert done.latest.status == "insufficient"
    assert "840 does not occur" in repr(revision.changes[2])


def test_the_embedded_model_is_not_believed_once_the_source_of_the_price_is_gone(s):
    s.model = SMALL
    source, shop = VET.replace("List<Passage>", "Passage"), "Small sample bags are sold at a price of 35 euros each."
    done, _ = vet(s, source, shop=shop)
    assert s.judgment("Price").value.euros_per_tonne == 840
    s.withdraw("quote")
    revision = s.repair()
    for change in revision.changes:
        assert change.step == "Lines" or change.kind == "insufficient" or change.new_grounds
    assert len(revision.changes) == 4
    assert "840" not in "".join(prompt for _, prompt in revision.runs[0].prompts)
    revision.discard()
    s.restore("quote")
    wrong = s.judgment("Price").value
    s.reject("Price")
    s.repair().apply()
    assert s.judgment("Price").value != wrong
    s.correct("Price", {"euros_per_tonne": 910})
    again, _ = vet(s, source, shop=shop)
    assert (again.value, again.model_calls, done.latest) == (False, 0, again)


@pytest.mark.parametrize("declared", [True, False])
def test_a_tool_with_effects_needs_consent(m, declared):
    sent = []

    @tool(effects=not declared)
    def Send(text):
        sent.append(text)
        return "sent"

    a, b = add(m, a="one", b="two")
    body = 'step A { given: a ask: "a" } use Send(text = b.text)'
    done = run(m, body, "tool Send { effects: <network> }" * declared, a=a, b=b)
    add(m, a="other")
    m.repair().apply()
    add(m, b="changed")
    revision = m.repair().apply()
    assert (sent, revision.needs_consent, done.latest.result.status) == (["two"], ["Send"], "needs_review")
    assert 'effects=["Send"]' in repr(revision)
    m.repair(effects=["Send"]).apply()
    assert (sent, m.judgments("needs_review")) == (["two", "changed"], [])


def test_it_uses_the_recorded_definitions_replies_and_clock(m, fake):
    a, b = add(m, a="one", b="two")
    done = run(m, 'step A { given: a ask: "a" now: "UTC" } step B { given: b ask: "b" }', a=a, b=b)
    m._engine.ledger._clock += 3600 * 10**6
    m.define('flow F() { step Other { ask: "o" } }')
    add(m, b="three")
    other = Model()
    other.name = "other"
    m.repair(model=other).apply()
    assert (other.asked, done.judgments[0].status) == (["B"], "current")


def test_one_run_that_cannot_be_repaired_does_not_stop_the_others(m):
    @agentic_function
    def fussy(doc):
        return {"one": 1}[doc.text]

    [doc] = add(m, a="one")
    fussy(doc)
    run(m, 'step A { ask: "a" }', d=doc)
    add(m, a="two")
    revision = m.repair().apply()
    assert list(revision.skipped.values()) == ["KeyError('two')"]
    assert steps(m.judgments("needs_review")) == ["fussy"]
    with pytest.raises(KeyError):
        m.repair()


def test_after_a_restart_it_names_the_missing_python_definition(tmp_path):
    with Session(tmp_path / "a.duckdb", Model()) as session:
        vet(session)
        add(session, quote="The price is 950 euros per tonne.")
    script = f"""
from axon_nb import AxonError, Session, tool
from axon_nb.models import Answer
from tests.support import Model
s = Session({str(tmp_path / "a.duckdb")!r}, Model())
try:
    s.repair()
except AxonError as error:
    print(error)
@tool
def WithinBudget(offer):
    return offer.euros_per_tonne <= 900
print(s.repair().apply().model_calls, s.runs()[0].value)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "The Python definition of WithinBudget is missing" in output
    assert output.endswith("0 False\n")


def test_refresh_notices_changed_and_missing_files(s, tmp_path):
    for name, text in {"quote": "The price is 840 euros per tonne.", "gone": "x", "same": "y"}.items():
        (tmp_path / f"{name}.md").write_text(text)
    s.define(VET)
    done = s.run("ReadOffer", {"docs": s.evidence.load(tmp_path / "*.md")})
    (tmp_path / "quote.md").write_text("The price is 950 euros per tonne.")
    (tmp_path / "gone.md").unlink()
    changed = s.evidence.refresh()
    assert ([(e.name, e.version) for e in changed], done.result.status) == ([("quote", 2)], "needs_review")
    assert "gone.md" in changed.problems[0]
    s.repair().apply()
    assert done.latest.value.euros_per_tonne == 950


def test_a_remote_model_that_only_the_store_names_is_not_called(tmp_path):
    class Remote:
        name = identity = "openai:theirs@http://127.0.0.1:9/v1"

        def ask(self, request, on_text=None):
            return Answer(Reply("yes"))

    with Session(tmp_path / "a.duckdb", Remote()) as session:
        run(session, 'step A { ask: "a" }', d=add(session, a="one")[0])
    with Session(tmp_path / "a.duckdb", model := Model()) as session:
        add(session, a="private")
        with pytest.raises(AxonError, match="this session has not named"):
            session.repair()
        assert session.repair(model=model).model_calls == 1


def test_withdrawn_text_reaches_no_model_through_a_tool_or_in_the_middle_of_a_run(m, fake):
    docs = add(m, a="hush", b="open")

    @tool
    def Fetch():
        return docs

    @tool
    def Withdraw():
        m.withdraw("a")

    done = run(m, 'use Fetch let got = Fetch_result use Withdraw step S { given: got ask: "s" }')
    assert (done.status, fake.requests) == ("insufficient", [])
    m.repair().apply()
    assert (fake.prompt("S"), m.judgments("needs_review")) == ("b:\nopen\n\ns", [])


def test_a_list_that_only_lost_an_element_is_not_on_new_grounds(m):
    class Attaching:
        name = identity = "attaching"

        def ask(self, request, on_text=None):
            return Answer(Reply(request.passages[0].text), attach=True)

    m.model = Attaching()
    run(m, 'for d in docs { step Read { given: d ask: "read" } }', docs=add(m, a="first", b="second"))
    m.withdraw("a")
    assert [(change.kind, change.new_grounds) for change in m.repair().changes] == [
        ("removed", False),
        ("changed", False),
    ]


def test_a_result_is_the_same_argument_whichever_step_gave_it(m):
    m.define("""
    flow First(docs: List<Document>) { if docs.length > 1 { step Two { ask: "2" } } else { step One { ask: "1" } } }
    flow Second(x: String) { step Memo { ask: "m" } }""")
    docs = add(m, a="one", b="two")
    for _ in range(2):
        m.run("Second", {"x": m.run("First", {"docs": docs}).result})
        m.withdraw("b")
    assert ([done.flow for done in m.runs()], m.judgments("needs_review")) == (["First", "Second"], [])
