"""One call of a Python function, and what it has seen so far."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any, Unpack

from axon_nb import threads
from axon_nb.dataflow.caller import Caller
from axon_nb.dataflow.exact import Grounds
from axon_nb.dataflow.feeds import UNKNOWN, Feed
from axon_nb.errors import Insufficient
from axon_nb.records import Evidence, Kind, Passage, digest, shorten, text_of
from axon_nb.results.views import Judgment, value_of
from axon_nb.runtime.functions import RUNTIME, Function
from axon_nb.runtime.python import replay
from axon_nb.runtime.python.body import FEW, Body
from axon_nb.runtime.python.context import Inside, current
from axon_nb.runtime.python.sites import Written
from axon_nb.runtime.record.admit import TRACKED, Admission, import_judgment, place_of
from axon_nb.runtime.record.call import Call, Cancelled
from axon_nb.runtime.record.job import CannotRedo, Job
from axon_nb.runtime.record.recorder import UNBOUNDED
from axon_nb.storage.payloads import NodeDetail, NodeKind
from axon_nb.values import codec
from axon_nb.values.traced import (
    ASSUMED,
    COMPLETED,
    INSUFFICIENT,
    NONE,
    SHOWN,
    Edges,
    Traced,
    assumed,
    control,
    inherit,
    lacking,
    of_evidence,
    union,
)

COMPUTED = Kind.COMPUTED.value
_SCALARS = (str, int, float)
_PLACING = (Evidence, Passage)


def running() -> Frame | None:
    """The recorded call that this code is inside."""
    frame = current.get()
    if frame and frame.job.recorder.row.status == "cancelled":
        raise Cancelled
    return frame if frame and frame.call.open else None


def refuse_in_a_repair() -> None:
    """A grid's rows and a report's sentences are runs of their own, which would count before the repair is applied."""
    if (frame := running()) and frame.job.redo:
        raise CannotRedo("It makes or updates a grid or a report.")


def label(job: Job, name: str, arguments: Iterable[Traced]) -> str:
    """A call's place under its caller. Naming its evidence keeps it in place when a sibling drops out."""
    keys = []
    for traced in arguments:
        if isinstance(traced.value, Judgment):
            keys.append("#" + digest(place_of(job.ledger, traced.value.id))[:8])
        elif isinstance(traced.value, _PLACING) or traced.key[:1] == "@":
            keys.append(traced.identity())
    if not keys:
        return name
    names = dict.fromkeys(key.removeprefix("@") for key in keys)
    return f"{name}[{shorten(','.join(names), 200)}]"


