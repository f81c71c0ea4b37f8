"""Values as JSON and back. Nothing is pickled: what JSON cannot hold is recorded by description."""

import dataclasses
import datetime
import enum
import json
import math
import reprlib
import sys
import warnings
from collections.abc import Callable
from decimal import Decimal
from json.encoder import encode_basestring
from pathlib import Path, PurePath
from typing import Any

from pydantic import BaseModel, create_model

from axon_nb.records import QUOTABLE, Evidence, Passage, shorten, text_of
from axon_nb.storage.journal import encode as dumps
from axon_nb.values import tables

DEPTH = 40
OPAQUE = '{"$opaque":'

Lookup = Callable[[str, int], Evidence]

_SCALARS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "$float": (float, repr, float),
    "$datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "$date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "$decimal": (Decimal, str, Decimal),
    "$path": (PurePath, str, Path),
    "$bytes": (bytes, bytes.hex, bytes.fromhex),
}
_COLLECTIONS: dict[str, type] = {"$tuple": tuple, "$set": set, "$frozenset": frozenset}
_ATOMS = (str, int, float, type(None), *QUOTABLE)

# The class last seen for each name and list of fields, so that a stored record comes back as its own type.
_classes: dict[tuple[str, ...], type] = {}


@dataclasses.dataclass(frozen=True)
class Opaque:
    """Stands for a value that could not be stored."""

    description: str

    def __repr__(self) -> str:
        return self.description


def register(cls: type[BaseModel]) -> None:
    _classes[(cls.__name__, *cls.model_fields)] = cls


def fields(value: Any) -> dict[str, Any] | None:
    """The fields of a pydantic model or a dataclass."""
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type | Evidence | Passage | Opaque):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return None


def encode(value: Any) -> str:
    return encode_basestring(value) if type(value) is str else dumps(_flatten(value, ()))


def _flatten(value: Any, within: tuple[int, ...]) -> Any:
    kind = type(value)
    if value is None or kind is str or kind is bool or (kind is float and math.isfinite(value)):
        return value
    if kind is int:
        return value if value.bit_length() < 10_000 else {"$opaque": f"<an integer of {value.bit_length()} bits>"}
    if kind is Evidence:
        return {"$evidence": value.name, "version": value.version}
    if isinstance(value, Passage):
        name, version = value.evidence.name, value.evidence.version
        return {"$passage": name, "version": version, "start": value.start, "end": value.end}
    if id(value) in within or len(within) > DEPTH:
        return {"$opaque": f"<a {kind.__name__} that contains itself, or is nested too deeply>"}
    within = (*within, id(value))
    if isinstance(value, list):
        return [_flatten(item, within) for item in value]
    if isinstance(value, dict):
        if all(type(key) is str and not key.startswith("$") for key in value):
            return {key: _flatten(item, within) for key, item in value.items()}
        return {"$dict": [[_flatten(key, within), _flatten(item, within)] for key, item in value.items()]}
    if (named := fields(value)) is not None:
        _classes[(kind.__name__, *named)] = kind
        module = {} if kind.__module__ == __name__ else {"$module": kind.__module__}
        return {"$type": kind.__name__, **module, **{key: _flatten(item, within) for key, item in named.items()}}
    if isinstance(value, enum.Enum):
        _classes[(kind.__name__,)] = kind
        return {"$enum": kind.__name__, "$module": kind.__module__, "value": _flatten(value.value, within)}
    for tag, collection in _COLLECTIONS.items():
        if isinstance(value, collection):
            items = [_flatten(item, within) for item in value]  # type: ignore[attr-defined]
            return {tag: items if collection is tuple else sorted(items, key=dumps)}
    if kind.__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        return _flatten(value.item(), within)
    if isinstance(value, str):
        return str.__str__(value)
    if (table := tables.taken_apart(value)) is not None:
        return {"$table": _flatten(table, within)}
    for tag, (scalar, write, _) in _SCALARS.items():
        if isinstance(value, scalar):
            return {tag: write(value)}
    if (stored := getattr(kind, "_stored_as", None)) is not None:
        return stored(value)
    return {"$opaque": describe(value)}


def describe(value: Any) -> str:
    if isinstance(value, Opaque):
        return value.description
    if value.__class__.__repr__ is object.__repr__ or callable(value):
        # The default form holds an address, which would make equal runs look different.
        return f"<{getattr(value, '__qualname__', type(value).__qualname__)}>"
    brief = reprlib.Repr()  # it also survives a __repr__ that raises
    brief.maxother = 200
    return shorten(brief.repr(value), 200)


