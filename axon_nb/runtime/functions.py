"""What is known of a Python function that flows may apply."""

from __future__ import annotations

import ast
import builtins
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from types import CodeType
from typing import Any

from axon_nb.dataflow.context import definition_of
from axon_nb.dataflow.feeds import CODE, Feed, Scope, Variable, one
from axon_nb.dataflow.names import Names, own_nodes
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.language import Signature
from axon_nb.records import digest
from axon_nb.values import codec

RUNTIME = "runtime"

# The latest definition of a name wins, as with cells.
by_name: dict[str, Function] = {}
by_address: dict[str, Function] = {}

_P = inspect.Parameter
_SIMPLE = (
    ast.Name,
    ast.Constant,
    ast.List,
    ast.JoinedStr,
    ast.FormattedValue,
    ast.keyword,
    ast.Load,
    ast.Expr,
    ast.Await,
)


class Function:
    """Arguments travel as one mapping. The elements of `*args` are named `*0`, `*1` and so on."""

    _feed: Feed | None = None

    def __init__(
        self,
        body: Callable[..., Any],
        *,
        agentic: bool = False,
        name: str | None = None,
        effects: bool = False,
        cache: bool = False,
        inputs: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.body, self.agentic, self.effects, self.cache, self.inputs = body, agentic, effects, cache, inputs or {}
        self.name: str = name or getattr(body, "__name__", type(body).__name__)
        self.called: str = getattr(body, "__name__", self.name)  # in Python
        self.address = f"{getattr(body, '__module__', '')}:{getattr(body, '__qualname__', self.name)}"
        self.instruction = inspect.cleandoc(body.__doc__ or "")
        self.is_async = inspect.iscoroutinefunction(body)
        self.full = _signature_of(body)
        self.takes_runtime = agentic and RUNTIME in self.full.parameters
        own = [p for p in self.full.parameters.values() if not (agentic and p.name == RUNTIME)]
        self._own = self.full.replace(parameters=own)
        named = [p for p in own if p.kind not in (_P.VAR_POSITIONAL, _P.VAR_KEYWORD)]
        needed = tuple(p.name for p in named if p.default is _P.empty)
        self.signature = Signature(tuple(p.name for p in named), needed, len(named) < len(own))
        self._by_keyword = all(p.kind not in (_P.POSITIONAL_ONLY, _P.VAR_POSITIONAL) for p in own)
        # How many positional arguments bind without the general machinery, which is slow.
        leading = takewhile(lambda p: p.kind is _P.POSITIONAL_OR_KEYWORD and p in own, self.full.parameters.values())
        self._simple = range(len(needed), len(list(leading)) + 1)
        if any(p.kind is _P.KEYWORD_ONLY and p.name in needed for p in own):
            self._simple = range(0)
        if inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body):
            raise AxonError(f"{self.name} is a generator, whose work happens after it has returned. Return a list.")
        for key in self.inputs:
            if key not in self.full.parameters:
                raise AxonError(f"{self.name} has no parameter {key!r}.{did_you_mean(key, self.full.parameters)}")

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self._own.parameters)})"

    def register(self) -> None:
        by_name[self.name] = by_address[self.address] = self

    def bind(self, positional: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """For a flow's call, which never passes `runtime`. Raises TypeError."""
        return self._spread(self._own.bind(*positional, **keywords).arguments)

    def bind_call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """For Python's own call. Raises TypeError."""
        if not kwargs and len(args) in self._simple:
            return dict(zip(self.signature.parameters, args, strict=False))
        if self.takes_runtime and RUNTIME not in kwargs and len(args) <= list(self.full.parameters).index(RUNTIME):
            kwargs = {**kwargs, RUNTIME: None}
        try:
            return self._spread(self.full.bind(*args, **kwargs).arguments)
        except TypeError as error:
            raise TypeError(f"{self.name}() {error}") from None

    def _spread(self, bound: Mapping[str, Any]) -> dict[str, Any]:
        spread: dict[str, Any] = {}
        for name, value in bound.items():
            kind = self.full.parameters[name].kind
            if kind is _P.VAR_POSITIONAL:
                spread |= {f"*{n}": item for n, item in enumerate(value)}
            else:
                spread |= value if kind is _P.VAR_KEYWORD else {name: value}
        return spread

    def call(self, values: dict[str, Any]) -> Any:
        if self._by_keyword:
            return self.body(**values)
        leading = [p for p in self.full.parameters.values() if p.kind in (_P.POSITIONAL_ONLY, _P.POSITIONAL_OR_KEYWORD)]
        args = [values.pop(p.name, p.default) for p in leading]
        args += [values.pop(name) for name in list(values) if name.startswith("*")]
        return self.body(*args, **values)

    @property
    def feed(self) -> Feed:
        """What Python's data flow knows of it. The variables that it closes over may have changed since last time."""
        if self._feed is None or getattr(self.body, "__closure__", None):
            self._feed = one(CODE, definition_of(self.body, "agentic_function" if self.agentic else "tool"))
        return self._feed

    @cached_property
    def asks(self) -> list[str] | None:
        """The parameters in its question, if it does nothing but ask one that has no other variable."""
        node = definition_of(self.body).node
        names = _only_asks(node) if node and self.takes_runtime else None
        if names is None or not all(name in self._own.parameters or self._is_builtin(name) for name in names):
            return None
        return [name for name in names if name in self._own.parameters]

    @cached_property
    def variable(self) -> Variable | None:
        """The one that its `def` binds, if results may have had a part in that: by a default, or by a condition."""
        _, node, scope, *_ = definition_of(self.body)
        if node is None:
            return None
        defaults = [one for one in (*node.args.defaults, *node.args.kw_defaults) if one]
        if isinstance(node.parent, ast.Module) and all(isinstance(one, ast.Constant) for one in defaults):
            return None
        return (Scope(scope), self.called) if "." in self.body.__qualname__ else scope.variable(self.called)

    def _is_builtin(self, name: str) -> bool:
        """One of Python's own classes. Any other may have been made from results."""
        return name not in self.body.__globals__ and isinstance(getattr(builtins, name, None), type)

    @cached_property
    def _code(self) -> str:
        code = getattr(inspect.unwrap(self.body), "__code__", None)
        return spell_code(code) if code else f"object {id(self.body)}"

    def fingerprint(self) -> str:
        """Tells this function from another of its name: its code, defaults and closed-over values."""
        closed = [cell.cell_contents for cell in getattr(self.body, "__closure__", None) or ()]
        # What a function changes, such as a list of its calls, is not what it is.
        constants = [value for value in closed if not isinstance(value, list | dict | set)]
        defaults = [p.default for p in self.full.parameters.values() if p.default is not _P.empty]
        return digest(f"{self.address}\0{self._code}\0{codec.encode([constants, defaults])}")


def _only_asks(function: Any) -> set[str] | None:
    """Its names, if it is a docstring and `return runtime.exec(...)`, as most are, and computes nothing."""
    inner = list(own_nodes(Names(function).body))
    kinds = [getattr(node, "attr", type(node)) for node in inner if not isinstance(node, _SIMPLE)]
    if kinds not in ([ast.Return, ast.Call, "exec"], [ast.Return, ast.Call, "async_exec"]):
        return None
    return {node.id for node in inner if isinstance(node, ast.Name)} - {RUNTIME}


def _signature_of(body: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):  # it would evaluate the annotations, whose names may be only a type checker's
        import annotationlib

        return inspect.signature(body, annotation_format=annotationlib.Format.FORWARDREF)
    return inspect.signature(body)


def spell_code(code: CodeType) -> str:
    constants = [spell_code(c) if isinstance(c, CodeType) else codec.encode(c) for c in code.co_consts]
    return f"{code.co_code.hex()} {code.co_names} {constants}"


def of(target: Any) -> Function | None:
    """The Function behind a decorated function or method."""
    found = getattr(target, "_axon", None) if inspect.isfunction(target) or inspect.ismethod(target) else None
    return found if isinstance(found, Function) else None


def signatures(namespace: Mapping[str, Any] | None = None) -> dict[str, Signature]:
    named = {name: found for name, value in (namespace or {}).items() if (found := of(value))}
    return {name: function.signature for name, function in {**by_name, **named}.items()}
