"""An OpenTelemetry span processor that records each OpenInference or GenAI trace when its outermost span ends."""

from __future__ import annotations

import sys
import threading
import time
import warnings
from asyncio import CancelledError
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any

from axon_nb.errors import AxonError, StoreError
from axon_nb.interop.traces import twins
from axon_nb.interop.traces.genai import recognised, translate
from axon_nb.interop.traces.joining import Live, origin_of
from axon_nb.interop.traces.recording import IMPORT, Importer
from axon_nb.interop.traces.spans import KIND, UNREAD, Span, SpanEvent
from axon_nb.runtime.engine import Engine
from axon_nb.storage.ledger import RUNNING
from axon_nb.storage.payloads import Origin
from axon_nb.storage.rows import Row, RunRow

try:
    from opentelemetry.context import Context
    from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
    from opentelemetry.trace import StatusCode, get_current_span
except ImportError:
    raise AxonError('The span processor needs the extra "otel": pip install "axon-nb[otel]".') from None


@dataclass(eq=False)
class Pending:
    """A trace that has not been recorded yet."""

    id: str
    live: Live
    open: dict[str, ReadableSpan] = field(default_factory=dict)
    outermost: set[str] = field(default_factory=set)  # those of `open` whose parent is not in this process
    ended: dict[str, Span] = field(default_factory=dict)
    framework: bool = False  # a span that follows a convention has started in it
    own: set[str] = field(default_factory=set)  # spans that began while one of the session's models was asked


