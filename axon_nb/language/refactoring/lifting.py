"""Move steps out of a flow into a flow of their own, such that the model is asked the same questions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from axon_nb.errors import AxonError
from axon_nb.language import queries
from axon_nb.language import syntax as ast
from axon_nb.language.checking.composition import listed
from axon_nb.language.checking.findings import kind_of
from axon_nb.language.diagnostics import Edit
from axon_nb.language.parsing.parser import read_program
from axon_nb.language.printer import INDENT, is_name, signature, unparse
from axon_nb.language.queries import bound, read, walk, written
from axon_nb.language.refactoring.editing import FlowText, given, in_mode, reindent
from axon_nb.language.refactoring.rewrite import (
    Level,
    Rewrite,
    anchors_on,
    certain,
    checked,
    free,
    implicit_input,
    opening_steps,
    refuse,
    rewritable,
    route,
    scope_at,
    step_named,
)
from axon_nb.language.syntax import Definition, Statement, TypeRef


def lift(
    flow: str,
    steps: Iterable[str],
    new_name: str,
    definitions: Mapping[str, Definition],
    *,
    runs: Iterable[ast.Run] = (),
) -> Rewrite:
    """Replace `steps` by one step that applies the flow `new_name`. Raises `AxonError` if the meaning would change.

    The new step takes the name of the last lifted one, so whatever follows reads it as before.
    """
    outer = rewritable(flow, definitions)
    names = list(dict.fromkeys(steps))
    if not names:
        raise AxonError(f"Name at least one step of {flow} to lift.")
    if not is_name(new_name) or new_name == "Find":
        raise AxonError(f"{new_name!r} cannot name a flow. Use a word of letters, digits and _ other than Find.")
    levels, group = _group(outer, names)
    last = group[-1]
    if not isinstance(last, ast.Step):
        raise refuse("A lifted group ends with a step, which gives its result. This block does not.", last, outer)
    _check_closed(outer, levels, group, last)
    _check_verdicts(outer, group)

    implicit = [(step, implicit_input(outer, step)) for step in opening_steps(group, outer)]
    inputs = _inputs(outer, levels, group, [name for _, seen in implicit for name in seen], definitions)
    # A step's value becomes a parameter, which has no `.output`.
    outputs = {each.name for each in walk(outer.body) if isinstance(each, ast.Step)}.intersection(inputs)

    text = FlowText(outer)
    edits = text.renaming(group, {f"{name}.output": name for name in outputs})
    edits += [text.giving(step, seen) for step, seen in implicit if seen != list(inputs) or step is not group[0]]
    start, end = text.extent(group[0], last)
    body = reindent(text.edited(start, end, edits), text.margin(start), INDENT)
    parameters = tuple(ast.Parameter(name, type_ or TypeRef("Any")) for name, type_ in inputs.items())
    header = signature(ast.Flow(new_name, parameters, last.output))
    declaration = f"flow {header} {{\n{INDENT}{body}\n}}"
    lifted = in_mode(declaration, outer.mode) + "\n\n"
    top = text.extent(outer, outer)[0]
    inserted = [Edit(top, top, reindent(declaration, "", text.margin(top)) + f"\n{text.margin(top)}")]
    if new_name in definitions:
        if new_name == flow or not _is_same(lifted, definitions[new_name]):
            raise AxonError(
                f"{new_name} is already {kind_of(definitions[new_name])}, and differs. Choose another name."
            )
        lifted, inserted = "", []  # the same steps were lifted from another flow

    fields = [f"apply: {new_name}", given([f"{name}.output" if name in outputs else name for name in inputs])]
    fields += [f"output: {unparse(last.output)}"] if last.output else []
    call = Edit(start, end, f"step {last.name} {{ {'  '.join(fields)} }}")
    warnings = []
    if anchors := anchors_on(outer, definitions, runs):
        warnings.append(
            f"{anchors} will stop applying to {listed(names)}: a sub-flow's steps are not bound by its caller's "
            f"anchors. Only the value that {new_name} hands back is checked."
        )
    return checked(Rewrite(text.whole(), lifted + text.whole([call]), tuple(warnings), (*inserted, call)), definitions)


def _is_same(source: str, other: Definition) -> bool:
    """Whether the flow in `source` is `other`, but for the names of parameters and steps, which no model sees."""
    flows = [item for item in read_program(source).program.items if isinstance(item, ast.Flow)]
    if len(flows) != 1 or not isinstance(other, ast.Flow) or not other.body:
        return False
    return _nameless(flows[0]) == _nameless(rewritable(other.name, {other.name: other}))


def _nameless(flow: ast.Flow) -> tuple[object, ...]:
    names = [*(parameter.name for parameter in flow.parameters), *(step.name for step in queries.steps(flow))]
    numbered = {name: f"_{at}" for at, name in enumerate(names)}
    text = FlowText(flow)
    renamed = read_program(text.whole(text.renaming(flow.body, numbered))).program.items[0]
    assert isinstance(renamed, ast.Flow)
    first, *rest = renamed.body
    parameters = tuple(ast.Name(numbered[parameter.name]) for parameter in flow.parameters)
    if isinstance(first, ast.Step) and first.given == parameters and not first.body:
        first = replace(first, given=None)  # it would see them anyway
    return [parameter.type for parameter in flow.parameters], flow.returns, flow.mode, first, rest


def _group(flow: ast.Flow, names: list[str]) -> tuple[list[Level], tuple[Statement, ...]]:
    """The route to the shortest run of statements that holds all the named steps, and that run."""
    routes = [route(flow, step_named(flow, name)) for name in names]
    depth = 0
    while all(len(each) > depth + 1 and each[depth + 1].block is routes[0][depth + 1].block for each in routes):
        depth += 1
    while isinstance(routes[0][depth].owner, ast.Par) and len({each[depth].at for each in routes}) > 1:
        depth -= 1  # several branches move only with their `par`
    first = min(routes, key=lambda each: each[depth].at)[: depth + 1]
    group = first[-1].block[first[-1].at : max(each[depth].at for each in routes) + 1]
    for statement in walk(group, into_steps=False):
        if isinstance(statement, ast.Step) and statement.name not in names:
            raise refuse(f"Step {statement.name} stands among those steps. Lift it too, or move it.", statement, flow)
    return first, group


def _check_closed(flow: ast.Flow, levels: list[Level], group: Sequence[Statement], last: ast.Step) -> None:
    """Refuse unless the last step's value is all that leaves the group."""
    inside = {id(statement) for statement in walk(group)}
    looped = {id(each) for loop in walk(group) if isinstance(loop, ast.For) for each in walk(loop.body)}
    for statement in walk(group):
        if isinstance(statement, ast.Return) or (
            isinstance(statement, ast.Break | ast.Continue) and id(statement) not in looped
        ):
            word = type(statement).__name__.lower()
            raise refuse(f"This `{word}` would act on the new flow, not on {flow.name}.", statement, flow)
    hidden = {name for statement in group for name in written(statement)} - {last.name}
    loop = next((level.owner for level in levels if isinstance(level.owner, ast.For)), None)
    for statement in walk(flow.body):
        # In a loop, what stands before the group runs after it too.
        if id(statement) not in inside and statement.span.start > (loop or last).span.start:
            for name in hidden.intersection(read(statement)):
                reason = f"{name} is used here, but the new flow would hand back only {last.name}."
                raise refuse(f"{reason} Lift more steps, or fewer.", statement, flow)
    for name in hidden.intersection(free(group)) if loop else ():
        raise refuse(
            f"{name} is carried from one turn of this loop to the next, and would be lost.", loop or last, flow
        )


