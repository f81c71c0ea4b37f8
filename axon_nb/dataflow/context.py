"""What is known of the variables: at the top level of a session, or inside one call of a recorded function."""

import builtins
import functools
import inspect
import sys
import threading
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from axon_nb.dataflow import known
from axon_nb.dataflow.feeds import (
    ASSUMED,
    CODE,
    KIND,
    LITERAL,
    NOTHING,
    PLAIN,
    SOME,
    Def,
    Feed,
    Scope,
    Variable,
    loose,
    one,
)
from axon_nb.dataflow.outside import Statement, Store
from axon_nb.dataflow.stack import is_library, source_of

lock = threading.RLock()
loud: set[Any] = set()  # the agentic functions of which a call may have changed what its caller sees


class Context:
    """The runtime fills in what it alone knows."""

    code: CodeType | None = None  # of the recorded function
    last: Statement | None = None  # of a cell. What happens between cells is put down to it.
    is_run = wrote = False  # it is inside one; it has given a result to other code

    def __init__(self) -> None:
        self.thread = threading.get_ident()
        self.variables: dict[Variable, Feed] = {}
        self.stores: dict[Any, Feed] = {}  # by box
        self.outside, self.handed = Store(), Store(ASSUMED)
        self.background: set[str] = set()  # the functions that other code was given, and may call at any time
        self.writers: dict[str, Statement] = {}  # the last to bind each global
        self._known: dict[int, tuple[Any, Feed]] = {}
        self.boxes: dict[int, Any] = {}  # of real objects

    def own_kind(self, value: Any) -> str | None:
        """If it is one of the runtime's objects."""
        raise NotImplementedError

    def listing(self, value: Any) -> Feed:
        """Which sources and judgments a value is, names or lists. `SOURCES` and `OURS` stand for the whole store."""
        raise NotImplementedError

    def inherited(self, variable: Variable | None) -> Feed:
        """What a variable that it did not bind rests on. Without one, the same of the outside."""
        return NOTHING

    def everything(self) -> Feed:
        """All that Python was handed so far."""
        raise NotImplementedError

    def held(self, variable: Variable) -> Feed:
        """One that no statement bound is taken as it is."""
        scope, name = variable
        if variable in self.variables or scope.values is None:
            return self.variables.get(variable, NOTHING)
        if name in scope.values:
            is_ours = self.own_kind(value := scope.values[name]) in (known.OURS, known.SOURCES)
            return self.feed_of(value) | (NOTHING if is_ours else self.inherited(variable))
        return self.feed_of(vars(builtins).get(name)) - LITERAL

    def kind_of(self, value: Any) -> str:
        if isinstance(value, known.SCALARS):
            return known.FIXED
        if kind := self.own_kind(value):
            return kind
        if isinstance(value, list | tuple | set | frozenset | dict) or is_users(type(value)):
            return known.DATA
        rule = known.rule_for(type(value))
        return known.DATA if rule == "plain" else rule if rule in (known.OBJECT, known.POOL) else known.FOREIGN

    def is_handles(self, value: Any) -> bool:
        parts = value if isinstance(value, list | tuple) and value else [value]
        return all(self.own_kind(part) == known.HANDLE for part in parts)

    def unseen(self, value: Any, given: Feed) -> Feed:
        """That of a value which came by a road that we did not see. Code and our own objects speak for themselves."""
        is_plain = self.own_kind(value) or self.is_handles(value) or isinstance(value, ModuleType | FunctionType | type)
        return self.feed_of(value) | (NOTHING if is_plain else given)

    def feed_of(self, value: Any) -> Feed:
        """That of a real value, as if no result fed it."""
        if isinstance(value, known.SCALARS):
            return one(PLAIN, value if type(value) is str else None)
        if id(value) not in self._known:
            self._known[id(value)] = (value, _code(value) or self._data(value))
        return self._known[id(value)][1]

    def _data(self, value: Any) -> Feed:
        found, box = set(LITERAL | self.listing(value)), object()
        for part in parts_of(value, self):
            if code := _code(part):
                found.update(map(loose, code))
            elif isinstance(part, type) and part is value:
                found |= one(KIND, known.CLASS)
            elif not isinstance(part, (type, *_WRAPPERS)) and (kind := self.kind_of(part)) != known.HANDLE:
                found |= one(KIND, kind)
                if kind in (known.DATA, known.OBJECT):
                    found |= one(SOME, self.boxes.setdefault(id(part), (part, box))[1])
        return frozenset(found)


_WRAPPERS = (MethodType, functools.partial, staticmethod, classmethod, property, functools.cached_property)
_modules: dict[int, Scope] = {}


def module(values: dict[str, Any]) -> Scope:
    return _modules.setdefault(id(values), Scope(values=values))


def _code(value: Any) -> Feed:
    if type(value) is FunctionType:
        recorded = getattr(vars(value).get("_axon"), "decorator", "")
        function = vars(value)["__wrapped__"] if recorded and is_library(value.__code__.co_filename) else value
        if function is not value or not is_library(value.__code__.co_filename):
            return one(CODE, definition_of(function)._replace(recorded=recorded * (function is not value)))
    is_builtin = inspect.isbuiltin(value) and isinstance(value.__self__, ModuleType | None)
    is_class = isinstance(value, type) and not is_users(value)
    return one(CODE, value) if is_builtin or is_class or isinstance(value, ModuleType | FunctionType) else NOTHING


def definition_of(function: Any) -> Def:
    if type(function) is not FunctionType or is_library(function.__code__.co_filename):
        return Def(getattr(function, "__name__", ""), None, Scope())
    node, scope, cells = source_of(function.__code__).function, module(function.__globals__), {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it is not assigned yet
            cells[name] = cell.cell_contents
    return Def(function.__name__, node, Scope(scope, cells, values=cells) if cells else scope)


def is_users(code: Any) -> bool:
    """Of a class or a module."""
    found = code if isinstance(code, ModuleType) else sys.modules.get(code.__module__)
    file = vars(found).get("__file__") if found else None
    return not is_library(file) if file else found is None or found.__name__ == "__main__"


def _is_written(name: str, member: Any) -> bool:
    """Whether the user wrote a class's member, and not a library such as pydantic."""
    return not name.startswith(("_", "model_")) or any(getattr(code.what, "node", None) for code in _code(member))


def parts_of(value: Any, context: Context) -> list[Any]:
    """An object and those that it holds, apart from numbers and texts. None of the user's code runs."""
    queue, found = [value], {}
    for part in queue:
        if not isinstance(part, known.SCALARS) and id(part) not in found:
            found[id(part)] = part
            if isinstance(part, list | tuple | set | frozenset | dict):
                queue += part.values() if isinstance(part, dict) else part
            elif isinstance(part, type) and is_users(part):
                queue += [*part.__bases__, *(one for name, one in vars(part).items() if _is_written(name, one))]
            elif isinstance(part, _WRAPPERS):
                queue += (
                    getattr(part, at, None) for at in ("__func__", "__self__", "func", "fget", "args", "keywords")
                )
            elif is_users(type(part)) and not context.own_kind(part):
                queue += [type(part), *getattr(part, "__dict__", {}).values()]
    return list(found.values())
