"""The data flow inside one call of a recorded function, as edges."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from axon_nb.dataflow.caller import Caller, outer_feed
from axon_nb.dataflow.events import Event, Log, Piece, Slice
from axon_nb.dataflow.matching import Feed
from axon_nb.dataflow.source import definition_of_function
from axon_nb.dataflow.stack import Context
from axon_nb.dataflow.terms import UNKNOWN
from axon_nb.errors import Insufficient
from axon_nb.lineage.graph import is_source
from axon_nb.records import Evidence, Passage
from axon_nb.runtime.functions import Function
from axon_nb.runtime.python.grounds import HANDLES, KINDS, Ground, Listing, Within, ends_context, handles_in, pieces_of
from axon_nb.runtime.python.rebuild import Outdated, Rebuilder
from axon_nb.runtime.python.top_level import TopLevel
from axon_nb.runtime.record.job import CannotRedo, Job
from axon_nb.storage.payloads import Origin, joined, judgments_in
from axon_nb.values import codec
from axon_nb.values.traced import ASSUMED, NONE, Edges, Traced, assumed, source_edge

FEW = 5  # more grounds than this become one junction, so edges grow linearly in a long loop


def _is_only_evidence(traced: Traced) -> bool:
    only_sources = all(is_source(edge.on) for edge in traced.edges)
    return only_sources and all(isinstance(leaf, Evidence | Passage) for leaf in codec.leaves(traced.value))


class Body(Context):
    def __init__(
        self,
        job: Job,
        function: Function,
        arguments: Mapping[str, Traced],
        values: Mapping[str, Any],
        caller: Caller | None,
    ) -> None:
        caller = caller or job.caller
        place, around = (caller.place, caller.context) if caller else (None, None)
        super().__init__(getattr(function.body, "__code__", None), place, around)
        self.activations = {}
        self._job, self._function, self._arguments, self._values = job, function, arguments, values
        self._parameters: dict[str, Log | None] = {}

    def parameter(self, name: str) -> Log | None:
        if name not in self._parameters:
            traced, log = self._arguments.get(name), None
            if traced and traced.edges:
                log = Log(evidence=type(traced.value) is not str and _is_only_evidence(traced))
                log.add(self.event(traced, self._values[name]), direct=True)
            self._parameters[name] = log
        return self._parameters[name]

    def parameters(self) -> list[Log]:
        return [log for name in self._arguments if (log := self.parameter(name))]

    def called(self, name: str) -> Caller:
        return Caller(self, KINDS, name, ends_context)

    def event(self, traced: Traced, value: Any = UNKNOWN) -> Event:
        return Event(Within(self._job.recorder.id, traced), value)

    def handed_out(self, caller: Caller, event: Event) -> None:
        caller.note(event)

    def edges(self, feed: Feed, value: Any = None) -> Edges:
        """Where the flow is unclear, the caller adds all that it has seen."""
        edges: set[Any] = set()
        outside = Feed(foreign=feed.foreign, unclear=0 if feed.unclear == sys.maxsize else feed.unclear)
        for piece in (*feed.pieces, *(thing.piece for thing in feed.things)):
            if self._is_ours(piece.event):
                edges |= self._of_piece(piece)
            else:
                outside.pieces.append(piece)
        for events in dict.fromkeys((*feed.slices, *feed.present)):
            if self._is_ours(events.log.events[0]):
                edges |= self._of_slice(events)
            else:
                outside.slices.append(events)
        outside.foreign &= not edges
        if outside or outside.foreign:
            edges |= self._from_outside(outside, value)
        return assumed(frozenset(edges))

    def _is_ours(self, event: Event) -> bool:
        return isinstance(event.ground, Within) and event.ground.run == self._job.recorder.id

    def _of_piece(self, piece: Piece) -> Edges:
        ground: Within = piece.event.ground
        if piece.part and isinstance(at := piece.part[0], int) and at < len(ground.elements):
            element = ground.elements[at]
            if element.value is piece.event.value[at] or not isinstance(piece.event.value[at], HANDLES):
                return element.edges
        if piece.part and (isinstance(piece.value, Evidence | Passage) or piece.part[-1] == "name"):
            found = [one if isinstance(one, Evidence) else one.evidence for one in codec.quoted(handles_in(piece))]
            if found:  # of the other sources that came with it, none matters
                return frozenset(edge for edge in ground.edges if not is_source(edge.on)) | set(map(source_edge, found))
        return ground.edges

    def _of_slice(self, events: Slice) -> Edges:
        """It goes on from the junction that it made of these events last time."""
        done, edges = events.log.memo.get(events.start, (events.start, NONE))
        if done < events.end:
            fresh = NONE.union(*[event.ground.edges for event in events.log.events[done : events.end]])
            edges = self._job.recorder.junction(edges | assumed(fresh), ASSUMED, least=FEW)
            events.log.memo[events.start] = (events.end, edges)
        return edges  # type: ignore[no-any-return]

    def _from_outside(self, feed: Feed, value: Any) -> Edges:
        """What came through a global or a closure, or from a file."""
        job, top = self._job, self._job.caller and self._job.caller.context
        if not isinstance(top, TopLevel):
            return NONE
        # Being in a list of sources that it can reach is not being given to it.
        feed.pieces += pieces_of(feed.slices, job.ledger.address)
        feed.pieces = [p for p in feed.pieces if isinstance(p.event.ground, Ground) or isinstance(p.value, Listing)]
        feed.slices = []
        if not job.redo:  # a variable that the run it repeats has filled would flag it for good
            feed.pieces = [
                piece for piece in feed.pieces if getattr(piece.event.ground, "judgment", None) not in job.displaced
            ]
        origin = top.origin_of(feed, value, lambda: job.displaced)
        if not origin:
            return NONE
        rebuilder = Rebuilder(job.ledger, job.redo.follow if job.redo else None)
        try:
            if job.redo and not job.displaced.isdisjoint(judgments_in(origin)):
                raise Outdated("its own earlier run")
            grounds = rebuilder.grounds(origin)
        except Outdated as outdated:
            said = f"{self._function.name} uses a value that Python made from {outdated}."
            raise (
                CannotRedo(said) if job.redo else Insufficient(f"{said} Run the cell that makes it again.")
            ) from None
        job.recorder.use(rebuilder.uses)
        with job.recorder.lock:
            job.extra["outside"] = joined(job.extra.get("outside", Origin()), origin)
        return grounds.edges

    def outer_edges(self) -> Edges:
        """What its result may take from the variables outside it."""
        top = self._job.caller and self._job.caller.context
        if not isinstance(top, TopLevel) or not (top.seen or self.around is not top):
            return NONE
        definition = definition_of_function(self._function.body)
        feed = definition and outer_feed(self, KINDS, definition)
        return self.edges(feed) if feed else NONE
