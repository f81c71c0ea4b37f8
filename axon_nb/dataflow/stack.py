"""The user's frames on this thread's stack, and the syntax behind them."""

import ast
import asyncio
import inspect
import linecache
import os
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

from axon_nb.dataflow.feeds import UNKNOWN
from axon_nb.dataflow.names import Function, Names, bound_in, called, parsed

OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_INSTALLED = (OUR_FOLDER, "<frozen ", *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "scripts")))
_TASK = asyncio.events.Handle._run.__code__  # what lies below it on the stack did not call what lies above


@lru_cache(maxsize=4096)
def is_library(filename: str) -> bool:
    return filename.startswith(_INSTALLED) or "site-packages" in filename or "dist-packages" in filename


class Site(NamedTuple):
    """Where an instruction is."""

    node: Any = None
    owner: Any = None  # a function or a module
    statement: Any = None  # the one of its owner's own body
    loops: tuple[tuple[Any, Any], ...] = ()  # those that it is in, the outermost first, each with its statement


def _site(ends: dict[Any, list[Any]], line: Any, end_line: Any, column: Any, end_column: Any) -> Site:
    """By its end, since the position of a method's call begins at the method's name."""
    nodes = reversed(ends.get((end_line, end_column), []))
    node = next((node for node in nodes if (node.lineno, node.col_offset) <= (line, column)), None)
    if node is None:
        return Site()
    loops: list[Any] = []
    inner, child, above = None, node, node.parent
    while not (isinstance(above, ast.Module | Function) and (isinstance(child, ast.stmt) or child is above.body)):
        if isinstance(above, ast.While | ast.For | ast.AsyncFor) and child in Names(above).body:
            loops.insert(0, (above, child))
        elif entered := getattr(above, "generators", None):
            entered = entered[: entered.index(child) + (inner in child.ifs)] if child in entered else entered
            loops[:0] = zip(entered, entered, strict=True)
        inner, child, above = child, above, above.parent
    if isinstance(node, ast.With | ast.AsyncWith):
        node = node.items[0].context_expr
    return Site(node.value if isinstance(node, ast.Await) else node, above, child, tuple(loops))


class Source:
    """One code object's syntax, as far as that can be had."""

    def __init__(self, code: CodeType) -> None:
        self.tree, ends = parsed("".join(linecache.getlines(code.co_filename)))
        self.code, positions = code, list(code.co_positions())
        self.site = cache(lambda offset: _site(ends, *positions[offset // 2]))
        owners = (site.owner for site in self.sites() if isinstance(site.owner, Function))
        named = (one for one in owners if getattr(one, "name", "<lambda>") == code.co_name)
        self.function = next(named, None) if code.co_flags & inspect.CO_OPTIMIZED else None

    def sites(self) -> Iterator[Site]:
        """From its last instruction back."""
        return (site for offset in range(len(self.code.co_code) - 2, -1, -2) if (site := self.site(offset)).node)


_sources: dict[int, Source] = {}  # by id, since equal code may stand in two files


def source_of(code: CodeType) -> Source:
    return _sources.get(id(code)) or _sources.setdefault(id(code), Source(code))


class Level:
    """One function or module on the stack, with the frames of its comprehensions. Without source it has no node."""

    def __init__(self, frames: list[FrameType], site: Site, is_next: bool) -> None:
        self.node, self.owner, self.statement, self.loops = self.site = site
        self.frames, self.name = frames, frames[-1].f_code.co_name.replace("<cell line", "<module>").partition(":")[0]
        self.is_next = is_next  # no library lies between it and what it called
        # So far it has only the frames of a comprehension, or of a class's body, or it has no source.
        self.is_part = not self.node or self.name not in ("<module>", getattr(self.owner, "name", "<lambda>"))

    def calls(self, name: str) -> bool:
        return self.is_next and name in (called(self.node), getattr(self.node, "attr", None))

    def values_of(self, names: Iterable[str], owner: Any) -> dict[str, Any]:
        """Of its function's or a loop's variables. Unknown where a comprehension further in hides one."""
        loops = [loop for loop, _ in self.loops]
        inner = loops[loops.index(owner) + 1 :] if owner in loops else loops
        hidden = bound_in(one.target for one in inner if type(one) is ast.comprehension) if inner else ()
        tables = [_locals_of(frame) for frame in self.frames] + [self.frames[0].f_globals] * (self.name == "<module>")
        return {n: next((t[n] for t in tables if n in t and n not in hidden), UNKNOWN) for n in names}


def _locals_of(frame: FrameType) -> Any:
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
        if is_library((code := frame.f_code).co_filename):
            is_next = is_next and code.co_filename.startswith(OUR_FOLDER)
            in_task = len(levels) if code is _TASK and in_task is None else in_task
        else:
            site = source_of(code).site(frame.f_lasti)
            if site.node and levels and (last := levels[-1]).statement is site.statement and last.is_part:
                levels[-1] = Level([*last.frames, frame], last.site, last.is_next)
            elif site.node or is_next or not levels:  # as `python -c` may only have started a library
                levels.append(Level([frame], site, is_next))
            if code is root or (site.node and levels[-1].name == "<module>"):
                break
            is_next = is_next or bool(site.node)
        frame = frame.f_back
    return levels[:in_task][::-1], [] if in_task is None else levels[in_task:][::-1]
