"""Edit a flow's own text, so that its comments and layout survive a rewrite."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import Edit, edited
from axon_nb.language.printer import INDENT
from axon_nb.language.queries import expressions, parts, walk
from axon_nb.language.syntax import INTERPOLATION, Statement
from axon_nb.language.tokens import COMMENT, STRING, Source, Token

_COMMENT = re.compile(COMMENT)
_TRAILING = re.compile(rf"(?:[ \t]*(?:{COMMENT}))*")
_LINE_BREAK = re.compile(rf"(?P<kept>{STRING}|{COMMENT})|\n(?P<margin>[ \t]*)(?=(?P<blank>\n)?)")


def reindent(text: str, old: str, new: str) -> str:
    """Move every line but the first from the margin `old` to `new`. Lines inside a string stay as they are."""

    def moved(found: re.Match[str]) -> str:
        return found["kept"] or "\n" + ("" if found["blank"] else new + found["margin"][len(old) :])

    return _LINE_BREAK.sub(moved, text.replace("\r\n", "\n"))


def in_mode(text: str, mode: str | None) -> str:
    return f"{mode} {{\n{INDENT}{reindent(text, '', INDENT)}\n}}" if mode else text


class FlowText:
    """The source of one flow, addressed by the spans of its tree."""

    def __init__(self, flow: ast.Flow) -> None:
        self.flow = flow
        self.text = flow.source
        self._tokens = Source(flow.source).tokens
        self._starts = [token.start for token in self._tokens]

    def token(self, offset: int, ahead: int = 0) -> Token:
        return self._tokens[bisect_left(self._starts, offset) + ahead]

    def tokens(self, start: int, end: int) -> list[Token]:
        return self._tokens[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def margin(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def opening(self, node: ast.Flow | ast.Step) -> Token:
        return next(token for token in self.tokens(node.span.start, node.span.end) if token.kind == "{")

    def extent(self, first: ast.Node, last: ast.Node) -> tuple[int, int]:
        """From the comments above `first` to the comment that ends the line of `last`."""
        start = first.span.start
        gap = self.token(start, -1).end if start > self._starts[0] else 0
        for comment in reversed(list(_COMMENT.finditer(self.text, gap, start))):
            is_on_own_line = not gap or "\n" in self.text[gap : comment.start()]
            if not is_on_own_line or self.text.count("\n", comment.end(), start) > 1:
                break
            start = comment.start()
        trailing = _TRAILING.match(self.text, last.span.end)
        return start, trailing.end() if trailing else last.span.end

    def comments(self, start: int, end: int) -> list[str]:
        tokens = self.tokens(start, end)
        gaps = zip([start, *(token.end for token in tokens)], [*(token.start for token in tokens), end], strict=True)
        return [comment for gap in gaps for comment in _COMMENT.findall(self.text, *gap)]

    def edited(self, start: int, end: int, edits: Iterable[Edit]) -> str:
        return edited(self.text, edits, start, end)

    def whole(self, edits: Iterable[Edit] = ()) -> str:
        """The flow as a source of its own, inside its epistemic block."""
        start, end = self.extent(self.flow, self.flow)
        return in_mode(reindent(self.edited(start, end, edits), self.margin(start), ""), self.flow.mode) + "\n"

    def giving(self, step: ast.Step, values: Sequence[str]) -> Edit:
        """Write a step's implicit input down."""
        brace = self.opening(step)
        following = self.token(brace.start, 1)
        if "\n" in self.text[brace.end : following.start] and following.kind != "}":
            return Edit(following.start, following.start, f"{given(values)}\n{self.margin(following.start)}")
        return Edit(brace.end, brace.end, f" {given(values)} ")

    def renaming(self, statements: Sequence[Statement], paths: Mapping[str, str]) -> list[Edit]:
        """Replace variables, wherever `statements` bind, read or interpolate them.

        A key is a name, or `Name.output`. A value is a name, or a path if nothing binds the key.
        """
        edits = []
        for statement in walk(statements):
            if isinstance(statement, ast.Step | ast.Let | ast.For):
                binder = self.token(statement.span.start, 1)
                if binder.word in paths:
                    edits.append(Edit(binder.start, binder.start + len(binder.word), paths[binder.word]))
            for part in parts(expressions(statement)):
                if isinstance(part, ast.Name):
                    name = next(token for token in self.tokens(part.span.start, part.span.end) if token.kind == "NAME")
                    field = self.token(name.start, 2) if self.token(name.start, 1).kind == "." else None
                    if field and f"{name.text}.{field.text}" in paths:
                        edits.append(Edit(name.start, field.end, paths[f"{name.text}.{field.text}"]))
                    elif name.text in paths:
                        edits.append(Edit(name.start, name.end, paths[name.text]))
        for token in self.tokens(statements[0].span.start, statements[-1].span.end):
            if token.kind == "STRING":
                text = INTERPOLATION.sub(lambda found: _interpolation(found, paths), token.text)
                edits.append(Edit(token.start, token.end, text))
        return edits


def given(values: Sequence[str]) -> str:
    return f"given: {values[0]}" if len(values) == 1 else f"given: [{', '.join(values)}]"


def _interpolation(found: re.Match[str], paths: Mapping[str, str]) -> str:
    segments = (found[1] or found[2]).split(".")
    for length in (2, 1):
        if (head := ".".join(segments[:length])) in paths:
            return f"${{{'.'.join([paths[head], *segments[length:]])}}}"
    return found[0]
