"""A grid's `ask`: each column's question and type as AXON writes them, or its function."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import re
import types
import typing
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.grids import python
from axon_nb.language import parse, reachable, unparse
from axon_nb.language import syntax as ast
from axon_nb.language.printer import is_name, quote
from axon_nb.values import codec
from axon_nb.values.types import BUILT_IN

DOCUMENT = "document"  # the flow's parameter, and the heading of the rows' names
PASSAGES = 8  # that the default model is shown
PART_SIZE = 100_000  # characters that any other is shown at once

_SCALARS = {str: "String", int: "Integer", float: "Float", bool: "Boolean", datetime.date: "Date"}
_TYPE = re.compile(r"(?:List<)*(\w+)\??(?:>\??)*")


class Question(NamedTuple):
    text: str
    type: str  # as AXON writes it
    declarations: str  # of the types that it needs
    tool: str = ""  # that computes it, in the place of a question
    parameters: tuple[str, ...] = ()  # the tool's that are filled
    code: str = ""  # a digest of the tool


def word(text: str, taken: Collection[str] = ()) -> str:
    """A name that AXON takes for any heading."""
    name = text if is_name(text) else re.sub(r"\W+", "_", text).strip("_")
    if not is_name(name):
        name = f"_{name}"
    while name in taken:
        name += "_"
    return name


def read(ask: Any, known: Mapping[str, ast.Definition], grid: str, others: Collection[str]) -> dict[str, Question]:
    """`others` is what else a function's parameters may name."""
    if not isinstance(ask, Mapping) or not ask:
        raise AxonError('`ask` maps each column to its question, such as {"law": "Which law governs?"}.')
    questions = {}
    for column, asked in ask.items():
        if not isinstance(column, str) or not column.strip() or not column.isprintable():
            raise AxonError(f"A column's name is one line of text, not {column!r}.")
        if column == DOCUMENT:
            raise AxonError(f"{DOCUMENT!r} heads the names of the rows. Give that column another name.")
        if callable(asked) and not isinstance(asked, type):
            tool, function = python.applied(asked, grid)
            names = {word(name) for name in (DOCUMENT, *ask, *others) if isinstance(name, str)}
            questions[column] = Question("", "", "", tool, python.by_position(function, names), function.fingerprint())
            continue
        text, kind = asked if isinstance(asked, tuple | list) and len(asked) == 2 else (asked, str)
        if not isinstance(text, str) or not text.strip():
            raise AxonError(
                f'Column {column!r} needs a question, or a question and a type such as ("When?", "Date"), '
                f"or a function of other columns, not {codec.describe(asked)}."
            )
        declared: dict[str, str] = {}
        try:
            spelled = _type(kind, f"{word(column)}_choice", known, declared)
        except AxonError as error:
            raise AxonError(f"Column {column!r}: {error}") from None
        questions[column] = Question(text, spelled, "\n\n".join(declared.values()))
    return questions


def _type(kind: Any, choice: str, known: Mapping[str, ast.Definition], declared: dict[str, str]) -> str:
    """How AXON writes a type. What it needs declared goes into `declared`; a choice of texts is named `choice`."""
    if isinstance(kind, str):
        return _written_type(kind.strip(), choice, known, declared)
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is list:
        return f"List<{_type(arguments[0], choice, known, declared)}>"
    if origin in (typing.Union, types.UnionType) and len(arguments) == 2 and type(None) in arguments:
        [inner] = [argument for argument in arguments if argument is not type(None)]
        return _type(inner, choice, known, declared) + "?"
    if origin is typing.Literal:
        return _choice(choice, arguments, declared)
    if isinstance(kind, type):
        if kind in _SCALARS:
            return _SCALARS[kind]
        if issubclass(kind, enum.Enum):
            return _choice(choice, [member.value for member in kind], declared)
        if issubclass(kind, BaseModel) or dataclasses.is_dataclass(kind):
            return _record(kind, known, declared)
    raise AxonError(
        f"{codec.describe(kind)} is no type of an answer. Give str, int, float, bool, date, a Literal or Enum of "
        "texts, a dataclass or pydantic model, a list of one of these, or the name of an AXON type."
    )


def _written_type(text: str, choice: str, known: Mapping[str, ast.Definition], declared: dict[str, str]) -> str:
    if text.startswith('"'):
        items = parse(f"type {choice} = {text}").items
        choices = items[0].choices if len(items) == 1 and isinstance(items[0], ast.TypeDef) else ()
        return _choice(choice, choices, declared)
    own = {name: found for name, found in known.items() if isinstance(found, ast.TypeDef)}
    match = _TYPE.fullmatch(text)
    if not match or text.count("<") != text.count(">") or not (match[1] in own or match[1] in BUILT_IN):
        raise AxonError(f"no type is called {text!r}.{did_you_mean(text, [*BUILT_IN, *own])}")
    declared |= {name: unparse(found) for name, found in reachable([match[1]], own).items()}
    return text


def _choice(name: str, values: Collection[Any], declared: dict[str, str]) -> str:
    if not values or not all(isinstance(value, str) for value in values):
        raise AxonError('a choice is among texts, such as Literal["yes", "no"].')
    declared[name] = f"type {name} = {' | '.join(map(quote, values))}"
    return name


def _record(cls: type, known: Mapping[str, ast.Definition], declared: dict[str, str]) -> str:
    name = word(cls.__name__, BUILT_IN)
    if name in declared:
        return name
    declared[name] = ""  # it may refer to itself
    if issubclass(cls, BaseModel):
        checks = cls.__pydantic_decorators__
        if checks.field_validators or checks.model_validators or any(f.metadata for f in cls.model_fields.values()):
            raise AxonError(
                f"{name} has validators or constraints, which a stored grid could not keep. "
                "Use it as the response_format of an agentic function, and give that as flow=."
            )
        hints = {field: info.annotation for field, info in cls.model_fields.items()}
    else:
        hints = typing.get_type_hints(cls)
    fields = [f"{field}: {_type(hint, f'{name}_{field}', known, declared)}" for field, hint in hints.items()]
    declared[name] = f"type {name} {{ {'  '.join(fields)} }}"
    return name
