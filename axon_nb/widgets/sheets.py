"""Grids as the explorer shows them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from html import escape

from axon_nb.grids import documents, static
from axon_nb.grids.definition import Definition
from axon_nb.grids.facts import Facts
from axon_nb.grids.grid import Grid
from axon_nb.grids.table import PENDING, SKIPPED, Snapshot
from axon_nb.records import Gap, Outcome
from axon_nb.results.views import summary_of
from axon_nb.runtime.launch import row_key
from axon_nb.storage.ledger import Ledger
from axon_nb.widgets import picture, protocol
from axon_nb.widgets.outline import Outline

WIDTH = 160  # characters of a value that a cell holds; the detail pane has the rest


def table_of(ledger: Ledger, name: str) -> Snapshot:
    return Snapshot(ledger, Definition.of(ledger.state.grids[name]))


def runs_of(ledger: Ledger, name: str) -> list[str]:
    listed = ledger.state.grid_rows.get(name)
    keys = (row_key(name, row) for row in (*(listed.data["rows"] if listed else ()), None))
    return [id for key in keys for id in ledger.runs_by_key.get(key, ()) if id in ledger.state.active]


def offered(outline: Outline, only: str | None) -> protocol.Grids:
    """The grids of an explorer. It opens on one unless it has other runs to show."""
    ledger = outline.ledger
    if only or not outline.whole:
        return {"names": [only] if only else [], "first": bool(only)}
    names = [name for name, listed in ledger.state.grid_rows.items() if listed.data["rows"]]
    return {"names": names, "first": bool(names) and all("grid" in ledger.runs[id].options for id in outline.runs)}


def sheet(outline: Outline, name: str, grid: Grid | None) -> protocol.Sheet:
    """`grid` is the object that is shown, if any. It may have remarks on cells, and notes."""
    remarks = grid.remarks if grid else {}
    table, facts, text = table_of(outline.ledger, name), Facts(outline.reader, outline.standing), outline.text
    state = outline.ledger.state
    found: protocol.Sheet = {
        "name": name,
        "documents": table.documents,
        "columns": [{"name": c.name, "question": c.question if text else ""} for c in table.columns],
        "ids": [],
        "texts": [],
        "kinds": [],
        "confidences": [],
        "people": {},
        "remarks": {},
        "problems": list(table.problems) if text else [],
        "notes": grid.notes if grid and text else [],
        "summary": _summary(outline, table),
        "withdrawn": {name: table.shown(name) for name in documents.withdrawn(outline.ledger, table.definition)},
        "names": {name: table.shown(name) for name in table.documents if table.shown(name) != name},
    }
    for at, cell in enumerate(table.cells()):
        lack, row = facts.lack(cell), cell.row
        found["ids"].append(cell.id or "")
        found["texts"].append(facts.text(cell, WIDTH) if text else lack or "answered")
        found["kinds"].append(_kind(cell.outcome, lack))
        found["confidences"].append(None if not row or row.confidence is None else round(row.confidence, 3))
        if cell.corrected or state.verdicts.on(cell.id or "").verdict:
            word: protocol.Word = "rejected" if facts.rejected(cell) else "set" if cell.corrected else "confirmed"
            if word != "confirmed" or facts.confirmed(cell):
                found["people"][at] = word
        if remark := remarks.get((table.shown(cell.document), cell.column)):
            found["remarks"][at] = remark
        elif text and cell.note and not cell.id:
            found["remarks"][at] = ("", cell.note)
    return found


def _kind(outcome: str, lack: str | None) -> protocol.CellKind:
    if outcome in (Outcome.ERROR, PENDING):
        return "error" if outcome == Outcome.ERROR else "pending"
    if not lack:
        return "answer"
    if lack in (*Gap, SKIPPED):
        return "silent"
    return "open" if outcome == Outcome.UNDETERMINED and lack != "rejected" else "void"


def _summary(outline: Outline, table: Snapshot) -> protocol.Conclusion | None:
    if not table.definition.summary:
        return None
    if id := table.summary:
        said = summary_of(outline.reader.judgment(id), 600) if outline.text else "left out"
        return {"id": id, "title": static.summary_title(table), "text": said}
    return {"id": "", "title": "Summary", "text": "It failed." if table.summary_run else "It waits for an update."}


def cell_ids(sheets: Collection[protocol.Sheet]) -> list[str]:
    summaries = [each["summary"]["id"] for each in sheets if each["summary"]]
    return [id for id in (*summaries, *(id for each in sheets for id in each["ids"])) if id]


class StillTable(picture.Still):
    """What a saved notebook shows of a grid."""

    def __init__(
        self, outline: Outline, scene: protocol.Scene, name: str, notes: Sequence[str], *, after_widget: bool
    ) -> None:
        self._name = name
        super().__init__(outline, scene, (), after_widget=after_widget)
        table = table_of(outline.ledger, name)
        head = static.lines(outline.reader, table, notes)
        self._html, self._text = static.html(outline.reader, table, head), static.text(outline.reader, table, head)

    def _statuses(self) -> object:
        ledger = self._outline.ledger
        with ledger.lock:
            return super()._statuses(), ledger.state.grids[self._name].id, runs_of(ledger, self._name)

    def bundle(self) -> dict[str, str]:
        note = "OUT OF DATE. The grid has changed since. As it was before:" if self._statuses() != self._then else ""
        html = (f"<p><b>{escape(note)}</b></p>" if note else "") + self._html
        return {
            "text/html": picture.framed(html, self._scene["key"], after_widget=self._after_widget),
            "text/plain": f"{note}\n{self._text}".lstrip().encode(errors="replace").decode(),
        }
