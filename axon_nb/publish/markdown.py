"""Judgments as Markdown, a paragraph each, with their quotes as numbered notes.

The notes are plain text: `[^1]` is no CommonMark, and JupyterLab's preview shows it as written.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from axon_nb.records import Citation, Evidence, Passage, shorten, text_of
from axon_nb.values import codec

QUOTE = 800  # characters; a citation may be a whole source

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# An underscore inside a word is harmless. The last two would become links.
_MARKUP = re.compile(r"[\\`*\[\]#|~$^{}]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_BLOCK = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=:]))")
_UNSEEN = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Entry(NamedTuple):
    judgment: str
    label: str
    value: Any
    citations: Sequence[Citation]
    policy: str
    policy_version: str
    question: str
    by_person: str = ""


def literal(text: str) -> str:
    """One line of Markdown that shows exactly these words."""
    line = _UNSEEN.sub("\ufffd", " ".join(text.split()))
    line = re.sub(r"[<>]|&(?=#?\w+;)", lambda match: _ENTITIES[match[0]], line)
    return _MARKUP.sub(r"\\\g<0>", line)


def _lines(text: str) -> str:
    """Line breaks are kept, but no line can start a block of its own."""
    lines = [literal(line) for line in text.splitlines() if line.strip()]
    return "  \n".join([*lines[:1], *(_BLOCK.sub(r"\1\\", line, count=1) for line in lines[1:])])


def _words(value: Any, nested: bool = False) -> str:
    if isinstance(value, Evidence):
        return value.present_name
    if isinstance(value, Passage):
        return f"“{shorten(text_of(value), QUOTE)}”"
    named = value if isinstance(value, dict) else codec.fields(value)
    if named:
        text = "; ".join(f"{key}: {_words(item, True)}" for key, item in named.items())
    elif isinstance(value, list | tuple) and value:
        text = "; ".join(_words(item, True) for item in value)
    elif isinstance(value, float):
        return repr(value).removesuffix(".0")
    else:
        return str(value) if isinstance(value, bool) else codec.as_text(value)
    return f"({text})" if nested else text


def _footnote(number: int, citation: Citation) -> str:
    source = citation.evidence
    page = f", {citation.where}" if citation.page else ""
    place = (
        f"{literal(source.present_name)}, version {source.version}{page}, characters {citation.start}–{citation.end}"
    )
    how = "; shown to the model, which cannot cite" if citation.how == "attached" else ""
    return f"[{number}] “{literal(shorten(text_of(citation), QUOTE))}” ({place}{how})"


def judgments_in(text: str) -> list[str]:
    return re.findall(r"^<!-- judgment (\w+) -->\s*$", text, re.MULTILINE)


def render(entries: Sequence[Entry], title: str | None) -> tuple[str, list[tuple[int, int]]]:
    """The report, and where each paragraph is in it. It holds no date, so the same judgments give the same file."""
    text = f"# {literal(title)}\n\n" if title else ""
    spans = []
    notes: dict[str, tuple[int, Citation]] = {}
    for entry in entries:
        numbers = {notes.setdefault(citation.place, (len(notes) + 1, citation))[0] for citation in entry.citations}
        marks = "".join(f"[{number}]" for number in sorted(numbers))
        text += f"<!-- judgment {entry.judgment} -->\n\n"
        value = _lines(_words(entry.value))
        if marks:
            value += f" {marks}"
        asked = f"Question: {literal(entry.question)}  \n" if entry.question else ""
        accepted = f"Accepted under policy “{literal(entry.policy)}”, version {literal(entry.policy_version)}."
        ending = " ".join(filter(None, (entry.by_person, accepted)))
        paragraph = f"**{literal(entry.label)}**: {value}  \n{asked}*{ending}*"
        spans.append((len(text), len(text) + len(paragraph)))
        text += paragraph + "\n\n"
    text += "".join(_footnote(number, citation) + "\n\n" for number, citation in notes.values())
    return text[:-1], spans
