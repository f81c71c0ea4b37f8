"""Values on their way into a spreadsheet and back."""

from __future__ import annotations

import datetime
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.records import Gap, digest
from axon_nb.values import codec

LONGEST = 32_000  # UTF-16 units, as Excel counts; its limit for a cell is 32,767
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_NUMBER = re.compile(r"-?\d+(\.\d{1,2}|\.\d{4,})?")  # 1.200 is a thousand times more in some countries


def storable(text: str, most: int = LONGEST) -> str:
    return _NOT_XML.sub("\ufffd", text).encode("utf-16-le")[: 2 * most].decode("utf-16-le", "ignore")


def native(value: Any, *, is_day: bool) -> Any:
    """Numbers and days as such, so that they sort and add up. None for all else."""
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15:  # Excel's digits
        return value
    if is_day and re.fullmatch(r"(19|2\d)\d\d-\d\d-\d\d", str(value)):
        with suppress(ValueError):  # Python may give a Date any text
            return datetime.date.fromisoformat(value)
    return None


def of_field(value: Any) -> Any:
    """One field of a list's item."""
    if value is None or native(value, is_day=False) is not None:
        return value
    return spelled(value) if isinstance(value, bool | str) else json.dumps(value, ensure_ascii=False)


def spelled(value: Any) -> str:
    """The same for a value that any program has saved again."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:.15g}"
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else storable(str(value))


def signature(values: Iterable[Any]) -> str:
    """Programs differ in how they save a line's end."""
    words = (spelled(value).replace("_x000D_", " ").replace("x005F_", "").split() for value in values)
    return digest(str(list(words)))[:10]


def typed(value: Any, schema: Mapping[str, Any], root: Mapping[str, Any]) -> Any:
    """What a person means by a cell, given its JSON Schema. Whatever could mean two things is left to be refused."""
    text, schema = spelled(value).strip(), resolved(schema, root)
    if not text or text.casefold() in tuple(Gap):
        return None
    match schema.get("type"):
        case "string":
            return text
        case "boolean":
            return _TRUTHS.get(text.casefold(), text)
        case "integer" | "number":
            if isinstance(value, str) and _NUMBER.fullmatch(text):
                value = json.loads(text.lstrip("0") if re.match(r"0\d", text) else text)
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise AxonError(f"{codec.describe(text)} is not a plain number.")
            return int(value) if schema["type"] == "integer" and value == int(value) else value
        case "array" if resolved(schema.get("items", {}), root).get("type") not in ("object", "array"):
            items = [] if text == "none" else filter(str.strip, text.split(";"))
            return [typed(item, schema.get("items", {}), root) for item in items]
        case "array" | "object":
            try:
                return json.loads(text)
            except ValueError:
                raise AxonError("A record is written as JSON. A list of them has a sheet of its own.") from None
    return text if isinstance(value, datetime.date | str) else value


def resolved(schema: Mapping[str, Any], root: Mapping[str, Any]) -> Mapping[str, Any]:
    """Without references, and without the choice of None."""
    if "$ref" in schema:
        return resolved(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    options = [one for one in schema.get("anyOf", ()) if one.get("type") != "null"]
    return resolved(options[0], root) if len(options) == 1 else schema


def schema_like(value: Any) -> dict[str, Any]:
    """For a column that declares no type, as a function's."""
    if isinstance(value, list):
        return {"type": "array", "items": schema_like(value[0]) if value else {}}
    if isinstance(value, dict):
        return {"type": "object", "properties": {name: schema_like(field) for name, field in value.items()}}
    kinds = {bool: "boolean", int: "number", float: "number", str: "string"}
    return {"type": kinds[type(value)]} if type(value) in kinds else {}
