"""What `lift` and `inline` share: the result, and finding a step and its inputs in a flow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from html import escape
from typing import NamedTuple

from axon_nb.errors import AxonError
from axon_nb.language import syntax as ast
from axon_nb.language.analysis import analyse
from axon_nb.language.diagnostics import errors, point
from axon_nb.language.explanation import flow_named
from axon_nb.language.mistakes import suggest
from axon_nb.language.parser import parse
from axon_nb.language.printer import unparse
from axon_nb.language.shapes import inner_runs
from axon_nb.language.syntax import Definition, Statement
from axon_nb.language.tree import blocks, bound, steps, walk, written

_TINTS = {"+": "background:rgba(46,160,67,.2)", "-": "background:rgba(248,81,73,.2)", "@": "opacity:.6"}
_SILENT = (ast.Let, ast.Remember, ast.Recall)  # these make no output that a next step could be handed


@dataclass(frozen=True, repr=False)
class Rewrite:
    """A proposal: nothing is defined until `after` is run as a cell."""

    before: str
    after: str
    warnings: tuple[str, ...] = ()

    @property
    def diff(self) -> str:
        lines = unified_diff(self.before.splitlines(), self.after.splitlines(), "before", "after", lineterm="")
        return "\n".join(lines)

    def __str__(self) -> str:
        return "\n".join([self.diff, *(f"warning: {warning}" for warning in self.warnings)])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        lines = "".join(
            f'<span style="display:block;{_TINTS.get(line[0], "")}">{escape(line)}</span>'
            for line in self.diff.splitlines()[2:]
        )
        warnings = "".join(f'<p><b style="color:#c77700">warning</b> {escape(each)}</p>' for each in self.warnings)
        return f'<pre class="axon-diff" style="overflow-x:auto;white-space:pre">{lines}</pre>{warnings}'


class Level(NamedTuple):
    """One block on the way down to a statement. `owner` holds the block, and is None for the flow's body."""

    owner: Statement | None
    block: tuple[Statement, ...]
    at: int


def refuse(reason: str, node: ast.Node, flow: ast.Flow) -> AxonError:
    return AxonError(point(reason, node, flow))


def rewritable(name: str, definitions: Mapping[str, Definition]) -> ast.Flow:
    flow = flow_named(name, definitions)
    for statement in walk(flow.body):
        if isinstance(statement, ast.Unsupported):
            raise refuse(f"{name} cannot be rewritten: `{statement.keyword}` is outside the core.", statement, flow)
    return flow if flow.source else next(item for item in parse(unparse(flow)).items if isinstance(item, ast.Flow))


def step_named(flow: ast.Flow, name: str) -> ast.Step:
    found = [step for step in steps(flow) if step.name == name]
    if not found:
        raise AxonError(f"{flow.name} has no step named {name!r}.{suggest(name, (step.name for step in steps(flow)))}")
    if len(found) > 1:
        raise refuse(f"{flow.name} has {len(found)} steps named {name}. Rename the one you mean.", found[1], flow)
    return found[0]


def route(flow: ast.Flow, statement: Statement) -> list[Level]:
    """The blocks from the flow's body down to the one that holds `statement`."""
    levels: list[Level] = []
    owner: Statement | None = None
    offset = statement.span.start
    while owner is not statement:
        levels += [
            Level(owner, block, at)
            for block in (blocks(owner) if owner else (flow.body,))
            for at, inner in enumerate(block)
            if inner.span.start <= offset < inner.span.end
        ]
        owner = levels[-1].block[levels[-1].at]
    return levels


def implicit_input(flow: ast.Flow, step: ast.Step) -> list[str]:
    """The variables that a step without `given` sees. Refuses if they depend on the path taken."""
    unclear = refuse(
        f"What step {step.name} is handed depends on what ran before it. Give it a `given:` first.", step, flow
    )
    names = [parameter.name for parameter in flow.parameters]
    rebound: set[str] = set()
    for owner, block, at in reversed(route(flow, step)):
        for earlier in () if isinstance(owner, ast.Par) else reversed(block[:at]):
            if isinstance(earlier, ast.Step) and earlier.name not in rebound:
                return [earlier.name]
            if not all(isinstance(each, (*_SILENT, ast.If, ast.For, ast.Return)) for each in walk([earlier])):
                raise unclear
            rebound |= written(earlier)
        if isinstance(owner, ast.For):
            raise unclear
    if rebound.intersection(names):
        raise unclear
    return names


def opening_steps(block: Sequence[Statement], flow: ast.Flow) -> list[ast.Step]:
    """The steps of `block` that have no `given`, and may be handed something from before the block."""
    found = []
    for statement in block:
        for inner in walk([statement], into_steps=False):
            if isinstance(inner, ast.Step) and inner.given is None:
                if inner is statement or not _follows_step(inner, flow, statement):
                    found.append(inner)
            elif _has_no_input(inner):
                raise refuse("This operation names no input, so it depends on where it stands.", inner, flow)
        if isinstance(statement, ast.Step):
            break
    return found


def _has_no_input(statement: Statement) -> bool:
    if isinstance(statement, ast.Reason):
        return statement.target is None and not statement.given
    return isinstance(statement, ast.Weave) and not statement.sources


def _follows_step(step: ast.Step, flow: ast.Flow, within: Statement) -> bool:
    return any(
        owner
        and owner.span.start >= within.span.start
        and not isinstance(owner, ast.Par)
        and isinstance(each, ast.Step)
        for owner, block, at in route(flow, step)
        for each in block[:at]
    )


def certain(statements: Iterable[Statement]) -> set[str]:
    """The names that `statements` bind whichever path is taken through them."""
    names: set[str] = set()
    for statement in statements:
        if isinstance(statement, ast.If):
            names |= certain(statement.then) & certain(statement.otherwise)
        elif isinstance(statement, ast.Par):
            names |= certain(statement.branches)
        elif isinstance(statement, ast.For):  # each step is a list afterwards, if an empty one
            names |= {each.name for each in statement.body if isinstance(each, ast.Step)}
        elif name := bound(statement):
            names.add(name)
    return names


def anchors_on(flow: ast.Flow, definitions: Mapping[str, Definition], runs: Iterable[ast.Run]) -> str:
    """The anchors that bind the flow's own steps in any known run."""
    every = [*runs, *inner_runs(each for each in definitions.values() if isinstance(each, ast.Flow))]
    return ", ".join(
        dict.fromkeys(anchor.name for run in every if run.flow.name == flow.name for anchor in run.anchors)
    )


def checked(rewrite: Rewrite, definitions: Mapping[str, Definition]) -> Rewrite:
    if problems := errors(analyse(rewrite.after, known=definitions).diagnostics):
        raise AxonError(f"The rewritten source would not check:\n{problems[0]}", diagnostics=problems)
    return rewrite
