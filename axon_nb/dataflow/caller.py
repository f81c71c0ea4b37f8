"""The way in: the user's code at the moment when it calls us."""

import ast
import asyncio
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from axon_nb.dataflow import exact, roots, stack
from axon_nb.dataflow.calls import Reached, Visit
from axon_nb.dataflow.context import Context, lock
from axon_nb.dataflow.evaluator import Evaluator
from axon_nb.dataflow.events import UNKNOWN, Event, Log, clock
from axon_nb.dataflow.feeds import LITERAL, MADE, NOTHING, SHAPE, VERY, Call, Feed, Variable, functions_in, one
from axon_nb.dataflow.memory import merged
from axon_nb.dataflow.source import File, source_of

_text = lru_cache(maxsize=4096)(lambda node: ast.unparse(node).partition("\n")[0])


class Caller:
    _evaluated: Evaluator | None = None
    limit = Evaluator.limit  # of the work on the frames around the one that calls
    is_lost = False  # the source does not show how the call came to be made

    def __init__(self, context: Context, name: str) -> None:
        """`name` is that of the function that was called, or of the attribute that was read."""
        self.context, self.name = context, name
        with lock:
            self.levels, below = stack.walk(sys._getframe(1), context.code)
            root, first = context.roots[-1], next(iter(below or self.levels), None)
            is_home = threading.get_ident() == context.thread and not (below and root.running.cell)
            is_root = first and (first.frames[-1].f_code is context.code if context.is_run else is_home)
            if first and first.site and not first.is_part and (is_root or (first.name == "<module>" and not below)):
                root, self._is_rooted = roots.root_for(context, first), not below
            else:  # a thread or a task belongs to the statement that is running
                self._is_rooted = False
            if site := root.frame and source_of(root.frame.f_code).site(root.frame.f_lasti):
                roots.advance(context, root, site.statement)
            self._sites = [site, *(level.site for level in self.levels)]
            self._root, self.statement, above = root, root.running, root.running.activation
            if not self._is_rooted:
                task = (loop := asyncio._get_running_loop()) and asyncio.current_task(loop)
                above = context.tasks.setdefault(id(task or threading.current_thread()), stack.Activation())
            stack.activate(self.levels, above)
        names = {name, *(level.name for level in self.levels)}
        self._is_background = not (self._is_rooted or context.background.isdisjoint(names))

    def note(self, event: Event) -> None:
        """The code gets the event's value."""
        context, last = self.context, self.levels[-1] if self.levels else None
        activations, is_direct = [level.activation for level in self.levels], bool(last and last.calls(self.name))
        with lock:
            event.time = next(clock)
            for activation in filter(None, activations):
                activation.seen = event.time
            # The statement's logs are those of its own frame. A function's also tell its calls of one helper apart.
            key, is_own = (last and last.node, self.name), self._is_rooted and type(self.statement.node) is not tuple
            own = [(level.activation.logs, (level.node, *key)) for level in self.levels[is_own:] if level.activation]
            for logs, at in (*own, (self.statement.logs, key)):
                log = logs.get(at) or logs.setdefault(at, Log())
                log.events.append(event)
                log.is_direct &= is_direct
                log.is_ordered &= is_direct and self._is_rooted and all(activations)
                log.kinds |= set() if event.value is UNKNOWN else {context.kind_of(event.value)}
            if self._is_background or self._root is context.roots[0]:
                log.is_outside = True
                writer = self.statement if self.statement.cell else context.last or self.statement
                context.outside.leave(writer, one(MADE, Log([event]).since()))

    @property
    def evaluated(self) -> Evaluator:
        if self._evaluated:
            return self._evaluated
        with lock:
            e = self._evaluated = roots.evaluate(self.context, self._root, self._find)
            if not e.visits:
                given = self.context.everything() if self.levels or self.statement.node else NOTHING
                e.visits, self.is_lost = [Visit(Call(None, rest=given | LITERAL), e.all_read(), e.variables)], True
            for number, visit in enumerate(e.visits):
                e.variables = merged(e.variables, visit.variables) if number else visit.variables
            return e

    def _find(self, e: Evaluator) -> None:
        e.levels, e.name, e.is_exact = self.levels, self.name, self._is_rooted
        e.limit = self.limit if self.levels[1:] else Evaluator.limit
        e.running = [site.statement for site in self._sites if site]
        with suppress(Reached):
            with e.setting(level=self.levels[0] if self._is_rooted else None):
                roots.go_through(e)
            for number, level in enumerate(self.levels):  # it was called by a road that the source does not show
                e.attempt, e.limit = level.owner, Evaluator.limit if level is self.levels[-1] else self.limit
                if (
                    hasattr(level.owner, "args")
                    and not e.visits
                    and (e.attempt, e.limit) not in self.statement.too_long
                ):
                    with e.setting(control=e.all_read(), is_exact=False, levels=self.levels[number:]):
                        e.inline(*roots.on_its_own(self.context, level), handed=True)

    @property
    def calls(self) -> list[Call]:
        return [visit.call for visit in self.evaluated.visits]

    def argument(self, position: int | None, keyword: str) -> Feed:
        return NOTHING.union(*(call.at(position, keyword) for call in self.calls))

    def member(self, feed: Feed, step: Any) -> Feed:
        with lock:
            return self.evaluated.at_position(feed, step) if type(step) is int else self.evaluated.member(feed, step)

    def given(self) -> exact.Grounds:
        """What feeds the arguments of the library's call that the code is in. Its trace tells what it did with them."""
        feed = self.evaluated.opened(NOTHING.union(*(call.all() for call in self.calls)), deep=True)
        return self.grounds(frozenset(s for s in feed if s.use in (MADE, VERY, SHAPE) and not self.is_lost))

    def written(self, text: str) -> Feed:
        """An expression over a notebook's variables, for a magic."""
        with lock, suppress(SyntaxError):
            return Evaluator(self.context, self._root).value(File(ast.parse(text)).tree.body[0].value)  # type: ignore[attr-defined]
        return self.context.everything()

    def grounds(self, feed: Feed, value: Any = UNKNOWN) -> exact.Grounds:
        e, is_handles = self.evaluated, self.context.is_handles(value)
        with lock:
            # Evidence and judgments speak for themselves where a script does not show how they were chosen.
            in_script = not (self.statement.cell or self.context.is_run)
            if (self.is_lost or (in_script and self.statement.too_long)) and is_handles and self.name:
                return exact.Grounds({})
            more = e.outside() if self._is_background and not is_handles else NOTHING
            return exact.grounds_of(e, feed | e.ambient | more, value)

    def control(self) -> exact.Grounds:
        """What decided that the call is made."""
        control = NOTHING.union(*(visit.control for visit in self.evaluated.visits))
        with lock:
            return exact.Grounds({}, control and self.evaluated.grounds(control))

    def outer(self, variable: Variable | None, *, as_committed: bool = False) -> Feed:
        """What a variable of the function that is called rests on. Without one, the same of the outside."""
        e = Evaluator(self.context, self._root) if as_committed else self.evaluated
        if variable is None:
            return e.outside()
        scope, name = variable
        scopes = [visit.function.scope for visit in e.visits if visit.function and visit.function.node is scope.node]
        scopes = (scopes or [self.context.closures.get(scope.node, scope)]) if scope.node else [scope]
        # It finds for itself what the functions in there mention.
        feed = e.whole(NOTHING.union(*(e.held(one.variable(name)) for one in scopes)), mentions=False)
        return frozenset(s for s in feed.union(*(f.defaults for f in functions_in(feed))) if s.use == MADE)

    def site(self) -> tuple[str, str] | None:
        """Where the call is made, for a person: a place, and the text there."""
        node = self.levels[0].node if self._is_rooted else self.evaluated.visits[0].start
        node = node or next((level.node for level in reversed(self.levels) if level.node), self.statement.node)
        return (f"{self.statement.label}, line {node.lineno}", _text(node)) if hasattr(node, "lineno") else None

    def recipe(self) -> list[Any]:
        """What tells this call from the others of a cell when results change: its text, and its loops' plain values."""
        return [*(_text(one.node) for one in reversed(self.levels) if one.node), *dict.fromkeys(self.evaluated.unfed)]


class Written(NamedTuple):
    """A call as it stands in the user's code."""

    caller: Caller
    argument: Callable[[str], Feed]  # by parameter
