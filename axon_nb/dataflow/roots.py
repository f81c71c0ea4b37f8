"""Keeping up with the outermost frame: each statement that it has left behind is evaluated once, for good."""

import ast
import os
from collections.abc import Callable, Collection
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

from axon_nb.dataflow import exact
from axon_nb.dataflow.context import Context, Root, module
from axon_nb.dataflow.evaluator import Evaluator
from axon_nb.dataflow.feeds import CUT, NOTHING, Call, Def, Scope, unlisted
from axon_nb.dataflow.memory import BEFORE
from axon_nb.dataflow.names import Names, bound_in
from axon_nb.dataflow.outside import Statement
from axon_nb.dataflow.source import source_of
from axon_nb.dataflow.stack import Level, locals_of

# By a script's statement, so that each of its sessions need not find that out again.
_too_long: WeakKeyDictionary[Any, set[Any]] = WeakKeyDictionary()


def root_for(context: Context, level: Level) -> Root:
    frame = level.frames[-1]
    for root in reversed(context.roots[1:]):
        is_timed = root.code is None and frame.f_code.co_filename.startswith("<timed")
        if root.frame is frame or is_timed or (root.frame is None and root.code is frame.f_code):
            root.frame = frame
            while context.roots[-1] is not root:
                finish(context)
            return root
    # Threads may have made calls for it before it was known.
    logs = {key: log for key, log in context.roots[-1].running.logs.items() if not log.is_ordered}
    finish_ended(context, frame)
    root = Root(frame.f_code, module(frame.f_globals), Statement(None, os.path.basename(frame.f_code.co_filename)))
    if level.name == "<module>":
        root.waiting = sorted({site.statement for site in source_of(frame.f_code).sites()}, key=_place, reverse=True)
    else:
        root.running.node = on_its_own(context, level)
    root.frame, root.running.logs = frame, logs
    context.roots.append(root)
    return root


def _place(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


def finish_ended(context: Context, frame: FrameType | None) -> None:
    """Those that are no longer on the stack."""
    stack: list[Any] = [frame]
    while stack[-1]:
        stack.append(stack[-1].f_back)
    while context.roots[-1].frame not in stack and not context.roots[-1].running.cell:
        finish(context)


def on_its_own(context: Context, level: Level) -> tuple[Def, Call]:
    """A call of a running function that we have not seen being made."""
    frame, values, given = level.frames[-1], locals_of(level.frames[-1]), context.everything()
    cells = {name: values[name] for name in frame.f_code.co_freevars if name in values}
    scope = context.closures.get(level.owner) or Scope(module(frame.f_globals), cells, values=cells, node=level.owner)
    named = tuple((name, context.unseen(values.get(name), given)) for name in Names(level.owner).named)
    return Def(level.name, level.owner, scope), Call(None, (), named, given)


def advance(context: Context, root: Root, node: Any) -> None:
    """Catch up with the statement that is running, or without one with the last."""
    while root.waiting and (node is None or (root.running.node is not node and node in reversed(root.waiting))):
        commit(context, root)
        # A thread's calls may be those of any statement that has run since we last looked.
        logs = {key: log for key, log in root.running.logs.items() if log.is_outside}
        root.running = Statement(root.waiting.pop(), root.running.label, root.running.cell, root.running.text, logs)


def finish(context: Context, rebound: Collection[str] | None = None, failed: bool = False) -> Root:
    advance(context, root := context.roots[-1], None)
    commit(context, root, rebound, failed)
    return context.roots.pop()


def evaluate(context: Context, root: Root, start: Callable[[Evaluator], Any], ambient: Any = NOTHING) -> Evaluator:
    """Again if some events are left unexplained, or if it is too long or too deep to follow."""
    e, statement = Evaluator(context, root), root.running
    e.ambient, closures = ambient, dict(context.closures)
    if statement.node and not (statement.cell or context.is_run):
        tree = statement.node[0].node if isinstance(statement.node, tuple) else statement.node
        statement.too_long = _too_long.setdefault(tree, statement.too_long)
    try:
        start(e)
    except RecursionError:
        context.closures = closures  # nothing is kept of the variables that the others were defined with
        if (e.attempt, e.limit) in statement.too_long:
            raise
        statement.too_long.add((e.attempt, e.limit))
        return evaluate(context, root, start)
    left = frozenset(strand for strand in statement.handed(e.found) if not strand.what.log.is_outside)
    return evaluate(context, root, start, e.lasting(left)) if left and statement.node and not ambient else e


def go_through(e: Evaluator) -> None:
    """Again while it grows, if what is handed over may see what is stored after it."""
    growth, node = None, e.statement.node
    if (None, e.limit) in e.statement.too_long:  # then it counts as other code, which is given all that it mentions
        tree = node[0].node if isinstance(node, tuple) else node
        names = {one.id for one in ast.walk(tree) if isinstance(one, ast.Name)}
        given = e.whole(e.context.everything().union(*(e.held(e.scope.variable(name)) for name in names)))
        seen = e.foreign(frozenset(strand for strand in given if type(strand.what) is not Def), Call(None))
        e.variables, e.returned, node = {e.scope.variable(name): seen for name in bound_in([tree])}, seen, None
    while node and growth != e.growth and (growth is None or e.has_handed_over):
        growth, e.variables, e.given_away = e.growth, {}, frozenset()
        feed = e.inline(node[0], node[1], handed=False) if isinstance(node, tuple) else e.value(node)
        e.returned |= NOTHING if isinstance(node, ast.stmt) else feed
        e.is_exact = False  # or it would have stopped at the running call


def commit(context: Context, root: Root, rebound: Collection[str] | None = None, failed: bool = False) -> None:
    """`rebound` are the globals that surely hold another object than before, if that is known."""
    if not (root.running.node or root.running.logs):
        return
    e = evaluate(context, root, go_through)
    for (scope, name), feed in e.variables.items():
        if rebound is not None and scope is root.scope and scope.values and name in scope.values:
            e.variables[scope, name] = feed - BEFORE if name in rebound else feed.union(BEFORE if failed else ())
            feed, value = e.held((scope, name)), scope.values[name]
            # A list that holds only sources depends on no others, unless it was cut from theirs.
            if type(value) is list and context.is_handles(value) and hasattr(value[0], "version") and not feed >= CUT:
                feed = unlisted(feed) | context.listing(value)
            e.variables[scope, name] = exact.narrowed(e, feed, value)
        context.variables[scope, name] = e.held((scope, name))
        context.writers |= {name: root.running} if scope is root.scope else {}
    context.outside.leave(root.running, e.stores.pop(None, NOTHING) | e.ambient, failed=failed)
    for strand in e.ambient:
        strand.what.log.is_outside = True
    for box, feed in e.stores.items():
        kept = context.stores.get(box, NOTHING)
        if root.running.cell and isinstance(root.running.node, ast.Assign) and not failed:  # as `df["price"] = ...`
            key = (root.running.cell, root.running.text, box)
            kept -= context.stores.get(key, NOTHING)
            context.stores[key] = frozenset(s for s in feed - kept if s.at and type(s.at[0]) is str)
        context.stores[box] = kept | feed
    if not context.is_run:
        context.handed.leave(root.running, root.running.handed())
    root.control, root.returned = e.decided - e.ambient, root.returned | e.whole(e.returned)
