"""Grids as the explorer shows them."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from html import escape

from axon_nb.display import SHOWN, plural
from axon_nb.grids import documents, static
from axon_nb.grids.facts import Facts, worded
from axon_nb.grids.layout import Column
from axon_nb.grids.live import LiveTable
from axon_nb.grids.score import Remarks
from axon_nb.grids.table import PENDING, SKIPPED, Cell
from axon_nb.records import Gap, Outcome, shorten
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import summary, summary_of
from axon_nb.runtime.launch import row_key
from axon_nb.storage.ledger import Ledger
from axon_nb.values import codec
from axon_nb.widgets import picture, protocol

WIDTH = 160  # characters of a value that a cell holds; the detail pane has the rest


def runs_of(ledger: Ledger, name: str) -> list[str]:
    listed = ledger.state.grid_rows.get(name)
    keys = (row_key(name, row) for row in (*(listed.data["rows"] if listed else ()), None))
    return [id for key in keys for id in ledger.runs_by_key.get(key, ()) if id in ledger.state.active]


def offered(ledger: Ledger, only: str, *, whole: bool) -> protocol.Grids:
    """The grids of an explorer. It opens on one unless it has other runs to show."""
    if only or not whole:
        return {"names": [only] if only else [], "first": bool(only)}
    names = [name for name, listed in ledger.state.grid_rows.items() if listed.data["rows"]]
    runs = map(ledger.runs.__getitem__, ledger.state.active)
    return {"names": names, "first": bool(names) and all("grid" in run.options for run in runs)}


class Sheets:
    """A grid's table, as the browser gets it. Use it under the ledger's lock."""

    def __init__(
        self, reader: StoreReader, name: str, drift: Mapping[str, str], remarks: Remarks, *, text: bool = True
    ) -> None:
        self.table = LiveTable(reader, name, drift)
        self.notes: list[str] = []
        self._remarks, self._text = remarks, text
        self._pushed = 0

    def since(self, stamp: int = 0, most: int | None = None) -> protocol.Sheet:
        """What has changed, if the grid had the same shape then. Otherwise its rows from the top."""
        table = self.table
        if table.shaped <= stamp <= table.stamp:
            rows = table.changed_since(stamp)
            return {**self._cells(rows), "since": stamp, "rows": rows}
        names = table.documents[:most]
        return {**self._cells(range(len(names))), "shape": self._shape(names)}

    def news(self, *, afresh: bool = False) -> protocol.Sheet:
        """Since the last call. Of a new shape it has a screenful, and the browser asks for the rest."""
        found = self.since(0 if afresh else self._pushed, SHOWN)
        self._pushed = self.table.stamp
        return found

    def _shape(self, names: list[str]) -> protocol.SheetShape:
        table, text = self.table, self._text
        files = {at: list(table.sources_of(name)) for at, name in enumerate(names) if name in table.listing.members}
        called = (*names, *(name for sources in files.values() for name in sources), *table.definition.given_sources)
        return {
            "documents": names,
            "size": len(table.documents),
            "columns": list(map(self._column, table.columns)),
            "names": {name: table.shown(name) for name in called if table.shown(name) != name},
            "files": files,
            "given": self._given(),
            "problems": list(table.problems) if text else [],
        }

    def _column(self, column: Column) -> protocol.SheetColumn:
        question = column.wording if self._text else ""
        if column.tool:
            question = f"Computed by {column.tool}" + (f" from {', '.join(column.needs)}." if column.needs else ".")
        return {"name": column.name, "question": question, "needs": column.needs, "computed": bool(column.tool)}

    def _given(self) -> list[protocol.GivenInput]:
        table = self.table
        found: list[protocol.GivenInput] = [
            {"id": name, "label": table.shown(name), "source": True} for name in table.definition.given_sources
        ]
        judgments = (one for one in table.definition.given if one.judgment)
        return found + [{"id": one.judgment, "label": one.name, "source": False} for one in judgments]

    def _cells(self, rows: Sequence[int]) -> protocol.Sheet:
        table, text = self.table, self._text
        facts, on = table.facts, table.ledger.state.verdicts.on
        withdrawn = documents.withdrawn(table.ledger, table.definition) if table.ledger.state.withdrawn else []
        found: protocol.Sheet = {
            "name": table.name,
            "stamp": table.stamp,
            "ids": [],
            "texts": [],
            "kinds": [],
            "confidences": [],
            "people": {},
            "remarks": {},
            "flagged": [],
            "notes": self.notes,
            "withdrawn": {name: table.shown(name) for name in withdrawn},
            "summary": self._summary(),
        }
        for at, cell in enumerate(table.read(rows)):
            row, lack = cell.row, facts.lack(cell)
            found["ids"].append(row.id if row else "")
            found["texts"].append(_text(facts, cell, lack) if text else lack or "answered")
            found["kinds"].append(_kind(cell.outcome, lack, facts.waits(cell)) if lack else "answer")
            found["confidences"].append(None if not row or row.confidence is None else round(row.confidence, 3))
            if row and (cell.corrected or on(row.id).verdict):
                word: protocol.Word = "rejected" if facts.rejected(cell) else "set" if cell.corrected else "confirmed"
                if word != "confirmed" or facts.confirmed(cell):
                    found["people"][at] = word
            if self._remarks and (remark := self._remarks.get((table.shown(cell.document), cell.column))):
                found["remarks"][at] = remark
            elif text and cell.note and (not row or facts.waits(cell)):
                found["remarks"][at] = ("", cell.note)
        if flagged := facts.standing.now.flagged:
            found["flagged"] = [id for id in cell_ids([found]) if id in flagged]
        return found

    def _summary(self) -> protocol.Conclusion | None:
        table = self.table
        if not table.definition.summary:
            return None
        if id := table.summary:
            said = summary_of(table.reader.judgment(id), 600) if self._text else "left out"
            return {"id": id, "title": static.summary_title(table), "text": said}
        return {"id": "", "title": "Summary", "text": "It failed." if table.summary_run else "It waits for an update."}


def _text(facts: Facts, cell: Cell, lack: str | None) -> str:
    """A cell has room for a few words, so those come first that tell it from others."""
    if lack and (rivals := facts.rivals(cell)):
        quoted = [words.rstrip(".").split() for words in re.findall("“(.*?)” \\(", rivals)]
        if quoted[1:]:
            alike = next((at for at, words in enumerate(zip(*quoted, strict=False)) if len(set(words)) > 1), 0)
            rivals = " or ".join("…" * bool(alike) + shorten(" ".join(words[alike:]), 30) for words in quoted)
        return shorten(f"files differ: {rivals}", WIDTH)
    if not lack and cell.row and (cell.row.value or "[").startswith("["):
        value = codec.plain(facts.value(cell))
        if isinstance(value, list) and value and all(item and isinstance(item, dict) for item in value):
            firsts = "; ".join(summary(next(iter(item.values())), 40) for item in value[:20])
            return shorten(f"{plural(len(value), 'item')}: {firsts}", WIDTH)
    return facts.text(cell, WIDTH)


def _kind(outcome: str, lack: str, waits: bool) -> protocol.CellKind:
    if outcome in (Outcome.ERROR, PENDING):
        return "error" if outcome == Outcome.ERROR else "pending"
    if waits:
        return "open"
    return "silent" if lack in (*Gap, SKIPPED) else "void"


def cell_ids(sheets: Collection[protocol.Sheet]) -> list[str]:
    summaries = [each["summary"]["id"] for each in sheets if each["summary"]]
    return [id for id in (*summaries, *(id for each in sheets for id in each["ids"])) if id]


class StillTable:
    """What a saved notebook shows of a grid. Once the grid has moved on, it says so."""

    def __init__(self, sheets: Sheets, key: str, *, after_widget: bool) -> None:
        """Make it under the ledger's lock."""
        table = self._table = sheets.table
        self._key, self._after_widget, self._then = key, after_widget, self._statuses()
        head = static.lines(table.reader, table, sheets.notes, worded(table.counts()))
        self._html, self._text = static.html(table.reader, table, head), static.text(table.reader, table, head)

    def _statuses(self) -> object:
        table = self._table
        with table.ledger.lock:
            table.catch_up(table.standing.drift)
            return table.changed, table.summary, table.summary in table.standing.now.flagged

    def bundle(self) -> dict[str, str]:
        note = "OUT OF DATE. The grid has changed since. As it was before:" if self._statuses() != self._then else ""
        html = (f"<p><b>{escape(note)}</b></p>" if note else "") + self._html
        return {
            "text/html": picture.framed(html, self._key, after_widget=self._after_widget),
            "text/plain": f"{note}\n{self._text}".lstrip().encode(errors="replace").decode(),
        }
