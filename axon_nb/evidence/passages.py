"""Splitting a text into passages."""

import re
from collections.abc import Iterator
from itertools import groupby
from math import ceil

from axon_nb.evidence.sentences import Paragraph, Span, paragraphs, sentences

LONGEST = 500

# Where to cut a sentence that is too long, best first.
_CUTS = [re.compile(pattern) for pattern in (r"[;:]\s|[；：]|\s(?=\(\w{1,4}\)\s)|\s\|\s", r",\s|[，、]", r"\s")]


def split(text: str) -> tuple[Span, ...]:
    """The start and end of each passage, in order. None is longer than 500 characters."""
    spans: list[Span] = []
    heading: Span | None = None  # alone it answers nothing, so it goes with what follows where that fits
    for start, end, kind in _blocks(text):
        parts = sentences(text, start, end) if kind in ("text", "item") else [(start, end)]
        pieces = [piece for part in parts for piece in _cut(text, *part)]
        if heading and pieces[0][1] - heading[0] <= LONGEST:
            pieces[0] = heading[0], pieces[0][1]
        elif heading:
            spans.append(heading)
        heading = pieces.pop() if kind == "heading" else None
        spans.extend(pieces)
    return (*spans, heading) if heading else tuple(spans)


def _blocks(text: str) -> Iterator[Paragraph]:
    """The paragraphs without the rules. A Markdown table that fits a passage stays whole, to keep its header."""
    for tabular, group in groupby(paragraphs(text), lambda part: text.startswith("|", part.start)):
        run = list(group)
        if tabular and len(run) > 2 and run[1].kind == "rule" and run[-1].end - run[0].start <= LONGEST:
            yield Paragraph(run[0].start, run[-1].end, "row")
        else:
            yield from (part for part in run if part.kind != "rule")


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
