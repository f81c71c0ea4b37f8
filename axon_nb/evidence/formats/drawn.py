"""A table as a page or a document draws it, which may hold data or only lay out text."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from axon_nb.evidence.formats import spanned, tables
from axon_nb.evidence.formats.headers import filled, find_tables
from axon_nb.evidence.formats.marks import PAGE
from axon_nb.evidence.formats.spanned import Cell, Grid
from axon_nb.evidence.sentences import CELL

LONGEST_CELL = 300  # of a row that is data; a longer one holds prose
_SHORT = 120  # characters of a line or a cell that can stand beside another

_MARKER = re.compile(r"\((?:\d{1,2}|[a-zA-Z]{1,4})\)|\w{1,3}[.)]|\d{1,2}(?:\.\d{1,2})+\.?|[^\w\s]|\[[x ]\]")
_PAGE_NUMBER = re.compile(
    rf"(?i)(?:page|p[aá]g(?:ina|\.)?|seite|第|[-–|])? ?{PAGE}(?: ?(?:of|de|von|sur|/) ?{PAGE})?(?: ?[-–页])?"
)
_OPENING = re.compile(r"[A-Z]{0,2}[$€£¥] ?\(?|\(")
_CLOSING = re.compile(r"\)? ?%\)?|\)")


def table(rows: Grid, marked: int = 0, *, lays_out: bool = False) -> str:
    """`marked` rows at the top are marked as its header. A cell's text may be several paragraphs."""
    grid = spanned.placed(rows)
    marked = sum(any(cell.text for cell in row) for row in grid[:marked])
    grid = [row for row in grid if any(cell.text for cell in row)]
    _join_signs(grid)
    grid = _narrowed(grid)
    wide = [cells for cells in map(spanned.filled, grid) if len(cells) > 1]
    is_list = all(len(cells) == 2 and _is_item(*cells) for cells in wide)
    depth = 0 if lays_out or is_list else spanned.header_depth(grid, marked)
    holds_prose = any(len(cell.text) > LONGEST_CELL for row in grid for cell in row)
    if not depth and (lays_out or is_list or holds_prose or len(wide) < 2):
        return tables.join(_laid_out(grid))
    for cell in {cell for row in grid for cell in row}:
        cell.text = " ".join(cell.text.split())
    return tables.join(spanned.lines(grid[:depth], grid[depth:]))


def _is_item(first: Cell, second: Cell) -> bool:
    return bool(_MARKER.fullmatch(first.text)) and not spanned.is_amount(second.text)


def _join_signs(grid: list[list[Cell]]) -> None:
    """Accounts set a currency and a bracket in cells of their own, so that the digits line up."""
    top = next((row for row in grid if len(spanned.filled(row)) > 1), [])
    names = [cell if spanned.are_names(top) else Cell() for cell in top]
    for row in grid:
        for left, right in pairwise([at for at, cell in enumerate(row) if cell.text]):
            one, other = row[left], row[right]
            if one is other or one.rows > 1 or other.rows > 1:
                continue
            opens = _OPENING.fullmatch(one.text) and re.match(r"[-–—−(.\d]", other.text)
            closes = _CLOSING.fullmatch(other.text) and re.search(r"[\d)–—]\Z", one.text)
            # A column that is named "Currency" or "Unit" is a column of its own.
            named = names[left] is not names[right] and names[left].text and names[right].text
            if (opens or closes) and (not named or other.text[0] == ")"):
                whole = Cell(one.text + other.text, bold=one.bold and other.bold)
                row[:] = [whole if cell in (one, other) or left < at < right else cell for at, cell in enumerate(row)]


def _narrowed(grid: list[list[Cell]]) -> list[list[Cell]]:
    """Without the columns that hold nothing but what a neighbour holds too, such as spacers under a wide header."""
    kept: list[Sequence[Cell]] = []
    for column in zip(*grid, strict=True):
        if kept and _is_within(column, kept[-1]):
            continue
        if kept and _is_within(kept[-1], column):
            kept.pop()
        kept.append(column)
    return [list(row) for row in zip(*kept, strict=True)]


def _is_within(column: Sequence[Cell], other: Sequence[Cell]) -> bool:
    return all(cell is beside or not cell.text for cell, beside in zip(column, other, strict=True))


def _laid_out(grid: Grid) -> Iterator[str]:
    """Each cell once. A clause's number opens the text beside it, and short cells stay on one line."""
    seen: set[Cell] = set()
    for row in grid:
        cells = [cell for cell in spanned.filled(row) if cell not in seen]
        seen.update(cells)
        texts = [cell.text for cell in cells]
        if len(cells) > 1 and (_is_item(*cells[:2]) or (texts[0].endswith(":") and len(texts[0]) < _SHORT)):
            texts[:2] = [" ".join(texts[:2])]
        if all(len(text) < _SHORT and "\n" not in text for text in texts):
            texts = [CELL.join(texts)]
        yield from filter(None, texts)


def of_texts(grid: list[list[str]], *, headed: bool) -> str:
    """A table of Word or PowerPoint, whose first row may be marked as its header."""
    cleaned = [[tables.cleaned(cell) for cell in row] for row in grid]
    if any(_OPENING.fullmatch(cell) or cell.startswith(")") for row in cleaned for cell in row):
        return table([_cells(row, bold=headed and not at) for at, row in enumerate(cleaned)])
    if headed and filled(cleaned[0]) > 1:
        (_, names, rows, _), *others = find_tables(cleaned, headed=True)
        if not others:
            return tables.join(tables.body(names, rows))
    values = [row[-1] for row in cleaned[1:] if row]
    is_form = max(map(len, cleaned)) == 2 and not all(re.match(r"\W*\d", value) for value in values)
    # Two unmarked columns are usually a label and its value, and no header ends in a colon or holds a checkbox.
    is_form |= any(re.search(r":(?: |\Z)|\[[x ]\]", cell) for cell in cleaned[0]) and filled(cleaned[0]) > 1
    return tables.render(cleaned, header=False if is_form else None)


def _cells(row: list[str], bold: bool) -> list[Cell]:
    cells: list[Cell] = []
    for text in row:
        if cells and isinstance(text, tables.Carried):
            cells[-1].columns += 1
        else:
            cells.append(Cell(text, bold=bold))
    return cells


def tabbed(text: str) -> str:
    """A paragraph without page numbers. Tabs make columns of a short line, where 840 and 24 must stay two."""
    lines = []
    for line in _PAGE_NUMBER.sub("", text).split("\n"):
        cells = [" ".join(cell.split()) for cell in line.split("\t") if cell.strip()]
        if cells[1:] and (is_clause_number(cells[0]) or cells[0].endswith(":") or len(cells[0]) == 1):
            cells[:2] = [" ".join(cells[:2])]
        lines.append((CELL if len(line) < _SHORT else " ").join(cells))
    return "\n".join(filter(None, lines))


def is_clause_number(text: str) -> bool:
    return bool(re.fullmatch(r"\^\w{1,4}|\(?\w{1,4}[.)]|\d+(?:\.\d+)+\.?", text))
