"""The user's functions as a grid's columns and as its total. Their parameters name what they are given."""

from __future__ import annotations

import inspect
from collections.abc import Collection
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.language.printer import is_name
from axon_nb.records import digest
from axon_nb.runtime import functions
from axon_nb.runtime.functions import Function


def recorded(target: Any, grid: str) -> Function:
    """A plain function is known by its code, so that it hides no tool of its name, and no other grid's function."""
    if not inspect.isfunction(target):
        raise AxonError(f"Expected a function, not {target!r}. Wrap it in a def whose parameters name columns.")
    if known := functions.of(target):
        return known
    function = Function(target, name=target.__name__ if is_name(target.__name__) else "function")
    function.address += f" {digest(grid + function.fingerprint())[:8]}"
    functions.by_address[function.address] = function
    return function


def applied(target: Any, grid: str) -> tuple[str, Function]:
    """With the name by which a flow finds it."""
    function = recorded(target, grid)
    if functions.of(target) and functions.by_name.get(function.name) is function and is_name(function.name):
        return function.name, function
    name = f"{function.name if is_name(function.name) else 'function'}_{digest(function.fingerprint())[:6]}"
    functions.by_name[name] = function
    return name, function


def filled(function: Function, names: Collection[str]) -> tuple[str, ...]:
    """Its parameters that need a value or name one. The others keep their defaults."""
    return tuple(name for name in function.signature.parameters if name in names or name in function.signature.required)


def by_position(function: Function, names: Collection[str]) -> tuple[str, ...]:
    """The same, as a step applies it."""
    wanted = filled(function, names)
    keywords = [name for name in wanted if function.full.parameters[name].kind is inspect.Parameter.KEYWORD_ONLY]
    if keywords or wanted != function.signature.parameters[: len(wanted)]:
        raise AxonError(f"{function} is given its columns by position. Put {', '.join(wanted)} first, before any *.")
    return wanted
