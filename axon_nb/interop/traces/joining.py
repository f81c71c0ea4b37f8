"""A trace that runs in this process, and the values that pass between it and the session's own calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from axon_nb.interop.traces.recognition import Retrieved
from axon_nb.records import Edge, Evidence, Passage
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.python.frames import running
from axon_nb.runtime.python.origins import TELLING, Origins
from axon_nb.storage.payloads import Origin
from axon_nb.values import codec
from axon_nb.values.traced import ASSUMED, NONE, Edges, Traced


class TraceOrigins(Origins):
    """The session's way of recognising an argument by its content, made aware of open traces.

    Inside a trace, the same text in an earlier trace is a coincidence: a graph that is run again retrieves the same
    documents and often gets the same replies. There the trace itself supplies the edges.
    """

    def __init__(self, plain: Origins) -> None:
        vars(self).update(vars(plain))
        self.enclosing: list[Callable[[], list[Live]]] = []  # one for each processor
        self.traced: set[str] = set()  # judgments that traces and the calls inside them have handed out

    @staticmethod
    def of(engine: Engine) -> TraceOrigins:
        if not isinstance(engine.origins, TraceOrigins):
            engine.origins = TraceOrigins(engine.origins)
        return engine.origins

    def by_content(self, value: Any, excluded: Callable[[], set[str]]) -> Origin:
        return super().trace(value, counts=False, excluded=excluded)

    def trace(self, value: Any, *, counts: bool, excluded: Callable[[], set[str]]) -> Origin:
        traces = [live for enclosing in self.enclosing for live in enclosing()]
        if not traces:
            return super().trace(value, counts=counts, excluded=excluded)
        origin = super().trace(value, counts=counts, excluded=lambda: excluded() | self.traced)
        texts = [leaf for leaf in codec.leaves(value) if isinstance(leaf, str)]
        if documents := [key for live in traces for text in texts if (key := live.documents.get(text))]:
            origin["sources"] = list(dict.fromkeys([*origin.get("sources", ()), *documents]))
        return origin


class Live:
    def __init__(self, engine: Engine) -> None:
        self._origins = TraceOrigins.of(engine)
        frame = running()
        self._caller = (
            frame if frame and frame.job.ledger is engine.ledger else None
        )  # a function that runs the framework
        self._places: dict[str, str] = {}
        self.documents: dict[str, tuple[str, int]] = {}  # retrieved text -> the one source that it stands in verbatim
        self.enclosed: list[str] = []  # runs that surely started inside it
        self.made: set[str] = set()  # the results of the runs inside it
        self.before: Edges = NONE  # what the caller had seen
        self.after: Edges = NONE

    def called(self, result: str | None) -> None:
        if result:
            self.made.add(result)
            self._origins.traced.add(result)

    def retrieved(self, text: str, found: Retrieved) -> None:
        if self._caller:
            self._caller.see(Traced(None, frozenset(edge._replace(role=ASSUMED) for edge in found.edges)))
        if (passage := found.passage) and passage._text == text and len(found.edges) == 1 and len(text) >= TELLING:
            self.documents[text] = (passage.evidence.name, passage.evidence.version)

    def ended(self) -> None:
        if self._caller:
            self.before = self._caller.everything().edges

    def exact(self, leaf: Any) -> bool:
        """Whether the runtime already knows where this part of an argument came from."""
        return isinstance(leaf, Evidence | Passage) or (isinstance(leaf, str) and leaf in self.documents)

    def place(self, identity: str) -> str:
        """Tells apart the traces that one function starts, so that they do not supersede each other."""
        if self._caller and identity not in self._places:
            job = self._caller.job
            self._places[identity] = f"{job.recorder.row.key} {job.next_sample(identity)}"
        return self._places.get(identity, "")

    def results_in(self, value: Any, displaced: Callable[[], set[str]], outermost: bool) -> Edges:
        """The earlier results that a value holds. Those of other traces count only in the trace's own input."""
        origins = self._origins
        hidden = self.made if outermost else origins.traced
        found = origins.by_content(value, lambda: displaced() | hidden).get("judgments", ())
        return frozenset(Edge(id, ASSUMED) for id, _ in found)

    def recorded(self, result: str | None, value: Any, given: Any, grounds: Edges) -> None:
        self.after = frozenset({Edge(result, ASSUMED)}) if result else grounds
        if result and not self._caller:
            self._origins.traced.add(result)
            self._origins.note(result, _without(value, {leaf for leaf in codec.leaves(given) if type(leaf) is str}))

    def hand_back(self) -> None:
        """What the function that ran the framework does next depends on the trace."""
        if self._caller and self._caller.call.open:
            self._caller.see(Traced(None, self.after))


def _without(value: Any, given: set[str]) -> Any:
    """A graph's final state repeats its input, which is not something that the graph made."""
    if isinstance(value, dict):
        return {key: _without(item, given) for key, item in value.items()}
    if isinstance(value, list):
        return [_without(item, given) for item in value]
    # Its short words are mostly the framework's own, such as a message's "type".
    return None if isinstance(value, str) and (value in given or len(value) < TELLING) else value
