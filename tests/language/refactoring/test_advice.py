"""Following the advice ends, with a clean check."""

from functools import partial

import pytest

from axon_nb.language import Draft, advise, analyse
from axon_nb.language.diagnostics import edited
from tests.language.refactoring.programs import CARD, CONFLICTS, FIRING, QUOTE, TITLE, WORK, chain


def followed(source, **options):
    """The source after each remedy in turn, until none is offered."""
    for _ in range(20):
        offered = [found for found in advise(Draft(source, partial(analyse, **options))) if found.remedy]
        if not offered:
            return source
        source = edited(source, offered[0].remedy.edits)
    raise AssertionError(f"The advice leads in a circle:\n{source}")


@pytest.mark.parametrize(("code", "source"), FIRING, ids=[code for code, _ in FIRING])
@pytest.mark.parametrize("explain", [False, True])
def test_the_advice_leads_to_a_clean_check(code, source, explain):
    fired = [found for found in advise(Draft(source, partial(analyse, explain=True))) if found.code == code]
    assert fired and all(found.remedy and "Try %axon " in found.fix for found in fired)
    left = analyse(followed(source, explain=explain), explain=explain).diagnostics
    # Under anchors, lifting a group would unbind it, so that hint has no command.
    assert [found.code for found in left] == (["clean-interface"] if source is QUOTE and explain else [])


def test_one_command_lifts_every_copy():
    assert followed(f"{WORK}\n{CONFLICTS}") == (
        """flow Work(doc: Document) -> String {
    step Facts { apply: GetWho  given: doc  output: List<String> }
    step Text  { ask: "Write a brief."  output: String }
}
flow GetWho(deal: Document) -> List<String> {
    step Who  { ask: "List the facts."  output: List<String> }
}
flow Conflicts(deal: Document) -> String {
    step Who { apply: GetWho  given: deal  output: List<String> }
    step Text { given: Who.output  ask: "Which compete?"  output: String }
}"""
    )


def test_a_rewrite_that_would_be_refused_is_not_advised():
    everything = ", ".join(f"S{n}" for n in range(10))
    (found,) = advise(Draft(chain(10, "given: doc  ").removesuffix("}") + f"return [{everything}].as_string }}"))
    assert (found.code, found.remedy, "%axon" in found.fix) == ("under-lifted", None, False)


def test_a_flow_that_was_inlined_is_no_repeat_of_itself():
    known = analyse(f"{TITLE}\n{CARD}").definitions
    after = Draft("", partial(analyse, known=known), known).inline("Card", "Name").after
    first = analyse(after, known=known)
    assert (first.diagnostics, first.retired) == ([], {"Title"})
    known |= first.definitions
    assert analyse(after, known=known, retired=first.retired).diagnostics == []
    assert analyse(CARD, known=known, retired=first.retired).retired == set()


ASK = 'step A { given: x  ask: "First?"  output: String }'
CRITIC = 'step B use Critic { ask: "Weakest?"  output: String }'
TWO = f'flow Two(x: String) {{ {ASK} step B {{ ask: "Second?" }} }}'
LOOP = 'for x in xs { step A { given: x  ask: "Price?"  output: Integer } %s }'


@pytest.mark.parametrize(
    ("code", "source", "as_advised"),
    [
        ("top-level-step", ASK, f"flow F(x: String) {{ {ASK} }}"),
        ("anonymous-flow", f"flow F(x: String) {{ {TWO} }}", f"{TWO} flow F(x: String) {{ step S {{ apply: Two }} }}"),
        (
            "multiple-apply",
            f"{TWO} flow F(x: String) {{ step S {{ apply: Two  apply: Two }} }}",
            f"{TWO} flow F(x: String) {{ step S {{ apply: Two }} step T {{ apply: Two }} }}",
        ),
        (
            "signature-mismatch",
            f"{TWO} flow F(x: String) {{ step S {{ apply: Two  given: [x, x] }} }}",
            f"{TWO} flow F(x: String) {{ step S {{ apply: Two  given: x }} }}",
        ),
        (
            "apply-cycle",
            f"flow F(x: String) {{ {ASK} step Again {{ apply: F }} }}",
            f"flow F(x: String) {{ for n in [1, 2] {{ {ASK} if A.output.is_empty {{ break }} }} }}",
        ),
        (
            "needs-own-run",
            f'persona Critic {{ }} flow F(x: String) {{ {ASK} {CRITIC} }} run F("a")',
            f"persona Critic {{ }} flow G(x: String) {{ {CRITIC} }} "
            f'flow F(x: String) {{ {ASK} run G(A.output) as Critic }} run F("a")',
        ),
        (
            "anchors-not-inherited",
            QUOTE,
            QUOTE.replace(
                "step Offer { apply: Work  given: doc  output: String }", "run Work(doc) constrained_by [Sourced]"
            ),
        ),
        (
            "loop-in-turn",
            f"flow F(xs: List<String>) {{ let n = 0 par {{ {LOOP % 'let n = n + A'} }} return n }}",
            f"flow F(xs: List<String>) {{ par {{ {LOOP % ''} }} let n = 0 for a in A {{ let n = n + a }} return n }}",
        ),
        ("loop-at-once", f"flow F(xs: List<String>) {{ {LOOP % ''} }}", None),
    ],
    ids=lambda value: value if value and " " not in value else "",
)
def test_advice_that_is_no_command_leads_to_a_clean_check_too(code, source, as_advised):
    assert code in [found.code for found in analyse(source, explain=True).diagnostics]
    assert analyse(as_advised or followed(source, explain=True), explain=True).diagnostics == []
