"""`@tool` and `@agentic_function`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast, overload

from axon_nb.dataflow.caller import Caller
from axon_nb.dataflow.feeds import NOTHING, UNKNOWN, Event, Feed
from axon_nb.errors import AxonError, Insufficient
from axon_nb.runtime import launch
from axon_nb.runtime.engine import active_engine
from axon_nb.runtime.functions import RUNTIME, Function
from axon_nb.runtime.python import advice
from axon_nb.runtime.python.exec import Runtime
from axon_nb.runtime.python.frames import Frame, running
from axon_nb.runtime.python.grounds import Ground
from axon_nb.runtime.python.sites import Written
from axon_nb.values.traced import NONE, Traced

F = TypeVar("F", bound=Callable[..., Any])


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *, name: str | None = None, effects: bool | Sequence[str] = False, cache: bool = False
) -> Callable[[F], F]: ...
def tool(
    function: F | None = None, /, *, name: str | None = None, effects: bool | Sequence[str] = False, cache: bool = False
) -> F | Callable[[F], F]:
    """Let flows call a function by its name, with `apply:` or `use`.

    It runs every time, unless `cache=True`. One with `effects` is not called again in a repair without consent.
    """

    def decorate(body: F) -> F:
        return _wrap(body, Function(_callable(body), name=name, effects=bool(effects), cache=cache))

    return decorate if function is None else decorate(function)


@overload
def agentic_function(function: F, /) -> F: ...
@overload
def agentic_function(*, input: Mapping[str, Mapping[str, Any]] | None = None) -> Callable[[F], F]: ...
def agentic_function(
    function: F | None = None, /, *, input: Mapping[str, Mapping[str, Any]] | None = None
) -> F | Callable[[F], F]:
    """Record each call of a function, and fill in its `runtime` parameter.

    Its docstring is the instruction for each `runtime.exec`. `input` describes its parameters to a model
    that may choose to call it.
    """

    def decorate(body: F) -> F:
        return _wrap(body, Function(_callable(body), agentic=True, inputs=input))

    return decorate if function is None else decorate(function)


def _callable(body: Any) -> Callable[..., Any]:
    if not callable(body) or isinstance(body, classmethod | staticmethod):
        raise AxonError(
            f"Expected a function, not {body!r}. Put the decorator right above `def`, with options by name."
        )
    return cast(Callable[..., Any], body)


def _wrap(body: F, function: Function) -> F:
    @functools.wraps(body)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not (function.agentic or running()):  # a tool on its own is just a function
            return body(*args, **kwargs)
        with Invocation(function, args, kwargs) as invocation:
            return invocation.hand_back(invocation.frame.run())

    @functools.wraps(body)
    async def call_async(*args: Any, **kwargs: Any) -> Any:
        if not (function.agentic or running()):
            return await body(*args, **kwargs)
        with Invocation(function, args, kwargs) as invocation:
            return invocation.hand_back(await invocation.frame.run_async())

    wrapper = call_async if function.is_async else call
    wrapper._axon = function  # type: ignore[union-attr]
    function.register()
    return cast(F, wrapper)


def _argument(caller: Caller, function: Function, count: int, name: str) -> Feed:
    """Where the source shows another number of arguments than there are, any of them may be this one."""
    feed = NOTHING
    for call in caller.calls:
        try:
            is_plain = len(call.arguments) == count and not call.rest
            feed |= function.bind_call(call.arguments, dict(call.keywords))[name] if is_plain else call.all()
        except (TypeError, KeyError):
            feed |= call.all()
    return feed


class Invocation:
    """Python calls a decorated function: from inside another, or as a run of its own."""

    def __init__(self, function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self._values = values = function.bind_call(args, kwargs)
        handed = values.pop(RUNTIME, None) if function.takes_runtime else None
        above = running() or (handed._frame if isinstance(handed, Runtime) and handed._frame.call.open else None)
        self._above = above
        within = above or active_engine()
        self._caller = caller = (within.body if isinstance(within, Frame) else within.python).called(function.called)
        written = Written(caller, functools.partial(_argument, caller, function, len(args)))
        if len(values) < len(function.signature.parameters) or function.signature.open:
            caller.chosen = NOTHING.union(*(call.rest for call in caller.calls if call.node))
        if isinstance(within, Frame):
            self.frame = within.child(function, values, written)
        else:
            self._top = within.python
            self._run = launch.top_level_call(within, function, values, written=written)
            self.frame = self._run.__enter__()

    def __enter__(self) -> Invocation:
        return self

    def hand_back(self, traced: Traced) -> Any:
        if self._above:
            return self._above.receive(traced)
        if traced.missing:
            said = f"{self.frame.function.name} has nothing to stand on: {traced.note.rstrip('.')}."
            raise Insufficient(advice.given(self._top, self._caller, self.frame, self._values, said))
        return traced.value

    def __exit__(self, *failure: Any) -> None:
        frame, above = self.frame, self._above
        traced = frame.result or Traced(None, frame.edges())
        value = traced.value if frame.result and not traced.missing else UNKNOWN
        if above:
            event = above.body.event(traced._replace(items=None) if traced.items else traced, value)
            if frame.result is None:  # it raised, and the caller can read the exception
                above.see(traced)
        else:
            edges = NONE if traced.judgment else traced.edges
            event = Event(Ground(traced.judgment, edges=edges), value)
        try:
            self._caller.note(event)
        finally:
            if not above:
                self._run.__exit__(*failure)
