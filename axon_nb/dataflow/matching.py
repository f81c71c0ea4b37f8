"""Which of the events that the source allows are really in a value, and where."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from axon_nb.dataflow.events import SCALARS, Event, Piece, Position, Slice, is_shared, key_for, members_of
from axon_nb.dataflow.terms import EACH, UNKNOWN, Attribute, Path, Wild


class Thing(NamedTuple):
    """The very object that an event gave, or a part of it, at a position in the value."""

    position: Position
    piece: Piece


@dataclass
class Feed:
    """Where a value comes from."""

    things: list[Thing] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)  # it was computed from these, or they decided it
    slices: list[Slice] = field(default_factory=list)  # the same, of whole runs of events
    present: list[Slice] = field(default_factory=list)  # it only matters whether these had a value
    unclear: int = 0  # it may come from anything that happened before this time
    foreign: bool = False  # a file or the network may have had a part in it
    typed: bool = False  # it is a literal of the source, which the rest only picked
    gathered: bool = False  # it is a list or mapping that can hold nothing but such things

    def __bool__(self) -> bool:
        return bool(self.things or self.pieces or self.slices or self.present or self.unclear)

    def add(self, other: Feed) -> None:
        """What another search found, of something that this value is computed from."""
        self.pieces += other.pieces
        self.slices += other.slices
        self.present += other.present
        self.unclear, self.foreign = max(self.unclear, other.unclear), self.foreign or other.foreign

    def add_events(self, events: Sequence[Event]) -> None:
        self.pieces += [Piece(event, (), event.value, False) for event in events]


class Offer(NamedTuple):
    """Something that may stand at the positions that fit `at`."""

    kind: Literal["events", "filter", "plain"]  # a filter's events decided whether it stands there
    at: Path
    slice: Slice | None = None
    path: Path = ()  # from the events' values to what was taken
    ordered: bool = True
    constant: Any = UNKNOWN


def settle(value: Any, offers: Sequence[Offer], feed: Feed) -> list[Thing]:
    """The things in a value. What cannot be placed goes into the feed, as if the value was computed from it."""
    things: list[Thing] = []
    if any(offer.slice for offer in offers):
        for offer in offers:
            if offer.kind == "events" and offer.slice and offer.at:
                feed.add_events(offer.slice.among(offer.slice.log.index(offer.path).failed))
        _Matcher(feed, things).visit(value, offers, ())
    return things


def _fits(step: Any, key: Any) -> bool:
    return isinstance(step, Wild) or (step.name if isinstance(step, Attribute) else step) == key


class _Matcher:
    def __init__(self, feed: Feed, things: list[Thing]) -> None:
        self.feed, self.things = feed, things
        self._blamed: set[Any] = set()

    def visit(self, value: Any, offers: Sequence[Offer], position: Position) -> None:
        depth = len(position)
        here = [offer for offer in offers if len(offer.at) == depth]
        deeper = [offer for offer in offers if len(offer.at) > depth]
        self._match(value, here, position)
        if not any(offer.slice for offer in deeper) or type(value) in SCALARS:
            return
        members = members_of(value)
        for offer in deeper:
            step = offer.at[depth]
            if members is None or not (isinstance(step, Wild) or any(_fits(step, key) for key in members)):
                self._blame(offer)
        if members is None or self._in_order(members, deeper, position):
            return
        # A container that is itself a result holds more than was stored into it here.
        others = [Offer("plain", (*here[0].at, EACH))] if here else []
        for key, member in members.items():
            fitting = [offer for offer in deeper if _fits(offer.at[depth], key)]
            if type(key) in (str, int):
                self.visit(member, fitting + others, (*position, key))
            else:
                for offer in fitting:
                    self._blame(offer)

    def _in_order(self, members: dict[Any, Any], offers: Sequence[Offer], position: Position) -> bool:
        """One site's results, gathered as they came: then even equal ones can be told apart."""
        [offer, *others] = offers
        if others or not (offer.slice and offer.ordered and offer.slice.log.ordered) or offer.path:
            return False
        events = [event for event in offer.slice.events if event.value is not UNKNOWN]
        if len(offer.at) != len(position) + 1 or len(events) != len(members) or offer.kind != "events":
            return False
        pairs = list(zip(members.items(), events, strict=True))
        if not all(type(key) in (str, int) and member is event.value for (key, member), event in pairs):
            return False
        self.things += [Thing((*position, key), Piece(event, (), member, False)) for (key, member), event in pairs]
        return True

    def _match(self, value: Any, offers: Sequence[Offer], position: Position) -> None:
        key, feed = key_for(value), self.feed
        found: list[Piece] = []
        plain = typed = False
        for offer in offers:
            if offer.slice is None:
                typed = typed or (offer.constant is not UNKNOWN and key_for(offer.constant) == key)
                plain = plain or typed or offer.constant is UNKNOWN
            elif offer.kind == "filter":
                own = () if is_shared(value) else offer.slice.among(offer.slice.log.about(value))
                feed.add_events(own)
                if not own:
                    self._blame(offer)
            else:
                index = offer.slice.log.index(offer.path)
                found += offer.slice.among(index.pieces.get(key, ()))
                if index.lost and (offer, "lost") not in self._blamed:
                    self._blamed.add((offer, "lost"))
                    feed.add_events(offer.slice.among(index.lost))
        very = [piece for piece in found if piece.value is value]
        distinct = {(piece.event.ground, piece.part): piece for piece in very}
        if len(distinct) == 1 and not (typed or (is_shared(value) and plain)):
            self.things.append(Thing(position, very[-1]))
        elif found:
            if key not in self._blamed or very:
                feed.pieces += very if very and not is_shared(value) else found
            self._blamed.add(key)
        elif not plain:
            for offer in offers:
                if offer.kind == "events":
                    self._blame(offer)

    def _blame(self, offer: Offer) -> None:
        if offer.slice and offer.slice not in self._blamed:
            self._blamed.add(offer.slice)
            self.feed.slices.append(offer.slice)
