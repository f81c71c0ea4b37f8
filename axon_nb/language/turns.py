"""Whether the turns of a `for` are independent, so that they can run at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from axon_nb.language import syntax as ast
from axon_nb.language.queries import blocks, bound, callee, reachable, read, walk


def carried(loop: ast.For, flow: ast.Flow, definitions: Mapping[str, ast.Definition]) -> str | None:
    """What one turn hands on to the next, or None."""
    inside = list(walk(loop.body))
    if any(isinstance(statement, ast.Return) for statement in inside) or _breaks(loop.body):
        return "a turn can end the loop"
    called = [name.name for statement in inside if (name := callee(statement))]
    bodies = [found.body for found in reachable(called, definitions).values() if isinstance(found, ast.Flow)]
    if any(isinstance(statement, ast.Remember) for body in (loop.body, *bodies) for statement in walk(body)):
        return "a turn writes a memory"
    # A step starts each turn afresh. Any other name keeps its value, also after the loop.
    written = {bound(s) for s in walk(loop.body, into_steps=False) if not isinstance(s, ast.Step)} - {loop.variable}
    own = {id(statement) for statement in inside}
    outside = [name for statement in walk(flow.body) if id(statement) not in own for name in read(statement)]
    for variable in (*_read_early(loop.body, {loop.variable}), *outside):
        if variable in written:
            return f"`{variable}` outlasts a turn"
    return None


def _breaks(body: Iterable[ast.Statement]) -> bool:
    return any(
        isinstance(statement, ast.Break)
        or (not isinstance(statement, ast.For) and any(map(_breaks, blocks(statement))))
        for statement in body
    )


def _read_early(body: Iterable[ast.Statement], sure: set[str]) -> Iterator[str]:
    """The names that may be read before this turn has bound them. What it is sure to bind is added to `sure`."""
    for statement in body:
        yield from (name for name in read(statement) if name not in sure)
        if isinstance(statement, ast.Par):
            before = frozenset(sure)
            for branch in statement.branches:
                yield from _read_early([branch], after := set(before))
                sure |= after
            continue
        for block in blocks(statement):
            yield from _read_early(block, sure | ({statement.variable} if isinstance(statement, ast.For) else set()))
        # `validate` writes its notes, and leaves its target as it was.
        if (name := bound(statement)) and not isinstance(statement, ast.Validate):
            sure.add(name)


def loops(body: Iterable[ast.Statement], in_par: bool = False) -> Iterator[tuple[ast.For, bool]]:
    """Each loop, and whether a `par` stands around it."""
    for statement in body:
        if isinstance(statement, ast.For):
            yield statement, in_par
        for block in blocks(statement):
            yield from loops(block, in_par or isinstance(statement, ast.Par))
