"""The state of reading a scope, and the terms that its statements and expressions are made of."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypedDict

from axon_nb.dataflow.scope import Scope, span_of
from axon_nb.dataflow.source import Definition, Module, Names, Variable, functions_in, is_steady, variable_of
from axon_nb.dataflow.terms import (
    UNKNOWN,
    Carried,
    Constant,
    Either,
    Holder,
    Loop,
    Made,
    Outer,
    Part,
    Path,
    Read,
    Site,
    Step,
    Taken,
    Term,
    Turns,
)

_order = itertools.count()


class Here(TypedDict):
    scope: Scope
    loops: tuple[Loop, ...]


class Change(TypedDict):
    """Something is put into an object. Which objects that may be is worked out at the end."""

    target: Term
    term: Holder | Either
    order: int
    guessed: bool
    sure: bool  # nothing decides whether it happens
    deeper: Collection[Path]  # parts of the target that it also changes, which may have other names


def functions_of(terms: Iterable[Term]) -> frozenset[Definition]:
    return frozenset(definition for term in terms for definition in term.functions)


class Builder:
    def __init__(self, scope: Scope, names: Names | None) -> None:
        self.scope, self.names = scope, names
        self.bindings: dict[Variable, Term] = {}  # never changed in place, so that sites can share it
        self.loops: tuple[Loop, ...] = ()
        self.control: tuple[Term, ...] = ()
        self.attempts: list[list[Term]] = []  # for each enclosing `try`, what may have raised in it so far
        self._unbound = Either([], scope=scope, loops=())
        self.changes: list[Change] = []
        self.kept: list[tuple[Term, Path, Holder]] = []  # a helper puts objects into a part of another
        self.lazy = False  # inside a generator expression
        self.skippable = False  # inside an arm of `and`, `or` or a conditional expression

    @property
    def here(self) -> Here:
        return {"scope": self.scope, "loops": self.loops}

    def order(self) -> int:
        return next(_order)

    def variable(self, name: str) -> Variable:
        return variable_of(name, self.names, self.scope.module)

    def binding(self, variable: Variable) -> Term:
        return self.bindings.get(variable) or self.outer(variable)

    def outer(self, variable: Variable) -> Term:
        scope, names = self.scope, self.names
        while names and names.key != variable.owner and not names.is_function:
            names = names.around
        if names and names.key == variable.owner:  # its own, and not bound yet
            return self._unbound
        if variable not in scope.outer:
            term = scope.inherited.get(variable) or Outer(variable, scope=scope, loops=())
            scope.outer[variable] = term
        return scope.outer[variable]

    def read(self, variable: Variable) -> Read:
        binding = self.binding(variable)
        term = Read(variable, binding, next(_order), **self.here)
        term.functions, term.known, term.is_list = binding.functions, binding.known, binding.is_list
        if binding is self.scope.outer.get(variable) and (value := self._value_now(variable)) is not UNKNOWN:
            self.recognise(term, value)
        elif binding is self.scope.outer.get(variable):
            term.functions = term.functions or self._defined_around(variable)
        return term

    def _defined_around(self, variable: Variable) -> frozenset[Definition]:
        """A local function may call itself, or one beside it."""
        scope = self.scope
        while scope.definition and scope.definition.enclosing:
            scope = scope.definition.enclosing
            if variable in scope.ever:
                return functions_of(scope.ever[variable])
        return frozenset()

    def _value_now(self, variable: Variable) -> Any:
        if isinstance(variable.owner, Module):
            return variable.owner.values.get(variable.name, UNKNOWN)
        return self.scope.definition.closure.get(variable.name, UNKNOWN) if self.scope.definition else UNKNOWN

    def recognise(self, term: Term, value: Any) -> None:
        term.functions = functions_in(value) or term.functions
        term.known = value if is_steady(value) else UNKNOWN
        term.is_list = type(value) is list

    def bind(self, variable: Variable, term: Term) -> None:
        # A term of its own, so that two bindings are the same only if they are one assignment.
        bound = self.either([term])
        bound.known = term.known
        self.bindings = {**self.bindings, variable: bound}
        self.scope.ever.setdefault(variable, []).append(self.carried(bound, 0))

    def site(self, node: ast.expr | ast.stmt, inputs: list[Term]) -> Site:
        site = Site(
            self.scope, next(_order), self.loops, self.bindings, self.control, inputs, node.lineno, self.lazy, node=node
        )
        self.scope.sites.setdefault(span_of(node), site)
        return site

    def constant(self, value: Any = None) -> Constant:
        return Constant(value, **self.here)

    def made(self, inputs: Sequence[Term], node: ast.expr | ast.stmt | None = None) -> Made:
        return Made(list(inputs), (self.site(node, list(inputs)),) if node else (), **self.here)

    def may_raise(self, term: Term) -> None:
        for attempt in self.attempts:
            attempt.append(term)

    def either(self, options: Sequence[Term], tests: Sequence[Term] = ()) -> Either:
        term = Either(list(options), tuple(tests), **self.here)
        term.functions, term.is_list = functions_of(options), any(option.is_list for option in options)
        return term

    def part(self, whole: Term, step: Step, index: Term | None = None, loop: Loop | None = None) -> Part:
        return Part(whole, step, next(_order), index, loop, functions=whole.functions, **self.here)

    def holder(self, kind: Any, members: list[tuple[Step, Term]], tests: Sequence[Term] = ()) -> Holder:
        functions = functions_of(member for _, member in members)
        return Holder(kind, members, tuple(tests), functions=functions, is_list=kind == "list", **self.here)

    def turns(self, of: Term, step: Step | None = None) -> Turns:
        return Turns([(of, step)], functions=of.functions, is_list=True, **self.here)

    def carried(self, term: Term, depth: int) -> Term:
        """The term as any turn left it, of all its loops but the outermost `depth`."""
        if len(term.loops) <= depth:
            return term
        around = term.loops[:depth]
        return Carried(
            term.loops[depth], term, scope=term.scope, loops=around, functions=term.functions, is_list=term.is_list
        )

    def change(
        self,
        target: Term,
        term: Term,
        order: int | None = None,
        *,
        guessed: bool = False,
        deeper: Collection[Path] = (),
    ) -> None:
        """`term` says what the target holds from now on, besides what it held."""
        if isinstance(term, Holder):
            term.tests += self.control
        else:
            term = self.either([term], self.control)
        sure = not (self.control or self.attempts)
        self.changes.append(
            Change(target=target, term=term, order=order or next(_order), guessed=guessed, sure=sure, deeper=deeper)
        )

    def turn_of(self, element: Term) -> Taken:
        if isinstance(element, Read):
            element.of_loop = True
        return Taken(element, **self.here)
