"""`checks.supported`, in a policy, an anchor and a repair. The answers are scripted, and the check is real."""

import json

import pytest

from axon_nb import Policy, Reply, checks, downloads
from axon_nb.errors import AnchorViolation, ModelError
from axon_nb.models.reader import networks
from axon_nb.models.support import of_sentence
from tests.support import add, run, vet

LAW = "This Agreement is governed by the laws of the State of New York."
ASSIGN = "Neither party may assign this Agreement without written consent."
TEXT = f"Acme Corp. is a Delaware corporation. {LAW} {ASSIGN} Invoices are payable within forty-five (45) days."
BAGS = "Small sample bags are sold in the web shop at a price of 35 euros each."
WHICH, POINT = "Which state's law governs this agreement?", "Summarise one point."


def answer(session, fake, words, reply, output="String", require=None):
    fake.replies["S"] = reply
    (doc,) = add(session, deal=TEXT)
    step = f"step S {{ given: d ask: {json.dumps(words)} output: {output} }}"
    session.define(f"anchor A {{ require: {require or 'supported'} }} flow F(d: Document) {{ {step} }}")
    return session.run("F", {"d": doc}, anchors=["A"] if require else []).result


@pytest.mark.parametrize(
    ("words", "output", "value", "quote", "verdict"),
    [
        (WHICH, "String", "New York", "New York", True),
        (WHICH, "String", "Delaware", "a Delaware corporation", False),
        ("Within how many days are invoices payable?", "Integer", 45, "forty-five", True),
        ("What is the annual fee?", "Float", 45, "forty-five", False),
        ("Can it be assigned freely?", "Boolean", False, "may assign", True),
        ("Can it be assigned freely?", "Boolean", True, "may assign", False),
        (POINT, "String", "Assignment needs written consent.", "may assign", True),
        (POINT, "String", "Either party may assign the agreement.", "party may assign this Agreement", False),
        (POINT, "String", "Invoices are payable within 30 days.", "Invoices", False),
        (POINT, "String", "Assignment needs written consent.", "Invoices", False),
    ],
)
def test_a_real_quotation_must_also_say_it(m, fake, words, output, value, quote, verdict):
    judgment = answer(m, fake, words, Reply(value, [quote]), output)
    assert (checks.citation_exists(judgment), checks.supported(judgment)) == (True, verdict)
    assert quote in checks.supported.explain(judgment).passage.text


@pytest.mark.parametrize(
    ("text", "value", "verdict"),
    [
        ("Net income was $95k.", 95_000, True),
        ("Net income was $95k.", 95, False),
        ("Net income was $(2,208).", -2208, True),
        ("Net income was $(2,208).", 2208, False),
    ],
)
def test_a_number_must_have_the_form_of_its_passage(m, fake, text, value, verdict):
    fake.replies["S"] = Reply(value, [text])
    (doc,) = add(m, doc=text)
    judgment = run(m, 'step S { given: d ask: "What was net income?" output: Float }', d=doc).result
    assert checks.supported(judgment) is verdict


@pytest.mark.parametrize(("weeks", "verdict"), [(6, True), (8, False)])
def test_a_summary_is_judged_a_sentence_at_a_time(m, fake, weeks, verdict):
    texts = {"quote": "The price is 840 euros per tonne.", "plan": "Delivery takes 6 weeks."}
    fake.replies["S"] = Reply(f"A tonne costs 840 euros. Delivery takes {weeks} weeks.", list(texts.values()))
    a, b = add(m, **texts)
    m.define('flow F(a: Document, b: Document) { step S { given: [a, b] ask: "Summarise them." } }')
    assert checks.supported(m.run("F", {"a": a, "b": b}).result) is verdict


@pytest.mark.parametrize(
    ("sentence", "finding"),
    [
        ("Revenue was $5 million in 2023.", "supported"),
        ("Revenue was $6 million in 2023.", "contradicted"),
        ("The firm is well run.", "not found"),
    ],
)
def test_one_sentence_against_its_passages(m, sentence, finding):
    (doc,) = add(m, doc="Revenue was $5 million in 2023 and $4 million in 2022.")
    assert of_sentence(sentence, doc.passages).finding == finding


def test_showing_a_repair_starts_no_download(m, monkeypatch):
    vet(m)
    add(m, quote="The price is 965 euros per tonne.")
    repair = m.repair()
    monkeypatch.setattr(networks, "_loaded", {})
    monkeypatch.setattr(downloads, "_cached", lambda *_: None)
    monkeypatch.setattr(downloads, "_download", lambda *_: pytest.fail("it downloads"))
    assert "axon-nb prefetch" in repr(repair)


def test_a_policy_shows_the_sentence_and_a_purge_erases_it(s, fake):
    acceptance = s.accept(answer(s, fake, WHICH, Reply("New York", ["New York"])), Policy("p", [checks.supported]))
    assert acceptance and LAW in acceptance.findings[0].note
    s.withdraw("deal")
    s.purge("deal")
    assert "governed" not in s.sql("select * from events").df().to_csv()


def test_what_code_computed_is_judged_by_the_answers_under_it(m):
    assert checks.supported(vet(m)[0].result) is True
    m.withdraw("quote")
    assert "still stands, for Price" in checks.supported.explain(m.runs()[0].result).reason


