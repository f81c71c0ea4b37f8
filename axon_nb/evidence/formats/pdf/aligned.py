"""Tables without a grid, which show only in how their cells line up."""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import mean

from axon_nb.evidence.formats.headers import is_number
from axon_nb.evidence.formats.pdf.lines import Line
from axon_nb.evidence.formats.pdf.parts import Cell, Phrase, Table, around

Column = tuple[float, float]

_TIGHT = 1.42  # of the type size: the most by which one line of a cell follows another
_FAR = 4.0  # and one row of a table


def find_tables(lines: list[Line]) -> Iterator[Line | Table]:
    """The lines in order, with those that make a table replaced by it."""
    done = at = 0
    while at < len(lines):
        end, columns = _extent(lines, at) if len(lines[at]) > 1 else (at, [])
        if not _is_table(lines[at:end], columns):
            at += 1
            continue
        while at > done and _is_upper_half(lines[at - 1], lines[at], columns):
            at -= 1
        yield from lines[done:at]
        yield _table(lines[at:end], columns)
        done = at = end
    yield from lines[done:]


def spanned(left: float, right: float, columns: list[Column]) -> list[int]:
    return [at for at, (start, end) in enumerate(columns) if left < end and start < right]


def _under(phrase: Phrase, columns: list[Column]) -> list[int]:
    return spanned(phrase.left, phrase.right, columns)


def _widened(columns: list[Column], line: Line) -> list[Column]:
    merged: list[Column] = []
    for left, right in sorted([*columns, *((phrase.left, phrase.right) for phrase in line)]):
        if merged and left < merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], right)
        else:
            merged.append((left, right))
    return merged


def _step(above: Line, below: Line) -> float:
    return (below[0].base - above[0].base) / max(above[0].size, below[0].size)


def _extent(lines: list[Line], start: int) -> tuple[int, list[Column]]:
    """Where the lines that keep to the same columns end, and those columns."""
    columns = kept = _widened([], lines[start])
    end, rows, widest = start + 1, 1, 0.0
    for at in range(start + 1, len(lines)):
        line, step = lines[at], _step(lines[at - 1], lines[at])
        places = [_under(phrase, columns) for phrase in line]
        if step > _FAR or any(len(place) > 1 for place in places):
            break
        apart = rows > 1 and step > 1.5 * widest
        if len(line) > 1 and len({place[0] for place in places if place}) < sum(map(bool, places)):
            if rows > 2 or apart:
                break  # two cells under one column: another table
            columns = [column for at, column in enumerate(columns) if places.count([at]) < 2]  # a heading over both
        elif apart and (not all(places) or _is_new_header(line, lines[end - 1])):
            break
        columns, widest = _widened(columns, line), max(widest, step)
        if len(line) > 1:
            rows += 1
        # A lone phrase is in the table if a row follows it, or if it ends a cell of the row above.
        if len(line) > 1 or (end == at and step < _TIGHT and _ends_cell(line[0], lines[at - 1], kept)):
            end, kept = at + 1, columns
    return end, kept


def _is_new_header(line: Line, above: Line) -> bool:
    return len(line) > 1 and is_number(above[-1].text) and not any(re.search(r"\d", phrase.text) for phrase in line)


def _ends_cell(phrase: Phrase, above: Line, columns: list[Column]) -> bool:
    place = _under(phrase, columns)
    if any(other.words[0].typed for other in above):
        return False
    return bool(place) and (
        place != [0] or phrase.text[0].islower() or phrase.words[0].order < above[-1].words[0].order
    )


def _is_upper_half(line: Line, below: Line, columns: list[Column]) -> bool:
    """Whether a lone phrase starts a cell that is taller than the rest of its row."""
    place = _under(line[0], columns)
    return len(line) == 1 and len(place) == 1 and _step(line, below) < (0.9 if place == [0] else _TIGHT)


