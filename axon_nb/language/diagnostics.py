"""What the checker reports, and how a report points into the source."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from html import escape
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


_COLOURS = {Severity.ERROR: "#e5484d", Severity.WARNING: "#c77700", Severity.HINT: "#3b82f6"}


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
    code: str, severity: Severity, message: str, span: Span, source: str, path: str | None, fix: str = ""
) -> Diagnostic:
    message = _UNPRINTABLE.sub(" ", message)  # it may quote the source
    source_line, caret = _excerpt(source, span)
    return Diagnostic(code, severity, span.line, span.column, message, fix, path, source_line, caret)


def point(message: str, node: Node, within: Declared | str | None) -> str:
    """`message`, then the line of `node` with a caret. `within` is its definition, or the source text."""
    source, path = (within.source, within.path) if isinstance(within, Declared) else (within or "", None)
    line, caret = _excerpt(source, node.span)
    if not line:
        return message
    return f"{message}\n  at {_place(path, node.span.line, node.span.column)}\n    {line}\n    {caret}"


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
    marked = rest[: span.end - span.start]
    if not marked.startswith('"'):
        marked = marked.partition(" {")[0]  # of a block, only its header
    return _UNPRINTABLE.sub(" ", before + rest).rstrip(), " " * _width(before) + "^" * max(1, _width(marked))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)
