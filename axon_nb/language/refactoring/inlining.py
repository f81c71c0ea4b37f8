"""Put a sub-flow's steps in the place of the step that applies it, such that the model is asked the same questions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import count

from axon_nb.language import syntax as ast
from axon_nb.language.checking import patterns
from axon_nb.language.checking.fitting import type_of
from axon_nb.language.diagnostics import Edit
from axon_nb.language.printer import unparse
from axon_nb.language.queries import bound, read, root_name, steps, walk
from axon_nb.language.refactoring.editing import FlowText, reindent
from axon_nb.language.refactoring.rewrite import (
    Rewrite,
    anchors_on,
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
from axon_nb.language.syntax import Definition, Expression, Statement, TypeRef
from axon_nb.language.tokens import Source


def inline(flow: str, step: str, definitions: Mapping[str, Definition], *, runs: Iterable[ast.Run] = ()) -> Rewrite:
    """Replace `step` by the body of the flow it applies. Raises `AxonError` if the meaning would change.

    The last inlined step takes the name of `step`, so whatever follows reads it as before.
    """
    outer = rewritable(flow, definitions)
    call = step_named(outer, step)
    applied = patterns.sub_flow(call, definitions)
    if applied is None:
        raise refuse(f"Step {step} applies no flow, so there is nothing to inline.", call, outer)
    inner = rewritable(applied.name, definitions)
    body, last = _body(inner)
    _check_terms(outer, call, inner, last)
    arguments = _arguments(outer, call, inner)
    paths, lets = _substitution(outer, call, inner, last, arguments, definitions)
    if isinstance(route(outer, call)[-1].owner, ast.Par) and (lets or len(body) > 1):
        raise refuse(f"In this `par`, the statements of {inner.name} would no longer run in order.", call, outer)

    text = FlowText(outer)
    seen = {
        id(each): [paths.get(name, name) for name in implicit_input(inner, each)] for each in opening_steps(body, inner)
    }
    if call.given is None and not lets and len(arguments) == len(inner.parameters) > 0:
        seen.pop(id(body[0]), None)  # it is handed what the call was
    margin = text.margin(call.span.start)
    lines = [*text.comments(call.span.start, call.span.end), *lets, _copy(inner, body, paths, seen, margin)]
    replacement = f"\n{margin}".join(lines)
    following = text.text[call.span.end :].partition("\n")[0]
    if following.strip() and Source(replacement).tokens[-1].end < len(replacement):
        replacement += f"\n{margin}"  # it ends with a comment, which would swallow what follows
    edits = [Edit(call.span.start, call.span.end, replacement)]
    if (arrow := text.token(call.span.start, -1)).kind == "->":
        edits += [Edit(arrow.start, arrow.end, "{"), Edit(call.span.end, call.span.end, f"\n{margin}}}")]

    warnings = []
    if anchors := anchors_on(outer, definitions, runs):
        warnings.append(f"{anchors} will start applying to the steps of {inner.name}, not only to its result.")
    return checked(Rewrite(text.whole(), text.whole(edits), tuple(warnings), tuple(edits)), definitions)


def _body(flow: ast.Flow) -> tuple[tuple[Statement, ...], ast.Step]:
    """The flow's statements without a closing `return` of the last step, and that step."""
    body = flow.body
    match body[-2:]:
        case (ast.Step(name=name), ast.Return(value=value)) if patterns.is_output_of(value, name):
            body = body[:-1]
    for statement in walk(body):
        if isinstance(statement, ast.Return):
            raise refuse("Inlined, this `return` would end the calling flow.", statement, flow)
    if not body or not isinstance(body[-1], ast.Step):
        raise refuse(f"{flow.name} does not end with a step that could take the call's place.", flow, flow)
    return body, body[-1]


def _check_terms(outer: ast.Flow, call: ast.Step, inner: ast.Flow, last: ast.Step) -> None:
    if inner.name == outer.name:
        raise refuse(f"{outer.name} applies itself here, so inlining would never finish.", call, outer)
    if inner.mode not in (None, outer.mode):
        raise refuse(f"The steps of {inner.name} would leave their `{inner.mode}` block.", call, outer)
    if call != ast.Step(call.name, given=call.given, output=call.output, apply=call.apply):
        raise refuse(f"Step {call.name} has settings of its own, besides the call, which would be lost.", call, outer)
    made = last.output or (None if last.apply else TypeRef("String"))
    for declared in (inner.returns, call.output):
        if declared and declared not in (made, TypeRef("Any")):
            reason = f"The result is read as {unparse(declared)}, which is not the output of step {last.name}."
            raise refuse(f"{reason} Make the types the same first.", call, outer)


def _arguments(outer: ast.Flow, call: ast.Step, inner: ast.Flow) -> dict[str, Expression]:
    values = call.given or ()
    if call.given is None and inner.parameters:
        values = tuple(map(ast.Name, implicit_input(outer, call)))
    if len(values) > len(inner.parameters):
        raise refuse(f"Step {call.name} is handed more values than {inner.name} takes.", call, outer)
    used = {name for statement in walk(inner.body) for name in read(statement)}
    for parameter in inner.parameters[len(values) :]:
        if parameter.name in used or opening_steps(inner.body, inner):
            raise refuse(f"`{parameter.name}` is left out here, and there is no way to write that inline.", call, outer)
    for parameter, value in zip(inner.parameters, values, strict=False):
        is_sure = isinstance(value, ast.Literal) or root_name(value) not in _binders(outer)
        if parameter.type.optional and not is_sure:
            reason = f"`{parameter.name}` is optional: {inner.name} goes on without it, and inline steps would not."
            raise refuse(reason, call, outer)
    return {parameter.name: value for parameter, value in zip(inner.parameters, values, strict=False)}


