"""what_if, why and reliance."""

from datetime import datetime

import pytest

from axon_nb import AxonError, Reply, Session
from tests.support import Model, add, labels, run, steps, vet


def test_the_opening_notebook(s):
    done, _ = vet(s)
    assert (done.status, done.value, done.model_calls) == ("completed", True, 1)
    before = s.sql("select count(*) from events").fetchall()
    impact = s.what_if(off=["quote"])
    assert {j.step: j.rank for j in impact.needs_review} == {
        "Lines": "cited",
        "Price": "cited",
        "Offer": "downstream",
        "Budget": "downstream",
    }
    budget = impact.needs_review[-1]
    assert [getattr(part, "step", None) or part.name for part in budget.path] == ["quote", "Price", "Offer", "Budget"]
    assert budget.reason == "quote is switched off, and this depends on it through Price → Offer."
    assert (impact.model_calls, impact.bounded) == (1, True)
    assert (steps(s.what_if(["audit"]).unaffected), s.judgments("needs_review")) == (steps(done.judgments), [])
    assert s.sql("select count(*) from events").fetchall() == before


def test_dependence_follows_what_was_shown_not_what_was_cited(m, fake):
    fake.replies["S"] = Reply("yes", cites=["a"])
    run(m, 'step S { given: docs ask: "s" }', docs=add(m, a="one", b="two"))
    assert [m.what_if(name).needs_review[0].rank for name in "ab"] == ["cited", "shown"]


def test_a_turn_depends_on_its_own_element_also_through_a_sub_flow(m):
    each = 'flow Each(docs: List<Document>) { for d in docs { step Read { given: d ask: "read" } } }'
    body = 'step All { apply: Each given: docs } for note in All { step Rate { given: note ask: "rate" } }'
    run(m, body, each, docs=add(m, a="one", b="two"))
    assert labels(m.what_if("a").unaffected) == ["Rate [b]", "Read [b]"]
    assert labels(m.what_if(["All"]).unaffected) == ["Read [a]", "Read [b]"]


def test_a_branch_and_what_it_skipped(m, fake):
    body = """
        let word = "plain"
        if a.contains("never") { let word = "changed" step Skipped { ask: "skipped" } }
        step Uses { given: word ask: "uses" }
        step Apart { given: b ask: "apart" }
    """
    a, b = add(m, a="one", b="two")
    run(m, body, a=a, b=b)
    impact = m.what_if("a")
    assert (steps(impact.needs_review), steps(impact.unaffected), impact.model_calls) == (["Uses"], ["Apart"], 2)


def test_find_is_flagged_by_a_source_that_it_only_searched_if_it_would_now_pick_from_it(m):
    _, docs = vet(m)
    assert not m.withdraw("audit").needs_review
    again = m.run("Vet", {"docs": docs}, anchors=["Sourced"])
    assert len(m.judgments()) == 4
    m.restore("audit")
    assert (m.judgments("current"), repr(m.repair())) == (again.judgments, "Nothing needs repair.")
    add(m, audit="The price is now 950 euros per tonne.")
    assert len(m.judgments("needs_review")) == 4


def test_dependence_crosses_runs_and_notebooks(tmp_path):
    with Session(tmp_path / "a.duckdb", Model(), notebook="one") as one:
        done, _ = vet(one)
        with Session(tmp_path / "a.duckdb", Model(), notebook="two") as two:
            later = run(two, 'step Letter { ask: "write" }', verdict=two.judgment(done.result.id))
            assert "Letter" in steps(one.what_if(["quote"]).needs_review)
            assert steps(one.what_if([done.result]).needs_review) == ["Budget", "Letter"]
            one.withdraw("quote")
            assert later.result.status == "needs_review"


