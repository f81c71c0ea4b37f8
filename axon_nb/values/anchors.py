"""Anchors, checked by code outside the model."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from axon_nb.language.syntax import Anchor
from axon_nb.records import text_of
from axon_nb.storage.ledger import Ledger
from axon_nb.values import citations, numbers
from axon_nb.values.codec import detach
from axon_nb.values.traced import Traced

PASSED, FAILED, NOT_CHECKED = "passed", "failed", "not checked"
CHECKED = ("source_citation", "supported")  # what `require:` can have code check
TOLD = "it can only be told to the model"


class Check(NamedTuple):
    anchor: str
    clause: str
    result: str  # passed, failed or not checked
    note: str = ""

    def __str__(self) -> str:
        return f"{self.anchor} ({self.clause}): {self.result}" + (f", {self.note}" if self.note else "")


def floor(owner: str, limit: float, confidence: float | None) -> Check:
    clause = f"confidence_floor: {limit:g}"
    if confidence is None:
        return Check(owner, clause, NOT_CHECKED, "no confidence was reported")
    return Check(owner, clause, PASSED if confidence >= limit else FAILED, f"self-reported confidence {confidence:g}")


def _citation(ledger: Ledger, traced: Traced, false: Sequence[str]) -> tuple[str, str]:
    if false:
        return FAILED, f"it cites {', '.join(false)}, which is not in what it was shown"
    if traced.vouched:
        return PASSED, "a person stands for it"
    if citations.says_nothing(traced.value):
        return PASSED, "it says that nothing is stated"
    if not traced.cites:
        return FAILED, "it cites no passage"
    texts = (text_of(ledger.evidence(cite.source, cite.version))[cite.start : cite.end] for cite in traced.cites)
    if missing := numbers.unsupported(traced.value, texts):
        return FAILED, f"{', '.join(missing[:5])} does not occur in what it cites"
    return PASSED, ""


def examine(
    anchors: Sequence[Anchor],
    traced: Traced,
    ledger: Ledger,
    python: Callable[[str], Callable[[Any], Any]],
    *,
    asked: bool,
    false_citations: Sequence[str] = (),
    support: Callable[[], tuple[bool | None, str]] | None = None,
) -> list[Check]:
    """Every clause of every anchor, against one value. `asked` means that a model was told the anchors.

    `support` judges the value by its passages. There is none for a value that Python or Find made.
    """
    checks = []
    for anchor in anchors:
        if anchor.require == "source_citation":
            result, note = _citation(ledger, traced, false_citations)
            checks.append(Check(anchor.name, "require: source_citation", result, note))
        if anchor.require == "supported" and support:
            supported, note = (True, "a person stands for it") if traced.vouched else support()
            result = NOT_CHECKED if supported is None else PASSED if supported else FAILED
            checks.append(Check(anchor.name, "require: supported", result, note))
        if anchor.confidence_floor is not None:
            checks.append(floor(anchor.name, anchor.confidence_floor, traced.confidence))
        if anchor.check:
            verdict = python(anchor.check.name)(detach(traced.value))
            result = NOT_CHECKED if verdict is None else PASSED if verdict else FAILED
            note = "" if verdict else f"it returned {verdict}"
            checks.append(Check(anchor.name, f"check: {anchor.check.name}", result, note))
        told = [
            anchor.require not in (None, *CHECKED) and f"require: {anchor.require}",
            anchor.enforce and f"enforce: {anchor.enforce}",
            bool(anchor.reject) and f"reject: [{', '.join(anchor.reject)}]",
        ]
        reason = TOLD if asked else "code cannot check it, and no model was told it here"
        checks += [Check(anchor.name, clause, NOT_CHECKED, reason) for clause in told if clause]
    return checks


SEVERITY = ("log", "warn", "fallback", "escalate", "raise")


def worst(anchors: Sequence[Anchor], checks: Sequence[Check]) -> tuple[Anchor, Check] | None:
    """The failed check whose anchor asks for the strongest action."""
    by_name = {anchor.name: anchor for anchor in anchors}
    failed = [(by_name[c.anchor], c) for c in checks if c.result == FAILED and c.anchor in by_name]
    return max(failed, key=lambda pair: SEVERITY.index(action(pair[0])), default=None)


def action(anchor: Anchor) -> str:
    return anchor.on_violation if anchor.on_violation in SEVERITY else "raise"
