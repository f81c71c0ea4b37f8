"""Waiting for a coroutine from ordinary code, whether or not that code's thread has a running event loop."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

T = TypeVar("T")

POLL = 0.1  # seconds; a wait without a limit cannot be interrupted on Windows

_loops: dict[tuple[int, int], asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()
_thread = threading.local()


def wait(start: Callable[[Callable[[str], None]], Awaitable[T]], on_text: Callable[[str], None] | None = None) -> T:
    """Await `start(emit)` on a background loop. An interrupt cancels it.

    What it passes to `emit` reaches `on_text` on the calling thread, where a notebook expects output.
    """
    pieces: SimpleQueue[str | None] = SimpleQueue()
    raised: list[BaseException] = []

    async def run() -> T:
        try:
            return await start(pieces.put)
        except BaseException as error:
            # Carried past asyncio, which would copy a TimeoutError and stop the shared loop for a SystemExit.
            raised.append(error)
            raise asyncio.CancelledError from None

    future = asyncio.run_coroutine_threadsafe(run(), _loop())
    future.add_done_callback(lambda _: pieces.put(None))
    try:
        while True:
            piece: str | None = ""
            with suppress(Empty):
                piece = pieces.get(timeout=POLL)
            if piece is None:
                break
            if piece and on_text:
                on_text(piece)
    finally:
        future.cancel()
    if raised:
        raise raised[0]
    return future.result()


def _loop() -> asyncio.AbstractEventLoop:
    """A loop that lasts, because an async client belongs to the loop that first used it.

    A coroutine that itself asks a model blocks its loop, so it gets the next one down. A fork gets new ones.
    """
    depth = getattr(_thread, "depth", 0)
    key = (os.getpid(), depth)
    with _starting:
        if key not in _loops:
            loop = _loops[key] = asyncio.new_event_loop()
            threading.Thread(target=_serve, args=(loop, depth + 1), name="axon-models", daemon=True).start()
        return _loops[key]


def _serve(loop: asyncio.AbstractEventLoop, depth: int) -> None:
    _thread.depth = depth
    loop.run_forever()
