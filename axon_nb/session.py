"""The one facade. It checks arguments and delegates."""

from __future__ import annotations

import inspect
import os
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from datetime import datetime
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from axon_nb import ambient
from axon_nb.display import Parameters, Table
from axon_nb.erase import removal
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.evidence.tracking import unread_changes
from axon_nb.grids import definition as grid_definitions
from axon_nb.grids.building import build
from axon_nb.grids.grid import Grid, Host, define
from axon_nb.interop.export import lineage, parquet
from axon_nb.language import Diagnostic
from axon_nb.publish.accept import accept
from axon_nb.publish.policies import declare
from axon_nb.publish.prepare import pending, prepare, published
from axon_nb.publish.screen import screen
from axon_nb.records import CONCURRENCY, MAX_CALLS, Evidence, Status
from axon_nb.reports.desk import Desk
from axon_nb.results.names import forks, judgment_id, run_row, source_name
from axon_nb.results.views import Judgment, Judgments, Run, Runs
from axon_nb.results.why import Ranking, Why
from axon_nb.review import verdicts
from axon_nb.review.compare import Comparison
from axon_nb.review.fork import UNSET, fork
from axon_nb.review.repair import Revision
from axon_nb.review.resume import resume
from axon_nb.review.retire import retire
from axon_nb.review.sensitivity import Plan, Sensitivity
from axon_nb.review.verdict_table import verdict_table
from axon_nb.review.what_if import Impact
from axon_nb.runtime import functions, launch
from axon_nb.runtime.engine import MEMORY, Engine
from axon_nb.runtime.flow.modifiers import Modifiers
from axon_nb.runtime.loading import examine
from axon_nb.runtime.python.arguments import Arguments, traced
from axon_nb.runtime.recheck import recheck
from axon_nb.runtime.record.succession import FAILED
from axon_nb.runtime.record.upgrade import link_copies
from axon_nb.runtime.sources import Sources, switch
from axon_nb.storage.rows import RunRow
from axon_nb.store import Store, on_disk

if TYPE_CHECKING:
    import networkx

    from axon_nb.erase.removal import Removal
    from axon_nb.publish.accept import Acceptance
    from axon_nb.publish.paragraphs import Paragraph
    from axon_nb.publish.policies import Policy
    from axon_nb.publish.prepare import PendingChange
    from axon_nb.publish.screen import Screening
    from axon_nb.reports.report import Report
    from axon_nb.widgets import Explorer

Target = Judgment | Run | str  # a judgment, a run's result, an id, or the name of a step


def check(
    source: str, strict: bool = False, explain: bool = False, path: str | os.PathLike[str] | None = None
) -> list[Diagnostic]:
    """Every problem in AXON source. `strict` makes warnings errors, `explain` adds hints, `path` resolves imports."""
    return examine(source, path, python=functions.signatures(), strict=strict, explain=explain).diagnostics