def test_it_cannot_tell_in_another_language_or_without_its_models(m, fake, monkeypatch):
    fake.replies["S"] = Reply(840, ["840 euros"])
    (es,) = add(m, es="El precio es de 840 euros por tonelada, entregado en la planta.")
    judgment = run(m, 'step S { given: d ask: "What is the price?" output: Float }', d=es).result
    assert checks.supported.explain(judgment)[:2] == (None, "the check knows only English")

    def offline(name):
        raise ModelError("It is not cached.")

    monkeypatch.setattr(networks, "_model", offline)
    found = checks.supported.explain(answer(m, fake, WHICH, Reply("New York", [LAW])))
    assert found[:2] == (None, "the check could not run: It is not cached.")


def test_an_anchor_can_require_it(m, fake):
    assert answer(m, fake, WHICH, Reply("New York", [LAW]), require="supported").checks[0].result == "passed"
    with pytest.raises(AnchorViolation, match=r"require: supported.*Acme Corp"):
        answer(m, fake, "Which law governs?", Reply("Delaware", ["a Delaware corporation"]), require="supported")


def test_an_honest_not_stated_needs_no_citation(m, fake):
    judgment = answer(m, fake, "What is the annual fee?", "Not stated.", require="source_citation")
    acceptance = m.accept(judgment, Policy("p", [checks.citation_exists, checks.supported]))
    assert acceptance and "nothing is stated in deal" in acceptance.findings[0].note
    assert checks.citation_exists(answer(m, fake, "What is the fee?", Reply(abstain=True))) is True
    assert "the reader finds “" in checks.supported.explain(answer(m, fake, WHICH, "Not stated.")).reason


def test_a_repair_warns_of_an_answer_that_goes_from_insufficient_to_invented(m, fake):
    (brochure,) = add(m, brochure="The plant has no price list.")
    ask = 'step Price { given: d ask: "What is the price per tonne?" output: Offer }'
    assert run(m, ask, "type Offer { euros_per_tonne: Float }", d=brochure).status == "insufficient"
    add(m, brochure=BAGS)
    repair = m.repair()
    (change,) = repair.changes
    assert (change.support.verdict, change.support.passage.text, change.doubtful) == (False, BAGS, True)
    for shown in (repr(repair), repair._repr_html_()):
        assert "NOT SUPPORTED" in shown and BAGS in shown
    assert repair.mark_insufficient("Price").apply().runs[0].value is None


def test_a_repair_passes_an_answer_that_its_passage_gives(m):
    vet(m)
    add(m, quote="The price is 965 euros per tonne.")
    assert {c.step: c.support.verdict for c in m.repair().changes if c.support is not None} == {"Price": True}


ARMS = "891 patients were randomized (357 to placebo and 353 to etoricoxib)."
DEATHS = "Deaths were rarer at home (4/103, 3.9%) than in hospital."
PETS = "The tenant shall not keep animals in the flat, except fish."


@pytest.mark.parametrize(
    ("text", "claim", "holds"),
    [
        (ARMS, "357 patients were randomized to placebo.", True),
        (ARMS, "353 patients were randomized to placebo.", False),
        (ARMS, "891 patients were randomized to placebo.", False),
        (DEATHS, "At home, 4 of 103 died.", True),
        (DEATHS, "There were 103 deaths at home.", False),
        ("Add 1/2 cup of rice.", "Add 2 cups of rice.", False),
        ("There were 54 live births (32 in spring and 22 in autumn).", "There were 54 live births.", True),
        ("The trial enrolled 562 patients.", "The trial, ACTT-1, enrolled 561 patients.", False),
        ("ACTT-1 enrolled 562 patients.", "ACTT-1 enrolled 562 patients.", True),
        ("ACTT-1 enrolled 562 patients at 2 sites.", "ACTT-2 enrolled 562 patients.", False),
        (PETS, "The tenant may keep fish.", True),
        (PETS, "The tenant may keep dogs.", False),
        (PETS.replace("shall not", "agrees not to"), "The tenant may keep fish.", True),
        (PETS.replace("shall not", "agrees not to"), "The tenant may keep dogs.", False),
    ],
)
def test_a_figure_or_an_exception_among_others(m, text, claim, holds):
    (doc,) = add(m, doc=text)
    assert (of_sentence(claim, doc.passages).verdict is True) == holds


@pytest.mark.parametrize(
    ("text", "words", "value", "holds"),
    [
        ("Sales tax: 193.25", "What amount of tax is charged?", 193.25, True),
        ("Shipping: 45.00", "What amount of tax is charged?", 45, False),
        ("He expects a salary of 95k euros.", "What salary does he expect?", 95_000, True),
        (
            "Dan has 8 years of experience in backend development.",
            "How many years has he worked in the field?",
            8,
            True,
        ),
    ],
)
def test_a_number_must_be_of_what_is_asked(m, fake, text, words, value, holds):
    fake.replies["S"] = Reply(value, [text])
    (doc,) = add(m, doc=text)
    judgment = run(m, f"step S {{ given: d ask: {json.dumps(words)} output: Float }}", d=doc).result
    assert (checks.supported(judgment) is True) == holds


def test_the_number_of_a_name_need_not_be_cited(m):
    (doc,) = add(m, doc="The trial enrolled 562 patients.")
    assert "is not in" not in of_sentence("ACTT-1 enrolled 562 patients.", doc.passages).reason
