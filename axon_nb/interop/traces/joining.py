"""A trace that runs in this process, and the values that pass between it and the session's own calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from axon_nb.dataflow.feeds import MADE, NOTHING, SHAPE, VERY
from axon_nb.interop.traces.answers import Answer, Answers
from axon_nb.interop.traces.recognition import TELLING, Retrieved
from axon_nb.records import Edge, Evidence, Passage, text_of
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.python.frames import running
from axon_nb.storage.payloads import Origin
from axon_nb.values import codec
from axon_nb.values.traced import ASSUMED, NONE, Edges


def origin_of(value: Any, excluded: Callable[[], set[str]], enclosing: Sequence[Live], answers: Answers) -> Origin:
    """What traces say of an argument of the session's own call.

    Inside a trace, the same text in an earlier trace is a coincidence: a graph that is run again retrieves the same
    documents and often gets the same replies. There the trace itself supplies the edges.
    """
    if enclosing:
        texts = [leaf for leaf in codec.leaves(value) if isinstance(leaf, str)]
        documents = [live.documents[text] for live in enclosing for text in texts if text in live.documents]
        return Origin(sources=list(dict.fromkeys(documents))) if documents else Origin()

    def counts(answer: Answer) -> bool:
        return answer.run.kind == "import" and answer.judgment not in excluded()

    repeated, origin = answers.repeated_in(value, counts), Origin()
    if repeated.judgments:
        origin["judgments"] = [(id, ()) for id in repeated.judgments]
    if not repeated.complete:
        origin["unknown"] = True
    return origin


class Live:
    def __init__(self, engine: Engine) -> None:
        self._reader = engine.reader
        frame = running()
        # The recorded function that runs the framework, if one does.
        self._caller = frame if frame and frame.job.ledger is engine.ledger else None
        self._python = engine.python
        self.fed_by: list[str] = []  # the judgments that the code which began it had made its input from
        self._places: dict[str, str] = {}
        self._result: str | None = None
        self.documents: dict[str, tuple[str, int]] = {}  # retrieved text -> the one source that it stands in verbatim
        self.enclosed: list[str] = []  # runs that surely started inside it
        self.before: Edges = NONE  # what the caller had seen
        self.after: Edges = NONE

    @property
    def has_caller(self) -> bool:
        return self._caller is not None

    def started(self) -> None:
        """The user's call of the framework is on the stack, so its source says which results feed it."""
        if self._caller:
            return
        caller = self._python.called("")
        given = caller.memory.opened(NOTHING.union(*(call.all() for call, _ in caller.memory.calls)), deep=True)
        # Only the results in its arguments count, since the trace tells what it did with them.
        results = frozenset(strand for strand in given if strand.use in (MADE, VERY, SHAPE))
        for feed in (caller.grounds(results), caller.control()):
            origin = self._python.origin_of(feed)
            self.fed_by += [id for id, _ in origin.get("judgments", ())]
            self.fed_by += [id for _, id, _ in origin.get("things", ())]

    def retrieved(self, text: str, found: Retrieved) -> None:
        if self._caller:
            self._caller.see_unplaced(frozenset(edge._replace(role=ASSUMED) for edge in found.edges))
        if (passage := found.passage) and text_of(passage) == text and len(found.edges) == 1 and len(text) >= TELLING:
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

    def recorded(self, result: str | None, grounds: Edges) -> None:
        self._result = result
        self.after = frozenset({Edge(result, ASSUMED)}) if result else grounds

    def hand_back(self) -> None:
        """What the code that ran the framework does next depends on the trace."""
        if self._caller:
            if self._caller.call.open:
                self._caller.see_unplaced(self.after)
        elif self._result:
            self._reader.on_read(self._result, None)  # the object that the framework returns is out of our sight
