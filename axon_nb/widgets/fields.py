"""The form that corrects a judgment: a field for each part of its value, and the value that the fields spell."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from axon_nb.errors import AxonError
from axon_nb.records import shorten
from axon_nb.results.views import Judgment, reader_of, value_of
from axon_nb.review.verdicts import schema_of
from axon_nb.values import codec
from axon_nb.widgets import protocol

DEEPEST = 3  # records within records; what lies deeper is typed as JSON
_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}

Schema = dict[str, Any]


class _Part(NamedTuple):
    path: tuple[str, ...]
    field: protocol.Field
    choices: Sequence[Any] = ()  # the values behind `field["choices"]`
    untyped: bool = False  # nothing says what it is, so text that is no JSON will do


def _like(value: Any) -> Schema:
    """Where no type is declared, a value of the same kind is expected."""
    schema: Schema = {"type": _TYPES.get(type(value))}
    if isinstance(value, dict):
        schema["properties"] = {name: {} for name in value}
    elif isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        schema["items"] = {"type": "string"}
    return schema


def _spelled(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return json.dumps(value, ensure_ascii=False, indent=2)


def _kind(schema: Schema, value: Any) -> protocol.FieldKind:
    match schema.get("type"):
        case "string":
            return "date" if schema.get("format") == "date" else "text"
        case "number":
            return "number"
        case "integer":
            return "integer"
        case "array" if schema.get("items") == {"type": "string"}:
            one_line_each = all(isinstance(item, str) and item.splitlines() == [item] for item in value or ())
            return "lines" if one_line_each else "json"
    return "json" if schema.get("type") else "text"


def _parts(schema: Schema, value: Any, path: tuple[str, ...], definitions: Schema) -> Iterator[_Part]:
    others = [option for option in schema.get("anyOf", ()) if option != {"type": "null"}]
    optional = len(others) == 1
    schema = others[0] if optional else schema
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if not schema.keys() & {"type", "enum", "const"}:
        schema = _like(value)
    if schema.get("properties") and len(path) < DEEPEST and not (optional and value is None):
        for name, inner in schema["properties"].items():
            yield from _parts(inner, value.get(name) if isinstance(value, dict) else None, (*path, name), definitions)
        return
    choices = [True, False] if schema.get("type") == "boolean" else schema.get("enum", [])
    kind = "choice" if choices else _kind(schema, value)
    field = protocol.Field(
        name=" › ".join(path) or "Value",
        kind=kind,
        value="\n".join(value or ()) if kind == "lines" else _spelled(value),
        choices=[_spelled(choice) for choice in choices],
        optional=optional or (value is None and not schema.get("type")),
    )
    yield _Part(path, field, choices, untyped=not schema.get("type"))


def _parts_of(judgment: Judgment) -> list[_Part]:
    schema = schema_of(reader_of(judgment), judgment.id)
    return list(_parts(schema, codec.plain(value_of(judgment)), (), schema.get("$defs", {})))


def fields_of(judgment: Judgment) -> list[protocol.Field]:
    return [part.field for part in _parts_of(judgment)]


def _number(text: str, name: str, *, whole: bool) -> int | float:
    for read in (int,) if whole else (int, float):
        try:
            number: int | float = read(text)
        except ValueError:
            continue
        if isinstance(number, int) or math.isfinite(number):
            return number
    wanted = "a whole number, such as 1250" if whole else "a number, such as 1250.5"
    raise AxonError(f"{name} must be {wanted}, not “{shorten(text, 40)}”.")


def _chosen(part: _Part, text: str) -> Any:
    """It may have been typed before the form had its choices."""
    spellings = part.field["choices"]
    if text in spellings:
        return part.choices[spellings.index(text)]
    pairs = zip(part.choices, spellings, strict=True)
    alike = [choice for choice, spelled in pairs if text.lower() in (spelled.lower(), str(choice).lower())]
    if len(alike) != 1:
        choices = shorten(", ".join(spellings), 200)
        raise AxonError(f"{part.field['name']} must be one of {choices}, not “{shorten(text, 40)}”.")
    return alike[0]


def _read(part: _Part, text: str) -> Any:
    name, kind = part.field["name"], part.field["kind"]
    if kind == "lines":
        return [line for line in text.splitlines() if line.strip()]
    if not text.strip():
        if part.field["optional"]:
            return None
        if kind == "text" and part.path:
            return text
        raise AxonError(f"{name} is empty. Fill it in, or tick “Not stated”.")
    if kind == "choice":
        return _chosen(part, text.strip())
    if kind in ("number", "integer"):
        return _number(text, name, whole=kind == "integer")
    if kind != "json" and not part.untyped:
        return text
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if part.untyped:
            return text
        raise AxonError(f"{name} is not JSON, at line {error.lineno}, column {error.colno}: {error.msg}.") from None


def value_from(judgment: Judgment, texts: Sequence[str]) -> Any:
    """`texts` are what stands in the fields of `fields_of`."""
    record: dict[str, Any] = {}
    for part, text in zip(_parts_of(judgment), texts, strict=True):
        if not part.path:
            return _read(part, text)
        within = record
        for name in part.path[:-1]:
            within = within.setdefault(name, {})
        within[part.path[-1]] = _read(part, text)
    return record
