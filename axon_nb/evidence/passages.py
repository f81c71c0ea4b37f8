"""Splitting a text into passages."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

LONGEST = 500

_LINE = re.compile(r"\S(?:[^\r\n\f\u2028\u2029]*\S)?")
_END = re.compile(r"[.!?][\"'”’)]*(?=\s+[^a-z\s])|[。！？]")


def split(text: str) -> tuple[Span, ...]:
    """The start and end of each passage, in order. None is longer than 500 characters."""
    return tuple(
        piece for line in _LINE.finditer(text) for s in _sentences(text, *line.span()) for piece in _cut(text, *s)
    )


def _sentences(text: str, start: int, end: int) -> Iterator[Span]:
    for stop in _END.finditer(text, start, end):
        yield start, stop.end()
        start = stop.end()
        while start < end and text[start].isspace():
            start += 1
    if start < end:
        yield start, end


def _cut(text: str, start: int, end: int) -> Iterator[Span]:
    while end - start > LONGEST:
        at = text.rfind(" ", start + 1, start + LONGEST)
        yield start, at if at > 0 else start + LONGEST
        start = at + 1 if at > 0 else start + LONGEST
    yield start, end
