"""The user's frames on this thread's stack, and which turn each of their loops is in."""

from __future__ import annotations

import ast
import asyncio
import inspect
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from axon_nb.dataflow.events import UNKNOWN, Logs
from axon_nb.dataflow.names import Names, bound_in, turn_names
from axon_nb.dataflow.source import OUR_FOLDER, Site, called, is_library, source_of

_TASK = asyncio.events.Handle._run.__code__  # what lies below it on the stack did not call what lies above


@dataclass(eq=False)
class Activation:
    """One call of a plain function."""

    frame: FrameType | None = None
    began: int = 0  # after this time
    logs: Logs = field(default_factory=dict)
    turns: dict[Any, tuple[list[Any], int]] = field(default_factory=dict)  # by loop: its variables, and when it began
    seen: int = 0
    known: tuple[Any, Any] = (None, None)  # what all the turns of its running loop come to
    inner: Activation | None = None  # the last one that it made


class Level:
    """One function or module on the stack, with the frames of its comprehensions."""

    activation: Activation | None = None  # None if we cannot tell its own events from those of its like

    def __init__(self, frame: FrameType, site: Site | None, is_next: bool) -> None:
        self.frames, self.site = [frame], site  # no site if its source is missing
        self.node, self.owner, _, self.loops, _ = site or Site(None, None, None, (), False)
        self.is_next = is_next  # no library lies between it and what it called

    @property
    def name(self) -> str:
        return self.frames[-1].f_code.co_name.replace("<cell line", "<module>").partition(":")[0]

    @property
    def is_part(self) -> bool:
        """Whether its frames are so far only those of a comprehension, or of a class's body."""
        return self.name not in ("<module>", getattr(self.owner, "name", "<lambda>"))

    def calls(self, name: str) -> bool:
        return self.is_next and name in (called(self.node), getattr(self.node, "attr", None))

    def value_of(self, name: str, loop: Any = None) -> Any:
        """Unknown where a comprehension inside the loop hides it."""
        inner = self.loops[self.loops.index(loop) + 1 :] if loop else self.loops
        if inner and name in bound_in(one.target for one in inner if isinstance(one, ast.comprehension)):
            return UNKNOWN
        tables = [locals_of(frame) for frame in self.frames] + [self.frames[0].f_globals] * (self.name == "<module>")
        return next((table[name] for table in tables if name in table), UNKNOWN)


def locals_of(frame: FrameType) -> Any:
    """Before Python 3.13, a look leaves a copy in the frame, which would keep a deleted variable's object alive."""
    values, code, node = frame.f_locals, frame.f_code, source_of(frame.f_code).function
    if type(values) is not dict or not code.co_flags & inspect.CO_OPTIMIZED:
        return values
    copy = dict(values)
    if frame.f_trace is None and {"locals", "vars", "exec"}.isdisjoint(Names(node).free if node else code.co_names):
        values.clear()
    return copy


def walk(frame: FrameType | None, root: CodeType | None) -> tuple[list[Level], list[Level]]:
    """From the outermost, down to a module or to `root`: the levels of this task, and those that run its loop."""
    levels: list[Level] = []
    is_next, in_task = True, None
    while frame is not None:
        code, inner = frame.f_code, levels[-1] if levels else None
        if is_library(code.co_filename):
            is_next = is_next and code.co_filename.startswith(OUR_FOLDER)
            in_task = len(levels) if code is _TASK and in_task is None else in_task
        else:
            site = source_of(code).site(frame.f_lasti)
            if site and inner and inner.site and inner.owner is site.owner and inner.is_part and not inner.site.is_lazy:
                inner.frames.append(frame)
            else:
                levels.append(Level(frame, site, is_next))
            if code is root or (site and levels[-1].name == "<module>"):
                break
            is_next = True
        frame = frame.f_back
    # Code without source that only started a library, as `python -c` may, is no more the user's than that library is.
    known = max((number for number, level in enumerate(levels, 1) if level.site), default=0)
    if 0 < known < len(levels) and not levels[known].is_next:
        del levels[known:]
    return levels[:in_task][::-1], [] if in_task is None else levels[in_task:][::-1]


def activate(levels: list[Level], above: Activation) -> None:
    """Tell each level which call of its function it is. A generator comes and goes, so it is never told."""
    owners = [level.owner for level in levels]
    for level in levels:
        is_generator = level.frames[-1].f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR)
        if level.site and not (level.is_part or is_generator) and owners.count(level.owner) == 1:
            if above.inner is None or above.inner.frame is not level.frames[-1]:
                above.inner = Activation(level.frames[-1], max(above.began, above.seen + 1))
            above = level.activation = above.inner
            # Nothing is traced, so a new turn shows only in its variables. It began after the last event.
            for loop in level.loops:
                values = [level.value_of(name, loop) for name in turn_names(loop)]
                before, since = above.turns.get(loop, (values, 0))
                pairs = [(a, b) for a, b in zip(values, before, strict=True) if a is not UNKNOWN and b is not UNKNOWN]
                above.turns[loop] = (values, above.seen + 1 if any(a is not b for a, b in pairs) else since)
