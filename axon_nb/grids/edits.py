"""A workbook that comes back. What differs from its export becomes a correction, or is listed with the reason."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple

from axon_nb.display import PLAIN, SHOWN, Table, plural
from axon_nb.errors import AxonError, StoreError
from axon_nb.grids import items, returned, sheet_values
from axon_nb.grids.facts import Facts
from axon_nb.grids.handed import workbooks
from axon_nb.grids.questions import DOCUMENT
from axon_nb.grids.returned import Unreadable
from axon_nb.grids.sheet_values import signature, spelled
from axon_nb.grids.table import Cell, Snapshot
from axon_nb.publish.commit import Cells
from axon_nb.records import Status, shorten
from axon_nb.results.reader import StoreReader
from axon_nb.review import verdicts
from axon_nb.values import codec
from axon_nb.values.types import Mismatch

Place = tuple[str, str]  # a row and a column, as the workbook calls them


class Edit(NamedTuple):
    document: str
    question: str  # the column's name
    old: str  # what the grid said before the import
    new: str  # what the workbook says
    why: str = ""  # it was not applied


@dataclass(repr=False)
class Edits:
    """What an import did."""

    applied: list[Edit] = field(default_factory=list)
    skipped: list[Edit] = field(default_factory=list)  # each with its `why`
    notes: list[str] = field(default_factory=list)

    def _headline(self) -> str:
        if not (self.applied or self.skipped):
            return " ".join(["The workbook has no edit that the grid lacks.", *self.notes])
        skipped = f", {len(self.skipped):,} not applied" if self.skipped else ""
        return " ".join([f"{plural(len(self.applied), 'edit')} applied{skipped}.", *self.notes])

    def _table(self, most: int | None = None) -> Table:
        edits = [*self.skipped, *self.applied]
        rows = [(*edit[:4], edit.why or "applied") for edit in edits[:most]]
        return Table((DOCUMENT, "column", "was", "edit", "result"), rows, total=len(edits))

    def df(self) -> Any:
        """A row for each edit."""
        return self._table().df()

    def __repr__(self) -> str:
        table = self._table(max(SHOWN, len(self.skipped)))
        return "\n".join([self._headline(), *([repr(table)] if table else [])])

    def _repr_html_(self) -> str:
        table = self._table(max(SHOWN, len(self.skipped)))
        return f"<p {PLAIN}>{escape(self._headline())}</p>" + (table._repr_html_() if table else "")


class _Exported(NamedTuple):
    """One cell, as an export had it."""

    row: str
    judgment: str | None
    said: str  # a signature
    items: str  # the same, of its lines in its column's sheet
    flagged: bool


class Import:
    def __init__(self, reader: StoreReader, table: Snapshot, path: Any, author: str) -> None:
        self._reader, self._table, self._author = reader, table, author
        self._facts, self._book = Facts(reader, table.standing), returned.read(path)
        self._exports = self._its_exports()
        self._then: dict[Place, list[_Exported]] = {}
        for cells in self._exports:
            for place, exported in _exported(cells):
                self._then.setdefault(place, []).append(exported)
        self.result = Edits()

    def _its_exports(self) -> list[Cells]:
        """If the file no longer says which export it is, an edit must hold against each of them."""
        grid, id = self._table.definition.name, self._book.export
        exports = [cells for cells in workbooks(self._reader.ledger, grid) if id in (None, cells["id"])]
        if not exports:
            raise AxonError(
                f"{self._book.name} is no workbook that {grid} has on record, so its edits cannot be told from older "
                "values. Export the grid again, and make the edits in that file."
            )
        return exports[-1:] if id else exports

    def run(self) -> Edits:
        found: dict[Place, list[Any]] = {}
        for place, value in (*self._changed_cells(), *self._changed_lists()):
            found.setdefault(place, []).append(value)
        self._table.load(self._table.documents)
        # All are judged before any is applied, since one correction flags the cells that build on it.
        due = [correction for place, values in found.items() if (correction := self._correction(place, values))]
        for id, value, edit in due:
            try:
                verdicts.correct(self._reader, id, value, f"edited in {self._book.name}", author=self._author)
                self.result.applied.append(edit)
            except StoreError:
                raise
            except AxonError as error:
                self.result.skipped.append(edit._replace(why=str(error)))
        return self.result

    def _changed_cells(self) -> Iterator[tuple[Place, Any]]:
        rows, columns = ({place[side] for place in self._then} for side in (0, 1))
        entries = self._book.cells(columns)
        for what, known, side in (("row", rows, 0), ("column", columns, 1)):
            if others := dict.fromkeys(e[side] for e in entries if e[side] not in known and spelled(e.value).strip()):
                self.result.notes.append(f"The export had no {what} {shorten(', '.join(map(repr, others)), 200)}.")
        for row, column, value in entries:
            if any(then.said != signature([value]) for then in self._then.get((row, column), ())):
                yield (row, column), value

    def _changed_lists(self) -> Iterator[tuple[Place, Any]]:
        sheets = {column: title for cells in self._exports for column, (title, _) in cells["sheets"].items()}
        in_table = {entry.row for entry in self._book.cells(sheets)} if sheets else set()
        for column, title in sheets.items():
            if (lines := self._book.items(title)) is None:
                continue
            for (row, name), exports in self._then.items():
                if name != column or not (row in in_table or row in lines):
                    continue
                if any(then.items != items.signature_of(lines.get(row, [])) for then in exports):
                    gone = Unreadable("All of its items are gone. To say that there are none, empty its cell in Table.")
                    yield (row, column), lines.get(row) or gone

    def _correction(self, place: Place, values: Sequence[Any]) -> tuple[str, Any, Edit] | None:
        exports, table = self._then[place], self._table
        row = exports[-1].row
        cell = table.row(row).get(place[1]) if table.find(row) == row else None
        written = plural(len(values[0]), "item") if isinstance(values[0], list) else spelled(values[0])
        edit = Edit(*place, self._facts.text(cell) if cell else "", shorten(written, 80))
        try:
            if not (cell and cell.id):
                raise AxonError("The grid has no answer in that place now.")
            meant = [self._meant(cell, value) for value in values]
            if len(set(map(codec.encode, meant))) > 1:
                raise AxonError("The workbook gives it two different values.")
            if self._is_so(cell, meant[0], values[0]):
                return None
            if any(then.judgment != cell.id for then in exports):
                raise AxonError("The cell has changed since the export.")
            if self._facts.status(cell) == Status.NEEDS_REVIEW and not all(then.flagged for then in exports):
                raise AxonError("Something that it rests on has changed since the export.")
        except AxonError as error:
            self.result.skipped.append(edit._replace(why=str(error)))
            return None
        return cell.id, meant[0], edit

    def _meant(self, cell: Cell, value: Any) -> Any:
        assert cell.row
        schema = verdicts.schema_of(self._reader, cell.row.id) or self._schema_of_its_column(cell)
        fields = [field for line in value for field in line.values()] if isinstance(value, list) else [value]
        if unreadable := next((one for one in fields if isinstance(one, Unreadable)), None):
            raise AxonError(unreadable.why)
        if isinstance(value, list):
            item = sheet_values.resolved(sheet_values.resolved(schema, schema).get("items", {}), schema)
            types = item.get("properties", {})
            meant: Any = [{k: sheet_values.typed(v, types.get(k, {}), schema) for k, v in one.items()} for one in value]
        else:
            meant = sheet_values.typed(value, schema, schema)
        try:
            return None if meant is None else verdicts.typed(self._reader, cell.row, meant)
        except Mismatch as mismatch:
            raise AxonError(f"It does not fit the column's type: {mismatch}.") from None

    def _schema_of_its_column(self, cell: Cell) -> dict[str, Any]:
        others = (self._table.row(name)[cell.column] for name in self._table.documents)
        values = (self._facts.value(one) for one in (cell, *others))
        return sheet_values.schema_like(codec.plain(next((value for value in values if value is not None), None)))

    def _is_so(self, cell: Cell, meant: Any, written: Any) -> bool:
        """To empty a cell that has no answer says nothing. To write "not stated" in it does."""
        if meant is None and not self._facts.answered(cell):
            return not spelled(written).strip() or self._facts.lack(cell) == spelled(written).strip().casefold()
        return self._facts.answered(cell) and codec.plain(self._facts.value(cell)) == codec.plain(meant)


def _exported(cells: Cells) -> Iterator[tuple[Place, _Exported]]:
    for at, (row, name) in enumerate(zip(cells["documents"], cells["names"], strict=True)):
        for column, id, said in zip(cells["columns"], cells["judgments"][at], cells["shown"][at], strict=True):
            lines = cells["sheets"][column][1][at] if column in cells["sheets"] else ""
            yield (name.strip(), column.strip()), _Exported(row, id, said.rstrip("!"), lines, said.endswith("!"))
