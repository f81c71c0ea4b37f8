"""A notebook's variables, from one statement and cell to the next. IPython shows us each cell before it runs."""

from __future__ import annotations

import ast
import sys
import time
from types import CodeType, FrameType, TracebackType
from typing import Any, Protocol
from weakref import WeakSet

from axon_nb.dataflow import parents, stack
from axon_nb.dataflow.events import clock
from axon_nb.dataflow.frames import frames_below, this_task
from axon_nb.dataflow.scope import Scope
from axon_nb.dataflow.source import Module, Variable, bound_in, file_of, forget_definitions, is_library, is_steady
from axon_nb.dataflow.stack import Activation
from axon_nb.dataflow.statements import read_statements
from axon_nb.dataflow.terms import Either, Term, Unclear, alternatives
from axon_nb.records import digest

_RUNNERS = ("run_cell_async", "time")  # IPython's functions that run a tree once, in the notebook's namespace
_BINDING_ANYTHING = frozenset({"exec", "globals", "locals", "vars", "run_line_magic", "run_cell_magic"})


class Listener(Protocol):
    def cell_ended(self, cell: str, began: int) -> None:
        """A cell has run without an error. It is told by a digest, and began at this many microseconds."""


_listeners: WeakSet[Listener] = WeakSet()


class Cell:
    def __init__(self, tree: ast.Module, runner: FrameType, label: str) -> None:
        self.waiting = list(tree.body)
        self.runner, self.task = runner, this_task()
        self.label = label
        self.digest = digest(ast.dump(tree))
        self.time = time.time_ns() // 1000
        self.started = next(clock)
        self.done: list[Activation] = []
        self.current: Activation | None = None
        self.code: CodeType | None = None  # of the current statement


