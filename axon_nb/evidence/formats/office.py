"""Word and Excel."""

import io
import re
import warnings
import zipfile
from typing import Any

from axon_nb.evidence.content import Content, Unreadable, listed
from axon_nb.evidence.formats import tables

MOST_UNPACKED = 100_000_000

_OLE = bytes.fromhex("d0cf11e0")  # the container of the older formats, and of any encrypted Office file
_CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<!\[)([$€£¥])")


def read_word(data: bytes, encoding: str | None) -> Content:
    import mammoth

    from axon_nb.evidence.formats.web import html_text

    _check_package(data, "Word")
    result = mammoth.convert_to_html(
        io.BytesIO(data),
        convert_image=lambda image: [],
        include_embedded_style_map=False,
        style_map="p[style-name='Title'] => h1:fresh",
    )
    # Word computes list numbers as it draws, and a guessed clause number would be a misquotation.
    return Content(html_text(re.sub(r"<(/?)ol\b", r"<\1ul", result.value)))


def read_excel(data: bytes, encoding: str | None) -> Content:
    _check_package(data, "Excel")
    book = _workbook(data, values=True)
    shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    notes = _hidden([sheet.title for sheet in book.worksheets if sheet not in shown])
    if uncomputed := _uncomputed(data, shown):
        notes.append(
            f"no saved result for the formulas in {listed('cell', uncomputed)}. Open it in Excel and save it again."
        )
    return _sheets({sheet.title: _rows(sheet) for sheet in shown}, notes)


def read_old_excel(data: bytes, encoding: str | None) -> Content:
    from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

    if zipfile.is_zipfile(io.BytesIO(data)) and not data.startswith(_OLE):
        return read_excel(data, encoding)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise Unreadable("it is encrypted. Save a copy without the password.") from None
    shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = {name: [list(map(tables.show, row)) for row in book.get_sheet_by_name(name).to_python()] for name in shown}
    return _sheets(sheets, _hidden([name for name in book.sheet_names if name not in shown]))


def _check_package(data: bytes, program: str) -> None:
    if data.startswith(_OLE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable("it is encrypted. Save a copy without the password.")
        raise Unreadable(f"it is encrypted, or in an older {program} format than its suffix says. Save a new copy.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            # zipfile never unpacks more than the size that a member declares.
            size = sum(member.file_size for member in package.infolist())
    except zipfile.BadZipFile:
        raise Unreadable(f"it is damaged, or was not saved by {program} in this format.") from None
    if size > MOST_UNPACKED:
        raise Unreadable(f"it unpacks to {size / 1e6:,.1f} MB, and the limit is {MOST_UNPACKED // 10**6} MB. Split it.")


def _workbook(data: bytes, *, values: bool) -> Any:
    import openpyxl

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and features it would not save
        return openpyxl.load_workbook(io.BytesIO(data), data_only=values, keep_links=False)


def _cells(sheet: Any) -> dict[tuple[int, int], Any]:
    # The public iter_rows creates every cell up to the last formatted one, which is often in row 1,048,576.
    return dict(sheet._cells)


def _uncomputed(data: bytes, sheets: list[Any]) -> list[str]:
    """Formulas that no spreadsheet has run, as in a workbook that a script wrote."""
    empty = [
        (sheet.title, place)
        for sheet in sheets
        for place, cell in _cells(sheet).items()
        if cell.value is None and cell.data_type == "n"
    ]
    if not empty:
        return []
    book = _workbook(data, values=False)
    cells = ((title, book[title].cell(*place)) for title, place in empty)
    return [f"{title}!{cell.coordinate}" for title, cell in cells if cell.data_type == "f"]


def _rows(sheet: Any) -> list[list[str]]:
    texts = {place: _shown(cell) for place, cell in _cells(sheet).items() if cell.value is not None}
    for merged in sheet.merged_cells.ranges:
        if text := texts.get((merged.min_row, merged.min_col)):
            texts.update(dict.fromkeys(merged.cells, text))
    columns = sorted({column for _, column in texts})
    rows: list[list[str]] = []
    previous = 0
    for row in sorted({row for row, _ in texts}):
        if row > previous + 1:
            rows.append([])
        rows.append([texts.get((row, column), "") for column in columns])
        previous = row
    return rows


def _shown(cell: Any) -> str:
    """The value in full, with what its format adds to the meaning: percent, currency, unit or leading zeros."""
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return tables.show(value)
    form = cell.number_format.split(";")[0]
    if "%" in re.sub(r'"[^"]*"|\\.', "", form):
        return f"{tables.show(value * 100.0)}%"
    if currency := _CURRENCY.search(form):
        return f"{tables.show(value)} {currency[1]}" if currency[1] else f"{currency[2]}{tables.show(value)}"
    if unit := re.search(r'[0#][ \\]*"([^"]+)"$', form):
        return f"{tables.show(value)} {unit[1].strip()}"
    return tables.show(value).zfill(0 if form.strip("0") else len(form))


def _hidden(names: list[str]) -> list[str]:
    return [f"left out hidden {listed('sheet', names)}."] if names else []


def _sheets(sheets: dict[str, list[list[str]]], notes: list[str]) -> Content:
    texts = {name: text for name, rows in sheets.items() if (text := tables.render(rows))}
    parts = [f"# {name}\n\n{text}" if len(texts) > 1 else text for name, text in texts.items()]
    return Content("\n\n".join(parts), warnings=tuple(notes))
