"""A look at the real value, to see which of the results and sources that it might hold are in it."""

import sys
from typing import Any, NamedTuple

from axon_nb.dataflow import feeds
from axon_nb.dataflow.context import Context
from axon_nb.dataflow.feeds import ANY, KEY, LISTED, MADE, NOTHING, UNKNOWN, VERY, Event, Feed, Slice, Strand, trust_of
from axon_nb.dataflow.memory import Memory

Position = tuple[Any, ...]
Things = dict[Position, tuple[Event, Position]]  # the very objects in a value: each is an event's, or a part of that


class Grounds(NamedTuple):
    things: Things  # which a repair may replace
    rest: Feed = NOTHING  # it was computed from these, or they chose it


def members_of(value: Any) -> dict[Any, Any] | None:
    """What a list, a mapping or a record holds. None of the user's code runs."""
    if isinstance(value, list | tuple | dict):
        return value if isinstance(value, dict) else dict(enumerate(value))
    is_record = hasattr(type(value), "__dataclass_fields__") or hasattr(type(value), "__pydantic_fields__")
    return getattr(value, "__dict__", None) if is_record else None


def _places(value: Any, steps: Position) -> list[tuple[Position, Any]]:
    """The members that some steps lead to. One is unknown where they lead into an object that we cannot open."""
    found: list[tuple[Position, Any]] = [((), value)]
    for step in steps:
        containers, found = found, []
        for position, container in containers:
            members = members_of(container) or ({} if container in ([], (), {}) else {step: UNKNOWN})
            keys = list(members) if step in (ANY, KEY) else [step]
            found += [((*position, KEY), k) if step is KEY else ((*position, k), members.get(k, UNKNOWN)) for k in keys]
    return found


def _found(strand: Strand, value: Any) -> list[Strand]:
    """The events of a strand that gave this object, each in a strand of its own."""
    log, part = strand.what.log, strand.part
    done, index = log.memo.get(part, (0, {}))
    for number, event in enumerate(log.events[done:], done):
        for position, member in _places(event.value, part):
            if event.elements and part and type(position[0]) is int and position[0] < len(event.elements):
                piece = Strand(VERY, Slice(feeds.Log([event.elements[position[0]]]), 0, 1), (), part[1:])
            else:
                piece = Strand(VERY, Slice(log, number, number + 1), (), part)
            index.setdefault(id(member), []).append((number, piece, member))
    log.memo[part] = (len(log.events), index)
    pieces = [piece for number, piece, _ in index.get(id(value), ()) if strand.what.start <= number < strand.what.end]
    # Another result might have no member in the place of one that was not asked for by name.
    return [Strand(MADE, piece.what) if value is UNKNOWN or ANY in piece.part else piece for piece in pieces]


def narrowed(memory: Memory, feed: Feed, value: Any, stored: Feed = NOTHING) -> Feed:
    """That of a variable whose real value is known, apart from the members that may have been `stored` since."""
    if value is not UNKNOWN and not memory.context.kind_of(value):  # nothing can be stored in it
        very = frozenset(strand for strand in feed if strand.use in (VERY, feeds.PLACE) and not strand.at)
        feed = very | memory.scalar(feed - very) - (feeds.LITERAL - feed)
        feed -= feeds.CUT if memory.context.own_kind(value) else NOTHING
    replaced = {s for s in feed if s.at and any(one.use != feeds.SHAPE and _covers(one.at, s.at) for one in stored)}
    return frozenset(piece for s in feed for piece in ([s] if s in replaced else _held(memory.context, s, value)))


def _held(context: Context, strand: Strand, value: Any) -> Any:
    """A list may have held other results before, so it keeps them all. An event to come may give the same object."""
    [(_, member)] = [((), UNKNOWN)] if ANY in strand.at or KEY in strand.at else _places(value, strand.at)
    if strand.use == VERY and member is not UNKNOWN and (pieces := _found(strand, member)):
        later = strand._replace(what=Slice(strand.what.log, len(strand.what.log.events)))
        return [
            *feeds.inside(pieces + _found(strand, UNKNOWN), *strand.at),
            *[later] * (strand.what.end == sys.maxsize),
        ]
    if trust_of(strand) == LISTED and (type(member) is str or context.own_kind(member) is feeds.HANDLE):
        return [strand._replace(what=own.what) for own in context.listing(member)] or [strand]
    return [strand]


def grounds_of(memory: Memory, feed: Feed, value: Any) -> Grounds:
    """Of an argument."""
    for use, what, at, part in feed if len(feed) == 1 else ():  # most are one call's result, which needs no search
        if use == VERY and not (at or part) and len(what.log.events) == 1 and what.log.events[0].value is value:
            return Grounds({(): (what.log.events[0], ())})
    context, rest, feed = memory.context, set[Strand](), feeds.so_far(memory.opened(feed, deep=True))
    is_cut = any(strand.what == "cut" for strand in feed)
    found: dict[Position, set[Strand]] = {}
    for strand in feed:
        if strand.use == VERY:
            rest |= _match(strand, feed, value, found, is_cut)
        elif type(strand.what) is not object:
            grounds = feeds.so_far(memory.grounds([strand]))
            if LISTED in map(trust_of, grounds) and all(context.is_handles(v) for _, v in _places(value, strand.at)):
                grounds = feeds.unlisted(grounds)  # evidence speaks for itself
            rest |= grounds
    things = {}
    for position, pieces in found.items():
        if [piece.use for piece in pieces] == [VERY] and all(type(step) in (str, int) for step in position):
            [(_, events, _, part)] = pieces
            things[position] = (events.log.events[events.start], part)
        else:
            rest |= feeds.used_as(MADE, pieces)
    return Grounds(things, frozenset(rest) | (feeds.CUT if is_cut else NOTHING))


def _match(strand: Strand, feed: Feed, value: Any, found: dict[Position, set[Strand]], is_cut: bool) -> Feed:
    """Puts the very objects into `found`, and returns what the value rests on in another way."""
    places, (log, start, end, *_) = _places(value, strand.at), strand.what
    others = [s for s in feed if s.use in (feeds.PLAIN, VERY) and s is not strand and _covers(s.at, strand.at)]
    # One expression's results, gathered as they came: then even equal ones can be told apart.
    is_gathered = log.is_ordered and len(places) == end - start and not (others or is_cut or strand.part)
    if is_gathered and all(member is log.events[n].value for n, (_, member) in enumerate(places, start)):
        found |= {place: {Strand(VERY, Slice(log, n, n + 1))} for n, (place, _) in enumerate(places, start)}
        return NOTHING
    pieces = {id(member): _found(strand, member) for member in {id(one): one for _, one in places}.values()}
    if id(UNKNOWN) in pieces or not (others or all(pieces.values())):
        return feeds.one(MADE, strand.what)
    is_sure = all(other.use == VERY and len(other.at) == len(strand.at) for other in others)
    for position, member in places if is_sure else ():
        found.setdefault(position, set()).update(pieces[id(member)][:2])
    unsure = [piece for equal in pieces.values() if len(equal) > 1 or not is_sure for piece in equal]
    return feeds.used_as(MADE, [*unsure, *(_found(strand, UNKNOWN) if strand.part else ())])


def _covers(outer: Position, inner: Position) -> bool:
    pairs = zip(outer, inner, strict=False)
    return len(outer) <= len(inner) and all(a == b or (ANY in (a, b) and KEY not in (a, b)) for a, b in pairs)
