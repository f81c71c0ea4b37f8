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
        declared = node.get("properties")
        if declared and set(node.get("required", ())) <= declared.keys():
            node.setdefault("additionalProperties", False)
        return node

    def in_parts(node: Schema) -> bool:  # each part then declares only some of the fields
        combines = not node.keys().isdisjoint({"allOf", "anyOf", "oneOf", "$ref", "if"})
        return len(node.get("allOf", ())) > 1 or (combines and "properties" in node)

    return schema if uses(schema, in_parts) else rewrite(schema, close)


def all_required(schema: Schema) -> Schema:
    """The schema with null in place of leaving a field out. `without_gaps` undoes that in a value."""
    definitions = schema.get("$defs", {})

    def require(node: Schema) -> Schema:
        node.pop("default", None)
        for name, field in node.get("properties", {}).items():
            if name not in node.get("required", ()) and not admits_null(field, definitions):
                node["properties"][name] = {"anyOf": [field, {"type": "null"}]}
        return (
            {**node, "required": list(node["properties"])}
            if node.get("additionalProperties") is False and "properties" in node
            else node
        )

    required: Schema = rewrite(schema, require)
    return required


def without_gaps(value: Any, node: Any, root: Schema) -> Any:
    """The value without the nulls that stand for optional fields."""
    node = plain(node, root)
    if isinstance(value, list):
        return [without_gaps(item, node.get("items"), root) for item in value]
    if not isinstance(value, dict):
        return value
    fields = node.get("properties", {})
    optional = fields.keys() - set(node.get("required", ()))
    gaps = {
        name for name in optional if value.get(name) is None and not admits_null(fields[name], root.get("$defs", {}))
    }
    return {name: without_gaps(part, fields.get(name), root) for name, part in value.items() if name not in gaps}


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


def is_open_ended(node: Schema) -> bool:
    """Whether this subschema is an object whose keys the model chooses, or allows anything at all."""
    if "object" in node.get("type", ()):
        return node.get("additionalProperties") is not False
    return node.keys() <= {"title", "description", "default"}


def admits_null(node: Any, definitions: Schema) -> bool:
    """Whether null may be a value of this schema. When in doubt, it may."""
    if not isinstance(node, dict):
        return bool(node)
    if "type" in node:
        return "null" in node["type"]
    if "enum" in node or "const" in node:
        return None in node.get("enum", [node.get("const")])
    if branches := node.get("anyOf") or node.get("oneOf"):
        return any(admits_null(branch, definitions) for branch in branches)
    name = node.get("$ref", "").removeprefix("#/$defs/")
    others = {other: schema for other, schema in definitions.items() if other != name}  # so that a cycle ends
    return admits_null(definitions.get(name, True), others)


def plain(node: Any, root: Schema) -> Schema:
    """A subschema with its reference followed, and without the option of null."""
    for _ in range(20):  # a reference may lead to itself
        if not isinstance(node, dict):
            return {}
        branches = [one for one in node.get("anyOf") or node.get("oneOf") or () if one != {"type": "null"}]
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            node = root if name == "#" else {**root.get("definitions", {}), **root.get("$defs", {})}.get(name)
        elif len(branches) == 1:
            node = branches[0]
        elif {one.get("type") for one in branches if isinstance(one, dict)} == {"number", "string"}:
            return {"type": "number"}  # pydantic's Decimal
        else:
            break
    if isinstance(kinds := node.get("type"), list):
        return {**node, "type": next((kind for kind in kinds if kind != "null"), "null")}
    return dict(node)


def choices(node: Schema) -> list[Any]:
    return [one for one in node.get("enum", [node.get("const")]) if one is not None]


def is_readable(node: Any, root: Schema, depth: int = 0) -> bool:
    """Whether it is made of records, lists and single values, with no alternatives and no keys to invent."""
    node = plain(node, root)
    if "anyOf" in node or "oneOf" in node or "prefixItems" in node or depth > 4:
        return False
    if node.get("type") == "object" and not node.get("properties"):
        return False
    parts = [*node.get("properties", {}).values(), *([node["items"]] if "items" in node else [])]
    return all(is_readable(part, root, depth + 1) for part in parts)


def has_free_text(schema: Schema) -> bool:
    def is_free(node: Schema) -> bool:
        return not node or ("string" in node.get("type", ()) and node.keys().isdisjoint({"enum", "const", "format"}))

    return uses(schema, is_free)
