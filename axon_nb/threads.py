"""Work on other threads that an interrupt can walk away from, and the one bridge from plain code to async."""

import asyncio
import contextvars
import gc
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

POLL = 0.1  # seconds; a wait without a limit cannot be interrupted on Windows
_COLLECT_AFTER = 20_000  # new objects

_loops: dict[tuple[int, int], asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()
_thread = threading.local()


class Permits:
    """A semaphore. That of `threading` is written in Python, and would be a twentieth of a recorded step."""

    def __init__(self, count: int) -> None:
        self._free: SimpleQueue[None] = SimpleQueue()
        for _ in range(min(count, 100_000)):
            self._free.put(None)

    def __enter__(self) -> None:
        self._free.get()

    def __exit__(self, *_: object) -> None:
        self._free.put(None)


@contextmanager
def uncollected() -> Iterator[None]:
    """Reading a large store makes a million objects and no garbage. Looking for some would double the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > 100_000:  # straight to the oldest generation, or each younger one would scan them
            gc.freeze()
            gc.unfreeze()
        if enabled:
            gc.enable()


@contextmanager
def seldom_collected() -> Iterator[None]:
    """For long work that keeps most of what it makes. At Python's pace, looking for garbage is a tenth of an update."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _COLLECT_AFTER:
        yield
        return
    gc.set_threshold(_COLLECT_AFTER, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def spawn(work: Callable[[], T]) -> "Future[T]":
    """A daemon thread, since a pool would keep the interpreter from exiting while a model is slow."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    context = contextvars.copy_context()

    def run() -> None:
        try:
            future.set_result(context.run(work))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _patience() -> float | None:
    """An interrupt only ever reaches the main thread, so the others need not wake to look for one."""
    return POLL if threading.current_thread() is threading.main_thread() else None


def finish(future: "Future[T]") -> None:
    """Wait until it is done. `futures.wait` would not wake for one that is cancelled while no worker is free."""
    done: SimpleQueue[object] = SimpleQueue()
    future.add_done_callback(done.put)
    while not future.done():
        with suppress(Empty):
            done.get(timeout=_patience())


def result(future: "Future[T]") -> T:
    finish(future)
    return future.result()


def concurrently(works: Sequence[Callable[[], T]], limit: int) -> list[T]:
    """The results in order. After a failure no more work starts, and what has started may finish."""
    waiting = deque(enumerate(works))
    results: dict[int, T] = {}
    errors: dict[int, BaseException] = {}

    def serve() -> None:
        while not errors:
            try:
                index, work = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = work()
            except BaseException as error:
                errors[index] = error

    try:
        for worker in [spawn(serve) for _ in range(min(limit, len(works)))]:
            result(worker)
    finally:
        waiting.clear()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(works))]


def complete(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a user's coroutine to its end. It may block its loop, so it gets one of its own."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        with asyncio.Runner(loop_factory=lambda: loop):  # on leaving, it winds up the tasks that are left
            loop.run_forever()

    spawn(serve)
    try:
        return wait(lambda emit: coroutine, loop=loop)
    finally:
        loop.call_soon_threadsafe(loop.stop)


def wait(
    start: Callable[[Callable[[str], None]], Awaitable[T]],
    on_text: Callable[[str], None] | None = None,
    loop: asyncio.AbstractEventLoop | None = None,
) -> T:
    """Await `start(emit)` on a background loop, also under Jupyter's running one. An interrupt cancels it.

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

    future = asyncio.run_coroutine_threadsafe(run(), loop or _lasting_loop())
    future.add_done_callback(lambda _: pieces.put(None))
    try:
        while True:
            piece: str | None = ""
            with suppress(Empty):
                piece = pieces.get(timeout=_patience())
            if piece is None:
                break
            if piece and on_text:
                on_text(piece)
    finally:
        future.cancel()
    if raised:
        raise raised[0]
    return future.result()


def _lasting_loop() -> asyncio.AbstractEventLoop:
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
