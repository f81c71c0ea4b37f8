"""Cell outputs that are drawn again when what they say changes, so that a saved notebook shows no old value as new."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from IPython.core.getipython import get_ipython

from axon_nb.errors import StoreError
from axon_nb.runtime.engine import Engine

KEPT = 200  # the latest; a kernel is not told when an output is cleared

Bundle = dict[str, str]  # by MIME type


class Output:
    def __init__(self, engine: Engine, handle: Any, draw: Callable[[], Bundle]) -> None:
        """`handle` shows what `draw` gives now."""
        self._engine, self._handle, self._draw = engine, handle, draw
        self._seen, self._drawn = self._signature(), draw()
        with _lock:
            _outputs.append(self)
        if (shell := get_ipython()) is not None:
            shell.events.register("post_run_cell", catch_up)  # a second time does nothing

    def _signature(self) -> object:
        ledger = self._engine.ledger
        with ledger.lock:
            return (
                ledger.state.changes,
                len(ledger.state.successor),
                len(ledger.state.active),
                len(ledger.standing.now.flagged),
            )

    def redraw(self) -> None:
        with _lock:
            self._seen, drawn = self._signature(), self._draw()
            if drawn != self._drawn:
                self._drawn = drawn
                self._handle.update(drawn, raw=True)

    def catch_up(self) -> None:
        with suppress(StoreError):  # its run was pruned
            if not self._engine.closed and self._seen != self._signature():
                self.redraw()


_outputs: deque[Output] = deque(maxlen=KEPT)
_lock = threading.RLock()


def catch_up(_: object = None) -> None:
    """After each cell, and whenever an explorer has news."""
    with _lock:
        for output in _outputs:
            output.catch_up()
