"""Splitting a text into passages."""

import re
from collections.abc import Iterator
from math import ceil

from axon_nb.evidence.sentences import Span, paragraphs, sentences

LONGEST = 500

# Where to cut a sentence that is too long, best first.
_CUTS = [re.compile(pattern) for pattern in (r"[;:]\s|[；：]|\s(?=\(\w{1,4}\)\s)|\s\|\s", r",\s|[，、]", r"\s")]


def split(text: str) -> tuple[Span, ...]:
    """The start and end of each passage, in order. None is longer than 500 characters."""
    spans: list[Span] = []
    heading: Span | None = None
    for start, end, kind in paragraphs(text):
        if kind == "rule":
            continue
        if kind == "heading":
            if heading and end - heading[0] > LONGEST:
                spans.extend(_cut(text, *heading))
                heading = None
            heading = (heading[0] if heading else start, end)
            continue
        parts = [(start, end)] if kind == "row" else sentences(text, start, end)
        pieces = [piece for part in parts for piece in _cut(text, *part)]
        if heading and pieces[0][1] - heading[0] <= LONGEST:
            pieces[0] = heading[0], pieces[0][1]
        elif heading:
            spans.extend(_cut(text, *heading))
        heading = None
        spans.extend(pieces)
    if heading:
        spans.extend(_cut(text, *heading))
    return tuple(spans)


def _cut(text: str, start: int, end: int) -> Iterator[Span]:
    """Pieces of about equal length, cut between clauses where there are any."""
    while end - start > LONGEST:
        even = start + (end - start) // ceil((end - start) / LONGEST)
        at = start + LONGEST
        for cut in _CUTS:
            if places := [match.end() for match in cut.finditer(text, start + LONGEST // 4, start + LONGEST)]:
                at = min((abs(place - even), place) for place in places)[1]
                break
        yield start, start + len(text[start:at].rstrip())
        start = at
        while text[start].isspace():
            start += 1
    yield start, end
