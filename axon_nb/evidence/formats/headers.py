"""Finding the tables on a sheet, and each one's header among titles, notes and units."""

import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from statistics import median_high
from typing import NamedTuple

Row = list[str]

_NUMBER = re.compile(r"[-+−(]?[$€£¥]? ?-?\d[\d.,' :/-]*[%$€£¥)]?")
_AMOUNT = re.compile(r"\W*\d")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d){0,2}")
_MISSING = {"n/a", "na", "nan", "null", "none", "tbd", "tbc", "unknown", "-", "–", "—", "?", "#n/a"}
_MOST_TITLES = 30
_MOST_GAPS = 20


class Figure(str):
    """A cell that is known to hold a number, whatever stands around its digits."""


class Table(NamedTuple):
    titles: list[Row]
    names: Row  # empty where the table has no header
    rows: list[Row]
    first: int  # the number of its first row of data on the sheet, counted from 1


def find_tables(rows: list[Row], *, headed: bool = False) -> Iterator[Table]:
    """`headed` says that the first row is known to be a header, or the top of one."""
    starts = [0]
    last: Row = []
    gap = None
    for at, row in enumerate(rows):
        if not any(row):
            gap = at if gap is None else gap
        elif filled(row) > 1:
            if gap is not None and at + 1 < len(rows) and any(rows[at + 1]) and _starts_table(row, last):
                starts.append(gap)
            last, gap = row, None
    for start, end in pairwise([*starts, len(rows)]):
        yield _table(rows[start:end], start, headed and not start)


def side_by_side(rows: list[Row]) -> list[list[Row]]:
    """A sheet's rows, cut at each empty column that parts two tables. One table may have an empty column too."""
    used = {at for row in rows for at, cell in enumerate(row) if cell}
    gaps = sorted(at for at in used if at - 1 not in used and at > min(used))
    for gap in gaps[:_MOST_GAPS]:
        left, right = [row[: gap - 1] for row in rows], [row[gap:] for row in rows]
        if _are_apart(left, right):
            return [left, *side_by_side(right)]
    return [rows]


def _are_apart(left: list[Row], right: list[Row]) -> bool:
    """Whether the right has labels of its own, and repeats the left's header or covers other rows."""
    one, other = ([at for at, row in enumerate(side) if filled(row) > 1] for side in (left, right))
    if len(one) < 2 or len(other) < 2 or any(not right[at][0] or is_number(right[at][0]) for at in other):
        return False
    if [cell for cell in left[one[0]] if cell] == [cell for cell in right[other[0]] if cell]:
        return True
    # A block of remarks is shorter than its table too, but holds no numbers or has gaps.
    solid = all(len(side) == side[-1] - side[0] + 1 for side in (one, other))
    headed = all(_heads(side[at[0]], side[at[1]]) for side, at in ((left, one), (right, other)))
    return solid and headed and (one[0] != other[0] or abs(len(one) - len(other)) > 1 or len(other) > len(one))


def is_number(cell: str) -> bool:
    return bool(cell) if isinstance(cell, Figure) else bool(_NUMBER.fullmatch(cell))


def filled(row: Row) -> int:
    """How many cells hold something. One cell merged across the row counts once."""
    cells = [cell for cell in row if cell]
    return 1 if len(set(cells)) == 1 and not is_number(cells[0]) else len(cells)


def _table(rows: list[Row], offset: int, headed: bool) -> Table:
    top = 0 if headed else _header_row(rows)
    if top is None:
        return Table([], [], rows, offset + 1)
    if top and _are_groups(rows, top - 1):
        top -= 1
    names, first = rows[top], top + 1
    grouped = _are_groups(rows, top)
    if grouped or (first + 1 < len(rows) and _is_lower_header(names, rows[first])):
        upper = _carried(names, rows[first]) if grouped else names
        names = [" ".join(dict.fromkeys(pair)).strip() for pair in zip_longest(upper, rows[first], fillvalue="")]
        first += 1
    if first + 1 < len(rows) and _is_units(rows[first], rows[first + 1]):
        pairs = zip_longest(names, rows[first], fillvalue="")
        names = [f"{name} ({unit.strip('()[]')})" if unit.strip("-") else name for name, unit in pairs]
        first += 1
    return Table(rows[:top], names, rows[first:], offset + first + 1)


