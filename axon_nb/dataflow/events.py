"""What happened at one site, and how to find an object in it."""

from __future__ import annotations

import dataclasses
import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from axon_nb.dataflow.terms import KEYS, TURN, UNKNOWN, Attribute, Path, Wild

clock = itertools.count(1)

Position = tuple[str | int, ...]  # of a value inside another: indexes, keys and names of fields
SCALARS = (str, int, float, bool, type(None))


class Event:
    """A recorded call ended, or Python read a judgment or some evidence."""

    __slots__ = ("about", "changed", "ground", "time", "value")

    def __init__(self, ground: Any, value: Any = UNKNOWN, about: Sequence[Any] = (), changed: bool = False) -> None:
        self.ground = ground  # what it stands for, which only its maker understands
        self.value = value  # what the code got; UNKNOWN if it got an exception
        self.about = list(about)  # the call's arguments, and the elements of the loops around it
        self.changed = changed  # the call changed one of its arguments
        self.time = 0


class Piece(NamedTuple):
    """An event's value, or a part of it."""

    event: Event
    part: Position
    value: Any
    wild: bool  # the part was not asked for by name, so another result might have none in its place


def members_of(value: Any) -> dict[Any, Any] | None:
    """What a list, a mapping or a record holds. None of the user's code runs."""
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, dict):
        return value
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind)}
    return vars(value) if hasattr(kind, "__pydantic_fields__") else None


def key_for(value: Any) -> Hashable:
    """Numbers and texts are found by their content, since a table holds copies. Anything else is found as itself."""
    if type(value) in SCALARS:
        return value  # type: ignore[no-any-return]
    if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        return key_for(value.item())
    return (id(value),)


def is_shared(value: Any) -> bool:
    """Python keeps one copy of these, so being the same object says nothing of them."""
    if isinstance(value, int):
        return -5 <= value <= 256
    return value is None or (isinstance(value, str) and len(value) < 2) or (type(value) is tuple and not value)


def _pieces(piece: Piece, path: Path) -> Iterator[Piece | None]:
    """None where the path leads through a property, into a text, or nowhere."""
    if not path:
        yield piece
        return
    step, value = path[0], piece.value
    members = members_of(value)
    if members is None or step is KEYS or (step is TURN and isinstance(value, dict)):
        yield None
    elif isinstance(step, Wild):
        for key, member in members.items():
            yield from _pieces(Piece(piece.event, (*piece.part, key), member, True), path[1:])
    else:
        key = step.name if isinstance(step, Attribute) else step
        if key in members and isinstance(step, Attribute) != isinstance(value, list | tuple | dict):
            yield from _pieces(Piece(piece.event, (*piece.part, key), members[key], piece.wild), path[1:])
        else:
            yield None


class Index:
    """The pieces that one path leads to, in the events that it has taken in so far."""

    def __init__(self) -> None:
        self.count = 0
        self.pieces: dict[Hashable, list[Piece]] = {}
        self.lost: list[Event] = []  # those in which the path cannot be followed
        self.failed: list[Event] = []


class Log:
    """Most are never searched, so they make their tables only when they are."""

    _told = 0  # how many of its events `_about` holds

    def __init__(self, *, ordered: bool = True, evidence: bool = False) -> None:
        self.events: list[Event] = []
        self.direct = True  # the site's value is that of its event, every time
        self.ordered = ordered  # they ended in the order in which the source makes them
        self.evidence = evidence  # it only holds evidence, whose text cannot be had without an event of its own

    @cached_property
    def changes(self) -> list[Event]:
        return []

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """For whoever turns its events into something else, again and again."""
        return {}

    @cached_property
    def _indexes(self) -> dict[Path, Index]:
        return {}

    @cached_property
    def _about(self) -> dict[int, list[Event]]:
        return {}

    def add(self, event: Event, direct: bool) -> None:
        self.direct &= direct
        self.events.append(event)
        if event.changed:
            self.changes.append(event)

    def about(self, value: Any) -> list[Event]:
        for event in self.events[self._told :]:
            for subject in (event.value, *event.about):
                self._about.setdefault(id(subject), []).append(event)
        self._told = len(self.events)
        return self._about.get(id(value), [])

    def since(self, time: int, until: int = 0) -> Slice:
        end = bisect_left(self.events, until, key=_time_of) if until else len(self.events)
        return Slice(self, bisect_left(self.events, time, key=_time_of) if time else 0, end)

    def index(self, path: Path) -> Index:
        index = self._indexes.setdefault(path, Index())
        fresh, index.count = self.events[index.count :], len(self.events)
        for event in fresh:
            if event.value is UNKNOWN:
                index.failed.append(event)
                continue
            for piece in _pieces(Piece(event, (), event.value, False), path):
                if piece is None:
                    index.lost.append(event)
                else:
                    index.pieces.setdefault(key_for(piece.value), []).append(piece)
        return index


def _time_of(one: Event | Piece) -> int:
    return one.time if isinstance(one, Event) else one.event.time


class Slice(NamedTuple):
    log: Log
    start: int
    end: int

    @property
    def events(self) -> list[Event]:
        return self.log.events[self.start : self.end]

    def among(self, events: Sequence[Any]) -> Sequence[Any]:
        """Those of these events or pieces, in order of time, that are in the slice."""
        first, last = self.log.events[self.start].time, self.log.events[self.end - 1].time
        return events[bisect_left(events, first, key=_time_of) : bisect_right(events, last, key=_time_of)]
