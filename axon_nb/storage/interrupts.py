"""Ctrl-C waits while a lock is held or the file is attached, and is raised where that leaves nothing half done."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class _Guard:
    """The signal handler while interrupts wait."""

    def __init__(self, usual: Callable[[int, FrameType | None], Any]) -> None:
        self.usual = usual
        self.waiting = False
        self.stop: Callable[[], object] | None = None  # set while work runs that an interrupt may end

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self.waiting or self.stop:  # a second one does not wait
            stop, self.stop, self.waiting = self.stop, None, False
            if stop:
                stop()
            self.usual(number, frame)
        else:
            self.waiting = True


def _handler() -> Any:
    # Only the main thread is ever interrupted.
    return signal.getsignal(signal.SIGINT) if threading.current_thread() is threading.main_thread() else None


@contextmanager
def deferred() -> Iterator[None]:
    usual = _handler()
    if not callable(usual) or isinstance(usual, _Guard):
        yield
        return
    guard = _Guard(usual)
    try:
        signal.signal(signal.SIGINT, guard)
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if guard.waiting:
            usual(signal.SIGINT, None)


def check() -> None:
    """A safe place in long work: raise the interrupt that waits."""
    if isinstance(guard := _handler(), _Guard) and guard.waiting:
        guard(signal.SIGINT, None)


@contextmanager
def allowed(stop: Callable[[], object]) -> Iterator[None]:
    """For long work that can end anywhere. `stop` is called before the interrupt is raised."""
    if not isinstance(guard := _handler(), _Guard):
        yield
        return
    try:
        guard.stop = stop
        check()
        yield
    finally:
        guard.stop = None
