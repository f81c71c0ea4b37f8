"""What a check is made of, as text that is the same after a restart or a re-run cell, and differs when it changes."""

import dis
import functools
import re
import sys
import sysconfig
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from axon_nb.records import Evidence, Passage
from axon_nb.results.views import Judgment

_PLAIN = (type(None), int, float, complex, str, bytes, date, timedelta, Decimal, PurePath, Enum, range)
_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_CHANGING = {"add", "append", "clear", "discard", "extend", "insert", "pop", "remove", "setdefault", "update"}
DEPTH = 12


class Describer:
    """Code and constants are read afresh each time. A list, a mapping or an object counts as it first was."""

    def __init__(self) -> None:
        self._first: dict[int, tuple[object, str]] = {}

    def __call__(self, value: Any, within: tuple[int, ...] = ()) -> str:
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, re.Pattern):
            return repr((value.pattern, value.flags))
        if isinstance(value, Evidence | Passage | Judgment):
            return value.id if isinstance(value, Judgment) else repr(value)
        if isinstance(value, ModuleType | type):
            return value.__name__
        if id(value) in within or len(within) > DEPTH:
            return "…"
        within = (*within, id(value))
        if (parts := self._parts(value)) is not None:
            return "(" + ", ".join(self(part, within) for part in parts) + ")"
        if isinstance(value, frozenset):
            return repr(sorted(self(item, within) for item in value))
        if id(value) not in self._first:
            self._first[id(value)] = (value, self._mutable(value, within))
        return self._first[id(value)][1]

    def _parts(self, value: Any) -> list[Any] | None:
        if isinstance(value, tuple):
            return list(value)
        if (identity := getattr(type(value), "_identity", None)) is not None:
            return list(identity(value))
        if isinstance(value, functools.partial):
            return [value.func, value.args, *sorted(value.keywords.items())]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, BuiltinMethodType):
            return [value.__qualname__, value.__self__]
        if isinstance(value, CodeType):
            return [(step.opname, step.argval) for step in dis.get_instructions(value)]
        if isinstance(value, FunctionType):
            return _function(value)
        return None

    def _mutable(self, value: Any, within: tuple[int, ...]) -> str:
        if isinstance(value, list):
            return self(tuple(value), within)
        if isinstance(value, set | dict):
            items = value.items() if isinstance(value, dict) else value
            return repr(sorted(self(item, within) for item in items))
        kind = type(value)
        if inner := getattr(value, "__dict__", {}).get("__wrapped__"):
            return self(inner, within)
        if _is_library(kind):  # its state, such as a connection or a cache, says nothing about the rule
            return kind.__qualname__
        state = sorted(item for item in getattr(value, "__dict__", {}).items() if not item[0].startswith("_"))
        return self((kind, vars(kind).get("__call__"), *state), within)


def _is_library(kind: type) -> bool:
    if kind.__module__.partition(".")[0] in ("axon_nb", "builtins"):
        return True
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    return kind.__module__ != "__main__" and file.startswith(_INSTALLED)


def _function(function: FunctionType) -> list[Any]:
    if (inner := getattr(function, "__wrapped__", None)) and _is_library_code(function):
        return [inner]
    named = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            named[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    defaults = (function.__defaults__, *sorted((function.__kwdefaults__ or {}).items()))
    if _is_library_code(function):  # by name, so that an upgrade does not undo every acceptance
        return [function.__qualname__, defaults, *sorted(named.items())]
    steps = list(_steps(function.__code__))
    used = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    named |= {name: function.__globals__[name] for name in used if name in function.__globals__}
    # What a check itself changes, such as a counter or a log, is no part of its rule.
    changed = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    for at, step in enumerate(steps[:-2]):
        called = steps[at + 1].opname in ("LOAD_ATTR", "LOAD_METHOD") and steps[at + 1].argval in _CHANGING
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and (called or steps[at + 2].opname == "STORE_SUBSCR"):
            changed.add(step.argval)
    return [function.__code__, defaults, *sorted(item for item in named.items() if item[0] not in changed)]


def _is_library_code(function: FunctionType) -> bool:
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    return package == "axon_nb" or function.__code__.co_filename.startswith((*_INSTALLED, "<frozen"))


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)
