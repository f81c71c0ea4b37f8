"""Writing one trace's nodes and judgments, with the edges that its timing allows.

A span is assumed to depend on everything that had ended by the time it ended, or, for a model or a retriever, by the
time it was called. The exceptions are LangGraph's parallel nodes and spans marked independent, which do not see each
other.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from axon_nb.interop.traces.lanes import FEW, Lane
from axon_nb.interop.traces.recognition import Recogniser, Retrieved
from axon_nb.interop.traces.redaction import Redactor
from axon_nb.interop.traces.spans import CALL, UNREAD, Branch, Span
from axon_nb.interop.traces.timeline import Placed, moments
from axon_nb.lineage.graph import SOFT, UNKNOWN
from axon_nb.records import Edge, Kind, Outcome, Passage, digest, shorten
from axon_nb.results.views import judgments_of
from axon_nb.runtime.record.call import Call
from axon_nb.runtime.record.recorder import Recorder
from axon_nb.storage.ledger import Ledger, new_id
from axon_nb.storage.payloads import NodeDetail, NodeKind
from axon_nb.storage.rows import Cite, ReplyRow, Row
from axon_nb.values import codec
from axon_nb.values.traced import ASSUMED, NONE, Edges, cite

NODE_KINDS: dict[str, NodeKind] = {"RETRIEVER": "find", "RERANKER": "find", "TOOL": "tool", CALL: "call"}
ASKED_ONCE = ("LLM", "RETRIEVER", "EMBEDDING")  # others may be streaming, and take input until they end
UNTRACED: Edges = frozenset({Edge(UNKNOWN, ASSUMED)})

UNSEEN = (
    "The trace does not hold all that {} was shown, so it and what follows are untracked. The usual causes are "
    "attached files, hidden inputs, the limit on a span's attributes, and GenAI instrumentors without "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY."
)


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
        # By instant and branch, what the spans of no length there have read.
        self._instants: dict[int, dict[tuple[tuple[Placed, Branch], ...], Edges]] = {}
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
        self._note_instants([placed for placed, starts in order if starts and placed.parent])
        lane = Lane(self._recorder, before)
        for placed, starts in order:
            if starts:
                self._start(placed, lane)
            else:
                self._end(placed)
        return lane.edges()

    def _note_instants(self, spans: list[Placed]) -> None:
        """A coarse clock hides the order of quick spans. Judgments need one, but each gets the sources of all."""
        starting = Counter(placed.start for placed in spans)
        read: dict[tuple[int, tuple[tuple[Placed, Branch], ...]], set[Edge]] = {}
        for placed in spans:
            span = placed.span
            if placed.start == placed.end and starting[placed.start] > 1 and not span.run:
                edges = read.setdefault((placed.start, placed.branches), set())
                edges |= self._sources_in([span.prompt()] if span.kind == "LLM" else [span.input, span.output])
                found, complete = self._retrieved.get(placed, ([], True))
                edges |= {edge._replace(role=ASSUMED) for one in found for edge in one.edges}
                if span.unseen or not complete:
                    edges |= UNTRACED
        for (instant, branches), edges in read.items():
            self._instants.setdefault(instant, {})[branches] = self._recorder.junction(
                frozenset(edges), ASSUMED, least=FEW
            )

    def _same_instant(self, placed: Placed) -> Edges:
        if not (placed.parent and (read := self._instants.get(placed.start))):
            return NONE
        tasks = {(parent, branch.group): branch.task for parent, branch in placed.branches}
        return NONE.union(
            *(
                edges
                for branches, edges in read.items()
                if all(tasks.get((parent, branch.group), branch.task) == branch.task for parent, branch in branches)
            )
        )

    def _lane(self, placed: Placed, parent: Placed) -> Lane:
        outer, branch = self._open[parent].lane, placed.branch
        if branch is None:
            return outer
        if isinstance(branch.group, str):
            return outer.independent(branch.group)
        if (parent, branch.task) not in self._lanes:
            if (parent, branch.group) not in self._steps:
                self._steps[parent, branch.group] = outer.edges()
            self._lanes[parent, branch.task] = Lane(self._recorder, self._steps[parent, branch.group])
        return self._lanes[parent, branch.task]

    def _start(self, placed: Placed, outermost: Lane) -> None:
        span, parent = placed.span, placed.parent
        lane = self._lane(placed, parent) if parent else outermost
        # A wrapper may make several requests, as when it tries again.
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
        if span.unseen and (asks or span.kind != "LLM"):
            edges |= UNTRACED
            self._recorder.warn(UNSEEN.format(name))
        elif span.kind == UNREAD:
            self._recorder.warn(f"{name} follows no known convention, so its text was only searched for sources.")
        if placed.children:
            lane.add(edges)
        edges |= self._same_instant(placed)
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
        if placed.branch:
            opened.lane.close()
        if placed.parent:
            self._open[placed.parent].lane.add(made, placed.branch.group if placed.branch else None)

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
        question = digest(f"import\0{call.row.slot}\0{codec.encode(given)}")
        made = self._recorder.judge(call, value, kind.value, question, edges, cites, at=micros(span.end))
        return made.judgment or ""

    def _reply(self, span: Span, call: Call, prompt: str, raw: str) -> None:
        ledger, model = self._ledger, shorten(self._redactor.text(span.model))
        rows: list[Row] = []
        asked = digest(f"import\0{prompt}")
        sent, received, cost = span.usage()
        row = ReplyRow(
            id=new_id(),
            time=ledger.now(),
            run=self._recorder.id,
            key=asked,
            asked=asked,
            model=model,
            reusable=False,
            prompt=[ledger.piece(prompt, rows)],
            raw=ledger.piece(raw, rows),
            answer=ledger.piece(codec.encode({"value": raw}), rows),
            problem=self._redactor.text(span.error) if span.failed else None,
            input_tokens=sent,
            output_tokens=received,
            cost=cost,
            seconds=(span.end - span.start) / 1e9,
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
