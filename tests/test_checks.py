import pytest

from axon_nb import AxonError, Policy, Reply, checks
from tests.support import Model, add, run, vet

SHIPPED = (checks.citation_exists, checks.quotes_in_source, checks.numbers_in_grounds)
PRICE = "The price is 840 euros per tonne."


def claim(session, fake, reply, more=""):
    fake.replies["S"] = reply
    docs = add(session, quote=f"{PRICE} The lead time is 6 weeks.", audit="No defects were found.")
    return run(session, f'step S {{ given: docs ask: "What does it cost?" }} {more}', docs=docs).result


@pytest.mark.parametrize(
    ("reply", "failing"),
    [
        (Reply("840 euros", cites=[PRICE]), []),
        (Reply('It says "840 euros per tonne", a so-called "flat rate".', cites=[PRICE]), []),
        ("It is cheap.", ["citation_exists"]),
        (Reply("700 euros", cites=[PRICE]), ["numbers_in_grounds"]),
        (Reply("6 euros", cites=[PRICE]), ["numbers_in_grounds"]),
        (Reply("840 euros", cites=[PRICE, "Delivery is free."]), ["quotes_in_source"]),
        (Reply("It says “the best price in town”.", cites=[PRICE]), ["quotes_in_source"]),
        # What they miss: a claim that its passage does not support.
        (Reply("It does not cost 840 euros.", cites=[PRICE]), []),
    ],
)
def test_what_each_check_catches(m, fake, reply, failing):
    judgment = claim(m, fake, reply)
    assert [check.name for check in SHIPPED if not check(judgment)] == failing
    assert [f.check for f in m.accept(judgment, Policy("p", SHIPPED)).findings if f.result == "failed"] == failing


def test_an_invented_quotation_further_down_is_found(m, fake):
    top = claim(m, fake, Reply("840", cites=[PRICE, "Delivery is free."]), 'step T { ask: "Sum up." }')
    assert top.step == "T" and checks.quotes_in_source(top) is False


def test_a_computed_value_passes_on_what_it_inherits(m):
    assert m.accept(vet(m)[0], Policy("p", SHIPPED))


def test_a_source_that_was_only_shown_must_be_allowed_too(m, fake):
    judgment = claim(m, fake, Reply("840 euros", cites=[PRICE]))
    assert checks.source_allowed("quote")(judgment) is False
    assert checks.source_allowed([m.evidence["quote"], "aud*"])(judgment) is True
    screening = m.screen(m.evidence, Policy("sources", [checks.source_allowed("quote")]))
    assert screening.allowed == [m.evidence["quote"]]
    with pytest.raises(AxonError, match="cannot screen"):
        m.screen(m.evidence, Policy("sources", SHIPPED))


@pytest.mark.parametrize(
    ("said", "outcome", "calls"),
    [
        (True, "accepted", 1),
        (False, "rejected", 1),
        (Reply(abstain=True), "undetermined", 2),
        ("no", "undetermined", 2),
    ],
)
def test_a_model_is_named_recorded_and_reused(s, fake, said, outcome, calls):
    judge = Model(Check=said)
    judge.name = "judge"
    judgment = claim(s, fake, Reply("840 euros", cites=[PRICE]))
    policy = Policy("p", [checks.ask_model("Is the claim supported?", judge)])
    for ok in (s.accept(judgment, policy), s.accept(judgment, policy)):
        assert (ok.outcome, ok.findings[0].by) == (outcome, "callable:judge")
    assert judge.prompt("Check") == f"Passages:\n{PRICE}\n\nClaim (S): 840 euros\n\nIs the claim supported?"
    recorded = s.sql("select data ->> 'model' from events where kind = 'consulted'").fetchall()
    assert recorded == [("callable:judge",)] * calls and len(judge.requests) == calls


def test_no_model_is_asked_once_python_has_said_no(m, fake):
    judge = Model(Check=True)
    ok = m.accept(claim(m, fake, "Cheap."), Policy("p", [checks.ask_model("Sound?", judge), checks.citation_exists]))
    assert [finding.result for finding in ok.findings] == ["skipped", "failed"] and judge.requests == []
