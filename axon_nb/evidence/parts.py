"""Documents in parts that a model can take, and the order in which to try them. No model is needed for either."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence

from axon_nb.evidence.sentences import CJK
from axon_nb.records import Passage, text_of

Part = tuple[Passage, ...]  # each of another document

SMALLEST = 1000  # characters; a part of this size is not cut again
_STEM = 6  # letters by which two words count as the same
_WORD = re.compile(rf"[{CJK}]|[^\W_{CJK}]+")
_WINDOW = 600  # characters within which a question's words count as standing together
_CUTS = [re.compile(pattern) for pattern in (r"\n(?=#{1,6} )", r"\n\s*\n", r"\n", r"(?<=[.!?])\s|(?<=[。！？])", r"\s")]


def size_of(part: Part) -> int:
    return sum(passage.end - passage.start for passage in part)


def divide(whole: Part, size: int) -> list[Part]:
    """In order, and with nothing left out. A document is cut only if it fits no part alone."""
    parts: list[Part] = []
    for passage in whole:
        start = passage.start
        while True:
            end = _cut(passage, start, size)
            piece = Passage(passage.evidence, start, end)
            if parts and start == passage.start and size_of((*parts[-1], piece)) <= size:
                parts[-1] += (piece,)
            else:
                parts.append((piece,))
            if (start := end) == passage.end:
                break
    return parts


def halve(part: Part) -> list[Part]:
    """Into two as a rule. The room for error lets the cut fall between paragraphs."""
    return divide(part, math.ceil(size_of(part) * 0.6))


def _cut(passage: Passage, start: int, size: int) -> int:
    """As late as may be, and at the clearest break in the last sixth."""
    if passage.end - start <= size:
        return passage.end
    for cut in _CUTS:
        if found := list(cut.finditer(text_of(passage.evidence), start + size - size // 7, start + size)):
            return found[-1].end()
    return start + size


def likeliest_first(parts: Sequence[Part], question: str) -> list[Part]:
    """By where the question's rarer words stand together. Equal parts keep their order."""
    if len(parts) == 1:
        return list(parts)
    wanted = _stems(question)
    windows = [[wanted & _stems(window) for window in _windows(part)] for part in parts]
    counts = Counter(stem for own in windows for window in own for stem in window)
    total = sum(map(len, windows))
    weights = {stem: math.log(1 + total / count) for stem, count in counts.items()}
    best = [max((math.fsum(weights[stem] for stem in window) for window in own), default=0) for own in windows]
    return [parts[at] for at in sorted(range(len(parts)), key=lambda at: -best[at])]


def _windows(part: Part) -> list[str]:
    texts = [text_of(passage) for passage in part]
    return [text[at : at + _WINDOW] for text in texts for at in range(0, len(text), _WINDOW * 2 // 3)]


def _stems(text: str) -> set[str]:
    return {word[:_STEM].removesuffix("s") for word in _WORD.findall(text.casefold())}
