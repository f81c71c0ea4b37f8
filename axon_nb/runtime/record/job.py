"""One run in progress: its settings, its recorder, and how it begins and ends."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import TracebackType
from typing import Any

from axon_nb.dataflow.caller import Caller
from axon_nb.errors import AxonError, StoreError
from axon_nb.evidence.tracking import run_warnings
from axon_nb.models.base import Model
from axon_nb.records import Kind, Outcome, digest
from axon_nb.results.reader import StoreReader
from axon_nb.runtime.record import tracebacks
from axon_nb.runtime.record.call import Call, outcome_of
from axon_nb.runtime.record.identity import likeness
from axon_nb.runtime.record.recorder import Prior, Recorder
from axon_nb.runtime.record.start import ORDINARY, Start
from axon_nb.runtime.record.succession import repeated
from axon_nb.runtime.resources import Resources
from axon_nb.storage.ledger import RUNNING, Ledger, new_id
from axon_nb.storage.payloads import RunKind, RunOptions
from axon_nb.storage.rows import Row, RunRow
from axon_nb.values.traced import Edges, Traced


class NeedsConsent(BaseException):
    """A repair reached a tool with effects. Not an Exception, so that no `except` in the user's code hides it."""

    def __init__(self, tool: str) -> None:
        super().__init__(f"{tool} declares effects, and would be called again")
        self.tool = tool


class CannotRedo(BaseException):
    """Only the user's own code can make this run again. Not an Exception either."""


@dataclass
class Redo:
    """Makes a run the repair, fork or resumption of an earlier one."""

    of: RunRow
    prior: Prior
    revision: str | None = None  # set for a repair, whose runs count only once applied
    key: str | None = None  # None keeps the earlier run's, unless the arguments are new
    overrides: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # slot -> value, ask or model
    consents: Callable[[str], bool] = lambda tool: False
    follow: Callable[[str], str | None] = lambda judgment: judgment  # what has taken a judgment's place
    arguments: str | None = None  # as JSON; None keeps the earlier run's
    returned: Collection[str] | None = None  # for a resumption: the slots of the tools that need consent to run again

    def allows(self, tool: str, slot: str) -> bool:
        """Whether a tool with effects may be called."""
        return (self.returned is not None and slot not in self.returned) or self.consents(tool)


