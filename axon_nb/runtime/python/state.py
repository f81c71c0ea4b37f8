"""Whether what a function was given, and the globals that it reads, are still as they were."""

from __future__ import annotations

import ast
import inspect
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from axon_nb.dataflow.context import definition_of, is_users
from axon_nb.dataflow.exact import members_of
from axon_nb.dataflow.names import Names
from axon_nb.dataflow.stack import is_library
from axon_nb.records import digest
from axon_nb.runtime import functions
from axon_nb.runtime.python.grounds import HANDLES, own_kind
from axon_nb.values import codec, tables

_CODE = (FunctionType, MethodType, partial, type, ModuleType)


def _has_state(cls: type) -> bool:
    """A library's object, such as a client, changes with every use, and that says nothing."""
    if cls is SimpleNamespace or is_users(cls):
        return True
    return any(functions.of(member) for kind in cls.__mro__ for member in vars(kind).values())


def holds_twice(value: Any) -> bool:
    """Whether one list or mapping stands at two places in it. The store would give back two."""
    queue, opened = [value], set()
    for part in queue:
        if id(part) in opened and isinstance(part, list | dict):
            return True
        if id(part) not in opened and not isinstance(part, HANDLES):
            opened.add(id(part))
            queue += (members_of(part) or {}).values()
    return False


def _inner(part: Any) -> list[Any] | None:
    if isinstance(part, (*HANDLES, *_CODE)) or tables.is_table(part):
        return None
    if isinstance(part, set | frozenset):
        return sorted(part, key=codec.encode)
    members = members_of(list(part) if type(part).__name__ == "deque" else part)
    if members is None and _has_state(type(part)):
        slots = [name for kind in type(part).__mro__ for name in vars(kind).get("__slots__", ())]
        members = {name: getattr(part, name, None) for name in slots} | getattr(part, "__dict__", {})
    return None if members is None else [*members, *members.values()]


def state_of(value: Any) -> str:
    """A digest that changes when the user's code changes an object, or something that it holds."""
    marks, queue, opened = [], [value], set()
    for part in queue:
        inner = None if part is None or isinstance(part, str | int | float) else _inner(part)
        if inner is not None:
            marks.append(str(len(inner)))
            queue += [] if id(part) in opened else inner
            opened.add(id(part))
        elif type(part).__name__ == "ndarray":
            marks.append(digest(part.tobytes()))
        else:
            text = codec.encode(part)
            marks.append(type(part).__name__ if codec.OPAQUE in text and not tables.is_table(part) else text)
    return digest("\0".join(marks))


def _mentioned(code: CodeType) -> set[str]:
    inner = [_mentioned(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(code.co_freevars, *inner)


@lru_cache(maxsize=4096)
def _names_read(code: CodeType, node: Any) -> frozenset[str]:
    """A list to which it only appends, or a count to which it only adds, is not read."""
    if node is None:
        return frozenset(_mentioned(code))
    names = [one for one in ast.walk(node) if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Load)]
    return frozenset(one.id for one in names if not _is_appended_to(one)) & Names(node).free


def _is_appended_to(name: Any) -> bool:
    return getattr(name.parent, "attr", "") == "append" and isinstance(name.parent.parent.parent, ast.Expr)


def variables_of(function: Any) -> dict[str, Any]:
    """The globals and closed-over variables that it reads, also through the user's functions and classes."""
    found: dict[str, Any] = {}
    queue, seen = [function], set()
    for code in queue:
        if id(code) in seen:
            continue
        seen.add(id(code))
        if isinstance(code, type):
            queue += [member for kind in code.__mro__ if is_users(kind) for member in vars(kind).values()]
        elif type(code) is FunctionType and is_library(code.__code__.co_filename):
            queue += filter(None, [vars(code).get("__wrapped__")])
        elif type(code) is not FunctionType:
            inner = (inspect.getattr_static(code, name, None) for name in ("__wrapped__", "func", "__func__", "fget"))
            queue += [one.__get__(code) if inspect.ismemberdescriptor(one) else one for one in inner if one is not None]
        else:
            definition = definition_of(code)
            for name in sorted(_names_read(code.__code__, definition.node)):
                values = definition.scope.variable(name)[0].values or {}
                if name in values and not isinstance(value := values[name], ModuleType):
                    found[f"{code.__name__}.{name}"] = value
                    queue.append(value if callable(value) else type(value))
                elif name in values and is_users(value):
                    own = {key: vars(value)[key] for key in _mentioned(code.__code__) if key in vars(value)}
                    found |= {f"{name}.{key}": item for key, item in own.items()}
                    queue += filter(callable, own.values())
    return found


def states_of_variables(function: Any) -> dict[str, str]:
    """Of those that hold data."""
    data = {name: one for name, one in variables_of(function).items() if not isinstance(one, _CODE)}
    return {name: state_of(one) for name, one in data.items() if isinstance(one, HANDLES) or not own_kind(one)}
