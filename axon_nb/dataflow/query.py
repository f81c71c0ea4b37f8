"""Following a term back to the events that feed it."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from axon_nb.dataflow import containers, listing, meanwhile, parents, passing, waiting
from axon_nb.dataflow.calls import origin_of
from axon_nb.dataflow.events import SCALARS, Slice, members_of
from axon_nb.dataflow.matching import Feed, Offer, settle
from axon_nb.dataflow.source import Module, is_steady
from axon_nb.dataflow.stack import Place
from axon_nb.dataflow.terms import (
    ANY,
    EACH,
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
    Store,
    Taken,
    Term,
    Turns,
    Unclear,
    Wild,
    is_later,
    may_replace,
)
from axon_nb.dataflow.visits import CHOICE, COMPUTED, COUNT, FILTER, LENGTH, MOVED, PRESENT, QUIET, Kinds, Use, Visit

DEEPEST = 6  # steps into or out of containers that are told apart


class Query:
    def __init__(self, kinds: Kinds, place: Place | None) -> None:
        """`place` is where the user's code has just called us."""
        self.kinds, self.feed, self._place = kinds, Feed(), place
        self._waiting = waiting.callers(place)
        self.later: list[Visit] = []
        self._seen: set[Visit] = set()
        self._moves: list[Visit] = []
        self._offers: list[Offer] = []
        self.loud = COMPUTED  # how what stands beside a moved value is used
        self._choosing = False  # what an element was made from does not decide whether it has a turn
        self._replacing: list[Store] = []  # those that may have replaced what was taken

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
        self.later += [Visit(term, place, COMPUTED) for term in terms]

    def finish(self) -> Feed:
        self.loud = COMPUTED
        beyond: list[Visit] = []
        while self.later:
            visit = self.later.pop()
            if visit.use in (COUNT, LENGTH) and not _is_wild(visit.path):
                continue  # it has reached an element
            if visit.place in self._waiting:
                beyond.append(visit)
            elif visit not in self._seen:
                self._seen.add(visit)
                if not self._narrowed(visit):
                    self._step(visit)
        if beyond:
            rest = Query(self.kinds, self._place)
            rest.later, rest._waiting = beyond, []
            self.feed.add(waiting.searched(self._waiting, beyond, rest.finish))
        return self.feed

    def _offered(self, visit: Visit, value: Any) -> list[Offer]:
        """What may stand in a value. Evidence is its own ground, however it was picked from other evidence."""
        self.loud = QUIET if self._only_handles(value) or visit.use in (QUIET, CHOICE) else COMPUTED
        self._choosing = visit.use is CHOICE and isinstance(visit.term, Read) and visit.term.of_loop
        self._moves, self._offers, self._replacing = [visit._replace(use=MOVED)], [], []
        seen = set()
        for move in self._moves:
            if move not in seen:
                seen.add(move)
                self._step(move)
        self.loud, self._choosing = COMPUTED, False
        return self._offers

    def _only_handles(self, value: Any) -> bool:
        if isinstance(value, list | tuple) and value:
            return self.kinds.is_handle(value[0]) and self.kinds.is_handle(value[-1])
        return self.kinds.is_handle(value)

    def _narrowed(self, visit: Visit) -> bool:
        """Where the value can still be looked at, it tells which of many events it is from."""
        term = visit.term
        if not isinstance(term, Read | Part) or (visit.use in (CHOICE, COUNT, LENGTH) and visit.path):
            return False
        if isinstance(term, Part) and self._logs(visit, [term.site]):
            return False
        value = visit.place.peek(term, visit.carried)
        if value is UNKNOWN or (is_steady(value) and not (isinstance(term, Read) and term.of_loop)):
            return False
        members = None if self.kinds.is_handle(value) else members_of(value)
        # Inside a recorded function, a long list is cheaper taken whole.
        too_long = len(members or ()) > 20 and (
            visit.place.context.around or self.kinds.is_handle(listing.first_in(value))
        )
        if too_long or (members is not None and visit.path not in ((), (EACH,), (ANY,))):
            return False
        is_turn = isinstance(term, Read) and term.of_loop and type(value).__name__ != "Series"  # a row is a copy
        if not (is_turn or members is not None or type(value) in SCALARS or self.kinds.is_handle(value)):
            return False
        is_whole = members is not None and not (is_turn or isinstance(origin_of(term), Part))
        if is_whole and not _may_be_collected(term):
            return False  # it was not picked from others, so looking adds nothing, and it may have lost members since
        if not is_turn and meanwhile.may_have_lost(self._place, visit, self.kinds, value):
            return False
        later = len(self.later)
        offers = self._offered(visit._replace(path=(), at=(), turning=False), value)
        if visit.use is not COMPUTED:
            offers = [_as_plain(offer) if offer.slice and offer.slice.log.evidence else offer for offer in offers]
        if is_turn:  # what the element holds does not matter
            offers = [offer for offer in offers if not offer.at]
        elif any(_came_after(store, term, visit) for store in self._replacing) or (
            is_whole and all(offer.slice.log.ordered for offer in offers if offer.slice)
        ):
            del self.later[later:]
            return False
        pieces = [thing.piece for thing in settle(value, offers, self.feed)]
        if visit.use in (CHOICE, PRESENT) and not visit.path:
            pieces = [piece for piece in pieces if piece.wild and not self.kinds.is_handle(piece.value)]
        self.feed.pieces += pieces
        if visit.use is COMPUTED:
            listing.in_value(self, visit._replace(path=()), value)
        return True

    def go(self, visit: Visit, term: Term, **changed: Any) -> None:
        if visit.use is not MOVED and _is_literal(term):
            return
        visit = visit._replace(term=term, **changed) if changed else Visit._make((term, *visit[1:]))
        if len(visit.path) > DEEPEST or len(visit.at) > DEEPEST:
            self.compute(visit, [term])
        elif visit.use in (MOVED, FILTER):
            self._moves.append(visit)
        else:
            self.later.append(visit._replace(at=(), ordered=True) if visit.at or not visit.ordered else visit)

    def compute(self, visit: Visit, terms: Sequence[Term], use: Use | None = None) -> None:
        if not terms or self._is_beside_the_point(visit):
            return
        if use is None:
            use = visit.use if visit.use in (FILTER, QUIET) else COMPUTED if visit.use is COMPUTED else QUIET
            use = self.loud if visit.use is MOVED else use
        for term in terms:
            if use is FILTER:
                self._moves.append(visit._replace(term=term, use=use, path=()))
            elif not _is_literal(term):
                self.later.append(Visit(term, visit.place, use, visit.carried, ended=visit.ended, listed=visit.listed))

    def _is_beside_the_point(self, visit: Visit) -> bool:
        return self._choosing and visit.use is MOVED and not _is_wild(visit.path)

    def plain(self, visit: Visit, constant: Any = UNKNOWN) -> None:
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
                    self.go(visit, option)
                self.compute(visit, term.tests)
            case Constant():
                self.plain(visit, term.value)
            case Made():
                self._made(visit, term)
            case Holder():
                containers.holder(self, visit, term)
            case Part():
                self._part(visit, term)
            case Carried():
                containers.carried(self, visit, term)
            case Turns():
                containers.turns(self, visit, term)
            case Shuffled():
                containers.shuffled(self, visit, term)
            case Parameter():
                self._parameter(visit, term)
            case Outer():
                self._outer(visit, term)
            case Taken() if visit.use is not FILTER:
                self.compute(visit, [term.element], CHOICE)
            case Key():
                self.compute(visit, [term.index], FILTER if visit.use is FILTER else QUIET)
            case Counter():
                self.plain(visit)
                if visit.use is COMPUTED or (visit.use is MOVED and self.loud is COMPUTED):
                    self.compute(visit, [term.of], COMPUTED)
            case Raising():
                self.compute(visit, term.terms, FILTER if visit.use is FILTER else PRESENT)
            case Unclear():
                self._unclear(visit, term.time)

    def _unclear(self, visit: Visit, time: int = sys.maxsize) -> None:
        self.plain(visit)
        self.feed.foreign = True
        if visit.use is COMPUTED or (visit.use is MOVED and self.loud is COMPUTED):
            self.feed.unclear = max(self.feed.unclear, time)

    def _unseen(self, visit: Visit) -> None:
        slices = parents.done_by(visit.place)
        if slices is None:
            return self._unclear(visit)
        self.feed.slices += [one for one in slices if one.start < one.end]
        return None

    def _stores(self, visit: Visit) -> None:
        site, activation = visit.place.site, visit.place.activation
        for store in visit.term.stores:
            term = store.term
            if store.until and store.until < visit.when:
                continue
            if site and activation and term.scope is activation.scope and is_later(store, site):
                continue
            if store.guessed and visit.ended and term.scope is visit.ended.scope and is_later(store, visit.ended):
                continue
            self.go(visit, term)
            if visit.use is MOVED and may_replace(term, visit.path):
                self._replacing.append(store)

    def _read(self, visit: Visit, term: Read) -> None:
        activation = visit.place.activation
        here = isinstance(term.variable.owner, Module) or (activation and activation.scope is term.scope)
        value = visit.place.value_of(term.variable) if here else UNKNOWN
        if self.kinds.is_inert(value):
            listing.in_session(self, visit, value)
            return self.plain(visit)
        if here and meanwhile.callbacks(place := visit.place):
            self._meanwhile(visit, place, meanwhile.by_callbacks(place, self.kinds, term.variable, value, visit.path))
        listed = (not is_steady(value) and listing.in_variable(self, visit, term)) or visit.listed
        self.go(visit, term.binding, when=term.order, listed=listed)
        for other in term.scope.unsteady.get(term.variable, ()):
            self.go(visit, other)

    def _logs(self, visit: Visit, keys: Iterable[Site | str | None]) -> list[Slice]:
        term = visit.term
        activation = term.scope.activation or visit.place.activation
        slices = []
        for key in keys if activation else ():
            assert activation
            if isinstance(key, Site) and key.order > visit.place.unseen_after and not term.scope.activation:
                self._unseen(visit)
            if key and (log := activation.logs.get(key)):
                # A call that is still running has handed nothing back.
                until = visit.place.since if key is visit.place.site else 0
                slices.append(log.since(activation.since(term.loops, visit.carried), until))
            context = visit.place.context
            while term.scope.activation and context.around:
                context = context.around
            if isinstance(key, str) and (log := context.strays.get(key)):
                slices.append(log.since(activation.started))
        return [one for one in slices if one.start < one.end]

    def take(self, visit: Visit, events: Slice) -> None:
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
        elif use is not CHOICE or _is_wild(visit.path):
            self.plain(visit)
            feed.slices.append(events)

    def _made(self, visit: Visit, term: Made) -> None:
        slices = self._logs(visit, term.logs)
        direct = bool(slices) and all(one.log.direct for one in slices)
        if direct and not term.only_changes:
            for events in slices:
                self.take(visit, events)
            return
        if direct:
            for events in slices:
                self.feed.add_events(events.among(events.log.changes))
            return
        if term.logs and isinstance(term.logs[0], Site) and self._was_direct(visit, term.logs[0]):
            return  # a recorded call that this turn has not made
        self.plain(visit)
        if self._is_beside_the_point(visit):
            return
        if term.foreign and (visit.use is COMPUTED or (visit.use is MOVED and self.loud is COMPUTED)):
            self.feed.unclear = sys.maxsize  # code that we cannot read may return anything that Python was handed
        self.feed.foreign |= term.foreign
        self.compute(visit if visit.ended is term.ended else visit._replace(ended=term.ended), term.inputs)
        listing.in_call(self, visit, term)
        for events in slices:
            self.take(visit._replace(use=FILTER if visit.use is FILTER else COMPUTED, path=()), events)

    def _was_direct(self, visit: Visit, site: Site) -> bool:
        activation = visit.term.scope.activation or visit.place.activation
        log = activation and activation.logs.get(site)
        return bool(log and log.direct and not any(one.cached for one in getattr(site.callee, "functions", ())))

    def _part(self, visit: Visit, term: Part) -> None:
        slices = self._logs(visit, [term.site])
        if slices and all(one.log.direct for one in slices):  # a judgment's value, or a source's text
            for events in slices:
                self.take(visit, events)
            return self.compute(visit, [term.whole], CHOICE)
        if isinstance(term.step, Attribute) and self.kinds.is_inert(value := visit.place.peek(term, visit.carried)):
            listing.in_session(self, visit, value)
            return self.plain(visit)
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
            self.compute(visit, [term.index], FILTER if visit.use is FILTER else QUIET)
        self.go(visit, term.whole, path=(step, *visit.path), ordered=ordered)

    def _parameter(self, visit: Visit, term: Parameter) -> None:
        place = visit.place
        value = meanwhile.value_of(place, term.name)
        self._meanwhile(visit, place, meanwhile.under_other_names(place, self.kinds, term.name, value, visit.path))
        if place.root or not (place.caller or place.stray):
            log = place.context.parameter(term.name) if place.root else None
            if log:
                return self.take(visit, log.since(0))
            self.plain(visit)
            self.feed.foreign |= not place.root
            if not place.root or passing.is_starred(place, term.name):
                self.feed.slices += [log.since(0) for log in place.context.parameters()]
            return None
        sources = passing.of_parameter(place, term.name)
        if sources is None:
            # It was given before the call began, so nothing that has happened since is in it.
            if place.activation and place.context.code is None and not place.suspends:
                return self._unclear(visit, place.activation.met)
            return self._unclear(visit)
        for source in sources:
            self.go(visit, source.term, place=source.place, carried=source.carried, turning=bool(source.carried))
        return None

    def _outer(self, visit: Visit, term: Outer) -> None:
        sources = [] if term.scope.definition is None else passing.of_outer(visit.place, term.variable)
        read = (self.kinds, term.variable, visit.place.value_of(term.variable), visit.path)
        for place in filter(meanwhile.changes_anything, visit.place.chain() if term.scope.definition else ()):
            stores = [*meanwhile.under_other_names(place, *read), *meanwhile.by_callbacks(place, *read)]
            self._meanwhile(visit, place, stores)
        if not sources:
            self.plain(visit)
            self.feed.foreign = self.feed.foreign or term.known is UNKNOWN
        for source in sources:
            if source.whole:
                self.plain(visit)
                self.compute(visit._replace(place=source.place, carried=None), [source.term])
            else:
                self.go(visit, source.term, place=source.place, carried=source.carried, turning=False)

    def _meanwhile(self, visit: Visit, place: Place, stores: Iterable[Store]) -> None:
        for store in stores:
            if place.site and not is_later(store, place.site):
                self.plain(visit)
                self.compute(visit._replace(place=place, carried=None), [store.term])


def _is_literal(term: Term) -> bool:
    return type(term) is Constant and not term.stores


def _is_wild(path: Path) -> bool:
    return Wild in map(type, path)


def _as_plain(offer: Offer) -> Offer:
    return Offer("plain", offer.at)


def _may_be_collected(term: Read | Part) -> bool:
    """Threads and tasks of all calls of a function share one log, so only a list itself says which results it holds."""
    return isinstance(term, Read) and bool(term.binding.scope.mentions) and not term.binding.stores


def _came_after(store: Store, term: Read | Part, visit: Visit) -> bool:
    """Whether a store may have been made since the term was read."""
    site, activation = visit.place.site, visit.place.activation
    if visit.carried and isinstance(store.term, Carried) and store.term.loop in term.loops:
        return True  # in a later turn
    if site and activation and term.scope is activation.scope and site.first <= term.order <= site.order:
        return term.order < store.order < site.order  # it was read for this very call
    return store.order > term.order
