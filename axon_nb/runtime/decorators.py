"""`@tool` and `@agentic_function`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar, cast, overload

from axon_nb.dataflow.caller import Written, may_change_arguments
from axon_nb.dataflow.events import Event
from axon_nb.dataflow.terms import UNKNOWN
from axon_nb.errors import AxonError, Insufficient
from axon_nb.runtime import launch
from axon_nb.runtime.engine import active_engine
from axon_nb.runtime.functions import RUNTIME, Function
from axon_nb.runtime.python.exec import Runtime
from axon_nb.runtime.python.frames import Frame, running
from axon_nb.runtime.python.grounds import Ground, state_of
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
    def unrecorded() -> bool:
        return not function.agentic and running() is None  # a tool on its own is just a function

    @functools.wraps(body)
    def call(*args: Any, **kwargs: Any) -> Any:
        if unrecorded():
            return body(*args, **kwargs)
        with _entered(function, args, kwargs) as (frame, hand_back):
            return hand_back(frame.run())

    @functools.wraps(body)
    async def call_async(*args: Any, **kwargs: Any) -> Any:
        if unrecorded():
            return await body(*args, **kwargs)
        with _entered(function, args, kwargs) as (frame, hand_back):
            return hand_back(await frame.run_async())

    wrapper = call_async if function.is_async else call
    wrapper._axon = function  # type: ignore[union-attr]
    function.register()
    return cast(F, wrapper)


@contextmanager
def _entered(
    function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Iterator[tuple[Frame, Callable[[Traced], Any]]]:
    values = function.bind_call(args, kwargs)
    handed = values.pop(RUNTIME, None) if function.takes_runtime else None
    above = running() or (handed._frame if isinstance(handed, Runtime) and handed._frame.call.open else None)
    engine = None if above else active_engine()
    context = above.body if above else engine.python  # type: ignore[union-attr]
    caller = context.called(function.called)
    written = Written(caller, caller.arguments(len(args), list(kwargs), function.bind_call))
    with ExitStack() as stack:
        if engine:
            frame = stack.enter_context(launch.top_level_call(engine, function, values, written=written))
        else:
            frame = cast(Frame, above).child(function, values, written)
        before = state_of(frame.values) if may_change_arguments(function.body) else None
        try:
            yield frame, above.receive if above else functools.partial(_hand_out, frame)
        finally:
            traced = frame.result or Traced(None, frame.edges())
            value = traced.value if frame.result and not traced.missing else UNKNOWN
            if above:
                event = above.body.event(traced, value)
                if frame.result is None:  # it raised, and the caller can read the exception
                    above.see(traced)
            else:
                edges = NONE if traced.judgment else traced.edges
                event = Event(Ground(frame.job.ledger.address, traced.judgment, edges=edges), value)
            event.about += values.values()
            event.changed = before is not None and before != state_of(frame.values)
            context.handed_out(caller, event)


def _hand_out(frame: Frame, traced: Traced) -> Any:
    """The plain value of a top-level call."""
    if traced.missing:
        raise Insufficient(f"{frame.function.name} has nothing to stand on: {traced.note.rstrip('.')}.")
    return traced.value