def _header_row(rows: list[Row]) -> int | None:
    width = median_high([count for count in map(filled, rows) if count > 1] or [1])
    top = next((at for at in range(len(rows)) if not _is_title(rows, at, width)), None)
    # Words in a single column may be notes, of which the first names nothing.
    if top is None or (width == 1 and not any(is_number(cell) for row in rows for cell in row)):
        return None
    # Pairs such as "Supplier, Acme" can look like a header. Words over numbers, set apart below them, are the real one.
    for at in range(top + 1, min(top + _MOST_TITLES, len(rows) - 1)):
        above = rows[top:at]
        apart = max(map(filled, above)) < filled(rows[at]) or (not any(above[-1]) and len(above[0]) <= len(rows[at]))
        if apart and all(filled(row) <= 2 for row in above) and _heads(rows[at], rows[at + 1]):
            return at
    return top if _can_head(rows[top]) and not is_form(rows[top:]) else None


def is_form(rows: list[Row]) -> bool:
    """Whether each row is a label and its value. A column under a header would hold one kind of thing."""
    pairs = [[cell for cell in row if cell] for row in rows if filled(row) > 1]
    if len(pairs) < 2 or any(len(pair) > 2 for pair in pairs):
        return False
    numeric = [
        isinstance(value, Figure) or bool(_AMOUNT.match(value))
        for _, value in pairs[1:]
        if value.lower() not in _MISSING
    ]
    return all(label.endswith(":") for label, _ in pairs) or 0 < sum(numeric) * 3 <= len(numeric) * 2


def _is_title(rows: list[Row], at: int, width: int) -> bool:
    row, count = rows[at], filled(rows[at])
    if not count or row[0].startswith("# "):
        return count != width or not _heads(row, rows[at + 1] if at + 1 < len(rows) else [])
    if count >= width:
        return False
    below = rows[at + 1] if at + 1 < len(rows) else []
    if count == width - 1 and not row[0] and below and below[0] and not _can_head(below):
        return False  # a header with no name over the column of row labels
    following = next((later for later in rows[at + 1 : at + 10] if any(later)), [])
    return count == 1 or row[0].endswith(":") or ((count * 2 <= width or not any(below)) and _can_head(following))


def _can_head(row: Row) -> bool:
    """Whether a row could be names. A run of years or dates can be, but one date among words is data."""
    numbers = [cell for cell in row if is_number(cell)]
    return all(map(_PERIOD.fullmatch, numbers)) and len(numbers) != 1


def _heads(row: Row, data: Row) -> bool:
    """Whether a row has words wherever a row of data has numbers."""
    over = [cell for cell, value in zip(row, data, strict=False) if cell and is_number(value)]
    return bool(over) and _can_head(row) and not any(is_number(cell) or cell.lower() in _MISSING for cell in over)


def _starts_table(row: Row, last: Row) -> bool:
    """Whether a row after a gap is a new header, not one more row of data or the first under a header of years."""
    return _heads(row, last) and not _can_head(last) and not any(_AMOUNT.match(cell) for cell in row)


def _is_lower_header(names: Row, row: Row) -> bool:
    """Whether a row is the lower half of a header with merged cells: it only adds to the names that span."""
    return (
        any(left and left == right for left, right in pairwise(names))
        and _can_head(row)
        and all(names.count(name) > 1 or cell in ("", name) or not name for name, cell in zip(names, row, strict=False))
    )


def _are_groups(rows: list[Row], at: int) -> bool:
    """Whether a row names groups of the columns that the next row names, as 2023 and 2024 over low and high."""
    if at + 2 >= len(rows):
        return False
    upper, lower, data = rows[at : at + 3]
    if filled(upper) < 2 or not _can_head(upper) or any(cell.endswith(":") for cell in upper):
        return False
    spans = any(left and left == right for left, right in pairwise(_carried(upper, lower)))
    # A lone pair at the left, such as "Supplier, Acme", is a title.
    return spans and any(upper[2:]) and filled(lower) > len(set(upper) - {""}) and _heads(lower, data)


def _carried(upper: Row, lower: Row) -> Row:
    """A merged cell that was saved as text has its name in its first column alone."""
    carried: Row = []
    for name, under in zip_longest(upper, lower, fillvalue=""):
        carried.append(carried[-1] if not name and under and carried and lower[len(carried) - 1] else name)
    return carried


def _is_units(row: Row, data: Row) -> bool:
    """Whether a row holds only short words such as "kg", and only over numbers."""
    marks = [(cell, value) for cell, value in zip_longest(row, data, fillvalue="") if cell.strip("-")]
    return bool(marks) and all(
        is_number(value) and len(cell) <= 12 and not is_number(cell) and cell.lower() not in _MISSING
        for cell, value in marks
    )
