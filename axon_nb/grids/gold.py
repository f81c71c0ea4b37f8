"""The gold values of a grid, from a DataFrame or from a table as a person saved it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import PurePath
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.evidence.reading import read_cells, unsupported
from axon_nb.grids.questions import DOCUMENT
from axon_nb.grids.table import Snapshot
from axon_nb.records import Gap
from axon_nb.values import codec


class Gold:
    """`values` has those of the rows and columns that the grid has too, under the grid's own names."""

    def __init__(self, gold: Any, table: Snapshot, encoding: str | None) -> None:
        names = [column.name for column in table.columns]
        if isinstance(gold, str | os.PathLike):
            head, rows = _saved(gold, names, encoding)
        else:
            head, rows = _framed(gold)
        head = [_among(name, [*names, DOCUMENT]) or name for name in head]
        key = head.index(DOCUMENT) if DOCUMENT in head else 0
        columns = [name for at, name in enumerate(head) if at != key and name]
        labels = [str(row[key]).strip() for row in rows]
        documents = _documents(labels, table)
        _refuse_twice(columns, columns)
        _refuse_twice([found or label for found, label in zip(documents, labels, strict=True)], labels)
        self.columns = [name for name in names if name in columns]
        if not self.columns:
            raise AxonError(
                f"The gold's columns are {_some(columns)}, and the grid's {_some(names)}."
                " Give those that belong together the same name."
            )
        self.values = {
            document: {name: _plain(row[head.index(name)]) for name in self.columns}
            for document, row in zip(documents, rows, strict=True)
            if document
        }
        if not self.values:
            raise AxonError(
                f"The gold's rows are {_some(labels)}, "
                f"and the grid's {_some(list(map(table.shown, table.documents)))}. "
                f"Index it by the documents' names, or give it a column called {DOCUMENT}."
            )
        self.other_rows, self.other_columns = len(rows) - len(self.values), len(columns) - len(self.columns)


def _framed(gold: Any) -> tuple[list[str], list[Sequence[Any]]]:
    import pandas

    if not isinstance(gold, pandas.DataFrame):
        raise AxonError(
            f"The gold is a DataFrame shaped like df(), or a CSV or Excel file, not {codec.describe(gold)}."
        )
    return ["", *map(str, gold.columns)], list(gold.astype(object).itertuples(name=None))


def _saved(path: Any, names: list[str], encoding: str | None) -> tuple[list[str], list[Sequence[Any]]]:
    """The header is the first row that names most of the grid's columns, under any titles and on any sheet."""
    sheets = read_cells(path, encoding=encoding)
    wide = [(rows, at) for rows in sheets for at, row in enumerate(rows[:100]) if any(row[1:])]
    if not wide:
        raise AxonError(f"{path} holds no table. It needs a column of documents, and one for each question.")
    known = set(map(_spelling, [*names, DOCUMENT]))
    rows, top = max(wide, key=lambda place: len(known.intersection(map(_spelling, place[0][place[1]]))))
    head = rows[top]
    for number, row in enumerate(rows[top:], top + 1):
        if any(row[len(head) :]):
            raise AxonError(
                f"Row {number} of {path} has {len(row)} cells and the header has {len(head)}. "
                "Put quotes around any value that holds the separator."
            )
    body = [row for row in rows[top + 1 :] if any(row) and row != head]
    first, *rest = zip(*(own for own in zip_longest(head, *body, fillvalue="") if any(own)), strict=True)
    return list(first), list(rest)


def _spelling(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


def _among(name: str, names: Sequence[str]) -> str | None:
    """The one that it is, or else the only one that differs from it in capitals and spaces."""
    alike = [name] if name in names else [one for one in names if _spelling(one) == _spelling(name)]
    return alike[0] if len(alike) == 1 else None


def _documents(labels: list[str], table: Snapshot) -> list[str | None]:
    """The row that each label names, also in other capitals or as a file's name."""
    spelled: dict[str, list[str]] = {}
    for row in table.documents:
        spelled.setdefault(_spelling(table.shown(row)), []).append(row)

    def find(label: str) -> str | None:
        alike = spelled.get(_spelling(label), [])
        return table.find(label) or (alike[0] if len(alike) == 1 else None)

    found = [find(label) for label in labels]
    for at, label in enumerate(labels):
        if not found[at] and not unsupported(file := PurePath(label)):
            named = find(label.removesuffix(file.suffix))
            found[at] = None if named in found else named
    return found


def _refuse_twice(keys: Sequence[str], labels: Sequence[str]) -> None:
    seen = set()
    for key, label in zip(keys, labels, strict=True):
        if key and key in seen:
            raise AxonError(f"The gold has {label!r} twice.")
        seen.add(key)


def _some(names: Sequence[str]) -> str:
    return ", ".join([*map(repr, names[:4]), *(["…"] if len(names) > 4 else [])]) or "none"


def _plain(gold: Any) -> Any:
    import pandas

    if isinstance(gold, str):
        text = gold.strip().removesuffix(" 00:00:00")  # as pandas writes a day
        return None if text.casefold() in ("", Gap.NOT_STATED) else text
    return None if pandas.api.types.is_scalar(gold) and pandas.isna(gold) else gold
