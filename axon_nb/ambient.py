"""The session that a Python function is recorded in when it is called directly."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

from axon_nb.errors import AxonError

# All of these hold engines.
entered: ContextVar[tuple[Any, ...]] = ContextVar("entered", default=())  # by `with`, in this thread or task
of_notebook: list[Callable[[], Any]] = []  # it opens on first use
opened: WeakKeyDictionary[Any, threading.Thread] = WeakKeyDictionary()  # oldest first, each with who opened it
in_use: WeakKeyDictionary[Any, None] = WeakKeyDictionary()  # entered in any thread or task
default: list[Any] = []  # made because there was none, so nothing else keeps it


def enter(engine: Any) -> None:
    entered.set((*entered.get(), engine))
    in_use[engine] = None


def forget(engine: Any) -> None:
    entered.set(tuple(other for other in entered.get() if other is not engine))
    opened.pop(engine, None)
    in_use.pop(engine, None)
    default[:] = [other for other in default if other is not engine]


def current() -> Any:
    """None if no session is open."""
    for engine in reversed(entered.get()):
        if not engine.closed:
            return engine
    thread = threading.current_thread()
    free = [(engine, opener) for engine, opener in list(opened.items()) if engine not in in_use]
    if thread is not threading.main_thread():
        # A pool's worker starts with an empty context, and works for whoever is inside a `with`.
        if own := [engine for engine, opener in free if opener is thread]:
            return own[-1]
        if in_use:
            return _entered_elsewhere()
    if of_notebook:
        return of_notebook[-1]()
    if free:
        return free[-1][0]
    return _entered_elsewhere() if in_use else None


def _entered_elsewhere() -> Any:
    engines = list(in_use)
    if len({opened.get(engine) for engine in engines}) > 1:
        raise AxonError(
            "Several threads are each inside a `with Session(...)`, and this call is in none of them. "
            "Say which one it belongs to: session.run(function, {...})."
        )
    return engines[-1]
