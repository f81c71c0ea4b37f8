"""Output that has a text and an HTML form, and the progress of a run."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from IPython.display import display

from axon_nb.display import PLAIN
from axon_nb.records import shorten
from axon_nb.results.outputs import Output
from axon_nb.runtime.engine import Engine
from axon_nb.storage.rows import NodeRow, Row


class Shown:
    """Several things as one output. A string is shown as text."""

    def __init__(self, *parts: Any) -> None:
        self._parts = [part for part in parts if part is not None and part != ""]

    def __repr__(self) -> str:
        return "\n".join(map(str, self._parts))

    def _repr_html_(self) -> str:
        return "".join(
            part._repr_html_()
            if hasattr(part, "_repr_html_")
            else f'<div {PLAIN} style="white-space:pre-wrap">{escape(part)}</div>'
            for part in self._parts
        )


class Folded:
    """HTML behind a summary line. Its text form is `text`, or else the summary."""

    def __init__(self, summary: str, html: str, *, text: str = "", open: bool = False) -> None:
        self._summary, self._html, self._text, self._open = summary, html, text, open

    def __repr__(self) -> str:
        return self._text or self._summary

    def _repr_html_(self) -> str:
        summary = f'<summary style="cursor:pointer;opacity:.75">{escape(self._summary)}</summary>'
        return f"<details {PLAIN}{' open' if self._open else ''}>{summary}{self._html}</details>"


def show(*parts: Any) -> None:
    display(Shown(*parts))  # type: ignore[no-untyped-call]


class Progress:
    """One output that names the running steps, and that `finish` replaces with the result."""

    def __init__(self, engine: Engine, live: bool) -> None:
        self._engine, self._started = engine, time.monotonic()
        self._running: dict[str, NodeRow] = {}
        self._done, self._streamed = 0, ""
        self._stop = threading.Event()
        self._handle = display(Shown("Running…"), display_id=True) if live else None  # type: ignore[no-untyped-call]
        self._ticker = threading.Thread(target=self._tick, daemon=True)
        if live:
            engine.ledger.listeners.append(self._note)
            engine.resources.on_text.append(self._hear)
            self._ticker.start()

    def _note(self, rows: Sequence[Row]) -> None:
        node = rows[-1]
        if type(node) is NodeRow and self._engine.ledger.runs[node.run].writer == self._engine.ledger.writer:
            if node.ended:
                self._running.pop(node.id, None)
                self._done += bool(node.judgment and node.kind not in ("loop", "branch"))
                self._streamed = ""
            else:
                self._running[node.id] = node

    def _hear(self, node: str, text: str) -> None:
        self._streamed = (self._streamed + text)[-2000:]

    def _tick(self) -> None:
        while self._handle and not self._stop.wait(0.25):
            nodes = list(self._running.copy().values())
            parents = {node.parent for node in nodes}
            names = shorten(", ".join(node.slot.replace("/", " › ") for node in nodes if node.id not in parents), 120)
            elapsed = time.monotonic() - self._started
            self._handle.update(Shown(f"Running {names}… {self._done} done, {elapsed:.0f} s", self._streamed))

    def keep_current(self, parts: Callable[[], Sequence[Any]]) -> None:
        """After `finish`: show these parts anew whenever a status changes."""

        def draw() -> dict[str, str]:
            shown = Shown(*parts())
            return {"text/plain": repr(shown), "text/html": shown._repr_html_()}

        if self._handle:
            Output(self._engine.ledger, self._handle, draw)

    def finish(self, *parts: Any) -> None:
        if not self._handle:
            if parts:
                show(*parts)
            return
        self._stop.set()
        self._ticker.join()
        self._engine.ledger.listeners.remove(self._note)
        self._engine.resources.on_text.remove(self._hear)
        self._handle.update(Shown(*parts))
