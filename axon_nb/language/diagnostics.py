"""What the checker reports, and how a report points into the source."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from enum import StrEnum
from html import escape
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from axon_nb.errors import AxonError
from axon_nb.language.syntax import Declared, Node, Span

_WINDOW = 120  # characters shown of a long line
_LINE_END = re.compile(r"[\r\n]")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ufeff\ud800-\udfff]")


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    HINT = "hint"


RECORDED = "<recorded>"  # the path of a definition that comes from the store, whose lines are those of no cell
_COLOURS = {Severity.ERROR: "#e5484d", Severity.WARNING: "#c77700", Severity.HINT: "#3b82f6"}


class Edit(NamedTuple):
    """Put `text` in the place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Remedy(NamedTuple):
    """A fix that an editor can apply to the source."""

    title: str
    edits: tuple[Edit, ...]


class Slip(NamedTuple):
    """A word that was written for another. It stands right after `prefix`, in the span that is reported."""

    word: str
    meant: str
    prefix: str = ""
    is_certain: bool = False  # only then is it mended with one click


class Proposal(NamedTuple):
    """The `lift` or `inline` that a rule has in mind. It is shown only once it has been tried, by `advise`."""

    command: str
    flow: str
    steps: tuple[str, ...] = ()  # none, for any group that shortens the flow
    everywhere: bool = False


Cure = Remedy | Slip | Proposal | None


def slip(word: str, known: Iterable[str], prefix: str = "", *, of_language: bool = False) -> Slip | None:
    """The language's own words must be nearer than the author's: `input` is no slip of `output`."""
    if len(word) > 60:  # no slip, and slow to compare
        return None
    candidates = [candidate for candidate in dict.fromkeys(known) if candidate != word]
    if mistyped := [candidate for candidate in candidates if is_mistyped(word, candidate)]:
        return Slip(word, mistyped[0], prefix, is_certain=len(mistyped) == 1)
    by_folded = {candidate.casefold(): candidate for candidate in candidates}
    close = get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.8 if of_language else 0.6)
    return Slip(word, by_folded[close[0]], prefix) if close else None


def is_mistyped(word: str, meant: str) -> bool:
    """Whether they differ by case, by two letters swapped, or by one inside that is added or dropped.

    Any other difference makes words that people mean: `payer` and `payee`, `clause` and `clauses`, `q12` and `q21`.
    """
    word, meant = word.casefold().removesuffix(":"), meant.casefold().removesuffix(":")
    if word == meant:
        return True
    shorter, longer = sorted((word, meant), key=len)
    at = _common(shorter, longer)
    if len(shorter) < 3 or any(map(str.isdigit, longer[at : at + 2])):
        return False
    if len(shorter) == len(longer):
        return shorter[at:] == longer[at : at + 2][::-1] + longer[at + 2 :]
    is_inside = 0 < at < len(shorter) or longer[-1] == longer[-2] == shorter[-1]
    return len(meant) >= 5 and is_inside and shorter[at:] == longer[at + 1 :]


def replacing(span: Span, text: str, title: str = "") -> Remedy:
    return Remedy(title or f"Change to {text}", (Edit(span.start, span.end, text),))


