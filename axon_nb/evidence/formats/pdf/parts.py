"""What a page is made of. Distances are in points, rightwards and downwards as the page's text runs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from operator import attrgetter
from typing import NamedTuple

# A line's height above and below its baseline, as shares of the type size.
ASCENT, DESCENT = 0.85, 0.25


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class Typed(Enum):
    """What a form's widget holds."""

    VALUE = 1
    CHECKBOX = 2


@dataclass(slots=True)
class Word:
    """Characters of one size on one baseline, with no space among them."""

    text: str
    left: float
    right: float
    base: float
    size: float
    page: int
    order: int  # its turn in the file, which usually follows the order of reading
    bold: bool = False
    joined: bool | None = None  # whether it touches the word before; None where only their distance can say
    tied: bool = False  # one typed space from the word before, however far justification has stretched it
    struck: bool = False
    typed: Typed | None = None

    @property
    def rect(self) -> Rect:
        return Rect(self.left, self.base - ASCENT * self.size, self.right, self.base + DESCENT * self.size)


class Phrase:
    """Words that follow each other on a line, with no wide gap."""

    __slots__ = ("base", "left", "right", "size", "text", "words")

    def __init__(self, words: list[Word]) -> None:
        self.words = words
        main = max(words, key=attrgetter("size"))
        self.base, self.size = main.base, main.size
        self.left, self.right = min([word.left for word in words]), max([word.right for word in words])
        self.text = "".join([word.text if word.joined else f" {word.text}" for word in words]).lstrip()

    @property
    def bold(self) -> bool:
        return all(word.bold for word in self.words)


class Cell(NamedTuple):
    words: list[Word]
    first: int  # the columns that it spans
    last: int


@dataclass
class Table:
    rows: list[list[Cell]]
    columns: list[tuple[float, float]]  # each one's left and right
    rect: Rect
    ruled: bool


@dataclass
class Paragraph:
    lines: list[list[Phrase]]
    full: bool = False  # whether its last line reaches the margin, as if there were more to come

    @property
    def words(self) -> list[Word]:
        return [word for line in self.lines for phrase in line for word in phrase.words]

    @property
    def size(self) -> float:
        return self.lines[-1][-1].size


Block = Paragraph | Table


@dataclass
class Page:
    number: int
    frame: Rect  # the page's edges
    turns: int  # quarter turns, clockwise, from how its text runs to how it is shown
    words: list[Word]
    rules: list[Rect] = field(default_factory=list)  # thin horizontal and vertical lines
    asides: list[list[Word]] = field(default_factory=list)  # what is outside the flow: stamps, notes, running lines
    pictured: bool = False  # whether pictures cover most of it

    def shown(self, rect: Rect) -> Rect:
        """As fractions of the page that a viewer shows."""
        frame = self.frame
        left, right = ((x - frame.left) / (frame.right - frame.left) for x in (rect.left, rect.right))
        top, bottom = ((y - frame.top) / (frame.bottom - frame.top) for y in (rect.top, rect.bottom))
        for _ in range(self.turns):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        return Rect(*(min(max(edge, 0), 1) for edge in (left, top, right, bottom)))


def around(rects: Iterable[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return Rect(min(lefts), min(tops), max(rights), max(bottoms))
