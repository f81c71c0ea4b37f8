"""Reading a grid's workbook after people have sorted, filtered and edited it. All is found by its heading."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from axon_nb.errors import AxonError
from axon_nb.grids.questions import DOCUMENT
from axon_nb.grids.sheet_values import spelled
from axon_nb.threads import uncollected
from axon_nb.values import codec

EXPORT = "export"  # heads the line that says which export a file is
ITEM, QUOTATION = "item", "quotation"  # in a sheet of items, the fields stand between these two
Lines = list[list[Any]]


@dataclass(frozen=True)
class Unreadable:
    why: str
    text: str = ""

    def __str__(self) -> str:
        return self.text or "?"


class Entry(NamedTuple):
    row: str
    column: str
    value: Any


class Returned:
    def __init__(self, name: str, sheets: dict[str, Lines]) -> None:
        self.name, self._sheets = name, sheets
        stamps = (line[1] for line in sheets.get("About", ()) if line[:1] == [EXPORT] and not any(line[2:]))
        self.export: str | None = next(stamps, None)

    def cells(self, columns: Collection[str]) -> list[Entry]:
        """Those of the table, and again as the sheet of evidence has them."""
        headed = {title: sheet for title, lines in self._sheets.items() if (sheet := _headed(lines))}
        tables = [title for title, (head, _) in headed.items() if ITEM not in head and set(head) & set(columns)]
        if not (title := "Table" if "Table" in headed else next((one for one in tables if one != "Evidence"), "")):
            raise AxonError(f"{self.name} has no sheet with a column {DOCUMENT!r} and the grid's columns.")
        head, lines = headed[title]
        found = [
            Entry(row, column, value)
            for row, line in _by_row(head, lines)
            for column, value in zip(head, line, strict=True)
            if column and column != DOCUMENT
        ]
        head, lines = headed.get("Evidence", ([], []))
        if "column" in head and "value" in head:
            column, value = head.index("column"), head.index("value")
            found += [Entry(row, spelled(line[column]).strip(), line[value]) for row, line in _by_row(head, lines)]
        return found

    def items(self, title: str) -> dict[str, list[dict[str, Any]]] | None:
        """Each row's items in the order of their numbers, and then those that someone added without one."""
        head, lines = _headed(self._sheets.get(title, [])) or ([], [])
        if ITEM not in head or QUOTATION not in head:
            return None
        first, end = head.index(ITEM), len(head) - 1 - head[::-1].index(QUOTATION)
        found: dict[str, list[dict[str, Any]]] = {}
        in_order = sorted(lines, key=lambda line: line[first] if isinstance(line[first], int | float) else math.inf)
        for row, line in _by_row(head, in_order):
            fields = {
                name: value for name, value in zip(head[first + 1 : end], line[first + 1 :], strict=False) if name
            }
            if isinstance(line[first], int | float) or any(value is not None for value in fields.values()):
                found.setdefault(row, []).append(fields)
        return found


def _headed(lines: Lines) -> tuple[list[str], Lines] | None:
    """Someone may have put a title above the headings."""
    for at, line in enumerate(lines[:20]):
        if DOCUMENT in (head := [spelled(value).strip() for value in line]):
            return head, lines[at + 1 :]
    return None


def _by_row(head: list[str], lines: Lines) -> Iterator[tuple[str, list[Any]]]:
    for line in lines:
        if row := spelled(line[head.index(DOCUMENT)]).strip():
            yield row, line


def read(path: Any) -> Returned:
    import openpyxl  # it is slow to import

    if not isinstance(path, str | os.PathLike):
        raise AxonError(f"Name the workbook, not {codec.describe(path)}.")
    file = Path(path).expanduser()
    try:
        with warnings.catch_warnings(action="ignore"), uncollected():  # on styles and extensions, which are not read
            written = computed = openpyxl.load_workbook(file)
            if any(cell.data_type == "f" for sheet in written.worksheets for row in sheet.iter_rows() for cell in row):
                computed = openpyxl.load_workbook(file, data_only=True)
    except OSError as error:
        raise AxonError(f"Cannot read {path}: {error.strerror or error}.") from None
    except Exception:  # openpyxl lets the errors of zip and XML through
        raise AxonError(f"Cannot read {path}. Save it as an .xlsx workbook without a password.") from None
    sheets = {}
    for sheet in written.worksheets:
        rows = zip(sheet.iter_rows(), computed[sheet.title].iter_rows(), strict=True)
        sheets[sheet.title] = [list(map(_value, *row)) for row in rows]
    return Returned(file.name, sheets)


def _value(written: Any, computed: Any) -> Any:
    if computed.data_type == "e":
        return Unreadable("The cell holds an error.", computed.value)
    if written.data_type == "f" and computed.value is None:
        return Unreadable("The cell holds a formula that was never computed.", str(written.value))
    if isinstance(computed.value, int | float) and "%" in computed.number_format:
        shown = f"{100 * computed.value:g}"
        return Unreadable(f"It could mean {shown} or {computed.value:g}. Write it without the %.", f"{shown}%")
    return computed.value
