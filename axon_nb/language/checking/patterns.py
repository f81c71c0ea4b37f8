"""Patterns that the composition rules look for in flows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from axon_nb.language import syntax as ast
from axon_nb.language.checking.scopes import places, value_type
from axon_nb.language.queries import callee, read, steps, walk
from axon_nb.language.syntax import Definition, TypeRef

_LARGEST_GROUP = 8


class StepGroup(NamedTuple):
    """Steps in a row, with the types of the one value that enters and the one that leaves."""

    steps: tuple[ast.Step, ...]
    takes: TypeRef
    gives: TypeRef


class Visit(NamedTuple):
    """A flow as one run gets to it. Anchors bind only the flow that was run, `entered` directly."""

    flow: ast.Flow
    run: ast.Run
    entered: bool
    persona: ast.Name | None  # the run's, or that of a step on the way


def inline_steps(flow: ast.Flow) -> list[ast.Step]:
    return [step for step in steps(flow) if step.apply is None]


def sub_flow(statement: ast.Statement, definitions: Mapping[str, Definition]) -> ast.Flow | None:
    name = callee(statement)
    target = definitions.get(name.name) if name else None
    return target if isinstance(target, ast.Flow) and not isinstance(statement, ast.Use) else None


def is_output_of(expression: ast.Expression, name: str) -> bool:
    return expression in (ast.Name(name), ast.Field(ast.Name(name), "output"))


def only_step(flow: ast.Flow) -> ast.Step | None:
    """The step of a flow that does nothing but that step."""
    match flow.body:
        case (ast.Step() as step,):
            return step
        case (ast.Step() as step, ast.Return(value=value)) if is_output_of(value, step.name):
            return step
    return None


def hands_on(flow: ast.Flow) -> ast.Name | None:
    """What a flow hands its input on to, if it does nothing else."""
    step = only_step(flow)
    if step is None or step.body or step.persona or step.confidence_floor is not None:
        return None
    unchanged = tuple(ast.Name(parameter.name) for parameter in flow.parameters)
    return step.apply if step.given in (None, unchanged) and not (step.ask and step.apply == ast.Name("Find")) else None


def visits(run: ast.Run, definitions: Mapping[str, Definition], seen: set[tuple[str, ast.Name | None]]) -> list[Visit]:
    """The flow of `run` and those it applies, unless they are in `seen` with that persona. They are added to it.

    A `run` inside a flow starts afresh, and is not followed.
    """
    flow = sub_flow(run, definitions)
    found = [Visit(flow, run, True, run.persona)] if flow else []
    for visit in found:  # grows as it goes
        for step in steps(visit.flow):
            applied, persona = sub_flow(step, definitions), step.persona or visit.persona
            if applied and (applied.name, persona) not in seen:
                seen.add((applied.name, persona))
                found.append(Visit(applied, run, False, persona))
    return found


def inner_runs(flows: Iterable[ast.Flow]) -> list[ast.Run]:
    return [statement for flow in flows for statement in walk(flow.body) if isinstance(statement, ast.Run)]


def clean_groups(flow: ast.Flow, definitions: Mapping[str, Definition]) -> Iterator[StepGroup]:
    """The longest runs of inline steps, short of the whole flow, that take one typed value and give one."""
    position = {id(statement): at for at, statement in enumerate(flow.body)}
    inputs: list[dict[str, TypeRef | None]] = []
    outputs: list[TypeRef | None] = []
    last_read: dict[str, int] = {}
    implicit = [parameter.name for parameter in flow.parameters]
    for statement, scope, _, in_step in places(flow, definitions):
        if id(statement) in position:
            inputs.append({})
            outputs.append(value_type(statement, scope, definitions))
        names = read(statement)
        if isinstance(statement, ast.Step) and not in_step:
            names += implicit if statement.given is None else []
            implicit = [statement.name]
        inputs[-1] |= {name: scope[name] for name in names if name in scope}
        last_read |= dict.fromkeys(names, len(inputs) - 1)

    everything, start = len(steps(flow)), 0
    while start < len(flow.body):
        members: list[ast.Step] = []
        entering: dict[str, TypeRef | None] = {}
        best = None
        for at, step in enumerate(flow.body[start : start + min(_LARGEST_GROUP, everything - 1)], start):
            if not isinstance(step, ast.Step) or step.apply:
                break
            inner = {member.name for member in members}
            entering |= {name: type_ for name, type_ in inputs[at].items() if name not in inner}
            members.append(step)
            # Each step but the last feeds the group, and nothing after it.
            is_closed = all(start < last_read.get(name, start) <= at for name in inner)
            takes, gives = next(iter(entering.values()), None), outputs[at]
            if inner and is_closed and len(entering) == 1 and takes and gives:
                best = StepGroup(tuple(members), takes, gives)
        if best:
            yield best
        start += len(best.steps) if best else 1


def cycles(graph: Mapping[str, list[str]]) -> list[set[str]]:
    """The strongly connected components that hold a cycle, by Kosaraju's algorithm."""
    finished: list[str] = []
    seen: set[str] = set()
    callers: dict[str, list[str]] = {name: [] for name in graph}
    pending = [(name, False) for name in graph]
    while pending:
        name, is_done = pending.pop()
        if is_done:
            finished.append(name)
        elif name not in seen:
            seen.add(name)
            pending.append((name, True))
            for target in graph[name]:
                callers[target].append(name)
                pending.append((target, False))
    found = []
    for root in reversed(finished):
        component = [root] if root in seen else []
        seen.discard(root)
        for name in component:  # grows as it goes
            fresh = seen.intersection(callers[name])
            seen -= fresh
            component += fresh
        if len(component) > 1 or (component and root in graph[root]):
            found.append(set(component))
    return found


def shortest_cycle(start: str, graph: Mapping[str, list[str]], within: set[str]) -> list[str]:
    """The names from `start` round to `start`."""
    came_from: dict[str, str] = {}
    pending = [start]
    for name in pending:
        for target in graph[name]:
            if target in within and target not in came_from:
                came_from[target] = name
                pending.append(target)
    path = [start, came_from[start]]
    while path[-1] != start:
        path.append(came_from[path[-1]])
    return path[::-1]
