import pytest

from axon_nb import AxonError, Reply, tool
from axon_nb.values.numbers import unsupported
from tests.support import SMALL, VET, add, vet

TEXT = "Terms follow.\n\nThe price is 1,200.50 euros\nper tonne."


def priced(m, fake, reply, anchor="require: source_citation", output="Float", step=""):
    fake.replies["S"] = reply
    m.define(
        f'anchor A {{ {anchor} }} flow F(d: Document) {{ step S {{ given: d ask: "Price?" output: {output} {step} }} }}'
    )
    return m.run("F", {"d": add(m, quote=TEXT)[0]}, anchors=["A"])


def test_a_quotation_becomes_a_span_of_the_source(m, fake):
    done = priced(m, fake, Reply(1200.5, cites=["price is 1,200.50 euros per tonne"]))
    [citation] = done.result.citations
    assert TEXT[citation.start : citation.end] == citation.text == "price is 1,200.50 euros\nper tonne"
    assert [(check.clause, check.result) for check in done.result.checks] == [("require: source_citation", "passed")]


@pytest.mark.parametrize(
    "cite",
    [lambda r: r.passages[-1], lambda r: r.passages[0].evidence, lambda r: "quote"],
    ids=["passage", "evidence", "name"],
)
def test_other_ways_to_cite(m, fake, cite):
    done = priced(m, fake, lambda request: Reply(1200.5, cites=[cite(request)]))
    assert "1,200.50" in done.result.citations[0].text


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (1200.5, "cites no passage"),
        (Reply(1200.5, cites=["The price is 1,200.50 dollars"]), "not in what it was shown"),
        (Reply(1200.5, cites=["Terms follow."]), "1200.5 does not occur"),
        (Reply(200.5, cites=["quote"]), "200.5 does not occur"),
    ],
)
def test_a_broken_citation_raises_is_recorded_and_is_never_reused(m, fake, reply, cause):
    for attempts in (3, 6):
        with pytest.raises(AxonError, match=cause) as caught:
            priced(m, fake, reply, "require: source_citation on_violation: raise Unsupported")
        assert len(fake.requests) == attempts
    assert str(caught.value).startswith("Unsupported: ")
    assert cause in fake.requests[1].prompt
    assert (caught.value.run.status, caught.value.run.judgments) == ("error", [])


@pytest.mark.parametrize(
    ("action", "status", "value", "warned"),
    [
        ("warn", "completed", "unsourced", True),
        ("log", "completed", "unsourced", False),
        ('fallback "unknown"', "completed", "unknown", True),
        ("escalate", "undetermined", None, True),
    ],
)
def test_on_violation(m, fake, action, status, value, warned):
    done = priced(m, fake, "unsourced", f"require: source_citation on_violation: {action}", "String")
    assert (done.status, done.value, bool(done.warnings)) == (status, value, warned)
    assert done.result.checks[0].result == "failed"


def test_a_person_settles_what_was_escalated(m, fake):
    done = priced(m, fake, "unsourced", "require: source_citation on_violation: escalate", "String")
    m.confirm(done)
    m.repair().apply()
    assert (done.latest.status, done.latest.value, done.latest.result.kind) == ("completed", "unsourced", "human")


def test_a_fallback_that_does_not_fit_the_type_is_no_value(m, fake):
    assert priced(m, fake, 5, 'require: source_citation on_violation: fallback "unknown"').status == "insufficient"


def test_floors(m, fake):
    assert priced(m, fake, Reply(1, confidence=0.9), "confidence_floor: 0.8").result.confidence == 0.9
    assert fake.requests[0].needs_confidence
    with pytest.raises(AxonError, match=r"self-reported confidence 0\.5"):
        priced(m, fake, Reply(1, confidence=0.5), "confidence_floor: 0.8", "Integer")
    assert priced(m, fake, Reply(True, confidence=0.5), "", "Boolean", "confidence_floor: 0.8").status == "insufficient"
    assert "was not checked" in priced(m, fake, "x", "confidence_floor: 0.8", "String").warnings[0]


def test_a_python_check(m, fake):
    @tool
    def Positive(value):
        return value > 0

    assert priced(m, fake, 3, "check: Positive").result.checks[0].result == "passed"
    with pytest.raises(AxonError, match="check: Positive"):
        priced(m, fake, -3, "check: Positive", "Integer")


def test_what_can_only_be_told_is_told_and_reported(m, fake):
    done = priced(m, fake, 1, "require: evidence reject: [wild_guesses]")
    assert "wild guesses" in fake.prompt("S")
    assert [check.result for check in done.result.checks] == ["not checked"] * 2
    assert "`reject: [wild_guesses]` was not checked" in repr(done)


def test_the_unknown_response_is_an_abstention(m, fake):
    assert priced(m, fake, "No idea.", 'unknown_response: "No idea."', "String").status == "insufficient"


def test_a_sub_flow_is_not_bound_but_what_it_hands_back_is(m, fake):
    done, docs = vet(m)
    assert "Use only" not in fake.prompt("Price")
    assert {j.step: len(j.checks) for j in done.judgments} == {"Lines": 0, "Price": 0, "Offer": 1, "Budget": 1}
    assert [(c.text, c.how) for c in done.result.citations] == [("840 euros", "inherited")]
    fake.replies["Price"] = {"euros_per_tonne": 840}
    with pytest.raises(AxonError, match="Step Offer broke anchor Sourced"):
        m.run("Vet", {"docs": docs}, anchors=["Sourced"], fresh=True)


@pytest.mark.parametrize(
    ("value", "text", "missing"),
    [
        (1200.5, "1.200,50 €", []),
        (12000, "12 000 tonnes", []),
        (1200000, "1.2 million", []),
        (120000, "12万", []),
        (0.015, "1.5%", []),
        (21, "Twenty-one days", []),
        (840, "８４０ euros", []),
        (20, "10-20 weeks", []),
        (True, "no digits", []),
        ("within 30 days of 2026", "30 days", ["2026"]),
        (84, "840 euros", ["84"]),
        (5, "1.5 percent", ["5"]),
        (-5, "5 degrees", ["-5"]),
        ([{"a": 1}, {"a": 2}], "1 only", ["2"]),
    ],
)
def test_numbers(value, text, missing):
    assert unsupported(value, [text]) == missing


def test_the_embedded_model_extracts_a_number_and_the_passage_is_attached(s):
    s.model = SMALL
    docs = add(
        s, quote="We thank you for your enquiry.\n\nThe price is 840 euros per tonne.", audit="All exits were clear."
    )
    s.define(VET)
    done = s.run("ReadOffer", {"docs": docs}, anchors=["Sourced"])
    assert done.value.euros_per_tonne == 840
    assert [(c.evidence.name, c.text, c.how) for c in done.result.citations] == [
        ("quote", "The price is 840 euros per tonne.", "attached")
    ]
    assert s.run("ReadOffer", {"docs": docs}, anchors=["Sourced"]).model_calls == 0


@pytest.mark.parametrize(
    ("confidence", "status", "result"),
    [(0.9, "completed", "passed"), (0.5, "insufficient", "failed"), (None, "completed", "not checked")],
)
def test_a_floor_on_a_step_that_applies_a_flow(m, fake, confidence, status, result):
    fake.replies["In"] = Reply("x", confidence=confidence)
    m.define('flow G() { step In { ask: "in" } } flow F() { step S { apply: G confidence_floor: 0.8 } }')
    done = m.run("F")
    assert (done.status, done.result.checks[0].result) == (status, result)
