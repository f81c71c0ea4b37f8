"""What `lift` and `inline` share: the result, and finding a step and its inputs in a flow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from difflib import unified_diff
from html import escape
from typing import NamedTuple

from axon_nb.errors import AxonError
from axon_nb.language import syntax as ast
from axon_nb.language.checking.analysis import analyse
from axon_nb.language.checking.fitting import STRING
from axon_nb.language.checking.patterns import inner_runs
from axon_nb.language.checking.scopes import places
from axon_nb.language.diagnostics import Edit, errors, point
from axon_nb.language.explaining.explanation import flow_named
from axon_nb.language.parsing.mistakes import suggest
from axon_nb.language.parsing.parser import parse
from axon_nb.language.printer import unparse
from axon_nb.language.queries import blocks, bound, expressions, read, steps, walk, written
from axon_nb.language.syntax import Definition, Statement, TypeRef

_TINTS = {"+": "background:rgba(46,160,67,.2)", "-": "background:rgba(248,81,73,.2)", "@": "opacity:.6"}
_PRODUCING = (ast.Step, ast.Use, ast.Run, ast.Probe, ast.Reason, ast.Refine, ast.Weave)  # each makes an output


@dataclass(frozen=True, repr=False)
class Rewrite:
    """A proposal: nothing is defined until `after` is run as a cell."""

    before: str
    after: str
    warnings: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()  # the same change, to the cell or file that declares the flow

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
    """The variables that a step without `given` sees. Refuses if no variable is sure to hold that."""
    reason = f"What step {step.name} is handed depends on what ran before it. Give it a `given:` first."
    names = None
    rebound: set[str] = set()
    for owner, block, at in reversed(route(flow, step)):
        for earlier in () if isinstance(owner, ast.Par) else reversed(block[:at]):
            if isinstance(earlier, _PRODUCING):
                names = [bound(earlier) or ""]
                break
            if any(isinstance(each, _PRODUCING) for each in walk([earlier])):
                raise refuse(reason, step, flow)
            rebound |= written(earlier)
        if names:
            break
        if isinstance(owner, ast.For):  # every turn starts from what came before the loop
            rebound |= {owner.variable, *written(owner)}
    names = names or [parameter.name for parameter in flow.parameters]
    if rebound.intersection(names):
        raise refuse(reason, step, flow)
    return names


def opening_steps(block: Sequence[Statement], flow: ast.Flow) -> list[ast.Step]:
    """The steps of `block` that have no `given`, and may be handed something from before the block."""
    found = []
    for statement in block:
        for inner in walk([statement], into_steps=False):
            if not _leans(inner) or (inner is not statement and _follows_output(inner, flow, statement)):
                continue
            if not isinstance(inner, ast.Step) or not _takes_given(inner):
                raise refuse("This names no input, so what it sees depends on where it stands.", inner, flow)
            found.append(inner)
        if isinstance(statement, _PRODUCING):
            break
    return found


def _leans(statement: Statement) -> bool:
    """Whether a statement may work on the output before it."""
    if isinstance(statement, ast.Reason | ast.Weave):
        return not expressions(statement)
    if not isinstance(statement, ast.Step):
        return False
    if any(isinstance(each, ast.Step) and each.given is None for each in walk(statement.body)):
        return True
    has_own_inputs = any(isinstance(each, ast.Use) or expressions(each) for each in statement.body)
    return statement.given is None and bool(statement.ask or statement.apply or not has_own_inputs)


def _takes_given(step: ast.Step) -> bool:
    """Whether writing its implicit input as `given` leaves a step's question as it is."""
    return not step.body or (bool(step.ask or step.apply) and not any(isinstance(each, ast.Par) for each in step.body))


def _follows_output(statement: Statement, flow: ast.Flow, within: Statement) -> bool:
    return any(
        owner and owner.span.start >= within.span.start and not isinstance(owner, ast.Par)
        for owner, block, at in route(flow, statement)
        if any(isinstance(each, _PRODUCING) for each in block[:at])
    )


def scope_at(flow: ast.Flow, statement: Statement, definitions: Mapping[str, Definition]) -> dict[str, TypeRef | None]:
    """The variables in sight. Unlike the checker, this takes a plain step without `output` for the text it is."""
    scope = next(dict(place.scope) for place in places(flow, definitions) if place.statement is statement)
    texts: dict[str | None, bool] = {parameter.name: False for parameter in flow.parameters}
    for each in walk(flow.body, into_steps=False):
        is_text = isinstance(each, ast.Step) and not (each.output or each.apply or each.body)
        name = each.variable if isinstance(each, ast.For) else bound(each)
        texts[name] = is_text and texts.get(name, True)
    return {name: type_ or (STRING if texts.get(name) else None) for name, type_ in scope.items()}


def free(block: Sequence[Statement], known: Set[str] = frozenset()) -> list[str]:
    """The names that `block` may read before it binds them."""
    names = []
    known = set(known)
    for statement in block:
        names += [name for name in read(statement) if name not in known]
        inner = [(branch,) for branch in statement.branches] if isinstance(statement, ast.Par) else blocks(statement)
        for each in inner:
            names += free(each, known | {statement.variable} if isinstance(statement, ast.For) else known)
        known |= certain([statement])
    return names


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
        elif (name := bound(statement)) and not isinstance(statement, ast.Validate):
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