def decode(text: str, evidence: Lookup, judgment: Callable[[str], Any] = Opaque) -> Any:
    """A new copy each time, so that changing a result cannot change the record."""
    if text[0] == '"' and "\\" not in text:
        return text[1:-1]
    if '"$' not in text:  # a hook costs a new decoder, which takes longer than reading most values
        return json.loads(text)

    def revive(data: dict[str, Any]) -> Any:
        tag = next(iter(data), "")
        if not tag.startswith("$"):
            return data
        tagged = data.pop(tag)
        if tag == "$evidence":
            return evidence(tagged, data["version"])
        if tag == "$passage":
            return Passage(evidence(tagged, data["version"]), data["start"], data["end"])
        if tag == "$type":
            return _record(tagged, data.pop("$module", None), data)
        if tag == "$enum":
            found = _find_class(tagged, data["$module"], ())
            return found(data["value"]) if found and issubclass(found, enum.Enum) else data["value"]
        if tag == "$dict":
            return dict(tagged)
        if tag == "$table":
            return tables.put_together(tagged)
        if tag == "$judgment":
            return judgment(tagged)
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](tagged)
        return _SCALARS[tag][2](tagged) if tag in _SCALARS else Opaque(tagged)

    return json.loads(text, object_hook=revive)


def _find_class(name: str, module: str | None, keys: tuple[str, ...]) -> type | None:
    # Only among what is already imported: reading a store never runs code.
    found = _classes.get((name, *keys)) or vars(sys.modules.get(module or "", sys)).get(name)
    if found is None and keys and module:  # a dataclass that a function or another class defines
        alike = [cls for cls in object.__subclasses__() if (cls.__name__, cls.__module__) == (name, module)]
        found = next((cls for cls in reversed(alike) if tuple(getattr(cls, "__dataclass_fields__", ())) == keys), None)
    return found if isinstance(found, type) else None


def _record(name: str, module: str | None, data: dict[str, Any]) -> Any:
    cls = _find_class(name, module, tuple(data))
    if cls and dataclasses.is_dataclass(cls):
        record = object.__new__(cls)
        for key, item in data.items():
            object.__setattr__(record, key, item)
        return record
    if not (cls and issubclass(cls, BaseModel)):
        if any(key.startswith("_") for key in data):
            return data
        cls = record_class(name, dict.fromkeys(data, (Any, None)))
    return cls.model_construct(**data)


def record_class(name: str, annotations: dict[str, Any]) -> type[BaseModel]:

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a field may be called `json` or `schema`
        cls: type[BaseModel] = create_model(name, __module__=__name__, **annotations)
    register(cls)
    return cls


def leaves(value: Any) -> list[Any]:
    """Everything inside a value that is not itself a list, mapping or record."""
    if isinstance(value, _ATOMS):
        return [value]
    found, stack, opened = [], [value], set()
    while stack:
        part = stack.pop()
        if isinstance(part, _ATOMS):
            found.append(part)
            continue
        inner = part if isinstance(part, dict) else fields(part)
        if inner is None and not isinstance(part, (list, tuple, set, frozenset)):
            found.append(part)
        elif id(part) not in opened:
            opened.add(id(part))
            stack += reversed(list(part if inner is None else inner.values()))
    return found


def quoted(value: Any) -> list[Passage]:
    """The evidence that a value holds; a whole source is one passage."""
    if value is None or type(value) is str:
        return []
    return [
        leaf if isinstance(leaf, Passage) else Passage(leaf, 0, len(text_of(leaf)))
        for leaf in leaves(value)
        if isinstance(leaf, QUOTABLE)
    ]


def plain(value: Any) -> Any:
    """The value as a reader would want it in JSON: records as objects, evidence as its text."""
    return _untag(_flatten(_texts(value, ()), ()))


def _texts(value: Any, within: tuple[int, ...]) -> Any:
    if isinstance(value, QUOTABLE):
        return text_of(value)
    if len(within) > DEPTH or id(value) in within:
        return "…"
    within = (*within, id(value))
    if tables.taken_apart(value) is not None:
        return _texts(tables.as_records(value), within)
    if isinstance(value, list | tuple):
        return [_texts(item, within) for item in value]
    inner = value if isinstance(value, dict) else fields(value)
    return value if inner is None else {str(key): _texts(item, within) for key, item in inner.items()}


def _untag(data: Any) -> Any:
    if isinstance(data, list):
        return [_untag(item) for item in data]
    if not isinstance(data, dict):
        return data
    tag = next(iter(data), "")
    if tag == "$dict":
        return {key: _untag(item) for key, item in data[tag]}
    if tag.startswith("$"):
        return _untag(data.get("value", data[tag]))
    return {key: _untag(item) for key, item in data.items()}


def as_text(value: Any) -> str:
    """What a value reads as, in a prompt or on screen."""
    if type(value) is str:
        return value
    data = plain(value)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def detach(value: Any, within: tuple[int, ...] = ()) -> Any:
    """A copy for a Python function to change as it likes. Other objects are shared."""
    if len(within) > DEPTH or id(value) in within:
        return value
    within = (*within, id(value))
    if type(value) is list:
        return [detach(item, within) for item in value]
    if type(value) is dict:
        return {key: detach(item, within) for key, item in value.items()}
    if tables.is_table(value):
        return value.copy()
    if isinstance(value, BaseModel):
        return value.model_copy(update={key: detach(item, within) for key, item in value})
    return value
