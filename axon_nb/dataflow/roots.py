"""The outermost frames that are followed. What one has done is kept in the context when it ends."""

import ast
import os
import time
from collections.abc import Collection, Sequence
from types import CodeType, FrameType
from typing import Any

from axon_nb.dataflow import exact, feeds
from axon_nb.dataflow.activation import Activation
from axon_nb.dataflow.context import Context, module
from axon_nb.dataflow.feeds import MADE, NOTHING, Feed, Scope, Slice, one, so_far
from axon_nb.dataflow.memory import EARLIER, OUTSIDE, WRITTEN, Memory
from axon_nb.dataflow.names import Names
from axon_nb.dataflow.outside import Statement, is_result
from axon_nb.dataflow.stack import Level, source_of

TIMED = ("<timed exec>", "<timed eval>")  # the files of a `%%time` cell, and of its last expression


class Roots(Context):
    def __init__(self) -> None:
        super().__init__()
        self.roots: list[Activation] = []
        self.push(Statement(), [], Scope())  # for what happens while none of the user's code is known to run

    def push(self, statement: Statement, body: Sequence[Any], scope: Scope, code: CodeType | None = None) -> Activation:
        root = Activation(statement, body)
        root.start, root.code = Memory(self, statement, scope), code
        self.roots.append(root)
        return root

    def everything(self) -> Feed:
        statement = self.roots[-1].statement
        own = [statement] if statement.cell else [root.statement for root in self.roots]
        feed = so_far(feeds.Strand(MADE, Slice(one.handed)) for one in own)
        return self.handed.read(statement) | (feed if statement.cell else feeds.trusted(feed, feeds.ASSUMED))

    def root_for(self, level: Level) -> Activation:
        frame = level.frames[-1]
        for root in reversed(self.roots):
            is_timed = frame.f_code.co_filename in TIMED and root.statement.cell and not root.code
            if root.frame is frame or is_timed or (root.frame is None and root.code is frame.f_code):
                root.frame = frame
                while self.roots[-1] is not root:
                    self.finish()
                return root
        self.finish_ended(frame)
        above, statement = self.roots[-1], Statement(os.path.basename(frame.f_code.co_filename))
        if level.name == "<module>":
            body = {site.statement for site in source_of(frame.f_code).sites()}
            root = self.push(statement, sorted(body, key=lambda n: (n.lineno, n.col_offset)), module(frame.f_globals))
            root.start = Memory(self, statement, module(frame.f_globals), above.evaluated(above.step))
        else:  # a library has called it
            root = self.push(statement, Names(level.owner).body, Scope())
            root.start, root.origin = None, (above, above.step, None, level.owner, level)
            root.values = level.values_of(Names(level.owner).steady, level.owner)
        root.frame = frame
        return root

    def finish_ended(self, frame: FrameType | None) -> None:
        """Those that are no longer on the stack."""
        stack: list[Any] = [frame]
        while stack[-1]:
            stack.append(stack[-1].f_back)
        while self.roots[-1].frame not in stack and not self.roots[-1].statement.cell:
            self.finish()

    def finish(self, rebound: Collection[str] | None = None, failed: bool = False) -> Activation:
        """`rebound` are the globals that surely hold another object than before, if that is known."""
        root, statement = self.roots[-1], self.roots[-1].statement
        statement.ended = time.time()
        root.go_to(None)
        e = root.evaluated(root.step)
        for (scope, name), feed in e.variables.items():
            values = scope.values if rebound is not None and scope is e.scope else None
            is_global = name in (values or ())
            earlier = self.held((scope, name)) if feed & EARLIER or (failed and is_global) else NOTHING
            if values and is_global:
                last, self.writers[name] = self.writers.get(name), statement
                if last and last.key == statement.key and not failed:
                    # It may have bound the same object again, and then what it left before is replaced.
                    earlier = feeds.trusted(earlier, feeds.GUESSED)
                feed |= NOTHING if name in (rebound or ()) else earlier
                self.variables[scope, name] = so_far(self._as_it_is(e, feed - EARLIER, values[name]))
            else:
                self.variables[scope, name] = so_far(feed - EARLIER | earlier)
        stores = {box: so_far(feed) for box, feed in e.stores.items()}
        self.wrote |= any(map(is_result, stores.pop(WRITTEN, NOTHING)))
        self.outside.leave(statement, stores.pop(OUTSIDE, NOTHING), failed=failed)
        for box, feed in stores.items():
            kept = self.stores.get(box, NOTHING)
            if statement.cell and isinstance(root.step.node, ast.Assign) and not failed:  # as `df["price"] = ...`
                key = (statement.key, box)
                kept -= self.stores.get(key, NOTHING)
                self.stores[key] = frozenset(s for s in feed - kept if s.at and type(s.at[0]) is str)
            self.stores[box] = kept | feed
        self.handed.leave(statement, so_far(one(MADE, Slice(statement.handed))))
        return self.roots.pop()

    def _as_it_is(self, memory: Memory, feed: Feed, value: Any) -> Feed:
        # A list that holds only sources depends on no others, unless it was cut from theirs.
        if type(value) is list and self.is_handles(value) and hasattr(value[0], "version") and not feed >= feeds.CUT:
            feed = feeds.unlisted(feed) | self.listing(value)
        return exact.narrowed(memory, feed, value)
