"""One turn of a loop, one call of the user's function, or one run of a script or a cell's statement.

Each is followed on its own, from how things stood where it began, and from the real values of its variables.
"""

import ast
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

from axon_nb.dataflow import exact, feeds, known
from axon_nb.dataflow.calls import ADDING, Step, parameters
from axon_nb.dataflow.context import module
from axon_nb.dataflow.evaluator import Evaluator
from axon_nb.dataflow.feeds import MADE, NOTHING, UNKNOWN, Scope, one
from axon_nb.dataflow.memory import BEFORE, Memory, merged
from axon_nb.dataflow.names import Function, Names, rebound
from axon_nb.dataflow.outside import Statement
from axon_nb.dataflow.stack import Level

too_long: set[Any] = set()  # a script's statements, so that each of its sessions need not find that out again


class Activation:
    frame: FrameType | None = None  # of a root
    code: CodeType | None = None  # by which to know that frame
    start: Memory | None = None  # how things stood before the first of its steps that is not evaluated for good
    origin: tuple["Activation", Step, Any, Any, Level]  # the statement and the node that began it, and its own syntax
    element = NOTHING  # of a turn: the sources and results in it
    began = seen = 0  # the times of its first call and of its last event

    def __init__(self, statement: Statement, body: Sequence[Any], root: Step | None = None, since: int = 0) -> None:
        self.statement, self.step = statement, Step(body[0] if body else None, root, since)  # the running one
        self.values: dict[str, Any] = {}  # of the variables that stay as they are through it
        self.inner: dict[Any, Activation] = {}  # those that its running statement began, by frame and owner
        self._waiting, self._steps = list(body)[:0:-1], deque([self.step])  # not begun; not evaluated for good

    def go_to(self, node: Any) -> bool:
        """Without a node, to its last statement. False if it is past that one."""
        while self._waiting and self.step.node is not node and (node is None or node in reversed(self._waiting)):
            self.step = Step(self._waiting.pop(), self.step.root, self.step.since)
            self._steps.append(self.step)
            self.inner = {}
        return self.step.node is node

    def running(self, node: Any, owner: Any, level: Level, statement: Any) -> "Activation":
        """Of a function or a loop, at one of its statements. `node` is None if the call is not on this stack."""
        frame, step, names = level.frames[-1], self.step, Names(owner)
        inner = self.inner.get((frame, owner))
        steady = names.steady - rebound if isinstance(owner, ast.stmt) and node is owner else names.steady
        values = level.values_of(steady, owner) if node is owner or not inner else {}
        # Nothing is traced, so a new turn shows only in its variables, or in a step back.
        pairs = [(new, inner.values.get(name, UNKNOWN)) for name, new in values.items()] if inner else []
        is_same = all(new is old or new is UNKNOWN or old is UNKNOWN for new, old in pairs)
        if not (inner and is_same and (inner.go_to(statement) or node is not owner)):
            since = max(step.since, self.seen + 1) if node else 0
            inner = self.inner[frame, owner] = Activation(self.statement, names.body, step.root or step, since)
            inner.origin, inner.values = (self, step, node, owner, level), values
            inner.go_to(statement)
        return inner

    def evaluated(self, step: Step) -> Evaluator:
        self.start = self.start or self._entered()
        while step is not self._steps[0] and step in reversed(self._steps):
            self.start = evaluated(self.start, self._steps.popleft())
        return evaluated(self.start, step) if step is self._steps[0] else step.evaluated

    def entry(self, step: Step, node: Any, target: Any, *, is_named: bool = False) -> Memory:
        """How things stood when one of its statements made a call. `is_named`: the call that is written names it."""
        e = self.evaluated(step)
        if direct := node and (e.visits.get((node, target)) or (is_named and e.visits.get((node, None)))):
            return direct
        memory, handed = e.copy(), e.visits.get((None, target))
        if handed and not e.is_partial:  # or what it has left out may have handed it over too
            memory.variables, memory.calls = merged(e.variables, handed.variables, BEFORE), handed.calls
            memory.control = handed.control
        elif step.node:
            memory.control |= feeds.unlisted(e.anything()) | e.ambient
        return memory

    def _entered(self) -> Memory:
        above, step, node, owner, level = self.origin
        self.entered = before = above.entry(step, node, owner)
        memory = Memory(before.context, self.statement, before.scope, before)
        if isinstance(owner, Function):
            frame, names = level.frames[-1], Names(owner)
            scopes = {function.scope for _, function in before.calls}
            given = [parameters(function, call) for call, function in before.calls]
            if len(scopes) != 1:  # its parameters and the variables that it closes over may come from anywhere
                cells, handed = frame.f_code.co_freevars, above.evaluated(step).anything()
                real = level.values_of([*names.named, *names.starred, *cells], owner)
                given = [{name: memory.context.unseen(value, handed) for name, value in real.items()}]
                scopes = {Scope(module(frame.f_globals), cells)}
            memory.scope = Scope(scopes.pop(), names.own, names.globals)
            memory.under = memory.control = memory.control if self.step.root else NOTHING
            for name in given[0]:
                memory.variables[memory.scope.variable(name)] = NOTHING.union(*(each[name] for each in given))
        for name, value in self.values.items():
            feed = memory.held(variable := memory.scope.variable(name))
            boxes = frozenset(strand for strand in feed if type(strand.what) is object)
            stored = above.evaluated(step).opened(boxes, deep=True) - boxes if boxes else NOTHING
            feed = memory.variables[variable] = exact.narrowed(memory, feed, value, stored)
            if not isinstance(owner, Function):
                self.element |= feeds.used_as(MADE, filter(feeds.trust_of, feed))
        return memory


