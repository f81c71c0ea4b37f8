"""Fitting a step's JSON Schema into the object that a model is asked to write."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

_NAMED = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_NESTED = {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else"}
_NESTED |= {"contains", "propertyNames", "unevaluatedItems", "unevaluatedProperties"}


def rewrite(schema: Any, change: Callable[[Schema], Schema]) -> Any:
    """A copy with `change` applied to every subschema. Field names and constants are not mistaken for keywords."""
    if isinstance(schema, list):
        return [rewrite(item, change) for item in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in _NAMED:
            copy[keyword] = {name: rewrite(item, change) for name, item in value.items()}
        elif keyword in _NESTED:
            copy[keyword] = rewrite(value, change)
    return change(copy)


def detach(schema: Schema) -> tuple[Schema, Schema]:
    """The schema in a form that can sit inside another, and the `$defs` which that other must then carry."""
    points_at_root = False

    def repoint(node: Schema) -> Schema:
        nonlocal points_at_root
        target = node.get("$ref", "")
        if target.startswith("#/definitions/"):
            node["$ref"] = target.replace("definitions", "$defs", 1)
        elif (target == "#" or target.startswith("#/")) and not target.startswith("#/$defs/"):
            node["$ref"] = "#/$defs/_Root" + target[1:]
            points_at_root = True
        return node

    inner: Schema = rewrite(schema, repoint)
    definitions = {**inner.pop("definitions", {}), **inner.pop("$defs", {})}
    for keyword in ("$schema", "$id"):
        inner.pop(keyword, None)
    if points_at_root:
        definitions["_Root"] = inner
    return inner, definitions


def record(fields: Schema, definitions: Schema) -> Schema:
    """An object with exactly these fields."""
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    return {**schema, "$defs": definitions} if definitions else schema


def closed(schema: Schema) -> Schema:
    """The schema with no room for undeclared fields, unless it asks for them."""

    def close(node: Schema) -> Schema:
        return {"additionalProperties": False, **node} if node.get("properties") else node

    # The parts of an `allOf` each declare only some of the fields.
    return schema if uses(schema, lambda node: len(node.get("allOf", ())) > 1) else rewrite(schema, close)


def uses(schema: Schema, test: Callable[[Schema], bool]) -> bool:
    """Whether any subschema passes `test`."""
    found = []

    def look(node: Schema) -> Schema:
        found.append(test(node))
        return node

    rewrite(schema, look)
    return any(found)


def is_text(schema: Schema) -> bool:
    """Whether any string will do."""
    return schema.get("type") == "string" and schema.keys() <= {"type", "title", "description"}
