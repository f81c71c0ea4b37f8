"""Tables whose cells are known, and may span: those of documents and web pages, and those that a PDF rules."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from axon_nb.evidence.content import Unreadable
from axon_nb.evidence.formats import tables
from axon_nb.evidence.passages import LONGEST
from axon_nb.evidence.sentences import CELL

_WIDEST = 1000  # as in a browser
_MOST_PLACES = 5_000_000
_FORM = re.compile(r":(?: |\Z)|\[[x ]\]")
_YEAR = re.compile(r"(?:19|20)\d\d")
_AMOUNT = re.compile(r"(?:[A-Z]{3} |[A-Z]{1,2}(?=\$))?\W*\d[\W\d]*(?:[^\W\d]{1,3}\W?)?")


@dataclass(eq=False)  # a cell that spans is one object in several places, unlike two cells that say the same
class Cell:
    text: str = ""
    columns: int = 1
    rows: int = 1
    bold: bool = False


Grid = Sequence[Sequence[Cell]]


def whole_number(element: Any, attribute: str, default: int = 1) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() else default


def cell_of(element: Any, text: str) -> Cell:
    return Cell(" ".join(text.split()), whole_number(element, "colspan") or 1, whole_number(element, "rowspan") or 1)


def placed(rows: Grid) -> list[list[Cell]]:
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
            check_size(places)
    width = max((max(row, default=-1) + 1 for row in grid), default=0)
    check_size(width * len(grid))
    return [[row.get(column) or Cell() for column in range(width)] for row in grid]


def check_size(places: int) -> None:
    if places > _MOST_PLACES:
        raise Unreadable(f"a table in it has more than {_MOST_PLACES:,} cells. Split it.")


def is_amount(text: str) -> bool:
    """Whether it is a figure, with at most a currency or a short unit."""
    return bool(_AMOUNT.fullmatch(text))


def header_depth(rows: Grid, marked: int = 0) -> int:
    """How many rows at the top are certainly the header, with any title across it. In doubt, none.

    The file may have `marked` some as such.
    """
    top = next((at for at, row in enumerate(rows) if len(set(row)) > 1), len(rows))
    end = top + 1
    while end < len(rows) and not _is_section(rows[end]) and (end < marked or _names_parts(rows[end - 1], rows[end])):
        end += 1
    head, body = rows[top:end], [row for row in rows[end:] if len(filled(row)) > 1]
    if not body or _is_section(head[-1]) or len({cell for row in head for cell in filled(row)}) < 2:
        return 0
    # Another header would have the rows below it.
    names = [row for row in body if are_names(row) and [c.text for c in row] != [c.text for c in head[-1]]]
    if any(map(_is_bold, names)):
        return 0
    if marked > top:
        return end
    if not all(map(are_names, head)) or any(_FORM.search(cell.text) for row in head for cell in row):
        return 0
    amounts = [
        at
        for at, name in enumerate(head[-1])
        if name.text and sum(is_amount(row[at].text) for row in body) * 2 > sum(bool(row[at].text) for row in body)
    ]
    if amounts and any(not _is_bold(head[0]) or any(is_amount(cell.text) for cell in row) for row in names):
        return 0
    # A form is pairs of columns, each a label and a value.
    is_form = len(head[0]) % 2 == 0 and all(at % 2 for at in amounts)
    return end if _is_bold(head[0]) or (amounts and not is_form) else 0


def _is_section(row: Sequence[Cell]) -> bool:
    return filled(row) == [row[0]]


def _names_parts(upper: Sequence[Cell], lower: Sequence[Cell]) -> bool:
    """Whether a row carries a header on: it has the names under a name that spans, or shares its empty corner."""
    if not are_names(lower):
        return False
    if not upper[0].text and not lower[0].text:
        return True
    single = [(a, b) for a, b in zip(upper, lower, strict=True) if upper.count(a) == 1]
    adds_only = all(a is b or not a.text or not b.text for a, b in single)
    return len(single) < len(upper) and (adds_only or _is_bold(lower))


def filled(row: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in dict.fromkeys(row) if cell.text]


def are_names(row: Sequence[Cell]) -> bool:
    """Whether it holds no amount. Several years are names, and so is one in bold."""
    amounts = [cell.text for cell in filled(row) if is_amount(cell.text)]
    return all(map(_YEAR.fullmatch, amounts)) and (len(amounts) != 1 or _is_bold(row))


def _is_bold(row: Sequence[Cell]) -> bool:
    return all(cell.bold for cell in filled(row))


def lines(head: Grid, body: Grid) -> Iterator[str]:
    return (line for _, own in rows(head, body) for line in own)


def rows(head: Grid, body: Grid) -> Iterator[tuple[Sequence[Cell], Iterable[str]]]:
    """Each row's cells and its text, in which every value stands behind all the header cells above it."""
    if not any(cell.text for row in body for cell in row):
        head, body = [], head
    while head and len(head[0]) > 1 and len(set(head[0])) == 1:  # a title, across the table
        yield head[0], tables.record([("", head[0][0].text)])
        head = head[1:]
    again = [[cell.text for cell in row] for row in head]  # a long table may repeat its header
    body = [row for row in body if [cell.text for cell in row] not in again]
    above = [[cell for cell in dict.fromkeys(column) if cell.text] for column in zip(*head, strict=True)]
    held = ([is_amount(cell.text) for cell in column if cell.text] for column in zip(*body, strict=True))
    amounts = [sum(column) * 2 > len(column) for column in held]
    named = [list(_named(row, above, amounts)) for row in body]
    used = {name for fields in named for _, columns in fields for column in columns for name in column}
    unused = list(dict.fromkeys(cell for column in above for cell in column if cell not in used))
    yield unused, tables.record([("", cell.text) for cell in unused])
    for row, fields in zip(body, named, strict=True):
        in_place = CELL.join(cell.text for cell in dict.fromkeys(row)).strip()
        if not above and len(in_place) <= LONGEST and fields and [cell for cell, _ in fields] != row[:1]:
            yield row, [in_place]  # with no names, only its place says which column a value is in
        else:
            yield row, tables.record([(_name(columns), cell.text) for cell, columns in fields])


def _named(row: Sequence[Cell], above: list[list[Cell]], amounts: list[bool]) -> Iterator[tuple[Cell, Grid]]:
    """The cells that hold something, each with the header cells of each column that it is a value of."""
    places = [(cell, list(own)) for cell, own in groupby(range(len(row)), row.__getitem__) if cell.text]
    for cell, own in places:
        # A label is no value: a section's name, or "Total" across the first columns or among the amounts.
        label = cell is row[0] and (len(places) == 1 or len(own) > 1)
        if amounts[own[-1]] and cell is not places[-1][0] and not re.search(r"\d|^\W*$", cell.text):
            label |= cell.text.endswith(":") or cell is places[0][0]
        yield cell, [above[at] for at in own] if above and not label else []


def _name(columns: Grid) -> str:
    """What stands over a cell: the names that its columns share, and then each column's own."""
    shared = [cell for cell in (columns[0] if columns else ()) if all(cell in column for column in columns)]
    own = (" ".join(cell.text for cell in column if cell not in shared) for column in columns)
    return " ".join([*(cell.text for cell in shared), " / ".join(filter(None, dict.fromkeys(own)))]).strip()