def test_a_recalled_value_keeps_its_lineage_and_withdrawn_text_is_not_recalled(m, fake):
    [secret] = add(m, secret="hush")
    m.define("""
        memory M { store: persistent }
        flow Put(d: Document) { remember d in M }
        flow Get() { recall d from M step Tell { given: d ask: "tell" } }
    """)
    m.run("Put", {"d": secret})
    m.run("Get")
    reached = m.withdraw("secret", "leaked").needs_review
    assert steps(reached) == ["M", "Tell"]
    assert all(judgment.reason.startswith("secret is withdrawn (leaked), and") for judgment in reached)
    assert m.run("Get").status == "insufficient"
    m.repair().apply()
    assert (fake.asked, m.judgments("needs_review")) == (["Tell"], [])


def test_an_impact_keeps_its_answer_when_the_store_moves_on(m):
    vet(m)
    impact = m.what_if("audit")
    m.withdraw("quote")
    m.repair().apply()
    assert steps(impact.unaffected) == ["Budget", "Lines", "Offer", "Price"]
    assert all(judgment.status == "superseded" for judgment in impact.unaffected)


def test_unknown_names(m):
    vet(m)
    for ask, hint in [
        (lambda: m.what_if(["qoute"]), "'quote'"),
        (lambda: m.why("Prize"), "'Price'"),
        (lambda: m.withdraw("audti"), "'audit'"),
    ]:
        with pytest.raises(AxonError, match=f"Did you mean {hint}"):
            ask()


def test_why_goes_down_to_quoted_passages(m):
    done, _ = vet(m)
    why = m.why(done.result)
    assert [j.step for j in why.judgments] == ["Offer", "Price", "Lines"]
    assert [(p.start, p.end) for p in why.passages] == [(13, 22), (0, 33)]
    assert [source.name for source in why.sources] == ["quote"]
    assert "“The price is 840 euros per tonne.” (quote v1 [0:33])" in repr(why)


def test_reliance(m):
    a, b, _ = add(m, a="one", b="two", c="three")
    run(m, 'step A { given: a ask: "a" } step A2 { ask: "a2" } step Both { given: [A, b] ask: "b" }', a=a, b=b)
    assert [(r.source.name, len(r.judgments), steps(r.alone)) for r in m.reliance()] == [
        ("a", 3, ["A", "A2"]),
        ("b", 1, []),
        ("c", 0, []),
    ]


def test_as_of(s):
    moments = [datetime.now()]
    vet(s)
    for act in (lambda: s.withdraw("quote", "wrong"), lambda: s.repair().apply(), lambda: None):
        moments.append(datetime.now())
        act()
    counts = [
        [len(s.judgments(status, as_of=when)) for status in ("current", "needs_review", "superseded")]
        for when in moments
    ]
    assert counts == [[0, 0, 0], [4, 0, 0], [0, 4, 0], [4, 0, 4]]
    assert s.judgments(as_of=moments[1])[0].status == "current"
    assert s.sql("select subject, reason from events where kind = 'withdrawn'").fetchall() == [("quote", "wrong")]


def test_text_stays_text_in_every_html_form(m, fake):
    markup = "<img src=x onerror=alert(1)>"
    fake.replies["S"] = Reply(markup, cites=[markup])
    [doc] = add(m, **{markup: markup + " 1"})
    done = run(m, 'step S { given: d ask: "s" }', d=doc)
    shown = [
        doc,
        doc.passages[0],
        done,
        done.result,
        done.judgments,
        done.tree(),
        m,
        m.evidence,
        m.runs(),
        m.reliance(),
    ]
    shown += [m.why(done), m.what_if(markup), m.withdraw(markup, markup), revision := m.repair(), revision.changes[0]]
    shown += [m.compare(done, revision.runs[0])]
    for thing in shown:
        assert "<img" not in thing._repr_html_()
        assert " object at 0x" not in repr(thing)


def test_a_source_named_twice_counts_once_and_what_is_no_source_is_refused(m):
    _, docs = vet(m)
    assert m.what_if(["quote", *docs]).sources.count("quote") == 1
    for wrong in (None, 3):
        with pytest.raises(AxonError, match="Expected a judgment"):
            m.what_if(wrong)