class AxonSpanProcessor(SpanProcessor):
    """Add it to a `TracerProvider`. A trace that could not be recorded is kept, and `force_flush` tries it again."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._importer = engine, Importer(engine)
        self._lock = threading.Lock()
        self._pending: dict[str, Pending] = {}
        self._failed: list[Pending] = []
        self._lone: list[tuple[Pending, Span]] = []  # lone requests that an open trace may turn out to hold
        self._calls: dict[str, list[tuple[Pending, Span]]] = {}  # by the id of a run that is going on
        self._stopped = False
        # Replaced, not changed, because another thread may be going through the list.
        engine.ledger.listeners = [*engine.ledger.listeners, self._hear]
        engine.outside.append(self._origin_of)

    def on_start(self, span: ReadableSpan, parent_context: Context | None = None) -> None:
        if self._stopped:
            return
        trace_id, id, parent = _ids(span)
        with self._lock:
            trace = self._trace(trace_id)
            if parent not in trace.open and parent not in trace.ended:
                trace.outermost.add(id)
            trace.open[id] = span
            before = trace.framework
            # LangChain's instrumentor sets a span's attributes only when it ends.
            trace.framework |= _scope(span).startswith("openinference") or recognised(span.attributes or {})
            if _asking_a_model():
                trace.own.add(id)
        if trace.framework and not before and id not in trace.own:
            trace.live.started()

    def on_end(self, span: ReadableSpan) -> None:
        if self._stopped:
            return
        ended = _convert(span)
        with self._lock:
            trace = self._trace(ended.trace)
            trace.open.pop(ended.id, None)
            trace.outermost.discard(ended.id)
            # The step that asked has recorded this request already.
            trace.ended[ended.id] = twins.blank(ended) if ended.kind == "LLM" and ended.id in trace.own else ended
            trace.framework |= ended.conventional
            if complete := not trace.outermost:
                del self._pending[trace.id]
                due = self._due(trace)
        if complete:
            self._record_all(due)
        elif (documents := ended.documents()[0]) and not self._engine.closed:
            # Now, so that a function that is handed one of them is recorded with an exact edge.
            try:
                with self._engine.ledger.exclusive():
                    found = [self._importer.recogniser.admit(document) for document in documents]
            except StoreError:
                return  # recording the trace admits them again, and reports the failure if it lasts
            for document, retrieved in zip(documents, found, strict=True):
                trace.live.retrieved(document.text, retrieved)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """Try the traces that could not be recorded again, and raise if one still cannot. Open traces stay open."""
        with self._lock:
            failed, self._failed = self._failed, []
        self._record_all(failed)
        return True

    def shutdown(self) -> None:
        """Record the traces that are still open, as cancelled, and stop."""
        with self._lock:
            self._stopped = True
            traces = [*self._failed, *(trace for trace, _ in self._lone), *self._pending.values()]
            self._failed, self._lone, self._pending = [], [], {}
        ledger = self._engine.ledger
        ledger.listeners = [listener for listener in ledger.listeners if listener != self._hear]
        for trace in traces:
            for id, span in trace.open.items() if trace.outermost else ():
                attributes = {KIND: "CHAIN"} if trace.framework else {}
                trace.ended[id] = _cut_short(_convert(span), attributes)
        self._record_all(traces)

    def _trace(self, id: str) -> Pending:
        if id not in self._pending:
            self._pending[id] = Pending(id, Live(self._engine))
        return self._pending[id]

    def _due(self, trace: Pending) -> list[Pending]:
        """The traces to record now that this one has ended. A lone request waits for those that were open around it."""
        spans = twins.merged(list(trace.ended.values()))
        root = min(spans, key=lambda span: (span.start, -span.end))
        due, waiting = [], []
        for lone, request in self._lone:
            hosts = twins.may_host(root, request) and any(span.conventional for span in spans)
            sure = not (self._open_around(request) or twins.lone_request(spans))
            if hosts and (sure or twins.has_twin(spans, request)):
                trace.ended[request.id] = twins.adopted(spans, request)
            elif self._open_around(request):
                waiting.append((lone, request))
            else:
                due.append(lone)
        self._lone = waiting
        if (alone := twins.lone_request(spans)) and self._open_around(alone):
            self._lone.append((trace, alone))
            return due
        return [*due, trace]

    def _open_around(self, request: Span) -> bool:
        roots = [trace.open[id] for trace in self._pending.values() if trace.framework for id in trace.outermost]
        return any(_scope(root) != request.scope and (root.start_time or 0) <= request.start for root in roots)

    def _record_all(self, traces: Sequence[Pending]) -> None:
        errors = []
        for trace in traces:
            try:
                self._record(trace)
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _record(self, trace: Pending) -> None:
        spans = twins.merged(list(trace.ended.values()))
        if not any(span.conventional for span in spans):
            if any(span.kind == UNREAD for span in spans):
                warnings.warn("A trace holds text but follows no known convention, and was left out.", stacklevel=2)
            return
        if self._engine.closed:
            # A provider cannot drop a processor, so this must not break the program that goes on using it.
            warnings.warn("A trace was not recorded, because its span processor's session is closed.", stacklevel=2)
            return
        try:
            trace.live.ended()
            self._importer.record(spans, trace.live)
        except BaseException as error:
            with self._lock:
                self._failed.append(trace)
            # The SDK and LangChain catch what is raised here and only log it.
            warnings.warn(f"Trace {trace.id} was not recorded: {error} force_flush() tries again.", stacklevel=2)
            raise
        trace.live.hand_back()
        self._engine.ledger.settle()

    # Runs of the session's own functions and flows that start inside a span

    def _origin_of(self, value: Any, excluded: Callable[[], set[str]]) -> Origin:
        enclosing = [trace.live for trace, _ in self._enclosing()]
        return origin_of(value, excluded, enclosing, self._importer.answers)

    def _enclosing(self) -> list[tuple[Pending, str | None]]:
        """The trace and span that this code runs in. On a thread without that context it could be any open trace."""
        if not self._pending:
            return []
        current = [get_current_span()]
        if langchain := sys.modules.get("openinference.instrumentation.langchain"):
            current.append(langchain.get_current_span())  # it does not make its spans current
        contexts = [span.get_span_context() for span in current if span]
        with self._lock:
            inside = [
                (trace.open[id].start_time or 0, id, trace)
                for context in contexts
                if (trace := self._pending.get(f"{context.trace_id:032x}"))
                and trace.framework
                and (id := f"{context.span_id:016x}") in trace.open
            ]
            if inside:
                # Two frameworks, one inside the other, may each have a trace of their own.
                return list({trace: id for _, id, trace in sorted(inside, key=lambda found: found[0])}.items())
            return [(trace, None) for trace in self._pending.values() if trace.framework]

    def _hear(self, rows: Sequence[Row]) -> None:
        for row in rows:
            if type(row) is not RunRow or row.kind == IMPORT or row.writer != self._engine.ledger.writer:
                continue
            now = time.time_ns()
            if row.status != RUNNING:
                for trace, call in self._calls.pop(row.id, ()):
                    with self._lock:
                        trace.ended[call.id] = replace(call, end=now)
                    if call.parent is not None:
                        trace.live.enclosed.append(row.id)
            elif not row.revision and (enclosing := self._enclosing()):
                self._calls[row.id] = [
                    (trace, Span(trace.id, row.id, parent, row.flow, now, now, run=row.id))
                    for trace, parent in enclosing
                ]


def _ids(span: ReadableSpan) -> tuple[str, str, str | None]:
    context = span.context
    assert context is not None  # the SDK gives every span one
    return f"{context.trace_id:032x}", f"{context.span_id:016x}", f"{span.parent.span_id:016x}" if span.parent else None


def _scope(span: ReadableSpan) -> str:
    return span.instrumentation_scope.name if span.instrumentation_scope else ""


def _asking_a_model() -> bool:
    """An instrumentor of a provider's SDK also sees the session's own requests, on whichever thread they are made."""
    frame: FrameType | None = sys._getframe()
    while frame and not str(frame.f_globals.get("__name__")).startswith("axon_nb.models."):
        frame = frame.f_back
    return frame is not None


def _convert(span: ReadableSpan) -> Span:
    events = [SpanEvent(event.name, dict(event.attributes or {})) for event in span.events]
    trace, id, parent = _ids(span)
    now = time.time_ns()
    start = span.start_time or now
    converted = Span(
        trace=trace,
        id=id,
        parent=parent,
        scope=_scope(span),
        name=str(span.name),
        start=start,
        end=max(span.end_time or now, start),
        attributes=translate(dict(span.attributes or {}), events),
        failed=span.status.status_code is StatusCode.ERROR,
        message=span.status.description or "",
        events=events,
        dropped=span.dropped_attributes,
    )
    # The SDK leaves the status unset when an interrupt passes through a span.
    if span.status.status_code is StatusCode.UNSET and isinstance(sys.exception(), KeyboardInterrupt | CancelledError):
        return _cut_short(converted, {})
    return converted


def _cut_short(span: Span, defaults: dict[str, str]) -> Span:
    attributes = {**defaults, **span.attributes}
    return replace(
        span, attributes=attributes, failed=True, events=[SpanEvent("exception", {"exception.type": "CancelledError"})]
    )
