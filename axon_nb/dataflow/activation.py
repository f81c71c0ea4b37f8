"""One call of the user's function, or one run of a script or a cell's statement. Each is followed on its own."""

from __future__ import annotations

import ast
import inspect
import itertools
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

from axon_nb.dataflow import exact, feeds, known
from axon_nb.dataflow.calls import parameters
from axon_nb.dataflow.context import Context, module
from axon_nb.dataflow.evaluator import Evaluator
from axon_nb.dataflow.feeds import MADE, NOTHING, UNKNOWN, Log, Scope, Turn, one
from axon_nb.dataflow.memory import Memory, Step
from axon_nb.dataflow.names import Names, bound_in, turn_names
from axon_nb.dataflow.outside import Statement
from axon_nb.dataflow.stack import Level

clock = itertools.count(1)
too_long: set[Any] = set()  # a script's statements, so that each of its sessions need not find that out again


class Activation:
    frame: FrameType | None = None
    code: CodeType | None = None  # of a root, whose frame may not have been seen yet
    start: Memory | None = None  # how things stood before the first of its steps
    origin: tuple[Activation, Step, Any, Level]  # which call of which statement made it
    is_direct = False  # that call stands in the statement, so the turns that are running there are its own
    seen = 0  # the time of its last event

    def __init__(
        self, context: Context, statement: Statement, body: Sequence[Any], root: Step | None = None, since: int = 0
    ) -> None:
        self.context, self.statement, self.token, self.began = context, statement, object(), next(clock)
        self.turns: dict[Any, tuple[dict[str, Any], int]] = {}  # by loop: its variables, and when the turn began
        self.inner: dict[Any, Activation] = {}  # the last that it made of each function
        self.step = Step(body[0] if body else None, self.token, defaultdict(Log), root, since)  # the running one
        self._waiting, self._steps = list(body)[:0:-1], deque([self.step])  # not begun; not evaluated for good

    def go_to(self, node: Any) -> None:
        """Without a node, to its last statement."""
        while self._waiting and self.step.node is not node and (node is None or node in reversed(self._waiting)):
            self.step = Step(self._waiting.pop(), self.token, defaultdict(Log), self.step.root, self.step.since)
            self._steps.append(self.step)

    def see(self, level: Level) -> None:
        """Nothing is traced, so a new turn shows only in its variables. It began after the last event."""
        self.go_to(level.statement)
        began = 0
        for loop in level.loops:
            values = {name: level.value_of(name, loop) for name in turn_names(loop)}
            before, since = self.turns.get(loop, (values, 0))
            pairs = [(value, before[name]) for name, value in values.items() if value is not UNKNOWN]
            began = max(began, self.seen + 1 if any(a is not b and b is not UNKNOWN for a, b in pairs) else since)
            self.turns[loop] = (values, began)

    def called(self, node: Any, level: Level, worker: int) -> Activation:
        """That of a function which is running under it. `node` is None if the call is not on this stack."""
        frame, step = level.frames[-1], self.step
        is_generator = frame.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR)
        key = frame if is_generator else (worker, level.owner)
        if key not in self.inner or self.inner[key].frame is not frame:
            since = max(step.since, self.seen + 1) if node else 0
            inner = Activation(self.context, self.statement, Names(level.owner).body, step.root or step, since)
            inner.frame, inner.origin, self.inner[key] = frame, (self, step, node, level), inner
        return self.inner[key]

    def before(self, step: Step) -> Memory:
        self.start = self.start or self._entered()
        while step is not self._steps[0] and step in reversed(self._steps):
            self.start = evaluated(self.start, self._steps.popleft())
        return self.start

    def evaluated(self, step: Step) -> Evaluator:
        before = self.before(step)
        return evaluated(before, step) if step is self._steps[0] else step.evaluated

    def entry(self, step: Step, node: Any, target: Any, *, is_named: bool = False) -> Memory:
        """How things stood when one of its statements made a call. `is_named`: the call that is written names it."""
        e = self.evaluated(step)
        if direct := node and (e.visits.get((node, target)) or (is_named and e.visits.get((node, None)))):
            return direct
        memory = Memory(self.context, self.statement, e)
        if (None, target) in e.visits and not e.is_partial:  # or what it has left out might have handed it over too
            memory.control = NOTHING
            memory.merge(e.visits[None, target])
        elif step.node:
            memory.control |= feeds.unlisted(e.anything())
        return memory

    def _entered(self) -> Memory:
        above, step, node, level = self.origin
        context, frame, names = self.context, level.frames[-1], Names(level.owner)
        before = above.entry(step, node, level.owner)
        scopes = {function.scope for _, function in before.calls}
        given, self.is_direct = [parameters(function, call) for call, function in before.calls], before.is_direct
        if len(scopes) != 1:  # its parameters and the variables that it closes over may come from anywhere
            cells, handed = frame.f_code.co_freevars, above.evaluated(step).anything()
            scopes = {Scope(module(frame.f_globals), cells)}
            given = [
                {name: context.unseen(level.value_of(name), handed) for name in (*names.named, *names.starred, *cells)}
            ]
        memory = Memory(context, self.statement, before, Scope(scopes.pop(), names.own, names.globals))
        memory.under = memory.control = memory.control if self.step.root else NOTHING
        self.turns[None] = (values := {name: level.value_of(name) for name in names.steady}, 0)
        for name in given[0]:
            feed = exact.unchanging(memory, NOTHING.union(*(one[name] for one in given)), values.get(name, UNKNOWN))
            pinned = exact.pinned(feed, Turn(self.token, None, name)) if name in values else feed
            memory.variables[memory.scope.variable(name)] = pinned
        return memory


