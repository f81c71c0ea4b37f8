"""Tables as text in which each row stands on its own: `item: steel | price: 840`."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from decimal import Decimal
from itertools import pairwise, zip_longest
from statistics import median_high

from axon_nb.evidence.content import MOST_CHARACTERS, Unreadable, too_much_text
from axon_nb.evidence.passages import LONGEST
from axon_nb.evidence.sentences import CELL

Row = list[str]

_NUMBER = re.compile(r"[-+−(]?[$€£¥]? ?-?\d[\d.,' :/-]*[%$€£¥)]?")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d){0,2}")  # years and dates often head columns
_MISSING = {"n/a", "na", "nan", "null", "none", "tbd", "tbc", "unknown", "-", "–", "—", "?", "#n/a"}


def render(rows: Iterable[Sequence[str]], *, header: bool | None = None, strict: bool = False) -> str:
    """One paragraph for each row.

    `header` says whether the first row names the columns; None finds the header under any title rows.
    `strict` refuses a row with more cells than the header, whose values may have slipped into other columns.
    """
    cleaned = [[" ".join(cell.split()) for cell in row] for row in rows]
    if header is None:
        lines = _sheet(cleaned, strict)
    elif header:
        lines = _body(cleaned[0], cleaned[1:])
    else:
        lines = _body([], cleaned)
    return join(lines)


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
        for piece in textwrap.wrap(value, room, break_on_hyphens=False) if len(value) > room else [value]:
            if line != key and len(line + CELL + label + piece) > LONGEST:
                yield line
                line = key
            line += (CELL if line else "") + label + piece
    yield line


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


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _body(names: Row, rows: list[Row]) -> Iterator[str]:
    if not any(map(any, rows)):
        yield from _bare(names)
    for row in rows:
        yield from record(list(zip_longest(names, row, fillvalue=""))) if any(names) else _bare(row)


def _bare(row: Row) -> Iterator[str]:
    merged = _filled(row) == 1
    return record([("", cell) for cell in (dict.fromkeys(row) if merged else row)])


def _sheet(rows: list[Row], strict: bool) -> Iterator[str]:
    """A sheet holds one table or several, each perhaps under titles."""
    starts = [0]
    last: Row = []
    gap = None
    for at, row in enumerate(rows):
        if not any(row):
            gap = at if gap is None else gap
        elif _filled(row) > 1:
            if gap is not None and at + 1 < len(rows) and any(rows[at + 1]) and _heads_new_table(row, last):
                starts.append(gap)
            last, gap = row, None
    for start, end in pairwise([*starts, len(rows)]):
        yield from _table(rows[start:end], start, strict)


def _heads_new_table(row: Row, last: Row) -> bool:
    """Whether a row has words wherever the last one had numbers."""
    under = [cell for above, cell in zip(last, row, strict=False) if cell and is_number(above)]
    return (
        bool(under)
        and _can_head(row)
        and not any(re.search(r"\d", cell) or cell.lower() in _MISSING for cell in under)
        and not all(_PERIOD.fullmatch(cell) for cell in last if is_number(cell))
    )


def _table(rows: list[Row], offset: int, strict: bool) -> Iterator[str]:
    width = median_high([count for count in map(_filled, rows) if count > 1] or [1])
    top = next((at for at in range(len(rows)) if not _is_title(rows, at, width)), len(rows))
    if top == len(rows) or not _can_head(rows[top]):
        yield from _body([], rows)
        return
    names, first = rows[top], top + 1
    if first + 1 < len(rows) and any(a and a == b for a, b in pairwise(names)) and _subheads(names, rows[first]):
        names = [" ".join(dict.fromkeys(pair)).strip() for pair in zip_longest(names, rows[first], fillvalue="")]
        first += 1
    for number, row in enumerate(rows[first:], offset + first + 1):
        if strict and any(row[len(names) :]):
            raise Unreadable(
                f"row {number} has {len(row)} cells and the header has {len(names)}. "
                "Put quotes around any value that holds the separator."
            )
    for title in rows[:top]:
        yield from _bare(title)
    yield from _body(names, [row for row in rows[first:] if row != names])


def _subheads(names: Row, row: Row) -> bool:
    """Whether a row is the lower half of a header with merged cells: it only adds to the names that span."""
    return _can_head(row) and all(
        names.count(name) > 1 or cell in ("", name) or not name for name, cell in zip(names, row, strict=False)
    )


def _is_title(rows: list[Row], at: int, width: int) -> bool:
    row, filled = rows[at], _filled(rows[at])
    if filled >= width:
        return False
    if not filled or any(cell.endswith(":") for cell in row[:1]):
        return True
    below = rows[at + 1] if at + 1 < len(rows) else []
    if filled == width - 1 and not row[0] and below and below[0] and not _can_head(below):
        return False  # a header with no name over the column of row labels
    following = next((later for later in rows[at + 1 : at + 10] if any(later)), [])
    return filled == 1 or ((filled * 2 <= width or not any(below)) and _can_head(following))


def _filled(row: Row) -> int:
    """How many cells hold something. One cell merged across the row counts once."""
    cells = [cell for cell in row if cell]
    return 1 if len(set(cells)) == 1 and not is_number(cells[0]) else len(cells)


def _can_head(row: Row) -> bool:
    """Whether a row could be names. A run of years or dates can be, but one date among words is data."""
    numbers = [cell for cell in row if is_number(cell)]
    return all(map(_PERIOD.fullmatch, numbers)) and len(numbers) != 1
