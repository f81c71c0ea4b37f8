"""Reading statements in order: which binding each name has at each point, and what decided that."""

from __future__ import annotations

import ast
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from axon_nb.dataflow import aliases, calls, expressions
from axon_nb.dataflow.builder import Builder, functions_of
from axon_nb.dataflow.scope import Scope
from axon_nb.dataflow.source import (
    Definition,
    FunctionNode,
    Module,
    Names,
    Variable,
    bound_in,
    statements_of,
)
from axon_nb.dataflow.terms import Carried, Either, Loop, Made, Parameter, Part, Raising, Read, Site, Term, may_be


class Exit(NamedTuple):
    """A way out of some statements."""

    bindings: dict[Variable, Term]
    control: tuple[Term, ...]


def read_statements(body: Sequence[ast.stmt], module: Module, inherited: Mapping[Variable, Term]) -> Scope:
    """A script, or a notebook's statement."""
    reader = Reader(Scope(module, None, inherited), None)
    reader.block(body)
    return reader.finish()


def scope_of(definition: Definition) -> Scope:
    """While a recursive function is being read, this is as much as is known of it."""
    if definition.scope:
        return definition.scope
    node = definition.node
    scope = definition.scope = Scope(definition.module, definition, {})
    reader = Reader(scope, Names(node, definition.around))
    for number, name in enumerate(scope.parameters):
        parameter = Parameter(name, **reader.here)
        if number == 0 and definition.of_class and "staticmethod" not in definition.decorators:
            parameter.functions = _methods(definition, definition.of_class)
        reader.bind(reader.variable(name), parameter)
    reader.block(statements_of(node))
    reader.finish()
    own = reader.names.key if reader.names else ""
    scope.rebound |= {variable for variable in scope.bindings | reader.left if variable.owner != own}
    scope.shared = {
        outer for term in scope.returned for found, _ in aliases.objects(term) if (outer := aliases.outside(found))
    }
    if len(scope.returned) == 1 and reader.plain_return:
        scope.passed_on = _very_site(scope.returned[0])
    return scope


def _methods(method: Definition, of_class: ast.ClassDef) -> frozenset[Definition]:
    if not method.siblings:
        nodes = [node for node in of_class.body if isinstance(node, FunctionNode) and node is not method.node]
        method.siblings += [Definition(node, method.around, method.module, of_class) for node in nodes]
        method.siblings.append(method)
        for sibling in method.siblings:
            sibling.siblings, sibling.closure = method.siblings, method.closure
    return frozenset(method.siblings)


def _very_site(term: Term) -> Site | None:
    while isinstance(term, Read) or (isinstance(term, Either) and len(term.options) == 1 and not term.tests):
        term = term.binding if isinstance(term, Read) else term.options[0]
    if isinstance(term, Made) and term.logs and isinstance(term.logs[0], Site) and not term.stores:
        return term.logs[0]
    return term.site if isinstance(term, Part) and not term.index else None


