"""A grid as the store has it at one moment: which judgment stands in each cell."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from axon_nb.grids.definition import Column, Definition
from axon_nb.lineage.graph import is_junction
from axon_nb.records import SOURCE, Kind, Outcome, Role
from axon_nb.results.names import find_source
from axon_nb.runtime.launch import row_key
from axon_nb.storage.ledger import RUNNING, Ledger
from axon_nb.storage.rows import JudgmentRow, NodeRow, RunRow

PENDING = "pending"  # it has not been asked under the grid's present definition
SKIPPED = "skipped"  # its step was in a branch that was not taken
UNFINISHED = (RUNNING, Outcome.CANCELLED.value)


class Cell(NamedTuple):
    document: str
    column: str
    outcome: str  # its judgment's, or else pending, skipped or error
    row: JudgmentRow | None = None  # its judgment, or the correction of that
    node: NodeRow | None = None
    note: str = ""  # the cause of an error, or why there is no answer

    @property
    def id(self) -> str | None:
        return self.row.id if self.row else None

    @property
    def corrected(self) -> bool:
        return self.row is not None and self.row.kind == Kind.HUMAN


class Snapshot:
    """It reads only what it is asked for, so that an update of one row does not load every other."""

    def __init__(self, ledger: Ledger, definition: Definition, documents: Sequence[str] | None = None) -> None:
        ledger.sync()
        self.ledger, self.definition = ledger, definition
        listed = ledger.state.grid_rows.get(definition.name)
        self.listed: Sequence[str] = (listed.data["rows"] if listed else []) if documents is None else documents
        self.problems: Sequence[str] = listed.data["problems"] if listed else []
        self.recipe = definition.recipe
        self._earlier: dict[str, tuple[Definition, str, set[str]]] = {}
        self._steps: dict[str, dict[str, NodeRow]] = {}
        self._rows: dict[str, dict[str, Cell]] = {}

    def shown(self, document: str) -> str:
        """What a row is called: after its file's present name."""
        return self.ledger.state.names.shown(document)

    @cached_property
    def _names(self) -> set[str]:
        return set(self.documents)

    def find(self, name: object) -> str | None:
        """The row that a user means: by a name that its source has or had, or by its file's stem alone."""
        if (source := find_source(self.ledger, name)) in self._names:
            return source
        alike = [row for row in self.documents if name in (row, self.shown(row).rpartition("/")[2])]
        return alike[0] if len(alike) == 1 else None

    # Runs

    def runs(self, document: str | None) -> list[RunRow]:
        """The runs of a row that count, newest first. There are several after one was cut short."""
        ledger = self.ledger
        ids = ledger.runs_by_key.get(row_key(self.definition.name, document), ())
        return sorted((ledger.runs[id] for id in ids if id in ledger.state.active), key=lambda run: -run.started)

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
        """Whether it did the work that the grid now has, with the model that it now has."""
        return self._made_under(run)[1] == self.recipe

    def holds(self, run: RunRow, column: str) -> bool:
        return self.is_present(run) or column in self._made_under(run)[2]

    def whole(self, document: str) -> RunRow | None:
        """The row's run, if it went to its end under the present definition."""
        runs = self.runs(document)
        return runs[0] if runs and runs[0].status not in UNFINISHED and self.is_present(runs[0]) else None

    @cached_property
    def documents(self) -> list[str]:
        """A withdrawn source's row stays, flagged, until an update or a repair has been through it."""
        ledger = self.ledger
        repaired = {
            name
            for name in ledger.state.withdrawn
            for vertex, role, _ in ledger.graph.dependents[SOURCE + name]
            if role == Role.ABSENT and any(run.id in ledger.graph.runs[vertex] for run in self.runs(name)[:1])
        }
        return [name for name in self.listed if name not in repaired]

    @cached_property
    def finished(self) -> list[str]:
        """The rows that a summary is made of."""
        withdrawn = self.ledger.state.withdrawn
        rows = (name for name in self.documents if name not in withdrawn)
        return [name for name in rows if (run := self.whole(name)) and not has_failed(self.ledger, run)]

    @cached_property
    def summary_run(self) -> RunRow | None:
        """The summary's run, unless the rows or the work are no longer those that it had."""
        runs = self.runs(None)
        if not (runs and self.definition.summary) or runs[0].status in UNFINISHED:
            return None
        then, withdrawn = self.definition_of(runs[0]), self.ledger.state.withdrawn
        place = runs[0].options["grid"]
        rows = [name for name in place.get("rows", ()) if name not in withdrawn]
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

    def cells(self) -> list[Cell]:
        self.load(self.documents)
        return [cell for document in self.documents for cell in self.row(document).values()]

    def cell(self, document: str, column: Column, runs: Sequence[RunRow]) -> Cell:
        ledger = self.ledger
        for run in runs:
            if not self.holds(run, column.name):
                continue
            node = self.steps(document, run).get(column.step)
            if node and node.judgment:
                row = ledger.judgment(ledger.state.verdicts.latest(node.judgment))
                note = "" if row.outcome == Outcome.COMPLETED else node.detail.get("error") or node.detail.get("note")
                return Cell(document, column.name, row.outcome, row, node, note or "")
            if run.status not in UNFINISHED:
                outcome = Outcome.ERROR.value if run.error else SKIPPED
                return Cell(document, column.name, outcome, note=run.error or "Its step was not reached.")
        return Cell(document, column.name, PENDING)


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
