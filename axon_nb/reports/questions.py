"""What a model is shown and asked, for a check, a proposal and a draft."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from axon_nb.evidence.context import with_context
from axon_nb.records import Passage
from axon_nb.reports.claims import Claim
from axon_nb.reports.search import names_of
from axon_nb.runtime.ask import prompts
from axon_nb.values import citations
from axon_nb.values.types import shape_of


def _as_choice(said: Any) -> Any:
    return said.strip(" .").lower().replace("_", " ") if isinstance(said, str) else said


FINDING = shape_of(
    Annotated[Literal["supported", "contradicted", "not found", "cannot tell", "no claim"], BeforeValidator(_as_choice)]
)
TEXT = shape_of(str)

CHECKING = """You check one sentence of a report against passages from its sources. Use nothing else that you know.
- supported: the passages establish all that it says. Quote each passage that it needs, and no other.
- contradicted: a passage about the same thing says otherwise. Quote that passage.
- not found: they leave some of it unsaid, or are about something else.
- cannot tell: they can be read either way.
- no claim: it states no fact that a source could bear out, as with an opinion, advice or a transition."""

PROPOSING = """A sentence of a report is not supported by its sources. Rewrite it so that it says only what these \
passages establish, keeping as much of its wording as you can. Write one sentence in its language, as plain text. \
If they bear out no part of it, give no answer."""

DRAFTING = """You draft one section of a report, from the material that you are shown and nothing else. Write plain \
prose in short paragraphs, with no heading, list or other markup. Let each sentence state what one source says, and \
name what it is about. Copy numbers and dates as they are written. If the material has no answer, give none."""


def excerpts(passages: Sequence[Passage]) -> list[str]:
    """With their context, each source's under its name."""
    by_source = groupby(sorted(passages, key=lambda one: one.evidence.name), lambda one: one.evidence.name)
    return prompts.join([f"{name}:\n", *prompts.excerpt(list(own))] for name, own in by_source)


def quotable(passages: Sequence[Passage]) -> list[Passage]:
    """The sources' own passages that a model sees when it is shown these. Equal prompts give equal lists."""
    return citations.widen(with_context(sorted(passages, key=lambda passage: passage.evidence.name)))


def about(claim: Claim, passages: Sequence[Passage]) -> list[str]:
    """The passages, and then the sentence with what it needs around it."""
    lines = []
    for evidence in sorted({passage.evidence for passage in passages}, key=lambda evidence: evidence.name):
        if names := names_of(evidence, claim):
            lines.append(f"The title or opening of {evidence.name} has these names: {', '.join(names)}.")
    if claim.values:
        lines.append(f"These values in the sentence were worked out already, and are right: {'; '.join(claim.values)}")
    if claim.heading:
        lines.append(f"Its section: {claim.heading}")
    if claim.before:
        lines.append(f"It follows this, which is not to be checked: {claim.before}")
    return prompts.join([excerpts(passages), ["\n".join([*lines, f"Sentence: {claim.text}"])]])


def section(question: str, passages: Sequence[Passage], values: Mapping[str, str]) -> list[str]:
    lines = [f"${{{reference}}} = {text}" for reference, text in values.items()]
    if lines:
        lines.insert(0, "To state one of these values, write its ${…} in the sentence, and not the value itself.")
    return prompts.join([excerpts(passages), ["\n".join(lines)], [question]])
