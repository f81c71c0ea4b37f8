"""The immutable values that every layer shares."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import blake2b
from html import escape
from typing import NamedTuple

MAX_CALLS = 10_000
CONCURRENCY = 32


class Status(StrEnum):
    """Where a judgment stands. It is derived from the record, never edited."""

    CURRENT = "current"
    NEEDS_REVIEW = "needs_review"
    SUPERSEDED = "superseded"
    FORKED = "forked"  # only a fork has it, so it is none of the results


class Outcome(StrEnum):
    """How a run or a step ended."""

    RUNNING = "running"
    COMPLETED = "completed"
    INSUFFICIENT = "insufficient"
    UNDETERMINED = "undetermined"
    ERROR = "error"
    CANCELLED = "cancelled"


class Gap(StrEnum):
    """Why a question has no answer."""

    NOT_STATED = "not stated"  # the model read all of its sources
    NOT_FOUND = "not found"  # it read part of them
    CANNOT_TELL = "cannot tell"  # it met another language, a conflict, or a form that it does not read


class Kind(StrEnum):
    QUOTE = "quote"
    COMPUTED = "computed"
    INFERENCE = "inference"
    HUMAN = "human"


CITING = (Kind.INFERENCE.value, Kind.QUOTE.value)  # the citations of other kinds follow from their edges


class Rank(StrEnum):
    """How closely a flagged judgment rests on what fell."""

    CITED = "cited"
    SHOWN = "shown"
    DOWNSTREAM = "downstream"


class Role(StrEnum):
    """Why one thing depends on another. docs/lineage.md says when each edge flags."""

    CITED = "cited"
    SHOWN = "shown"
    CONTROL = "control"  # decided whether the step ran, or which value it got
    ASSUMED = "assumed"  # Python's or another framework's data flow, which we cannot see
    ABSENT = "absent"  # the source was withdrawn when this was made
    RANGE = "range"  # Find searched the source and picked nothing from it
    VIA = "via"  # an element came out of this list, and rests on its own grounds


SOURCE = "@"  # marks a source's name where a judgment's id could also stand


class Edge(NamedTuple):
    """One thing a judgment depends on: a judgment's id, or `@name` with the source's version."""

    on: str
    role: str
    version: int = 0


_HASHER = blake2b(digest_size=8)  # a copy is quicker than a new one


def digest(text: str | bytes) -> str:
    """The 16 hexadecimal digits that identify a content."""
    hasher = _HASHER.copy()
    hasher.update(text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text)
    return hasher.hexdigest()


def shorten(text: str, width: int = 80) -> str:
    """One line of at most `width` characters."""
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width and len(text) <= width * 8 else line[: width - 1] + "…"


class FirstName(str):
    """The `name` of a renamed source's evidence. It finds that source even after another file has taken the name."""

    shown = ""


def _unheard(read: Evidence | Passage) -> None:
    pass


# Set by the Python call that is running, which thereby learns what its code has read.
on_read: ContextVar[Callable[[Evidence | Passage], None] | None] = ContextVar("reader", default=None)


@dataclass(frozen=True, repr=False)
class Evidence:
    """One version of a source.

    Reading `.text` tells the lineage that Python code has seen it. The package itself calls `text_of`.
    """

    name: str
    version: int
    _text: str
    spans: tuple[tuple[int, int], ...] = field(default=(), compare=False)
    pages: tuple[int, ...] = field(default=(), compare=False)  # the offset at which each page starts
    path: str | None = field(default=None, compare=False)
    _on_read: Callable[[Evidence | Passage], None] = field(default=_unheard, compare=False)
    scanned: tuple[int, ...] = field(default=(), compare=False)  # the pages that were read by OCR

    @property
    def text(self) -> str:
        (on_read.get() or self._on_read)(self)
        return self._text

    @property
    def present_name(self) -> str:
        """What it is shown as. Unlike `name`, this follows its file when that is renamed."""
        return getattr(self.name, "shown", "") or self.name

    @property
    def passages(self) -> list[Passage]:
        return [Passage(self, start, end) for start, end in self.spans]

    def __format__(self, spec: str) -> str:
        return format(self.text, spec)

    def __deepcopy__(self, memo: object) -> Evidence:
        return self

    def __repr__(self) -> str:
        return f"<Evidence {self.present_name!r} v{self.version}: {len(self._text):,} characters>"

    def _repr_html_(self) -> str:
        start = escape(shorten(self._text, 300))
        return f"<b>{escape(self.present_name)}</b> v{self.version}<blockquote>{start}</blockquote>"


@dataclass(frozen=True, repr=False)
class Passage:
    """A span of one version of a source: `evidence.text[start:end]`."""

    evidence: Evidence
    start: int
    end: int

    @property
    def _text(self) -> str:
        return self.evidence._text[self.start : self.end]

    @property
    def text(self) -> str:
        (on_read.get() or self.evidence._on_read)(self)
        return self._text

    @property
    def page(self) -> int | None:
        """The page it starts on, counted from 1, where the source has pages."""
        return bisect_right(self.evidence.pages, self.start) or None

    @property
    def pages(self) -> tuple[int, ...]:
        """Every page that it runs over."""
        last = bisect_right(self.evidence.pages, max(self.start, self.end - 1))
        return tuple(range(self.page, last + 1)) if self.page else ()

    @property
    def where(self) -> str:
        """Such as "page 2" or "pages 2–3 (OCR)". Empty where the source has no pages."""
        if not (pages := self.pages):
            return ""
        scanned = " (OCR)" if any(page in self.evidence.scanned for page in pages) else ""
        return (f"page {pages[0]}" if len(pages) == 1 else f"pages {pages[0]}–{pages[-1]}") + scanned

    @property
    def place(self) -> str:
        page = f", {self.where}" if self.page else ""
        return f"{self.evidence.present_name} v{self.evidence.version}{page} [{self.start}:{self.end}]"

    def __format__(self, spec: str) -> str:
        return format(self.text, spec)

    def __repr__(self) -> str:
        return f"<Passage {self.place}: {shorten(self._text)!r}>"

    def _repr_html_(self) -> str:
        return f"<blockquote>{escape(self._text)}<br><small>{escape(self.place)}</small></blockquote>"


@dataclass(frozen=True, repr=False)
class Citation(Passage):
    """A passage that a judgment cites.

    `how` is `cited` (the model or Find chose it), `attached` (the model cannot cite, so this is a passage it
    was shown) or `inherited` (an input cited it).
    """

    how: str = "cited"


QUOTABLE = (Evidence, Passage)  # for `isinstance`, where `Evidence | Passage` would be built at every call


def text_of(source: Evidence | Passage) -> str:
    """Its text, for our own code: reading it this way is no part of the user's data flow."""
    return source._text
