"""Cut source text into tokens, and pair its brackets."""

from __future__ import annotations

import re
from bisect import bisect_right

from axon_nb.language.diagnostics import Cure, Diagnostic, Severity, diagnose
from axon_nb.language.keywords import DECLARATIONS, MODES
from axon_nb.language.syntax import Span

WORD = r"[^\W\d][\w\u0300-\u036f]*"
STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'
COMMENT = r"(?://|\#)[^\r\n]*|/\*[\s\S]*?\*/"
# `\s` includes the non-breaking space. The others are invisible, and arrive with pasted text.
SPACE = r"[\s\ufeff\u200b-\u200f\u2060]"

_TOKEN = re.compile(
    rf"""(?:{SPACE}+|{COMMENT})*+(?:
        (?P<KEY>(?>{WORD})\s*+:)
      | (?P<NAME>{WORD})
      | (?P<STRING>{STRING})
      | (?P<DURATION>[0-9]++(?:\.[0-9]+)?(?:ms|[smhd])\b)
      | (?P<NUMBER>[0-9]+(?:\.[0-9]+)?)
      | (?P<HOLE>…|\.\.\.)
      | (?P<UNCLOSED>(?:"|/\*)[\s\S]*)
      | (?P<MARK>->|\.\.|[=!<>]=|&&|\|\||[\s\S])
      | (?P<END>\Z)
    )""",
    re.VERBOSE,
)
_NEWLINE = re.compile(r"\r\n?|\n")
_ESCAPE = re.compile(r"\\([\s\S])")
OPENERS = {"{": "}", "(": ")", "[": "]"}
CLOSERS = frozenset(OPENERS.values())
WORDS = ("NAME", "STRING", "NUMBER", "DURATION")


class Token:
    """`kind` is what the text looks like; `type` is the terminal that the grammar takes it for.

    A KEY is a word with its colon. The kind of a mark is its own text.
    """

    __slots__ = ("end", "kind", "partner", "source", "start", "text", "type")

    def __init__(self, kind: str, text: str, start: int, end: int, source: Source) -> None:
        self.kind = self.type = kind
        self.text = text
        self.start = start
        self.end = end
        self.source = source
        self.partner = 0  # for an opening bracket, the index of the one that closes it

    @property
    def span(self) -> Span:
        return self.source.span(self.start, self.end)

    @property
    def word(self) -> str:
        """A string's content, a key without its colon, or any other token's text."""
        if self.kind != "STRING":
            return self.text[:-1] if self.kind == "KEY" else self.text
        text = self.text[1:-1].replace("\r\n", "\n")
        return _ESCAPE.sub(lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), text)


class Stretch(Token):
    """The tokens from `first` up to `stop`, handed to the grammar as one."""

    __slots__ = ("first", "stop")

    def __init__(self, source: Source, first: int, stop: int) -> None:
        start = source.tokens[first].start
        end = source.tokens[stop - 1].end if stop > first else start
        super().__init__("STRETCH", source.text[start:end], start, end, source)
        self.first = first
        self.stop = stop

    @property
    def tokens(self) -> list[Token]:
        return self.source.tokens[self.first : self.stop]

    @property
    def inside(self) -> Stretch:
        """Without its outer brackets."""
        return Stretch(self.source, self.first + 1, self.stop - 1)

    def split(self) -> list[Stretch]:
        """The parts between commas that are in no bracket."""
        parts, first, at = [], self.first, self.first
        while at < self.stop:
            if self.source.tokens[at].kind == ",":
                parts.append(Stretch(self.source, first, at))
                first = at + 1
            at = self.source.after(at)
        parts.append(Stretch(self.source, first, self.stop))
        return [part for part in parts if part.text]


class Mistake(Exception):
    """Ends the reading of one declaration."""

    def __init__(self, message: str, span: Span, fix: str = "", code: str = "syntax", cure: Cure = None) -> None:
        super().__init__(message)
        self.message, self.span, self.fix, self.code, self.cure = message, span, fix, code, cure


class Source:
    """A cell or a file: its text, its tokens from the offset `start` on, and what was found wrong in them."""

    def __init__(self, text: str, path: str | None = None, start: int = 0) -> None:
        self.text = text
        self.path = path
        self.diagnostics: list[Diagnostic] = []
        first = 1 if text.startswith("\ufeff") else 0
        self._line_starts = [first, *(found.end() for found in _NEWLINE.finditer(text))]
        self.tokens = self._scan(start)

    def span(self, start: int, end: int) -> Span:
        line = bisect_right(self._line_starts, start) or 1
        return Span(line, max(start - self._line_starts[line - 1], 0) + 1, start, end)

    def report(
        self, code: str, message: str, span: Span, fix: str = "", severity: Severity = Severity.ERROR, cure: Cure = None
    ) -> None:
        self.diagnostics.append(diagnose(code, severity, message, span, self.text, self.path, fix, cure))

    def after(self, at: int) -> int:
        """The index past the token at `at`, or past the whole bracket that it opens."""
        return (self.tokens[at].partner or at) + 1

    def starts_declaration(self, at: int) -> bool:
        token = self.tokens[at]
        if token.text not in DECLARATIONS or (at and self.tokens[at - 1].kind in (".", "KEY", "->")):
            return False
        following = self.tokens[at + 1].kind
        if token.text in MODES:
            return following == "{"
        if token.text == "transact" and following == "{":
            return True
        return following == "NAME" or (token.text, following) in (("let", "KEY"), ("import", "@"), ("mcp", "STRING"))

    def _scan(self, offset: int) -> list[Token]:
        tokens: list[Token] = []
        opened: list[Token] = []
        for found in _TOKEN.finditer(self.text, offset):
            kind = found.lastgroup or "END"
            if kind == "END":
                break
            text = found[kind]
            start, end = found.span(kind)
            if kind == "MARK":
                kind = text
            elif kind == "KEY":
                text = text[:-1].rstrip() + ":"
            # A comma is optional between fields and after a list's last item, so the grammar never sees those.
            is_field = kind == "KEY" and not (opened and opened[-1].kind == "(")
            if (is_field or kind in CLOSERS) and tokens and tokens[-1].kind == ",":
                tokens.pop()
            token = Token(kind, text, start, end, self)
            if kind in OPENERS:
                opened.append(token)
            elif kind in CLOSERS:
                while kind == "}" and opened and opened[-1].kind != "{":
                    opened.pop()  # a forgotten `)` or `]` should not unpair the braces around it
                if opened and OPENERS[opened[-1].kind] == kind:
                    opened.pop().partner = len(tokens)
            tokens.append(token)
        end = tokens[-1].end if tokens else 0
        return [*tokens, Token("END", "", end, end, self)]