class Job:
    """Use it as a context manager: the run is recorded however it ends."""

    def __init__(
        self,
        reader: StoreReader,
        resources: Resources,
        notebook: str,
        name: str,
        kind: RunKind,
        key: str,
        arguments: str,
        model: Model,
        options: RunOptions,
        *,
        program: str | None = None,
        fresh: bool = False,
        dry: bool = False,
        start: Start = ORDINARY,
    ) -> None:
        redo = start.redo
        self.reader, self.ledger, self.resources = reader, reader.ledger, resources
        self.model, self.fresh, self.dry, self.redo = model, fresh, dry, redo
        self.caller: Caller | None = None  # the Python code that started it
        self.memory: dict[str, Traced] = {}
        self.recalled: dict[str, tuple[str | None, Traced]] = {}  # what each memory held when the run first looked
        self.result: Traced | None = None
        self.extra: RunOptions = {}  # goes into the run's options at its end
        self.failure: str | None = None  # an error that `on_failure` kept from being raised
        self._locks: dict[str, threading.Lock] = {}
        self._samples: dict[str, int] = {}

        self.supervisor = start.supervisor
        now = self.ledger.now()
        rows: list[Row] = []
        if redo:
            # The clock and the place among memory writes are those of the first run.
            first = redo.of.options
            options |= {"clock": first["clock"], "order": first["order"], "redoes": redo.of.id}
            if redo.overrides:
                options["overrides"] = redo.overrides
            arguments = redo.arguments or self.ledger.unpiece(redo.of.arguments)
            notebook = redo.of.notebook
        options = {"clock": now, "order": now, "identity": model.identity, **options, **start.options}
        self.clock: int = options["clock"]
        row = RunRow(
            id=new_id(),
            flow=name,
            kind=kind,
            key=start.key or key,
            notebook=notebook,
            writer=self.ledger.writer,
            model=model.name,
            revision=redo.revision if redo else None,
            status=RUNNING,
            started=now,
            ended=None,
            result=None,
            model_calls=0,
            error=None,
            program=self.ledger.keep(program, rows) if program else None,
            arguments=self.ledger.piece(arguments, rows),
            options=options,
        )
        if redo and redo.arguments:
            redo.prior.searches = searches(self.ledger, redo.of.id)
        if start.prior is None and (pinned := self._pins(row)):
            start = replace(start, prior=pinned)
        self.recorder = Recorder(self.ledger, row, rows, start)
        if start.supervisor:
            start.supervisor.began(self.recorder)

    def _pins(self, row: RunRow) -> Prior | None:
        """Running a cell again keeps what a person has upheld, unless the definitions have changed."""
        if not self.ledger.state.verdicts.changes:
            return None
        same = [id for id in repeated(self.ledger, row) if self.ledger.runs[id].program == row.program]
        return Prior(pins=pins(self.ledger, same))

    def __enter__(self) -> Job:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        result, message = self.result, self.failure
        if result is not None:
            status = result.missing or (Outcome.INSUFFICIENT if result.emptied else Outcome.COMPLETED).value
        else:
            status = outcome_of(error).value if error else Outcome.ERROR.value
            message = f"{type(error).__name__}: {error}" if error and status == Outcome.ERROR else message
        if self.recorder.sources and not self.dry:
            for warning in run_warnings(self.ledger, self.recorder.sources.copy()):
                self.recorder.warn(warning)
        if self.recalled:
            self.extra["recalled"] = {name: judgment for name, (judgment, _) in self.recalled.items()}
        try:
            self.recorder.close(status, result.judgment if result else None, message, **self.extra)
        except StoreError:
            if not isinstance(error, StoreError):
                raise
        if not (self.redo or self.supervisor):
            self.ledger.settle()
        if isinstance(error, AxonError):
            error.run = self.reader.run_of(self.recorder.id)
        elif error and trace:
            tracebacks.shorten(error)

    def with_model(self, model: Model | None, fresh: bool) -> Job:
        """The same run, for a part of it that asks another model or asks afresh."""
        if model is None and not fresh:
            return self
        part = copy.copy(self)
        part.model, part.fresh = model or self.model, self.fresh or (fresh and not self.redo)
        return part

    def override(self, call: Call) -> Mapping[str, str]:
        return self.recorder.override(call)

    def model_at(self, call: Call, usual: Model) -> Model:
        override = self.override(call)
        return self.resources.model_of(override["model"], override["identity"]) if "model" in override else usual

    def forked(self, call: Call, value: Any, edges: Edges) -> Traced:
        call.detail["note"] = "The fork set this value."
        return self.recorder.judge(call, value, Kind.HUMAN.value, digest(f"fork {call.row.slot}"), edges)

    def one_at_a_time(self, key: str) -> threading.Lock:
        """So that two branches with the same question ask it once."""
        return self._locks.setdefault(key, threading.Lock())

    def next_sample(self, asked: str) -> int:
        with self.recorder.lock:
            self._samples[asked] = sample = self._samples.get(asked, -1) + 1
        return sample

    @cached_property
    def displaced(self) -> set[str]:
        """What the run that this one repeats made, with all that depends on it. This one must not."""
        return downstream_of_runs(self.ledger, repeated(self.ledger, self.recorder.row))


def downstream_of_runs(ledger: Ledger, runs: Sequence[str]) -> set[str]:
    seeds = [(node.judgment, "") for node in ledger.nodes(*runs) if node.judgment]
    return set(ledger.standing.walk(seeds)) if seeds else set()


def searches(ledger: Ledger, run: str) -> dict[str, str]:
    """A run's judgments that rest on a search, by what they are if it does not matter what else was searched."""
    ids = [node.judgment for node in ledger.nodes(run) if node.judgment and "whole" in node.detail]
    rows = (row._replace(edges=list(ledger.standing.edges(row.id))) for row in ledger.judgments(ids))
    return {likeness(row, ledger.value(row), searched=False): row.id for row in rows}


def pins(ledger: Ledger, runs: Sequence[str]) -> dict[str, str]:
    """By slot, the judgments of these runs that stand although their own grounds have fallen."""
    verdicts, found = ledger.state.verdicts, {}
    for node in ledger.nodes(*runs):
        judgment = verdicts.latest(node.judgment or "")
        word = verdicts.on(judgment)
        if (word.grounds and judgment in ledger.standing.stale.grounded) or (
            word.freestanding is not None and judgment not in ledger.standing.stale.flagged
        ):
            found[node.slot] = judgment
    return found
