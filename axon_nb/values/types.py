"""AXON's types as pydantic types: a JSON Schema to ask with, and validation of what comes back."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Annotated, Any, ForwardRef, Literal, Optional

from pydantic import BaseModel, BeforeValidator, Field, JsonValue, TypeAdapter, ValidationError, WithJsonSchema
from pydantic_core import ErrorDetails

from axon_nb.errors import AxonError
from axon_nb.language.syntax import Definition, TypeDef, TypeRef
from axon_nb.records import Evidence, Passage, shorten
from axon_nb.values import codec, dates
from axon_nb.values.placeholders import Placeholder

Number = Annotated[float, Field(allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
Date = Annotated[str, BeforeValidator(dates.iso), WithJsonSchema({"type": "string", "format": "date"})]

BUILT_IN: dict[str, Any] = {
    **dict.fromkeys(("String", "Text"), str),
    **dict.fromkeys(("Integer", "Int", "BigInt"), int),
    **dict.fromkeys(("Float", "Double", "Number", "Numeric"), Number),
    **dict.fromkeys(("Boolean", "Bool"), bool),
    **dict.fromkeys(("Json", "Any"), JsonValue),
    **dict.fromkeys(("RiskScore", "ConfidenceScore"), Share),
    "Date": Date,
    "SentimentScore": Annotated[float, Field(ge=-1, le=1)],
}
EVIDENCE = ("Document", "Passage", "Chunk")
TEXT = TypeRef("String")
_WANTED = {  # by the kind of pydantic's error
    **dict.fromkeys(("float", "finite_number", "decimal"), "a number"),
    **dict.fromkeys(("model", "model_attributes", "dataclass", "dict"), "a record"),
    **dict.fromkeys(("list", "tuple", "set"), "a list"),
    **dict.fromkeys(("literal_error", "enum"), "{expected}"),
    "int": "a whole number",
    "bool": "true or false",
    "string": "text",
    "date": "a day written as YYYY-MM-DD",
    "greater_than_equal": "{ge} or more",
    "less_than_equal": "{le} or less",
}
PythonTypes = tuple[tuple[str, type], ...]  # pydantic models and Enums, each with its name in AXON


class Mismatch(ValueError):
    """A value does not fit a type. The message says where and how."""

    def __init__(self, problems: list[str], fields: set[object] | None = None) -> None:
        super().__init__("; ".join(problems[:5]))
        self.problems, self.fields = problems, fields or set()


class Shape:
    """What a model's reply must be."""

    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation
        self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)

    @cached_property
    def schema(self) -> dict[str, Any]:
        return {} if self.annotation is JsonValue else self._adapter.json_schema()

    @cached_property
    def fingerprint(self) -> str:
        return codec.encode(self.schema)

    def fits(self, value: Any) -> bool:
        try:
            self.validate(value)
        except Mismatch:
            return False
        return True

    def validate(self, value: Any) -> Any:
        if self.annotation is str and type(value) is str:
            return value
        try:
            valid = self._adapter.validate_python(value, from_attributes=True)
        except ValidationError as error:
            found = error.errors()
            problems = [(".".join(map(str, e["loc"])) + ": ").lstrip(": ") + self._in_words(e) for e in found]
            raise Mismatch(problems, {e["loc"][0] if e["loc"] else None for e in found}) from None
        _refuse_flags_for_numbers(value, valid)
        return valid

    def _in_words(self, error: ErrorDetails) -> str:
        """pydantic's own words speak of Python's classes."""
        kind, context = error["type"], error.get("ctx", {})
        if kind == "missing":
            return "it is missing"
        if kind in ("value_error", "assertion_error"):
            return str(context["error"])
        wanted = _WANTED.get(kind) or _WANTED.get(re.sub(r"_(type|parsing|from_\w+)$", "", kind))
        if wanted is None:
            return error["msg"]
        wanted = wanted.format_map({name: str(value).removesuffix(".0") for name, value in context.items()})
        if wanted == "a record" and not error["loc"]:
            wanted += f" such as {json.dumps(example(self.schema, 'text'), ensure_ascii=False)}"
        return f"expected {wanted}, got {shorten(codec.describe(error['input']), 60)}"


