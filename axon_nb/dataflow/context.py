"""What is known of the variables: at the top level of a session, or inside one call of a recorded function."""

import builtins
import functools
import gc
import inspect
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from axon_nb.dataflow import feeds, known
from axon_nb.dataflow.feeds import CODE, DATA, HANDLE, LITERAL, NOTHING, OBJECT, Def, Feed, Scope, Variable, one
from axon_nb.dataflow.outside import Statement, Store
from axon_nb.dataflow.stack import is_library, source_of

lock = threading.RLock()
loud: set[Any] = set()  # the agentic functions of which a call may have changed what its caller sees
assigned: set[str] = set()  # the attributes in which a function has been stored, perhaps in a method's place

_HOLDERS = (list, tuple, set, frozenset, dict)
_WRAPPERS = (MethodType, functools.partial, staticmethod, classmethod, property, functools.cached_property)
_modules: dict[int, Scope] = {}


class Context:
    # The runtime fills in what it alone knows.
    own_kind: Callable[[Any], Feed]  # of one of its own objects, and else nothing
    listing: Callable[[Any], Feed]  # the sources and judgments that a value is, names or lists
    inherited: Callable[[Variable | None], Feed]  # what a variable that it did not bind rests on, or the outside
    everything: Callable[[], Feed]  # that Python was handed so far

    code: CodeType | None = None  # of the recorded function
    last: Statement | None = None  # of a cell. What happens between cells is put down to it.
    is_run = wrote = False  # it is inside one; it has given a result to other code

    def __init__(self) -> None:
        self.thread = threading.get_ident()
        self.variables: dict[Variable, Feed] = {}
        self.stores: dict[Any, Feed] = {}  # by box
        self.outside, self.handed = Store(), Store(feeds.ASSUMED)
        self.background: dict[str, Def] = {}  # the functions that other code was given, and may call at any time
        self.writers: dict[str, Statement] = {}  # the last to bind each global
        self.boxes: dict[int, Any] = {}  # of real objects
        self._known: dict[int, tuple[Any, Feed]] = {}

    def held(self, variable: Variable) -> Feed:
        """One that no statement bound is taken as it is."""
        scope, name = variable
        if variable in self.variables or scope.values is None:
            return self.variables.get(variable, NOTHING)
        if name in scope.values:
            value = scope.values[name]
            is_ours = type(value) is not FunctionType and self.own_kind(value) in (feeds.OURS, feeds.SOURCES)
            return self.feed_of(value) | (NOTHING if is_ours else self.inherited(variable))
        return self.feed_of(vars(builtins).get(name)) - LITERAL

    def later_writer(self, variable: Variable, reader: Statement) -> Statement | None:
        writer = self.writers.get(variable[1]) if variable[0].values else None
        return writer if writer and writer.cell and not reader.follows(writer) else None

    def kind_of(self, value: Any) -> Feed:
        """Nothing, for a value in which nothing can be stored."""
        if isinstance(value, known.SCALARS):
            return NOTHING
        if kind := self.own_kind(value):
            return kind - HANDLE
        rule = "plain" if isinstance(value, _HOLDERS) or is_users(type(value)) else known.rule_for(type(value))
        return {"plain": DATA, "object": OBJECT, "pool": feeds.POOL}.get(rule or "", feeds.FOREIGN)

    def code_in(self, result: Any) -> Feed:
        """The functions in it, and the methods of the user's objects."""
        queue, seen = [result], set()
        for part in queue:
            if id(part) not in seen and (isinstance(part, _HOLDERS) or is_users(type(part))):
                seen.add(id(part))
                queue += [one for one in gc.get_referents(part) if not isinstance(one, (*known.SCALARS, type))]
        codes = {part if type(part) is FunctionType else type(part) for part in queue}
        strands = NOTHING.union(*map(self.feed_of, codes))
        return feeds.used_as(feeds.SOME, (strand for strand in strands if type(strand.what) is Def))

    def is_handles(self, value: Any) -> bool:
        parts = value if isinstance(value, list | tuple) and value else [value]
        return type(value) is not str and all(self.own_kind(part) is HANDLE for part in parts)

    def unseen(self, value: Any, given: Feed) -> Feed:
        """That of a value which came by a road that we did not see. Code and our own objects speak for themselves."""
        is_plain = self.own_kind(value) or self.is_handles(value) or isinstance(value, ModuleType | FunctionType | type)
        return self.feed_of(value) | (NOTHING if is_plain else given)

    def feed_of(self, value: Any) -> Feed:
        """That of a real value, as if no result fed it."""
        if isinstance(value, known.SCALARS):
            return one(feeds.PLAIN, value if type(value) is str else None)
        if id(value) not in self._known:
            self._known[id(value)] = (value, _code(value) or self._data(value))
        return self._known[id(value)][1]

    def _data(self, value: Any) -> Feed:
        """From an object and all that it holds. None of the user's code runs."""
        found = set(LITERAL | self.listing(value) | (feeds.CLASS if isinstance(value, type) else NOTHING))
        queue, seen, box = [value], set(), object()
        for part in queue:
            if isinstance(part, known.SCALARS) or id(part) in seen:
                continue
            seen.add(id(part))
            if code := _code(part):
                found.update(map(feeds.loose, code))
            elif isinstance(part, type):
                queue += [*part.__bases__, *(one for name, one in vars(part).items() if _is_written(name, one))]
            elif isinstance(part, _WRAPPERS):
                queue += gc.get_referents(part)
            else:
                found |= (kind := self.kind_of(part))
                if kind is DATA or kind is OBJECT:
                    found |= one(feeds.SOME, self.boxes.setdefault(id(part), (part, box))[1])
                    queue += gc.get_referents(part) if isinstance(part, _HOLDERS) or is_users(type(part)) else ()
        if type(value) in _HOLDERS and not any(map(self.kind_of, gc.get_referents(value))):  # no member holds it
            return frozenset(s._replace(use=feeds.BOX) if s.use == feeds.SOME else s for s in found)
        return frozenset(found)


