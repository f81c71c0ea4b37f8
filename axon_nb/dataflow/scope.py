"""What reading one function, script or notebook statement yields."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import cached_property
from types import CodeType
from typing import TYPE_CHECKING, NamedTuple

from axon_nb.dataflow import known
from axon_nb.dataflow.source import Definition, Module, Variable, parameters_of
from axon_nb.dataflow.terms import Made, Outer, Parameter, Path, Site, Step, Store, Term, terms_in

if TYPE_CHECKING:
    from axon_nb.dataflow.stack import Activation

Span = tuple[int, int, int, int]  # line and column of its start, then of its end


def span_of(node: ast.expr | ast.stmt) -> Span:
    return (node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0)


def _all_behind(terms: list[Term]) -> list[Term]:
    found, seen = list(terms), set(terms)
    for term in found:
        inner = {*terms_in(term), *(store.term for store in term.stores)} - seen
        seen |= inner
        found += inner
    return found


def _waits(site: Site) -> bool:
    if site.name in ("join", "result"):
        return not site.arguments  # not the `join` of a string
    return site.name in known.WAITING or (site.name == "run" and not site.receiver)


class Kept(NamedTuple):
    """A function puts one of its caller's objects into another, as in `self.notes = notes`."""

    holder: Variable | str
    path: Path
    key: Step
    member: Variable | str


class Scope:
    def __init__(self, module: Module, definition: Definition | None, inherited: Mapping[Variable, Term]) -> None:
        self.module, self.definition = module, definition
        self.parameters = parameters_of(definition.node) if definition else []
        self.inherited = inherited  # what a notebook's earlier statements left
        self.activation: Activation | None = None  # of a notebook's statement, which runs only once

        self.sites: dict[Span, Site] = {}
        self.handing: dict[str, list[Site]] = {}  # a function's name -> the sites that have others call it
        self.callees: list[tuple[Site, Definition, bool]] = []  # the user's functions; False if one is handed on
        self.awaits = False
        self.mapped: set[str] = set()  # the functions whose results a `map` or the like collects
        self.outer: dict[Variable, Term] = {}  # what it reads from outside
        self.bindings: dict[Variable, Term] = {}  # at its end
        self.ever: dict[Variable, list[Term]] = {}  # every binding, for when it ends in an error
        self.unsteady: dict[Variable, list[Term]] = {}  # what the functions that it calls may bind these to

        # What a caller needs to know.
        self.mentions: set[str] = set()  # names of functions that it may have others call
        # The outer variables and parameters whose objects it may change, each with where in them, and how.
        self.changed: dict[Variable | str, list[tuple[Path | None, Store]]] = {}
        self.kept: set[Kept] = set()
        self.rebound: set[Variable] = set()
        self.shared: set[Variable | str] = set()  # those whose objects it may return
        self.returned: list[Term] = []
        self.decided: list[Term] = []  # what decides which `return` is reached
        self.passed_on: Site | None = None  # the one call whose result it returns as it is

        self._spans: dict[int, list[tuple[int | None, ...]]] = {}
        self._at: dict[tuple[int, int], tuple[CodeType, Site | None]] = {}

    def site_at(self, code: CodeType, offset: int) -> Site | None:
        """The innermost site around an instruction."""
        key = (id(code), offset)  # hashing the code itself would read all of it
        if key not in self._at:
            line, end_line, column, end_column = self._positions(code)[offset // 2]
            span = (line or 0, column or 0, end_line or 0, end_column or 0)
            around = (
                []
                if span in self.sites
                else [other for other in self.sites if other[:2] <= span[:2] and span[2:] <= other[2:]]
            )
            innermost = max(around, key=lambda other: (other[:2], -other[2], -other[3]), default=span)
            self._at[key] = code, None if column is None else self.sites.get(innermost)
        return self._at[key][1]

    def _positions(self, code: CodeType) -> list[tuple[int | None, ...]]:
        if id(code) not in self._spans:
            self._spans[id(code)] = list(code.co_positions())
        return self._spans[id(code)]

    @cached_property
    def changes_arguments(self) -> bool:
        return any(isinstance(name, str) for name in self.changed)

    @cached_property
    def waits(self) -> bool:
        """Whether it waits for a thread or a task."""
        return self.awaits or any(map(_waits, self.sites.values()))

    @cached_property
    def begins_work(self) -> bool:
        """Whether it, or a function that it calls, gives work to a thread or a task and goes on."""
        vars(self)["begins_work"] = False  # for a function that calls itself
        return any(site.name in known.DEFERRING for site in self.sites.values()) or any(
            definition.scope.begins_work for _, definition, _ in self.callees if definition.scope
        )

    @cached_property
    def defers(self) -> bool:
        """Whether it may end before the work that it gives to a thread or a task is done."""
        if self.waits:
            return False
        vars(self)["defers"] = False  # for a function that calls itself
        return any(site.name in known.DEFERRING for site in self.sites.values()) or any(
            isinstance(definition.node, ast.AsyncFunctionDef) or (definition.scope and definition.scope.defers)
            for _, definition, _ in self.callees
        )

    @cached_property
    def returns_from(self) -> list[Variable]:
        """The outer variables that its result may be made from."""
        return [term.variable for term in _all_behind([*self.returned, *self.decided]) if isinstance(term, Outer)]

    @cached_property
    def only_asks(self) -> list[str] | None:
        """For a function that only returns the answer to one question: the parameters that feed the question."""
        site = self.passed_on
        if not site or site.name != "exec":
            return None
        behind = _all_behind(site.inputs[1:])
        if any(isinstance(term, Made) and (term.foreign or str in map(type, term.logs)) for term in behind):
            return None
        return None if self.unsteady else [term.name for term in behind if isinstance(term, Parameter)]

    def binding(self, variable: Variable, site: Site) -> Term | None:
        return site.bindings.get(variable) or self.outer.get(variable) or self.inherited.get(variable)