def edited(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]`, with the edits made."""
    pieces = []
    for edit in sorted(edits):
        pieces += [text[start : edit.start], edit.text]
        start = edit.end
    return "".join([*pieces, text[start:end]])


def difference(old: str, new: str) -> Edit:
    """One edit that makes `new` of `old`, and leaves their common start and end alone."""
    start = _common(old, new)
    same = _common(old[start:][::-1], new[start:][::-1])
    return Edit(start, len(old) - same, new[start : len(new) - same])


def _common(one: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


@dataclass(frozen=True)
class Diagnostic:
    """One problem, with its place, its reason and how to fix it."""

    code: str
    severity: Severity
    line: int
    column: int
    message: str
    fix: str = ""
    path: str | None = None
    source_line: str = field(default="", repr=False)  # a window on it, if the line is long
    caret: str = field(default="", repr=False)
    # For editors: the offsets of what to underline, and what one click does.
    start: int = field(default=0, repr=False, compare=False)
    end: int = field(default=0, repr=False, compare=False)
    remedy: Remedy | None = field(default=None, repr=False, compare=False)
    proposal: Proposal | None = field(default=None, repr=False, compare=False)

    @property
    def place(self) -> str:
        return _place(self.path, self.line, self.column)

    def __str__(self) -> str:
        lines = [f"{self.place}: {self.severity} [{self.code}]: {self.message}"]
        if self.source_line:
            lines += [f"    {self.source_line}", f"    {self.caret}"]
        if self.fix:
            lines.append(f"  fix: {self.fix}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        colour = _COLOURS[self.severity]
        excerpt = (
            f'<pre style="margin:4px 0;overflow-x:auto;white-space:pre">{escape(self.source_line)}\n'
            f'<b style="color:{colour}">{self.caret}</b></pre>'
        )
        return (
            f'<div class="axon-diagnostic" style="border-left:3px solid {colour};padding:2px 10px;margin:6px 0">'
            f'<b style="color:{colour}">{self.severity}</b> <code>{escape(self.code)}</code> '
            f"<small>{escape(self.place)}</small><div>{escape(self.message)}</div>"
            f"{excerpt if self.source_line else ''}"
            f"{f'<div><b>Fix:</b> {escape(self.fix)}</div>' if self.fix else ''}</div>"
        )


def diagnose(
    code: str,
    severity: Severity,
    message: str,
    span: Span,
    source: str,
    path: str | None,
    fix: str = "",
    cure: Cure = None,
) -> Diagnostic:
    source_line, caret = _excerpt(source, span)
    start, end = span.start, span.start + len(_marked(source, span))
    if isinstance(cure, Slip):
        message += f" Did you mean {cure.meant!r}?"
        pattern = re.compile(rf"{re.escape(cure.prefix)}\s*(?<!\w)({re.escape(cure.word)})(?!\w)")
        if found := pattern.search(source, span.start, span.end):
            start, end = found.span(1)
            cure = replacing(Span(start=start, end=end), cure.meant) if cure.is_certain else None
    return Diagnostic(
        code=code,
        severity=severity,
        line=span.line,
        column=span.column,
        message=_UNPRINTABLE.sub(" ", message),  # it may quote the source
        fix=fix,
        path=path,
        source_line=source_line,
        caret=caret,
        start=start,
        end=end,
        remedy=cure if isinstance(cure, Remedy) else None,
        proposal=cure if isinstance(cure, Proposal) else None,
    )


def point(message: str, node: Node, within: Declared | str | None) -> str:
    """`message`, then the line of `node` with a caret. `within` is its definition, or the source text."""
    source, path = (within.source, within.path) if isinstance(within, Declared) else (within or "", None)
    line, caret = _excerpt(source, node.span)
    if not line:
        return message
    place = f"at {_place(path, node.span.line, node.span.column)}"
    if path == RECORDED:
        place = f"in {getattr(within, 'name', 'the flow')}, as the first run recorded it"
    return f"{message}\n  {place}\n    {line}\n    {caret}"


def in_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """By place, each once."""
    return sorted(dict.fromkeys(diagnostics), key=lambda found: (found.path or "", found.line, found.column))


def errors(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [found for found in diagnostics if found.severity is Severity.ERROR]


def refusal(diagnostics: Sequence[Diagnostic]) -> AxonError:
    return AxonError("\n".join(map(str, errors(diagnostics))), diagnostics=diagnostics)


def _place(path: str | None, line: int, column: int) -> str:
    return f"{path}:{line}:{column}" if path else f"line {line}, column {column}"


def _excerpt(source: str, span: Span) -> tuple[str, str]:
    if not span.end or span.start > len(source):
        return "", ""
    shown = min(span.column - 1, _WINDOW // 2 if span.column > _WINDOW - 20 else _WINDOW)
    before = ("…" if shown < span.column - 1 else "") + source[span.start - shown : span.start].lstrip()
    rest = _LINE_END.split(source[span.start : span.start + _WINDOW + 1], maxsplit=1)[0]
    if len(before) + len(rest) > _WINDOW:
        rest = rest[: _WINDOW - len(before)] + "…"
    marked = rest[: len(_marked(source, span))]
    return _UNPRINTABLE.sub(" ", before + rest).rstrip(), " " * _width(before) + "^" * max(1, _width(marked))


def _marked(source: str, span: Span) -> str:
    """The first line of a span, and of a block only its header."""
    line = _LINE_END.split(source[span.start : min(span.end, span.start + _WINDOW + 1)], maxsplit=1)[0]
    return line if line.startswith('"') else line.partition(" {")[0]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)
