"""Try what a composition rule proposes. A command is shown only if it works, and breeds no other warning."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

from axon_nb.errors import AxonError
from axon_nb.language.checking.composition import UNDER_LIFTED
from axon_nb.language.checking.patterns import inline_steps
from axon_nb.language.diagnostics import Diagnostic, Proposal, Remedy, Severity, difference
from axon_nb.language.refactoring.drafts import Draft
from axon_nb.language.refactoring.rewrite import Rewrite, rewritable

# Each try checks the source a few times over, and an editor asks while its user types.
_TRIES = 40
_CHARACTERS = 200_000  # tried, in all


def advise(draft: Draft) -> list[Diagnostic]:
    """The draft's diagnostics. Where a rewrite works, the fix ends with its command, and the remedy makes it."""
    diagnostics = list(draft.analysis.diagnostics)
    if any(found.code in ("syntax", "limit") for found in diagnostics):
        return diagnostics
    tries = min(_TRIES, _CHARACTERS // max(len(draft.source), 1))
    # Warnings first, so that hints do not use up their tries.
    for at, found in sorted(enumerate(diagnostics), key=lambda pair: pair[1].severity is Severity.HINT):
        for proposal in islice(_options(draft, found.proposal), tries) if found.proposal else ():
            tries -= 1
            if advised := _tried(draft, found, proposal):
                diagnostics[at] = advised
                break
    return diagnostics


def _options(draft: Draft, proposal: Proposal) -> Iterator[Proposal]:
    if proposal.steps:
        yield proposal
        return
    try:
        names = [step.name for step in inline_steps(rewritable(proposal.flow, draft.definitions))]
    except AxonError:
        return
    # Half, so that neither flow is long. A smaller group has the better chance of handing on only one value.
    for size in range(min((len(names) + 1) // 2, UNDER_LIFTED - 1), 1, -1):
        for start in range(len(names) - size + 1):
            yield proposal._replace(steps=tuple(names[start : start + size]))


def _tried(draft: Draft, found: Diagnostic, proposal: Proposal) -> Diagnostic | None:
    flow, steps = proposal.flow, proposal.steps
    try:
        if proposal.command == "inline":
            title, command = f"Inline step {steps[0]} of {flow}", f"%axon inline {flow} {steps[0]}"
            rewrite = draft.inline(flow, steps[0])
        else:
            name = _free_name(draft, f"Get{steps[-1][:1].upper()}{steps[-1][1:]}")
            title, command = f"Lift into {name}", f"%axon lift {flow} {' '.join(steps)} --as {name}"
            command += " --everywhere" if proposal.everywhere else ""
            rewrite = draft.lift(flow, steps, name, proposal.everywhere)
    except AxonError:
        return None
    if not _helps(draft, rewrite, found, proposal):
        return None
    fix = " ".join([found.fix, *dict.fromkeys(rewrite.warnings), f"Try {command}"])
    # A change in what the anchors bind is for the author to read first, unless it is the very point.
    if rewrite.warnings and found.code != "anchors-not-inherited":
        return replace(found, fix=fix)
    return replace(found, fix=fix, remedy=Remedy(title, (difference(draft.source, rewrite.after),)))


def _free_name(draft: Draft, name: str) -> str:
    options = (name if number == 1 else f"{name}{number}" for number in count(1))
    return next(option for option in options if option not in draft.definitions)


def _helps(draft: Draft, rewrite: Rewrite, found: Diagnostic, proposal: Proposal) -> bool:
    if found.severity is Severity.HINT and proposal.command == "lift" and rewrite.warnings:
        return False  # the steps would lose their anchors, and the next hint would be to inline them again
    before = _problems(draft if rewrite.before == draft.source else replace(draft, source=rewrite.before))
    after = _problems(replace(draft, source=rewrite.after))
    if found.code == "repeated-step" and after[found.code] >= before[found.code]:
        return False
    return after <= before


def _problems(draft: Draft) -> Counter[str]:
    return Counter(found.code for found in draft.analysis.diagnostics if found.severity is not Severity.HINT)
