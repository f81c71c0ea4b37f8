"""JSON, JSON Lines and DataFrames: one line of named values for each record."""

import json
import re
from collections.abc import Iterator
from typing import Any

from axon_nb.evidence.content import Content, Unreadable
from axon_nb.evidence.formats import tables
from axon_nb.evidence.formats.plain import decode

Field = tuple[str, str]

_NAMING = re.compile(r"(?:^|[._ ])(?:name|title|id)$", re.IGNORECASE)


def read_json(data: bytes, encoding: str | None) -> Content:
    return Content(tables.join(_lines(_parse(decode(data, encoding), 1), "", [])))


def read_json_lines(data: bytes, encoding: str | None) -> Content:
    lines = enumerate(decode(data, encoding).split("\n"), 1)
    return Content(tables.join(_lines([_parse(line, number) for number, line in lines if line.strip()], "", [])))


def read_frame(frame: Any) -> Content:
    import numpy as np
    import pandas as pd

    def cell(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return ""
        return tables.show(float(str(value)) if isinstance(value, np.floating) else value)

    def name(label: Any) -> str:
        return " ".join(map(cell, label)) if isinstance(label, tuple) else cell(label)

    if frame.empty:
        return Content("")
    # By column, since a row of mixed types would turn its whole numbers into floats.
    columns = [(name(label), column.array) for label, column in frame.items()]
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):  # labels, not mere positions
        columns[:0] = [(name(label), frame.index.get_level_values(at)) for at, label in enumerate(frame.index.names)]
    rows = zip(*(map(cell, values) for _, values in columns), strict=True)
    names = [" ".join(label.split()) for label, _ in columns]
    records = ([(label, _scalar(value)) for label, value in zip(names, row, strict=True)] for row in rows)
    return Content(tables.join(line for fields in records for line in tables.record(fields)))


def _parse(text: str, first_line: int) -> Any:
    try:
        # Numbers stay as written, and an object becomes a tuple of pairs so that a repeated key loses nothing.
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        hint = " A file with one value on each line needs the suffix .jsonl." if error.msg == "Extra data" else ""
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise Unreadable(f"it is not valid JSON ({place}: {error.msg}).{hint}") from None


def _lines(value: Any, path: str, owners: list[Field]) -> Iterator[str]:
    """`owners` holds the field that names each enclosing object, so that an order's lines name the order."""
    if isinstance(value, tuple):
        members = [(f"{path}.{key}" if path else key, member) for key, member in value]
        fields = [(name, text) for name, member in members if _is_flat(member) and (text := _scalar(member))]
        if fields:
            yield from tables.record(owners + fields)
        short = [field for field in fields if len(field[1]) <= 80]
        lead = sorted(short, key=lambda field: (not _NAMING.search(field[0]), not _is_word(field[1])))[:1]
        for name, member in members:
            if not _is_flat(member):
                yield from _lines(member, name, owners + lead)
    elif isinstance(value, list) and not (_is_flat(value) and path):
        for item in value:
            if isinstance(item, list) and _is_flat(item):
                yield from tables.record([*owners, (path, _scalar(item))])
            else:
                yield from _lines(item, path, owners)
    else:
        yield from tables.record([*owners, (path, _scalar(value))])


def _is_word(text: str) -> bool:
    return text[0].isalpha() and text not in ("true", "false", "null")


def _is_flat(value: Any) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, list | tuple) for item in value)
    return not isinstance(value, tuple)


def _scalar(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(_scalar, value))
    return " ".join(value.replace("\0", " ").split()) if isinstance(value, str) else json.dumps(value)