class Frame:
    def __init__(
        self,
        job: Job,
        call: Call,
        function: Function,
        arguments: dict[str, Traced],
        control: Edges,
        memory: dict[str, Traced],
        *,
        detach: bool = False,
        caller: Caller | None = None,
    ) -> None:
        self.job, self.call, self.function, self.control, self.memory = job, call, function, control, memory
        self.arguments = call.inputs = arguments
        self.values: dict[str, Any] = {}
        # By the object's id: parameters, to recognise one handed on unchanged, and results, for `given`.
        self._parameters: dict[int, tuple[Any, str, Traced]] = {}
        self._results: dict[int, tuple[Any, str, Traced]] = {}
        encoded = {}
        for name, traced in arguments.items():
            value = self.values[name] = codec.detach(traced.value) if detach else traced.value
            encoded[name] = codec.encode(value)
            self._parameters[id(value)] = (value, encoded[name], traced)
        self.question = digest(f"{function.name}\0{encoded}")
        self.opaque = codec.OPAQUE in "".join(encoded.values())
        self.own = union(arguments.values()) | control
        self.result: Traced | None = None
        self._lock = threading.Lock()
        self._seen: set[Any] = set()  # edges, beyond its own
        self._context: Edges = NONE  # what a plain value is assumed to come from, as last worked out
        self._unplaced: Edges = NONE
        self.cache_key: str | None = None
        self._outer: Edges | None = None
        self._fresh = set(self.own)  # edges that `_context` lacks
        self._received: list[Traced] = list(arguments.values())
        self._read: dict[Passage, None] = {}
        self._caller, self._above = caller, None if caller else current.get()
        self._body: Body | None = None  # most functions only ask, and need no data flow of their own

    @property
    def body(self) -> Body:
        if self._body is None:
            if self._above and self._above.job.recorder is self.job.recorder:  # by way of a flow or a model
                self._caller = self._above.body.called("")
            with self._lock:
                self._body = self._body or Body(
                    self.job, self.function, self.arguments, self.values, self._caller, self.everything
                )
        return self._body

    # What it has seen

    def see(self, traced: Traced) -> None:
        with self._lock:
            self._seen |= traced.edges
            self._fresh |= traced.edges
            self._received.append(traced)

    def see_unplaced(self, edges: Edges) -> None:
        """Another framework has handed it something, by a road that its source does not show."""
        self.see(Traced(None, edges))
        with self._lock:
            self._unplaced = self.job.recorder.junction(self._unplaced | edges, ASSUMED, least=FEW)

    def receive(self, traced: Traced, *, exact: bool = False) -> Any:
        """The value of a call that it made. An `exact` one, and its elements, keep their grounds when handed on."""
        self.see(traced)
        if traced.missing:
            raise Insufficient(f"Nothing to stand on: {traced.note.rstrip('.')}.")
        self._results[id(traced.value)] = (traced.value, codec.encode(traced.value), traced)
        for part in (traced, *traced.elements()) if exact else ():
            self._parameters[id(part.value)] = (part.value, codec.encode(part.value), part)
        return traced.value

    def read(self, what: Evidence | Passage) -> None:
        """Its code read some evidence, perhaps from a global or from `self`."""
        evidence = what if isinstance(what, Evidence) else what.evidence
        if not self.call.open:
            evidence._on_read(what)
        elif (evidence.name, evidence.version) in self.job.ledger.sources:
            if evidence.name in self.job.ledger.state.withdrawn:
                self.receive(Admission(self.job.ledger, unwrap=False)(evidence))
            traced = of_evidence(what)
            self._read[what if isinstance(what, Passage) else Passage(what, 0, len(text_of(what)))] = None
            if not traced.edges <= self.own:
                self.see(traced)
            self.body.called("text").note(self.body.event(traced, text_of(what)))

    def look_at(self, judgment: str, value: Any) -> Any:
        """Its code reads a judgment's value. A repair gives it the repaired one, though that is not applied yet."""
        ledger, redo = self.job.ledger, self.job.redo
        if redo and redo.revision and (latest := redo.follow(judgment)) != judgment:
            old = ledger.judgment(judgment)
            if not latest or value is UNKNOWN or {old.outcome, ledger.judgment(latest).outcome} != {COMPLETED}:
                raise CannotRedo(f"It reads {old.step}, which is being repaired. Apply this repair, and repair again.")
            judgment, value = latest, value_of(self.job.reader.judgment(latest))
        traced = import_judgment(self.job.ledger, judgment)
        if not traced.edges <= self.own:
            self.job.recorder.use([judgment])
            self.see(traced)
        if self.job.ledger.state.withdrawn and judgment in self.job.ledger.standing.tainted:
            self.receive(traced)
        self.body.called("value").note(self.body.event(traced, value))
        return value

    def lately_read(self) -> list[Passage]:
        """The evidence that its next prompt may well contain. Old reads are forgotten, to keep a long loop linear."""
        with self._lock:
            read = list(self._read)
            self._read = dict.fromkeys(read[-FEW:])
        return read

    def everything(self) -> Traced:
        """The grounds of a value that we cannot trace."""
        with self._lock:
            if self._fresh:
                self._context = self.job.recorder.junction(
                    self._context | assumed(frozenset(self._fresh)), ASSUMED, least=FEW
                )
                self._fresh = set()
            return Traced(None, self._context)

    def _known(self, value: Any, results: bool) -> Traced | None:
        """The grounds of an object that it was given and has not changed."""
        found = self._parameters.get(id(value)) or (self._results.get(id(value)) if results else None)
        # Small numbers, flags and single characters are shared objects, so identity says nothing of them.
        if not found or value is None or isinstance(value, int) or (isinstance(value, str) and len(value) < 2):
            return None
        _, encoded, traced = found
        unchanged = type(value) is str or (codec.OPAQUE not in encoded and codec.encode(value) == encoded)
        return traced._replace(value=value) if unchanged else None

    def flow_into(self, caller: Caller | None, argument: Feed | None, value: Any) -> Edges:
        """What its source says that a value comes from."""
        if caller and argument is not None:
            edges = self._edges_of(caller.grounds(argument, value), value)
        else:
            edges = NONE if self.body.is_handles(value) else self.everything().edges
        return edges | self._unplaced if self._unplaced and not codec.quoted(value) else edges

    def plainly_asked(self, frame: FrameType) -> Edges | None:
        """What feeds the question of a function that does nothing but ask one. None for any other function."""
        names = self.function.asks
        if names is None or self._body or frame.f_code is not self.function.body.__code__:
            return None
        given = [self.arguments.get(name) for name in names]
        return None if None in given else union(filter(None, given))

    def _edges_of(self, grounds: Grounds, value: Any = None) -> Edges:
        if not (grounds.things or grounds.rest):
            return NONE
        edges = self.body.edges(grounds, value)
        with self._lock:  # what came from outside is new to it
            new = edges - self._seen - self.own
            self._seen.update([edge for edge in new if (edge.on, SHOWN, edge.version) not in self.own])
        return edges

    def decided(self, caller: Caller | None) -> Edges:
        """What decided that it makes a call."""
        if caller is None or not (caller.memory.control or caller.chosen or len(caller.steps) > 1):
            return self.control
        return self.control | control(self._edges_of(caller.control()))

    def trace(self, value: Any, edges: Edges = NONE, *, results: bool = False, unwrap: bool = False) -> Traced:
        """Something that it hands to a call. With `results`, it names its earlier results on purpose."""

        def plain(part: Any) -> Traced:
            return self._known(part, results) or Traced(part, self.everything().edges if results else NONE)

        if isinstance(value, _SCALARS):
            traced = plain(value) if results or id(value) in self._parameters else Traced(value, edges)
            if traced.edges is edges:
                return traced
        else:
            admission = Admission(self.job.ledger, plain, unwrap=unwrap)
            traced = admission(value)
            self.job.recorder.use(admission.uses)
            # A list or a passage that was handed on keeps the grounds it came with, such as a source's absence.
            if not isinstance(value, Judgment) and not traced.missing and (before := self._known(value, results)):
                traced = before if codec.encode(traced.value) == codec.encode(value) else traced.under(before.edges)
        if not (edges and traced.edges):
            return traced.under(edges)
        has = {edge.on for edge in traced.edges}
        return traced.under(frozenset(edge for edge in edges if edge.on not in has))

    def given(self, values: Mapping[str, Any], written: Written | None, *, unwrap: bool = False) -> dict[str, Traced]:
        """The arguments of a call that it makes."""
        caller = written and written.caller
        given = {}
        for name, value in values.items():
            edges = self.flow_into(caller, written and written.argument(name), value)
            given[name] = self.trace(value, edges, unwrap=unwrap)
        return given

    # Running it

    @staticmethod
    def under(
        job: Job,
        parent: Call | None,
        function: Function,
        arguments: dict[str, Traced],
        control: Edges,
        memory: dict[str, Traced],
        *,
        detach: bool = False,
        caller: Caller | None = None,
        **detail: Unpack[NodeDetail],
    ) -> Frame:
        kind: NodeKind = "function" if function.agentic else "tool"
        name = function.name
        call = job.recorder.start(parent, kind, name, label=label(job, name, arguments.values()), flow=name, **detail)
        return Frame(job, call, function, arguments, control, memory, detach=detach, caller=caller)

    def child(self, function: Function, values: Mapping[str, Any], written: Written | None) -> Frame:
        arguments, caller = self.given(values, written), written and written.caller
        return Frame.under(self.job, self.call, function, arguments, self.decided(caller), self.memory, caller=caller)

    @staticmethod
    def apply(
        job: Job, parent: Call, function: Function, named: dict[str, Traced], control: Edges, memory: dict[str, Traced]
    ) -> Traced:
        """A flow applies an agentic function."""
        return Frame.under(job, parent, function, named, control, memory, detach=True).run()

    def settled(self) -> Traced | None:
        """Its result, if there is no need to call it."""
        recorder = self.job.recorder
        override = recorder.override(self.call)
        if "value" in override:
            return self.job.forked(self.call, codec.decode(override["value"], self.job.ledger.evidence), self.control)
        if lack := lacking(list(self.arguments.values())):
            return recorder.pass_over(self.call, lack, self.own, calls=UNBOUNDED if self.function.agentic else 0)
        if not self.function.agentic and recorder.decided(self.call, self.question, self.own):
            return recorder.judge(self.call, None, Kind.COMPUTED.value, self.question, self.own)
        return None

    def run(self) -> Traced:
        with self.call:
            try:
                self.result = self.settled() or self._judged(
                    self._invoke() if self.function.agentic else self.call_tool()
                )
            except Insufficient as lack:
                self.result = self.insufficient(lack)
        return self.result

    async def run_async(self) -> Traced:
        with self.call:
            try:
                if (traced := self.settled()) is None:
                    found, value = (False, None) if self.function.agentic else replay.recorded(self, effects=False)
                    if not found:
                        with Inside(self):
                            value = self._cached(await self._call_async())
                    traced = self._judged(value)
            except Insufficient as lack:
                traced = self.insufficient(lack)
        self.result = traced
        return traced

    def _call(self) -> Any:
        caller = self._caller or self.job.caller
        if self.function.variable and caller and caller.name != self.function.called:  # it was looked up by its name
            self.control |= control(self._edges_of(Grounds({}, self.body.inherited(self.function.variable))))
        return self.function.call(
            {**self.values, RUNTIME: python_runtime.Runtime(self)} if self.function.takes_runtime else {**self.values}
        )

    async def _call_async(self) -> Any:
        coroutine = self._call()
        if self.function.asks is None and len(roots := self.body.roots) > 1:  # its tasks cannot see it on their stacks
            roots[1].frame = getattr(coroutine, "cr_frame", None)
        return await coroutine

    def _invoke(self) -> Any:
        with Inside(self):
            return threads.complete(self._call_async()) if self.function.is_async else self._call()

    def call_tool(self, effects: bool = False) -> Any:
        found, value = replay.recorded(self, effects)
        return value if found else self._cached(self._invoke())

    def _cached(self, value: Any) -> Any:
        # One that read evidence or results of its own is not fixed by its arguments.
        if self.function.cache and not (self._seen or self._finish(value)):
            replay.cache(self, value)
        return value

    def _finish(self, value: Any) -> Edges:
        """What its result takes from the variables outside it."""
        if self._outer is None:
            is_plain = self.function.agentic and self.function.asks is not None and self._body is None
            self._outer = NONE if is_plain else self.body.outer_edges(value)
        return self._outer

    def _has_changed_its_callers(self) -> bool:
        """Then its recorded result cannot stand in for the call."""
        if self._body and self._body.has_changed_a_local:
            return True
        given = self._parameters.values() if self._caller and not self.function.agentic else ()
        return any(type(value) is not str and codec.encode(value) != encoded for value, encoded, _ in given)

    def edges(self) -> Edges:
        with self._lock:
            return self.own | self._seen

    def returned(self, value: Any) -> Traced:
        """What it returned depends on all that it saw, and inherits the citations."""
        if outer := self._finish(value):
            self.see(Traced(None, outer))
        # If it made calls or read evidence of its own, its arguments alone do not fix its result.
        if self._seen or self._has_changed_its_callers():
            self.call.detail["replayable"] = False
        found = self._results.get(id(value))
        sources = [found[2]] if found and not isinstance(value, int) else self._received
        quoted: list[Traced] = []
        if type(value) is not str and any(isinstance(leaf, TRACKED) for leaf in codec.leaves(value)):
            # Evidence that it fetched itself is a ground too, and drops out if it is withdrawn.
            admission = Admission(self.job.ledger, unwrap=False)
            admitted = admission(value)
            self.job.recorder.use(admission.uses)
            self.see(admitted._replace(edges=admitted.edges - self.own))
            if admitted.missing:
                raise Insufficient(admitted.note)
            value, quoted = admitted.value, [admitted]
        vouched = any(traced.vouched for traced in sources)
        return Traced(value, self.edges(), inherit(quoted or sources), vouched=vouched)

    def _judged(self, value: Any) -> Traced:
        traced = self.returned(value)
        calls = UNBOUNDED if self.function.agentic else 0  # Python may take another path next time
        made = self.job.recorder.judge(
            self.call, traced.value, COMPUTED, self.question, traced.edges, traced.cites, calls=calls
        )
        return made._replace(vouched=True) if traced.vouched else made

    def insufficient(self, lack: Insufficient) -> Traced:
        note = str(lack).removeprefix("Nothing to stand on: ")
        calls = UNBOUNDED if self.function.agentic else 0
        return self.job.recorder.pass_over(
            self.call, Traced(None, missing=INSUFFICIENT, note=note), self.edges(), calls=calls
        )


from axon_nb.runtime.python import exec as python_runtime  # noqa: E402  a frame hands out a runtime, which makes frames
