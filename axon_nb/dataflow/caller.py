"""The way in: the user's code at the moment when it calls us."""

import asyncio
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from axon_nb.dataflow import exact, feeds, known, stack
from axon_nb.dataflow.activation import clock, too_long
from axon_nb.dataflow.context import lock
from axon_nb.dataflow.feeds import LITERAL, MADE, NOTHING, UNKNOWN, Call, Event, Feed, Log, Slice, functions_in, one
from axon_nb.dataflow.memory import DEFINED, Memory
from axon_nb.dataflow.roots import Roots


class Caller:
    _memory: Memory | None = None
    _running: exact.Running = {}  # noqa: RUF012  it is replaced, and never changed

    def __init__(self, context: Roots, name: str) -> None:
        """`name` is that of the function that was called, or of the attribute that was read."""
        self.context, self.name = context, name
        with lock:
            self.levels, below = stack.walk(sys._getframe(1), context.code)
            above, first = context.roots[-1], next(iter(below or self.levels), None)
            is_home = threading.get_ident() == context.thread and not (below and above.statement.cell)
            is_root = first and (first.frames[-1].f_code is context.code if context.is_run else is_home)
            self.is_rooted, self._node, worker = False, None, 0
            if first and not first.is_part and (is_root or (first.name == "<module>" and not below)):
                above, self.is_rooted = context.root_for(first), not below
            if not self.is_rooted:  # a thread or a task belongs to the statement that is running
                if above.frame and (site := stack.source_of(above.frame.f_code).site(above.frame.f_lasti)).node:
                    above.go_to(site.statement)
                worker = id((asyncio._get_running_loop() and asyncio.current_task()) or threading.current_thread())
            self.statement, self.steps = above.statement, {above: above.step}  # by activation, the outermost first
            for level in self.levels:
                if not level.is_part:
                    above = above if level is first and self.is_rooted else above.called(self._node, level, worker)
                    above.see(level)
                    self.steps[above] = above.step
                self._node = None if level.is_part else level.node
        self.step = self.steps[above]
        self._is_background = not (
            self.is_rooted or context.background.isdisjoint([name, *(one.name for one in self.levels)])
        )

    def note(self, event: Event) -> None:
        """The code gets the event's value."""
        context, root, last = self.context, next(iter(self.steps)), self.levels[-1] if self.levels else None
        is_direct, keys = bool(last and last.calls(self.name)), [((last and last.node) or "thread", self.name)]
        owners = {level.owner for level in self.levels}
        kind = known.FIXED if event.value is UNKNOWN else context.kind_of(event.value)
        with lock:
            event.time = next(clock)
            self.statement.handed.events += [] if self.name in known.ADDING else [event]
            for activation, step in self.steps.items():
                activation.seen = event.time if self.is_rooted or activation is not root else activation.seen
                for log in map(step.logs.__getitem__, keys if is_direct else [*keys, (None, self.name)]):
                    log.events.append(event)
                    log.owners |= owners
                    log.is_direct &= is_direct
                    log.is_ordered &= is_direct and self.is_rooted
                    log.kinds |= {kind} - {known.FIXED, known.HANDLE}
            if self._is_background or root is context.roots[0]:
                self.steps[root].explained.update(keys)
                writer = self.statement if self.statement.cell else context.last or self.statement
                context.outside.leave(writer, one(MADE, Slice(Log([event]), 0, 1)))

    @property
    def memory(self) -> Memory:
        """How things stand where the call is made. It has no `calls` if the source does not show the way there."""
        if self._memory is None:
            with lock:
                for activation, step in self.steps.items():  # the outermost first, since each begins from the last
                    activation.before(step)
                is_named = bool(self.levels) and (not self.name or self.levels[-1].calls(self.name))
                memory = activation.entry(step, self._node, self.name, is_named=is_named)
                self._running, is_direct, until = exact.Running(), memory.is_direct, 0
                for activation in reversed(self.steps):
                    self._running |= {activation.token: (activation.turns, until)} if is_direct else {}
                    is_direct, until = is_direct and activation.is_direct, activation.began
                self._memory = memory
        return self._memory

    @property
    def calls(self) -> list[Call]:
        if self.memory.calls:
            return [call for call, _ in self.memory.calls]
        return [
            Call(None, rest=LITERAL | (self.step.evaluated.anything() if self.levels or self.step.node else NOTHING))
        ]

    @property
    def is_too_long(self) -> bool:
        """It is made in a script in which every name soon reaches every other."""
        return any(step.node in too_long for step in self.steps.values())

    def argument(self, position: int | None, keyword: str) -> Feed:
        return NOTHING.union(*(call.at(position, keyword) for call in self.calls))

    def grounds(self, feed: Feed, value: Any = UNKNOWN) -> exact.Grounds:
        with lock:
            memory, is_handles = self.memory, self.context.is_handles(value)
            if is_handles and self.name and not memory.calls:  # they speak for themselves
                return exact.Grounds({})
            if self._is_background and not is_handles:
                feed |= memory.outside()
            found = exact.grounds_of(memory, feed | self.step.evaluated.ambient, value, self._running)
            return found._replace(rest=self._sure(found.rest)) if is_handles else found

    def control(self) -> exact.Grounds:
        """What decided that the call is made."""
        with lock:
            control = self.memory.control
            if control >= feeds.LAZY:  # whoever draws from a generator may stop at any element
                control |= feeds.unlisted(s for one, step in self.steps.items() for s in one.evaluated(step).anything())
            return exact.Grounds(
                {}, self._sure(exact.so_far(self.context, self.memory.grounds(control), self._running))
            )

    def _sure(self, feed: Feed) -> Feed:
        """In a script that is too long, a guess at anything but a plain argument would flag all later calls."""
        return frozenset(s for s in feed if feeds.trust_of(s) == feeds.FIRM) if feed and self.is_too_long else feed

    def outer(self, function: Any, variable: Any, *, is_repair: bool = False) -> Feed:
        """What a variable of the function that is called rests on. Without one, the same of the outside."""
        with lock:
            root, step = next(iter(self.steps.items()))
            memory = root.before(step) if is_repair else self.memory
            feed = memory.outside() if variable is None else NOTHING
            scopes = [variable[0]] if variable else []
            if variable and variable[0].around:  # it closes over it
                called = [one for _, one in memory.calls if one and one.node is function]
                scopes = [one.scope for one in called or functions_in(memory.held((DEFINED, function)))] or scopes
            for scope in scopes:  # it finds for itself what the functions in there mention
                feed |= memory.whole(memory.held(scope.variable(variable[1])), mentions=False)
            feed = feed.union(*(one.defaults for one in functions_in(feed)))
            feed = exact.so_far(self.context, [strand for strand in feed if strand.use == MADE], self._running)
            return self._sure(feed) if variable and variable[0].around else feed


class Written(NamedTuple):
    """A call as it stands in the user's code."""

    caller: Caller
    argument: Callable[[str], Feed]  # by parameter