def _inputs(
    flow: ast.Flow,
    levels: list[Level],
    group: Sequence[Statement],
    implicit: list[str],
    definitions: Mapping[str, Definition],
) -> dict[str, TypeRef | None]:
    """The flow's variables that the group reads, with their types."""
    scope = scope_at(flow, group[0], definitions)
    sure = {parameter.name for parameter in flow.parameters}
    for owner, block, at in levels:
        sure |= {owner.variable} if isinstance(owner, ast.For) else set()
        sure |= set() if isinstance(owner, ast.Par) else certain(block[:at])
    inputs = {name: scope[name] for name in [*implicit, *free(group)] if name in scope}
    for name in inputs:
        if name not in sure:
            raise refuse(f"{name} is bound only on some paths to here, so it cannot be a parameter.", group[0], flow)
    # An optional parameter would turn a step's "no answer" into a null, and the model would be asked about that.
    kept = {parameter.name for parameter in flow.parameters}.difference(*map(written, flow.body))
    return {name: None if type_ and type_.optional and name not in kept else type_ for name, type_ in inputs.items()}


def _check_verdicts(flow: ast.Flow, group: Sequence[Statement]) -> None:
    """What `validate` adds to a name stays in its flow, so it must be read on the same side of the cut."""
    start, end = group[0].span.start, group[-1].span.end
    for statement in walk(flow.body):
        if isinstance(statement, ast.Validate):
            name, is_inside = bound(statement) or "", start <= statement.span.start < end
            outside = flow.source[flow.span.start : start] + flow.source[end : flow.span.end]
            verdict = rf"\b{name}\s*\.\s*(passed|confidence|violations|validate)\b"
            if re.search(verdict, outside if is_inside else flow.source[start:end]):
                raise refuse(f"What `validate` adds to {name} would not cross into the other flow.", statement, flow)