def _refuse_flags_for_numbers(given: Any, valid: Any, path: tuple[str | int, ...] = ()) -> None:
    """pydantic reads `true` as 1, at any depth."""
    if type(given) is bool and type(valid) in (int, float):
        problem = (".".join(map(str, path)) + ": ").lstrip(": ") + f"expected a number, got {given}"
        raise Mismatch([problem], {path[0] if path else None})
    if isinstance(given, list | tuple) and isinstance(valid, list | tuple):
        for n, pair in enumerate(zip(given, valid, strict=False)):
            _refuse_flags_for_numbers(*pair, (*path, n))
    elif isinstance(given, dict):
        parts = valid if isinstance(valid, dict) else codec.fields(valid) or {}
        for key, part in given.items():
            _refuse_flags_for_numbers(part, parts.get(key), (*path, key))


class SchemaShape(Shape):
    """A JSON Schema that the user wrote."""

    def __init__(self, schema: dict[str, Any]) -> None:
        from jsonschema import Draft202012Validator, SchemaError
        from referencing import Registry

        try:
            Draft202012Validator.check_schema(schema)
        except SchemaError as error:
            raise AxonError(f"response_format is not a valid JSON Schema: {shorten(error.message, 200)}") from None
        self.annotation, self.schema = None, schema
        # An empty registry: a `$ref` is never fetched.
        self._validator = Draft202012Validator(schema, registry=Registry())

    def validate(self, value: Any) -> Any:
        value = codec.plain(value)
        errors = list(self._validator.iter_errors(value))
        if errors:
            raise Mismatch([(".".join(map(str, e.path)) + ": ").lstrip(": ") + shorten(e.message, 200) for e in errors])
        return value


@lru_cache(maxsize=512)
def shape_of(annotation: Any) -> Shape:
    return Shape(annotation)


def spell(ref: TypeRef) -> str:
    return ref.name + (f"<{spell(ref.argument)}>" if ref.argument else "") + ("?" if ref.optional else "")


class Shapes:
    """The types of one program."""

    def __init__(self, definitions: Mapping[str, Definition], python: PythonTypes = ()) -> None:
        self._python = dict(python)
        self._declared = {name: found for name, found in definitions.items() if isinstance(found, TypeDef)}
        self._records = _record_classes(tuple(sorted(self._declared.items())), python)
        self._shapes: dict[TypeRef, Shape] = {}
        for cls in self._records.values():
            codec.register(cls)

    def shape(self, ref: TypeRef | None) -> Shape:
        ref = ref or TEXT
        if ref not in self._shapes:
            self._shapes[ref] = shape_of(_annotation(ref, self._declared, self._records | self._python))
        return self._shapes[ref]

    def fit(self, value: Any, ref: TypeRef | None) -> Any:
        """A value that Python supplied, as the type. Unlike a reply, it may hold evidence."""
        if ref is None or (value is None and ref.optional) or isinstance(value, Placeholder):
            return value
        if ref.name in self._python:
            with suppress(Mismatch):  # only a model's reply is held to it: a tool may return what it likes
                return self.shape(ref).validate(value)
            return value
        if ref.name not in self._declared:
            if ref.name == "List":
                if not isinstance(value, list | tuple):
                    raise Mismatch([f"expected a list, got {codec.describe(value)}"])
                # None holds the place of an answer that was not stated.
                return [None if item is None else self.fit(item, ref.argument) for item in value]
            if ref.name == "FlowEnvelope":
                return self.fit(value, ref.argument)
            if ref.name in EVIDENCE and not isinstance(value, str | Evidence | Passage):
                raise Mismatch([f"expected evidence or text, got {codec.describe(value)}"])
            if BUILT_IN.get(ref.name, JsonValue) is JsonValue:
                return value
        shape = self.shape(ref)
        if isinstance(value, Evidence | Passage) and shape.annotation in (str, str | None):
            return value
        try:
            return shape.validate(value)
        except Mismatch:
            if ref.name == "Date" and isinstance(value, str | Evidence | Passage):
                return value  # Python may pass any text for one; only a model's reply must be a day
            if not codec.quoted(value):
                raise
        return shape.validate(codec.plain(value))  # a record's fields hold text

    def placeholder(self, ref: TypeRef | None, name: str) -> Any:
        shape = self.shape(ref)
        return Placeholder.of(name, shape.validate(example(shape.schema, name)))


