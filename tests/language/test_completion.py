import pytest

from axon_nb.language import analyse
from axon_nb.language.completion import Completer
from tests.language.parsing.test_recovery import PROGRAM

KNOWN = """type Offer { euros: Float, terms: List<String> } persona Clerk { } anchor Sourced { } context Brisk { }
memory Notes { } let limit = 900 flow Read(doc: Document, k: Integer?) -> Offer { }"""
FLOW = 'flow F(doc: Document) {\n step Price { ask: "a" output: Offer }\n'
COMPLETER = Completer(analyse(KNOWN).definitions, ["Weigh"], ["docs", "quote"])


@pytest.mark.parametrize(
    ("head", "wanted", "unwanted"),
    [
        ("", "flow type run persona", "step"),
        ("type A { a: String }\n", "flow run", "step"),
        ("type A { a: List<", "Offer String Date", "Read flow"),
        ("flow F() -> ", "Offer Boolean", "Read"),
        (FLOW, "step let for return", "ask: persona"),
        (FLOW + "step B { ", "ask: given: output: apply:", "step Price"),
        (FLOW + "step B { given: ", "Price doc limit", "B docs ask:"),
        (FLOW + "step B { given: [doc, ", "Price", "Read"),
        (FLOW + "step B { given: doc ", "ask: output:", "Price"),
        (FLOW + "step B { given: Price.", "output euros terms length", "doc"),
        (FLOW + "step B { given: Price.output.", "euros", "output"),
        (FLOW + "if doc.", "name text passages contains", "output"),
        (FLOW + "for term in Price.terms { step B { given: ", "term Price", "B"),
        (FLOW + "for term in ", "Price doc", "Notes"),
        (FLOW + 'step B { ask: "Is ${', "Price doc", "ask:"),
        (FLOW + 'step B { ask: "Is ${Price.', "euros", "doc"),
        (FLOW + "step B { apply: ", "Read Weigh Find", "Offer Price"),
        (FLOW + "step B use ", "Clerk", "Weigh"),
        (FLOW + "use ", "Weigh Find", "Clerk"),
        (FLOW + "remember Price in ", "Notes", "doc"),
        (FLOW + "run Read(", "doc Price doc:", "docs"),
        (FLOW + "reason { ", "ask: depth:", "tone:"),
        ("know { " + FLOW + "return ", "Price doc", "docs"),
        ("flow Broken( { }\n" + FLOW + "return ", "Price", "docs"),
        (FLOW + "}\nrun ", "Read Weigh", "Offer"),
        (FLOW + "}\nrun Read(", "docs quote limit doc: k:", "Price"),
        ("run Read(docs) ", "as within constrained_by effort: flow", "Clerk"),
        ("run Read(docs) as ", "Clerk", "Brisk"),
        ("run Read(docs) within ", "Brisk", "Clerk"),
        ("run Read(docs) constrained_by [", "Sourced", "Clerk true"),
        ("run Read(docs) effort: ", "low max", "Clerk"),
        ("persona P { tone: formal ", "domain: description:", "tone: flow"),
        ("persona P { tone: ", "formal precise", "domain:"),
        ("anchor A { check: ", "Weigh", "Read"),
        ("intent I { output: ", "Offer", "Read"),
        ("tool T { parameters: { a: ", "Float", "provider:"),
        ("axonendpoint E { flow: ", "Read", "Weigh"),
    ],
)
def test_what_is_offered(head, wanted, unwanted):
    offered = {found.text for found in COMPLETER.after(head)}
    assert set(wanted.split()) - offered == set()
    assert set(unwanted.split()) & offered == set()


@pytest.mark.parametrize("head", [FLOW + "// the ", FLOW + "/* the ", FLOW + 'step B { ask: "the ', "flow "])
def test_nothing_is_offered_where_the_words_are_the_authors(head):
    assert COMPLETER.after(head) == []


def test_every_place_in_a_program_has_an_answer():
    assert sum(bool(COMPLETER.after(PROGRAM[:end])) for end in range(len(PROGRAM))) > len(PROGRAM) / 3
