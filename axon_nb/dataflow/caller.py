"""The way in: the user's code at the moment when it calls us."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Mapping, Sequence
from types import CodeType
from typing import Any, NamedTuple

from axon_nb.dataflow import parents, passing, shortcut, stack
from axon_nb.dataflow.builder import Builder
from axon_nb.dataflow.events import SCALARS, Event
from axon_nb.dataflow.expressions import term_of
from axon_nb.dataflow.matching import Feed
from axon_nb.dataflow.query import Query
from axon_nb.dataflow.scope import Scope
from axon_nb.dataflow.source import Definition, Module, definition_of_function, is_steady
from axon_nb.dataflow.stack import Context, Place
from axon_nb.dataflow.statements import scope_of
from axon_nb.dataflow.terms import Constant, Part, Site, Step, Term
from axon_nb.dataflow.visits import Kinds

Argument = list[passing.Source] | None  # where an argument may be written; None if we cannot tell


class Caller:
    def __init__(self, context: Context, kinds: Kinds, name: str, ends: Callable[[CodeType], bool]) -> None:
        """`name` is that of the function that was called, or of the attribute that was read."""
        self.context, self.kinds, self.name = context, kinds, name
        with stack.lock:
            self.place, self._stray = stack.walk(context, sys._getframe(1), ends)
            stack.arrive(self.place)
            if self.place:
                parents.hear(self.place)

    def note(self, event: Event, *, direct: bool = True) -> None:
        """`direct` says that the event's value is what the code gets."""
        with stack.lock:
            stack.note(self.context, self.place, self.name, event, direct=direct)

    def arguments(
        self, count: int, keywords: Sequence[str], bind: Callable[[Sequence[Any], Mapping[str, Any]], Mapping[str, Any]]
    ) -> Callable[[str], Argument]:
        """Where each parameter's argument is written. `bind` says which parameter takes which argument."""
        place, site = self.place, self.place.site if self.place else None
        plain = site.arguments if site and site.name == self.name and not (keywords or site.keywords) else None
        if place and plain is not None and len(plain) == count:
            terms = bind(plain, {})
            return lambda name: [passing.Source(terms[name], place)]
        if self.place is None and not self._stray:
            return lambda name: []  # a library called it, with nothing of the user's on the stack
        with stack.lock:
            found = passing.handed_to(self.context, self.place, self.name, self._stray)
        if found is None:
            return lambda name: None
        bound = [(one, bind(*given) if (given := one.arguments(count, keywords)) else None) for one in found]
        return lambda name: [
            passing.Source(term, one.place, one.carried)
            for one, named in bound
            if (term := one.anything() if named is None else named.get(name))
        ]

    def argument(self, position: int | None, keyword: str) -> Argument:
        """Where an argument of one of our own methods is written."""
        place = self.place
        if place and place.site and place.site.name == self.name:
            term = passing.Handed(place, place.site, True).at(position, keyword)
            return [passing.Source(term, place)] if term else []
        if self.place is None and not self._stray:
            return []
        with stack.lock:
            found = passing.handed_to(self.context, self.place, self.name, self._stray)
        if found is None:
            return None
        return [passing.Source(term, one.place, one.carried) for one in found if (term := one.at(position, keyword))]

    def written(self, expression: str) -> Argument:
        """An expression over a notebook's variables, which a magic evaluates."""
        if not stack.notebooks:
            return []
        notebook = stack.notebooks[0]
        try:
            node = ast.parse(expression, mode="eval").body
        except SyntaxError:
            return None
        with stack.lock:
            term = term_of(Builder(Scope(notebook.module, None, notebook.bindings), None), node)
        return [passing.Source(term, Place(self.context, None, [], False))]

    def feed(self, argument: Argument, value: Any) -> Feed:
        if argument is None:
            return unclear(value, self.kinds)
        if all(isinstance(source.term, Constant) for source in argument):
            return Feed()
        query = Query(self.kinds, self.place)
        things = []
        with stack.lock:
            for source in argument:
                things += query.value(source.term, source.place, value, source.carried).things
        query.feed.things = things
        return query.feed

    def shortcut(self, argument: Argument, value: Any) -> list[Event] | None:
        """The events that feed an argument, if the body of a recorded function makes that plain."""
        place = self.place
        if not (argument and len(argument) == 1 and place and place.root and place.activation):
            return None
        term, where, carried, _ = argument[0]
        if where is not place or carried:
            return None
        if self.kinds.is_handle(value) and shortcut.is_idle(term, place, place.activation, picking=True):
            return []
        return shortcut.events_in(term, place, place.activation, value)

    def is_undecided(self) -> bool:
        """Whether the body of a recorded function makes it plain that nothing decided this call."""
        place = self.place
        if not (place and place.root and place.activation and place.site) or None in place.activation.logs:
            return False
        activation = place.activation
        return not place.site.control or all(shortcut.is_idle(term, place, activation) for term in place.site.control)

    def control(self) -> Feed:
        """What decided that the call is made."""
        query = Query(self.kinds, self.place)
        with stack.lock:
            for place in self.place.chain() if self.place else ():
                if place.site:
                    query.decided_by(place.site.control, place)
                if place.activation and (unplaced := place.activation.logs.get(None)):
                    query.feed.slices.append(unplaced.since(0))
            return query.finish()

    def given(self) -> Feed:
        """All that feeds the arguments of the library call that the code is in.

        The object that it is called on is left out, or each use of a client would follow from the ones before.
        """
        query = Query(self.kinds, self.place)
        with stack.lock:
            if self.place and (site := self.place.site):
                query.decided_by(site.inputs[1 : site.given] if site.callee else site.inputs, self.place)
            return query.finish()

    def sites(self) -> list[tuple[Place, Site]]:
        """From the innermost frame outwards."""
        return [(place, place.site) for place in (self.place.chain() if self.place else ()) if place.site]

    def statement(self) -> tuple[Place, Site] | None:
        """Where to tell the user that the call is made: in a cell or a script, or else the nearest site."""
        sites = self.sites()
        with stack.lock:
            if self._stray and not sites:
                sites = [(parent.place, parent.site) for parent in parents.of(self.context, self.name)]
            return parents.statement_behind(sites) or next(iter(sites), None)

    def recipe(self) -> list[Any]:
        """What tells this call from the others of a cell when results change: its text, and its loops' plain values."""
        found: list[Any] = []
        for place, site in self.sites():
            found.append(site.text)
            for variable in [variable for loop in site.loops for variable in loop.variables]:
                value, binding = place.value_of(variable), place.binding(variable)
                if binding and type(value) in SCALARS and not self.feed([passing.Source(binding, place)], value):
                    found.append(value)
        return found


