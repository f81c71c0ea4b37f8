"""Each exercise of the lesson, with several right answers and several wrong ones."""

import re

import nbformat
import pytest

from axon_nb.language import Draft
from axon_nb.testing import document, exercise
from notebooks.execute import HERE
from notebooks.exercises import bind_the_inner_step, collapse_the_chain, lift_the_repeat

CELLS = [cell.source for cell in nbformat.read(HERE / "02-composition-rules.ipynb", as_version=4).cells]
SET = dict(found.groups() for cell in CELLS if (found := re.match(r"%%axon --grade (\w+)(.*)", cell, re.S)))
REPEAT, CHAIN, UNBOUND = SET["lift_the_repeat"], SET["collapse_the_chain"], SET["bind_the_inner_step"]

PARTIES = 'intent Parties { given: doc ask: "List the parties." output: String }\n'
BRIEF = 'flow Brief(doc: Document) { step P { apply: Parties given: doc } step T { ask: "Write a brief." } }\n'
RISKS = 'flow Risks(deal: Document) { step Who { apply: Parties given: deal } step T { ask: "Name the risks." } }\n'
LIFTED = PARTIES + BRIEF + RISKS
REVIEW = 'flow Review(doc: Document) { step A { ask: "Summarise it." } step B { ask: "Rate the summary." } }'
SOURCED = "anchor Sourced { require: source_citation }\n"
STEPS = 'step Gist { given: doc ask: "What is on offer?" } step Cost { given: [doc, Gist] ask: "What is the price?" }'
FLAT = f"{SOURCED}flow Quote(doc: Document) {{ {STEPS} }}"
APPLIES = "step Offer { apply: ReadPrice  given: doc  output: String }"
RUNS = "run ReadPrice(doc) constrained_by [Sourced]"
INLINED = Draft(UNBOUND).inline("Quote", "Offer").after

TYPES = 'type Mark = "good" | "bad" type Score(0..10) type Offer { euros: Float, note: String }\n'
NOT_TEXT = ("Float", "Integer", "Boolean", "Mark", "List<Integer>", "Offer")


def typed(source, type_):
    """Every question that has no type, or that of text, gets this one."""
    return TYPES + re.sub(r'(ask: "[^"]*")( output: String)?', rf"\1 output: {type_}", source)