def module(values: dict[str, Any]) -> Scope:
    return _modules.get(id(values)) or _modules.setdefault(id(values), Scope(values=values))


def _code(value: Any) -> Feed:
    if type(value) is FunctionType and not is_library(value.__code__.co_filename):
        return one(CODE, definition_of(value))
    if type(value) is FunctionType and "_axon" in vars(value):
        return vars(value)["_axon"].feed  # type: ignore[no-any-return]
    is_builtin = inspect.isbuiltin(value) and isinstance(value.__self__, ModuleType | None)
    is_class = isinstance(value, type) and not is_users(value)
    return one(CODE, value) if is_builtin or is_class or isinstance(value, ModuleType | FunctionType) else NOTHING


def definition_of(function: Any, recorded: str = "") -> Def:
    if type(function) is not FunctionType or is_library(function.__code__.co_filename):
        return Def(getattr(function, "__name__", ""), None, Scope(), NOTHING, recorded)
    node, scope, cells = source_of(function.__code__).function, module(function.__globals__), {}
    for number, cell in enumerate(function.__closure__ or ()):
        with suppress(ValueError):  # it is not assigned yet
            cells[function.__code__.co_freevars[number]] = cell.cell_contents
    return Def(function.__name__, node, Scope(scope, cells, values=cells) if cells else scope, NOTHING, recorded)


def is_users(code: Any) -> bool:
    """Of a class or a module."""
    found = code if isinstance(code, ModuleType) else sys.modules.get(code.__module__)
    file = vars(found).get("__file__") if found else None
    return not is_library(file) if file else found is None or found.__name__ == "__main__"


def _is_written(name: str, member: Any) -> bool:
    """Whether the user wrote a class's member, and not a library such as pydantic."""
    return not name.startswith(("_", "model_")) or any(getattr(code.what, "node", None) for code in _code(member))
