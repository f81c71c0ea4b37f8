import pytest

from axon_nb import AxonError, Session
from tests.support import Model, add, run, steps, vet


def test_a_judgment_that_is_confirmed_after_a_withdrawal_is_upheld_with_what_follows_it_and_survives_a_repair(s, fake):
    done, docs = vet(s)
    s.confirm("Price", "read rightly")
    assert steps(s.withdraw("quote").needs_review) == ["Budget", "Lines", "Offer", "Price"]
    assert s.confirm("Price", "phoned them").kind == "human"
    assert steps(s.judgments("needs_review")) == ["Lines"]
    s.repair().apply()
    assert (done.latest.result, done.result.status, s.judgments("needs_review")) == (done.result, "current", [])
    assert (s.run("Vet", {"docs": docs}, anchors=["Sourced"]).value, len(fake.requests)) == (True, 1)
    s.reject("Price")
    assert steps(s.judgments("needs_review")) == ["Budget", "Offer", "Price"]


def test_a_quote_of_withdrawn_text_is_never_upheld(m, fake):
    vet(m)
    text = "This sentence is long enough to be a quotation of its source."
    fake.replies["Copy"] = text
    run(m, 'step Copy { ask: "copy" }', d=add(m, long=f"Before. {text}")[0])
    other = run(m, 'step Other { ask: "other" }').result
    for step in ("Lines", "Copy"):
        m.uphold(step, by=other)
    assert {"Lines", "Copy"} <= set(steps(m.what_if(["quote", "long"]).needs_review))
    m.withdraw("quote")
    with pytest.raises(AxonError, match="cannot be upheld"):
        m.confirm("Lines")


def test_another_derivation_holds_while_one_of_them_stands(m):
    a, b = add(m, a="one", b="two")
    run(m, 'step A { given: a ask: "a" } step Next { ask: "n" } step B { given: b ask: "b" }', a=a, b=b)
    m.uphold("A", by="B")
    m.uphold("B", by="A")
    assert steps(m.what_if("a").upheld) == ["A", "Next"]
    assert steps(m.what_if(["a", "b"]).needs_review) == ["A", "B", "Next"]  # two cannot uphold each other
    with pytest.raises(AxonError, match="no independent ground"):
        m.uphold("A", by="Next")


def test_a_rejected_answer_does_not_come_back(m, fake):
    done, docs = vet(m)
    m.reject("Price", "misread")
    assert steps(m.judgments("needs_review")) == ["Budget", "Offer", "Price"]
    m.repair().apply()
    assert (done.latest.status, len(fake.requests)) == ("insufficient", 2)
    assert m.run("Vet", {"docs": docs}, anchors=["Sourced"], fresh=True).status == "insufficient"
    fake.replies["Price"] = {"euros_per_tonne": 1}
    assert m.run("Vet", {"docs": docs}, fresh=True).value is True


def test_a_correction_survives_running_again_and_a_restart(tmp_path):
    with Session(tmp_path / "a.duckdb", Model()) as session:
        done, _ = vet(session)
        old = session.judgment("Price")
        with pytest.raises(AxonError, match="does not fit"):
            session.correct(old, "cheap")
        new = session.correct(old, {"euros_per_tonne": 950})
        assert (new.kind, new.status, old.status, done.result.status) == (
            "human",
            "current",
            "superseded",
            "needs_review",
        )
        assert sorted(session.sql("select id, status from judgments").fetchall()) == sorted(
            (j.id, j.status) for j in session.judgments()
        )
    with Session(tmp_path / "a.duckdb", model := Model()) as session:
        again, _ = vet(session)
        assert (again.value, model.requests, session.judgment("Price").id) == (False, [], new.id)
        assert not session.judgments("needs_review")
        # The person read it in the quote, so it falls with the quote.
        assert "Price" in steps(session.what_if("quote").needs_review)


def test_correcting_again_and_back(m):
    done, _ = vet(m)
    for price, within in [(950, False), (800, True), (950, False)]:
        m.correct("Price", {"euros_per_tonne": price})
        m.repair().apply()
        assert (done.latest.value, steps(m.judgments("current"))) == (within, ["Budget", "Lines", "Offer", "Price"])


def test_a_correction_made_after_the_source_fell_stands_without_it(m):
    done, _ = vet(m)
    m.withdraw("quote")
    assert m.correct("Price", {"euros_per_tonne": 950}).status == "current"
    m.repair().apply()
    assert (done.latest.value, m.judgments("needs_review")) == (False, [])


def test_a_superseded_judgment_takes_no_verdict(m):
    done, _ = vet(m)
    m.withdraw("quote")
    m.repair().apply()
    with pytest.raises(AxonError, match="superseded"):
        m.confirm(done.result)
