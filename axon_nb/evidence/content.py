"""What reading a source yields, and how much of it there may be."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

MOST_BYTES = 50_000_000
MOST_CHARACTERS = 10_000_000


class Box(NamedTuple):
    """Where `text[start:end]` stands. Edges are fractions of the page as it is shown, from its top left."""

    start: int
    end: int
    page: int
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Content:
    """A source's text, the offset at which each page starts, and what the user should know was left out."""

    text: str
    pages: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    boxes: tuple[Box, ...] = ()
    scanned: tuple[int, ...] = ()  # the pages that were read by OCR
    file: str = ""  # a digest of the bytes that were read


class Unreadable(Exception):
    """Why a source cannot be read, worded to follow "Cannot read <file>: "."""


def too_much_text() -> Unreadable:
    return Unreadable(f"its text is longer than the limit of {MOST_CHARACTERS:,} characters. Split it.")


def listed(noun: str, items: Sequence[str]) -> str:
    """Such as "page 2", or "pages 2, 3, 4, 5, 6 and 9 more"."""
    more = f" and {len(items) - 5} more" if len(items) > 5 else ""
    return f"{noun}{'s' if len(items) > 1 else ''} {', '.join(items[:5])}{more}"
