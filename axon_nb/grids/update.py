"""Bringing a grid up to date: retire the rows that have left, run those that are due, and then the summary."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from html import escape
from typing import Any

from axon_nb import threads
from axon_nb.display import PLAIN, plural, under_a_bar
from axon_nb.errors import AxonError, StoreError
from axon_nb.grids import progress
from axon_nb.grids.definition import LOCAL, Definition, Work, python_names, save
from axon_nb.grids.documents import Documents, follow, record
from axon_nb.grids.people import out_of_use
from axon_nb.grids.plan import Plan
from axon_nb.grids.summary import GridRow
from axon_nb.grids.supervisor import Supervisor
from axon_nb.grids.table import Snapshot
from axon_nb.lineage.slot import Slot
from axon_nb.models.base import Model
from axon_nb.models.joint import SharingModel
from axon_nb.records import Evidence, Outcome
from axon_nb.results.names import owner_of
from axon_nb.review.compare import Change, Changes
from axon_nb.review.redo import prior_of, program_from, successor
from axon_nb.review.retire import retire
from axon_nb.runtime import functions, launch
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.flow.modifiers import Modifiers
from axon_nb.runtime.functions import Function
from axon_nb.runtime.python.context import apart
from axon_nb.runtime.record.call import Cancelled
from axon_nb.runtime.record.recorder import Prior
from axon_nb.storage.ledger import RUNNING
from axon_nb.storage.payloads import GridPlace
from axon_nb.storage.rows import RunRow


@dataclass(repr=False)
class Update:
    """What an update did. `changes` has the cells or sentences whose judgment is another than before."""

    name: str
    model_calls: int = 0
    tokens: int = 0
    cost: float | None = None  # US dollars, if the model has a price
    seconds: float = 0.0
    failed: int = 0
    stopped: str | None = None  # why it ended early
    problems: list[str] = field(default_factory=list)
    changes: Changes = field(default_factory=Changes)
    verdicts: list[str] = field(default_factory=list)  # sentences on those that went out of use, or were brought in
    unit: str = "cell"

    def lines(self) -> list[str]:
        spent = (
            f"{plural(self.model_calls, 'model call')}{progress.spending(self.tokens, self.cost)}, {self.seconds:.1f} s"
        )
        if not (self.changes or self.model_calls or self.stopped or self.failed):
            return [f"{self.name} is up to date.", *self.verdicts, *self.problems]
        failed = f", {self.failed:,} failed" if self.failed else ""
        lines = [f"Updated {self.name}: {plural(len(self.changes), self.unit)} changed{failed}; {spent}."]
        if self.stopped:
            lines.append(f"Stopped. {self.stopped} What is finished is kept, and update() goes on from there.")
        return [*lines, *self.verdicts, *self.problems]

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), *([repr(self.changes)] if self.changes else [])])

    def _repr_html_(self) -> str:
        lines = "".join(f'<p {PLAIN} style="white-space:pre-wrap">{escape(line)}</p>' for line in self.lines())
        return lines + (self.changes._repr_html_() if self.changes else "")


def update(
    engine: Engine, definition: Definition, max_calls: int | None, max_cost: float | None, *, again: bool = False
) -> Update:
    """Nothing is stored until the model, the Python and the documents have all been found."""
    started = time.monotonic()
    supervisor = Supervisor.of(engine, max_calls, max_cost)
    ledger, name = engine.ledger, definition.name
    while True:  # until no other update has listed the rows or changed the definition meanwhile
        ledger.sync()
        listed, stored = ledger.state.grid_rows.get(name), ledger.state.grids.get(name)
        documents = follow(engine, definition)
        updating = _Updating(engine, definition, Plan(ledger, definition, documents, again=again), supervisor, again)
        before = updating.judgments(Snapshot(ledger, definition))
        with ledger.exclusive():
            if (listed, stored) == (ledger.state.grid_rows.get(name), ledger.state.grids.get(name)):
                updating.begin(documents)
                break
            if stored and Definition.of(stored) == definition:
                definition = Definition.of(ledger.state.grids[name])
    result = Update(name, problems=list(documents.problems))
    try:
        with apart():  # each row is a run of its own, also if an agentic function updates the grid
            updating.run_rows()
            result.problems += updating.conclude(documents)
    finally:
        engine.ledger.settle()
    if supervisor.hopeless:
        raise AxonError(f"The update of {definition.name} was stopped. {supervisor.stopped}")

    after, judgment = updating.judgments(Snapshot(engine.ledger, definition)), engine.reader.judgment
    for place in {**before, **after}:
        if (old := before.get(place)) != (new := after.get(place)):
            result.changes.append(Change(judgment(old) if old else None, judgment(new) if new else None))
    result.verdicts = out_of_use(ledger, before, after)
    result.model_calls, result.tokens, result.cost = supervisor.calls, supervisor.tokens, supervisor.cost
    result.failed, result.stopped, result.seconds = supervisor.failed, supervisor.stopped, time.monotonic() - started
    if supervisor.signal is None:  # the caller may never look at the result
        if result.stopped:
            print(f"{name} is not finished. {result.stopped}", file=sys.stderr)
        for said in result.verdicts:
            print(f"{name}: {said}", file=sys.stderr)
        if definition.model == LOCAL and not (stored and Definition.of(stored).model == LOCAL):
            _suggest_a_larger_model(engine, name, after.values())
    return result


def _suggest_a_larger_model(engine: Engine, name: str, judgments: Iterable[str]) -> None:
    outcomes = [row.outcome for row in engine.ledger.judgments(list(judgments))]
    gaps = outcomes.count(Outcome.INSUFFICIENT)
    if gaps >= 4 and 3 * gaps >= len(outcomes):
        print(
            f"{name}: {gaps:,} of {len(outcomes):,} cells are open. The local model only finds values that are plainly "
            f'stated. For a larger one: s.grid({name!r}, model="ollama:MODEL"), or --model ollama:MODEL',
            file=sys.stderr,
        )


class _Updating:
    def __init__(self, engine: Engine, definition: Definition, plan: Plan, supervisor: Supervisor, again: bool) -> None:
        self._engine, self._ledger, self._definition = engine, engine.ledger, definition
        self._plan, self._supervisor, self._again = plan, supervisor, again
        self._functions: dict[Work, Function | None] = {}
        self._model: Model | None = None
        works = [definition.work if plan.rows else None, definition.summary if plan.concludes else None]
        for work in filter(None, works):
            self._functions[work] = self._python(work)
            self._model = engine.resources.model_of(definition.model, definition.identity)

    def _python(self, work: Work) -> Function | None:
        resources = self._engine.resources
        if work.function:
            return functions.by_address.get(work.function) or resources.require(work.name, again=True)
        for name in python_names(program_from(work.source)):
            resources.require(name, again=True)
        return None

    def judgments(self, table: Snapshot) -> dict[tuple[str | None, str], str]:
        """What stands in the rows that this update touches, whichever definition it was made under."""
        documents = [*self._plan.rows, *self._plan.leaving]
        table.load(documents)
        latest = self._ledger.state.verdicts.latest
        found: dict[tuple[str | None, str], str] = {}
        for document in documents:
            for run in reversed(table.runs(document)):
                steps = table.steps(document, run)
                for column in table.definition_of(run).columns or table.columns:
                    if (node := steps.get(column.step)) and node.judgment:
                        found[document, column.name] = latest(node.judgment)
        if (summaries := table.runs(None)) and summaries[0].result:
            found[None, ""] = latest(summaries[0].result)
        return found

    def begin(self, documents: Documents) -> None:
        """Store the definition and the rows. It needs the store's lock."""
        ledger, name, now = self._ledger, self._definition.name, self._plan.now
        save(ledger, self._definition)
        self._stored = ledger.state.grids[name].id  # another kernel may define it anew while the rows run
        staying = {None, *documents.names}
        own = (run for run in map(ledger.runs.__getitem__, ledger.state.active) if owner_of(run) == name)
        gone = [run for run in own if run.options["grid"]["row"] not in staying]
        # Left by an update that ran at the same time as another.
        gone += [run for d in documents.names if d not in self._plan.rows for run in now.runs(d)[1:]]
        self._retire(gone)
        record(ledger, name, documents)

    def _retire(self, runs: Iterable[RunRow]) -> None:
        retire(self._ledger, [run.id for run in runs if run.status != RUNNING])

    def run_rows(self) -> None:
        plan, definition, resources = self._plan, self._definition, self._engine.resources
        if not plan.rows:
            return
        plan.now.fetch_sources(plan.rows)
        step = {column.name: column.step for column in definition.columns}
        steps = {name: {step[column] for column in asks} if step else None for name, asks in plan.asks.items()}
        total = sum(1 if counted is None else len(counted) for counted in steps.values())
        self._supervisor.expect(steps, [name for name, why in plan.rows.items() if why != "failed"])
        shares = isinstance(self._model, SharingModel) and not definition.k  # then a row is one request at a time
        limit = resources.rows_at_once(self._model)
        if shares:
            limit += limit // 2  # so that a request goes out while the last one's cells are being recorded
        elif definition.has_questions and total and not resources.cluster:
            # Twice the rows that fill the limit, so that some ask while others search or wait for their last cell.
            limit = min(limit, math.ceil(2 * resources.concurrency * len(plan.rows) / total))
        works = [partial(self._row, name, why == "failed") for name, why in plan.rows.items()]
        work = partial(threads.concurrently, works, limit)
        progress.watch(self._ledger, self._supervisor, definition.name, work, total, "cells" if step else "rows")

    def _row(self, document: str, retried: bool) -> None:
        if self._supervisor.admits(document):
            work, place = self._definition.work, self._place(document)
            if self._definition.is_grouped:
                place["sources"] = list(self._plan.now.sources_of(document))
            self._launch(work, place, {work.parameter: self._evidence(document), **self._given}, self._prior(document))
            self._supervisor.ended(document, self._cause(document), retried=retried)

    def _evidence(self, document: str) -> Evidence | list[Evidence]:
        found = list(map(self._ledger.evidence, self._plan.now.sources_of(document)))
        return found if self._definition.is_grouped else found[0]

    @cached_property
    def _given(self) -> dict[str, Any]:
        """Each as it stands now. A judgment that is no longer made stays, and so keeps its cells flagged."""
        ledger, found = self._ledger, dict[str, Any]()
        for one in self._definition.given:
            if one.judgment:
                latest = successor(ledger, one.judgment, ledger.state.latest_run)
                found[one.parameter] = self._engine.reader.judgment(latest or one.judgment)
            else:
                found[one.parameter] = list(map(ledger.evidence, one.sources))
        return found

    def _place(self, document: str | None) -> GridPlace:
        name = self._definition.name
        return {"grid": name, "row": document, "definition": self._stored, "in_context": True}

    def _launch(self, work: Work, place: GridPlace, arguments: dict[str, Any], prior: Prior | None) -> None:
        engine, supervisor = self._engine, self._supervisor
        under_a_bar.set(True)
        start = launch.as_row(place, prior, supervisor)
        try:
            if function := self._functions[work]:
                launch.run_function(engine, function, arguments, model=self._model, start=start)
            else:
                values, program = list(arguments.items()), program_from(work.source)
                modifiers = self._definition.modifiers if place["row"] else Modifiers()
                launch.run_flow(engine, work.name, values, modifiers, model=self._model, program=program, start=start)
        except Cancelled:
            pass
        except BaseException as error:
            # An ordinary failure is on record in its run. One that came before there was a run is not.
            began = any(recorder.row.key == start.key for recorder in list(supervisor.running.values()))
            if not began or isinstance(error, StoreError) or not isinstance(error, Exception):
                supervisor.stop("It was interrupted.")
                raise

    def _prior(self, document: str | None) -> Prior | None:
        """A row that is run again for one cell's sake keeps its other replies, tool results and verdicts."""
        ledger, now, prior = self._ledger, self._plan.now, Prior()
        for run in reversed(now.runs(document)):
            then = now.definition_of(run)
            if then.identity != self._definition.identity:
                continue
            lent = prior_of(ledger, run)
            prior.replies |= lent.replies
            work = self._definition.work if document else self._definition.summary
            again = self._again and work and work.code
            if now.is_present(run) and not again and (document or then.summary == work):
                prior.tools |= lent.tools
                prior.pins |= lent.pins
            elif self._definition.has_questions and document:
                kept = {column.step for column in self._definition.columns if now.holds(run, column.name)}
                prior.pins |= {slot: id for slot, id in lent.pins.items() if Slot.of(slot)[-1].name in kept}
        return prior

    def _cause(self, document: str) -> str | None:
        """The one way in which a row failed, if nothing that it asked was answered."""
        runs = self._plan.now.runs(document)
        if not runs or not (runs[0].error or "failed" in runs[0].options):
            return None
        nodes = self._ledger.nodes(runs[0].id)
        if any(node.reply and not node.reused and node.status != Outcome.ERROR for node in nodes):
            return None
        failed = [node for node in nodes if "error" in node.detail and node.parent]
        causes = {node.detail["error"].replace(f"tep {node.name}", "tep …") for node in failed}
        return causes.pop() if len(causes) == 1 else None if causes else runs[0].error

    def conclude(self, documents: Documents) -> Sequence[str]:
        """Make the summary, or retire one that no longer speaks for the rows. Returns what went wrong."""
        work, supervisor = self._definition.summary, self._supervisor
        now = Snapshot(self._ledger, self._definition, documents)
        if work and self._plan.concludes and now.finished and not supervisor.stopped:
            now.load(now.finished)
            now.fetch_sources(now.finished)
            rows = [self._summary_row(now, name, work) for name in now.finished]
            totals = self._definition.totals or {}
            arguments = {name: [row.only(column, totals.values()) for row in rows] for name, column in totals.items()}
            place: GridPlace = {**self._place(None), "rows": now.finished, "names": list(map(now.shown, now.finished))}
            concluding = partial(self._launch, work, place, arguments or {work.parameter: rows}, self._prior(None))
            progress.watch(self._ledger, supervisor, self._definition.name, concluding)
            now = Snapshot(self._ledger, self._definition, documents)
        run = now.summary_run if now.finished else None
        if not run:
            self._retire(now.runs(None))
        return [f"The summary failed. {run.error}"] if run and run.error else []

    def _summary_row(self, now: Snapshot, document: str, work: Work) -> GridRow:
        judgment = self._engine.reader.judgment
        cells = {column: judgment(cell.id) if cell.id else None for column, cell in now.row(document).items()}
        steps = self._ledger.nodes(now.runs(document)[0].id)
        finds = self._ledger.judgments([node.judgment for node in steps if node.kind == "find" and node.judgment])
        found = next((row.id for row in finds if any(cite.source == document for cite in row.citations)), None)
        asked = {column.name: column.wording for column in now.columns}
        picked = judgment(found) if found else None
        return GridRow(self._evidence(document), cells, picked, work.takes_text, asked, document)
