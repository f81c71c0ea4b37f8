"""Looking at the frames of threads and tasks without disturbing them."""

from __future__ import annotations

import asyncio
import gc
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

_AWAITS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def locals_of(frame: FrameType) -> Any:
    """Before Python 3.13, looking leaves a copy in the frame, which would keep a deleted variable's object alive."""
    values = frame.f_locals
    if type(values) is not dict or not frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        return values
    copy = values.copy()
    if frame.f_trace is None and sys.getrefcount(values) <= 3:  # no debugger and no `locals()` has it
        values.clear()
    return copy


def is_coroutine(code: CodeType) -> bool:
    """Whether it is that of an `async def`. A cell's statement that awaits is not."""
    return bool(code.co_flags & inspect.CO_OPTIMIZED and code.co_flags & _AWAITS)


def frames_below(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def running_frames() -> list[tuple[int, FrameType]]:
    """Early releases of Python 3.11 can deadlock if garbage is collected while the threads are listed."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        return [(thread, frame) for thread, top in sys._current_frames().items() for frame in frames_below(top)]
    finally:
        if was_on:
            gc.enable()


def this_task() -> asyncio.Task[Any] | None:
    with suppress(RuntimeError):  # no loop is running
        return asyncio.current_task()
    return None


def suspended_in(task: asyncio.Task[Any]) -> Iterator[FrameType]:
    waiting: Any = task.get_coro()
    while frame := getattr(waiting, "cr_frame", None):
        # Asking what a running one awaits can crash Python before 3.13. No thread can come between these two looks.
        if waiting.cr_running:
            return
        waiting = waiting.cr_await
        yield frame
