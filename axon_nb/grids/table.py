"""A grid as the store has it at one moment: which judgment stands in each cell."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from axon_nb.evidence.tracking import standing_on_disk
from axon_nb.grids import documents as listing
from axon_nb.grids.definition import Definition
from axon_nb.grids.documents import Documents
from axon_nb.grids.layout import Column
from axon_nb.lineage.graph import is_junction
from axon_nb.lineage.standing import Standing
from axon_nb.records import SOURCE, Kind, Outcome, Role
from axon_nb.results.names import find_source
from axon_nb.runtime.launch import row_key
from axon_nb.storage.ledger import RUNNING, Ledger
from axon_nb.storage.rows import JudgmentRow, NodeRow, RunRow

PENDING = "pending"  # it has not been asked under the grid's present definition
SKIPPED = "skipped"  # its step was in a branch that was not taken
COMPLETED = Outcome.COMPLETED.value
HUMAN = Kind.HUMAN.value
UNFINISHED = (RUNNING, Outcome.CANCELLED.value)


class Cell(NamedTuple):
    document: str
    column: str
    outcome: str  # its judgment's, or else pending, skipped or error
    row: JudgmentRow | None = None  # its judgment, or the correction of that
    node: NodeRow | None = None
    note: str = ""  # the cause of an error, or why there is no answer
    sources: Sequence[str] = ()  # its row's, and the given ones that reach it

    @property
    def id(self) -> str | None:
        return self.row.id if self.row else None

    @property
    def is_empty(self) -> bool:
        return self.row is None or self.outcome != Outcome.COMPLETED or self.row.value == "null"

    @property
    def corrected(self) -> bool:
        return self.row is not None and self.row.kind == HUMAN


class Snapshot:
    """It reads only what it is asked for, so that an update of one row does not load every other."""

    def __init__(self, ledger: Ledger, definition: Definition, documents: Documents | None = None) -> None:
        ledger.sync()
        self.ledger, self.definition = ledger, definition
        self.listing = listing.listed(ledger, definition.name) if documents is None else documents
        self.listed, self.problems, self.sources_of = self.listing.names, self.listing.problems, self.listing.sources_of
        self.recipe = definition.recipe
        self._earlier: dict[str, tuple[Definition, str, set[str]]] = {}
        self._keys: dict[str | None, str] = {}
        self._present: dict[str, bool] = {}
        self._steps: dict[str, dict[str, NodeRow]] = {}
        self._rows: dict[str, dict[str, Cell]] = {}

    def shown(self, document: str) -> str:
        """What a row or a source is called: after the present name of its folder or file."""
        return self.listing.labels.get(document) or self.ledger.state.names.shown(document)

    def is_withdrawn(self, document: str) -> bool:
        withdrawn = self.ledger.state.withdrawn
        return bool(withdrawn) and all(map(withdrawn.__contains__, self.sources_of(document)))

    @cached_property
    def standing(self) -> Standing:
        """With the files as they are on disk. A row that has gained a file is as doubtful as one that has changed."""
        on_disk = standing_on_disk(self.ledger)
        joined = listing.joined(self.ledger, self.definition)
        return self.ledger.standing.with_drift({**joined, **on_disk.drift}) if joined else on_disk

    @cached_property
    def _names(self) -> set[str]:
        return set(self.documents)

    @cached_property
    def _labelled(self) -> dict[str, str]:
        return {label: row for row, label in self.listing.labels.items() if row in self._names}

    def find(self, name: object) -> str | None:
        """The row that a user means: by a name that its source has or had, or by its file's stem alone."""
        if (source := find_source(self.ledger, name)) in self._names:
            return source
        if row := self._labelled.get(str(name)):
            return row
        alike = [row for row in self.documents if name in (row, self.shown(row).rpartition("/")[2])]
        return alike[0] if len(alike) == 1 else None

    # Runs

    def runs(self, document: str | None) -> list[RunRow]:
        """The runs of a row that count, newest first. There are several after one was cut short."""
        ledger = self.ledger
        if document not in self._keys:
            self._keys[document] = row_key(self.definition.name, document)
        ids, active = ledger.runs_by_key.get(self._keys[document], ()), ledger.state.active
        runs = [ledger.runs[id] for id in ids if id in active]
        return sorted(runs, key=lambda run: -run.started) if runs[1:] else runs

    def _made_under(self, run: RunRow) -> tuple[Definition, str, set[str]]:
        id = run.options["grid"]["definition"]
        if id not in self._earlier:
            then, now = Definition.of(self.ledger.events[id]), self.definition
            recipes = {then.recipe_of(column) for column in then.columns}
            same = {column.name for column in now.columns if now.recipe_of(column) in recipes}
            self._earlier[id] = (then, then.recipe, same)
        return self._earlier[id]

    def definition_of(self, run: RunRow) -> Definition:
        return self._made_under(run)[0]

    def is_present(self, run: RunRow) -> bool:
        """Whether it did the work that the grid now has, with the model and on the files that it now has."""
        if run.id not in self._present:
            self._present[run.id] = self._made_under(run)[1] == self.recipe and self.has_its_files(run)
        return self._present[run.id]

    def has_its_files(self, run: RunRow) -> bool:
        place = run.options["grid"]
        return "sources" not in place or set(place["sources"]) == set(self.sources_of(place["row"] or ""))

    def holds(self, run: RunRow, column: str) -> bool:
        _, recipe, same = self._made_under(run)
        return (recipe == self.recipe or column in same) and self.has_its_files(run)

    def whole(self, document: str) -> RunRow | None:
        """The row's run, if it went to its end under the present definition."""
        runs = self.runs(document)
        return runs[0] if runs and runs[0].status not in UNFINISHED and self.is_present(runs[0]) else None

    @cached_property
    def documents(self) -> list[str]:
        """A withdrawn source's row stays, flagged, until an update or a repair has been through it."""
        if not self.ledger.state.withdrawn:
            return list(self.listed)
        return [row for row in self.listed if not (self.is_withdrawn(row) and self._ran_without_its_files(row))]

    def _ran_without_its_files(self, row: str) -> bool:
        graph, latest = self.ledger.graph, [run.id for run in self.runs(row)[:1]]

        def was_absent(name: str) -> bool:
            lacking = (vertex for vertex, role, _ in graph.dependents[SOURCE + name] if role == Role.ABSENT)
            return any(run in graph.runs[vertex] for vertex in lacking for run in latest)

        return all(map(was_absent, self.sources_of(row)))

    @cached_property
    def finished(self) -> list[str]:
        """The rows that a summary is made of."""
        return [name for name in self.documents if self._went_through(name) and not self.is_withdrawn(name)]

    def _went_through(self, document: str) -> bool:
        run = self.whole(document)
        return run is not None and not has_failed(self.ledger, run)

    @cached_property
    def summary_run(self) -> RunRow | None:
        """The summary's run, unless the rows or the work are no longer those that it had."""
        runs = self.runs(None)
        if not (runs and self.definition.summary) or runs[0].status in UNFINISHED:
            return None
        then, place = self.definition_of(runs[0]), runs[0].options["grid"]
        rows = [name for name in place.get("rows", ()) if not self.is_withdrawn(name)]
        if list(map(self.shown, place.get("rows", ()))) != place.get("names", place.get("rows", [])):
            return None  # it may speak of a row by a name that is another's now
        same = self.is_present(runs[0]) and then.summary == self.definition.summary and rows == self.finished
        return runs[0] if same else None

    @property
    def summary(self) -> str | None:
        run = self.summary_run
        return self.ledger.state.verdicts.latest(run.result) if run and run.result else None

    # Cells

    def load(self, documents: Iterable[str]) -> None:
        """Fetch many rows in one visit to the file."""
        ledger = self.ledger
        runs = {run.id: run for name in documents for run in self.runs(name) if run.id not in self._steps}
        nodes: dict[str, list[NodeRow]] = {id: [] for id in runs}
        for node in ledger.nodes(*runs):
            nodes[node.run].append(node)
        for id, run in runs.items():
            self._steps[id] = _of_function(nodes[id]) if run.kind == "function" else _of_flow(nodes[id])
        made = [node.judgment for id in runs for node in self._steps[id].values() if node.judgment]
        ledger.judgments(
            [*made, *map(ledger.state.verdicts.latest, ledger.state.verdicts.corrected.intersection(made))]
        )

    def steps(self, document: str, run: RunRow) -> dict[str, NodeRow]:
        if run.id not in self._steps:
            self.load([document])
        return self._steps[run.id]

    @cached_property
    def columns(self) -> list[Column]:
        if not self.definition.work.function:
            return self.definition.columns
        self.load(self.documents)
        runs = [(name, run) for name in self.documents for run in self.runs(name) if self.is_present(run)]
        # The longest row first, since one that failed stopped early.
        rows = sorted((self.steps(name, run) for name, run in runs), key=len, reverse=True)
        names = dict.fromkeys(name for steps in rows for name in steps)
        own = self.definition.work.name
        if any(name.partition(" ")[0] not in ("exec", own) for name in names):
            names.pop(own, None)
        elif "exec 2" not in names:  # its one question is all that it does
            names = {own: None}
        return [Column(name, name) for name in names]

    def row(self, document: str) -> dict[str, Cell]:
        if document not in self._rows:
            runs = self.runs(document)
            self._rows[document] = {column.name: self.cell(document, column, runs) for column in self.columns}
        return self._rows[document]

    def fetch_sources(self, rows: Iterable[str] | None = None) -> None:
        """Their texts, in one visit to the file."""
        names = [name for row in (self.documents if rows is None else rows) for name in self.sources_of(row)]
        self.ledger.fetch_sources([name for name in names if name in self.ledger.state.versions])

    def cells(self) -> list[Cell]:
        self.load(name for name in self.documents if name not in self._rows)
        return [cell for document in self.documents for cell in self.row(document).values()]

    def cell(self, document: str, column: Column, runs: Sequence[RunRow]) -> Cell:
        ledger, name, sources = self.ledger, column.name, self.sources_of(document)
        if column.reads:
            sources = (*sources, *column.reads)
        for run in runs:
            if not (self.is_present(run) or self.holds(run, name)):
                continue
            node = self.steps(document, run).get(column.step)
            if node and node.judgment:
                row = ledger.judgment(ledger.state.verdicts.latest(node.judgment))
                note = "" if row.outcome == COMPLETED else node.detail.get("error") or node.detail.get("note")
                return Cell(document, name, row.outcome, row, node, note or "", sources)
            if run.status not in UNFINISHED:
                outcome = Outcome.ERROR.value if run.error else SKIPPED
                return Cell(document, name, outcome, note=run.error or "Its step was not reached.", sources=sources)
        return Cell(document, name, PENDING, sources=sources)


def has_failed(ledger: Ledger, run: RunRow) -> bool:
    """Whether a row has an error that no person has corrected."""
    if run.error and "failed" not in run.options:
        return True
    return any(id not in ledger.state.verdicts.corrected for id in run.options.get("failed", ()))


def _of_flow(nodes: Sequence[NodeRow]) -> dict[str, NodeRow]:
    """Its steps by name, outside loops and other steps."""
    outer = {node.id for node in nodes[:1]}
    steps = {}
    for node in nodes:
        if node.parent in outer and node.kind == "par":
            outer.add(node.id)
        elif node.parent in outer and node.judgment and not is_junction(node.judgment):
            steps[node.name] = node
    return steps


def _of_function(nodes: Sequence[NodeRow]) -> dict[str, NodeRow]:
    """The calls that it made itself, namesakes numbered, and then its own result."""
    steps = {}
    seen = Counter[str]()
    for node in nodes:
        if node.parent == nodes[0].id and node.kind != "find":
            seen[node.name] += 1
            steps[node.name if seen[node.name] == 1 else f"{node.name} {seen[node.name]}"] = node
    return steps | {node.name: node for node in nodes[:1] if node.name not in steps}
