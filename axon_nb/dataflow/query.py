"""Following a term back to the events that feed it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, NamedTuple

from axon_nb.dataflow import passing
from axon_nb.dataflow.events import SCALARS, Event, Log, Slice, members_of
from axon_nb.dataflow.matching import Feed, Offer, settle
from axon_nb.dataflow.source import Module
from axon_nb.dataflow.stack import Place
from axon_nb.dataflow.terms import (
    ANY,
    EACH,
    KEYS,
    TURN,
    UNKNOWN,
    Attribute,
    Carried,
    Constant,
    Counter,
    Either,
    Holder,
    Key,
    Loop,
    Made,
    Outer,
    Parameter,
    Part,
    Path,
    Raising,
    Read,
    Shuffled,
    Site,
    Taken,
    Term,
    Turns,
    Unclear,
    meets,
)

DEEPEST = 6  # steps into or out of containers that are told apart


class Use(Enum):
    """What becomes of a term's value."""

    MOVED = "it may end up in the value as it is"
    FILTER = "it decides whether its own turn adds an element"
    COMPUTED = "the value is computed from it"
    QUIET = "the same, but which evidence exists does not matter"
    CHOICE = "only how it was picked matters"
    COUNT = "the same, and how many there are"
    PRESENT = "only whether there was one matters"

    __hash__ = object.__hash__


MOVED, FILTER, COMPUTED, QUIET, CHOICE, COUNT, PRESENT = Use


class Kinds(NamedTuple):
    """How the runtime's own objects are told from data."""

    is_handle: Callable[[Any], bool]  # its content cannot be had without an event: evidence, a judgment, a run
    is_inert: Callable[[Any], bool]  # no data flows through it: a session


class Visit(NamedTuple):
    term: Term
    place: Place
    use: Use
    carried: Loop | None = None  # any turn of this loop is meant, not the latest
    path: Path = ()  # from the term's value to the part that is taken
    at: Path = ()  # from the value in question to where that part is put
    turning: bool = False  # a later loop takes the carried loop's elements one by one
    ordered: bool = True
    when: int = 0  # the order at which the variable was read that led here


