"""Folding soon after a person's decision, which nothing could make again if a copy of the file lacked it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from axon_nb.errors import StoreError

DECISIONS = frozenset({"withdrawn", "restored", "confirmed", "rejected", "corrected", "grounded"})
PATIENCE = 0.5  # seconds of folding that decisions in a row may wait for
SHARE = 0.2  # of the time, the part that refills it
LATER = 1.0  # seconds


class Reminder:
    """A decision is folded before its call returns. In a long loop of them or a large store, a timer does it."""

    def __init__(self, fold: Callable[[], bool]) -> None:
        """`fold` says whether it has succeeded."""
        self._fold = fold
        self._timer: threading.Timer | None = None
        self._spent, self._spent_at = 0.0, time.monotonic()

    def decided(self, *, quick: bool) -> None:
        started = time.monotonic()
        spent = max(0.0, self._spent - SHARE * (started - self._spent_at))
        if quick and spent < PATIENCE:
            folded = self._try()
            self._spent_at = time.monotonic()
            self._spent = spent + self._spent_at - started
            if folded:
                return
        if self._timer is None:
            self._start(LATER)

    def cancel(self) -> None:
        timer, self._timer = self._timer, None
        if timer:
            timer.cancel()

    def _try(self) -> bool:
        with suppress(StoreError):  # the journal has the decision, and the next use of the store reports the fault
            return self._fold()
        return False

    def _start(self, delay: float) -> None:
        timer = self._timer = threading.Timer(delay, self._ring, [delay])
        timer.daemon = True
        timer.start()

    def _ring(self, delay: float) -> None:
        if not self._try() and self._timer is threading.current_thread():
            self._start(min(2 * delay, 60))
