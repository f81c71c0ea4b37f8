"""From the cells of a workbook's sheets, in whatever format, to its text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from openpyxl.utils import get_column_letter

from axon_nb.evidence.content import Content, listed
from axon_nb.evidence.formats import tables
from axon_nb.evidence.formats.headers import Figure, side_by_side
from axon_nb.evidence.formats.marks import labelled
from axon_nb.records import shorten

Place = tuple[int, int]  # a row and a column, counted from 1
Range = tuple[int, int, int, int]  # the first and last row, and the first and last column


@dataclass
class Sheet:
    name: str
    texts: dict[Place, str]
    merged: list[Range]
    hidden_rows: set[int]
    hidden_columns: set[int]
    comments: dict[Place, str] = field(default_factory=dict)
    boxes: list[str] = field(default_factory=list)  # the paragraphs of its text boxes


class Book(NamedTuple):
    sheets: list[Sheet]  # those that are shown
    notes: list[str]  # on what was left out


def rows(sheet: Sheet) -> list[list[str]]:
    """All of them, also those that are hidden."""
    texts = _spread(sheet.texts, sheet.merged)
    return _grid(texts, set(), {column for _, column in texts})


def content(book: Book) -> Content:
    lines, columns, cells = [], [], []
    rendered = {}
    for sheet in book.sheets:
        cells += [
            f"{sheet.name}!{_address(at)}" for at, text in sheet.texts.items() if isinstance(text, Figure) and not text
        ]
        lines += [f"{sheet.name}!{row}" for row in sorted({row for row, _ in sheet.texts} & sheet.hidden_rows)]
        unseen = sorted({column for _, column in sheet.texts} & sheet.hidden_columns)
        columns += [f"{sheet.name}!{get_column_letter(column)}" for column in unseen]
        texts = {at: text for at, text in _spread(sheet.texts, sheet.merged).items() if _is_seen(sheet, at)}
        comments = [
            line
            for at, comment in sorted(sheet.comments.items())
            if _is_seen(sheet, at)
            for line in labelled(f"Comment on {_address(at)} ({shorten(texts.get(at, 'empty'), 40)}): ", comment)
        ]
        boxes = [line for text in sheet.boxes for line in labelled("Text box: ", text)]
        parts = [*map(tables.render, _blocks(sheet, texts)), *comments, *boxes]
        rendered[sheet.name] = "\n\n".join(filter(None, parts))
    notes = book.notes + hidden("row", lines) + hidden("column", columns) + hidden("cell", cells)
    return Content(_joined(rendered), warnings=tuple(notes))


def _blocks(sheet: Sheet, texts: dict[Place, str]) -> Iterator[list[list[str]]]:
    """The tables that stand side by side, each without its empty columns."""
    used = {column for _, column in texts}
    gaps = {column + 1 for column in used if column + 1 not in sheet.hidden_columns}
    for block in side_by_side(_grid(texts, sheet.hidden_rows, used | gaps)):
        kept = sorted({at for row in block for at, cell in enumerate(row) if cell})
        yield [[row[at] for at in kept] if row else [] for row in block]


def _is_seen(sheet: Sheet, place: Place) -> bool:
    return place[0] not in sheet.hidden_rows and place[1] not in sheet.hidden_columns


def _address(place: Place) -> str:
    return f"{get_column_letter(place[1])}{place[0]}"


def hidden(noun: str, names: list[str]) -> list[str]:
    return [f"left out hidden {listed(noun, names)}."] if names else []


def _spread(texts: dict[Place, str], merged: Iterable[Range]) -> dict[Place, str]:
    """With a merged cell's text in every column that it covers, and in every row that holds something else."""
    spread, used = dict(texts), {row for row, _ in texts}
    for top, bottom, left, right in merged:
        if text := texts.get((top, left)):
            for row in used.intersection(range(top, bottom + 1)):
                spread |= {(row, left + at): own for at, own in enumerate(tables.merged(text, right - left + 1))}
    return spread


def _grid(texts: dict[Place, str], unseen: set[int], columns: set[int]) -> list[list[str]]:
    """The rows, with one empty row for each gap that shows."""
    ordered = sorted(columns)
    grid: list[list[str]] = []
    previous = 0
    for row in sorted({row for row, _ in texts}):
        if not unseen.issuperset(range(previous + 1, row)):
            grid.append([])
        grid.append([texts.get((row, column), "") for column in ordered])
        previous = row
    return grid


def _joined(sheets: dict[str, str]) -> str:
    texts = {name: text for name, text in sheets.items() if text}
    return "\n\n".join(f"# {name}\n\n{text}" if len(texts) > 1 else text for name, text in texts.items())
