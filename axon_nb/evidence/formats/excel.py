"""Excel workbooks."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock

from axon_nb.evidence.content import Content, Unreadable, listed
from axon_nb.evidence.formats import drawings, package, tables
from axon_nb.evidence.formats.headers import Figure
from axon_nb.evidence.formats.marks import Run, left_out, marked, struck
from axon_nb.evidence.formats.number_formats import formatted
from axon_nb.evidence.formats.sheets import Book, Place, Sheet, content, hidden
from axon_nb.evidence.formats.word.xml import Parts, R

# An .xls file's record of a rectangle, a text box or another shape.
_OLD_SHAPE = re.compile(rb"\x5d\x00..\x15\x00\x12\x00[\x02\x06\x1e]\x00", re.DOTALL)


def read_excel(data: bytes, encoding: str | None) -> Content:
    return content(load(data))


def read_old_excel(data: bytes, encoding: str | None) -> Content:
    return content(load_old(data))


def load(data: bytes) -> Book:
    book = _workbook(data, rich_text=True)
    shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    notes = hidden("sheet", [sheet.title for sheet in book.worksheets if sheet not in shown])
    if uncomputed := _uncomputed(data, shown):
        notes.append(
            f"no saved result for the formulas in {listed('cell', uncomputed)}. Open it in Excel and save it again."
        )
    sheets = [_sheet(sheet) for sheet in shown]
    return Book(sheets, notes + left_out(_add_text_boxes(data, sheets)))


def _add_text_boxes(data: bytes, sheets: list[Sheet]) -> Counter[str]:
    """openpyxl passes over them. Returns what else is drawn on the sheets."""
    parts, dropped = Parts(data), Counter[str]()
    ids = {sheet.get("name"): sheet.get(R + "id") for sheet in parts.document.iter("{*}sheet")}
    for sheet in sheets:
        for drawing in parts.linked(ids[sheet.name], "drawing"):
            dropped["picture"] += len(drawing.findall(".//{*}pic"))
            dropped["diagram"] += len(drawing.findall(".//{*}relIds"))
            for shape in drawing.iter("{*}sp"):
                # A fallback only says that an older Excel cannot show something.
                if shape.find("*/{*}cNvPr[@hidden='1']") is None and not list(shape.iterancestors("{*}Fallback")):
                    sheet.boxes += drawings.paragraphs(shape)
    return dropped


def _workbook(data: bytes, *, values: bool = True, rich_text: bool = False) -> Any:
    package.check(data, "Excel")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and features it would not save
        return load_workbook(io.BytesIO(data), data_only=values, keep_links=False, rich_text=rich_text)


def _sheet(sheet: Any) -> Sheet:
    # One entry stands for a run of columns.
    columns = [range(size.min, size.max + 1) for size in sheet.column_dimensions.values() if size.hidden and size.min]
    # The public iter_rows creates every cell up to the last formatted one, which is often in row 1,048,576.
    cells = {place: cell for place, cell in sheet._cells.items() if cell.value is not None}
    return Sheet(
        sheet.title,
        {at: _shown(cell.value, cell.number_format, cell.font.strike) for at, cell in cells.items()},
        [(span.min_row, span.max_row, span.min_col, span.max_col) for span in sheet.merged_cells.ranges],
        {row for row, size in sheet.row_dimensions.items() if size.hidden},
        {column for run in columns for column in run},
        {place: cell.comment.text for place, cell in sheet._cells.items() if cell.comment},
    )


def _shown(value: Any, form: str, is_struck: bool) -> str:
    if isinstance(value, CellRichText):
        return marked(_run(part, is_struck) for part in value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        text = tables.show(value)
        return struck(text) if is_struck else text
    text = formatted(value, form)
    return Figure(struck(text) if is_struck else text)


def _run(part: Any, is_struck: bool) -> Run:
    if isinstance(part, TextBlock):
        return Run(part.text, bool(part.font.strike), part.font.vertAlign == "superscript")
    return Run(part, is_struck)


def _uncomputed(data: bytes, sheets: list[Any]) -> list[str]:
    """Formulas that no spreadsheet has run, as in a workbook that a script wrote."""
    empty = [
        (sheet.title, place)
        for sheet in sheets
        for place, cell in sheet._cells.items()
        if cell.value is None and cell.data_type == "n"
    ]
    if not empty:
        return []
    book = _workbook(data, values=False)
    cells = ((title, book[title].cell(*place)) for title, place in empty)
    return [f"{title}!{cell.coordinate}" for title, cell in cells if cell.data_type == "f"]


def load_old(data: bytes) -> Book:
    if data.startswith(b"PK"):
        return load(data)
    book = _old_workbook(data)
    sheets = [_old_sheet(book, sheet) for sheet in book.sheets() if not sheet.visibility]
    notes = hidden("sheet", [sheet.name for sheet in book.sheets() if sheet.visibility])
    return Book(sheets, notes + left_out({"drawn shape": len(_OLD_SHAPE.findall(data))}))


def _old_workbook(data: bytes) -> Any:
    import xlrd

    package.refuse_encrypted(data)
    try:
        return xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        raise Unreadable(f"it is encrypted, damaged, or not an .xls file ({error}). Save it as .xlsx.") from None


def _old_values(book: Any, sheet: Any) -> Iterator[tuple[Place, Any, Any]]:
    """Each cell that holds something, with its value and its style."""
    import xlrd

    for row in range(sheet.nrows):
        for column, cell in enumerate(sheet.row(row)):
            value = cell.value
            if cell.ctype == xlrd.XL_CELL_DATE:
                moment = xlrd.xldate_as_datetime(value, book.datemode)
                value = moment.time() if value < 1 else moment
            elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                value = bool(value)
            elif cell.ctype == xlrd.XL_CELL_ERROR:
                value = xlrd.error_text_from_code[value]
            if value != "":
                yield (row + 1, column + 1), value, book.xf_list[cell.xf_index]


def _old_sheet(book: Any, sheet: Any) -> Sheet:
    texts = {}
    for (row, column), value, style in _old_values(book, sheet):
        if changes := sheet.rich_text_runlist_map.get((row - 1, column - 1)):
            fonts = [(0, style.font_index), *changes]
            ends = [*(start for start, _ in changes), None]
            runs = ((value[start:end], book.font_list[font]) for (start, font), end in zip(fonts, ends, strict=True))
            texts[row, column] = marked(Run(text, bool(font.struck_out), font.escapement == 1) for text, font in runs)
        else:
            form = book.format_map[style.format_key].format_str
            texts[row, column] = _shown(value, form, book.font_list[style.font_index].struck_out)
    return Sheet(
        sheet.name,
        texts,
        [(top + 1, bottom, left + 1, right) for top, bottom, left, right in sheet.merged_cells],
        {row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden},
        {column + 1 for column, info in sheet.colinfo_map.items() if info.hidden},
        {(row + 1, column + 1): note.text for (row, column), note in sheet.cell_note_map.items()},
    )
