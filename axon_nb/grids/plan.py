"""What an update would do."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from html import escape

from axon_nb.display import PLAIN, SHOWN, Table, plural
from axon_nb.grids.definition import Definition, Work, python_names
from axon_nb.grids.documents import Documents, listed
from axon_nb.grids.estimate import Estimator, Request, dollars
from axon_nb.grids.people import out_of_use
from axon_nb.grids.table import PENDING, Snapshot, has_failed
from axon_nb.language import syntax as ast
from axon_nb.language.queries import callee, walk
from axon_nb.records import Outcome
from axon_nb.review.due import Due
from axon_nb.review.redo import program_from
from axon_nb.runtime import functions
from axon_nb.runtime.record.recorder import UNBOUNDED
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import RunRow

Place = tuple[str, str]  # a document and a column


class Plan:
    """The cells to `ask`, `keep` and `retire`, each as a document and a column."""

    def __init__(self, ledger: Ledger, definition: Definition, documents: Documents, *, again: bool = False) -> None:
        """With `again`, all of its Python is run: that may have changed in ways that we cannot see."""
        self._ledger, self._definition, self._documents, self._again = ledger, definition, documents, again
        self._unread, self._given = documents.unread, definition.given_sources
        self.now = now = Snapshot(ledger, definition, documents)
        self._due = Due(ledger)
        self._earlier, staying = listed(ledger, definition.name), set(documents.names)
        self.leaving = [name for name in self._earlier.names if name not in staying]
        due = {name: reason for name in documents.names if (reason := self._reason(name))}
        # Rows that failed before go last, so that documents which always fail cannot hold up the others.
        self.rows = dict(sorted(due.items(), key=lambda item: item[1] == "failed"))
        now.load(self.rows)
        self.asks = {name: self._columns_to_ask(name) for name in self.rows}

    def _reason(self, document: str) -> str | None:
        runs, whole = self.now.runs(document), self.now.whole(document)
        if not runs:
            return "new"
        if self._has_unread(self.now.sources_of(document)) or self._has_unread(self._given):
            return "file changed"
        if not self.now.has_its_files(runs[0]):
            return "other files"
        if not self.now.is_present(runs[0]) or (self._again and self._definition.work.code):
            return "redefined"
        if not whole:
            return "cut short"
        if whole.id in self._due.stale:
            return "needs review"
        return "failed" if has_failed(self._ledger, whole) else None

    def _has_unread(self, sources: Iterable[str]) -> bool:
        return any(name in self._unread for name in sources)

    def _columns_to_ask(self, document: str) -> list[str]:
        return [
            cell.column
            for cell in self.now.row(document).values()
            if cell.outcome in (PENDING, Outcome.ERROR)
            or cell.id in self._due.flagged
            or self._has_unread(cell.sources)
        ]

    def _shown(self, document: str) -> str:
        return self._called.get(document) or self.now.shown(document)

    @cached_property
    def _called(self) -> dict[str, str]:
        return {file.name: file.shown for file in self._documents.files}

    def _losses(self) -> list[str]:
        """The verdicts of the rows that leave, and of the columns that keep neither their name nor their question."""
        if not self._ledger.state.verdicts.changes:
            return []
        staying = {part for column in self.now.columns for part in (column.name, column.question) if part}
        going: dict[tuple[str | None, str], str] = {}
        for document in (*self.leaving, *self.rows):
            for run in self.now.runs(document):
                for column in self.now.definition_of(run).columns or self.now.columns:
                    node = self.now.steps(document, run).get(column.step)
                    stays = document in self.rows and not staying.isdisjoint((column.name, column.question))
                    if node and node.judgment and not stays:
                        going[document, column.name] = self._ledger.state.verdicts.latest(node.judgment)
        return out_of_use(self._ledger, going, {}, "would go")

    @property
    def ask(self) -> list[Place]:
        return [(self._shown(document), column) for document, columns in self.asks.items() for column in columns]

    @property
    def keep(self) -> list[Place]:
        columns = [column.name for column in self.now.columns]
        return [(self._shown(d), c) for d in self._documents.names for c in columns if c not in self.asks.get(d, ())]

    @cached_property
    def retire(self) -> list[Place]:
        """The cells of rows and columns that leave the grid."""
        staying = {column.name for column in self.now.columns}
        found = []
        for document in (*self.leaving, *self.rows):
            for run in self.now.runs(document):
                then = [c.name for c in self.now.definition_of(run).columns] or staying
                found += [(self._shown(document), c) for c in then if document not in self.rows or c not in staying]
        return list(dict.fromkeys(found))

    @property
    def concludes(self) -> bool:
        """Whether the summary is to be made again."""
        if not self._definition.summary:
            return False
        if not (self.rows or self.now.finished):
            return bool(self.now.runs(None))  # it has no rows left, and is to be retired
        run = self.now.summary_run
        again = self._again and self._definition.summary.code
        return bool(self.rows or again) or not run or run.id in self._due.stale or bool(run.error)

    @cached_property
    def _estimator(self) -> Estimator:
        jobs = {name: (file.path, file.encoding) for name, file in self._unread.items()}
        return Estimator(self._ledger, self._definition, {row: self.now.sources_of(row) for row in self.rows}, jobs)

    @cached_property
    def _estimate(self) -> tuple[list[Request], bool]:
        definition, estimator, requests, bounded = self._definition, self._estimator, [], True
        for name in self.rows:
            if definition.has_questions:
                columns = [c.name for c in self.now.columns] if self._has_old_prompts(name) else self.asks[name]
                requests += estimator.questions(name, columns)
                bounded = (not estimator.sampled or bool(definition.k)) and not self._applies_agent
            else:
                calls, certain = self._calls_of_row(name, definition.work)
                requests += estimator.own(name, calls)
                bounded &= certain
        if definition.summary and definition.totals is None and self.concludes and (self.rows or self.now.finished):
            calls, certain = _calls_of(self._ledger, definition.summary, self.now.runs(None))
            requests += estimator.summary(len(self._documents.names) * len(self.now.columns), calls)
            bounded &= certain
        return requests, bounded

    def _has_old_prompts(self, document: str) -> bool:
        """Any of its cells may then be asked again, since its recorded reply is to another prompt."""
        return any("in_context" not in run.options["grid"] for run in self.now.runs(document))

    @cached_property
    def _applies_agent(self) -> bool:
        return bool(self._definition.work.code) and _applies_agent(self._definition.work)

    def _calls_of_row(self, document: str, work: Work) -> tuple[int, bool]:
        run = self.now.whole(document)
        if not run or self._has_unread(self.now.sources_of(document)) or run.error or self._has_old_prompts(document):
            return _calls_of(self._ledger, work, self._example)
        corrected = self._ledger.state.verdicts.corrected
        return self._due.calls(run.id, (id for id in run.options.get("failed", ()) if id not in corrected))

    @cached_property
    def _example(self) -> list[RunRow]:
        """A run that shows what a function does for one row."""
        runs = (run for name in self._documents.names for run in self.now.runs(name))
        return next(([run] for run in runs if not run.error), [])

    @property
    def model_calls(self) -> int:
        """At most, unless a reply is refused or a server wants smaller parts. See `bounded`."""
        return len(self._estimate[0])

    @property
    def tokens(self) -> int:
        """About how many those calls read and write."""
        return sum(request.input + request.output for request in self._estimate[0])

    @property
    def cost(self) -> float | None:
        """About how many US dollars they take at the list price, if the model has one."""
        return self._estimator.cost(self._estimate[0])

    @property
    def bounded(self) -> bool:
        """False if Python or a loop could make more calls, so that `model_calls` is only an estimate."""
        return self._estimate[1]

    @property
    def due(self) -> bool:
        """Whether an update has anything to do."""
        return bool(self.rows or self.leaving or self.concludes or self._documents.files)

    @property
    def problems(self) -> list[str]:
        return self._documents.problems

    def lines(self) -> list[str]:
        if not self.due:
            return [f"{self._definition.name} is up to date.", *self.problems]
        calls = f"{'at most' if self.bounded else 'about'} {plural(self.model_calls, 'model call')}"
        if self.model_calls:
            calls += f", about {self.tokens:,} tokens" + (f" and {dollars(self.cost)}" if self.cost else "")
        counts = f"{plural(len(self.ask), 'cell')} to ask, {len(self.keep):,} to keep, {len(self.retire):,} to retire"
        return [
            f"Plan for {self._definition.name}: {counts}; {calls}. Nothing has been run.",
            *self._losses(),
            *self.problems,
        ]

    def _table(self) -> Table:
        rows = [(self._shown(name), why, ", ".join(self.asks[name])) for name, why in list(self.rows.items())[:SHOWN]]
        for name in self.leaving[:SHOWN]:
            withdrawn = all(source in self._ledger.state.withdrawn for source in self._earlier.sources_of(name))
            rows.append((self._shown(name), "withdrawn" if withdrawn else "gone", ""))
        return Table(("document", "why", "to ask"), rows, total=len(self.rows) + len(self.leaving))

    def __repr__(self) -> str:
        table = self._table()
        return "\n".join([*self.lines(), *([repr(table)] if table else [])])

    def _repr_html_(self) -> str:
        table = self._table()
        lines = "".join(f"<p {PLAIN}>{escape(line)}</p>" for line in self.lines())
        return lines + (table._repr_html_() if table else "")


def _calls_of(ledger: Ledger, work: Work, earlier: list[RunRow]) -> tuple[int, bool]:
    """The model calls of one whole run, and whether that is an upper bound."""
    program = program_from(work.source)
    flow = program.flow(work.name)
    calls = program.block(flow.body).calls if flow else UNBOUNDED
    if calls != UNBOUNDED and not (work.code and _applies_agent(work)):
        return calls, True
    if earlier:
        return max(1, sum(bool(node.reply) for node in ledger.nodes(earlier[0].id))), False
    asking = [s for s in walk(flow.body if flow else ()) if isinstance(s, ast.Step) and not callee(s)]
    return max(1, calls, len(asking)), False


def _applies_agent(work: Work) -> bool:
    known = (functions.by_name.get(name) for name in python_names(program_from(work.source)))
    return any(function is None or function.agentic for function in known)