def _substitution(
    outer: ast.Flow,
    call: ast.Step,
    inner: ast.Flow,
    last: ast.Step,
    arguments: Mapping[str, Expression],
    definitions: Mapping[str, Definition],
) -> tuple[dict[str, str], list[str]]:
    """What each name of the sub-flow becomes, and the `let`s that bind the arguments which cannot be substituted."""
    theirs = {parameter.name for parameter in outer.parameters} | set(_binders(outer))
    taken = theirs | {name for statement in walk(outer.body) for name in read(statement)}
    binders = _binders(inner)
    reads = {name for statement in walk(inner.body) for name in read(statement)}
    is_repeated = any(isinstance(level.owner, ast.For) for level in route(outer, call))
    for name in free(inner.body, set(arguments)):
        if name not in binders and name in theirs:
            raise refuse(
                f"In {inner.name}, {name} is not a variable, but here it would be one. Rename it.", call, outer
            )
        if name in binders and (is_repeated or name in taken):
            raise refuse(f"{inner.name} may read {name} before binding it, and would find another value.", call, outer)
    occupied = taken | reads | set(binders) | set(arguments)
    occupied |= {name for name, each in definitions.items() if isinstance(each, ast.Let)}

    def fresh(name: str) -> str:
        if name in taken:
            name = next(option for number in count(2) if (option := f"{name}{number}") not in occupied)
            occupied.add(name)
        return name

    paths, lets = {}, []
    for name, statements in binders.items():
        paths[name] = call.name if name == last.name else fresh(name)
        if paths[name] != name and not all(_can_rename(each, name in arguments, statements) for each in statements):
            raise refuse(f"Both flows use the name {name}, which cannot be changed here.", call, outer)
    scope = scope_at(outer, call, definitions)
    operated_on = {name for step in steps(inner) for operation in walk(step.body) for name in read(operation)}
    for parameter in inner.parameters[: len(arguments)]:
        name, value = parameter.name, arguments[parameter.name]
        # A typed `let` converts a value just as the call did.
        is_converted = parameter.type not in (TypeRef("Any"), type_of(value, scope, definitions))
        is_overwritten = root_name(value) == call.name and len(binders[last.name]) > 1
        # A step shows a variable once even if its operations name it again, but a field or a constant each time.
        root = root_name(value) or ""
        is_doubled = name in operated_on and not (root in scope and patterns.is_output_of(value, root))
        if name in binders or is_converted or is_overwritten or is_doubled or not _is_path(value):
            paths[name] = paths.get(name) or fresh(name)
            lets.append(unparse(ast.Let(paths[name], value, parameter.type if is_converted else None)))
        else:
            is_step = isinstance(value, ast.Name) and any(step.name == value.name for step in steps(outer))
            paths[name] = f"{unparse(value)}.output" if is_step else unparse(value)
    return {name: path for name, path in paths.items() if name != path}, lets


def _binders(flow: ast.Flow) -> dict[str, list[Statement]]:
    found: dict[str, list[Statement]] = {}
    validations = [each for each in walk(flow.body) if isinstance(each, ast.Validate)]  # in a step too
    for statement in [*walk(flow.body, into_steps=False), *validations]:
        if name := statement.variable if isinstance(statement, ast.For) else bound(statement):
            found.setdefault(name, []).append(statement)
    return found


def _can_rename(statement: Statement, is_parameter: bool, binders: list[Statement]) -> bool:
    """False for a name that the language chooses, such as `Tool_result`, or that also serves as text."""
    if isinstance(statement, ast.Probe | ast.Refine | ast.Reason | ast.Validate):
        is_variable = is_parameter or isinstance(binders[0], ast.Step | ast.Let | ast.For)
        return is_variable and root_name(statement.target) is not None
    return isinstance(statement, ast.Step | ast.Let | ast.For)


def _is_path(value: Expression) -> bool:
    """Whether `value` can also stand inside `${…}`."""
    while isinstance(value, ast.Field):
        value = value.of
    return isinstance(value, ast.Name)


def _copy(
    flow: ast.Flow, body: tuple[Statement, ...], paths: Mapping[str, str], seen: Mapping[int, list[str]], margin: str
) -> str:
    """All that stands between the flow's braces, renamed, with implicit inputs written down and no `return`."""
    text = FlowText(flow)
    edits = text.renaming(body, paths)
    edits += [
        text.giving(step, seen[id(step)]) for step in walk(body) if isinstance(step, ast.Step) and id(step) in seen
    ]
    edits += [Edit(closing.span.start, closing.span.end, "") for closing in flow.body[len(body) :]]
    copy = text.edited(text.opening(flow).end, flow.span.end - 1, edits)
    return reindent(copy.strip(), text.margin(body[0].span.start), margin)
