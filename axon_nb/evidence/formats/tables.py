"""Tables as text in which each row stands on its own: `item: steel | price: 840`."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from decimal import Decimal
from itertools import groupby, zip_longest

from axon_nb.evidence.content import MOST_CHARACTERS, Unreadable, too_much_text
from axon_nb.evidence.formats.headers import Figure, Row, filled, find_tables, side_by_side
from axon_nb.evidence.passages import LONGEST
from axon_nb.evidence.sentences import CELL, sentences


def render(rows: Iterable[Sequence[str]], *, header: bool | None = None, strict: bool = False) -> str:
    """One paragraph for each row.

    `header` says whether the first row names the columns; None finds the header under any title rows.
    `strict` refuses a row with more cells than the header, whose values may have slipped into other columns.
    """
    cleaned = [[cell if isinstance(cell, Figure) else " ".join(cell.split()) for cell in row] for row in rows]
    if header is None:
        lines: Iterator[str] = (line for block in side_by_side(cleaned) for line in _sheet(block, strict))
    elif header:
        lines = _body(cleaned[0], cleaned[1:])
    else:
        lines = _body([], cleaned)
    return join(lines)


def render_drawn(grid: list[list[str]], *, headed: bool) -> str:
    """A table in a document, whose first row may be marked as its header."""
    cleaned = [[" ".join(cell.split()) for cell in row] for row in grid]
    if headed and filled(cleaned[0]) > 1:
        (_, names, rows, _), *others = find_tables(cleaned, headed=True)
        if not others:
            return join(_body(names, rows))
    values = [row[-1] for row in cleaned[1:] if row]
    is_form = max(map(len, cleaned)) == 2 and not all(re.match(r"\W*\d", value) for value in values)
    # Two unmarked columns are usually a label and its value, and no header ends in a colon or holds a checkbox.
    is_form |= any(re.search(r":(?: |\Z)|\[[x ]\]", cell) for cell in cleaned[0]) and filled(cleaned[0]) > 1
    if is_form:
        return join(
            line for row in cleaned for line in _bare([cell for cell, _ in groupby(row)] if len(row) > 2 else row)
        )
    return render(cleaned)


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


def _body(names: Row, rows: list[Row]) -> Iterator[str]:
    if not any(map(any, rows)):
        yield from _bare(names)
    for row in rows:
        yield from record(list(zip_longest(names, row, fillvalue=""))) if any(names) else _bare(row)


def _bare(row: Row) -> Iterator[str]:
    merged = filled(row) == 1
    return record([("", cell) for cell in (dict.fromkeys(row) if merged else row)])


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
        yield from _body(names, [row for row in data if row != names])
