"""Which Python call is running, also on the threads that it starts.

asyncio tasks inherit a context, but threads do not. So while a recorded function runs, and only then,
`Thread.start` and `ThreadPoolExecutor.submit` hand on the current call and what a rehearsal supposes.
Nothing else is handed on.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from axon_nb.dataflow.context import definition_of, loud
from axon_nb.records import on_read
from axon_nb.storage.supposition import supposed

if TYPE_CHECKING:
    from axon_nb.runtime.python.frames import Frame

current: ContextVar[Frame | None] = ContextVar("frame", default=None)

_lock = threading.Lock()
_running = 0
_originals: dict[str, Any] = {}
_installed: set[str] = set()


def _carried(work: Callable[..., Any]) -> Callable[..., Any]:
    frame, listener, supposition = current.get(), on_read.get(), supposed.get()
    if frame and frame.call.open and frame.function.asks is None:
        frame.body.called("")  # the thread cannot see which statement began it

    def run(*args: Any, **kwargs: Any) -> Any:
        tokens = current.set(frame), on_read.set(listener), supposed.set(supposition)
        try:
            return work(*args, **kwargs)
        finally:
            current.reset(tokens[0])
            on_read.reset(tokens[1])
            supposed.reset(tokens[2])

    return run


def _start(self: threading.Thread) -> None:
    if current.get():
        self.run = _carried(self.run)  # type: ignore[method-assign]
    _originals["start"](self)


def _submit(self: ThreadPoolExecutor, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return _originals["submit"](self, _carried(work), *args, **kwargs)


_PATCHES: tuple[tuple[type, str, Any], ...] = (
    (threading.Thread, "start", _start),
    (ThreadPoolExecutor, "submit", _submit),
)


def _install() -> None:
    for owner, name, patch in _PATCHES:
        if name not in _installed:
            _installed.add(name)
            _originals[name] = getattr(owner, name)
            setattr(owner, name, patch)


def _uninstall() -> None:
    for owner, name, patch in _PATCHES:
        if getattr(owner, name) is patch:  # unless someone has wrapped ours since
            setattr(owner, name, _originals[name])
            _installed.discard(name)


@contextmanager
def apart() -> Iterator[None]:
    """What runs in here is no part of the recorded call around it."""
    tokens = current.set(None), on_read.set(None)
    try:
        yield
    finally:
        current.reset(tokens[0])
        on_read.reset(tokens[1])


class Inside:
    """Makes a frame the current one."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    def __enter__(self) -> None:
        global _running
        self._tokens = current.set(self._frame), on_read.set(self._frame.read)
        with _lock:
            _running += 1
            if _running == 1:
                _install()

    def __exit__(self, failure: object, *_: object) -> None:
        global _running
        if failure and self._frame.function.asks is None:  # we will not learn what it changed before it raised
            loud.add(definition_of(self._frame.function.body).node)
        with _lock:
            _running -= 1
            if not _running:
                _uninstall()
        current.reset(self._tokens[0])
        on_read.reset(self._tokens[1])
