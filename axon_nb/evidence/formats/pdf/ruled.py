"""Tables whose cells are drawn. Where the rules leave a doubt, the words go back to the page, to stay as printed."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from axon_nb.evidence.formats.pdf.lines import cells, is_lower, length, lines, phrases
from axon_nb.evidence.formats.pdf.parts import Cell, Line, Rect, Table, Word, words_of
from axon_nb.evidence.formats.spanned import is_amount

_NEAR = 3.0  # points within which two rules meet
_MOST_CELLS = 20_000


class _Rule(NamedTuple):
    at: float
    start: float
    end: float


def take_tables(words: list[Word], rules: list[Rect]) -> tuple[list[Table], list[Word]]:
    """The tables, and the words that are in none."""
    upright = _merged(_Rule(r.centre[0], r.top, r.bottom) for r in rules if not r.is_level)
    level = _merged(_Rule(r.centre[1], r.left, r.right) for r in rules if upright and r.is_level)
    tables = []
    if len(upright) * len(level) <= 50 * _MOST_CELLS:
        # The smallest first, so that a frame around the page does not claim the tables inside it.
        for grid in sorted(_grids(upright, level), key=lambda grid: max(rule.end - rule.start for rule in grid[1])):
            if table := _table(*grid, words):
                tables.append(table)
                words = [word for word in words if not table.rect.holds(*word.centre)]
    return tables, words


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
        x, y = word.centre
        if rect.holds(x, y):
            held.setdefault(owners[bisect_right(ys, y) - 1][bisect_right(xs, x) - 1], []).append(word)
    if len(held) < 3 or len({column for _, column in held}) < 2:
        return None
    written = {owner: [cells(line) for line in lines(phrases(own))] for owner, own in held.items()}
    if any(b.left - a.right > 2 * a.size for own in written.values() for line in own for a, b in pairwise(line)):
        return None  # a box with columns of its own
    made = {owner: _cell(written.get(owner, [])) for row in owners for owner in dict.fromkeys(row)}
    rows = []
    for index, row in enumerate(owners):
        stacks = [written[owner] for owner in dict.fromkeys(row) if owner in held and owner[0] == index]
        # A header's names are often broken by hand.
        is_header = not index and len(owners) > 2 and not any(is_amount(w.text) for s in stacks for w in words_of(s))
        if not is_header and _are_rows(stacks):
            return None
        if stacks:
            rows.append([made[owner] for owner in row])
    return Table(rows, [right - left for left, right in pairwise(xs)], rect)


def _cell(own: list[Line]) -> Cell:
    words = words_of(own)
    return Cell(" ".join(p.text for line in own for p in line), bold=all(word.bold for word in words), words=words)


def _are_rows(stacks: list[list[Line]]) -> bool:
    """Whether the lines in the cells of one ruled row may be rows themselves, as where only columns are ruled."""
    tall = [stack for stack in stacks if len(stack) > 1]
    terse = [stack for stack in tall if sum(map(length, stack)) < 3 * len(stack)]
    if any(sum(is_amount(line[0].text) for line in stack) > 1 for stack in tall):
        return True
    wrapped = [stack for stack in terse if any(is_lower(line[0].text) for line in stack[1:])]
    heights = {round(stack[0][0].base) for stack in stacks if len(stack) == 1}
    several = len(tall) > 1 and (len(tall) == len(stacks) or len(wrapped) < len(terse))
    return bool(terse) and (several or len(heights) > 1)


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