class Session:
    """A store, a model and the definitions made so far.

    `store` is a DuckDB file, or ":memory:" to keep nothing; the default is AXON_STORE, else "axon.duckdb".
    `model` is "local", "local:<hub id or folder>", "<provider>:<model>" or a callable; the default is AXON_MODEL,
    else "local". `embedding` is the model of `Find`. Runs of one `notebook` supersede each other.
    `author` is whose verdicts these are; the default is AXON_AUTHOR. `executor` reads files, indexes them and runs
    the local model: any `concurrent.futures.Executor`, or the address of a Dask scheduler.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = None,
        model: Any = None,
        *,
        embedding: str | None = None,
        notebook: str | None = None,
        author: str | None = None,
        max_calls: int = MAX_CALLS,
        concurrency: int = CONCURRENCY,
        executor: Executor | str | None = None,
    ) -> None:
        self._engine = Engine(
            store,
            model,
            embedding=embedding,
            notebook=notebook,
            max_calls=max_calls,
            concurrency=concurrency,
            executor=executor,
        )
        link_copies(self._engine.ledger)
        self._reader = self._engine.reader
        self._reader.author = str(os.environ.get("AXON_AUTHOR", "") if author is None else author).strip()
        self._policies: dict[str, Policy] = {}  # those that this process has declared, with their checks
        self._measured: dict[str, Sensitivity] = {}  # by judgment, for the explorer and its page
        self._reports = self._engine.reports = Desk(self._engine, self.explore)
        self.evidence = Sources(self._engine)
        self.widgets = os.environ.get("AXON_WIDGETS", "1").lower() not in ("0", "false", "no", "off")
        ambient.opened[self._engine] = threading.current_thread()

    def __enter__(self) -> Session:
        ambient.enter(self._engine)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.close()

    @property
    def path(self) -> Path | None:
        ledger = self._engine.ledger
        return ledger.path if isinstance(ledger, Store) else None

    @property
    def model(self) -> str:
        """The name of the default model. Assign a name or a callable to change it."""
        return self._engine.resources.model.name

    @model.setter
    def model(self, model: Any) -> None:
        self._engine.resources.model = self._engine.resources.model_named(model)

    @property
    def _store(self) -> Store:
        return on_disk(self._engine.ledger)

    def _source(self, source: Evidence | str) -> str:
        return source_name(self._engine.ledger, source)

    def _id(self, judgment: Target) -> str:
        return judgment_id(self._reader, getattr(judgment, "judgment", judgment))  # a report's sentence has one

    def _run_row(self, run: Run | str | None) -> RunRow:
        return run_row(self._reader, run, self._engine.notebook)

    # Defining and running

    def define(
        self, source: str, *, path: str | os.PathLike[str] | None = None, strict: bool = False
    ) -> list[Diagnostic]:
        """Add the definitions in `source`, or none of them if it has an error. Its `run` statements are not run."""
        analysis = self._engine.definitions.analyse(source, path, strict=strict)
        self._engine.definitions.adopt(analysis)
        arguments = Arguments(self._engine.python, "define")
        origin = arguments.origin(0, "source", source)
        for name, definition in analysis.definitions.items() if origin or self._engine.ledger.state.made else ():
            arguments.record(launch.subject_of(definition), f"the definition of {name}", {"source": origin})
        return analysis.diagnostics

    def forget(self, name: str) -> None:
        """Drop a definition. What it made stays in the store."""
        self._engine.definitions.forget(name)

    def run(
        self,
        flow: str | Callable[..., Any],
        arguments: Mapping[str, Any] | None = None,
        *,
        persona: str | None = None,
        context: str | None = None,
        anchors: Sequence[str] = (),
        effort: str | None = None,
        model: Any = None,
        fresh: bool = False,
        dry: bool = False,
    ) -> Run:
        """Run a flow, by its name, or an agentic function. `fresh` reuses no reply; `dry` calls and records nothing."""
        if arguments is not None and not isinstance(arguments, Mapping):
            raise AxonError('The arguments of a run are a mapping by name, such as {"docs": [...]}.')
        if effort not in (None, "low", "medium", "high", "max"):
            raise AxonError(f"effort is low, medium, high or max, not {effort!r}.")
        values = {name: value.result if isinstance(value, Run) else value for name, value in (arguments or {}).items()}
        chosen = None if model is None else self._engine.resources.model_named(model)
        modifiers = Modifiers(
            persona, context, (anchors,) if isinstance(anchors, str) else tuple(anchors or ()), effort
        )
        written = launch.written_run(self._engine)
        if isinstance(flow, str) and (
            flow in self._engine.definitions.by_name or not self._engine.resources.function(flow)
        ):
            return launch.run_flow(
                self._engine, flow, list(values.items()), modifiers, model=chosen, fresh=fresh, dry=dry, written=written
            )
        function = self._engine.resources.function(flow) if isinstance(flow, str) else functions.of(flow)
        if function is None:
            raise AxonError(
                f"Expected the name of a flow, or a function decorated with @agentic_function, not {flow!r}."
            )
        if dry or modifiers.stored():
            raise AxonError(
                f"{function.name} is a Python function. Only a flow takes `dry`, a persona, a context or anchors."
            )
        try:
            values = function.bind([flow.__self__] if inspect.ismethod(flow) else [], values)
        except TypeError as error:
            raise AxonError(f"Cannot call {function}: {error}.") from None
        return launch.run_function(self._engine, function, values, model=chosen, fresh=fresh, written=written)

    @traced("grid")
    def grid(
        self,
        name: str,
        over: Any = None,
        ask: Mapping[str, Any] | None = None,
        *,
        rows: str | None = None,
        given: Mapping[str, Any] | None = None,
        flow: str | Callable[..., Any] | None = None,
        summary: str | Callable[..., Any] | None = None,
        model: Any = None,
        k: int | None = None,
        part_size: int | None = None,
        encoding: str | None = None,
        replace: bool = False,
        dry: bool = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Grid:
        """Define a review of many documents and bring it up to date. With a name alone, the stored one as it is.

        `over` is a folder, a glob or a list of evidence, with a row for each file, or with `rows="folder"` for each
        subfolder; or it maps each row's name to its files. `ask` maps each column to its question, to its question and
        type, or to a function whose parameters name other columns. A question may name columns too, and the sources
        and judgments in `given`, as in `${playbook}`. It is shown its whole documents, in parts if they have more than
        `part_size` characters, or only their `k` best passages, as the local model is. `flow` is your own flow or
        agentic function of a row. `summary` is a flow or function of the finished rows, or a function whose parameters
        name columns. Unless `over` and the work are both given, whatever is left out stays as it was. `max_calls` and
        `max_cost`, in US dollars, are the budget of this one update. `encoding` is that of its text files that are
        not UTF-8, and `replace` reads a file again that was purged.
        """
        engine, name = self._engine, grid_definitions.check_name(name)
        host = Host(engine, self._policies, self.explore)
        chosen = {"over": over, "rows": rows, "given": given, "ask": ask, "flow": flow, "summary": summary}
        chosen |= {"model": model, "k": k, "part_size": part_size, "encoding": encoding}
        if not replace and all(value is None for value in chosen.values()):
            stored = grid_definitions.stored(engine.ledger, name)
            return Grid(host, name, stored if dry else None)
        whole = over is not None and (ask is not None or flow is not None)
        base = None if whole or name not in self.grids() else grid_definitions.stored(engine.ledger, name)
        return define(host, build(engine, name, base, **chosen), dry, max_calls, max_cost, replace)

    def grids(self) -> list[str]:
        """The names of the grids in the store."""
        self._engine.ledger.sync()
        return list(self._engine.ledger.state.grids)

    @traced("report")
    def report(
        self,
        name: str,
        text: str | None = None,
        *,
        path: str | os.PathLike[str] | None = None,
        ask: Mapping[str, str] | None = None,
        over: Any = None,
        given: Mapping[str, Any] | None = None,
        model: Any = None,
        encoding: str | None = None,
        replace: bool = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Report:
        """Define a text whose every sentence is checked, and bring it up to date. With a name alone, the stored one.

        It is your Markdown `text`, or the Markdown or Word file at `path`, which is followed and never written. Or a
        model drafts it: `ask` maps each section's heading to its question. `over` is a folder, a glob, evidence or a
        grid, and by default all sources. `given` names the judgments and grids that `${name}` shows. Whatever is left
        out stays as it was. `max_calls` and `max_cost`, in US dollars, are the budget of this one update. `encoding`
        and `replace` are as for `evidence.load`.
        """
        chosen = {"text": text, "path": path, "ask": ask, "over": over, "given": given, "model": model}
        return self._reports.open(name, max_calls, max_cost, replace, encoding=encoding, **chosen)

    def reports(self) -> list[str]:
        """The names of the reports in the store."""
        return self._reports.names()

    # Looking

    def runs(self, *, superseded: bool = False) -> Runs:
        """The runs in the store, oldest first. A fork says so in `.fork`."""
        ledger = self._engine.ledger
        ledger.sync()
        ids = filter(ledger.state.counted, ledger.runs) if superseded else ledger.state.active
        ids = {*ids, *(run.id for run in forks(ledger) if superseded or run.status not in FAILED)}
        return Runs(self._reader.run_of(id) for id in sorted(ids, key=lambda id: ledger.runs[id].started))

    def judgments(self, status: str | None = None, *, as_of: datetime | str | None = None) -> Judgments:
        """The judgments in the whole store. With `as_of`, those of that moment, with the status each had then."""
        known = [one for one in Status if one != Status.FORKED]
        if status is not None and status not in known:
            raise AxonError(f"A status is one of {', '.join(known)}, not {status!r}.{did_you_mean(str(status), known)}")
        ledger = self._engine.ledger
        ledger.sync()
        then = None if as_of is None else ledger.standing_at(micros := _micros(as_of))
        standing = then or ledger.standing
        ids = standing.judgments()
        if then:
            ids = [row.id for row in ledger.judgments(ids) if row.time <= micros]
        found = Judgments(Judgment(self._reader, id, then) for id in ids if status in (None, standing.status(id)))
        if status == Status.NEEDS_REVIEW and not then:
            found.remarks = partial(unread_changes, ledger)
        return found

    def judgment(self, name: Target) -> Judgment:
        """One judgment, by its id or its step's name."""
        return self._reader.judgment(self._id(name))

    def what_if(self, off: Iterable[Evidence | Target] | Evidence | Target = ()) -> Impact:
        """Which judgments would need review without these sources or judgments. Nothing is stored."""
        return Impact(self._engine, off)

    def sensitivity(self, judgment: Target) -> Sensitivity:
        """For each source under a judgment, the value that it would have without that one. No status changes.

        It rehearses one source at a time under the recorded model, which is no proof of cause.
        """
        measured = Sensitivity(self._engine, Plan(self._reader, self._id(judgment)))
        self._measured[measured.judgment.id] = measured
        return measured

    def why(self, judgment: Target) -> Why:
        """A judgment's grounds, down to quoted passages."""
        return Why(self._reader, self._id(judgment))

    def reliance(self) -> Ranking:
        """The sources by how much rests on each, with the judgments that rest on that one alone."""
        return Ranking(self._reader)

    def sql(self, query: str, params: Parameters = None) -> Table:
        """One read-only SELECT over the store's views."""
        self._engine.python.read_store()
        table = self._store.sql(query, params)
        table.remarks = unread_changes(self._engine.ledger)
        return table

    def explore(self, run: Run | Grid | Report | str | None = None) -> Explorer:
        """The widget, on the whole store, on one run, or on a grid or a report."""
        from axon_nb.widgets import Explorer

        return Explorer(self, run)

    def export_html(
        self,
        path: str | os.PathLike[str],
        *,
        run: Run | Grid | Report | str | None = None,
        text: bool = True,
        overwrite: bool = False,
    ) -> Path:
        """The explorer as one offline file. `text=False` leaves out source text, prompts and replies.

        A file of your own, or one that someone has edited, is left alone unless `overwrite`.
        """
        from axon_nb.widgets import export_html

        return export_html(self, path, run, text, overwrite)

    # Revising

    def withdraw(self, source: Evidence | str, reason: str = "") -> Impact:
        """Withdraw a source from every notebook on this store. Returns what now needs review because of it."""
        with self._engine.ledger.exclusive():
            impact = Impact(self._engine, self._source(source))
            switch(self._engine.ledger, source, reason, off=True)
            impact.came_true()
        self._engine.ledger.settle()
        return impact

    def restore(self, source: Evidence | str, reason: str = "") -> None:
        """Undo a withdrawal. What would have been made otherwise with the source then needs review."""
        recheck(self._engine, switch(self._engine.ledger, source, reason, off=False))
        self._engine.ledger.settle()

    def retire(self, run: Run | str, reason: str = "") -> None:
        """Make a run stop counting, with nothing in its place. What was made from its judgments needs review."""
        ledger = self._engine.ledger
        retire(ledger, [ledger.state.latest_run(self._run_row(run).id)], str(reason))
        ledger.settle()

    def confirm(self, judgment: Target, reason: str = "") -> Judgment:
        """Say that a judgment is right as things stand. What falls under it later flags it again."""
        id = self._id(judgment)
        return self._reports.confirm(id, reason) or verdicts.confirm(self._reader, id, reason)

    def reject(self, judgment: Target, reason: str = "") -> Judgment:
        """Rule an answer out. It and what rests on it need review, and it does not come back."""
        return verdicts.reject(self._reader, self._id(judgment), reason)

    def correct(self, judgment: Target, value: Any, reason: str = "", *, quote: str | None = None) -> Judgment:
        """Put a value in a judgment's place, in later runs too. What rests on the old one needs review.

        `quote` becomes its citation, and must stand in a source. A value of None says that nothing is stated.
        """
        id = self._id(judgment)
        edited = self._reports.correct(id, value, reason, quote)
        return edited or verdicts.correct(self._reader, id, value, reason, quote)

    def retract(self, judgment: Target, reason: str = "") -> None:
        """Take back the latest verdict on a judgment. What was made from that verdict needs review."""
        if not self._reports.retract(id := self._id(judgment), reason):
            verdicts.retract(self._reader, id, reason)

    def verdicts(self) -> Table:
        """What people have confirmed, rejected and corrected, and whether each verdict is in use."""
        return verdict_table(self._reader, self._reports.verdicts())

    def uphold(self, judgment: Target, by: Target | Iterable[Target], reason: str = "") -> None:
        """Give a judgment independent other grounds. It stays current while all of `by` is."""
        others = [by] if isinstance(by, Judgment | Run | str) else by
        ids = [self._id(other) for other in others]
        verdicts.uphold(self._reader, self._id(judgment), ids, reason)

    def repair(
        self,
        *runs: Run | str,
        replace: Mapping[str, Evidence | str] | None = None,
        effects: bool | Collection[str] = False,
        model: Any = None,
    ) -> Revision:
        """Redo what needs review, in these runs or in all, as a candidate to apply or discard.

        `replace` puts other sources in the place of named ones. `effects` names the tools with effects that may
        be called again. `model` answers the new questions, in place of each run's own.
        """
        state = self._engine.ledger.state
        only = {state.latest_run(self._run_row(run).id) for run in runs} or None
        swaps = {self._source(old): self.evidence[self._source(new)] for old, new in (replace or {}).items()}
        return Revision(
            self._engine, only, swaps, effects, None if model is None else self._engine.resources.model_named(model)
        )

    # Debugging

    def fork(
        self,
        run: Run | str,
        step: Judgment | str,
        *,
        value: Any = UNSET,
        ask: str | None = None,
        model: Any = None,
        effects: bool | Collection[str] = False,
    ) -> Run:
        """A trial beside `run`, with another value, question or model at one step. Only its dependents run again."""
        return fork(self._engine, self._run_row(run), step, value, ask, model, effects)

    def resume(
        self, run: Run | str | None = None, *, model: Any = None, effects: bool | Collection[str] = False
    ) -> Run:
        """Go on with a run that failed or was cancelled, by default the latest. Finished steps are not done again.

        `model` answers the questions that are left. `effects` names the tools with effects that may be called again.
        """
        chosen = None if model is None else self._engine.resources.model_named(model)
        return resume(self._engine, self._run_row(run), chosen, effects)

    def compare(self, left: Run | str, right: Run | str) -> Comparison:
        """Two runs side by side, from the first difference."""
        return Comparison(self._reader, self._run_row(left), self._run_row(right))

    # Accepting and publishing

    def declare(self, policy: Policy) -> None:
        """Make this the policy of its name. If it has changed, what it accepted before needs review."""
        declare(self._reader, self._policies, policy)

    def screen(self, sources: Iterable[Evidence | str], policy: Policy | str) -> Screening:
        """Review evidence under a policy. Generate from `.allowed`; `.undecided` waits for a person."""
        return screen(self._reader, [self.evidence[self._source(one)] for one in sources], policy, self._policies)

    def accept(self, judgment: Target, policy: Policy | str) -> Acceptance:
        """Put a judgment to a policy's checks, and record the outcome."""
        return accept(self._reader, self._id(judgment), policy, self._policies)

    def prepare(self, accepted: Any, target: Any = None, *, title: str | None = None) -> PendingChange:
        """Render accepted judgments as a Markdown report, without writing it.

        Give one or more acceptances and one or more paths, or a mapping from each path to its acceptances.
        """
        return prepare(self._reader, accepted, target, title)

    def pending(self) -> list[PendingChange]:
        """The changes that are prepared and not yet written, oldest first. They outlive the kernel."""
        return pending(self._reader)

    def published(self) -> list[Paragraph]:
        """The paragraphs of the report last committed to each file, each with its judgment."""
        return published(self._reader)

    # Other frameworks, and the store as a whole

    def span_processor(self) -> Any:
        """An OpenTelemetry span processor that brings OpenInference traces into the graph."""
        from axon_nb.interop.traces.otel import AxonSpanProcessor

        return AxonSpanProcessor(self._engine)

    def import_otlp(self, path: str | os.PathLike[str]) -> Runs:
        """Bring in the OpenInference traces of an OTLP JSON file, a run for each."""
        from axon_nb.interop.traces.otlp import import_otlp

        return import_otlp(self._engine, path)

    def export_lineage(self, path: str | os.PathLike[str], *, text: bool = True, overwrite: bool = False) -> Path:
        """Write the lineage as W3C PROV-JSON (.json), DOT (.dot) or SVG (.svg). `text=False` leaves out the values."""
        return lineage.write(self._reader, path, text, overwrite)

    def to_networkx(self) -> networkx.MultiDiGraph:
        """The lineage, with an edge from each ground to what rests on it."""
        return lineage.to_networkx(self._reader)

    def export_parquet(self, folder: str | os.PathLike[str]) -> Path:
        """Write the whole store as Parquet files."""
        return parquet.export(self._store, folder)

    def import_parquet(self, folder: str | os.PathLike[str]) -> None:
        """Fill this store, which must be empty, from `export_parquet`."""
        parquet.load(self._store, folder)

    def prune(self, before: datetime | str | None = None) -> Removal:
        """Delete superseded runs and unapplied repairs that started before a moment, by default all of them."""
        return removal.prune(self._engine, None if before is None else _micros(before))

    def purge(self, source: Evidence | str, reason: str = "") -> Removal:
        """Withdraw a source, and erase its text and everything that quotes it. This cannot be undone."""
        return removal.purge(self._engine, self._source(source), reason)

    def __repr__(self) -> str:
        state = self._engine.ledger.state
        store = self.path.name if self.path else MEMORY
        return f"<Session on {store} with {self.model}: {len(state.versions)} sources, {len(state.active)} runs>"

    def _repr_html_(self) -> str:
        return f"<code>{escape(repr(self)[1:-1])}</code>"


def engine_of(session: Session) -> Engine:
    """For the magics, the command line and the widget. Like those that follow, it is no public name."""
    return session._engine


def policies_of(session: Session) -> Mapping[str, Policy]:
    return session._policies


def measured_of(session: Session) -> Mapping[str, Sensitivity]:
    return session._measured


def flush(session: Session) -> None:
    """Bring the DuckDB file up to date now."""
    if session.path and not session._engine.closed:
        session._store.flush()


def _micros(when: datetime | str) -> int:
    try:
        return round((datetime.fromisoformat(when) if isinstance(when, str) else when).timestamp() * 1e6)
    except (ValueError, AttributeError):
        raise AxonError(f'A moment is a datetime, or a text such as "2026-03-01 14:30", not {when!r}.') from None
