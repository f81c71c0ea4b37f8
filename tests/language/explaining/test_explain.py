import re
from html import unescape

import pygraphviz
import pytest
from pygments.token import Comment, Error, Keyword, Name, String

from axon_nb.errors import AxonError
from axon_nb.language import analyse, explain, highlight_html, outermost, structure
from axon_nb.language.lexer import AxonLexer

SOURCE = """
persona Buyer { } persona Lawyer { } anchor Sourced { } anchor Careful { }
flow Read(x: String) -> String { step Lines { apply: Find given: x ask: "price" } step Price { ask: "Price?" } }
flow Tiny(x: String) -> String { step Only { ask: "Trim it" } }
flow Audit(x: String) { step Again { ask: "Is it fair?" } }
flow Vet(x: String) {
    step Offer { apply: Read given: x output: String }
    step Trim { apply: Tiny output: String }
    step Fair { ask: "Is it fair?" }
    step Terms use Lawyer { given: x ask: "Risks?" }
    step Sum { given: [Fair, Terms] ask: "Sum up" }
    run Audit(x) constrained_by [Careful]
}
run Vet("a") as Buyer constrained_by [Sourced]
"""


def explained(source=SOURCE):
    analysis = analyse(source)
    return explain(analysis.runs[0], analysis.definitions)


def drawn(dot):
    """The laid-out graph, and each line of text in its picture."""
    graph = pygraphviz.AGraph(string=dot)
    svg = graph.draw(format="svg", prog="dot").decode()
    return graph, [unescape(text) for text in re.findall(r"<text[^>]*>([^<]*)</text>", svg)]


def test_every_step_gets_a_verdict_and_its_rule():
    assert {each.step: (each.verdict, each.rule) for each in explained().verdicts} == {
        "Offer": ("lift", "several-steps"),
        "Trim": ("inline", "over-lifted"),
        "Fair": ("lift", "repeated-step"),
        "Terms": ("lift", "needs-own-run"),
        "Sum": ("inline", "one-prompt"),
        "Lines": ("inline", "one-call"),
        "Price": ("inline", "one-prompt"),
        "Only": ("inline", "one-prompt"),
        "Again": ("lift", "repeated-step"),
    }


@pytest.mark.parametrize(
    ("length", "verdict"),
    [(3, ("inline", "clean-interface")), (6, ("lift", "clean-interface")), (10, ("lift", "under-lifted"))],
)
def test_length_decides(length, verdict):
    steps = " ".join(f'step S{n} {{ ask: "q{n}" output: String }}' for n in range(length))
    assert explained(f"flow F(x: String) {{ {steps} }} run F(1)").verdicts[0][2:4] == verdict


def test_a_persona_reaches_sub_flows_and_an_anchor_does_not():
    reach = {each.name: each for each in explained().reach}
    assert "Read.Price" in reach["Buyer"].binds
    assert (reach["Buyer"].spares, reach["Lawyer"].binds) == (("Vet.Terms", "Audit.Again"), ("Vet.Terms",))
    assert reach["Sourced"].spares == ("Read.Lines", "Read.Price", "Tiny.Only", "Audit.Again")
    assert reach["Careful"].binds == ("Audit.Again",)


def test_text_html_and_picture_agree():
    explanation = explained()
    assert re.search(r"Vet.Trim +inline +over-lifted", str(explanation))
    assert explanation._repr_html_().count("<tr>") == len(explanation.verdicts) + len(explanation.reach) + 2
    graph, texts = drawn(explanation.dot)
    assert len(graph.subgraphs()) == 4
    assert {"[inline: over-lifted]", "as Buyer; not bound by Sourced"} <= set(texts)


def test_explaining_what_is_not_a_flow():
    definitions = analyse(SOURCE).definitions
    with pytest.raises(AxonError, match="Did you mean 'Vet'"):
        explain("Vett", definitions)
    with pytest.raises(AxonError, match="is a persona"):
        explain("Buyer", definitions)


