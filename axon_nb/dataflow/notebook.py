"""A notebook's cells and statements. IPython runs one statement at a time, so each is evaluated as soon as it ends."""

import ast
import linecache
import sys
import time
from types import CodeType
from typing import Any, NamedTuple
from weakref import WeakSet

from axon_nb.dataflow import feeds, stack
from axon_nb.dataflow.context import lock, module
from axon_nb.dataflow.names import bound_in, called, parsed
from axon_nb.dataflow.outside import Cell, Statement
from axon_nb.dataflow.roots import TIMED, Roots
from axon_nb.records import digest


class Running(NamedTuple):
    tree: ast.Module
    id: str | None  # a front end such as JupyterLab tells which cell it is, even after an edit
    label: str
    digest: str
    time: int  # when it began, in microseconds


def _magic(statement: Any) -> list[Any]:
    """The name, line and cell of the cell magic that it calls, or of `%axon`. Other line magics are other code."""
    call: Any = getattr(statement, "value", None)
    texts = [getattr(one, "value", "") for one in call.args] if called(call).endswith("_magic") else []
    return texts if texts[2:] or texts[:1] == ["axon"] else [""]


class World(Roots):
    """Python outside any recorded call."""

    def __init__(self) -> None:
        super().__init__()
        self.cells: dict[str, Cell] = {}
        self._running: tuple[Running, Cell] | None = None
        self._ids: dict[str, int] = {}  # of the globals' objects

    def epoch(self) -> Any:
        """It changes when something in the store falls."""

    def cell_ended(self, cell: Cell, began: int) -> None: ...

    def inherited(self, variable: feeds.Variable | None) -> feeds.Feed:
        return self.everything() if variable and variable[1] in ("Out", "_oh") and self.cells else feeds.NOTHING

    def cell_for(self, running: Running) -> Cell:
        if not self._running or self._running[0] is not running:
            texts, names = list(map(ast.dump, running.tree.body)), bound_in(running.tree.body)
            # Without an id, an edit shows only in the likeness to a cell that has yet to run again.
            behind = [old for old in self.cells.values() if not running.id and old.epoch != self.epoch()]
            alike = [old for old in behind if (names and old.names == names) or {*old.statements} & {*texts}]
            cell = self.cells.setdefault(running.id or running.digest, alike[0] if alike else Cell(len(self.cells)))
            cell.statements, cell.names, cell.epoch, self._running = texts, names, self.epoch(), (running, cell)
            cell.digests.append(running.digest)
        return self._running[1]

    def begin(self, running: Running, code: CodeType, node: Any, values: dict[str, Any]) -> None:
        self.finish_ended(sys._getframe())
        statement = Statement(running.label, self.cell_for(running), ast.dump(node))
        self._notice(values, statement)
        # `%%capture` and `%%time` run a cell of their own, and `%%axon` says itself what it reads.
        self.push(statement, [] if _magic(node)[0] in ("capture", "time", "axon") else [node], module(values), code)
        if _magic(node)[0] == "time":
            self.push(statement, parsed("".join(linecache.getlines(TIMED[0])))[0].body, module(values))

    def end(self, code: CodeType | None, failed: bool, values: dict[str, Any]) -> None:
        rebound = {name for name, value in list(values.items()) if self._ids.get(name) != id(value)}
        before, root = dict(self.writers), None
        while any(root.code is code for root in self.roots):  # %%time or %run has run code of its own
            root = self.finish(rebound, failed)
        self._ids |= {name: id(values.get(name)) for name in rebound if self.writers.get(name) is not before.get(name)}
        self.last = root.statement if root else self.last
        self._notice(values, self.last or self.roots[-1].statement)

    def _notice(self, values: dict[str, Any], statement: Statement) -> None:
        """A variable that no statement bound may come from anywhere."""
        now, before = dict(values), self._ids
        self._ids = {name: id(value) for name, value in now.items()}
        if before and (new := [name for name in now if before.get(name) != self._ids[name] and name[:2] != "_i"]):
            given = self.handed.read(statement) | feeds.so_far(feeds.one(feeds.MADE, feeds.Slice(statement.handed)))
            for name in new:
                self.variables[module(values), name], self.writers[name] = self.unseen(now[name], given), statement


