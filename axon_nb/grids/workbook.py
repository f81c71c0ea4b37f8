"""A grid as an Excel workbook: the table, the evidence for each cell, and what was asked."""

from __future__ import annotations

import datetime
import io
import math
import re
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from axon_nb.errors import AxonError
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

_ROWS = 2**20  # of a sheet
_CELL = {"align": "left", "valign": "top", "text_wrap": True, "bottom": 1, "bottom_color": "#D8DEE4"}

# Each style's font, fill, and line in the legend.
_STYLES: dict[str, tuple[dict[str, Any], str | None, str]] = {
    "answer": ({}, None, ""),
    "heading": ({"bold": True}, "#E7EBF0", ""),
    "not stated": ({"italic": True, "color": "#6E7781"}, None, "All of the document was read, and it gives no answer."),
    "not found": ({"italic": True, "color": "#6E7781"}, "#F3F4F6", "Only part of it was read. The rest may have one."),
    "cannot tell": (
        {"italic": True, "color": "#7A4B00"},
        "#F3F4F6",
        "It may have an answer that the model cannot read.",
    ),
    "corrected": ({"bold": True, "color": "#0A4FA3"}, "#DDEBFA", "A person gave this value."),
    "confirmed": ({"color": "#116329"}, "#E2F4E4", "A person confirmed this value."),
    "needs review": ({}, "#FFE2A0", "Something that it rests on has changed, or it is unverified. Do not rely on it."),
    "error": ({"color": "#B3261E"}, "#FCE4E2", "It failed, or has not been asked."),
}


class Workbook:
    def __init__(self, reader: StoreReader, table: Snapshot, record: Cells) -> None:
        """What it takes to know the file's edits later is added to `record`."""
        self._reader, self._table, self._facts, self._record = reader, table, Facts(reader, table.standing), record
        self._book = _Book()

    def render(self) -> bytes:
        table, record = self._table, self._record
        record["names"], record["shown"], record["sheets"] = list(map(table.shown, table.documents)), [], {}
        entries = self._values()
        for column in table.columns:
            cells = [table.row(name)[column.name] for name in table.documents]
            may_list = column.type.startswith("List") or not column.type
            if may_list and items.holds_records(map(self._facts.value, cells)):
                self._items(column.name, cells)
        self._evidence(entries)
        record["id"] = f"x{digest(str(record))}"  # with a letter, so that no program takes it for a number
        self._about()
        return self._book.close()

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

    def _values(self) -> list[list[_Entry]]:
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
        entries = [
            [_Entry(self._value(c, k.type), self._style(c)) for c, k in zip(row, table.columns, strict=True)]
            for row in rows
        ]
        for name, cells in zip(table.documents, entries, strict=True):
            sheet.add([table.shown(name), *cells])
            self._record["shown"].append(
                [signature([value]) + "!" * (style == "needs review") for value, style in cells]
            )
        return entries

    def _items(self, column: str, cells: Sequence[Cell]) -> None:
        table, facts = self._table, self._facts
        listed = [items.items_of(self._reader.judgment(c.id)) if c.id and facts.answered(c) else [] for c in cells]
        lines = [[{name: of_field(value) for name, value in item.fields.items()} for item in own] for own in listed]
        fields = items.headings([line for own in lines for line in own])
        widths = [_width([name, *(str(line.get(name)) for own in lines[:200] for line in own)]) for name in fields]
        head = (DOCUMENT, ITEM, *fields, QUOTATION, "page", "source")
        title = _title(column, self._book.titles)
        names = _width([DOCUMENT, *map(table.shown, table.documents)])
        sheet = _Sheet(self._book, title, head, (names, 7, *widths, 80, 8, 24), sum(map(len, lines)))
        for cell, own, values in zip(cells, listed, lines, strict=True):
            for number, ((_, quote), line) in enumerate(zip(own, values, strict=True), 1):
                where = (shorten(text_of(quote), 2000), quote.page, table.shown(quote.evidence.name)) if quote else ()
                filled = (_Entry(line.get(name), self._style(cell)) for name in fields)
                sheet.add([table.shown(cell.document), number, *filled, *where])
        self._record["sheets"][column] = (title, list(map(items.signature_of, lines)))

    def _evidence(self, entries: Sequence[Sequence[_Entry]]) -> None:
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
        for number, (name, own) in enumerate(zip(table.documents, entries, strict=True), 2):
            shown = table.shown(name)
            for at, (cell, entry) in enumerate(zip(table.row(name).values(), own, strict=True), 1):
                quotes = facts.quotes(cell)
                sheet.add(
                    [
                        shown,
                        cell.column,
                        entry,
                        "\n".join(shorten(text_of(quote), 2000) for quote in quotes),
                        facts.page(cell) if quotes and quotes[0].evidence.pages else None,
                        self._status(cell),
                        facts.author(cell),
                        facts.reason(cell) or cell.note,
                        f"{xl_col_to_name(at)}{number}",
                        *([facts.files(cell)] if "source" in head else []),
                    ]
                )

    def _status(self, cell: Cell) -> str | None:
        facts = self._facts
        if cell.outcome == Outcome.ERROR:
            return "error"
        if facts.to_review(cell):
            return "needs review"
        return (facts.status(cell) or "").replace("_", " ") or facts.lack(cell)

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
    style: str


