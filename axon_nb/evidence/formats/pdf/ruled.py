"""Tables whose cells are drawn."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from axon_nb.evidence.formats.headers import is_number
from axon_nb.evidence.formats.pdf.lines import cells, lines, phrases
from axon_nb.evidence.formats.pdf.parts import Cell, Rect, Table, Word

_NEAR = 3.0  # points within which two rules meet
_MOST_CELLS = 20_000


class _Rule(NamedTuple):
    at: float
    start: float
    end: float


def take_tables(words: list[Word], rules: list[Rect]) -> tuple[list[Table], list[Word]]:
    """The tables, and the words that are in none."""
    upright = _merged(_Rule((r.left + r.right) / 2, r.top, r.bottom) for r in rules if _is_upright(r))
    level = _merged(_Rule((r.top + r.bottom) / 2, r.left, r.right) for r in rules if not _is_upright(r))
    tables = []
    if len(upright) * len(level) <= 50 * _MOST_CELLS:
        # The smallest first, so that a frame around the page does not claim the tables inside it.
        for grid in sorted(_grids(upright, level), key=lambda grid: max(rule.end - rule.start for rule in grid[1])):
            if table := _table(*grid, words):
                tables.append(table)
                words = [word for word in words if not _holds(table.rect, word)]
    return tables, words


def _is_upright(rule: Rect) -> bool:
    return rule.bottom - rule.top > rule.right - rule.left


def _centre(word: Word) -> tuple[float, float]:
    return (word.left + word.right) / 2, word.base - 0.3 * word.size


def _holds(rect: Rect, word: Word) -> bool:
    x, y = _centre(word)
    return rect.left <= x < rect.right and rect.top <= y < rect.bottom


def _merged(rules: Iterable[_Rule]) -> list[_Rule]:
    """With the pieces of one line made one."""
    aligned: list[_Rule] = []
    for rule in sorted(rules):
        aligned.append(rule._replace(at=aligned[-1].at) if aligned and rule.at - aligned[-1].at <= _NEAR else rule)
    merged: list[_Rule] = []
    for rule in sorted(aligned):
        if merged and merged[-1].at == rule.at and rule.start <= merged[-1].end + _NEAR:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, rule.end))
        else:
            merged.append(rule)
    return merged


def _grids(upright: list[_Rule], level: list[_Rule]) -> list[tuple[set[_Rule], set[_Rule]]]:
    """The sets of upright and level rules that touch each other."""
    grids: list[tuple[set[_Rule], set[_Rule]]] = []
    for rule in upright:
        own = {rule}
        met = {other for other in level if _reaches(rule, other.at) and _reaches(other, rule.at)}
        for grid in [grid for grid in grids if not met.isdisjoint(grid[1])]:
            grids.remove(grid)
            own, met = own | grid[0], met | grid[1]
        if met:
            grids.append((own, met))
    return grids


def _reaches(rule: _Rule, place: float) -> bool:
    return rule.start - _NEAR <= place <= rule.end + _NEAR


def _edges(rules: set[_Rule], across: set[_Rule]) -> list[float]:
    """Where the rules stand, and the ends of those across them, since a table may have no outer border."""
    places = sorted({rule.at for rule in rules})
    start, end = min(rule.start for rule in across), max(rule.end for rule in across)
    if start < places[0] - 2 * _NEAR:
        places.insert(0, start)
    if end > places[-1] + 2 * _NEAR:
        places.append(end)
    return places


def _table(upright: set[_Rule], level: set[_Rule], words: list[Word]) -> Table | None:
    xs, ys = _edges(upright, level), _edges(level, upright)
    if len(xs) < 3 or len(ys) < 3 or len(xs) * len(ys) > _MOST_CELLS:
        return None
    rect = Rect(xs[0], ys[0], xs[-1], ys[-1])
    owners = _owners(upright, level, xs, ys)
    held: dict[tuple[int, int], list[Word]] = {}
    for word in words:
        if _holds(rect, word):
            x, y = _centre(word)
            held.setdefault(owners[bisect_right(ys, y) - 1][bisect_right(xs, x) - 1], []).append(word)
    if len(held) < 3 or len({column for _, column in held}) < 2:
        return None
    written = {owner: [cells(line) for line in lines(phrases(own))] for owner, own in held.items()}
    if any(sum(len(line) > 2 for line in own) > 2 for own in written.values()):
        return None  # boxes that lay out the page, with a table of their own inside
    rows: list[list[Cell]] = []
    for index, row in enumerate(owners):
        if any(owner in held and owner[0] == index for owner in row):
            found = [
                Cell(
                    [word for line in written[owner] for phrase in line for word in phrase.words],
                    row.index(owner),
                    len(row) - 1 - row[::-1].index(owner),
                )
                for owner in dict.fromkeys(row)
                if owner in held
            ]
            rows += _unstacked(found)
    return Table(rows, list(pairwise(xs)), rect, ruled=True)


def _owners(upright: set[_Rule], level: set[_Rule], xs: list[float], ys: list[float]) -> list[list[tuple[int, int]]]:
    """For each place in the grid, the row and column at which its cell starts. A merged cell has several places."""
    walls = [[rule for rule in upright if rule.at == x] for x in xs]
    owners: list[list[tuple[int, int]]] = []
    for row, (top, bottom) in enumerate(pairwise(ys)):
        ceiling = [rule for rule in level if rule.at == top]
        owners.append([])
        for column, (left, right) in enumerate(pairwise(xs)):
            if column and not any(rule.start < (top + bottom) / 2 < rule.end for rule in walls[column]):
                owners[row].append(owners[row][-1])
            elif row and not any(rule.start < (left + right) / 2 < rule.end for rule in ceiling):
                owners[row].append(owners[row - 1][column])
            else:
                owners[row].append((row, column))
    return owners


def _unstacked(row: list[Cell]) -> Iterator[list[Cell]]:
    """An invoice often rules its columns but not its rows. Each of a stack of numbers then starts a row."""
    stacks = [lines(phrases(cell.words)) for cell in row]
    numbers = [stack for stack in stacks if all(is_number(line[-1].text) for line in stack)]
    tallest = max(numbers, key=len, default=[])
    if len(tallest) < 2 or sum(len(stack) >= len(tallest) for stack in stacks) < 2:
        yield row
        return
    starts = [line[0].base - line[0].size / 2 for line in tallest[1:]]
    for index in range(len(tallest)):
        parts = (cell._replace(words=[w for w in cell.words if bisect_right(starts, w.base) == index]) for cell in row)
        yield [cell for cell in parts if cell.words]
