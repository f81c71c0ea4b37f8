"""Tables as text in which each row stands on its own: `item: steel | price: 840`."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from decimal import Decimal
from itertools import zip_longest

from axon_nb.evidence.content import MOST_CHARACTERS, Unreadable, too_much_text
from axon_nb.evidence.formats.headers import Row, filled, find_tables, is_number, side_by_side
from axon_nb.evidence.passages import LONGEST
from axon_nb.evidence.sentences import CELL, sentences


class Carried(str):
    """A merged cell's text, in a column after its first."""


def render(rows: Iterable[Sequence[str]], *, header: bool | None = None, strict: bool = False) -> str:
    """One paragraph for each row.

    `header` says whether the first row names the columns; None finds the header under any title rows.
    `strict` refuses a row with more cells than the header, whose values may have slipped into other columns.
    """
    grid = [[cleaned(cell) for cell in row] for row in rows]
    if header is None:
        lines: Iterator[str] = (line for block in side_by_side(grid) for line in _sheet(block, strict))
    elif header:
        lines = body(grid[0], grid[1:])
    else:
        lines = body([], grid)
    return join(lines)


def cleaned(cell: str) -> str:
    return type(cell)(" ".join(cell.split()))


def merged(text: str, columns: int) -> list[str]:
    """A cell's text in each of the columns that it spans."""
    return [text, *[Carried(text)] * (columns - 1)]


def join(lines: Iterable[str]) -> str:
    """Stops at the size limit, since a header repeated on every row can make a small file into a vast text."""
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        size += len(line)
        if size > MOST_CHARACTERS:
            raise too_much_text()
    return "\n\n".join(kept)


def record(fields: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Named values as one line, or as several that fit a passage and each open with the first value."""
    cells = [(f"{name.removesuffix(':')}: " if name else "", value) for name, value in fields if value]
    whole = CELL.join(label + value for label, value in cells)
    if len(whole) <= LONGEST:
        yield from filter(None, [whole])
        return
    key = "".join(cells[0]) if len("".join(cells[0])) <= LONGEST // 4 else ""
    line = key
    for label, value in cells[bool(key) :]:
        room = max(LONGEST - len(key + CELL + label), LONGEST // 4)
        for piece in _pieces(value, room) if len(value) > room else [value]:
            if line != key and len(line + CELL + label + piece) > LONGEST:
                yield line
                line = key
            line += (CELL if line else "") + label + piece
    yield line


def _pieces(value: str, room: int) -> list[str]:
    """Whole sentences, as many as fit. Only a longer one is cut."""
    pieces: list[str] = []
    for start, end in sentences(value, 0, len(value)):
        if pieces and len(pieces[-1]) + end - start < room:
            pieces[-1] += f" {value[start:end]}"
        else:
            pieces += textwrap.wrap(value[start:end], room, break_on_hyphens=False)
    return pieces


def show(value: object) -> str:
    """A typed cell as a person would write it."""
    if value is None:
        return ""
    if isinstance(value, float):
        # Fifteen digits is what a spreadsheet shows, and hides the noise in 0.1 + 0.2.
        short = Decimal(f"{value:.15g}")
        return f"{short:f}" if abs(short.adjusted()) < 15 else repr(float(value))
    if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
        return value.date().isoformat()
    return str(value)


def body(names: Row, rows: list[Row]) -> Iterator[str]:
    if not any(map(any, rows)):
        yield from _bare(names)
    for row in rows:
        yield from record(_fields(names, row)) if any(names) else _bare(row)


def _fields(names: Row, row: Row) -> list[tuple[str, str]]:
    """Each cell once, behind the names of all the columns that it spans."""
    fields: list[tuple[dict[str, None], str]] = []
    for name, cell in zip_longest(names, row, fillvalue=""):
        if not (isinstance(cell, Carried) and fields and fields[-1][1] == cell):
            fields.append(({}, cell))
        fields[-1][0][name] = None
    if fields and len(fields[0][0]) > 1 and not is_number(row[0]):
        fields[0][0].clear()  # a note, a section's name or "Total" is no value of those columns
    return [(" / ".join(filter(None, own)), cell) for own, cell in fields]


def _bare(row: Row) -> Iterator[str]:
    return record(_fields([], list(dict.fromkeys(row)) if filled(row) == 1 else row))


def _sheet(rows: list[Row], strict: bool) -> Iterator[str]:
    for titles, names, data, first in find_tables(rows):
        for number, row in enumerate(data, first):
            if strict and names and any(row[len(names) :]):
                raise Unreadable(
                    f"row {number} has {len(row)} cells and the header has {len(names)}. "
                    "Put quotes around any value that holds the separator."
                )
        for title in titles:
            yield from _bare(title)
        yield from body(names, [row for row in data if row != names])
