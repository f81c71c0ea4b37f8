"""Follow a flow from top to bottom, knowing at each statement which variables are in sight."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping
from typing import NamedTuple

from axon_nb.language import syntax as ast
from axon_nb.language.checking.fitting import Scope, element_of, list_of, result_of, type_of
from axon_nb.language.queries import bound, walk, written
from axon_nb.language.syntax import Definition, Statement, TypeRef

_Variables = MutableMapping[str, TypeRef | None]


class Place(NamedTuple):
    """A statement in its setting. `scope` changes as the walk goes on, so use it at once or copy it."""

    statement: Statement
    scope: Scope
    in_loop: bool = False
    in_step: bool = False


def places(flow: ast.Flow, definitions: Mapping[str, Definition]) -> Iterator[Place]:
    scope: _Variables = {parameter.name: parameter.type for parameter in flow.parameters}
    return _block(flow.body, scope, definitions, False, False)


def value_type(statement: Statement, scope: Scope, definitions: Mapping[str, Definition]) -> TypeRef | None:
    """The type of what a statement binds."""
    match statement:
        case ast.Step():
            return statement.output or (result_of(statement.apply.name, definitions) if statement.apply else None)
        case ast.Let():
            return statement.type or type_of(statement.value, scope, definitions)
        case ast.Use():
            return result_of(statement.tool.name, definitions)
        case ast.Run():
            return result_of(statement.flow.name, definitions)
        case ast.Validate():
            return scope.get(bound(statement) or "")
    return None


def _block(
    block: tuple[Statement, ...], scope: _Variables, definitions: Mapping[str, Definition], in_loop: bool, in_step: bool
) -> Iterator[Place]:
    for statement in block:
        yield Place(statement, scope, in_loop, in_step)
        if isinstance(statement, ast.If | ast.Par):
            is_if = isinstance(statement, ast.If)
            arms = [statement.then, statement.otherwise] if isinstance(statement, ast.If) else _arms(statement)
            changes: list[_Variables] = [{} for _ in arms]
            for arm, changed in zip(arms, changes, strict=True):
                yield from _block(arm, _over(changed, scope), definitions, in_loop, in_step)
            for changed in changes:
                for name, type_ in changed.items():
                    scope[name] = type_ if not is_if or scope.get(name, type_) == type_ else None
        elif isinstance(statement, ast.For):
            # A later turn sees what an earlier one bound.
            turn: _Variables = dict.fromkeys(written(statement))
            turn[statement.variable] = element_of(type_of(statement.over, scope, definitions))
            yield from _block(statement.body, _over(turn, scope), definitions, True, in_step)
            _leave_loop(statement, turn, scope)
        else:
            if isinstance(statement, ast.Step) and statement.body:
                yield from _block(statement.body, _over({}, scope), definitions, False, True)
            if target := bound(statement):
                scope[target] = value_type(statement, scope, definitions)


def _arms(par: ast.Par) -> list[tuple[Statement, ...]]:
    return [(branch,) for branch in par.branches]


def _over(changes: _Variables, scope: _Variables) -> _Variables:
    return scope.new_child(changes) if isinstance(scope, ChainMap) else ChainMap(changes, scope)


def _leave_loop(loop: ast.For, turn: _Variables, scope: _Variables) -> None:
    inside = list(walk(loop.body, into_steps=False))
    collected = {statement.name for statement in inside if isinstance(statement, ast.Step)}
    is_nested = any(isinstance(statement, ast.For) for statement in inside)
    for name, type_ in turn.items():
        if name in collected:
            scope[name] = list_of(None if is_nested else type_)
        elif name != loop.variable:
            scope[name] = type_ if scope.get(name, type_) == type_ else None
