"""A trace as a run: recorded once, after the traces that it continues and in place of the one that it repeats."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, Final

from axon_nb.errors import StoreError
from axon_nb.interop.traces.answers import Answers
from axon_nb.interop.traces.batching import batched
from axon_nb.interop.traces.handover import Handover, first_input
from axon_nb.interop.traces.joining import Live
from axon_nb.interop.traces.recognition import UUID, Recogniser
from axon_nb.interop.traces.redaction import Redactor, secrets_in
from axon_nb.interop.traces.replay import Replay, micros, title
from axon_nb.interop.traces.spans import CONVERSATION, INDEPENDENT, REDACTED, Span
from axon_nb.interop.traces.timeline import Placed, arrange
from axon_nb.lineage.graph import JUNCTION, UNKNOWN
from axon_nb.records import SOURCE, Edge, Outcome, digest
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.record.call import outcome_of
from axon_nb.runtime.record.job import downstream_of_runs
from axon_nb.runtime.record.recorder import Recorder
from axon_nb.storage.ledger import RUNNING, new_id
from axon_nb.storage.rows import Row, RunRow
from axon_nb.values import codec
from axon_nb.values.traced import ASSUMED, NONE, Edges

IMPORT: Final = "import"


class Importer:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._ledger = engine, engine.ledger
        self.recogniser = Recogniser(engine)
        self.answers = Answers(self._ledger, self.recogniser)
        self._clear()

    def _clear(self) -> None:
        self._runs, self._indexed = self._ledger.runs, 0
        self._by_trace: dict[str, list[str]] = {}
        self._last_turns: dict[str, set[str]] = {}  # session -> its runs that no other continues
        self._enclosed: set[str] = set()  # runs of functions and flows that started inside a trace

    def _update(self) -> None:
        if self._runs is not self._ledger.runs:  # the store was pruned or purged
            self._clear()
        for row in reversed(list(islice(reversed(self._runs.values()), len(self._runs) - self._indexed))):
            if row.kind == IMPORT and "trace" in row.options:
                self._by_trace.setdefault(row.options["trace"], []).append(row.id)
                self._enclosed.update(row.options.get("calls", ()))
                if session := row.options["session"]:
                    last = self._last_turns.get(session, set())
                    self._last_turns[session] = last.difference(row.options["after"]) | {row.id}
        self._indexed = len(self._runs)

    def record(self, spans: Sequence[Span], live: Live | None = None) -> str:
        """The run that holds these spans of one trace, at least one of which follows a convention."""
        ledger = self._ledger
        with ledger.exclusive():
            self._update()
            earlier = self._by_trace.get(spans[0].trace, [])
            active = [id for id in earlier if id in ledger.state.active]
            for id in active:  # the usual way to be a repeat, which needs no visit to the file
                if ledger.runs[id].options.get("spans") == _fingerprint(spans):
                    return id
            # A run without "spans" is what a failed attempt to record the trace left behind.
            recorded = {id: self._spans_of(id) for id in earlier if "spans" in ledger.runs[id].options}
            ids = _ids(spans)
            if not ids.difference(*recorded.values()):
                return next(id for id in reversed(recorded) if recorded[id] & ids)
            parts = [id for id in active if id in recorded and not recorded[id] <= ids]
            known = set[str]().union(*(recorded[id] for id in parts))
            fresh = [span for span in spans if span.id not in known]
            return self._write(fresh, live, parts, replaces=[id for id in active if id not in parts])

    def _spans_of(self, run: str) -> set[str]:
        return {id for node in self._ledger.nodes(run) if (id := node.detail.get("span"))}

    def _write(self, spans: Sequence[Span], live: Live | None, parts: list[str], replaces: list[str]) -> str:
        ledger = self._ledger
        root, orphans = arrange(spans)
        redactor = Redactor(set[str]().union(*(secrets_in(span.attributes) for span in spans)))
        given = redactor.value(root.span.input)
        if given is None and root.span.kind == "AGENT":
            given = redactor.value(first_input(root))
        named = _session(spans, "session.id")
        session = named or _session(spans, CONVERSATION)
        turns = {id for run in replaces for id in ledger.runs[run].options["after"]} if replaces else None
        after = sorted({*parts, *(self._last_turns.get(session, ()) if turns is None else turns)} & ledger.runs.keys())
        key = digest(f"{root.span.trace} {_fingerprint(spans)}")
        if live and not (named or after) and (same := self._repeat_key(root, given, live)):
            key = key if any(map(self._continued, ledger.runs_by_key.get(same, ()))) else same
        repeats = [id for id in ledger.runs_by_key.get(key, ()) if id in ledger.state.active]

        rows: list[Row] = []
        row = RunRow(
            id=new_id(),
            flow=title(root.span, redactor),
            kind=IMPORT,
            key=key,
            notebook=self._engine.notebook,
            writer=ledger.writer,
            model="",
            revision=None,
            status=RUNNING,
            started=micros(root.start),
            ended=None,
            result=None,
            model_calls=0,
            error=None,
            program=None,
            arguments=ledger.piece(codec.encode(given if isinstance(given, dict) else {"input": given}), rows),
            options={"trace": root.span.trace, "session": session, "after": after, "order": ledger.now()},
        )
        if root.span.attributes.get(INDEPENDENT) and root.span.branch:
            row.options["independent"] = digest(str(root.span.branch.group))
        recorder = Recorder(ledger, row, rows)
        try:
            if orphans:
                recorder.warn(f"The parent of {orphans:,} of its spans is missing. What that did cannot be seen.")
            if parts:
                recorder.warn("Other spans of this trace were recorded before, as a run that does not depend on this.")
            # What it repeats, and whatever was made from that, cannot be where its input came from.
            displaced = cache(lambda: downstream_of_runs(ledger, repeats + self._called_by(repeats)))
            handover = Handover(self.answers, row, live, displaced, self._enclosed)

            def results_in(prompt: str) -> Edges:
                return self._using(recorder, handover.to_prompt(prompt))

            before = self._using(recorder, handover.to_input(root).union(*map(self._grounds, after)))
            exact = live.exact if live else lambda value: False
            with batched(recorder):
                replay = Replay(recorder, self.recogniser, redactor, results_in, exact)
                grounds = replay.play(root, before | (live.before if live else NONE))
            recorder.row = recorder.row._replace(model=", ".join(replay.models))
            outcome = root.span.outcome
            error = redactor.text(root.span.error) if outcome == Outcome.ERROR else None
            calls = live.enclosed if live else []
            recorder.close(
                outcome.value,
                replay.result,
                error,
                at=micros(root.span.end),
                grounds=sorted(grounds),
                calls=calls,
                spans=_fingerprint(spans),
            )
        except BaseException as error:
            with suppress(StoreError):  # the first failure is the one to report
                recorder.row = recorder.row._replace(key=new_id())
                recorder.close(outcome_of(error).value, None, f"Recording the trace failed: {error!r}")
            raise
        self._supersede(recorder.id, replaces, [id for id in repeats if id not in ledger.state.active])
        if live:
            live.recorded(replay.result, grounds)
        return recorder.id

    def _continued(self, run: str) -> bool:
        session = self._ledger.runs[run].options.get("session")
        return bool(session) and run not in self._last_turns.get(session or "", ())

    def _repeat_key(self, root: Placed, given: Any, live: Live) -> str | None:
        """What stays the same when its cell is run again. With its input hidden, nothing shows that it was."""
        if given is None or given == REDACTED:
            return None
        # Every LangGraph graph has the same name by default, and it gives the messages of its input random ids.
        first = min(((child.start, child.span.name) for child in root.children), default=(0, ""))[1]
        identity = f"{root.span.name}\0{first}\0{UUID.sub('', codec.encode(given))}"
        return digest(f"{IMPORT}\0{self._engine.notebook}\0{live.place(identity)}\0{identity}")

    def _grounds(self, run: str) -> Edges:
        row = self._ledger.runs[self._ledger.state.latest_run(run)]
        if row.result:
            return frozenset({Edge(row.result, ASSUMED)})
        return frozenset(Edge(*edge) for edge in row.options.get("grounds", ()))

    def _using(self, recorder: Recorder, edges: Edges) -> Edges:
        recorder.use(edge.on for edge in edges if edge.on[0] not in (SOURCE, JUNCTION, UNKNOWN))
        return edges

    def _called_by(self, runs: Sequence[str]) -> list[str]:
        """The runs of functions and flows that started inside these traces, or their repairs."""
        ledger = self._ledger
        calls = [id for run in runs for id in ledger.runs[run].options.get("calls", ())]
        latest = {ledger.state.latest_run(id) for id in calls} & ledger.state.active
        return sorted(id for id in latest if id in calls or ledger.runs[id].revision)

    def _supersede(self, run: str, replaces: list[str], repeated: list[str]) -> None:
        """The calls inside a superseded trace go with it, unless another trace made the same call."""
        ledger, state = self._ledger, self._ledger.state
        if calls := self._called_by(repeated):
            needed = {state.latest_run(id) for by in state.active for id in ledger.runs[by].options.get("calls", ())}
            calls = [id for id in calls if id not in needed]
        if gone := [id for id in (*replaces, *calls) if id in state.active]:
            ledger.append([ledger.event("superseded", id, by=run) for id in gone])


def _session(spans: Sequence[Span], attribute: str) -> str:
    return next((digest(str(id)) for span in spans if (id := span.attributes.get(attribute))), "")


def _ids(spans: Sequence[Span]) -> set[str]:
    return {span.id for span in spans if span.kind and not span.run}


def _fingerprint(spans: Sequence[Span]) -> str:
    return digest(" ".join(sorted(_ids(spans))))
