"""The grid that a user holds. Like a judgment, it is a view on the store, so it is never out of date."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.grids import definition as definitions
from axon_nb.grids import documents, frames, people, static
from axon_nb.grids.building import build
from axon_nb.grids.compare import GridComparison
from axon_nb.grids.definition import Definition
from axon_nb.grids.edits import Edits, Import
from axon_nb.grids.export import export
from axon_nb.grids.facts import Facts
from axon_nb.grids.gold import Gold
from axon_nb.grids.plan import Plan
from axon_nb.grids.score import Remarks, Score
from axon_nb.grids.table import PENDING, Cell, Snapshot
from axon_nb.grids.update import Update, update
from axon_nb.publish.accept import Acceptances, accept
from axon_nb.publish.commit import Commit
from axon_nb.publish.policies import Policy
from axon_nb.records import Evidence, Outcome, shorten
from axon_nb.results.views import Judgment, Judgments
from axon_nb.review.retire import retire
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.python.arguments import traced
from axon_nb.threads import uncollected

if TYPE_CHECKING:
    import pandas


class UnknownCell(AxonError, KeyError):
    __str__ = AxonError.__str__


class Host(NamedTuple):
    """What a grid needs of its session."""

    engine: Engine
    policies: dict[str, Policy]
    explore: Callable[[Grid], Any]


class Grid:
    """A standing review: a row for each document and a column for each question. `Session.grid` makes one."""

    def __init__(self, host: Host, name: str, dry: Definition | None = None) -> None:
        self._host, self._engine, self._reader, self._dry = host, host.engine, host.engine.reader, dry
        self.name = name
        self.last_update: Update | None = None  # the latest that this object made
        self._left_by_it: object = None
        self.remarks: Remarks = {}  # what the explorer says of cells, for a score or a comparison

    @property
    def _definition(self) -> Definition:
        return self._dry or definitions.stored(self._engine.ledger, self.name)

    def _table(self) -> Snapshot:
        listing = documents.look(self._engine.ledger, self._dry) if self._dry else None
        return Snapshot(self._engine.ledger, self._definition, listing)

    def _require_stored(self) -> None:
        if self._dry:
            raise AxonError(f"{self.name} is a dry run, which records nothing. Define it without dry=True.")

    # What it is

    @property
    def source(self) -> str:
        """The AXON that it runs."""
        definition = self._definition
        works = filter(None, (definition.work, definition.summary))
        texts = [work.source.strip() or f"// {work.name} is a Python function" for work in works]
        return "\n\n".join(dict.fromkeys(part for text in texts for part in text.split("\n\n")))

    @property
    def model(self) -> str:
        return self._definition.model

    @property
    def documents(self) -> list[str]:
        table = self._table()
        return list(map(table.shown, table.documents))

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self._table().columns]

    # Running

    def plan(self) -> Plan:
        """What `update` would do. It runs and records nothing."""
        definition = self._definition
        return Plan(self._engine.ledger, definition, documents.look(self._engine.ledger, definition))

    def update(
        self,
        *,
        max_calls: int | None = None,
        max_cost: float | None = None,
        encoding: str | None = None,
        replace: bool = False,
    ) -> Update:
        """Follow the folder, withdrawals and verdicts, and try failed cells again. `max_cost` is in US dollars.

        `encoding` and `replace` are as for `Session.grid`.
        """
        self._require_stored()
        definition = self._definition.read_in(encoding)
        if replace:
            documents.follow(self._engine, definition, replace=True)
        return self._updated(update(self._engine, definition, max_calls, max_cost))

    def _updated(self, done: Update) -> Update:
        self.last_update, self._left_by_it = done, self._shape()
        return done

    def _shape(self) -> object:
        """It differs once any update has changed the definition or the rows."""
        state = self._engine.ledger.state
        return state.grids.get(self.name), state.grid_rows.get(self.name)

    def retire(self) -> None:
        """Supersede all of its cells. Their replies are kept, and `update` brings it back."""
        self._require_stored()
        ledger = self._engine.ledger
        with ledger.exclusive():
            table = self._table()
            lost = people.out_of_use(ledger, people.judgments_in(table.cells()), {})
            retire(ledger, [run.id for row in (*table.listed, None) for run in table.runs(row)])
            documents.record(ledger, self.name, table.listing._replace(names=[], problems=[]))
        for said in lost:
            print(f"{self.name}: {said}", file=sys.stderr)

    # Reading

    def __getitem__(self, place: tuple[str | Evidence, str]) -> Judgment:
        if not (isinstance(place, tuple) and len(place) == 2):
            raise UnknownCell(f'Name a document and a column, as in grid["acme", "law"], not {place!r}.')
        table, (given, name) = self._table(), place
        if not (document := table.find(given)):
            given = given.name if isinstance(given, Evidence) else given
            raise UnknownCell(f"{self.name} has no row {given!r}.{did_you_mean(str(given), self.documents)}")
        row, runs = table.row(document), table.runs(document)
        if name not in row and runs and (step := table.steps(document, runs[0]).get(name)) and step.judgment:
            return self._reader.judgment(step.judgment)  # a step that is no column, such as a Find
        if name not in row:
            raise UnknownCell(f"{self.name} has no column {name!r}.{did_you_mean(str(name), row)}")
        if id := row[name].id:
            return self._reader.judgment(id)
        why = "It has not been asked yet: call update()." if row[name].outcome == PENDING else row[name].note
        raise UnknownCell(f"{name} has no judgment for {table.shown(document)}. {why}")

    def column(self, name: str) -> Judgments:
        """The judgments of one column."""
        return Judgments(self._reader.judgment(cell.id) for cell in self._cells_of(name, self._table()) if cell.id)

    def _cells_of(self, name: str, table: Snapshot) -> list[Cell]:
        if name not in (names := [column.name for column in table.columns]):
            raise UnknownCell(f"{self.name} has no column {name!r}.{did_you_mean(str(name), names)}")
        return [cell for cell in table.cells() if cell.column == name]

    @property
    def summary(self) -> Judgment | None:
        """The result of the summary, unless that has yet to be made for the rows as they are."""
        id = self._table().summary
        return self._reader.judgment(id) if id else None

    def df(self) -> pandas.DataFrame:
        """The values, by document. A cell without an answer is missing; `cells` says why."""
        with uncollected():
            table = self._table()
            self._warn(table, table.cells())
            return frames.values(self._reader, table)

    def table(self, column: str) -> pandas.DataFrame:
        """A column of lists, with a row for each item and the passage that states it."""
        table = self._table()
        cells = self._cells_of(column, table)
        frame = frames.listed(self._reader, table, cells)
        self._warn(table, cells)
        if lacking := [table.shown(cell.document) for cell in cells if cell.is_empty]:
            print(f"{self.name}: {column} has no list for {shorten(', '.join(lacking), 200)}.", file=sys.stderr)
        return frame

    def _warn(self, table: Snapshot, cells: list[Cell]) -> None:
        """Bare values cannot show that they are out of date."""
        facts = Facts(self._reader, table.standing)
        if any(facts.to_review(cell) or cell.outcome in (PENDING, Outcome.ERROR) for cell in cells):
            print(f"{self.name} is not up to date: {facts.tally(cells)}. See cells().", file=sys.stderr)
        for note in () if self._dry else documents.drift(self._engine.ledger, table.definition):
            print(f"{self.name}: {note}", file=sys.stderr)

    def cells(self) -> pandas.DataFrame:
        """A row for each cell. `gap` says of which kind a missing answer is, and `note` has the cause of an error."""
        with uncollected():
            return frames.cells(self._reader, self._table())

    # Handing over

    def export(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Commit:
        """Write it as .xlsx, .csv or .md. A file that someone has edited is left alone, unless `overwrite`."""
        self._require_stored()
        table = self._table()
        done = export(self._reader, table, path, overwrite)
        frames.note_as_read(self._reader, table)  # Python may read the file back
        return replace(
            done, reason=" ".join([done.reason, *documents.drift(self._engine.ledger, table.definition)]).strip()
        )

    def import_edits(self, path: str | os.PathLike[str], *, by: str | None = None) -> Edits:
        """Make corrections, by that author, of the cells that were changed in a workbook since its export.

        An edit of the wrong type, or to a cell that has changed meanwhile, is in `.skipped` with the reason.
        """
        self._require_stored()
        done = Import(self._reader, self._table(), path, str(by or "").strip()).run()
        if done.applied and self.plan().due:
            done.notes.append("update() redoes what builds on them.")
        return done

    def accept(self, column: str, policy: Policy | str) -> Acceptances:
        """Put each answer in a column to a policy's checks. `.accepted` can go to `Session.prepare`."""
        cells, facts = self._cells_of(column, self._table()), Facts(self._reader)
        ids = [cell.id for cell in cells if cell.id and not facts.lack(cell)]
        return Acceptances(accept(self._reader, id, policy, self._host.policies) for id in ids)

    # Improving

    def score(self, gold: Any, match: Any = None, *, encoding: str | None = None) -> Score:
        """Against a DataFrame shaped like `df()`, or such a CSV or Excel file. An empty cell means "not stated".

        `match(value, gold)` replaces the matching by type: one function, or a mapping from columns to functions.
        `encoding` is that of a CSV file that is not UTF-8.
        """
        table = self._table()
        return Score(self._reader, table, Gold(gold, table, encoding), match, self._open, Facts(self._reader))

    @traced("grid")
    def variant(
        self,
        name: str,
        *,
        ask: Any = None,
        model: Any = None,
        k: int | None = None,
        part_size: int | None = None,
        flow: Any = None,
        over: Any = None,
        encoding: str | None = None,
        replace: bool = False,
        dry: bool = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
    ) -> Grid:
        """A grid beside this one, like it but for what is given. `ask` rewords columns or adds them."""
        self._require_stored()
        full = f"{self.name}:{definitions.check_name(name)}"
        changes = {"ask": ask, "model": model, "k": k, "part_size": part_size, "flow": flow, "over": over}
        changes["encoding"] = encoding
        if all(change is None for change in changes.values()):
            return Grid(self._host, definitions.stored(self._engine.ledger, full).name)
        made = build(self._engine, full, self._definition, merge=True, **changes)
        return define(self._host, made, dry, max_calls, max_cost, replace)

    def adopt(
        self, variant: Grid | str, *, verdicts: bool = True, max_calls: int | None = None, max_cost: float | None = None
    ) -> Update:
        """Take a variant's questions and model, over this grid's own documents, and with them its verdicts."""
        self._require_stored()
        other, own = self._beside(variant), self._definition
        base = replace(other._definition, summary=own.summary, totals=own.totals, encoding=own.encoding)
        base = replace(base, paths=own.paths, sources=own.sources, groups=own.groups, by_folder=own.by_folder)
        done = update(self._engine, build(self._engine, self.name, base), max_calls, max_cost)
        if verdicts:
            done.verdicts += people.bring_along(self._reader, other._table(), self._table())
        return self._updated(done)

    def _beside(self, other: Grid | str) -> Grid:
        other = self.variant(other) if isinstance(other, str) else other
        if not isinstance(other, Grid) or other._engine.ledger.address != self._engine.ledger.address:
            raise AxonError("Name another grid of the same store, or a variant.")
        return other

    def compare(
        self, other: Grid | str, gold: Any = None, match: Any = None, *, encoding: str | None = None
    ) -> GridComparison:
        """The cells in which `other`, a grid or a variant's name, differs. With `gold`: those it fixed and broke."""
        other = self._beside(other)
        sides = [(grid._table(), grid._open) for grid in (self, other)]
        return GridComparison(self._reader, sides, gold, match, encoding)

    # Showing

    def _open(self, remarks: Remarks, at: tuple[str, str] | None) -> Any:
        self._require_stored()
        marked = Grid(self._host, self.name)
        marked.remarks = remarks
        explorer = self._host.explore(marked)
        table = self._table()
        if at and (document := table.find(at[0])) and (cell := table.row(document).get(at[1])):
            explorer.selected = cell.id
        return explorer

    @property
    def notes(self) -> list[str]:
        """What is said above the table."""
        if self._dry:
            return self.plan().lines()[:1]
        stopped = self.last_update and self.last_update.stopped
        table = self._table()
        unfinished = stopped and not (
            all(map(table.whole, table.documents)) and (table.summary or not table.definition.summary)
        )
        drifted = [
            *documents.drift(self._engine.ledger, table.definition),
            *(self.last_update.verdicts if self.last_update and self._left_by_it == self._shape() else ()),
        ]
        return [f"The last update stopped early. {stopped}", *drifted] if unfinished else drifted

    def __repr__(self) -> str:
        table = self._table()
        return static.text(self._reader, table, static.lines(self._reader, table, self.notes))

    def _repr_html_(self) -> str:
        table = self._table()
        return static.html(self._reader, table, static.lines(self._reader, table, self.notes))

    def _ipython_display_(self) -> None:
        from IPython.display import display

        if self._dry:
            display({"text/plain": repr(self), "text/html": self._repr_html_()}, raw=True)  # type: ignore[no-untyped-call]
        else:
            display(self._host.explore(self))  # type: ignore[no-untyped-call]


def define(
    host: Host, definition: Definition, dry: bool, max_calls: int | None, max_cost: float | None, replace: bool = False
) -> Grid:
    engine = host.engine
    if dry:
        documents.look(engine.ledger, definition)  # a mistaken folder is told now
        return Grid(host, definition.name, definition)
    if replace:
        documents.follow(engine, definition, replace=True)
    grid = Grid(host, definition.name)
    grid._updated(update(engine, definition, max_calls, max_cost, again=True))
    return grid
