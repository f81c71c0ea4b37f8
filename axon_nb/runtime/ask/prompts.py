"""The words a model is shown. They are a pure function of the step and its inputs' values."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from axon_nb.errors import AxonError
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


def blocks(inputs: Sequence[Traced]) -> list[list[str]]:
    """The text of each input. Where they quote several sources, each passage says whose it is."""
    if len(inputs) == 1 and type(inputs[0].value) is str:
        return [show(inputs[0].value)]
    named = len({passage.evidence.name for traced in inputs for passage in quoted(traced.value)}) > 1
    return [_show_traced(traced, named, _has_gap(traced.value)) for traced in inputs]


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
    if isinstance(value, Passage) and named:
        return [f"{value.evidence.name}: ", text_of(value)]
    if isinstance(value, list) and value and all(isinstance(item, Evidence | Passage) for item in value):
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
