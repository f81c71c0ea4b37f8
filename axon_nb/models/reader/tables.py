"""A line of a table or a form, taken apart into values and what each is labelled."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_BAR = re.compile(r"[^|]+")
_PRINTED = re.compile(r"(?:[$€£] +)?\S+(?: {1,2}\S+)*")  # up to a run of spaces or a tab
_KEYED = re.compile(r"(?:[-*] )?[*_]*([^:]{1,120}?)[*_]*:[*_]*(?:\s+|$)")
_FIELD = re.compile(r"(?:[-*] )?[*_]*[^\W\d][^\s:]*(?: [^\s:]+){0,5}:[*_]* +\S+(?: +\S+){0,7}")
_FIGURE = re.compile(r"[\W_]*(?:[A-Z]{3} ?)?\d[\d\W]*(?:[A-Za-z]{1,3})?\W*|[—–-]")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


class Cell(NamedTuple):
    value: str
    start: int  # in its line
    column: str = ""  # its header, or its key in a form
    row: tuple[str, ...] = ()  # the cells that say what its row is about
    row_header: str = ""  # the header of the first of those
    among: int = 1  # how many figures its row has


def cells_of(line: str, above: Sequence[str]) -> list[Cell]:
    """Empty unless the line is a row or a field. `above` are the lines that may hold its header, the nearest last."""
    parts = _split(line)
    if len(parts) < 2 and "|" not in line:
        pieces = list(re.finditer(r"[^;]+", line))
        if not (pieces and all(_FIELD.fullmatch(piece[0].strip()) for piece in pieces)):
            return []
        parts = [_stripped(piece) for piece in pieces]
    keyed = [] if line.lstrip().startswith("|") else _keyed(parts)
    if "|" not in line and not any(cell.column or is_figure(cell.value) for cell in keyed):
        return []  # prose that is set in a wide space
    if any(cell.column for cell in keyed):
        is_form = "|" not in line and ";" not in line  # its fields only happen to share a line
        return [cell for cell in keyed if cell.value] if is_form else _in_row(keyed)
    header = _header(above, len(parts), ruled=line.lstrip().startswith("|"))
    if len(parts) > 2 and not header and not any(is_figure(cell.value) for cell in parts[:-1]):
        parts = parts[-2:]
    names = [""] * (len(parts) - len(header)) + header
    return _in_row([cell._replace(column=name) for cell, name in zip(parts, names, strict=False)])


def is_figure(value: str) -> bool:
    return bool(_FIGURE.fullmatch(value))


def _split(line: str) -> list[Cell]:
    return [_stripped(match) for match in (_BAR if "|" in line else _PRINTED).finditer(line.rstrip())]


def _stripped(match: re.Match[str]) -> Cell:
    return Cell(match[0].strip(" *"), match.end() - len(match[0].lstrip(" *")))


def _keyed(parts: list[Cell]) -> list[Cell]:
    cells: list[Cell] = []
    for part in parts:
        if key := _KEYED.match(part.value):
            cells.append(Cell(part.value[key.end() :], part.start + key.end(), key[1]))
        elif cells and cells[-1].column and not cells[-1].value:
            cells[-1] = part._replace(column=cells[-1].column)
        else:
            cells.append(part)
    return cells


def _header(above: Sequence[str], width: int, *, ruled: bool) -> list[str]:
    """The nearest line that names as many columns. A printed one may leave the first unnamed."""
    if ruled:
        above = [line for line in above if line.lstrip().startswith("|")][:1]
    for line in reversed(above):
        names = [cell.value for cell in _split(line)]
        if len(names) > 1 and not any(is_figure(_YEAR.sub("year", name)) for name in names):
            fits = len(names) == width or (not ruled and len(names) == width - 1)
            return names if fits else []
    return []


def _in_row(cells: list[Cell]) -> list[Cell]:
    cells = [cell for cell in cells if cell.value]
    among = sum(is_figure(cell.value) for cell in cells[1:])
    named = [cell for at, cell in enumerate(cells) if not (at and is_figure(cell.value))]
    return [
        cell._replace(
            row=tuple(other.value for other in named if other is not cell) if at else (),
            row_header=cells[0].column if at else "",
            among=among,
        )
        for at, cell in enumerate(cells)
    ]
