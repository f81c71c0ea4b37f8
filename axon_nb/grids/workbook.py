"""A grid as an Excel workbook: the table, the evidence for each cell, and what was asked."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side
from openpyxl.utils import get_column_letter

from axon_nb.grids import items, static
from axon_nb.grids.facts import Facts
from axon_nb.grids.questions import DOCUMENT
from axon_nb.grids.returned import EXPORT, ITEM, QUOTATION
from axon_nb.grids.sheet_values import LONGEST, native, of_field, signature, storable
from axon_nb.grids.table import PENDING, Cell, Snapshot
from axon_nb.publish.commit import Cells
from axon_nb.records import Outcome, Status, digest, shorten, text_of
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import summary_of

_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel reads _x0041_ as A

# Each style's font, fill, and line in the legend.
_STYLES: dict[str, tuple[dict[str, Any], str | None, str]] = {
    "answer": ({}, None, ""),
    "heading": ({"bold": True}, "E7EBF0", ""),
    "not stated": ({"italic": True, "color": "6E7781"}, None, "All of the document was read, and it gives no answer."),
    "not found": ({"italic": True, "color": "6E7781"}, "F3F4F6", "Only part of it was read. The rest may have one."),
    "cannot tell": ({"italic": True, "color": "7A4B00"}, "F3F4F6", "It may have an answer that the model cannot read."),
    "corrected": ({"bold": True, "color": "0A4FA3"}, "DDEBFA", "A person gave this value."),
    "confirmed": ({"color": "116329"}, "E2F4E4", "A person confirmed this value."),
    "needs review": ({}, "FFE2A0", "Something that it rests on has changed, or it is unverified. Do not rely on it."),
    "error": ({"color": "B3261E"}, "FCE4E2", "It failed, or has not been asked."),
}


class Workbook:
    def __init__(self, reader: StoreReader, table: Snapshot, record: Cells) -> None:
        """What it takes to know the file's edits later is added to `record`."""
        self._reader, self._table, self._facts, self._record = reader, table, Facts(reader, table.standing), record
        self._book = openpyxl.Workbook(write_only=True)
        for name, (font, colour, _) in _STYLES.items():
            self._book.add_named_style(
                NamedStyle(
                    f"axon {name}",
                    font=Font(name="Calibri", size=11, **font),
                    fill=PatternFill("solid", fgColor=colour) if colour else PatternFill(),
                    border=Border(bottom=Side("thin", color="D8DEE4")),
                    alignment=Alignment(horizontal="left", vertical="top", wrap_text=True),
                )
            )

    def render(self) -> bytes:
        table, record = self._table, self._record
        record["names"], record["shown"], record["sheets"] = list(map(table.shown, table.documents)), [], {}
        self._values()
        for column in table.columns:
            cells = [table.row(name)[column.name] for name in table.documents]
            may_list = column.type.startswith("List") or not column.type
            if may_list and items.holds_records(map(self._facts.value, cells)):
                self._items(column.name, cells)
        self._evidence()
        record["id"] = f"x{digest(str(record))}"  # with a letter, so that no program takes it for a number
        self._about()
        out = io.BytesIO()
        self._book.save(out)
        return out.getvalue()

    def _style(self, cell: Cell) -> str:
        facts = self._facts
        if facts.to_review(cell):
            return "needs review"
        if cell.corrected or facts.confirmed(cell):
            return "corrected" if cell.corrected else "confirmed"
        if not facts.lack(cell):
            return "answer"
        return facts.gap(cell) or ("error" if cell.outcome in (Outcome.ERROR, PENDING) else "not stated")

    def _value(self, cell: Cell, type: str) -> Any:
        value = native(self._facts.value(cell), is_day=type.rstrip("?") == "Date")
        return self._facts.text(cell, LONGEST) if value is None else value

    def _values(self) -> None:
        table, facts = self._table, self._facts
        rows = [list(table.row(name).values()) for name in table.documents]
        widths = [
            _width([column.name, *(facts.text(row[at]) for row in rows[:200])])
            for at, column in enumerate(table.columns)
        ]
        head = [DOCUMENT, *(column.name for column in table.columns)]
        sheet = _Sheet(
            self._book, "Table", head, [_width([DOCUMENT, *map(table.shown, table.documents)]), *widths], len(rows)
        )
        for name, row in zip(table.documents, rows, strict=True):
            cells = [_Entry(self._value(c, k.type), self._style(c)) for c, k in zip(row, table.columns, strict=True)]
            sheet.add([_Entry(table.shown(name)), *cells])
            self._record["shown"].append(
                [signature([value]) + "!" * (style == "needs review") for value, style in cells]
            )

    def _items(self, column: str, cells: Sequence[Cell]) -> None:
        table, facts = self._table, self._facts
        listed = [items.items_of(self._reader.judgment(c.id)) if c.id and facts.answered(c) else [] for c in cells]
        lines = [[{name: of_field(value) for name, value in item.fields.items()} for item in own] for own in listed]
        fields = items.headings([line for own in lines for line in own])
        widths = [_width([name, *(str(line.get(name)) for own in lines[:200] for line in own)]) for name in fields]
        head = (DOCUMENT, ITEM, *fields, QUOTATION, "page", "source")
        title = _title(column, [sheet.title for sheet in self._book.worksheets])
        names = _width([DOCUMENT, *map(table.shown, table.documents)])
        sheet = _Sheet(self._book, title, head, (names, 7, *widths, 80, 8, 24), sum(map(len, lines)))
        for cell, own, values in zip(cells, listed, lines, strict=True):
            for number, ((_, quote), line) in enumerate(zip(own, values, strict=True), 1):
                where = (shorten(text_of(quote), 2000), quote.page, table.shown(quote.evidence.name)) if quote else ()
                filled = (_Entry(line.get(name), self._style(cell)) for name in fields)
                sheet.add([_Entry(table.shown(cell.document)), _Entry(number), *filled, *map(_Entry, where)])
        self._record["sheets"][column] = (title, list(map(items.signature_of, lines)))

    def _evidence(self) -> None:
        table, facts = self._table, self._facts
        head = [DOCUMENT, "column", "value", "quotation", "page", "status", "author", "note", "cell"]
        if table.definition.is_grouped or table.definition.given:  # otherwise it is the row's
            head.append("source")
        widths = (
            _width([DOCUMENT, *map(table.shown, table.documents)]),
            _width(["column", *(c.name for c in table.columns)]),
        )
        rows = len(table.documents) * len(table.columns)
        sheet = _Sheet(self._book, "Evidence", head, (*widths, 24, 80, 8, 14, 34, 50, 8, 30)[: len(head)], rows)
        for number, name in enumerate(table.documents, 2):
            for at, column in enumerate(table.columns, 2):
                cell = table.row(name)[column.name]
                status = (facts.status(cell) or "").replace("_", " ") if cell.outcome != Outcome.ERROR else "error"
                if facts.to_review(cell) and cell.outcome != Outcome.ERROR:
                    status = "needs review"
                sheet.add(
                    [
                        _Entry(table.shown(name)),
                        _Entry(column.name),
                        _Entry(self._value(cell, column.type), self._style(cell)),
                        _Entry("\n".join(shorten(text_of(quote), 2000) for quote in facts.quotes(cell))),
                        _Entry(facts.page(cell)),
                        _Entry(status or facts.lack(cell)),
                        _Entry(facts.author(cell)),
                        _Entry(facts.reason(cell) or cell.note),
                        _Entry(f"{get_column_letter(at)}{number}"),
                        *([_Entry(facts.files(cell))] if "source" in head else []),
                    ]
                )

    def _about(self) -> None:
        table = self._table
        sheet = _Sheet(self._book, "About", ("column", "question", "type"), (28, 100, 16), 0)
        lines: list[tuple[str, Sequence[str]]] = [("answer", (c.name, c.wording, c.type)) for c in table.columns]
        lines += [
            ("answer", ()),
            ("answer", ("grid", table.definition.name)),
            ("answer", ("model", table.definition.model)),
            ("answer", (EXPORT, self._record["id"])),
        ]
        lines.append(("answer", ("cells", self._facts.tally(table.cells()))))
        if id := table.summary:
            flagged = self._facts.standing.status(id) == Status.NEEDS_REVIEW
            title = static.summary_title(table) + (" (needs review)" if flagged else "")
            said = summary_of(self._reader.judgment(id), LONGEST)
            lines.append(("needs review" if flagged else "answer", (title, said)))
        lines += [("error", ("not read, or not in full", problem)) for problem in table.problems]
        lines += [("answer", ()), *((name, (name, legend)) for name, (_, _, legend) in _STYLES.items() if legend)]
        for style, texts in lines:
            sheet.add([_Entry(text, "answer" if at else style) for at, text in enumerate(texts)])