def evaluated(before: Memory, step: Step) -> Evaluator:
    """A statement is gone through again only when it has events of a new place or kind."""
    if step.evaluated and step.evaluated.stamp == step.evaluated.stamp_now():
        return step.evaluated  # type: ignore[no-any-return]
    try:
        e = _coarsely(before, step) if step.node in too_long else Evaluator(before, step).go_through()
        left = {key: log for key, log in step.logs.items() if key not in e.claimed and key not in step.explained}
        left = {key: log for key, log in left.items() if log.is_direct or (None, key[1]) not in e.claimed}
        events = [
            feeds.Slice(log, turn=feeds.Turn(step.activation))
            for key, log in left.items()
            if key[0] and key[1] not in known.ADDING
        ]
        if events and step.node and not e.is_spent:
            read, e = e.all_read(), Evaluator(before, step)
            e.ambient = e.lasting(NOTHING.union(*(one(MADE, each) for each in events)))
            e.give(e.ambient, lasting=False)
            # They came from code that it holds, such as a property or a generator, which may have kept them.
            owners = frozenset().union(*(each.log.owners for each in events))
            functions = [one for one in feeds.functions_in(read) if one.node in owners or one.name == "<genexpr>"]
            e.callbacks(functions, feeds.Call(step.node), read)
            e.go_through()
    except RecursionError:
        if not (before.statement.cell or before.context.is_run):
            too_long.add(step.node)
        e = _coarsely(before, step)
    step.evaluated, e.stamp = e, e.stamp_now()
    return e


def _coarsely(before: Memory, step: Step) -> Evaluator:
    """For a statement that is too long or too deep to follow. The functions that it calls count as other code."""
    e, bound = Evaluator(before, step), bound_in([step.node])
    names = {node.id for node in ast.walk(step.node) if isinstance(node, ast.Name)}
    handed = e.lasting(one(MADE, feeds.Slice(e.statement.handed, turn=Turn(step.activation))))
    found = e.unfollowed(handed.union(*(e.held(e.scope.variable(name)) for name in names - bound)))
    own = Evaluator(e, step)
    own.is_spent, own.is_partial, own.limit = True, True, 10 * own.limit
    with suppress(RecursionError):
        return own.go_through()
    e.returned |= (found := e.unfollowed(found.union(*(e.held(e.scope.variable(name)) for name in bound))))
    e.variables |= {variable: e.held(variable) | found for variable in map(e.scope.variable, bound)}
    return e