class Notebook:
    cell: Running | None = None
    first: CodeType | None = None  # the statement that was running when it began to watch, whose end it is not told

    def __init__(self, shell: Any) -> None:
        self.shell, self._run_code, self.worlds = shell, shell.run_code, WeakSet[World]()
        self._ids: list[str | None] = [None]  # %%capture runs one cell inside another
        shell.run_code = self.run_code
        shell.events.register("pre_run_cell", self._cell_begins)
        shell.events.register("post_run_cell", self._cell_ended)

    def _cell_begins(self, info: Any = None) -> None:
        self._ids = [*(self._ids if self.cell else ()), getattr(info, "cell_id", None)]
        for deleted in (getattr(self.shell, "parent_header", None) or {}).get("metadata", {}).get("deletedCells", ()):
            for world in self.worlds:
                world.cells.get(deleted, Cell(0)).statements = []

    def _cell_ended(self, result: Any = None) -> None:
        self._ids, running = self._ids[:-1], self.cell
        self._end(self.first, failed=not getattr(result, "success", False))
        if running and not self._ids:
            self.cell = None
            for world in list(self.worlds):
                world.cell_for(running).failed = not getattr(result, "success", False)
                world.cell_ended(world.cell_for(running), running.time)

    def begin(self, code: CodeType, worlds: list[World]) -> None:
        found, values = stack.source_of(code), self.shell.user_global_ns
        if found.tree.body and not self.cell:
            tree, label = found.tree, f"cell [{max(len(values.get('_ih', ())) - 1, 1)}]"
            self.cell = Running(tree, (*self._ids, None)[0], label, digest(ast.dump(tree)), time.time_ns() // 1000)
        statement = next(found.sites(), stack.Site()).statement
        name, *texts = _magic(statement)
        if name == "time":  # it compiles its cell without keeping the lines
            lines = self.shell.transform_cell(texts[-1]).splitlines(keepends=True)
            linecache.cache.update({file: (0, None, lines, file) for file in TIMED})
        with lock:
            for world in worlds:
                if self.cell and statement:
                    world.begin(self.cell, code, statement, values)

    async def run_code(self, code: CodeType, *args: Any, **kwargs: Any) -> Any:
        self._end(self.first, failed=False)
        self.begin(code, list(self.worlds))
        failed = await self._run_code(code, *args, **kwargs)
        for file in TIMED:
            linecache.cache.pop(file, None)
        self._end(code, failed=failed)
        return failed

    def _end(self, code: CodeType | None, *, failed: bool) -> None:
        self.first = None
        with lock:
            for world in list(self.worlds) if code else ():
                world.end(code, failed, self.shell.user_global_ns)


_notebooks: list[Notebook] = []


def running() -> Running | None:
    return _notebooks[0].cell if _notebooks else None


def watch(world: World, others: list[World]) -> None:
    """Follow the cells of the IPython shell that is running, if there is one."""
    if shell := "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        watching = [one for one in _notebooks if one.shell is shell]
        _notebooks[:] = watching or [Notebook(shell)]
        frame: Any = sys._getframe()
        while frame.f_back and frame.f_back.f_code.co_name != "run_code":
            frame = frame.f_back
        if frame.f_back and world not in _notebooks[0].worlds:  # it was not shown the statement that is running
            _notebooks[0].begin(frame.f_code, [world])
            _notebooks[0].first = _notebooks[0].first if watching else frame.f_code
        _notebooks[0].worlds = WeakSet([world, *(other for other in others if other in _notebooks[0].worlds)])
