"""What a page is made of. Distances are in points, rightwards and downwards as the page's text runs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from axon_nb.evidence.formats import spanned

# A line's height above and below its baseline, as shares of the type size.
ASCENT, DESCENT = 0.85, 0.25


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def is_level(self) -> bool:
        return self.right - self.left > self.bottom - self.top

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x < self.right and self.top <= y < self.bottom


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
    turns: int  # quarter turns anticlockwise at which it runs in the file
    bold: bool = False
    joined: bool | None = None  # whether it touches the word before; None where only their distance can say
    tied: bool = False  # one typed space from the word before
    struck: bool = False
    typed: bool = False  # into a form, or onto the page

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, self.base - 0.3 * self.size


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


Line = list[Phrase]


@dataclass(eq=False)
class Cell(spanned.Cell):
    words: list[Word] = field(default_factory=list)


@dataclass(eq=False)
class Table:
    """Cells whose rows and columns are certain. One that spans stands in each of its places."""

    rows: list[list[Cell]]
    widths: list[float]  # of its columns
    rect: Rect


@dataclass
class Printed:
    """Lines that are written as they stand on the page, since nothing says for certain what belongs to what."""

    lines: list[Line]


@dataclass
class Paragraph:
    lines: list[Line]
    full: bool = False  # whether its last line reaches the margin, as if there were more to come
    level: int = 0  # of a heading

    @property
    def words(self) -> list[Word]:
        return words_of(self.lines)

    @property
    def size(self) -> float:
        return self.lines[-1][-1].size


Block = Paragraph | Printed | Table


@dataclass
class Page:
    number: int
    box: tuple[float, ...]  # its left, bottom, right and top in the file
    rotation: int  # quarter turns, clockwise, by which it is shown
    turns: int  # at which most of its text runs
    words: list[Word] = field(default_factory=list)
    rules: list[Rect] = field(default_factory=list)  # thin horizontal and vertical lines
    pictures: list[Rect] = field(default_factory=list)
    asides: list[list[Word]] = field(default_factory=list)  # what is outside the flow: watermarks and comments

    @property
    def frame(self) -> Rect:
        return _frame(self.box, self.turns)

    def shown(self, rect: Rect, turns: int) -> Rect:
        """A place among text that runs at this angle, as fractions of the page that a viewer shows."""
        frame = _frame(self.box, turns)
        width, height = frame.right - frame.left, frame.bottom - frame.top
        left, right = (rect.left - frame.left) / width, (rect.right - frame.left) / width
        top, bottom = (rect.top - frame.top) / height, (rect.bottom - frame.top) / height
        for _ in range((self.rotation - turns) % 4):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        return Rect(min(max(left, 0), 1), min(max(top, 0), 1), min(max(right, 0), 1), min(max(bottom, 0), 1))


def turned(box: tuple[float, ...], turns: int) -> Rect:
    """From the file's left, bottom, right and top, to where a reader of text at that angle sees them."""
    left, bottom, right, top = box
    for _ in range(turns):
        left, bottom, right, top = bottom, -right, top, -left
    return Rect(min(left, right), min(-top, -bottom), max(left, right), max(-top, -bottom))


_frame = lru_cache(turned)


def around(words: list[Word]) -> Rect:
    top = min([word.base - ASCENT * word.size for word in words])
    bottom = max([word.base + DESCENT * word.size for word in words])
    return Rect(min([word.left for word in words]), top, max([word.right for word in words]), bottom)


def words_of(lines: Iterable[Line]) -> list[Word]:
    return [word for line in lines for phrase in line for word in phrase.words]
