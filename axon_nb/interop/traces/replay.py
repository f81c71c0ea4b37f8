"""Writing one trace's nodes and judgments, with the edges that its timing allows.

A span is assumed to depend on everything that had ended by the time it ended, or, for a model or a retriever, by the
time it was called. The one exception is LangGraph's parallel nodes, which do not see each other.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from axon_nb.interop.traces.recognition import Recogniser, Retrieved
from axon_nb.interop.traces.redaction import Redactor
from axon_nb.interop.traces.spans import CALL, Span
from axon_nb.interop.traces.timeline import Placed, moments
from axon_nb.lineage.graph import SOFT, UNKNOWN
from axon_nb.records import Edge, Kind, Outcome, Passage, digest, shorten
from axon_nb.results.views import judgments_of
from axon_nb.runtime.record.recorder import Call, Recorder, identify, value_columns
from axon_nb.storage.ledger import Ledger, new_id
from axon_nb.storage.payloads import NodeDetail, NodeKind
from axon_nb.storage.rows import Cite, JudgmentRow, ReplyRow, Row
from axon_nb.values import codec
from axon_nb.values.traced import ASSUMED, COMPLETED, NONE, Edges, cite

FEW = 5  # more edges than this become one junction, so that they grow linearly in a long trace
NODE_KINDS: dict[str, NodeKind] = {"RETRIEVER": "find", "RERANKER": "find", "TOOL": "tool", CALL: "call"}
ASKED_ONCE = ("LLM", "RETRIEVER", "EMBEDDING")  # others may be streaming, and take input until they end
UNTRACED: Edges = frozenset({Edge(UNKNOWN, ASSUMED)})


class Lane:
    """What has happened so far, as far as the spans in it can know."""

    def __init__(self, recorder: Recorder, edges: Edges) -> None:
        self._recorder, self._edges = recorder, edges
        self._seen: set[Edge] = set()
        self._fresh: set[Edge] = set()

    def add(self, edges: Edges) -> None:
        self._fresh |= edges - self._seen
        self._seen |= edges

    def edges(self) -> Edges:
        if self._fresh:
            self._edges = self._recorder.junction(self._edges | self._fresh, ASSUMED, least=FEW)
            self._fresh = set()
        return self._edges


@dataclass
class Open:
    call: Call
    lane: Lane
    given: Any  # its input; for a model, the prompt
    edges: Edges  # those that are known when it starts


class Replay:
    def __init__(
        self,
        recorder: Recorder,
        recogniser: Recogniser,
        redactor: Redactor,
        results_in: Callable[[str], Edges],
        exact: Callable[[Any], bool],
    ) -> None:
        """`results_in` finds earlier results in a prompt. `exact` says if a call's argument has its own edges."""
        self._recorder, self._ledger = recorder, recorder.ledger
        self._recogniser, self._redactor, self._results_in, self._exact = recogniser, redactor, results_in, exact
        self._open: dict[Placed, Open] = {}
        self._lanes: dict[tuple[Placed, str], Lane] = {}
        self._steps: dict[tuple[Placed, int], Edges] = {}  # what the nodes of one LangGraph step start from
        self._retrieved: dict[Placed, tuple[list[Retrieved], bool]] = {}
        self._repeated: dict[str, Edges] = {}
        self._joined: set[str] = set()
        self.result: str | None = None
        self.models: dict[str, None] = {}

    def play(self, root: Placed, before: Edges) -> Edges:
        """Record it all. Returns what anything that follows the trace depends on."""
        order = list(moments(root))
        admit = cache(self._recogniser.admit)
        # Documents first, so that the sources are the same the first time and when the trace is made again.
        for placed, starts in order:
            if not starts:
                documents, complete = placed.span.documents()
                if documents or placed.span.kind == "RETRIEVER":
                    self._retrieved[placed] = [admit(one) for one in documents], complete
        lane = Lane(self._recorder, before)
        for placed, starts in order:
            if starts:
                self._start(placed, lane)
            else:
                self._end(placed)
        return lane.edges()

    def _lane(self, placed: Placed, parent: Placed) -> Lane:
        outer, branch = self._open[parent].lane, placed.span.branch
        if branch is None or placed.adopted or branch == parent.span.branch:
            return outer
        if (parent, branch.task) not in self._lanes:
            if (parent, branch.step) not in self._steps:
                self._steps[parent, branch.step] = outer.edges()
            self._lanes[parent, branch.task] = Lane(self._recorder, self._steps[parent, branch.step])
        return self._lanes[parent, branch.task]

    def _start(self, placed: Placed, outermost: Lane) -> None:
        span, parent = placed.span, placed.parent
        lane = self._lane(placed, parent) if parent else outermost
        # Where two instrumentors wrap one request, the inner span is the request.
        asks = span.kind == "LLM" and not any(child.span.kind == "LLM" for child in placed.children)
        name = title(span, self._redactor)
        detail = NodeDetail(run=span.run) if span.run else NodeDetail(span=span.id, span_kind=shorten(span.kind, 30))
        call = self._recorder.start(
            self._open[parent].call if parent else None,
            "ask" if asks else NODE_KINDS.get(span.kind, "span" if parent else "flow"),
            name,
            label=re.sub(r"[/\[\]]", " ", name),
            step=f"{name} arguments" if span.run else None,
            at=micros(span.start),
            **detail,
        )
        if span.run:
            ledger = self._ledger
            given = codec.decode(ledger.unpiece(ledger.runs[span.run].arguments), ledger.evidence, Reference)
        elif span.kind == "LLM":
            given = codec.as_text(self._redactor.value(span.prompt()))
        else:
            given = self._redactor.value(span.input)
        edges = self._sources_in(given) | (self._results_in(given) if asks else NONE)
        if placed.children:
            lane.add(edges)
        if span.run or span.kind in ASKED_ONCE:
            edges |= lane.edges()
        self._open[placed] = Open(call, lane, given, edges)

    def _end(self, placed: Placed) -> None:
        span, opened = placed.span, self._open.pop(placed)
        if span.run:
            made = self._join(span, span.run, opened)
        else:
            if placed.children or span.kind not in ASKED_ONCE:
                opened.edges |= opened.lane.edges()
            made = self._conclude(placed, opened)
        opened.lane.add(made)
        if placed.parent:
            self._open[placed.parent].lane.add(made)

    def _conclude(self, placed: Placed, opened: Open) -> Edges:
        span, call, edges = placed.span, opened.call, opened.edges
        kind, cites = Kind.COMPUTED, []
        value: Any
        if span.kind == "LLM":
            value, kind = codec.as_text(self._redactor.value(span.reply())), Kind.INFERENCE
            if call.row.kind == "ask":
                self._reply(span, call, opened.given, value)
        else:
            value = self._redactor.value(span.output)
        if placed in self._retrieved:
            passages, found = self._evidence(call, *self._retrieved.pop(placed))
            edges |= found
            cites = [cite(passage, "cited") for passage in passages]
            if call.row.kind == "find" and (passages or not found):
                value, kind = passages, Kind.QUOTE
                call.detail["query"] = shorten(codec.as_text(opened.given or ""), 500)
        if kind == Kind.COMPUTED:
            edges |= self._sources_in(value)
        if span.failed:
            self._fail(placed, call)
            # It has no judgment, but whoever caught the error may have read what it saw.
            return frozenset(edge._replace(role=ASSUMED) for edge in edges)
        id = self._judge(call, span, opened.given, value, kind, edges, cites)
        if placed.parent is None:
            self.result = id
        return frozenset({Edge(id, ASSUMED)})

    def _evidence(self, call: Call, found: list[Retrieved], complete: bool) -> tuple[list[Passage], Edges]:
        edges = NONE.union(*(one.edges for one in found))
        if not complete or not all(one.passage for one in found):
            edges |= UNTRACED
            self._recorder.warn(
                f"The trace does not hold the text of every document that {call.step} retrieved, so what follows is "
                "untracked. Hidden outputs and the limit on a span's attributes are the usual causes."
            )
        for edge in edges:
            if edge.on[1:] in self._ledger.state.withdrawn:
                self._recorder.warn(f"{call.step} retrieved {edge.on[1:]!r}, which is withdrawn.")
        return list(dict.fromkeys(one.passage for one in found if one.passage)), edges

    def _sources_in(self, value: Any) -> Edges:
        edges: set[Edge] = set()
        for leaf in codec.leaves(value) if self._ledger.sources else ():
            if isinstance(leaf, str):
                if leaf not in self._repeated:
                    self._repeated[leaf] = self._recogniser.repeated_in(leaf)
                edges |= self._repeated[leaf]
        return self._recorder.junction(frozenset(edges), ASSUMED, least=FEW)

    def _judge(
        self, call: Call, span: Span, given: Any, value: Any, kind: Kind, edges: Edges, cites: list[Cite]
    ) -> str:
        recorder, ledger, at = self._recorder, self._ledger, micros(span.end)
        question = digest(f"import\0{call.row.slot}\0{codec.encode(given)}")
        if question not in ledger.state.corrections and question not in ledger.state.refused:
            return recorder.judge(call, value, kind.value, question, edges, cites, at=at).judgment or ""
        # The framework went on with its own answer, so a person's cannot stand in. The same id keeps their verdict.
        text = codec.encode(value)
        id = identify(call.row.slot, question, kind.value, text, edges, cites)
        rows: list[Row] = []
        head = (id, ledger.now(), recorder.id, call.row.slot, call.flow, call.step, kind.value, COMPLETED)
        row = JudgmentRow(*head, *value_columns(ledger, text, rows), question, None, 0, sorted(edges), cites)
        recorder.finish(call, COMPLETED, id, [] if id in ledger.graph else [*rows, row], at)
        return id

    def _reply(self, span: Span, call: Call, prompt: str, raw: str) -> None:
        ledger, model = self._ledger, shorten(self._redactor.text(span.model))
        rows: list[Row] = []
        asked = digest(f"import\0{prompt}")
        sent, received, cost = span.usage()
        row = ReplyRow(
            *(new_id(), ledger.now(), self._recorder.id, asked, asked, model, False, [ledger.piece(prompt, rows)]),
            *(ledger.piece(raw, rows), ledger.piece(codec.encode({"value": raw}), rows)),
            self._redactor.text(span.error) if span.failed else None,
            sent,
            received,
            cost,
            (span.end - span.start) / 1e9,
        )
        ledger.append([*rows, row])
        call.reply = row.id
        if span.dropped:
            self._recorder.warn(f"A prompt or reply of {call.step} is cut short by the limit on a span's attributes.")
        self._recorder.model_calls += 1
        self.models[model] = None

    def _fail(self, placed: Placed, call: Call) -> None:
        span = placed.span
        if span.outcome == Outcome.ERROR:
            call.detail["error"] = self._redactor.text(span.error)
            if not any(child.span.failed and child.span.error == span.error for child in placed.children):
                call.detail["failed_here"] = True
                if traceback := span.exception.get("exception.stacktrace"):
                    call.detail["traceback"] = self._redactor.text(str(traceback))
        self._recorder.finish(call, span.outcome.value, at=micros(span.end))

    def _join(self, span: Span, run: str, opened: Open) -> Edges:
        """Tie in a run that started inside a span. Its judgments were made before the trace's could be."""
        ledger, call = self._ledger, opened.call
        row, made = ledger.runs[run], judgments_of(ledger.nodes(run))
        plain = [leaf for leaf in codec.leaves(opened.given) if not isinstance(leaf, Reference)]
        if all(map(self._exact, plain)):
            self._recorder.finish(call, row.status, at=micros(span.end))
        else:
            # They rest on a judgment of this run, so the assumption lapses when this run is superseded.
            handed = Edge(self._judge(call, span, opened.given, opened.given, Kind.COMPUTED, opened.edges, []), ASSUMED)
            standing = ledger.standing
            events = [
                ledger.event("regrounded", id, edges=sorted({*_own_edges(ledger, id), handed}))
                for id in made
                if id not in self._joined and handed not in standing.edges(id)
            ]
            if events:
                ledger.append(events)
        self._joined.update(made)  # a second call that makes the same judgment must not rest on the first
        results = [row.result] if row.result else made
        self._recorder.use(filter(ledger.standing.live, results))
        return frozenset(Edge(id, ASSUMED) for id in results)


class Reference(codec.Opaque):
    """A judgment among a call's arguments."""


def _own_edges(ledger: Ledger, judgment: str) -> list[Edge]:
    """Its edges without what an earlier trace added, so that they do not pile up."""
    soft = [edge for edge in ledger.standing.edges(judgment) if edge.role in SOFT]
    return soft + [edge for edge in ledger.graph.grounds[judgment] if edge.role not in SOFT]


def title(span: Span, redactor: Redactor) -> str:
    return shorten(redactor.text(span.name), 120) or "span"


def micros(nanoseconds: int) -> int:
    return max(nanoseconds // 1000, 1)
