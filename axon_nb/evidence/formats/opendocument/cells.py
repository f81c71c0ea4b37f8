"""A spreadsheet's cells, written as Excel's are."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from axon_nb.evidence.formats import sheets, tables
from axon_nb.evidence.formats.headers import Figure
from axon_nb.evidence.formats.marks import left_out, struck
from axon_nb.evidence.formats.number_formats import formatted
from axon_nb.evidence.formats.opendocument.parts import Document, Form
from axon_nb.evidence.formats.opendocument.text import ROWS, Reader, is_struck
from axon_nb.evidence.formats.spanned import check_size, whole_number

_LAST_COLUMN, _LAST_ROW = 2**14, 2**20


def read(document: Document) -> sheets.Book:
    reader, shown, hidden = Reader(document), [], []
    for table in document.body.iterfind("table"):
        if document.form("table", table.get("style-name")).get("display") == "false":
            hidden.append(table.get("name"))
        else:
            shown.append(_sheet(table, document, reader))
    return sheets.Book(shown, sheets.hidden("sheet", hidden) + left_out(reader.dropped))


def _placed(elements: Iterable[Any], attribute: str, last: int) -> Iterator[tuple[range, Any]]:
    """One element stands for a run of like rows or columns."""
    start = 1
    for element in elements:
        end = min(start + whole_number(element, attribute), last + 1)
        yield range(start, end), element
        start = end


def _sheet(table: Any, document: Document, reader: Reader) -> sheets.Sheet:
    sheet = sheets.Sheet(table.get("name", ""), {}, [], set(), set())
    styles: dict[int, str | None] = {}  # of the columns
    for columns, column in _placed(table.iter("table-column"), "number-columns-repeated", _LAST_COLUMN):
        styles |= dict.fromkeys(columns, column.get("default-cell-style-name"))
        sheet.hidden_columns.update(columns if _is_hidden(column) else ())
    for rows, row in _placed(table.xpath(ROWS), "number-rows-repeated", _LAST_ROW):
        sheet.hidden_rows.update(rows if _is_hidden(row) else ())
        for columns, cell in _placed(row, "number-columns-repeated", _LAST_COLUMN):
            if cell.tag != "table-cell" or not (rows and columns and (len(cell) or cell.get("value-type"))):
                continue
            top, left = rows[0], columns[0]
            check_size(len(sheet.texts) + len(rows) * len(columns))
            for column in columns:
                style = cell.get("style-name") or row.get("default-cell-style-name") or styles.get(column)
                if (text := _shown(cell, document.form("table-cell", style), document, reader)) is not None:
                    sheet.texts |= {(at, column): text for at in rows}
            height, width = whole_number(cell, "number-rows-spanned"), whole_number(cell, "number-columns-spanned")
            if height * width > 1:
                sheet.merged.append((top, min(top + height - 1, _LAST_ROW), left, min(left + width - 1, _LAST_COLUMN)))
            if notes := cell.findall("annotation/p"):
                sheet.comments[top, left] = " ".join(reader.text(note, {}) for note in notes)
    for shape in table.xpath("shapes/* | .//table-cell/*[@z-index or @end-cell-address]"):
        sheet.boxes += list(reader.drawing(shape))
    return sheet


def _is_hidden(element: Any) -> bool:
    return element.get("visibility") in ("collapse", "filter")


def _shown(cell: Any, form: Form, document: Document, reader: Reader) -> str | None:
    if cell.get("value-type") == "date":
        text = tables.show(datetime.fromisoformat(cell.get("date-value")))
        return struck(text) if is_struck(form) else text
    is_truth = getattr(document.style("other", form.get("data-style-name")), "tag", "") == "boolean-style"
    if cell.get("value-type") in ("float", "percentage", "currency") and not is_truth:  # its text is rounded
        usual = {"percentage": "0%", "currency": f'0" {cell.get("currency", "")}"'}.get(cell.get("value-type"), "")
        text = formatted(float(cell.get("value")), _format(document, form.get("data-style-name")) or usual)
        return Figure(struck(text) if is_struck(form) else text)
    return " ".join(reader.text(part, form) for part in cell.iterfind("p")) or None


def _format(document: Document, name: str | None) -> str:
    """A style of numbers as Excel's code for it. Where it has several parts, the first is for positive numbers."""
    style = document.style("other", name) if name else None
    if style is None:
        return ""
    code = ""
    for part in style:
        if part.tag in ("number", "scientific-number", "fraction"):
            thousands = round(math.log(float(part.get("display-factor", 1)), 1000))
            code += ("0" * min(whole_number(part, "min-integer-digits"), 30) or "#") + "," * thousands
        elif part.tag in ("text", "currency-symbol"):
            text = (part.text or "").replace('"', "")
            code += '"{}"'.format(text.replace("%", '"%"') if style.tag == "percentage-style" else text)
    first = style.find("map")
    return code if first is None else _format(document, first.get("apply-style-name"))
