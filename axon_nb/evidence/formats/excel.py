"""Excel workbooks."""

import io
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.utils import get_column_letter

from axon_nb.evidence.content import Content, Unreadable, listed
from axon_nb.evidence.formats import package, tables
from axon_nb.evidence.formats.headers import Figure, side_by_side
from axon_nb.evidence.formats.marks import Run, labelled, marked, struck
from axon_nb.evidence.formats.number_formats import formatted
from axon_nb.records import shorten

Place = tuple[int, int]  # a row and a column, counted from 1
Range = tuple[int, int, int, int]  # the first and last row, and the first and last column


@dataclass
class _Sheet:
    name: str
    texts: dict[Place, str]
    merged: list[Range]
    hidden_rows: set[int]
    hidden_columns: set[int]
    comments: dict[Place, str] = field(default_factory=dict)


def read_excel(data: bytes, encoding: str | None) -> Content:
    book = workbook(data, rich_text=True)
    shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    notes = _left_out("sheet", [sheet.title for sheet in book.worksheets if sheet not in shown])
    if uncomputed := _uncomputed(data, shown):
        notes.append(
            f"no saved result for the formulas in {listed('cell', uncomputed)}. Open it in Excel and save it again."
        )
    return _content([_sheet(sheet) for sheet in shown], notes)


def workbook(data: bytes, *, values: bool = True, rich_text: bool = False) -> Any:
    package.check(data, "Excel")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and features it would not save
        return load_workbook(io.BytesIO(data), data_only=values, keep_links=False, rich_text=rich_text)


def filled_cells(sheet: Any) -> dict[Place, Any]:
    # The public iter_rows creates every cell up to the last formatted one, which is often in row 1,048,576.
    return {place: cell for place, cell in sheet._cells.items() if cell.value is not None}


def merged_ranges(sheet: Any) -> list[Range]:
    return [(span.min_row, span.max_row, span.min_col, span.max_col) for span in sheet.merged_cells.ranges]


def _sheet(sheet: Any) -> _Sheet:
    # One entry stands for a run of columns.
    columns = [range(size.min, size.max + 1) for size in sheet.column_dimensions.values() if size.hidden and size.min]
    return _Sheet(
        sheet.title,
        {at: _shown(cell.value, cell.number_format, cell.font.strike) for at, cell in filled_cells(sheet).items()},
        merged_ranges(sheet),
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
    book = workbook(data, values=False)
    cells = ((title, book[title].cell(*place)) for title, place in empty)
    return [f"{title}!{cell.coordinate}" for title, cell in cells if cell.data_type == "f"]


def read_old_excel(data: bytes, encoding: str | None) -> Content:
    if data.startswith(b"PK"):
        return read_excel(data, encoding)
    book = old_workbook(data)
    sheets = [_old_sheet(book, sheet) for sheet in book.sheets() if not sheet.visibility]
    return _content(sheets, _left_out("sheet", [sheet.name for sheet in book.sheets() if sheet.visibility]))


def old_workbook(data: bytes) -> Any:
    import xlrd

    package.refuse_encrypted(data)
    try:
        return xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        raise Unreadable(f"it is encrypted, damaged, or not an .xls file ({error}). Save it as .xlsx.") from None


def old_values(book: Any, sheet: Any) -> Iterator[tuple[Place, Any, Any]]:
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


def _old_sheet(book: Any, sheet: Any) -> _Sheet:
    texts = {}
    for (row, column), value, style in old_values(book, sheet):
        if changes := sheet.rich_text_runlist_map.get((row - 1, column - 1)):
            fonts = [(0, style.font_index), *changes]
            ends = [*(start for start, _ in changes), None]
            runs = ((value[start:end], book.font_list[font]) for (start, font), end in zip(fonts, ends, strict=True))
            texts[row, column] = marked(Run(text, bool(font.struck_out), font.escapement == 1) for text, font in runs)
        else:
            form = book.format_map[style.format_key].format_str
            texts[row, column] = _shown(value, form, book.font_list[style.font_index].struck_out)
    return _Sheet(
        sheet.name,
        texts,
        [(top + 1, bottom, left + 1, right) for top, bottom, left, right in sheet.merged_cells],
        {row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden},
        {column + 1 for column, info in sheet.colinfo_map.items() if info.hidden},
        {(row + 1, column + 1): note.text for (row, column), note in sheet.cell_note_map.items()},
    )


def _content(sheets: list[_Sheet], notes: list[str]) -> Content:
    rows, columns, cells = [], [], []
    rendered = {}
    for sheet in sheets:
        cells += [
            f"{sheet.name}!{_address(at)}" for at, text in sheet.texts.items() if isinstance(text, Figure) and not text
        ]
        rows += [f"{sheet.name}!{row}" for row in sorted({row for row, _ in sheet.texts} & sheet.hidden_rows)]
        hidden = sorted({column for _, column in sheet.texts} & sheet.hidden_columns)
        columns += [f"{sheet.name}!{get_column_letter(column)}" for column in hidden]
        texts = {at: text for at, text in spread(sheet.texts, sheet.merged).items() if _is_seen(sheet, at)}
        comments = [
            line
            for at, comment in sorted(sheet.comments.items())
            if _is_seen(sheet, at)
            for line in labelled(f"Comment on {_address(at)} ({shorten(texts.get(at, 'empty'), 40)}): ", comment)
        ]
        rendered[sheet.name] = "\n\n".join(filter(None, [*map(tables.render, _blocks(sheet, texts)), *comments]))
    notes += _left_out("row", rows) + _left_out("column", columns) + _left_out("cell", cells)
    return Content(joined(rendered), warnings=tuple(notes))


def _blocks(sheet: _Sheet, texts: dict[Place, str]) -> Iterator[list[list[str]]]:
    """The tables that stand side by side, each without its empty columns."""
    used = {column for _, column in texts}
    gaps = {column + 1 for column in used if column + 1 not in sheet.hidden_columns}
    for block in side_by_side(grid(texts, sheet.hidden_rows, used | gaps)):
        kept = sorted({at for row in block for at, cell in enumerate(row) if cell})
        yield [[row[at] for at in kept] if row else [] for row in block]


def _is_seen(sheet: _Sheet, place: Place) -> bool:
    return place[0] not in sheet.hidden_rows and place[1] not in sheet.hidden_columns


def _address(place: Place) -> str:
    return f"{get_column_letter(place[1])}{place[0]}"


def _left_out(noun: str, names: list[str]) -> list[str]:
    return [f"left out hidden {listed(noun, names)}."] if names else []


def spread(texts: dict[Place, str], merged: Iterable[Range]) -> dict[Place, str]:
    """With a merged cell's text in every place that it covers."""
    texts = dict(texts)
    for top, bottom, left, right in merged:
        if text := texts.get((top, left)):
            texts.update({(row, column): text for row in range(top, bottom + 1) for column in range(left, right + 1)})
    return texts


def grid(texts: dict[Place, str], hidden: set[int], columns: set[int] | None = None) -> list[list[str]]:
    """The rows, with one empty row for each gap that shows."""
    ordered = sorted(columns or {column for _, column in texts})
    rows: list[list[str]] = []
    previous = 0
    for row in sorted({row for row, _ in texts}):
        if not hidden.issuperset(range(previous + 1, row)):
            rows.append([])
        rows.append([texts.get((row, column), "") for column in ordered])
        previous = row
    return rows


def joined(sheets: dict[str, str]) -> str:
    texts = {name: text for name, text in sheets.items() if text}
    return "\n\n".join(f"# {name}\n\n{text}" if len(texts) > 1 else text for name, text in texts.items())