class Query:
    def __init__(self, kinds: Kinds) -> None:
        self.kinds, self.feed = kinds, Feed()
        self._later: list[Visit] = []
        self._seen: set[Visit] = set()
        self._moves: list[Visit] = []
        self._offers: list[Offer] = []
        self._loud = COMPUTED
        self._choosing = False  # what an element was made from does not decide whether it has a turn
        self._overwritten = -1  # the order of the last store that may have replaced what was taken

    def value(self, term: Term, place: Place, value: Any, carried: Loop | None = None) -> Feed:
        offers = self._offered(Visit(term, place, MOVED, carried), value)
        self.feed.things = settle(value, offers, self.feed)
        self.feed.typed = any(
            not offer.at and type(offer.constant) is type(value) and type(value) in SCALARS and offer.constant == value
            for offer in offers
        )
        self.feed.gathered = all(offer.slice and len(offer.at) == 1 for offer in offers)
        return self.finish()

    def decided_by(self, terms: Iterable[Term], place: Place) -> None:
        self._later += [Visit(term, place, COMPUTED) for term in terms]

    def finish(self) -> Feed:
        self._loud = COMPUTED
        while self._later:
            visit = self._later.pop()
            if visit not in self._seen:
                self._seen.add(visit)
                if not self._narrowed(visit):
                    self._step(visit)
        return self.feed

    def _offered(self, visit: Visit, value: Any) -> list[Offer]:
        """What may stand in a value. Evidence is its own ground, however it was picked from other evidence."""
        self._loud = QUIET if self._only_handles(value) or visit.use in (QUIET, CHOICE) else COMPUTED
        self._choosing = visit.use is CHOICE and isinstance(visit.term, Read) and visit.term.of_loop
        self._moves, self._offers, self._overwritten = [visit._replace(use=MOVED)], [], -1
        seen = set()
        for move in self._moves:
            if move not in seen:
                seen.add(move)
                self._step(move)
        self._loud, self._choosing = COMPUTED, False
        return self._offers

    def _only_handles(self, value: Any) -> bool:
        if type(value) in (list, tuple) and value:
            return self.kinds.is_handle(value[0]) and self.kinds.is_handle(value[-1])
        return self.kinds.is_handle(value)

    def _narrowed(self, visit: Visit) -> bool:
        """Where the value can still be looked at, it tells which of many events it is from."""
        term = visit.term
        if visit.use in (CHOICE, COUNT) and visit.path:
            return False
        if not isinstance(term, Read | Part) or (isinstance(term, Part) and self._logs(visit, [term.site])):
            return False
        value = visit.place.peek(term, visit.carried)
        members = None if self.kinds.is_handle(value) else members_of(value)
        # Inside a recorded function, a long list is cheaper taken whole.
        too_long = len(members or ()) > 20 and (visit.place.context.around or self.kinds.is_handle(_first(value)))
        if value is UNKNOWN or too_long or (members is not None and visit.path not in ((), (EACH,), (ANY,))):
            return False
        if not (members is not None or type(value) in SCALARS or self.kinds.is_handle(value)):
            return False
        later = len(self._later)
        offers = self._offered(visit._replace(path=(), at=(), turning=False), value)
        if visit.use is not COMPUTED:
            offers = [_as_plain(offer) if offer.slice and offer.slice.log.evidence else offer for offer in offers]
        site = visit.place.site
        if self._overwritten > term.order and not (site and _within(term, site, visit.place)):
            del self._later[later:]
            return False
        pieces = [thing.piece for thing in settle(value, offers, self.feed)]
        if visit.use in (CHOICE, COUNT, PRESENT) and not visit.path:
            pieces = [piece for piece in pieces if piece.wild and not self.kinds.is_handle(piece.value)]
        self.feed.pieces += pieces
        if visit.use is COMPUTED:
            self._evidence(visit._replace(path=()), value)
        return True

    def _go(self, visit: Visit, term: Term, **changed: Any) -> None:
        visit = visit._replace(term=term, **changed)
        if len(visit.path) > DEEPEST or len(visit.at) > DEEPEST:
            self._compute(visit, [term])
        elif visit.use in (MOVED, FILTER):
            self._moves.append(visit)
        else:
            self._later.append(visit._replace(at=(), ordered=True))

    def _compute(self, visit: Visit, terms: Iterable[Term], use: Use | None = None) -> None:
        if use is None:
            use = visit.use if visit.use in (FILTER, QUIET) else COMPUTED if visit.use is COMPUTED else QUIET
            use = self._loud if visit.use is MOVED else use
        for term in terms:
            if use is FILTER:
                self._moves.append(visit._replace(term=term, use=use, path=()))
            else:
                self._later.append(Visit(term, visit.place, use, visit.carried))

    def _plain(self, visit: Visit, constant: Any = UNKNOWN) -> None:
        if visit.use is MOVED:
            self._offers.append(Offer("plain", visit.at, constant=UNKNOWN if visit.path else constant))

    def _step(self, visit: Visit) -> None:
        term = visit.term
        if term.stores:
            self._stores(visit)
        match term:
            case Read():
                self._read(visit, term)
            case Either():
                activation = term.scope.activation or visit.place.activation
                turned = term.unless and activation and term.unless in activation.turns and not visit.carried
                for option in term.options[1:] if turned else term.options:
                    self._go(visit, option)
                self._compute(visit, term.tests)
            case Constant():
                self._plain(visit, term.value)
            case Made():
                self._made(visit, term)
            case Holder():
                self._holder(visit, term)
            case Part():
                self._part(visit, term)
            case Carried():
                self._carried(visit, term)
            case Turns():
                self._turns(visit, term)
            case Shuffled():
                self._shuffled(visit, term)
            case Parameter():
                self._parameter(visit, term)
            case Outer():
                self._outer(visit, term)
            case Taken() if visit.use is not FILTER:
                self._compute(visit, [term.element], CHOICE)
            case Key():
                self._compute(visit, [term.index], FILTER if visit.use is FILTER else QUIET)
            case Counter():
                self._plain(visit)
                if visit.use is COMPUTED or (visit.use is MOVED and self._loud is COMPUTED):
                    self._compute(visit, [term.of], COMPUTED)
            case Raising():
                self._compute(visit, term.terms, FILTER if visit.use is FILTER else PRESENT)
            case Unclear():
                self._unclear(visit, term.time)

    def _unclear(self, visit: Visit, time: int = sys.maxsize) -> None:
        self._plain(visit)
        self.feed.foreign = True
        if visit.use is COMPUTED or (visit.use is MOVED and self._loud is COMPUTED):
            self.feed.unclear = max(self.feed.unclear, time)

    def _stores(self, visit: Visit) -> None:
        site, activation = visit.place.site, visit.place.activation
        for store in visit.term.stores:
            term, order = store.term, store.order
            if store.until and store.until < visit.when:
                continue
            to_come = site and activation and term.scope is activation.scope and order >= site.order
            if to_come and site and not (isinstance(term, Carried) and term.loop in site.loops):
                continue
            self._go(visit, term)
            if visit.use is MOVED and _may_replace(term, visit.path):
                self._overwritten = max(self._overwritten, order)

    def _read(self, visit: Visit, term: Read) -> None:
        activation = visit.place.activation
        here = isinstance(term.variable.owner, Module) or (activation and activation.scope is term.scope)
        if here and self.kinds.is_inert(visit.place.value_of(term.variable)):
            return self._plain(visit)
        self._go(visit, term.binding, when=term.order)
        for other in term.scope.unsteady.get(term.variable, ()):
            self._go(visit, other)
        if visit.use is COMPUTED or (visit.use is MOVED and visit.path[-1:] in _NAME):
            self._evidence(visit, visit.place.peek(term, visit.carried))

    def _evidence(self, visit: Visit, value: Any) -> None:
        """Which evidence there is can decide a value without any of it being read, as in `len(docs)`."""
        first = _first(value)
        if not self.kinds.is_handle(first):
            return
        context, size = visit.place.context, 1 if first is value else len(value)
        kept, log = context.evidence.get(id(value), (0, None))
        if log is None or kept != size:
            log = Log(evidence=True)
            log.add(Event(None, value), direct=True)
            if size > 20:  # so that a loop over it stays linear
                context.evidence = {id(value): (size, log)}
        self._take(visit, log.since(0))

    def _logs(self, visit: Visit, keys: Iterable[Site | str | None]) -> list[Slice]:
        term = visit.term
        activation = term.scope.activation or visit.place.activation
        slices = []
        for key in keys if activation else ():
            assert activation
            if key and (log := activation.logs.get(key)):
                slices.append(log.since(activation.since(term.loops, visit.carried)))
            context = visit.place.context
            while term.scope.activation and context.around:
                context = context.around
            if isinstance(key, str) and (log := context.strays.get(key)):
                slices.append(log.since(activation.started))
        return [one for one in slices if one.start < one.end]

    def _take(self, visit: Visit, events: Slice) -> None:
        """The term is the value of one of these events."""
        use, feed, evidence = visit.use, self.feed, events.log.evidence
        if use is MOVED and (evidence or EACH not in visit.path):
            self._offers.append(Offer("events", visit.at, events, visit.path, visit.ordered))
        elif evidence:
            feed.slices += [events] if use in (COMPUTED, COUNT) else []
        elif use is FILTER:
            self._offers.append(Offer("filter", visit.at, events))
        elif use is PRESENT and not visit.path:
            feed.present.append(events)
        elif use not in (CHOICE, COUNT) or any(step in (EACH, TURN, ANY, KEYS) for step in visit.path):
            self._plain(visit)
            feed.slices.append(events)

    def _made(self, visit: Visit, term: Made) -> None:
        slices = self._logs(visit, term.logs)
        direct = bool(slices) and all(one.log.direct for one in slices)
        if direct and not term.only_changes:
            for events in slices:
                self._take(visit, events)
            return
        if direct:
            for events in slices:
                self.feed.add_events(events.among(events.log.changes))
            return
        if term.logs and isinstance(term.logs[0], Site) and self._was_direct(visit, term.logs[0]):
            return  # a recorded call that this turn has not made
        self._plain(visit)
        if self._choosing and visit.use is MOVED and not visit.path:
            return
        self.feed.foreign |= term.foreign
        self._compute(visit, term.inputs)
        for events in slices:
            self._take(visit._replace(use=FILTER if visit.use is FILTER else COMPUTED, path=()), events)

    def _was_direct(self, visit: Visit, site: Site) -> bool:
        activation = visit.term.scope.activation or visit.place.activation
        log = activation and activation.logs.get(site)
        return bool(log and log.direct and not any(one.cached for one in getattr(site.callee, "functions", ())))

    def _part(self, visit: Visit, term: Part) -> None:
        slices = self._logs(visit, [term.site])
        if slices and all(one.log.direct for one in slices):  # a judgment's value, or a source's text
            for events in slices:
                self._take(visit, events)
            return self._compute(visit, [term.whole], CHOICE)
        self.feed.slices += slices
        step, ordered = term.step, visit.ordered
        if term.loop:
            is_carried = visit.carried is term.loop or visit.carried in term.loop.around
            step = EACH if is_carried and not visit.turning else TURN
        elif isinstance(step, Attribute):
            step = Attribute(step.name, visit.place.peek(term, visit.carried) is not UNKNOWN)
        elif step is not EACH:
            ordered = ordered and step is not ANY
        if term.index and not isinstance(term.index, Constant):
            self._compute(visit, [term.index], FILTER if visit.use is FILTER else QUIET)
        self._go(visit, term.whole, path=(step, *visit.path), ordered=ordered)

    def _holder(self, visit: Visit, term: Holder) -> None:
        path = visit.path
        if path[1:2] == (TURN,) and isinstance(path[0], str) and term.kind == "list":  # a table made from its rows
            path = (TURN, path[0], *path[2:])
        by_turn = path[:1] == (TURN,) and visit.use in (MOVED, FILTER)
        self._compute(visit, term.tests, FILTER if by_turn else None)
        for key, member in term.members:
            if not path and key is KEYS:
                self._compute(visit, [member])
            elif not path:
                self._go(visit, member, at=(*visit.at, key))
            elif (met := meets(term, key, path[0])) is None:
                self._plain(visit)
                self._compute(visit, [member])
            elif met:
                self._go(visit, member, path=path[1:], turning=visit.turning or path[0] is KEYS)
            elif key is KEYS:
                self._compute(visit, [member], FILTER if visit.use is FILTER else QUIET)
        if path and term.kind == "dict" and path[0] in (TURN, EACH, KEYS):
            self._plain(visit)

    def _carried(self, visit: Visit, term: Carried) -> None:
        loop, path = term.loop, visit.path
        by_member = bool(path) and path[0] is not EACH and _gathers(term.term)
        if visit.use is FILTER and not path and term.counted:
            return self._compute(visit, [term], QUIET)
        carried = visit.carried if visit.carried in loop.around else loop
        inside = visit._replace(carried=carried, turning=by_member)
        self._go(inside, term.term)
        if term.counted:
            self._compute(inside._replace(use=COMPUTED), loop.exits, QUIET)
        if term.counted and loop.over and not by_member:
            use = visit.use if visit.use in (COMPUTED, QUIET) else COUNT if self._loud is COMPUTED else CHOICE
            use = CHOICE if visit.use in (CHOICE, PRESENT) else use
            self._later.append(Visit(loop.over, visit.place, use, visit.carried, (EACH,)))

    def _turns(self, visit: Visit, term: Turns) -> None:
        path, at = visit.path, visit.at
        if path and not (path[0] in (TURN, EACH, ANY) or isinstance(path[0], int)):
            self._plain(visit)
            return self._compute(visit, [column for column, _ in term.columns])
        first, rest = (ANY if isinstance(path[0], int) else path[0], path[1:]) if path else (EACH, ())
        at = at if path else (*at, EACH)
        for number, (column, step) in enumerate(term.columns):
            if not term.zipped:
                self._go(visit, column, path=(step or first, *rest), at=at)
            elif not rest:
                self._go(visit, column, path=(step or first,), at=(*at, number))
            elif rest[0] == number or not isinstance(rest[0], int) or rest[0] < 0:
                self._go(visit, column, path=(step or first, *rest[1:]), at=at)

    def _shuffled(self, visit: Visit, term: Shuffled) -> None:
        path = visit.path
        if term.rows and len(path) > 1 and path[0] is TURN and (column := _column(path[1])):
            return self._go(visit, term.of, path=(column, TURN, *path[2:]), ordered=False)
        if term.rows and path == (TURN,) and visit.use is CHOICE:
            return self._go(visit, term.of, path=())
        if path == () and visit.use is CHOICE:
            return self._go(visit, term.of)
        if TURN in path[:2] and not term.rows and not isinstance(path[0], int | Attribute):
            return self._go(visit, term.of, ordered=False)
        self._plain(visit)
        self._compute(visit, [term.of, *term.tests])

    def _parameter(self, visit: Visit, term: Parameter) -> None:
        place = visit.place
        if place.root or not (place.caller or place.stray):
            log = place.context.parameter(term.name) if place.root else None
            if log:
                return self._take(visit, log.since(0))
            self._plain(visit)
            self.feed.foreign |= not place.root
            if not place.root or passing.is_starred(place, term.name):
                self.feed.slices += [log.since(0) for log in place.context.parameters()]
            return None
        sources = passing.of_parameter(place, term.name)
        if sources is None:
            return self._unclear(visit)
        for source in sources:
            self._go(visit, source.term, place=source.place, carried=source.carried, turning=bool(source.carried))
        return None

    def _outer(self, visit: Visit, term: Outer) -> None:
        sources = [] if term.scope.definition is None else passing.of_outer(visit.place, term.variable)
        if not sources:
            self._plain(visit)
            self.feed.foreign = self.feed.foreign or term.known is UNKNOWN
        for source in sources:
            if source.whole:
                self._plain(visit)
                self._compute(visit._replace(place=source.place, carried=None), [source.term])
            else:
                self._go(visit, source.term, place=source.place, carried=source.carried, turning=False)


