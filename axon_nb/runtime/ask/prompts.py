"""The words a model is shown. They are a pure function of the step and its inputs' values."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from axon_nb.errors import AxonError
from axon_nb.evidence.context import above, context_of, has_words, in_order, scale_notes
from axon_nb.language.syntax import Anchor, Context, Persona
from axon_nb.records import Evidence, Passage, text_of
from axon_nb.values.anchors import CHECKED
from axon_nb.values.codec import as_text, fields, quoted
from axon_nb.values.traced import Traced

MODES = {
    "know": "State only what the inputs establish.",
    "believe": "State what the inputs make likely, and say how sure you are.",
    "speculate": "You may go beyond the inputs. Mark each guess as a guess.",
    "doubt": "Be sceptical: look for reasons why the inputs could be wrong.",
}
DEPTHS = {
    "shallow": "Answer briefly.",
    "deep": "Work through the inputs in depth.",
    "exhaustive": "Work through the inputs exhaustively.",
}


NOT_STATED = "(not stated)"
GAP = "[…]"  # on a line of its own, where some of a source is left out
ROOM = 100_000  # characters, up to which a grid's rows are shown with their quotations


def blocks(inputs: Sequence[Traced], room: int = ROOM) -> list[list[str]]:
    """The text of each input. Where they quote several sources, each passage says whose it is."""
    if len(inputs) == 1 and type(inputs[0].value) is str and not inputs[0].told:
        return [[inputs[0].value]]
    named = len({passage.evidence.name for traced in inputs for passage in quoted(traced.value)}) > 1
    return [_rows(traced, room) or _show_traced(traced, named, _has_gap(traced.value)) for traced in inputs]


def _rows(traced: Traced, room: int) -> list[str]:
    """A grid's rows, or one of them. Empty for anything else."""
    if not (traced.items or traced.told):
        return []
    rows = [item.told for item in traced.items or [traced] if not item.dropped]
    told = [row for row in rows if row]
    if not told or len(told) < len(rows):
        return []
    if sum(len(row.full) for row in told) <= room:
        return join([[told[0].heading], *([row.full] for row in told)])
    return join([[told[0].heading] if room else [], join((["- ", row.brief] for row in told), "\n")])


def in_context(passage: Passage) -> str:
    """Its words and those of its context. It does not depend on where they stand, or on what else is shown."""
    return "\n".join(text_of(one) for one in sorted([passage, *context_of(passage)], key=lambda one: one.start))


def excerpt(passages: Sequence[Passage]) -> list[str]:
    """Passages with their context, each source's in its own order."""
    named = len({passage.evidence.name for passage in passages}) > 1
    shown = [one for passage in passages for one in (passage, *context_of(passage))]
    return _marked(in_order(shown), named)


def part(passages: Sequence[Passage]) -> list[str]:
    """Documents, or stretches of them. A stretch comes with what its first words stand under, and its scale."""
    return _marked([one for passage in passages for one in _framed(passage)], named=True)


def _framed(passage: Passage) -> list[Passage]:
    if text_of(passage) == text_of(passage.evidence):
        return [passage]
    return in_order([*above(passage), *scale_notes(passage), passage])


def _marked(shown: Sequence[Passage], named: bool) -> list[str]:
    found = []
    for evidence, own in groupby(shown, lambda passage: passage.evidence):
        lines, at = [[f"{evidence.name}:"]] if named else [], 0
        for passage in own:
            if has_words(evidence, at, passage.start):
                lines.append([GAP])
            lines.append([text_of(passage)])
            at = passage.end
        if has_words(evidence, at, len(text_of(evidence))):
            lines.append([GAP])
        found.append(join(lines, "\n"))
    return join(found)


def _has_gap(value: Any) -> bool:
    return isinstance(value, list) and any(item is None or _has_gap(item) for item in value)


def _show_traced(traced: Traced, named: bool, gaps: bool, indent: str = "") -> list[str]:
    """A list with a gap says whose each entry is, so that no answer is taken for its neighbour's."""
    if gaps and traced.value is None:
        return [NOT_STATED]
    if not gaps or traced.items is None or not traced.value:
        return show(traced.value, named)
    lines = []
    for item in traced.items:
        if not item.dropped:
            text = _show_traced(item, named and not item.whose, gaps, indent + "  ")
            after = "\n" if item.items and item.value else " "
            lines.append([f"{indent}-", f" {item.whose}:" if item.whose else "", after, *text])
    return join(lines, "\n")


def show(value: Any, named: bool = False) -> list[str]:
    """A value's text, in pieces, so that the store can keep a long one once. `named` says whose a passage is."""
    if type(value) is str:
        return [value]
    if isinstance(value, Evidence):
        return [f"{value.name}:\n", text_of(value)]
    if isinstance(value, Passage):
        return [f"{value.evidence.name}: ", in_context(value)] if named else [in_context(value)]
    if isinstance(value, list) and value and all(isinstance(item, Evidence | Passage) for item in value):
        if any(isinstance(item, Passage) and context_of(item) for item in value):
            # Two picks in one list bring the same lines.
            return join(dict.fromkeys(tuple(show(item, named)) for item in value), f"\n{GAP}\n")
        return join((show(item, named) for item in value), "\n\n" if isinstance(value[0], Evidence) else "\n")
    if isinstance(value, list) and value:
        return join((["- ", *([NOT_STATED] if item is None else show(item, named))] for item in value), "\n")
    if fields(value) is not None:
        return [f"{type(value).__name__}: ", as_text(value)]
    return [as_text(value)]


def join(blocks: Iterable[Sequence[str]], separator: str = "\n\n") -> list[str]:
    pieces: list[str] = []
    for block in blocks:
        if any(block):
            pieces += [separator, *block] if pieces else block
    return pieces


def _words(names: Iterable[str]) -> str:
    return ", ".join(name.replace("_", " ") for name in names)


def system(persona: Persona | None, context: Context | None, anchors: Sequence[Anchor], mode: str | None) -> str:
    lines: list[str | None] = []
    if persona:
        lines += [
            f"You are {persona.name}.",
            persona.description,
            f"Your field: {', '.join(persona.domain)}." if persona.domain else None,
            persona.tone and f"Your tone is {persona.tone}.",
            f"Decline to answer in case of: {_words(persona.refuse_if)}." if persona.refuse_if else None,
        ]
    if language := (context and context.language) or (persona and persona.language):
        lines.append(f"Answer in this language: {language}.")
    if (persona and persona.cite_sources) or (context and context.cite_sources):
        lines.append("Cite your sources.")
    lines += [DEPTHS.get(context.depth or "") if context else None, MODES.get(mode or "")]
    for anchor in anchors:
        lines += [
            anchor.description,
            "Use only what the text states."
            if anchor.require in CHECKED
            else anchor.require and f"Required: {_words([anchor.require])}.",
            anchor.enforce and f"Always uphold: {_words([anchor.enforce])}.",
            f"Your answer must be free of: {_words(anchor.reject)}." if anchor.reject else None,
            anchor.unknown_response and f"If you do not know, answer: {anchor.unknown_response}",
        ]
    return "\n".join(dict.fromkeys(line for line in lines if line))


def clock(micros: int, zone: str) -> str:
    try:
        now = datetime.fromtimestamp(micros / 1e6, UTC if zone == "UTC" else ZoneInfo(zone))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise AxonError(f'Unknown time zone {zone!r}. Write one such as "UTC" or "Europe/Madrid".') from None
    return f"It is now {now:%Y-%m-%d %H:%M} ({zone})."
