"""A forgotten brace or quote is one error, on its own line, and its remedy gives the program back."""

from pathlib import Path

import pytest

from axon_nb.language import analyse, parse
from axon_nb.language.diagnostics import edited
from axon_nb.language.tokens import Source

PROGRAM = """\
persona Clerk { description: "Terse, and exact."  tone: precise }
let motto = "Measure twice"
flow Read(doc: Document, rounds: List<Integer>) -> String {
    step Facts { given: doc  ask: "List the facts (all of them), please."  output: String }
    for round in rounds {
        step Check {
            ask: "Note: is ${round} enough?"
            output: Boolean
        }
        if Check.output { break }
    }
    step Text { ask: "Write a brief." }
}
type Brief { text: String }
run Read("a letter", [1, 2]) as Clerk
"""
VET = Path(__file__).with_name("vet.axon").read_text("utf-8")


def marks(source):
    for token in Source(source).tokens:
        if token.kind == "STRING":
            yield token.start, token.span.line
            yield token.end - 1, token.span.line
        elif token.kind in ("{", "}", ")"):
            yield token.start, token.span.line


@pytest.mark.parametrize("source", [PROGRAM, PROGRAM.replace("\n", "\r\n"), VET], ids=["plain", "crlf", "example"])
def test_every_mark_can_be_put_back(source):
    unrelated = {found.message for found in analyse(source).diagnostics}
    left_to_the_author = []
    for at, line in marks(source):
        damaged = source[:at] + source[at + 1 :]
        where = f"{source[at]} on line {line}"
        found = [each for each in analyse(damaged).diagnostics if each.message not in unrelated]
        assert [each.code for each in found] == ["syntax"], where
        if found[0].remedy:
            assert parse(edited(damaged, found[0].remedy.edits)) == parse(source), where
        else:
            left_to_the_author.append(where)
        starts_its_line = not source[:at].rpartition("\n")[2].strip()  # then the brace that it closed is blamed
        assert found[0].line == line or starts_its_line, where
    assert left_to_the_author == ([] if source is VET else ['" on line 15'])  # "a letter" or "a letter, [1, 2]"


def test_the_brace_that_is_never_closed_is_the_one_blamed():
    (found,) = analyse(PROGRAM.replace("break }\n    }", "break }")).diagnostics
    assert (found.line, found.message, found.fix) == (
        5,
        "This `{` is never closed.",
        "Add the missing `}`, on line 11.",
    )


def test_a_brace_too_many():
    damaged = PROGRAM.replace("output: String }", "output: String } }")
    (found,) = analyse(damaged).diagnostics
    assert (found.line, found.message) == (4, "This `}` is one too many.")
    assert parse(edited(damaged, found.remedy.edits)) == parse(PROGRAM)


def test_two_mistakes_are_mended_in_turn():
    source = PROGRAM.replace("output: String }", "output: String").replace('brief." }', 'brief."')
    for line in (4, 12):
        (found,) = analyse(source).diagnostics
        assert found.line == line
        source = edited(source, found.remedy.edits)
    assert parse(source) == parse(PROGRAM)


def test_what_follows_the_damage_is_still_checked():
    source = PROGRAM.replace('please."', "please.").replace("as Clerk", "as Clark")
    assert [(found.line, found.code) for found in analyse(source).diagnostics] == [(4, "syntax"), (15, "unknown-name")]


def test_a_string_may_still_span_lines():
    source = 'flow F() {\n    step A { ask: "one\nflow two" }\n    step B { aks: "b" }\n}'
    (found,) = analyse(source).diagnostics
    assert (found.line, found.remedy.title) == (4, "Change to ask:")
