"""The files that a grid was exported to, and which of them it has left behind."""

from __future__ import annotations

import os
from pathlib import Path

from axon_nb.grids.table import Snapshot
from axon_nb.lineage.standing import Standing
from axon_nb.publish.commit import Cells, targets_of
from axon_nb.publish.prepare import last_written
from axon_nb.records import Status, digest
from axon_nb.results.names import owner_of
from axon_nb.storage.ledger import Ledger


def cells_of(table: Snapshot, standing: Standing, *, summary: bool = True) -> Cells:
    table.load(table.documents)
    cells: Cells = {
        "grid": table.definition.name,
        "documents": table.documents,
        "names": list(map(table.shown, table.documents)),
        "columns": [column.name for column in table.columns],
        "judgments": [[cell.id for cell in table.row(name).values()] for name in table.documents],
        "summary": table.summary if summary else None,
    }
    if others := sorted({*table.listing.sources, *table.definition.given_sources} - set(table.documents)):
        cells["sources"] = others
    cells["flags"] = _flags(cells, standing)
    return cells


def _flags(cells: Cells, standing: Standing) -> str:
    """A digest of which of them need review, or are ruled out."""
    ids = filter(None, (cells["summary"], *(id for row in cells["judgments"] for id in row)))
    flagged = [(id, id in standing.rejected) for id in ids if standing.status(id) != Status.CURRENT]
    return digest(str(flagged)) if flagged else ""


def outdated(table: Snapshot, standing: Standing) -> dict[Path, str]:
    """With the reason. A file stays among them until it is written again, or deleted."""
    ledger, found = table.ledger, {}
    exports = {
        path: cells for path, cells in _exports(ledger).items() if _owner(ledger, cells) == table.definition.name
    }
    now = cells_of(table, standing) if exports else None
    for path, then in exports.items():
        if not (now and os.path.exists(path)):
            continue
        if set(then["documents"]) != set(now["documents"]) or then["columns"] != now["columns"]:
            found[path] = "the grid now has other rows or columns"
        elif then.get("names", then["documents"]) != list(map(table.shown, then["documents"])):
            found[path] = "some of its rows have been renamed"
        elif _by_row(then) != _by_row(now) or then["summary"] not in (None, now["summary"]):
            found[path] = "some of its cells have changed"
        elif then.get("flags", "") != _flags(then, standing):
            found[path] = "other cells need review than it says"
    return found


def workbooks(ledger: Ledger, grid: str) -> list[Cells]:
    """Those that can come back, oldest first."""
    tables = (target.cells for change in ledger.state.book.changes.values() for target in targets_of(change))
    return [cells for cells in tables if cells and cells.get("grid") == grid and "shown" in cells]


def _by_row(cells: Cells) -> dict[str, list[str | None]]:
    return dict(zip(cells["documents"], cells["judgments"], strict=True))


def _exports(ledger: Ledger) -> dict[Path, Cells]:
    latest = {path: (time, target.cells) for path, (time, target) in last_written(ledger).items()}
    for path, event in ledger.state.book.exports.items():
        if event.time > latest.get(path, (0,))[0]:
            latest[path] = (event.time, event.data.get("cells"))
    return {ledger.home / path: cells for path, (_, cells) in latest.items() if cells}


def _owner(ledger: Ledger, cells: Cells) -> str:
    """The second format did not note it."""
    runs = (run for row in cells["judgments"] for id in row if id for run in ledger.graph.runs[id])
    return cells.get("grid") or owner_of(ledger.runs.get(next(runs, "")))