class _Book:
    def __init__(self) -> None:
        self._out = io.BytesIO()
        # In memory, so that no quotation is left in a temporary file.
        self.book = xlsxwriter.Workbook(self._out, {"in_memory": True})
        self.titles: list[str] = []
        self.plain = self._formats()
        self.quoted = self._formats(quote_prefix=True)  # so that "=…" stays text when someone edits it
        self.days = self._formats(num_format="yyyy-mm-dd")

    def _formats(self, **more: Any) -> dict[str, Any]:
        return {
            name: self.book.add_format(_CELL | font | more | ({"bg_color": fill} if fill else {}))
            for name, (font, fill, _) in _STYLES.items()
        }

    def close(self) -> bytes:
        self.book.close()
        return self._out.getvalue()


class _Sheet:
    def __init__(self, book: _Book, title: str, head: Sequence[str], widths: Sequence[float], rows: int) -> None:
        if rows >= _ROWS:  # the library would drop the rest without a word
            raise AxonError(f"The sheet {title} would have {rows:,} rows, more than Excel holds. Export it as .csv.")
        self._sheet = sheet = book.book.add_worksheet(title)
        self._book, self._widths, self._row = book, widths, 0
        book.titles.append(title)
        for number, width in enumerate(widths):
            sheet.set_column(number, number, width, book.plain["answer"])
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        if rows:
            sheet.freeze_panes(1, 1)
            sheet.repeat_rows(0)
            sheet.autofilter(0, 0, rows, len(head) - 1)
        self.add([_Entry(name, "heading") for name in head])

    def add(self, entries: Sequence[Any]) -> None:
        """Each is an `_Entry`, or a value in the style of an answer."""
        sheet, book, row, lines = self._sheet, self._book, self._row, 1
        for column, (entry, width) in enumerate(zip(entries, self._widths, strict=False)):
            value, style = entry if type(entry) is _Entry else (entry, "answer")
            if value is None or value == "":
                if style != "answer":  # which is the column's own
                    sheet.write_blank(row, column, None, book.plain[style])
            elif isinstance(value, str):
                self._text(column, value, style)
                if 1.15 * len(value) > width or "\n" in value:
                    lines = max(lines, sum(math.ceil(1.15 * len(line) / width) for line in value.splitlines()))
            elif isinstance(value, datetime.date):
                sheet.write_datetime(row, column, value, book.days[style])
            else:
                sheet.write_number(row, column, value, book.plain[style])
        # LibreOffice does not fit a row to its wrapped text when it opens a file, so the lines would overlap.
        if lines > 1:
            sheet.set_row(row, min(15 * lines + 2, 409))  # points; Excel's limit
        self._row += 1

    def _text(self, column: int, text: str, style: str) -> None:
        format = (self._book.quoted if text[0] in "=+-@" else self._book.plain)[style]
        if len(text) > LONGEST // 2 or not text.isprintable():
            text = storable(text)
        if text.startswith("<r>"):  # the library would take it for its own markup
            self._sheet.write_rich_string(self._row, column, "<", "r", text[2:], format)
        else:
            self._sheet.write_string(self._row, column, text, format)
