"""Work on other threads that an interrupt can walk away from."""

import asyncio
import contextvars
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")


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


def result(future: "Future[T]") -> T:
    # Short waits, because a long one cannot be interrupted on every platform.
    while not wait([future], timeout=0.1).done:
        pass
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
    """Run a coroutine to its end from plain code, also under Jupyter's running loop."""
    cancel: list[Callable[[], object]] = []

    async def main() -> T:
        task, loop = asyncio.ensure_future(coroutine), asyncio.get_running_loop()
        cancel.append(lambda: loop.call_soon_threadsafe(task.cancel))
        return await task

    future = spawn(lambda: asyncio.run(main()))
    try:
        return result(future)
    finally:
        if cancel and not future.done():
            cancel[0]()
