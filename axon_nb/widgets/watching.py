"""One listener and one thread for all the explorers of a session, so that recording pays for a flag and no more."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol
from weakref import WeakKeyDictionary

from axon_nb.errors import StoreError
from axon_nb.runtime.engine import Engine
from axon_nb.storage.rows import Row

PAUSE = 0.2  # seconds between two refreshes, at least
REST = 9  # after a refresh it rests this many times as long, which leaves a run nine tenths of the time
POLL = 1.5  # seconds between looks at what other kernels have recorded


class Watching(Protocol):
    def _catch_up(self) -> None: ...


class Watcher:
    """It lives while an explorer follows a run or is on screen. The others catch up when they come into sight."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._explorers: set[Watching] = set()
        self._changed = threading.Event()
        self._dirty = False
        self.streamed: dict[str, str] = {}  # node -> the end of its reply so far
        self.pieces = 0

    def _heard(self, rows: Sequence[Row]) -> None:
        if not self._dirty:
            self._dirty = True
            self._changed.set()

    def _streamed(self, node: str, piece: str) -> None:
        self.streamed[node] = (self.streamed.get(node, "") + piece)[-80:]
        self.pieces += 1
        self._heard(())

    def _watch(self) -> None:
        ledger = self._engine.ledger
        while self._explorers:
            if not self._changed.wait(POLL) and not any(
                ledger.runs[id].writer == ledger.writer for id in {*ledger.unfinished}
            ):
                with suppress(StoreError):
                    ledger.sync()
            self._changed.clear()
            self._dirty = False
            started = time.thread_time()
            for explorer in list(self._explorers):
                explorer._catch_up()
            if not ledger.unfinished:
                self.streamed.clear()
            time.sleep(max(PAUSE, REST * (time.thread_time() - started)))


_watchers: WeakKeyDictionary[Engine, Watcher] = WeakKeyDictionary()
_lock = threading.Lock()


def watcher_of(engine: Engine) -> Watcher | None:
    return _watchers.get(engine)


def watch(engine: Engine, explorer: Watching) -> None:
    with _lock:
        if watcher := _watchers.get(engine):
            watcher._explorers.add(explorer)
            return
        watcher = _watchers[engine] = Watcher(engine)
        watcher._explorers.add(explorer)
        engine.ledger.listeners.append(watcher._heard)
        engine.resources.on_text.append(watcher._streamed)
        threading.Thread(target=watcher._watch, name="axon-explorer", daemon=True).start()


def unwatch(engine: Engine, explorer: Watching) -> None:
    with _lock:
        if not (watcher := _watchers.get(engine)):
            return
        watcher._explorers.discard(explorer)
        if not watcher._explorers:
            del _watchers[engine]
            engine.ledger.listeners.remove(watcher._heard)
            engine.resources.on_text.remove(watcher._streamed)
            watcher._changed.set()