def example(schema: dict[str, Any], name: str, root: dict[str, Any] | None = None, depth: int = 0) -> Any:
    """A value that fits a schema, for a dry run."""
    root = root or schema
    if depth > 12:
        return None
    if "$ref" in schema:
        return example(root["$defs"][schema["$ref"].rpartition("/")[2]], name, root, depth + 1)
    if schema.get("enum") or "const" in schema:
        return schema["const"] if "const" in schema else schema["enum"][0]
    if schema.get("format") == "date":
        return "2000-01-01"
    if "anyOf" in schema:
        return example(schema["anyOf"][0 if depth < 6 else -1], name, root, depth + 1)
    match schema.get("type"):
        case "object":
            return {k: example(s, f"{name}.{k}", root, depth + 1) for k, s in schema.get("properties", {}).items()}
        case "array":
            return [example(schema.get("items", {}), name, root, depth + 1)] if depth < 6 else []
        case "number" | "integer":
            return min(max(1, schema.get("minimum", 1)), schema.get("maximum", float("inf")))
        case "boolean":
            return True
        case "null":
            return None
    return f"‹{name}›"


def _annotation(ref: TypeRef, declared: Mapping[str, TypeDef], records: Mapping[str, Any]) -> Any:
    found: Any
    if definition := declared.get(ref.name):
        if definition.fields:
            found = records[ref.name]
        elif definition.range:
            low, high = sorted(definition.range)
            found = Annotated[float, Field(ge=low, le=high)]
        elif definition.choices:
            found = _one_of(definition.choices)
        else:
            found = str if ref.name == "Date" else BUILT_IN.get(ref.name, str)
    elif ref.name == "List":
        found = list[_annotation(ref.argument or TEXT, declared, records)]  # type: ignore[misc]
    elif ref.name == "FlowEnvelope" and ref.argument:
        found = _annotation(ref.argument, declared, records)
    else:
        found = records.get(ref.name) or BUILT_IN.get(ref.name, str)
    return Optional[found] if ref.optional else found  # noqa: UP045  a ForwardRef has no `|`


@lru_cache(maxsize=128)
def _one_of(choices: tuple[str, ...]) -> Any:
    def spelled(value: Any) -> Any:
        """Models that no grammar holds write "Supports." for "supports"."""
        said = value.strip(" .").casefold() if isinstance(value, str) else None
        alike = [choice for choice in choices if choice.casefold() == said]
        return alike[0] if len(alike) == 1 else value

    return Annotated[Literal[choices], BeforeValidator(spelled)]


@lru_cache(maxsize=128)
def _record_classes(definitions: tuple[tuple[str, TypeDef], ...], python: PythonTypes) -> dict[str, type[BaseModel]]:
    declared = dict(definitions)
    # Types may refer to each other in any order, so each starts as a reference. A name need not be valid Python.
    aliases = {name: f"record_{n}" for n, (name, definition) in enumerate(definitions) if definition.fields}
    references = {name: ForwardRef(alias) for name, alias in aliases.items()}
    classes = {}
    for name in aliases:
        annotations = {}
        for field in declared[name].fields:
            reserved = field.name.startswith("_") or (
                field.name.startswith("model_") and hasattr(BaseModel, field.name)
            )
            default: Any = None if field.type.optional else ...
            annotations[f"field_{field.name}" if reserved else field.name] = (
                _annotation(field.type, declared, {**references, **dict(python)}),
                Field(default, alias=field.name) if reserved else default,
            )
        classes[name] = codec.record_class(name, annotations)
    namespace = {aliases[name]: cls for name, cls in classes.items()}
    for cls in classes.values():
        cls.model_rebuild(_types_namespace=namespace)
    return classes