class Reader(Builder):
    def __init__(self, scope: Scope, names: Names | None) -> None:
        super().__init__(scope, names)
        self.reachable = True
        self.plain_return = True  # nothing decides whether it is reached
        self.left: dict[Variable, Term] = {}  # bound on the way to a `return`
        self._jumps: list[tuple[list[Exit], list[Exit]]] = []  # for each enclosing loop: `continue`s and `break`s
        self._depths: list[int] = []  # how much control there was when each of them began
        self._skips = 0  # counts the jumps, to tell whether some statements hold one

    def finish(self) -> Scope:
        aliases.keep(self.scope, self.kept)
        aliases.link(self.scope, self.changes)
        self.scope.bindings = self.bindings
        return self.scope

    def block(self, body: Sequence[ast.stmt]) -> None:
        for statement in body:
            if self.reachable:
                self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr():
                self.site(node, [calls.call(self, node.value, unused=True) if _is_call(node) else self._of(node.value)])
            case ast.Assign() | ast.AnnAssign() if node.value:
                term = self._of(node.value)
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                if not all(isinstance(target, ast.Name) for target in targets):
                    term = self.either([term], [self.made([], node), *map(self._unpacking, targets)])
                for target in targets:
                    expressions.assign(self, target, term)
            case ast.AugAssign():
                self._augment(node)
            case ast.If():
                self._branches(self._of(node.test), [node.body, node.orelse])
            case ast.Match():
                self._match(node)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.Try() | ast.TryStar():
                self._try(node)
            case ast.With() | ast.AsyncWith():
                self._with(node)
            case ast.Return() | ast.Break() | ast.Continue():
                self._jump(node)
            case ast.Raise() | ast.Assert():
                made = self.made([self._of(inner) for inner in _children(node)], node)
                self.may_raise(self.made([made, *self.control]))
                self.reachable = isinstance(node, ast.Assert)
            case ast.Delete():
                for target in node.targets:
                    if isinstance(target, ast.Subscript | ast.Attribute):
                        whole = self._of(target.value)
                        self.change(whole, self.made([whole, self._of(target)]))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.bind(self.variable(node.name), expressions.defined(self, node))
            case ast.ClassDef():
                self._class(node)
            case ast.Import() | ast.ImportFrom():
                self._import(node)

    def _of(self, node: ast.expr) -> Term:
        return expressions.term_of(self, node)

    def _unpacking(self, target: ast.expr) -> Term:
        return self.made([], target)

    def _augment(self, node: ast.AugAssign) -> None:
        old, more = self._of(node.target), self._of(node.value)
        if isinstance(node.op, ast.Add) and (old.is_list or more.is_list):
            self.change(old, self.turns(self.either([more], [self.made([], node)])))
            return
        made = expressions.combined(self, node, old, more)
        if isinstance(node.op, ast.BitOr):
            self.change(old, made)
        expressions.assign(self, node.target, made)

    def _merge(self, exits: Sequence[Exit], tests: Sequence[Term]) -> None:
        """Go on from whichever of these ways was taken."""
        self.reachable = bool(exits)
        merged = dict(exits[0].bindings) if exits else self.bindings
        for variable in {variable for way in exits[1:] for variable in way.bindings | merged}:
            options = [way.bindings.get(variable) for way in exits]
            if any(option is not options[0] for option in options):
                merged[variable] = self.either([option or self.outer(variable) for option in options], tests)
        self.bindings = merged

    def _branches(self, test: Term, bodies: Sequence[Sequence[ast.stmt]]) -> None:
        before, skips = Exit(self.bindings, self.control), self._skips
        exits = []
        for body in bodies:
            self.bindings, self.control, self.reachable = before.bindings, (*before.control, test), True
            self.block(body)
            exits += [Exit(self.bindings, self.control)] if self.reachable else []
        self._rejoin(before, exits, [test], skips)

    def _rejoin(self, before: Exit, exits: Sequence[Exit], tests: Sequence[Term], skips: int) -> None:
        decided = tuple(
            dict.fromkeys([*tests, *(term for way in exits for term in way.control[len(before.control) :])])
        )
        self._merge(exits, decided)
        # After a jump, the rest is reached only if it was not taken. An exception ends the run, and decides nothing.
        self.control = before.control + decided if self._skips != skips else before.control

    def _match(self, node: ast.Match) -> None:
        subject = self.made([self._of(node.subject)], node)
        for name in bound_in([case.pattern for case in node.cases]):
            self.bind(self.variable(name), self.either([subject, self.binding(self.variable(name))]))
        guards = [self._of(case.guard) for case in node.cases if case.guard]
        last = node.cases[-1]
        catches_all = isinstance(last.pattern, ast.MatchAs) and not (last.pattern.pattern or last.guard)
        bodies = [case.body for case in node.cases]
        self._branches(self.made([subject, *guards]), bodies if catches_all else [*bodies, []])

    def _jump(self, node: ast.Return | ast.Break | ast.Continue) -> None:
        if isinstance(node, ast.Return):
            self.scope.returned.append(self._of(node.value) if node.value else self.constant())
            self.plain_return = not (self.control or self.loops or self.attempts)
            self.scope.decided += [self.carried(term, 0) for term in self.control]
            self.left |= self.bindings
            left = range(len(self._jumps))
        elif not self._jumps:
            return
        else:
            self._jumps[-1][isinstance(node, ast.Break)].append(Exit(self.bindings, self.control))
            left = range(len(self._jumps))[-1:] if isinstance(node, ast.Break) else range(0)
        for number in left:
            self.loops[number].exits += self.control[self._depths[number] :]
        self._skips += 1
        self.reachable = False

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        loop = Loop(self.loops)
        if not isinstance(node, ast.While):
            over, own = self._of(node.iter), self.made([], node)
            own.logs += (self.site(node.iter, [over]),)
            loop.over = self.either([over], [own])
        before, returns = Exit(self.bindings, self.control), len(self.scope.returned)
        self.loops += (loop,)

        # What the body binds may come from an earlier turn. That is known only once it has been read.
        heads = {variable: self.either([self.binding(variable)]) for variable in map(self.variable, bound_in([node]))}
        self.bindings = {**self.bindings, **heads}
        going_on = self.either([])
        still_going = Carried(loop, going_on, counted=False, **self.here)
        self.control += (still_going,)
        if isinstance(node, ast.While):
            loop.exits.append(self._of(node.test))
        else:
            expressions.take_turn(self, loop, node.target, node.body)
        self._jumps.append(([], []))
        self._depths.append(len(self.control))
        self.block(node.body)
        continues, breaks = self._jumps.pop()
        depth = self._depths.pop()

        ends = [*continues, *breaks, *([Exit(self.bindings, self.control)] if self.reachable else [])]
        tests = [term for way in ends for term in way.control[depth:]] if len(ends) > 1 else []
        going_on.tests = tuple(loop.exits)
        after: dict[Variable, Any] = dict(before.bindings)
        for variable in {variable for way in ends for variable in way.bindings}:
            start = heads.get(variable) or before.bindings.get(variable)
            left = [way.bindings[variable] for way in ends if way.bindings.get(variable, start) is not start]
            if left:
                carried = self.carried(self.either(left, tests), len(loop.around))
                heads.get(variable, Either([], **self.here)).options.append(carried)
                first = before.bindings.get(variable) or self.outer(variable)
                after[variable] = self.either([first, carried])
                after[variable].loops = loop.around
                if variable in heads and not any(may_be(way.bindings[variable], heads[variable]) for way in ends):
                    after[variable].unless = loop
        self.loops, self.bindings, self.control, self.reachable = loop.around, after, before.control, True
        if len(self.scope.returned) > returns:
            self.control += (still_going,)
        if node.orelse:
            self._branches(still_going, [node.orelse, []])

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        before, skips = Exit(self.bindings, self.control), self._skips
        bound = {variable: len(terms) for variable, terms in self.scope.ever.items()}
        risky: list[Term] = []
        self.attempts += [risky] if node.handlers else []
        for statement in node.body:
            changes = len(self.changes)
            self.block([statement])
            # Whether something was put into an object depends on whether the statements before it got through.
            for change in self.changes[changes:]:
                change["term"].tests += (self._raising(risky),)
        if node.handlers:
            self.attempts.pop()
        raised = self._raising(risky)
        self.block(node.orelse)
        exits = [Exit(self.bindings, self.control)] if self.reachable else []

        # A handler may begin anywhere in the body.
        midway = dict(before.bindings)
        for variable, terms in self.scope.ever.items():
            if newer := terms[bound.get(variable, 0) :]:
                first = before.bindings.get(variable) or self.outer(variable)
                midway[variable] = self.either([first, *(self.carried(term, len(self.loops)) for term in newer)])
        for handler in node.handlers:
            self.bindings, self.control, self.reachable = midway, (*before.control, raised), True
            if handler.name:
                self.bind(self.variable(handler.name), self.made(list(raised.terms)))
            self.block(handler.body)
            exits += [Exit(self.bindings, self.control)] if self.reachable else []
        self._rejoin(before, exits, [raised] if node.handlers else [], skips)
        if node.finalbody:
            reachable, self.reachable = self.reachable, True
            self.block(node.finalbody)
            self.reachable &= reachable

    def _raising(self, risky: Sequence[Term]) -> Raising:
        return Raising([self.carried(term, len(self.loops)) for term in risky], **self.here)

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        for item in node.items:
            term = self.either([self._of(item.context_expr)], [self.made([], node)])
            if item.optional_vars:
                expressions.assign(self, item.optional_vars, term)
        if any(word in ast.unparse(item.context_expr) for item in node.items for word in ("suppress", "raises")):
            self._try(ast.Try(node.body, [ast.ExceptHandler(None, None, [])], [], []))
        else:
            self.block(node.body)

    def _class(self, node: ast.ClassDef) -> None:
        parts = [self._of(base) for base in node.bases]
        for inner in node.body:
            if isinstance(inner, FunctionNode):
                parts.append(expressions.defined(self, inner, node))
            elif isinstance(inner, ast.Assign | ast.AnnAssign) and inner.value:
                parts.append(self._of(inner.value))
        term = self.made(parts, node)
        term.functions = functions_of(parts)
        self.bind(self.variable(node.name), term)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            first = alias.name.partition(".")[0]
            term: Term = self.constant()
            if isinstance(node, ast.Import):
                term.known = sys.modules.get(alias.name if alias.asname else first, ast)
            elif not node.level and alias.name in vars(module := sys.modules.get(node.module or "", ast)):
                term = calls.from_module(self, module, alias.name)
            self.bind(self.variable(alias.asname or first), term)


def _is_call(node: ast.Expr) -> bool:
    return isinstance(node.value, ast.Call)


def _children(node: ast.stmt) -> list[ast.expr]:
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
