"""Tables whose markup says which cells span and which rows are the header: HTML's model, which JATS shares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from axon_nb.evidence.content import Unreadable
from axon_nb.evidence.formats import tables
from axon_nb.evidence.sentences import CELL

_WIDEST = 1000  # as in a browser
_MOST_PLACES = 5_000_000


@dataclass(eq=False)  # a cell that spans is one object in several places, unlike two cells that say the same
class Cell:
    text: str = ""
    columns: int = 1
    rows: int = 1


def whole_number(element: Any, attribute: str, default: int = 1) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() else default


def cell_of(element: Any, text: str) -> Cell:
    return Cell(" ".join(text.split()), whole_number(element, "colspan") or 1, whole_number(element, "rowspan") or 1)


def placed(rows: Sequence[Sequence[Cell]]) -> list[list[Cell]]:
    """A rectangle, with each cell in every place that it covers."""
    grid: list[dict[int, Cell]] = [{} for _ in rows]
    places = 0
    for top, row in enumerate(rows):
        left = 0
        for cell in row:
            while left in grid[top]:
                left += 1
            columns = range(left, left + min(cell.columns, _WIDEST))
            for covered in grid[top : top + cell.rows]:
                covered.update(dict.fromkeys(columns, cell))
                places += len(columns)
            _check_size(places)
    width = max((max(row, default=-1) + 1 for row in grid), default=0)
    _check_size(width * len(grid))
    return [[row.get(column) or Cell() for column in range(width)] for row in grid]


def _check_size(places: int) -> None:
    if places > _MOST_PLACES:
        raise Unreadable(f"a table in it has more than {_MOST_PLACES:,} cells. Split it.")


def lines(head: list[list[Cell]], body: list[list[Cell]]) -> Iterator[str]:
    """Each row of the body, with every value behind all the header cells above it."""
    if not any(cell.text for row in body for cell in row):
        head, body = [], head
    while head and len(head[0]) > 1 and len(set(head[0])) == 1:  # a title, across the table
        yield from tables.record([("", head[0][0].text)])
        head = head[1:]
    above = [[cell for cell in dict.fromkeys(column) if cell.text] for column in zip(*head, strict=True)]
    used: set[Cell] = set()
    rows: list[str] = []
    for row in body:
        fields = []
        for cell, places in groupby(enumerate(row), lambda place: place[1]):
            columns = [above[at] for at, _ in places] if above else []
            fields.append((cell, columns))
        filled = [cell for cell, _ in fields if cell.text]
        if filled == row[:1]:  # the name of a section
            rows += tables.record([("", row[0].text)])
        elif above:
            rows += tables.record([(_name(columns), cell.text) for cell, columns in fields])
            used.update(name for cell, columns in fields if cell.text for column in columns for name in column)
        elif filled:  # with no names, only its place says which column a value is in
            rows.append(CELL.join(cell.text for cell, _ in fields).strip())
    unused = dict.fromkeys(cell for column in above for cell in column if cell not in used)
    yield from tables.record([("", cell.text) for cell in unused])
    yield from rows


def _name(columns: list[list[Cell]]) -> str:
    """What stands over a cell: the names that its columns share, and then each column's own."""
    shared = [cell for cell in columns[0] if all(cell in column for column in columns)]
    own = (" ".join(cell.text for cell in column if cell not in shared) for column in columns)
    return " ".join([*(cell.text for cell in shared), " / ".join(filter(None, dict.fromkeys(own)))]).strip()
