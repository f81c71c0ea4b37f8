"""probe, reason, refine, weave and validate."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel

from axon_nb.language import syntax as ast
from axon_nb.language.queries import bound
from axon_nb.records import Kind, digest
from axon_nb.runtime.flow.ask_step import StepQuestion, ask
from axon_nb.runtime.flow.expressions import interpolate, word
from axon_nb.runtime.flow.scope import Scope
from axon_nb.runtime.record.call import Call
from axon_nb.values import codec
from axon_nb.values.traced import Traced, control, inherit
from axon_nb.values.types import Mismatch, Shape, Shapes, Share, shape_of, spell

Operation = ast.Probe | ast.Reason | ast.Refine | ast.Weave


class Validation(BaseModel):
    passed: bool
    confidence: Share
    violations: list[str] = []


def _sentence(label: str, words: tuple[str, ...] | str | None) -> str:
    return f" {label}: {words if isinstance(words, str) else ', '.join(words)}." if words else ""


def question_of(scope: Scope, operation: Operation) -> StepQuestion:
    """Without inputs of its own, an operation works on those of the step before it."""
    match operation:
        case ast.Probe():
            names = [name for name in operation.fields if name.isidentifier() and not name.startswith(("_", "model_"))]
            wanted = ast.TypeDef("Probe", tuple(ast.Parameter(n, ast.TypeRef("String", optional=True)) for n in names))
            record = names and len(names) == len(operation.fields)
            shape = Shapes({"Probe": wanted}).shape(ast.TypeRef("Probe")) if record else None
            text = "Extract what the input states." + _sentence("Look for", operation.fields)
            return StepQuestion([word(scope, operation.target)], [text], shape=shape)
        case ast.Refine():
            traced = word(scope, operation.target)
            typed = isinstance(traced.value, BaseModel | int | float)
            text = "Improve the input: correct its errors and make it clearer. Add no facts."
            return StepQuestion([traced], [text], shape=shape_of(traced.value.__class__) if typed else None)
        case ast.Reason():
            targets = (operation.target, *operation.given) if operation.target else operation.given
            pieces, interpolated = interpolate(scope, operation.ask or "Reason about the input and state a conclusion.")
            pieces.append(
                _sentence("Strategy", operation.strategy)
                + _sentence("Levels of reasoning", str(operation.depth or ""))
                + (" Think step by step." if operation.chain_of_thought else "")
            )
            return StepQuestion([word(scope, target) for target in targets], pieces, interpolated)
    declared = [name for name in (operation.format, operation.into) if name and scope.program.get(name, ast.TypeDef)]
    text = (
        "Combine the inputs into one whole."
        + _sentence("Format", operation.format)
        + _sentence("Put first", operation.priority)
        + _sentence("Include", operation.include)
        + _sentence("Style", operation.style)
    )
    shape = scope.program.shapes.shape(ast.TypeRef(declared[0])) if declared else None
    return StepQuestion([word(scope, source) for source in operation.sources], [text], shape=shape)


def operate(scope: Scope, operation: Operation) -> None:
    name = bound(operation) or ""
    with scope.start(operation, "ask", step=name) as call:
        asking = question_of(scope, operation)
        scope.produce(name, ask(scope, call, operation, asking._replace(inputs=asking.inputs or scope.previous)))


def validate(scope: Scope, parent: Call, statement: ast.Validate, target: Traced) -> Traced:
    """Binds the verdict as `x.validate`, and returns the value, refined if that was asked for and helped."""
    recorder, name = scope.job.recorder, bound(statement) or ""
    if statement.against is None:
        with scope.start(statement, "ask", parent=parent) as call:
            text = "Check the input for errors and contradictions. Say whether it passes, and list what is wrong."
            # The verdict is about the value. The anchors are for the flow's own values.
            verdict = ask(
                _unanchored(scope), call, statement, StepQuestion([target], [text], shape=shape_of(Validation))
            )
        scope.names[f"{name}.validate"] = verdict
        return target

    shape = scope.program.shapes.shape(statement.against)
    best, found = target, _conformance(shape, target)
    for attempt in range(statement.attempts):
        if target.missing or found.confidence >= (statement.floor or 1):
            break
        with recorder.start(parent, "ask", f"refine {name}", label=f"{scope.program.label(statement)} refine") as call:
            text = f"Rewrite the input as a {spell(statement.against)}. Attempt {attempt + 1}. It fails thus: "
            refined = ask(
                scope, call, statement, StepQuestion([best], [text + "; ".join(found.violations)], shape=shape)
            )
        if refined.missing:
            best = best.under(control(refined.edges))
        else:
            best, found = refined, _conformance(shape, refined)
    with scope.start(statement, "computed", parent=parent) as call:
        edges = best.edges | scope.control
        if best.missing:
            verdict = recorder.pass_over(call, best, edges)
        else:
            question = digest(f"validate\0{shape.fingerprint}\0{codec.encode(best.value)}")
            calls = statement.attempts
            verdict = recorder.judge(call, found, Kind.COMPUTED.value, question, edges, inherit([best]), calls=calls)
    scope.names[f"{name}.validate"] = verdict
    return best


def _unanchored(scope: Scope) -> Scope:
    return replace(scope, setting=replace(scope.setting, anchors=()))


def _conformance(shape: Shape, traced: Traced) -> Validation:
    """The share of the type's fields that the value gets right. Text is read as JSON if it can be."""
    value = codec.plain(traced.value)
    if isinstance(value, str) and shape.annotation is not str:
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    try:
        shape.validate(value)
    except Mismatch as mismatch:
        wanted = len(shape.schema.get("properties", ()))
        share = 1 - len(mismatch.fields) / wanted if wanted and None not in mismatch.fields else 0.0
        return Validation(passed=False, confidence=share, violations=mismatch.problems)
    return Validation(passed=True, confidence=1.0)
