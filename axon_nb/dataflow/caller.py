"""The way in: the user's code at the moment when it calls us."""

import itertools
import sys
import threading
from typing import Any

from axon_nb.dataflow import exact, feeds, stack
from axon_nb.dataflow.activation import too_long
from axon_nb.dataflow.calls import ADDING
from axon_nb.dataflow.context import lock
from axon_nb.dataflow.feeds import LITERAL, MADE, NOTHING, UNKNOWN, Call, Event, Feed, Log, Slice, one, so_far
from axon_nb.dataflow.memory import Memory
from axon_nb.dataflow.roots import Roots

_clock = itertools.count(1)


class Caller:
    _memory: Memory | None = None
    chosen = NOTHING  # what else decided the call, such as a mapping that gave one of its parameters no value

    def __init__(self, context: Roots, name: str) -> None:
        """`name` is that of the function that was called, or of the attribute that was read."""
        self.context, self.name, self._node = context, name, None
        with lock:
            self.levels, below = stack.walk(sys._getframe(1), context.code)
            above, first = context.roots[-1], next(iter(below or self.levels), None)
            is_home = threading.get_ident() == context.thread and not (below and above.statement.cell)
            is_root = first and (first.frames[-1].f_code is context.code if context.is_run else is_home)
            self.is_rooted = False
            if first and not first.is_part and (is_root or (first.name == "<module>" and not below)):
                above, self.is_rooted = context.root_for(first), not below
            # A thread or a task belongs to the statement that is running.
            if self.is_rooted:
                above.go_to(self.levels[0].statement)
            elif above.frame and (site := stack.source_of(above.frame.f_code).site(above.frame.f_lasti)).node:
                above.go_to(site.statement)
            self.statement, self.steps = above.statement, {above: above.step}  # by activation, the outermost first
            for level in self.levels:
                if not (level.is_part or (level is first and self.is_rooted)):
                    above = above.running(self._node, level.owner, level, level.statement)
                    self.steps[above] = above.step
                for loop, statement in () if level.is_part else level.loops:
                    above = above.running(loop, loop, level, statement)
                    above.began = above.began or next(_clock)
                    self.steps[above] = above.step
                self._node = None if level.is_part else level.node
        self.step, self.is_named = self.steps[above], bool(self.levels) and self.levels[-1].calls(name)
        self._is_background = not (
            self.is_rooted or context.background.keys().isdisjoint([name, *(one.name for one in self.levels)])
        )

    def note(self, event: Event) -> None:
        """The code gets the event's value."""
        context, root, name = self.context, next(iter(self.steps)), self.name
        keys = [((self.levels and self.levels[-1].node) or "thread", name), *[(None, name)] * (not self.is_named)]
        kind = NOTHING if event.value is UNKNOWN else context.kind_of(event.value)
        kind |= context.code_in(event.value) if kind else NOTHING
        with lock:
            event.time = next(_clock)
            self.statement.handed.events += [] if name in ADDING else [event]
            for activation, step in self.steps.items():
                activation.seen = event.time if self.is_rooted or activation is not root else activation.seen
                for log in map(step.logs.__getitem__, keys):
                    log.events.append(event)
                    log.is_direct &= self.is_named
                    log.is_ordered &= self.is_named and self.is_rooted
                    log.kinds |= kind
            if self._is_background or root is context.roots[0]:
                writer = self.statement if self.statement.cell else context.last or self.statement
                context.outside.leave(writer, one(MADE, Slice(Log([event]), 0, 1)))

    @property
    def memory(self) -> Memory:
        """How things stand where the call is made. It has no `calls` if the source does not show the way there."""
        if self._memory is None:
            with lock:
                is_named = self.is_named or not self.name
                self._memory = next(reversed(self.steps)).entry(self.step, self._node, self.name, is_named=is_named)
        return self._memory

    @property
    def calls(self) -> list[Call]:
        if self.memory.calls or not (self.levels or self.step.node):
            return [call for call, _ in self.memory.calls] or [Call(None, rest=LITERAL)]
        return [Call(None, rest=LITERAL | self.step.evaluated.anything())]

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
            found = exact.grounds_of(memory, feed | self.step.evaluated.ambient, value)
            return found._replace(rest=self.sure(found.rest)) if is_handles else found

    def control(self) -> exact.Grounds:
        """What decided that the call is made."""
        with lock:
            control = self.memory.control | self.chosen
            if turns := [one for one in self.steps if one.element]:  # it rests on each, if by nothing else
                given = self.memory.whole(control.union(*(call.all() for call in self.calls)), mentions=False)
                used = so_far(strand for strand in given if strand.use == MADE)
                latest = max((s.what.log.events[s.what.end - 1].time for s in filter(feeds.trust_of, used)), default=0)
                control = control.union(*(t.element for t in turns if latest < t.began and used.isdisjoint(t.element)))
            if control >= feeds.LAZY:  # whoever draws from a generator may stop at any element
                control |= feeds.unlisted(s for one, step in self.steps.items() for s in one.evaluated(step).anything())
            return exact.Grounds({}, control and self.sure(so_far(self.memory.grounds(control))))

    def sure(self, feed: Feed) -> Feed:
        """In a script that is too long, a guess at anything but a plain argument would flag all later calls."""
        return frozenset(s for s in feed if feeds.trust_of(s) == feeds.FIRM) if feed and self.is_too_long else feed