def _title(column: str, taken: Sequence[str]) -> str:
    """As Excel allows for a sheet."""
    stem = storable(re.sub(r"[\[\]:*?/\\']", " ", column), 26).strip() or "items"
    reserved = {title.casefold() for title in (*taken, "Evidence", "About", "History")}
    return next(title for n in count(1) if (title := stem if n == 1 else f"{stem} ({n})").casefold() not in reserved)


def _width(texts: Sequence[str]) -> float:
    return min(max(12, *(round(1.15 * len(text)) + 2 for text in texts)), 50)


class _Entry(NamedTuple):
    value: Any
    style: str = "answer"


class _Sheet:
    def __init__(self, book: Any, title: str, head: Sequence[str], widths: Sequence[float], rows: int) -> None:
        self._sheet = sheet = book.create_sheet(title)
        self._widths, self._rows = widths, 0
        for number, width in enumerate(widths, 1):
            sheet.column_dimensions[get_column_letter(number)].width = width
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
        if rows:
            sheet.freeze_panes, sheet.print_title_rows = "B2", "1:1"
            sheet.auto_filter.ref = f"A1:{get_column_letter(len(head))}{rows + 1}"
        self.add([_Entry(name, "heading") for name in head])

    def add(self, entries: Sequence[_Entry]) -> None:
        # LibreOffice does not fit a row to its wrapped text when it opens a file, so the lines would overlap.
        lines = [
            sum(math.ceil(1.15 * len(line) / width) for line in entry.value.splitlines())
            for entry, width in zip(entries, self._widths, strict=False)
            if isinstance(entry.value, str)
        ]
        self._rows += 1
        if (most := max(lines, default=1)) > 1:
            self._sheet.row_dimensions[self._rows].height = min(15 * most + 2, 409)  # points; Excel's limit
        self._sheet.append([self._cell(*entry) for entry in entries])

    def _cell(self, value: Any, style: str) -> Any:
        cell = WriteOnlyCell(self._sheet)
        cell.style = f"axon {style}"
        if isinstance(value, str) and value:
            cell.value = _ESCAPE.sub("_x005F_", storable(value))
            cell.data_type = "s"  # openpyxl takes "=…" for a formula, and "#N/A" for an error
            cell.quotePrefix = value.startswith(("=", "+", "-", "@"))  # so that it stays text when someone edits it
        elif value != "":
            cell.value = value
        return cell