class Written(NamedTuple):
    """A call as it stands in the user's code."""

    caller: Caller
    argument: Callable[[str], Argument]  # by parameter


def member(argument: Argument, step: Step) -> Argument:
    """Where one member of an argument is written."""
    if argument is None:
        return None
    return [source._replace(term=_member(source.term, step)) for source in argument]


def _member(term: Term, step: Step) -> Term:
    members = dict(getattr(term, "members", ()))
    if step in members and len(members) == len(getattr(term, "members", ())) and not term.stores:
        return members[step]  # type: ignore[no-any-return]
    return Part(term, step, 0, scope=term.scope, loops=term.loops)


def unclear(value: Any, kinds: Kinds) -> Feed:
    """The feed of a value whose source we cannot read. Evidence and judgments speak for themselves."""
    if kinds.is_handle(value) or (isinstance(value, list | tuple) and all(map(kinds.is_handle, value))):
        return Feed()
    return Feed(unclear=sys.maxsize, foreign=True)


def may_change_arguments(function: Any) -> bool:
    with stack.lock:
        definition = definition_of_function(function)
        return definition is None or scope_of(definition).changes_arguments


def outer_feed(context: Context, kinds: Kinds, definition: Definition) -> Feed | None:
    """What a recorded function's result may take from the variables outside it."""
    query = None
    with stack.lock:
        for variable in scope_of(definition).returns_from:
            # A global that is not there is a builtin.
            value = variable.owner.values.get(variable.name, len) if isinstance(variable.owner, Module) else None
            if not (is_steady(value) or kinds.is_inert(value) or variable.name in definition.closure):
                query = query or Query(kinds, None)
                for source in passing.of_outer(Place(context, None, [], False), variable):
                    query.decided_by([source.term], source.place)
        return query.finish() if query else None