_NAME = ((Attribute("name"),), (Attribute("name", True),))


def _as_plain(offer: Offer) -> Offer:
    return Offer("plain", offer.at)


def _first(value: Any) -> Any:
    for _ in range(2):
        if type(value) in (list, tuple, dict) and value:
            value = next(iter(value.values() if type(value) is dict else value))
    return value


def _gathers(term: Term) -> bool:
    while isinstance(term, Either) and len(term.options) == 1:
        term = term.options[0]
    return isinstance(term, Holder | Turns)


def _may_replace(store: Term, path: Path) -> bool:
    while isinstance(store, Carried):
        store = store.term
    if not isinstance(store, Holder):
        return not (isinstance(store, Either) and isinstance(store.options[0], Turns))
    return any(key is not EACH and (not path or meets(store, key, path[0]) is not False) for key, _ in store.members)


def _within(term: Read | Part, site: Site, place: Place) -> bool:
    """Whether it was evaluated as a part of the site's own expression."""
    return bool(place.activation and term.scope is place.activation.scope and site.first <= term.order <= site.order)


def _column(step: Any) -> str | None:
    if isinstance(step, Attribute):
        series = getattr(sys.modules.get("pandas"), "Series", None)
        return None if hasattr(series, step.name) else step.name
    return step if isinstance(step, str) else None
