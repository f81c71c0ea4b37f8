"""The data flow inside one call of a recorded function, as edges."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

from axon_nb.dataflow import feeds
from axon_nb.dataflow.caller import Caller
from axon_nb.dataflow.context import definition_of, lock, loud
from axon_nb.dataflow.exact import Grounds
from axon_nb.dataflow.feeds import MADE, NOTHING, READ, UNKNOWN, VERY, Event, Feed, Log, Scope, Slice, Variable, one
from axon_nb.dataflow.names import Names
from axon_nb.dataflow.outside import Statement
from axon_nb.dataflow.roots import Roots
from axon_nb.errors import Insufficient
from axon_nb.records import QUOTABLE, Edge
from axon_nb.runtime.functions import RUNTIME, Function
from axon_nb.runtime.python import grounds as kinds
from axon_nb.runtime.python.grounds import Listings, Within
from axon_nb.runtime.python.origins import origin_of
from axon_nb.runtime.python.outer import held_by, outer_feed
from axon_nb.runtime.python.rebuild import Outdated, Rebuilder
from axon_nb.runtime.python.state import states_of_variables
from axon_nb.runtime.record.job import CannotRedo, Job
from axon_nb.storage.payloads import Origin, joined, judgments_in, without
from axon_nb.values import codec
from axon_nb.values.traced import ASSUMED, NONE, Edges, Traced, assumed, source_edge

_CODE = (FunctionType, ModuleType, type)
_TOLD = "a flow"  # where a function has changed an object that Python holds, or has written to the outside
FEW = 5  # more grounds than this become one junction, so edges grow linearly in a long loop


def _apart_from_evidence(traced: Traced) -> Edges:
    """Evidence is found again in the real value, so one source does not rest on the others that came with it."""
    if not all(isinstance(leaf, QUOTABLE) for leaf in codec.leaves(traced.value)):
        return traced.edges
    return traced.edges - {source_edge(passage.evidence) for passage in codec.quoted(traced.value)}


class Body(Roots):
    is_run = True
    has_changed_a_local = False  # of a recorded function around it, which a repair would make anew
    own_kind = staticmethod(kinds.own_kind)

    def __init__(
        self,
        job: Job,
        function: Function,
        arguments: Mapping[str, Traced],
        values: Mapping[str, Any],
        caller: Caller | None,
        seen: Callable[[], Traced],
    ) -> None:
        super().__init__()
        self._job, self._function, self._arguments, self._values = job, function, arguments, values
        self._caller, self._seen, self._listings = caller or job.caller, seen, Listings()
        self._inherited: dict[Variable | None, Feed] = {}
        self._scope: Scope | None = None
        definition = definition_of(function.body)
        self._node = definition.node
        if definition.node:
            names, self.code = Names(definition.node), function.body.__code__
            self._scope = Scope(definition.scope, names.own, names.globals)
            self.push(Statement(), names.body, self._scope, self.code)
            self._parameters = {*names.named, *names.starred}

    @property
    def _is_applied(self) -> bool:
        """A flow or a grid has called it, which Python does not see."""
        return self._caller is not None and self._caller.name != self._function.called

    def listing(self, value: Any) -> Feed:
        return self._listings.of(self._job.ledger, value)

    def held(self, variable: Variable) -> Feed:
        if variable[0] is self._scope and variable not in self.variables and variable[1] in self._parameters:
            self.variables[variable] = self._parameter(variable[1])
        return super().held(variable)

    def later_writer(self, variable: Variable, reader: Statement) -> Statement | None:
        """The statement that has called it may have bound the variable just now."""
        caller = self._caller
        writer = caller.context.later_writer(variable, caller.statement) if caller else None
        return writer if caller and writer and writer.key != caller.statement.key else None

    def _parameter(self, name: str) -> Feed:
        if name == RUNTIME and self._function.takes_runtime:
            return feeds.RUNTIME
        if name in self._arguments:
            event = self.event(self._arguments[name], self._values[name], apart=True)
            return self.feed_of(self._values[name]) | (
                one(VERY, Slice(Log([event]))) if event.ground.edges else NOTHING
            )
        # It has its default, whose grounds the caller knows, or it is `*args` or `**kwargs`.
        default = self._function.full.parameters.get(name)
        if default and default.default is not default.empty:
            return self.feed_of(default.default)
        extra = {key: one for key, one in self._arguments.items() if key not in self._parameters}
        events = [self.event(traced) for traced in extra.values()]
        return self.feed_of([self._values[key] for key in extra]) | one(MADE, Slice(Log(events)))

    def inherited(self, variable: Variable | None) -> Feed:
        """What a tool gets from other code is held fixed, like a model's reply."""
        caller = self._caller
        if caller is None or not (variable or self._function.agentic):
            return NOTHING
        if variable not in self._inherited:
            # The statement that asks for a repair defines no function, so it need not be gone through for one.
            is_code = variable is None or isinstance((variable[0].values or {}).get(variable[1]), _CODE)
            is_repair = bool(self._job.redo) and is_code and caller is self._job.caller
            feed = outer_feed(caller, variable, is_repair=is_repair)
            is_row = variable is None and self._is_applied  # or a flow's step
            feed = feeds.unlisted(feed) if is_row else feed  # it is not given the other rows' sources
            # So is what tools have kept, such as a count of their calls, and what one row wrote for another.
            if is_row or not self._function.agentic:
                feed = frozenset(strand for strand in feed if getattr(strand.what, "where", "") != _TOLD)
            self._inherited[variable] = feed
        return self._inherited[variable]

    def everything(self) -> Feed:
        feed = one(MADE, Slice(Log([self.event(self._seen())]), 0, 1))
        if self._caller and (self.code or states_of_variables(self._function.body)):
            return feed | self._caller.context.everything()
        return feed

    def called(self, name: str) -> Caller:
        return Caller(self, name)

    def event(self, traced: Traced, value: Any = UNKNOWN, *, apart: bool = False) -> Event:
        members = [member for member in traced.elements() if not member.dropped] if traced.items else []
        is_in_step = isinstance(value, list | tuple) and len(value) == len(members)
        elements = [self.event(*pair, apart=apart) for pair in zip(members, value, strict=True)] if is_in_step else []
        edges = _apart_from_evidence(traced) if apart else traced.edges
        return Event(Within(self._job.recorder.id, edges), value, elements)

    def edges(self, grounds: Grounds, value: Any = None) -> Edges:
        edges: set[Edge] = set()
        outer = Grounds({}, grounds.rest & READ)
        for position, (event, _) in grounds.things.items():
            if self._is_own(event):
                edges |= event.ground.edges
            else:
                outer.things[position] = grounds.things[position]
        for strand in grounds.rest:
            if type(events := strand.what) is not Slice:
                continue
            first = events.log.events[events.start]
            if self._is_own(first):
                edges |= self._of_slice(events)
                self._job.extra["computed"] = True
            elif getattr(first.ground, "listed", None) and first.ground.listed <= self._given.keys():
                edges.update(self._given[key] for key in first.ground.listed)
            else:
                outer = outer._replace(rest=outer.rest | {strand})
        if outer.things or outer.rest:
            edges |= self._from_outside(outer, value)
        return assumed(frozenset(edges))

    def _is_own(self, event: Event) -> bool:
        return isinstance(event.ground, Within) and event.ground.run == self._job.recorder.id

    @cached_property
    def _given(self) -> dict[str, Edge]:
        """The sources and judgments that it and the calls around it were handed."""
        around = self._caller.context._given if self._caller and isinstance(self._caller.context, Body) else {}
        return around | {edge.on: edge for traced in self._arguments.values() for edge in traced.edges}

    def _of_slice(self, events: Slice) -> Edges:
        """It goes on from the junction that it made of these events last time."""
        log, start, end = events.log, events.start, events.end
        done, edges = log.memo.get(start, (start, NONE))
        if done > end:
            done, edges = start, NONE
        if done < end:
            fresh = NONE.union(*[event.ground.edges for event in log.events[done:end]])
            edges = self._job.recorder.junction(edges | assumed(fresh), ASSUMED, least=FEW)
            log.memo[start] = (end, edges)
        return edges  # type: ignore[no-any-return]

    def _from_outside(self, grounds: Grounds, value: Any) -> Edges:
        """What came through a global or a closure, or from a file."""
        job = self._job
        origin = origin_of(job.ledger, grounds._replace(things={}), value, lambda: job.displaced)
        if not job.redo:  # a variable that the run it repeats has filled would flag it for good
            origin = without(origin, job.displaced) if judgments_in(origin) else origin
        if not origin:
            return NONE
        rebuilder = Rebuilder(job.ledger, job.redo.follow if job.redo else None)
        try:
            if job.redo and not job.displaced.isdisjoint(judgments_in(origin)):
                raise Outdated("its own earlier run")
            traced = rebuilder.grounds(origin)
        except Outdated as outdated:
            said = f"{self._function.name} uses a value that Python made from {outdated}."
            if job.redo:
                raise CannotRedo(said) from None
            job.extra["refused"] = f"{said} {rebuilder.advice(origin)}."
            raise Insufficient(job.extra["refused"]) from None
        job.recorder.use(rebuilder.uses)
        with job.recorder.lock:
            job.extra["outside"] = joined(job.extra.get("outside", Origin()), origin)
        return traced.edges

    def outer_edges(self, value: Any) -> Edges:
        """What its result takes from the variables outside it."""
        if not self.code:
            return self.edges(Grounds({}, self.everything())) if states_of_variables(self._function.body) else NONE
        with lock:
            root = self.roots[1]
            while len(self.roots) > 1:
                self.finish()
            last = root.evaluated(root.step)
            returned = feeds.so_far(last.whole(last.returned))
        real = {box for _, box in self.boxes.values()}
        changes = bool(real & self.stores.keys()) or any(scope.values for scope, _ in self.variables)
        changes = changes or bool(self.outside.read(root.statement))
        is_loud = changes or any(strand.what in real for strand in returned if type(strand.what) is object)
        if is_loud or self.background:
            loud.add(self._node)
        if changes:
            self._job.extra["changes"] = True
            self._tell_of_changes()
        if self.wrote and self._function.agentic:
            self._job.extra["wrote"] = True
        if self.wrote:
            self._tell_of_writing()
        firsts = {s: s.what.log.events[0] for s in returned if type(s.what) is Slice and s.what.log.events}
        outer = {strand for strand, first in firsts.items() if not self._is_own(first)}
        if self.is_handles(value):
            outer = {strand for strand in outer if not getattr(firsts[strand].ground, "listed", None)}
        return self.edges(Grounds({}, frozenset(outer)))

    def _tell_of_writing(self) -> None:
        """It is a guess, since a second run of the flow or the grid may not call it."""
        caller = self._caller
        if caller and self._is_applied and not self._job.redo:
            with lock:
                caller.statement.written.events.append(self.event(self._seen()))
                written = Slice(caller.statement.written, trust=feeds.GUESSED, where=_TOLD)
                caller.context.outside.leave(caller.statement, one(MADE, written))

    def _tell_of_changes(self) -> None:
        caller, changed = self._caller, [variable for variable in self.variables if variable[0].values]
        for variable in filter(None, list(self._inherited)):
            if any(type(strand.what) is object and strand.what in self.stores for strand in self.held(variable)):
                changed.append(variable)
        if caller is None or not changed:
            return
        with lock:
            memory, stores = caller.memory, caller.context.stores
            own = {name for scope, name in (*memory.variables, *caller.context.variables) if scope.values is None}
            self.has_changed_a_local = caller.context.is_run and any(name in own for _, name in changed)
            if self._is_applied:
                stored = one(MADE, Slice(Log([self.event(self._seen())]), 0, 1, where=_TOLD))
                held = NOTHING.union(*(held_by(memory, variable) for variable in changed))
                for box in [strand.what for strand in held if type(strand.what) is object]:
                    stores[box] = stores.get(box, NOTHING) | stored