RIGHT = [
    *((lift_the_repeat, typed(LIFTED, type_)) for type_ in ("Integer", "Mark")),
    *((collapse_the_chain, typed(REVIEW, type_)) for type_ in (*NOT_TEXT, "Score", "Date")),
    *((bind_the_inner_step, typed(FLAT, type_)) for type_ in NOT_TEXT),
    (
        collapse_the_chain,
        typed(REVIEW, "Offer").replace("step B {", "step B { given: A.euros").replace("} }", "} return B.euros }"),
    ),
    (lift_the_repeat, LIFTED),
    (lift_the_repeat, LIFTED.replace("output: String", "output: List<String>")),
    (lift_the_repeat, LIFTED + '// step Parties { ask: "List the parties." }'),
    (lift_the_repeat, Draft(REPEAT).lift("Brief", ["Parties"], "Who", everywhere=True).after),
    (collapse_the_chain, REVIEW),
    (collapse_the_chain, REVIEW.replace('it." }', 'it." output: List<String> }')),
    (collapse_the_chain, REVIEW.replace("step B {", "step B { given: [doc, A.output]")),
    (collapse_the_chain, Draft(CHAIN).inline("Review", "S").after),
    (collapse_the_chain, CHAIN.replace("apply: Prepare", "apply: Work")),
    (bind_the_inner_step, FLAT),
    (bind_the_inner_step, FLAT.replace('offer?"', 'offer?" output: List<String>')),
    (bind_the_inner_step, UNBOUND.replace(APPLIES, RUNS)),
    (bind_the_inner_step, f"%%axon --check\n{INLINED}\nrun Quote(doc) constrained_by [Sourced]"),
    (bind_the_inner_step, UNBOUND.partition("flow Quote")[0] + INLINED.replace(SOURCED, "")),
]
WRONG = [
    (lift_the_repeat, LIFTED.replace("apply: Parties", 'apply: Parties ask: "List the parties."'), "never asked"),
    (lift_the_repeat, LIFTED + 'flow Old() { step P { ask: "List the parties." } }', "in Parties and Old.P"),
    (lift_the_repeat, LIFTED + PARTIES.replace("Parties", "Spare"), "in Parties and Spare"),
    (collapse_the_chain, typed(REVIEW, "Float").replace("step B {", "step B { given: doc"), "not shown the reply"),
    (collapse_the_chain, typed(REVIEW, "Mark").replace("} }", "} return A }"), "should hand back"),
    (collapse_the_chain, typed(REVIEW, "Boolean").replace("step B {", "if A { step B { given: doc") + "}", "not shown"),
    (bind_the_inner_step, typed(FLAT, "Float").replace("[doc, Gist]", "doc"), "not shown the reply"),
    (lift_the_repeat, REPEAT, "repeated-step"),
    (
        lift_the_repeat,
        REPEAT.replace('parties."  output: String', 'parties."  output: Text', 1),
        "written more than once",
    ),
    (lift_the_repeat, PARTIES + BRIEF, "no flow named 'Risks'"),
    (lift_the_repeat, LIFTED.replace('T { ask: "Name', 'T { given: deal ask: "Name'), "not shown the reply"),
    (lift_the_repeat, LIFTED.replace("given: deal", 'given: "nothing"'), "not shown the document"),
    (collapse_the_chain, CHAIN, "pass-through-chain"),
    (collapse_the_chain, CHAIN.replace("{ step S {", "{ let unused = 1 step S {"), "Prepare is still a detour"),
    (
        collapse_the_chain,
        CHAIN.replace("step S { apply: Work  given: doc  output: String }", "run Work(doc)"),
        "detour",
    ),
    (collapse_the_chain, REVIEW.replace("step B {", "step B { given: doc"), "not shown the reply"),
    (collapse_the_chain, REVIEW.replace("Rate", "Grade"), "should ask"),
    (collapse_the_chain, REVIEW.replace("} }", "} return A }"), "should hand back"),
    (collapse_the_chain, "flow {", "checker says"),
    (bind_the_inner_step, UNBOUND, "ReadPrice.Draft gave an answer with no source"),
    (bind_the_inner_step, UNBOUND.replace(APPLIES, "run ReadPrice(doc)"), "no source"),
    (bind_the_inner_step, UNBOUND.replace(APPLIES, f"{RUNS} {APPLIES}"), "should ask"),
    (bind_the_inner_step, UNBOUND.replace(APPLIES, f'step Draft {{ ask: "Anything?" }} {APPLIES}'), "should ask"),
    (bind_the_inner_step, UNBOUND + RUNS, "no source"),
    (bind_the_inner_step, FLAT.replace("citation", "citation on_violation: warn"), "no source"),
    (bind_the_inner_step, FLAT.replace("[doc, Gist]", "doc"), "not shown the reply"),
    (bind_the_inner_step, FLAT.replace(SOURCED, ""), "no anchor named 'Sourced'"),
]


def name(value):
    return getattr(value, "__name__", "")


@pytest.mark.parametrize(("grade", "answer"), RIGHT, ids=name)
def test_a_right_answer(grade, answer, capsys):
    assert (grade(answer), capsys.readouterr().out) == (True, "Solved.\n")


@pytest.mark.parametrize(("grade", "answer", "advice"), WRONG, ids=name)
def test_a_wrong_answer(grade, answer, advice, capsys):
    assert grade(answer) is False
    assert advice in capsys.readouterr().out


def test_a_teacher_can_steer_the_model():
    @exercise("Triage")
    def only_when_urgent(answer):
        note = document("note", "The roof leaks.")
        for urgent, count in ((True, 2), (False, 1)):
            assert len(answer.questions("Triage", note, replies={"Urgent?": urgent})) == count

    source = 'flow Triage(x: Document) { step A { ask: "Urgent?" output: Boolean } if %s { step B { ask: "Who?" } } }'
    assert [only_when_urgent(source % condition) for condition in ("A", "not A", "true")] == [True, False, False]
