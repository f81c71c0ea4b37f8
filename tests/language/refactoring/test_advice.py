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