class Notebook(ast.NodeTransformer):
    """IPython takes it for a transformer, but it changes nothing."""

    def __init__(self, shell: Any) -> None:
        self.shell, self.module = shell, Module(shell.user_global_ns)
        self.bindings: dict[Variable, Term] = {}
        self.cells: list[Cell] = []  # a magic such as %%time runs one inside another
        self._deferred: list[Activation] = []  # earlier cells' statements, whose threads or tasks may be yet to run
        self._ids: dict[str, int] = {name: id(value) for name, value in self.module.values.items()}
        self._bound: set[str] = set()  # since `_ids` was taken
        for name in ("Out", "_oh"):
            self._unclear(name, sys.maxsize - 1)

    def visit(self, node: ast.AST) -> ast.AST:
        runner = sys._getframe(1).f_back
        if isinstance(node, ast.Module) and runner and runner.f_code.co_name in _RUNNERS:
            with stack.lock:
                self._begin(node, runner)
        return node

    def _begin(self, tree: ast.Module, runner: FrameType) -> None:
        frames = list(frames_below(runner))
        while self.cells and not any(frame is self.cells[-1].runner for frame in frames[1:]):
            self._end(self.cells[-1], None)
        users = [frame for frame in frames if not is_library(frame.f_code.co_filename)]
        if self.cells and not (users and self.activation_of(users[0])):
            return  # `%time` inside a function, whose variables are not the notebook's
        if not self.cells:
            forget_definitions()
            parents.forget()
            self._notice_others()
        label = self.cells[0].label if self.cells else f"cell [{self._count()}]"
        self.cells.append(Cell(tree, runner, label))

    def _count(self) -> int:
        return max(len(self.module.values.get("_ih", ())) - 1, 1)

    def ended(self, result: Any = None) -> None:
        """IPython calls this after each cell."""
        with stack.lock:
            frames, error = list(frames_below(sys._getframe())), getattr(result, "error_in_exec", None)
            over = [cell for cell in self.cells if not any(frame is cell.runner for frame in frames)]
            for cell in reversed(over):
                self._end(cell, error)
        for cell in over if getattr(result, "success", False) else ():
            for listener in list(_listeners):
                listener.cell_ended(cell.digest, cell.time)

    def _end(self, cell: Cell, error: BaseException | None) -> None:
        failed = error and self._failed_at(cell, error.__traceback__)
        if failed:
            self._advance(cell, failed.tb_frame.f_code, failed.tb_lasti)
        self._commit(cell, surely=not error)
        while cell.waiting and not failed:
            self._start_next(cell)
            self._commit(cell, surely=not error)
        for activation in cell.done:
            if activation.scope.waits:
                self._deferred = [one for one in self._deferred if not _waits_for(activation.scope, one.scope)]
            elif activation.scope.defers:
                self._deferred.append(activation)
        self.cells.remove(cell)
        self._notice_others()

    def _failed_at(self, cell: Cell, trace: TracebackType | None) -> TracebackType | None:
        while trace and self._cell_of(trace.tb_frame) is not cell:
            trace = trace.tb_next
        return trace

    def _cell_of(self, frame: FrameType) -> Cell | None:
        if frame.f_globals is not self.module.values or not frame.f_code.co_name.startswith(("<module", "<cell")):
            return None
        below = frame.f_back
        while below is not None and is_library(below.f_code.co_filename):
            for cell in self.cells:
                if cell.runner is below:
                    return cell
            below = below.f_back
        # A frame that is suspended, or has ended, no longer knows its caller.
        return self.cells[0] if below is None and self.cells and frame.f_code.co_filename != "<string>" else None

    def activation_of(self, frame: FrameType) -> Activation | None:
        cell = self._cell_of(frame)
        if cell is None:
            return None
        if frame.f_code is not cell.code:
            while self.cells[-1] is not cell:
                self._end(self.cells[-1], None)
            self._advance(cell, frame.f_code, frame.f_lasti)
        return cell.current

    def began(self) -> int:
        """When the earliest cell began whose code may be running."""
        return min([one.started for one in self._deferred] + [cell.started for cell in self.cells], default=0)

    def recent(self) -> list[Activation]:
        """The statements that may have begun a thread or a task, the latest first."""
        running = [activation for cell in self.cells for activation in (*cell.done, cell.current) if activation]
        return [*self._deferred, *running][::-1]

    def _advance(self, cell: Cell, code: CodeType, offset: int) -> None:
        """Catch up with the statement that an instruction belongs to."""
        if code is cell.code:
            return
        line, _, column, _ = list(code.co_positions())[offset // 2]
        cell.code = code
        self._commit(cell, surely=True)
        while cell.waiting:
            statement = self._start_next(cell)
            if (line or 0, column or 0) < (statement.end_lineno or 0, statement.end_col_offset or 0):
                return
            self._commit(cell, surely=True)

    def _start_next(self, cell: Cell) -> ast.stmt:
        statement = cell.waiting.pop(0)
        try:
            scope = read_statements([statement], self.module, self.bindings)
        except RecursionError:  # what it binds is then noticed as another's doing
            scope = Scope(self.module, None, self.bindings)
        cell.current = scope.activation = Activation(scope, cell.started, cell.label)
        return statement

    def _commit(self, cell: Cell, *, surely: bool) -> None:
        """Keep what the current statement bound. If it failed, it may have got anywhere."""
        activation, cell.current = cell.current, None
        if activation is None:
            return
        scope = activation.scope
        activation.turns = {loop: [] for loop in activation.turns}
        cell.done.append(activation)
        for variable, term in scope.outer.items():
            self.bindings.setdefault(variable, term)
        for variable, term in scope.bindings.items() if surely else ():
            self.bindings[variable] = term
            if self._was_bound(variable, cell):
                for either in alternatives(term):
                    if isinstance(either, Either) and either.scope is scope and not either.unless:
                        either.options = [one for one in either.options if one is not scope.outer.get(variable)]
                    elif isinstance(either, Either) and either.options[0] is scope.outer.get(variable):
                        either.options, either.unless = either.options[1:], None
        for variable, terms in () if surely else scope.ever.items():
            options = [*filter(None, [self.bindings.get(variable)]), *terms]
            self.bindings[variable] = Either(options, scope=scope, loops=())
        self._bound.update(variable.name for variable in scope.ever)
        if any(site.name in _BINDING_ANYTHING for site in scope.sites.values()):
            self._notice_others()

    def _was_bound(self, variable: Variable, cell: Cell) -> bool:
        """Whether the statement surely replaced what an earlier cell left, though the source says only that it may."""
        name = variable.name
        if variable.owner != self.module or name in self._bound or name in bound_in(cell.waiting):
            return False
        return self._ids.get(name) != id(self.module.values.get(name))

    def _notice_others(self) -> None:
        """Find the variables that were bound by something other than the source we read."""
        values = dict(self.module.values)
        for name, value in values.items():
            if self._ids.get(name) != id(value) and name not in self._bound and not name.startswith("_i"):
                if is_steady(value):
                    self.bindings.pop(Variable(self.module, name), None)
                else:
                    self._unclear(name, next(clock))
        self._ids, self._bound = {name: id(value) for name, value in values.items()}, set()

    def _unclear(self, name: str, when: int) -> None:
        self.bindings[Variable(self.module, name)] = Unclear(when, scope=Scope(self.module, None, {}), loops=())


def _waits_for(statement: Scope, earlier: Scope) -> bool:
    """Whether a statement that waits reads a variable in which the earlier one may have left its threads or tasks."""
    return any(variable in earlier.ever or variable in earlier.changed for variable in statement.outer)


def running() -> Cell | None:
    cells = stack.notebooks[0].cells if stack.notebooks else []
    return cells[0] if cells else None


def watch(listener: Listener | None = None) -> None:
    """Follow the cells of the IPython shell that is running, if there is one."""
    if listener:
        _listeners.add(listener)
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    with stack.lock:
        if shell is None or any(notebook.module.values is shell.user_global_ns for notebook in stack.notebooks):
            return
        notebook = Notebook(shell)
        stack.notebooks[:] = [notebook]
        shell.ast_transformers.append(notebook)
        shell.events.register("post_run_cell", notebook.ended)
        # The cell that is running now was not shown to us.
        statement = None
        for frame in frames_below(sys._getframe()):
            if frame.f_globals is shell.user_global_ns:
                statement = frame
            elif frame.f_code.co_name == _RUNNERS[0] and statement:
                if file := file_of(statement.f_code, statement.f_globals):
                    notebook.cells.append(Cell(file.tree, frame, f"cell [{notebook._count()}]"))
                return