def evaluated(before: Memory, step: Step) -> Evaluator:
    """A statement is gone through again only when it has events of a new place or kind."""
    if step.evaluated and step.evaluated.stamp == step.evaluated.stamp_now():
        return step.evaluated  # type: ignore[no-any-return]
    try:
        e = _coarsely(before, step) if step.node in too_long else Evaluator(before, step).go_through()
        if step.node and not e.is_spent:
            e = _with_the_unseen(before, e)
    except RecursionError:
        if not (before.statement.cell or before.context.is_run):
            too_long.add(step.node)
        e = _coarsely(before, step)
    step.evaluated, e.stamp = e, e.stamp_now()
    return e


def _with_the_unseen(before: Memory, e: Evaluator) -> Evaluator:
    """Once more, if code has run that the statement does not show, such as a callback, a property or a generator."""
    step, left, holders = e.step, set(), NOTHING
    for (node, name), log in step.logs.items():
        is_claimed = (node, name) in e.claimed or (not log.is_direct and (None, name) in e.claimed)
        if node and name not in ADDING and not is_claimed:
            left.add(feeds.Strand(MADE, feeds.Slice(log)))
    for feed in e.read.values():
        held = [strand.what for strand in feed if strand.use == feeds.SOME and type(strand.what) is feeds.Def]
        if any(known.may_act_unseen(function.node) for function in held):  # on anything that the statement has
            holders = holders.union(
                *e.read.values(), (feeds.Strand(MADE, feeds.Slice(log)) for log in e.claimed.values())
            )
        elif held and left:
            holders |= feed
    if not (left or holders):
        return e
    e = Evaluator(before, step)
    e.ambient = e.lasting(frozenset(left))
    e.give(e.ambient, lasting=False)
    if holders:
        e.foreign(holders, feeds.Call(None))
    return e.go_through()


def _coarsely(before: Memory, step: Step) -> Evaluator:
    """For a statement that is too long or too deep to follow. The functions that it calls count as other code."""
    e = Evaluator(before, step)
    names = [node for node in ast.walk(step.node) if isinstance(node, ast.Name)]
    handed = e.lasting(one(MADE, feeds.Slice(e.statement.handed)))
    held = [e.whole(e.might_read(e.scope.variable(name)), mentions=False) for name in {node.id for node in names}]
    e.foreign(handed.union(*filter(feeds.functions_in, held)), feeds.Call(None))
    own = Evaluator(e, step)
    own.is_spent, own.is_partial, own.limit = True, True, 10 * own.limit
    with suppress(RecursionError):
        return own.go_through()
    e.returned |= (found := e.lasting(e.foreign(NOTHING.union(*held), feeds.Call(None))))
    bound = {e.scope.variable(node.id) for node in names if isinstance(node.ctx, ast.Store)}
    e.variables |= {variable: e.variables.get(variable, BEFORE) | found for variable in bound}
    e.ambient = e.jumps[ast.Return] = e.grounds(found)
    return e