def _is_table(lines: list[Line], columns: list[Column]) -> bool:
    rows = [line for line in lines if len(line) > 1]
    if len(rows) < 2 or len(columns) < 2:
        return False
    size = rows[0][0].size
    gaps = [(right[0] - left[1]) / size for left, right in pairwise(columns)]
    # Wide spaces in justified or typewritten prose line up now and then, but narrowly and not for long.
    wordy = mean(sum(len(phrase.words) for phrase in line) for line in rows) > 7
    numeric = sum(is_number(line[-1].text) for line in rows) * 2 >= len(rows)
    return max(gaps) > 0.6 and (numeric or not wordy or max(gaps) > 2 or (len(rows) > 2 and max(gaps) > 0.9))


def _table(lines: list[Line], columns: list[Column]) -> Table:
    rows = _rows(lines, columns)
    columns = _merged(rows, columns)
    cells = []
    for row in rows:
        held: dict[tuple[int, int], Cell] = {}
        for phrase in row:
            place = _under(phrase, columns) or [
                min(range(len(columns)), key=lambda c: abs(columns[c][0] - phrase.left))
            ]
            held.setdefault((place[0], place[-1]), Cell([], place[0], place[-1])).words.extend(phrase.words)
        cells.append([held[key] for key in sorted(held)])
    rect = around(word.rect for line in lines for phrase in line for word in phrase.words)
    return Table(cells, columns, rect, ruled=False)


def _rows(lines: list[Line], columns: list[Column]) -> list[list[Phrase]]:
    """The phrases of each row, which takes several lines where a cell wraps."""
    placed = sorted(
        (phrase.words[0].order, at, _under(phrase, columns))
        for at, line in enumerate(lines)
        for phrase in line
        if not phrase.words[0].typed  # a form's values come last, wherever they stand
    )
    # Most programs write a table cell by cell, so going back up a line shows that the row is not finished.
    together: set[int] = set()  # lines that share a row with the next
    for (_, at, place), (_, following, next_place) in pairwise(placed):
        if following < at and next_place > place:
            together.update(range(following, at))
    if len(together) == len(lines) - 1 and sum(len(line) == len(columns) for line in lines) > 1:
        together.clear()  # this one was written column by column
    rows = [list(lines[0])]
    for at, (above, line) in enumerate(pairwise(lines)):
        header = len(rows) == 1 and _step(above, line) < _TIGHT and _is_header_in_two_lines(lines, at)
        if header or at in together or _step(above, line) < 0.9 or _wraps(above, line, rows[-1], columns):
            rows[-1] += line
        else:
            rows.append(list(line))
    return rows


def _wraps(above: Line, line: Line, row: list[Phrase], columns: list[Column]) -> bool:
    """Whether a line only carries on the cells above it."""
    if _step(above, line) > _TIGHT or above[-1].text.endswith(":"):
        return False
    filled = [_under(phrase, columns) for phrase in row]
    if len(row) == 1 and filled == [[0]]:  # a label that wraps, with its values beside its last line
        return line[0].text[0].islower()
    if len(line) >= len(row) or any(is_number(p.text) or _under(p, columns) not in filled for p in line):
        return False
    return _under(line[0], columns) != [0] or (
        len(line) == 1 and line[0].text[0].islower() and row[0].text[0].isupper()
    )


def _is_header_in_two_lines(lines: list[Line], at: int) -> bool:
    both = lines[at] + lines[at + 1]
    rest = [phrase for line in lines[at + 2 :] for phrase in line]
    return len(lines[at]) >= len(lines[at + 1]) and all(p.bold for p in both) and not all(p.bold for p in rest)


def _merged(rows: list[list[Phrase]], columns: list[Column]) -> list[Column]:
    """A name set to the left, over numbers set to the right, looks like two columns that never share a row."""
    while True:
        used = [
            {at for at, row in enumerate(rows) if any(_under(phrase, columns) == [column] for phrase in row)}
            for column in range(len(columns))
        ]
        pairs = [
            (left != {0}, columns[at + 1][0] - columns[at][1], at)
            for at, (left, right) in enumerate(pairwise(used))
            if left.isdisjoint(right) and (0 in left | right or at == 0) and (at or right != {0})
        ]
        if not pairs or len(columns) == 2:
            return columns
        at = min(pairs)[2]
        columns = [*columns[:at], (columns[at][0], columns[at + 1][1]), *columns[at + 2 :]]
