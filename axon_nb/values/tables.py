"""A pandas DataFrame or Series as plain lists, and back. One that would not come back the same is not taken apart."""

import datetime
import sys
from decimal import Decimal
from typing import Any

MOST_CELLS = 200_000

_PLAIN = (str, int, float, bool, type(None), list, dict, tuple, Decimal, datetime.date, datetime.datetime)


class _NotPlain(Exception):
    pass


def is_table(value: Any) -> bool:
    pandas = sys.modules.get("pandas")  # if it was never imported, there is no table
    return pandas is not None and type(value) in (pandas.DataFrame, pandas.Series)


def taken_apart(value: Any) -> dict[str, Any] | None:
    if not is_table(value) or value.size > MOST_CELLS:
        return None
    try:
        if value.ndim == 1:
            return {"name": value.name, "index": _index(value.index), "values": _column(value)}
        columns = [_column(column) for _, column in value.items()]
        return {"index": _index(value.index), "names": _index(value.columns), "columns": columns}
    except _NotPlain:
        return None


def _index(index: Any) -> dict[str, Any]:
    if type(index).__name__ == "RangeIndex":
        return {"range": [index.start, index.stop, index.step], "name": index.name}
    levels = [_column(index.get_level_values(level)) for level in range(index.nlevels)]
    return {"levels": levels, "names": list(index.names), "freq": getattr(index, "freqstr", None)}


def _column(column: Any) -> dict[str, Any]:
    import pandas

    dtype = column.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        codes = column.array.codes.tolist()
        return {"categories": _column(dtype.categories), "ordered": bool(dtype.ordered), "values": codes}
    values = column.tolist()
    if dtype.kind in "Mm":
        values = [None if value is pandas.NaT else value.isoformat() for value in values]
    elif str(dtype) != "object":
        values = [None if value is pandas.NA else value for value in values]
    if not all(type(value) in _PLAIN or type(value).__module__.startswith("axon_nb.") for value in values):
        raise _NotPlain
    return {"dtype": str(dtype), "values": values}


def put_together(parts: dict[str, Any]) -> Any:
    import pandas

    index = _index_from(parts["index"])
    if "columns" not in parts:
        return _series(parts["values"]).set_axis(index).rename(parts["name"])
    columns = {number: _series(column) for number, column in enumerate(parts["columns"])}
    table = pandas.DataFrame(columns, index=range(len(index)))
    return table.set_axis(index).set_axis(_index_from(parts["names"]), axis="columns")


def _index_from(parts: dict[str, Any]) -> Any:
    import pandas

    if "range" in parts:
        return pandas.RangeIndex(*parts["range"], name=parts["name"])
    levels = [_series(level) for level in parts["levels"]]
    if len(levels) > 1:
        return pandas.MultiIndex.from_arrays(levels, names=parts["names"])
    index = pandas.Index(levels[0], dtype=levels[0].dtype, name=parts["names"][0], tupleize_cols=False)
    return type(index)(index, freq=parts["freq"]) if parts["freq"] else index


def _series(column: dict[str, Any]) -> Any:
    import pandas

    if "categories" in column:
        categories = pandas.Index(_series(column["categories"]))
        return pandas.Series(pandas.Categorical.from_codes(column["values"], categories, column["ordered"]))
    return pandas.Series(column["values"], dtype=column["dtype"])


def as_records(table: Any) -> Any:
    """As a reader would want it: a row after another, under its label if the rows have labels."""
    table = table.astype(object).where(table.notna(), None)
    rows = table.tolist() if table.ndim == 1 else [dict(zip(table.columns, row, strict=True)) for row in table.values]
    is_labelled = type(table.index).__name__ != "RangeIndex" and table.index.is_unique
    return dict(zip(table.index, rows, strict=True)) if is_labelled else rows
