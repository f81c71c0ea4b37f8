"""The one recorder: flows, Python functions and imported traces all write their run through it."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Unpack

from axon_nb.errors import AxonError
from axon_nb.lineage.graph import JUNCTION, SOFT, UNKNOWN, is_judgment, is_junction
from axon_nb.lineage.slot import child
from axon_nb.lineage.verdicts import Link
from axon_nb.records import SOURCE, Edge, Gap, Kind, Outcome
from axon_nb.runtime.record import made
from axon_nb.runtime.record.call import Call, Cancelled
from axon_nb.runtime.record.identity import identify, likeness
from axon_nb.runtime.record.overrides import override_at, pattern
from axon_nb.runtime.record.rulings import Rulings
from axon_nb.runtime.record.start import ORDINARY, Start
from axon_nb.runtime.record.succession import carried, remembered, repeated
from axon_nb.runtime.record.verdict_index import Verdict
from axon_nb.storage.ledger import RUNNING, Ledger
from axon_nb.storage.payloads import NodeDetail, NodeKind, RunOptions
from axon_nb.storage.rows import LARGE, Cite, JudgmentRow, Row, RunRow, judgment_row, node_row
from axon_nb.values import codec
from axon_nb.values.traced import (
    ABSENT,
    ASSUMED,
    COMPLETED,
    CONTROL,
    INSUFFICIENT,
    RANGE,
    SHOWN,
    Edges,
    Traced,
    firm,
    new_edge,
    new_traced,
)

HUMAN = Kind.HUMAN.value
MAX_STEPS = 2_000_000
UNBOUNDED = -1  # in place of a count of model calls


# Set around a repair that runs where no interrupt can reach it. Once the event is set, it starts nothing more.
stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)


@dataclass
class Prior:
    """What an earlier run lends to the one that redoes it."""

    replies: dict[str, str] = field(default_factory=dict)  # question, alone and after its slot -> reply
    tools: dict[str, str] = field(default_factory=dict)  # question -> judgment
    pins: dict[str, str] = field(default_factory=dict)  # slot -> a judgment that stands on other grounds
    recalled: dict[str, str | None] | None = None  # memory -> the judgment it held
    searches: dict[str, str] = field(default_factory=dict)  # a likeness, whatever was searched -> the judgment
    verdicts: Sequence[Verdict] = ()  # a repair's own, which count for nothing else until it is applied


def traced_of(ledger: Ledger, row: JudgmentRow, value: Any = ...) -> Traced:
    """A judgment as the input of another step."""
    if value is ...:
        value = codec.decode(ledger.value(row), ledger.evidence)
    traced = new_traced(
        value,
        frozenset((new_edge(row.id, SHOWN),)),
        tuple(row.citations),
        judgment=row.id,
        implied=frozenset(row.edges),
        confidence=row.confidence,
        vouched=row.kind == HUMAN,
    )
    if row.outcome == COMPLETED:
        return traced
    note = f"{row.step} ended {row.outcome}"
    if row.outcome == INSUFFICIENT and isinstance(value, list):
        return traced._replace(note=note, emptied=True)
    return traced._replace(note=note, value=None, missing=row.outcome)


def value_columns(ledger: Ledger, text: str, rows: list[Row]) -> tuple[str | None, str | None]:
    return (text, None) if len(text) < LARGE else (None, ledger.keep(text, rows))


class Recorder:
    def __init__(self, ledger: Ledger, row: RunRow, rows: Sequence[Row] = (), start: Start = ORDINARY) -> None:
        self.ledger, self.row, self.prior, self._start = ledger, row, start.prior or Prior(), start
        self.id = row.id
        self.model_calls = 0
        self.warnings: dict[str, None] = {}
        self.sources: set[str] = set()  # that its steps were shown, or searched
        self.last_error: BaseException | None = None
        self.regrounded: dict[str, list[Edge]] = {}
        self.overrides = row.options.get("overrides", {})  # if it is a fork
        self.counts = not (row.revision or self.overrides)  # a repair's run counts once applied, and a fork never
        self.rulings = Rulings(self, self.prior.verdicts)
        self._carried: dict[str, tuple[str, bool, str]] = {}
        self._aliases: dict[str, str] = {}  # judgment -> its likeness, where other sources were searched this time
        self.closed = False
        self._stop = stop_signal.get() if row.revision else None
        self.document = start.name  # if it is a row
        self.failed: list[str] = []
        self.lock = threading.RLock()
        self._positions = itertools.count()
        self._slots: dict[str, int] = {}
        self._open: dict[str, Call] = {}
        self._uses: list[str] = []
        started = [ledger.event("started", row.id)] if self.counts else []
        ledger.append([*rows, row, *started])

    @property
    def row_sources(self) -> Sequence[str]:
        """If it is a row: the sources that are its own."""
        return self._start.sources

    def require_running(self) -> None:
        if self.closed or (self._stop and self._stop.is_set()):
            raise Cancelled

    def start(
        self,
        parent: Call | None,
        kind: NodeKind,
        name: str,
        *,
        label: str | None = None,
        flow: str | None = None,
        step: str | None = None,
        at: int | None = None,
        **detail: Unpack[NodeDetail],
    ) -> Call:
        """`label` is the node's place under its parent, the same in every run; `flow` opens a new scope."""
        if parent:
            above, slot, flow = parent.row.id, child(parent.row.slot, label or name), flow or parent.flow
        else:
            above, slot, flow = None, self._start.root or label or name, flow or name
        with self.lock:
            self.require_running()
            position = next(self._positions)
            if position > MAX_STEPS:
                raise AxonError(f"The run passed the limit of {MAX_STEPS:,} steps.")
            repeat = self._slots[slot] = self._slots.get(slot, 0) + 1
            id = f"{self.id}.{position}"
            row = node_row(
                id=id,
                run=self.id,
                position=position,
                parent=above,
                kind=kind,
                name=name,
                slot=slot if repeat == 1 else child(None, slot, repeat),
                status=RUNNING,
                started=at or self.ledger.now(),
                ended=None,
                judgment=None,
                reply=None,
                reused=False,
                uses=(),
                detail=detail,
            )
            call = self._open[id] = Call(self, row, flow, step or name)
        if parent:
            call.depth = parent.depth if kind == "par" else parent.depth + 1
        if self.overrides:
            call.pattern = pattern(row, parent.pattern, parent.row.slot) if parent else pattern(row, "", "")
        self.ledger.append((row,))
        return call

    def override(self, call: Call) -> Mapping[str, str]:
        return override_at(self.overrides, call.row.slot, call.pattern) if self.overrides else {}

    def finish(
        self, call: Call, status: str, judgment: str | None = None, rows: Sequence[Row] = (), at: int | None = None
    ) -> None:
        with self.lock:
            if not call.open:
                raise Cancelled
            uses = tuple(self._uses)
            self._uses.clear()
            row = call.row
            ended = node_row(
                id=row.id,
                run=row.run,
                position=row.position,
                parent=row.parent,
                kind=row.kind,
                name=row.name,
                slot=row.slot,
                status=status,
                started=row.started,
                ended=at or self.ledger.now(),
                judgment=judgment,
                reply=call.reply,
                reused=call.reused,
                uses=uses,
                detail=call.detail,
            )
            call.open = False
        try:
            self.ledger.append([*rows, ended])
        except BaseException:
            call.open = True
            self._uses += uses
            raise
        self._open.pop(row.id, None)

    def use(self, judgments: Iterable[str]) -> None:
        """Note judgments of other runs that this one depends on, so that it is flagged when they are superseded."""
        with self.lock:
            self._uses += judgments

    def warn(self, message: str) -> None:
        self.warnings[message] = None

    def _note_sources(self, edges: Edges) -> None:
        self.sources.update([on[1:] for on, _, version in edges if version])

    def junction(self, edges: Edges, role: str, slot: str = "", calls: int = 0, least: int = -1) -> Edges:
        """One edge in place of many, if there are more than `least`."""
        soft = frozenset(edge for edge in edges if edge.role in SOFT)
        if len(edges) - len(soft) <= least:
            return edges
        hard = sorted(firm(edges - soft))
        self._note_sources(edges)
        id = JUNCTION + identify(slot, str(calls), "junction", "", hard, ())
        if id not in self.ledger.graph:
            row = JudgmentRow(
                id=id,
                time=self.ledger.now(),
                run=self.id,
                slot=slot,
                flow="",
                step="",
                kind="junction",
                outcome=COMPLETED,
                value=None,
                value_text=None,
                question="",
                confidence=None,
                calls=calls,
                edges=hard,
                citations=(),
            )
            self.ledger.append([row])
        return soft | {Edge(id, role)}

    def decided(self, call: Call, question: str, edges: Edges) -> bool:
        """Whether a person has settled this already, so that the work can be spared."""
        call.question, call.edges = question, edges
        if call.row.slot in self.prior.pins:
            return True
        if call.ruling is None and (ruling := self.rulings.at(call, question, edges)) and ruling.answers:
            call.ruling = ruling
        return call.ruling is not None

    def judge(
        self,
        call: Call,
        value: Any,
        kind: str,
        question: str,
        edges: Edges,
        cites: Sequence[Cite] = (),
        *,
        outcome: str = COMPLETED,
        confidence: float | None = None,
        calls: int = 0,
        at: int | None = None,
    ) -> Traced:
        """End a call with its judgment, or with what a person put in its place."""
        ledger, slot = self.ledger, call.row.slot
        state, searched = ledger.state, False
        if state.made:
            edges |= self._made_from(edges)
        for on, role, version in edges:
            if version:
                self.sources.add(on[1:])
                searched = searched or version < 0 or role == RANGE
        if pinned := self.prior.pins.get(slot):
            return self._pin(call, ledger.judgment(pinned))
        text, given = codec.encode(value), edges
        if searched:
            whole = {on[1:] for on, role, version in edges if version > 0 or role == ABSENT}
            call.detail["whole"] = sorted(whole.union(call.detail.get("whole", ())))
            edges = firm(edges)
        row = judgment_row(
            id=identify(slot, question, kind, text, edges, cites),
            time=ledger.now(),
            run=self.id,
            slot=slot,
            flow=call.flow,
            step=call.step,
            kind=kind,
            outcome=outcome,
            value=text,
            value_text=None,
            question=question,
            confidence=confidence,
            calls=calls,
            edges=sorted(edges),
            citations=cites,
        )
        if self.prior.searches or state.aliases:
            row = self._identified(row, text)
        if call.asked and not (call.reply and question == call.question):
            call.detail["asked"] = call.asked
        events: list[Row] = []
        if self.rulings.concern(call):
            row, theirs, link = self.rulings.apply(call, row, text, edges)
            if theirs is not None:
                text, value = theirs, ...
                row = self._identified(row._replace(value=text), text)
            events = self._link(row.id, link or Link(""))
        rows: list[Row] = []
        if len(text) >= LARGE:
            row = row._replace(value=None, value_text=ledger.keep(text, rows))
        if row.id not in ledger.graph:
            rows.append(row)
        else:
            self._reground(row)
        self.finish(call, row.outcome, row.id, [*rows, *events], at)
        traced = traced_of(ledger, row, value)
        if given is not edges:
            traced = traced._replace(implied=traced.implied - edges | given)
        if row.outcome != COMPLETED and "note" in call.detail:
            traced = traced._replace(note=call.detail["note"])
        if traced.value is None:
            traced = traced._replace(gap=Gap.NOT_STATED.value if row.kind == HUMAN else call.detail.get("gap", ""))
        return traced

    def _made_from(self, edges: Edges) -> Edges:
        sources = [made.subject_of(on[1:], version) for on, role, version in edges if version and role != RANGE]
        more = made.edges_of(self.ledger, [*made.subjects_of(self.row), *sources])
        self.use(on for on, _, _ in more if is_judgment(on))
        return self.junction(more, ASSUMED, least=5)

    def _identified(self, row: JudgmentRow, text: str) -> JudgmentRow:
        """With its id. One that reads as it did before a source was revised or replaced keeps the id it had."""
        id, aliases = (
            identify(row.slot, row.question, row.kind, text, row.edges, row.citations),
            self.ledger.state.aliases,
        )
        if aliases:
            id = aliases.get(likeness(row, text), id)
        if self.prior.searches and (same := self.prior.searches.get(likeness(row, text, searched=False), id)) != id:
            id, self._aliases[same] = same, likeness(row, text)
        return row._replace(id=id)

    def _reground(self, row: JudgmentRow) -> None:
        """It was made before, perhaps with other soft edges."""
        soft = {edge for edge in row.edges if edge.role in SOFT}
        if not soft and row.id not in self._aliases:
            return
        before = {edge for edge in self.ledger.standing.edges(row.id) if edge.role in SOFT}
        if soft == before and row.id not in self._aliases:
            return
        searched = {edge.on for edge in row.edges}
        others = [edge for edge in before if edge.role == RANGE and edge.on not in searched]
        self.regrounded[row.id] = sorted({*row.edges, *(others if others and self._shared(row.id) else ())})

    def _shared(self, id: str) -> bool:
        """Whether a run that this one does not replace has the judgment too, and so still needs its old edges."""
        ledger = self.ledger
        others = ledger.state.active.intersection(ledger.graph.runs[id]) - {self.row.options.get("redoes")}
        return any(ledger.runs[run].key != self.row.key for run in others)

    def _link(self, id: str, link: Link) -> list[Row]:
        if (self.ledger.state.verdicts.on(id).link or Link("")) == link:
            return []
        if not self.counts:  # a repair changes no status until it is applied
            self._carried[id] = link
            return []
        return [carried(self.ledger, id, link)]

    def pass_over(self, call: Call, lack: Traced, edges: Edges, *, calls: int = 0) -> Traced:
        """End a call that had nothing to stand on."""
        call.detail["note"] = lack.note
        if lack.gap:
            call.detail["gap"] = lack.gap
        call.asked = call.asked or "nothing"  # whatever it was that had no value
        question = identify(call.row.slot, "", "", "", edges, ())
        outcome = lack.missing or INSUFFICIENT
        return self.judge(call, None, Kind.COMPUTED.value, question, edges, outcome=outcome, calls=calls)

    def is_cell(self, call: Call) -> bool:
        """A step directly under a row, or the row's function itself."""
        if not self._start.contains or call.row.kind in ("par", "loop", "branch", "memory"):
            return False
        return call.depth == 1 or (call.depth == 0 and call.row.kind == "function")

    def fail(self, call: Call) -> Traced:
        """End a cell with an error for its outcome, so that it can be shown, corrected and tried again."""
        versions = self.ledger.state.versions
        edges = frozenset(Edge(SOURCE + name, CONTROL, versions[name]) for name in self._start.sources)
        question = call.question or identify(call.row.slot, "", "", "", edges, ())
        calls = 1 if call.row.kind in ("ask", "exec") else UNBOUNDED
        failure = self.judge(call, None, Kind.COMPUTED.value, question, edges, outcome=Outcome.ERROR.value, calls=calls)
        self.failed.append(failure.judgment or "")
        return failure

    def _pin(self, call: Call, row: JudgmentRow) -> Traced:
        call.reused = True
        call.detail["note"] = "Kept, because it stands on other grounds."
        seen, queue = set(), [row.id]
        for vertex in queue:
            for on, _, _ in self.ledger.graph.grounds[vertex]:
                if on not in seen and on[0] not in (SOURCE, UNKNOWN):
                    seen.add(on)
                    if is_junction(on):
                        queue.append(on)
        self.use(on for on in seen if not is_junction(on))
        self.finish(call, row.outcome, row.id)
        standing = [cite for cite in row.citations if self.ledger.state.stands(cite.source, cite.version)]
        return traced_of(self.ledger, row)._replace(cites=tuple(standing), vouched=True)

    def close(
        self,
        status: str,
        result: str | None,
        error: str | None = None,
        *,
        at: int | None = None,
        **more: Unpack[RunOptions],
    ) -> None:
        """End the run. Unless it is a repair's, it takes the place of the earlier runs that it repeats."""
        ledger = self.ledger
        with self.lock:
            if self.closed:  # an update that is interrupted closes its rows without waiting for their threads
                return
            self.closed = True
            abandoned = [call for call in self._open.values() if call.open]
        for call in reversed(abandoned):
            with contextlib.suppress(Cancelled):  # its own thread got there first
                self.finish(call, Outcome.CANCELLED.value)
        options: RunOptions = {**self.row.options, **more, "warnings": list(self.warnings)}
        if self.failed:
            options["failed"] = self.failed
        if self.row.revision:
            options |= {"regrounded": self.regrounded, "aliases": self._aliases, "carried": self._carried}
        self.row = self.row._replace(
            status=status,
            ended=at or ledger.now(),
            result=result,
            model_calls=self.model_calls,
            error=error,
            options=options,
        )
        rows: list[Row] = [self.row]
        if self.counts:
            ledger.sync()
            rows += [ledger.event("regrounded", id, edges=edges) for id, edges in self.regrounded.items()]
            earlier = repeated(ledger, self.row, always_counts=self._start.always_counts)
            rows += [ledger.event("superseded", id, by=self.id) for id in earlier]
            rows += remembered(ledger, self.row)
        ledger.append(rows)
