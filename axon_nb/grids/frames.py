"""A grid as DataFrames."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from axon_nb.errors import AxonError
from axon_nb.evidence.naming import numbered
from axon_nb.grids import items
from axon_nb.grids.facts import Facts
from axon_nb.grids.questions import DOCUMENT
from axon_nb.grids.table import Cell, Snapshot
from axon_nb.records import text_of
from axon_nb.results.reader import StoreReader
from axon_nb.values import codec

if TYPE_CHECKING:
    import pandas

_DTYPES = {int: "Int64", float: "float64", bool: "boolean"}
_CELLS = ("document", "question", "value", "outcome", "status", "quote", "page", "kind", "judgment")


def _read(reader: StoreReader, cell: Cell) -> Any:
    return reader.judgment(cell.id).value if cell.id else None


def _handed_out(reader: StoreReader, facts: Facts, cell: Cell) -> Any:
    value = _read(reader, cell)  # a gap is read too, since it may be filled
    return value if facts.answered(cell) else None


def _series(values: Sequence[Any], index: Any = None) -> pandas.Series:
    import pandas

    kinds = {type(value) for value in values if value is not None}
    if kinds == {int, float}:
        kinds = {float}
    return pandas.Series(values, index, dtype=_DTYPES.get(kinds.pop(), object) if len(kinds) == 1 else object)


def values(reader: StoreReader, table: Snapshot) -> pandas.DataFrame:
    import pandas

    facts = Facts(reader, table.standing)
    found: dict[str, list[Any]] = {column.name: [] for column in table.columns}
    for cell in table.cells():
        found[cell.column].append(_handed_out(reader, facts, cell))
    index = pandas.Index(list(map(table.shown, table.documents)), name=DOCUMENT)
    frame = pandas.DataFrame(index=index)
    for name, column in found.items():
        frame[name] = _series(column, index)
    return frame


def note_as_read(reader: StoreReader, table: Snapshot) -> None:
    for cell in table.cells():
        _read(reader, cell)


def cells(reader: StoreReader, table: Snapshot) -> pandas.DataFrame:
    import pandas

    found = table.cells()
    table.fetch_sources()
    facts, rows = Facts(reader, table.standing), []
    for cell in found:
        quote, row = next(iter(facts.quotes(cell)), None), cell.row
        record = {
            "document": table.shown(cell.document),
            "question": cell.column,
            "value": _handed_out(reader, facts, cell),
            "outcome": str(cell.outcome),
            "status": facts.status(cell),
            "quote": text_of(quote) if quote else None,
            "page": facts.page(cell),
            "kind": str(row.kind) if row else None,
            "judgment": cell.id,
            "confidence": row.confidence if row else None,
            "note": facts.drift(cell) or cell.note or None,
            "gap": facts.gap(cell),
            "source": table.shown(quote.evidence.name) if quote else None,
        }
        rows.append(record)
    frame = pandas.DataFrame(rows, columns=[*_CELLS, "confidence", "note", "gap", "source"], dtype=object)
    return frame.astype({"page": "Int64", "confidence": "Float64"})


def listed(reader: StoreReader, table: Snapshot, column: Sequence[Cell]) -> pandas.DataFrame:
    import pandas

    table.fetch_sources()
    facts = Facts(reader, table.standing)
    found: list[tuple[Cell, items.Item]] = []
    for cell in column:
        if (value := _handed_out(reader, facts, cell)) is None:
            continue
        if not isinstance(codec.plain(value), list):
            raise AxonError(f"{cell.column} holds no lists. df() has its values.")
        found += [(cell, item) for item in items.items_of(reader.judgment(cell.id or ""))]
    quotes = [item.quote for _, item in found]
    fields = items.headings([item.fields for _, item in found])
    data: dict[str, list[Any]] = {numbered(DOCUMENT, fields): [table.shown(cell.document) for cell, _ in found]}
    data |= {name: [item.fields.get(name) for _, item in found] for name in fields}
    about: dict[str, list[Any]] = {
        "quote": [quote and text_of(quote) for quote in quotes],
        "page": [quote and quote.page for quote in quotes],
        "source": [quote and table.shown(quote.evidence.name) for quote in quotes],
        "status": [facts.status(cell) for cell, _ in found],
    }
    data |= {numbered(name, fields): said for name, said in about.items()}
    return pandas.DataFrame({name: _series(said) for name, said in data.items()})
