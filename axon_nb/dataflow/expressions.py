"""The term of an expression, and what assigning to one does."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from inspect import ismodule

from axon_nb.dataflow import calls
from axon_nb.dataflow.builder import Builder
from axon_nb.dataflow.scope import span_of
from axon_nb.dataflow.source import Comprehension, Definition, FunctionNode, Names, bound_in
from axon_nb.dataflow.terms import (
    ANY,
    EACH,
    KEYS,
    UNKNOWN,
    Attribute,
    Constant,
    Loop,
    Made,
    Step,
    Term,
)


def term_of(b: Builder, node: ast.expr) -> Term:
    match node:
        case ast.Constant():
            return b.constant(node.value)
        case ast.Name():
            return b.read(b.variable(node.id))
        case ast.Attribute():
            return attribute(b, node, term_of(b, node.value))
        case ast.Subscript():
            return _subscript(b, node)
        case ast.List() | ast.Tuple():
            return b.holder("list", elements(b, node.elts))
        case ast.Dict():
            return _dict(b, node)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return _comprehension(b, node)
        case ast.Call():
            return calls.call(b, node)
        case ast.Await():
            return _awaited(b, node)
        case ast.NamedExpr():
            term = term_of(b, node.value)
            variable = b.variable(node.target.id)
            b.bind(variable, b.either([term, b.binding(variable)], b.control) if b.skippable else term)
            return term
        case ast.IfExp():
            test = term_of(b, node.test)
            return b.either([_under(b, [test], node.body), _under(b, [test], node.orelse)], [test])
        case ast.BoolOp():
            terms: list[Term] = []
            for value in node.values:
                terms.append(_under(b, terms, value))
            return b.made(terms, node)
        case ast.Lambda():
            return defined(b, node)
        case ast.BinOp():
            return combined(b, node, term_of(b, node.left), term_of(b, node.right))
        case ast.Yield() | ast.YieldFrom():
            made = b.made([term_of(b, node.value)] if node.value else [], node)
            b.scope.returned.append(made)
            return made
    return b.made([term_of(b, inner) for inner in _inner_expressions(node)], node)


def _inner_expressions(node: ast.AST) -> list[ast.expr]:
    found = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FormattedValue):  # Python 3.11 gives it the place of the whole f-string
            found += [child.value, *(_inner_expressions(child.format_spec) if child.format_spec else ())]
        elif isinstance(child, ast.expr):
            found.append(child)
    return found


def _under(b: Builder, tests: Sequence[Term], node: ast.expr) -> Term:
    before = b.control, b.skippable
    b.control, b.skippable = (*b.control, *tests), b.skippable or bool(tests)
    term = term_of(b, node)
    b.control, b.skippable = before
    return term


def combined(b: Builder, node: ast.BinOp | ast.AugAssign, left: Term, right: Term) -> Term:
    if isinstance(node.op, ast.Add) and (left.is_list or right.is_list):
        return b.turns(b.either([left, right]))
    made = b.made([left, right], node)
    b.may_raise(made)
    return made


def attribute(b: Builder, node: ast.Attribute, whole: Term) -> Term:
    if ismodule(whole.known) and vars(whole.known).get(node.attr, UNKNOWN) is not UNKNOWN:
        return calls.from_module(b, whole.known, node.attr)
    part = b.part(whole, Attribute(node.attr))
    part.functions = frozenset(one for one in whole.functions if one.name == node.attr)
    part.site = b.site(node, [whole])
    part.site.name = node.attr
    return part


def step_of(index: Term) -> Step:
    return index.value if isinstance(index, Constant) and type(index.value) in (str, int) else ANY


def _subscript(b: Builder, node: ast.Subscript) -> Term:
    whole = term_of(b, node.value)
    if isinstance(node.slice, ast.Slice) and not _inner_expressions(node.slice) and whole.is_list:
        return b.turns(whole)
    index = term_of(b, node.slice)
    if isinstance(node.slice, ast.Slice | ast.Tuple | ast.Compare | ast.List):
        made = b.made([whole, index], node)
        made.shares, made.is_list = [whole] if whole.is_list else [], whole.is_list
        return made
    part = b.part(whole, step_of(index), index)
    part.site = b.site(node, [whole, index])
    b.may_raise(part)
    return part


def elements(b: Builder, nodes: Sequence[ast.expr]) -> list[tuple[Step, Term]]:
    members: list[tuple[Step, Term]] = []
    numbered = True
    for number, node in enumerate(nodes):
        if isinstance(node, ast.Starred):
            numbered = False
            spread = b.either([term_of(b, node.value)], [b.made([], node)])
            members.append((EACH, b.part(spread, EACH)))
        else:
            members.append((number if numbered else EACH, term_of(b, node)))
    return members


def entry(key: Term, value: Term) -> list[tuple[Step, Term]]:
    step = step_of(key)
    return [(step, value), (KEYS, key)] if step is ANY else [(step, value)]


def entries_of(b: Builder, mapping: Term) -> list[tuple[Step, Term]]:
    return [(ANY, b.part(mapping, ANY)), (KEYS, b.part(mapping, KEYS))]


def _dict(b: Builder, node: ast.Dict) -> Term:
    members = []
    for key, value in zip(node.keys, node.values, strict=True):
        members += entry(term_of(b, key), term_of(b, value)) if key else entries_of(b, term_of(b, value))
    return b.holder("dict", members)


def _comprehension(b: Builder, node: Comprehension) -> Term:
    over = term_of(b, node.generators[0].iter)
    names, loops, control, bindings, lazy = b.names, b.loops, b.control, b.bindings, b.lazy
    own = b.made([], node)  # a generator that it draws from may make recorded calls
    b.names, b.lazy = Names(node, names), lazy or isinstance(node, ast.GeneratorExp)
    tests: list[Term] = []
    for number, generator in enumerate(node.generators):
        start_loop(b, generator.target, term_of(b, generator.iter) if number else over, own, [])
        for condition in generator.ifs:
            tests.append(term_of(b, condition))
            b.control += (tests[-1],)
    if isinstance(node, ast.DictComp):
        holder = b.holder("dict", entry(term_of(b, node.key), term_of(b, node.value)), tests)
    else:
        holder = b.holder("list", [(EACH, term_of(b, node.elt))], tests)
    gathered = b.carried(holder, len(loops))
    assigned = {variable: term for variable, term in b.bindings.items() if variable.owner != b.names.key}
    b.names, b.loops, b.control, b.bindings, b.lazy = names, loops, control, bindings, lazy
    for variable, term in assigned.items():
        if term is not bindings.get(variable):
            b.bind(variable, b.either([b.binding(variable), b.carried(term, len(loops))]))
    if isinstance(node, ast.SetComp):
        return calls.shuffled(b, gathered)
    # A holder of its own, which is older than the loops, takes what is added later.
    return b.either([b.holder(holder.kind, []), gathered])


def start_loop(b: Builder, target: ast.expr, over: Term, own: Term, body: list[ast.stmt]) -> Loop:
    loop = Loop(b.loops, b.either([over], [own]))
    b.loops += (loop,)
    take_turn(b, loop, target, body)
    return loop


def take_turn(b: Builder, loop: Loop, target: ast.expr, body: list[ast.stmt]) -> None:
    assert loop.over
    assign(b, target, b.part(loop.over, EACH, loop=loop))
    names = sorted(bound_in([target]))
    loop.variables = [b.variable(name) for name in names if name not in bound_in(body)]
    b.control += tuple(b.turn_of(b.read(b.variable(name))) for name in names)


def _awaited(b: Builder, node: ast.Await) -> Term:
    term, b.scope.awaits = term_of(b, node.value), True
    if isinstance(node.value, ast.Call) and (site := b.scope.sites.get(span_of(node.value))):
        b.scope.sites[span_of(node)] = site  # a coroutine's body runs here, and not where it is called
        site.awaited = True
        if site in b.scope.handing.get(site.name, ()):  # nor as a task
            b.scope.handing[site.name].remove(site)
            if isinstance(term, Made):
                term.logs = (site,)
        return term
    return b.either([term], [b.made([], node)])


def defined(b: Builder, node: FunctionNode, of_class: ast.ClassDef | None = None) -> Term:
    given = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    term = b.made([term_of(b, default) for default in given])
    definition = Definition(node, b.names, b.scope.module, of_class, enclosing=b.scope)
    definition.cached = "cache" in definition.decorators.replace("cache=", "")
    term.functions = frozenset({definition})
    return term


def assign(b: Builder, target: ast.expr, term: Term) -> None:
    match target:
        case ast.Name():
            b.bind(b.variable(target.id), term)
        case ast.Tuple() | ast.List():
            starred = any(isinstance(inner, ast.Starred) for inner in target.elts)
            for number, inner in enumerate(target.elts):
                if isinstance(inner, ast.Starred):
                    assign(b, inner.value, b.made([term]))
                else:
                    assign(b, inner, b.part(term, ANY if starred else number))
        case ast.Attribute():
            whole = term_of(b, target.value)
            if ismodule(whole.known):
                calls.rebind(b, calls.variable_in(whole.known, target.attr), term)
            else:
                b.change(whole, b.holder("store", [(Attribute(target.attr), term)]))
        case ast.Subscript():
            whole, index = term_of(b, target.value), term_of(b, target.slice)
            if isinstance(target.slice, ast.Slice):
                b.change(whole, b.made([whole, index, term]))
            else:
                b.change(whole, b.holder("store", entry(index, term)))
