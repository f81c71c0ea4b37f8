"""Python outside any recorded call: a notebook's cells, or a script."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple, cast

from axon_nb.dataflow import notebook
from axon_nb.dataflow.caller import Caller
from axon_nb.dataflow.events import Event, Piece, is_shared, members_of
from axon_nb.dataflow.matching import Feed, Thing
from axon_nb.dataflow.stack import Context
from axon_nb.dataflow.terms import UNKNOWN
from axon_nb.lineage.graph import UNKNOWN as UNTRACKED
from axon_nb.lineage.graph import is_junction, is_source
from axon_nb.records import Edge, Evidence, Passage, Status, text_of
from axon_nb.results.views import Judgment, Run
from axon_nb.runtime.functions import Function
from axon_nb.runtime.python.grounds import KINDS, Ground, Within, ends_context, handles_in, pieces_of, recognised
from axon_nb.runtime.python.repeats import Repeats
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import Origin
from axon_nb.values import codec
from axon_nb.values.traced import ASSUMED, Edges


class Kept(NamedTuple):
    """What a repair needs of a call, and only this process has."""

    function: Function | None
    values: dict[str, Any]
    states: dict[str, int]  # of the values that the store cannot hold, before the call


class TopLevel(Context):
    def __init__(self, ledger: Ledger, notebook_name: str) -> None:
        super().__init__()
        self.ledger = ledger
        self.repeats = Repeats(ledger, notebook_name)
        self.kept: dict[str, Kept] = {}  # by run key
        self.launched: dict[str, str] = {}  # a digest of a call's name and arguments -> its latest run
        self.seen: dict[Ground, int] = {}  # all that Python has been handed, with when it first was
        self._objects: dict[int, tuple[Any, Ground]] = {}
        notebook.watch(self.repeats)

    def forget_values(self, keys: Sequence[str]) -> None:
        self._objects.clear()
        self.strays.clear()
        for key in keys:
            self.kept.pop(key, None)

    # What happens

    def called(self, name: str) -> Caller:
        return Caller(self, KINDS, name, ends_context)

    def handed_out(self, caller: Caller, event: Event) -> None:
        caller.note(event)
        self.seen.setdefault(event.ground, event.time)
        for part in (event.value, *(members_of(event.value) or {}).values()):
            if part is not UNKNOWN and not is_shared(part) and not KINDS.is_handle(part):
                self._objects[id(part)] = (part, event.ground)

    def read_judgment(self, judgment: str, value: Any) -> None:
        self._read("value", Event(Ground(self.ledger.address, judgment), value))

    def read_evidence(self, what: Evidence | Passage) -> None:
        evidence = what if isinstance(what, Evidence) else what.evidence
        self._read("text", Event(Ground(self.ledger.address, source=(evidence.name, evidence.version)), text_of(what)))

    def read_store(self) -> None:
        """A query may return anything that the store holds."""
        self._read("", Event(Ground(self.ledger.address, edges=frozenset({Edge(UNTRACKED, ASSUMED)}))))

    def _read(self, name: str, event: Event) -> None:
        caller = self.called(name)
        if caller.place:  # else it is we who read it, for a widget
            self.handed_out(caller, event)

    # Where a value comes from

    def origin_of(self, feed: Feed, value: Any = None, excluded: Callable[[], set[str]] = set) -> Origin:
        """`excluded` holds the judgments that must not become grounds on a guess."""
        if not (feed or feed.foreign):
            return Origin()
        found = _Collected(self.ledger)
        for piece in chain(feed.pieces, pieces_of(feed.slices, self.ledger.address)):
            found.add(piece)
        for thing in feed.things:
            found.add_thing(thing)
        for piece in pieces_of(feed.present, self.ledger.address):
            found.add(piece, present=piece.event.value is not UNKNOWN)
        if feed.foreign:
            placed = {id(thing.piece.value) for thing in feed.things}
            for leaf in (value, *codec.leaves(value)):
                ground = self._objects[id(leaf)][1] if id(leaf) in self._objects and id(leaf) not in placed else None
                if ground and ground.judgment not in excluded():
                    found.add_ground(ground)
            if not (found.judgments or found.sources or found.things or found.texts):
                found.sources |= {(source.name, source.version): None for source in recognised(self.ledger, value)}
        for ground, time in list(self.seen.items()) if feed.unclear else ():
            if time < feed.unclear and ground.judgment not in excluded():
                found.assume(ground)
        origin = found.origin(feed.gathered)
        return {**origin, "typed": True} if origin and feed.typed else origin


class _Collected:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.judgments: dict[tuple[str, tuple[Any, ...]], None] = {}
        self.sources: dict[tuple[str, int], None] = {}
        self.things: list[Any] = []
        self.texts: list[Any] = []
        self._present: dict[str, None] = {}
        self._listed: dict[str, None] = {}
        self._unknown = False

    def _counts(self, judgment: str) -> bool:
        return judgment in self._ledger.graph

    def add(self, piece: Piece, *, present: bool = False) -> None:
        ground = piece.event.ground
        if isinstance(ground, Within):  # of a run that has ended, by way of a closure
            self._add_edges(ground.edges)
        elif ground is None:
            for handle in handles_in(piece):
                self._add_handle(handle)
        elif present and ground.judgment:
            self._present |= {ground.judgment: None} if self._counts(ground.judgment) else {}
        else:
            self.add_ground(ground)

    def _add_handle(self, handle: Any) -> None:
        handle = handle.result if isinstance(handle, Run) else handle
        if isinstance(handle, Judgment):
            self._add_judgment(handle.id)
        elif handle is not None:
            evidence = handle if isinstance(handle, Evidence) else handle.evidence
            if (evidence.name, evidence.version) in self._ledger.sources:
                self._listed[evidence.name] = None

    def _add_judgment(self, judgment: str) -> None:
        if self._counts(judgment):
            self.judgments[judgment, ()] = None

    def add_ground(self, ground: Ground) -> None:
        if ground.store != self._ledger.address:
            return
        if ground.judgment:
            self._add_judgment(ground.judgment)
        elif ground.source:
            self.sources[ground.source] = None
        else:
            self._add_edges(ground.edges)

    def _add_edges(self, edges: Edges) -> None:
        queue = list(edges)
        for on, _, version in queue:
            if on == UNTRACKED:
                self._unknown = True
            elif is_junction(on):
                queue += self._ledger.graph.grounds[on]
            elif not is_source(on):
                self._add_judgment(on)
            elif version:
                self.sources[on[1:], abs(version)] = None

    def add_thing(self, thing: Thing) -> None:
        piece, ground = thing.piece, thing.piece.event.ground
        if not isinstance(ground, Ground) or ground.store != self._ledger.address:
            self.add(piece)
        elif ground.judgment and self._counts(ground.judgment) and not piece.wild and self._as_recorded(ground, piece):
            self.things.append((thing.position, ground.judgment, piece.part))
        elif ground.source and piece.value is text_of(self._ledger.evidence(*ground.source)):
            self.texts.append((thing.position, *ground.source))
        else:
            self.add_ground(ground)

    def _as_recorded(self, ground: Ground, piece: Piece) -> bool:
        stored = self._ledger.value(self._ledger.judgment(ground.judgment or ""))
        return codec.encode(piece.event.value) == stored

    def assume(self, ground: Ground) -> None:
        """One that has fallen would flag it for good, on a mere guess. Then nothing can be promised instead."""
        ledger = self._ledger
        if ground.store != ledger.address:
            return
        if ground.judgment:
            stands = ground.judgment in ledger.graph and ledger.standing.status(ground.judgment) == Status.CURRENT
        else:
            stands = ground.source is not None and ledger.state.stands(*ground.source)
        if stands:
            self.add_ground(ground)
        elif ground.judgment or ground.source or ground.edges:
            self._unknown = True

    def origin(self, gathered: bool) -> Origin:
        withdrawn = self._ledger.state.withdrawn
        origin = {
            "things": self.things,
            "texts": self.texts,
            "gathered": gathered and bool(self.things or self.texts),
            "judgments": list(self.judgments),
            "sources": list(self.sources),
            "present": list(self._present),
            "listed": [name for name in self._listed if name not in withdrawn],
            "absent": [name for name in self._listed if name in withdrawn],
            "unknown": self._unknown,
        }
        return cast(Origin, {key: found for key, found in origin.items() if found})
