"""Cell outputs that are drawn again when what they say changes, so that a saved notebook shows no old value as new."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from axon_nb.errors import StoreError
from axon_nb.storage.ledger import Ledger

KEPT = 200  # the latest; a kernel is not told when an output is cleared
OUT_OF_DATE = "OUT OF DATE. This has changed since it was printed: run the cell again."

Bundle = dict[str, str]  # by MIME type


class Output:
    def __init__(self, ledger: Ledger, handle: Any, draw: Callable[[], Bundle]) -> None:
        """`handle` shows what `draw` gives now."""
        from IPython.core.getipython import get_ipython

        self._ledger, self._handle, self._draw = ledger, handle, draw
        self._seen, self._drawn = self._signature(), draw()
        with _lock:
            _outputs.append(self)
        if (shell := get_ipython()) is not None:
            shell.events.register("post_run_cell", catch_up)  # a second time does nothing

    def _signature(self) -> object:
        ledger = self._ledger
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
        with suppress(StoreError):  # its run was pruned, or its store closed
            if self._seen != self._signature():
                self.redraw()


_outputs: deque[Output] = deque(maxlen=KEPT)
_lock = threading.RLock()


def catch_up(_: object = None) -> None:
    """After each cell, and whenever an explorer has news."""
    with _lock:
        for output in _outputs:
            output.catch_up()


def show_marked(thing: Any, ledger: Ledger) -> None:
    """Display something that names statuses. What it said stays, under a warning for as long as that is untrue."""
    from IPython.display import DisplayHandle

    text, html = repr(thing), thing._repr_html_()

    def bundle(*, true: bool) -> Bundle:
        if true:
            return {"text/plain": text, "text/html": html}
        faded = f'<p><b>{OUT_OF_DATE}</b></p><div style="opacity:.6">{html}</div>'
        return {"text/plain": f"{OUT_OF_DATE}\n{text}", "text/html": faded}

    handle = DisplayHandle()  # type: ignore[no-untyped-call]
    handle.display(bundle(true=True), raw=True)  # type: ignore[no-untyped-call]
    Output(ledger, handle, lambda: bundle(true=repr(thing) == text))