def test_control_flow_holes_and_recursion_are_drawn():
    source = "flow F(xs: T) { for x in xs { if x { break } else { … } } step Again { apply: F } }"
    graph, _ = drawn(structure(["F"], analyse(source).definitions))
    edges = {
        (tail.attr["label"], head.attr["label"])
        for tail, head in ((graph.get_node(a), graph.get_node(b)) for a, b in graph.edges())
    }
    loop, after = "for x in xs", "Again\\napply F"
    assert edges >= {(loop, "if x"), ("if x", "break"), ("if x", "…"), ("…", loop), ("break", after), (loop, after)}


@pytest.mark.parametrize("ask", [r"<b>x</b> &amp; \\N \\G", r"\"]; a -> b [label=\"", "ends with \\\\"])
def test_user_text_stays_text(ask):
    flow = analyse(f'flow F() {{ step A {{ ask: "{ask}" }} }}').definitions["F"]
    graph, texts = drawn(structure(["F"], {"F": flow}))
    assert f"“{flow.body[0].ask}”" in texts
    assert len(graph.nodes()) == 2


def test_highlighting():
    source = '// <note>\nflow F(type: String) { step A { ask: "Hi ${type}" } } “'
    tokens = list(AxonLexer().get_tokens(source))
    assert {
        (Comment, "// <note>"),
        (Keyword.Declaration, "flow"),
        (Name.Function, "A"),
        (Name.Attribute, "type"),
        (Keyword.Type, "String"),
        (String.Interpol, "${type}"),
    } <= set(tokens)
    assert Error not in dict(tokens)
    assert unescape(re.sub("<[^>]*>", "", highlight_html(source))) == source


NESTED = """
persona Buyer { description: "BUYER" } persona Lawyer { description: "LAWYER" } persona Clerk { description: "CLERK" }
anchor Sourced { description: "SOURCED" } anchor Careful { description: "CAREFUL" }
flow Deep(x: String) { step D { ask: "d" } }
flow Terms(x: String) { step T { ask: "t" } step Down { apply: Deep } step Own use Clerk { ask: "o" } }
flow Read(x: String) { step R { ask: "r" } }
flow Plain(x: String) { step P { ask: "p" } }
flow Below(x: String) { step B { ask: "b" } }
flow Audit(x: String) { step A { ask: "a" } step Under { apply: Below } }
flow Vet(x: String) {
    step First { ask: "f" }
    step Legal use Lawyer { apply: Terms given: x }
    step Offer { apply: Read given: x }
    run Plain(x)
    run Audit(x) as Clerk constrained_by [Careful]
}
run Vet("a") as Buyer constrained_by [Sourced]
"""


def test_the_explanation_agrees_with_the_prompts(m, fake):
    m.define(NESTED.rpartition("run Vet")[0])
    m.run("Vet", {"x": "a"}, persona="Buyer", anchors=["Sourced"])
    systems = {request.step: request.system for request in fake.requests}
    assert len(systems) == 8
    explanation = explained(NESTED)
    assert len(explanation.reach) == 5
    for binding in explanation.reach:
        binds, spares = ({place.split(".")[1] for place in places} for places in (binding.binds, binding.spares))
        told = {step for step, system in systems.items() if binding.name.upper() in system}
        assert (binds & systems.keys(), spares & systems.keys()) == (told, systems.keys() - told), binding.name
    assert {"as Lawyer; not bound by Sourced", "with no persona or anchors"} <= set(drawn(explanation.dot)[1])


def test_a_cycle_is_drawn_beside_other_flows():
    definitions = analyse(
        """flow Leaf() { } flow Alone() { } flow Write() { run Judge() } flow Judge() { run Write() run Leaf() }"""
    ).definitions
    assert outermost(list(definitions.values()), definitions) == ["Alone", "Write"]
    assert outermost(list(definitions.values()), definitions, ["Judge"]) == ["Alone"]
