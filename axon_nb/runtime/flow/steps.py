"""Statements that yield a judgment: `step`, `use`, and `run` inside a flow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from axon_nb import threads
from axon_nb.errors import AxonError, Insufficient
from axon_nb.language import syntax as ast
from axon_nb.language.queries import bound, root_name, walk
from axon_nb.records import Edge, Kind, digest
from axon_nb.runtime.ask import find, prompts
from axon_nb.runtime.flow import dry, interpreter, operations
from axon_nb.runtime.flow.ask_step import StepQuestion, ask
from axon_nb.runtime.flow.bind import Arguments, bind, fitted, flow_arguments, required
from axon_nb.runtime.flow.conclude import conclude, persist
from axon_nb.runtime.flow.expressions import evaluate, interpolate, word
from axon_nb.runtime.flow.modifiers import guarded, modifiers_of, write_output
from axon_nb.runtime.flow.scope import NOTHING, Scope, Setting
from axon_nb.runtime.python.frames import Frame
from axon_nb.runtime.record.call import Call
from axon_nb.storage.payloads import NodeKind
from axon_nb.values import anchors, codec
from axon_nb.values.placeholders import Placeholder
from axon_nb.values.traced import (
    INSUFFICIENT,
    NONE,
    VIA,
    Edges,
    Traced,
    derive,
    inherit,
    lacking,
    listed,
    read_whole,
    union,
)
from axon_nb.values.types import TEXT, Mismatch, spell

FIND = "Find"
FIND_PARAMETERS = ("over", "query", "k", "floor")


def perform(scope: Scope, statement: ast.Statement) -> None:
    match statement:
        case ast.Step():
            scope.produce(statement.name, _as_cell(scope, statement, _step(scope, statement)))
        case ast.Use():
            scope.produce(bound(statement) or "", _use(scope, scope.call, statement))
        case ast.Run():
            scope.produce(bound(statement) or "", _run(scope, statement))
        case ast.Validate():
            best = operations.validate(scope, scope.call, statement, word(scope, statement.target))
            if statement.attempts and isinstance(statement.target, ast.Name):
                scope.names[statement.target.name] = best
        case ast.Probe() | ast.Reason() | ast.Refine() | ast.Weave():
            operations.operate(scope, statement)
        case _:
            raise scope.error("This statement cannot be run.", statement)


def _as_cell(scope: Scope, step: ast.Step, traced: Traced) -> Traced:
    """In a grid, None is a gap whatever the column's type, and the columns that build on it say whose it is."""
    if not scope.setting.part_size or (traced.value is not None and not traced.missing):
        return traced
    return traced._replace(missing=traced.missing or INSUFFICIENT, note=f"{step.name} has no value.")


def _kind(scope: Scope, name: str) -> NodeKind:
    if scope.program.flow(name):
        return "flow"
    return "find" if name == FIND and not scope.job.resources.function(name) else "tool"


def _step(scope: Scope, step: ast.Step) -> Traced:
    if step.apply:
        call = scope.start(step, _kind(scope, step.apply.name), applies=step.apply.name)
    else:
        call = scope.start(step, "ask")
    try:
        return _carry_out(scope, call, step)
    except Exception:
        if call.failure is None:
            raise
        return call.failure  # it is a cell of a grid, and the other cells go on


def _carry_out(scope: Scope, call: Call, step: ast.Step) -> Traced:
    with call:
        inputs = list(scope.previous) if step.given is None else [evaluate(scope, given) for given in step.given]
        call.edges = scope.control
        call.inputs = {f"input {n}": traced for n, traced in enumerate(inputs, 1) if traced.value is not NOTHING}
        override = scope.job.override(call)
        pieces, interpolated = interpolate(scope, override.get("ask") or step.ask or "")
        if "value" in override:
            return _overridden(scope, call, step, override["value"])
        if not step.body:
            return _main(scope, call, step, StepQuestion(inputs, pieces, interpolated))
        return _with_body(scope, call, step, StepQuestion(inputs, pieces, interpolated))


def _overridden(scope: Scope, call: Call, step: ast.Step, text: str) -> Traced:
    declared = step.output or (None if step.apply or step.body else TEXT)
    try:
        value = scope.program.shapes.fit(codec.decode(text, scope.job.ledger.evidence), declared)
    except Mismatch as mismatch:
        raise scope.error(f"The value for step {step.name} does not fit its type: {mismatch}.", step) from None
    return scope.job.forked(call, value, scope.control)


def _main(scope: Scope, call: Call, step: ast.Step, wanted: StepQuestion) -> Traced:
    if not step.apply:
        return ask(scope, call, step, wanted, step)
    unseen = union(traced for traced in wanted.inputs if traced.value is NOTHING)
    inputs = [traced for traced in wanted.inputs if traced.value is not NOTHING]
    scope = replace(scope, control=scope.control | unseen) if unseen else scope
    query = lacking(wanted.interpolated) or derive("".join(wanted.pieces), *wanted.interpolated)
    if call.row.kind == "find":
        over = inputs[0] if len(inputs) == 1 else listed(inputs)
        single = step.output is not None and step.output.name in ("Passage", "Chunk")
        return _find(scope, call, step, {"over": over, "query": query, "k": Traced(1 if single else 5)}, single)
    if step.persona and call.row.kind == "flow":
        scope = replace(scope, setting=replace(scope.setting, persona=scope.program.get(step.persona, ast.Persona)))
    if step.ask and call.row.kind == "tool" and len(inputs) < len(_parameters(scope, step.apply.name)[1]):
        inputs.append(query)  # a tool that still lacks an argument gets the question
    return _apply(scope, call, step, step.apply, [(None, traced) for traced in inputs], step.output, step.given is None)


def _with_body(scope: Scope, call: Call, step: ast.Step, wanted: StepQuestion) -> Traced:
    """Tools in a step's body add to its inputs, and the other operations to its question."""
    inputs = [] if step.given is None and not step.ask and not step.apply else list(wanted.inputs)
    questions, interpolated, shape = [wanted.pieces], list(wanted.interpolated), None
    results: list[Traced] = []
    validations = []
    for part in step.body:
        members = list(walk([part], into_steps=False)) if isinstance(part, ast.Par) else [part]
        uses = [member for member in members if isinstance(member, ast.Use | ast.Step)]
        works = [partial(_member, scope, call, use) for use in uses]
        results += threads.concurrently(works, scope.job.resources.concurrency) if uses[1:] else [w() for w in works]
        for member in members:
            if isinstance(member, ast.Validate):
                validations.append(member)
            elif isinstance(member, operations.Operation):
                more = operations.question_of(scope, member)
                inputs += [traced for traced in more.inputs if not any(traced is known for known in inputs)]
                questions.append(more.pieces)
                interpolated += more.interpolated
                shape = more.shape or shape
    pieces = prompts.join(questions, "\n")
    wanted = StepQuestion([*inputs, *results] or wanted.inputs, pieces, interpolated, shape)
    if pieces or step.apply:
        if not validations:
            return _main(scope, call, step, wanted)
        with scope.job.recorder.start(call, call.row.kind, step.name, **call.row.detail) as inner:
            traced: Traced | None = _main(scope, inner, step, wanted)
    else:
        traced = None if not results else results[0] if len(results) == 1 else listed(results)
    for validation in validations:
        # Its target is the step's own value, unless it names another variable.
        named = root_name(validation.target)
        own = traced is not None and (named == step.name or named not in scope.names)
        best = operations.validate(
            scope, call, validation, traced if own and traced else word(scope, validation.target)
        )
        traced = best if own or traced is None else traced
    return _hand_back(scope, call, step, traced or Traced(None), None)


def _member(scope: Scope, parent: Call, member: ast.Use | ast.Step) -> Traced:
    return _use(scope, parent, member) if isinstance(member, ast.Use) else _step(replace(scope, call=parent), member)


def _use(scope: Scope, parent: Call, use: ast.Use) -> Traced:
    name = use.tool.name
    with scope.start(use, _kind(scope, name), parent=parent) as call:
        arguments = [(a.name, (evaluate if a.name else word)(scope, a.value)) for a in use.arguments]
        call.inputs = {name or f"input {n}": traced for n, (name, traced) in enumerate(arguments, 1)}
        if call.row.kind == "find":
            return _find(scope, call, use, bind(FIND, FIND_PARAMETERS, FIND_PARAMETERS[:2], arguments, scope.at(use)))
        return _apply(scope, call, use, use.tool, arguments, None)


def _run(scope: Scope, run: ast.Run) -> Traced:
    modifiers, name = modifiers_of(run), run.flow.name
    with scope.start(run, _kind(scope, name)) as call:
        arguments = [(argument.name, evaluate(scope, argument.value)) for argument in run.arguments]
        if not (flow := scope.program.flow(name)):
            return _apply(scope, call, run, run.flow, arguments, None)
        named = flow_arguments(scope.program.shapes, flow, arguments, scope.at(run), dry=scope.job.dry)
        setting = Setting.of(modifiers, scope.program, scope.setting)
        edges = union(named.values()) | scope.control
        traced = guarded(scope.job, modifiers, edges, lambda: interpreter.call_flow(scope, call, flow, named, setting))
        write_output(scope.job, modifiers, traced)
        return _hand_back(scope, call, run, traced, flow.returns)


def _parameters(scope: Scope, name: str) -> tuple[Sequence[str], Sequence[str]]:
    """A tool's parameters, and the required ones."""
    if function := scope.job.resources.function(name):
        return function.signature.parameters, function.signature.required
    declared = scope.program.get(name, ast.Tool)
    parameters = (declared and declared.parameters) or ()
    return [p.name for p in parameters], [p.name for p in parameters if not p.type.optional]


def _apply(
    scope: Scope,
    call: Call,
    node: ast.Node,
    target: ast.Name,
    arguments: Arguments,
    output: ast.TypeRef | None,
    implicit: bool = False,
) -> Traced:
    job, name, shapes, fail = scope.job, target.name, scope.program.shapes, scope.at(node)
    if flow := scope.program.flow(name):
        arguments = arguments if flow.parameters or not implicit else ()
        named = flow_arguments(shapes, flow, arguments, fail, dry=job.dry)
        # A sub-flow gets the persona and context, but not the anchors.
        setting = replace(scope.setting, anchors=()) if scope.setting.anchors else scope.setting
        return _hand_back(scope, call, node, interpreter.call_flow(scope, call, flow, named, setting), output)

    declared = scope.program.get(name, ast.Tool)
    output = output or (declared.output_type if declared else None)
    if job.dry:
        traced = derive(scope.program.shapes.placeholder(output, call.step), *(traced for _, traced in arguments))
        return conclude(scope, call, node, traced, Kind.COMPUTED, call.row.slot, traced.edges)
    function = job.resources.require(name, job.redo is not None)
    if implicit and not function.signature.parameters and not function.signature.open:
        arguments = ()
    for parameter in (declared and declared.parameters) or ():
        what = f"{name}'s parameter {parameter.name}"
        arguments = [
            (k, required(shapes, h, parameter.type, what, fail) if k == parameter.name else h) for k, h in arguments
        ]
    try:
        arguments = [(k, read_whole(h)) for k, h in arguments]
        positional, keywords = [h for k, h in arguments if not k], {k: h for k, h in arguments if k}
        named = function.bind(positional, keywords)
    except TypeError as error:
        raise scope.error(f"Cannot call {function}: {error}.", node) from None
    if function.agentic:
        traced = persist(scope, call, lambda: Frame.apply(job, call, function, named, scope.control, scope.memory))
        return _hand_back(scope, call, node, traced, output)

    frame = Frame(job, call, function, named, scope.control, scope.memory, detach=True)
    effects = declared is not None and any(not e.startswith(("pure", "epistemic")) for e in declared.effects)
    if settled := frame.settled():
        return settled
    try:
        traced = frame.returned(persist(scope, call, lambda: frame.call_tool(effects)))
    except Insufficient as lack:
        return frame.insufficient(lack)
    except (TypeError, AttributeError) as error:
        if any(item.unstated for traced in named.values() for item in traced.items or ()):
            error.add_note(f"{name} was given a list with None in it, which holds the place of a missing answer.")
        raise
    try:
        traced = required(shapes, traced, output, f"The result of {name}", fail)
        return conclude(scope, call, node, traced, Kind.COMPUTED, frame.question, traced.edges, output=output)
    except BaseException:
        call.detail["returned"] = True  # the step fails, but the tool has had its effects
        raise


def _hand_back(scope: Scope, call: Call, node: ast.Node, traced: Traced, output: ast.TypeRef | None) -> Traced:
    """A sub-flow's value becomes the step's, checked against the anchors of the flow that applied it."""
    if traced.value is not None:
        try:
            traced = fitted(scope.program.shapes, traced, output)
        except Mismatch as mismatch:
            if output and not scope.job.dry:
                scope.job.recorder.warn(f"Step {call.step} declares {spell(output)}, but {mismatch}.")
    question = digest(f"{call.row.slot}\0{codec.encode(traced.value)}")
    traced = traced._replace(cites=inherit([traced]))
    made = conclude(scope, call, node, traced, Kind.COMPUTED, question, traced.edges | scope.control, output=output)
    made = made._replace(vouched=made.vouched or traced.vouched, key=traced.key)
    # An anchor that may replace the whole list ties its elements together.
    tied = any(anchors.action(anchor) in ("fallback", "escalate") for anchor in scope.setting.anchors)
    if traced.items is None or tied or made.value is not traced.value or not made.judgment:
        return made
    via: Edges = frozenset({Edge(made.judgment, VIA)})
    return made._replace(items=traced.items, each=traced.each | via, gaps=traced.gaps | via, bounded=traced.bounded)


def _find(scope: Scope, call: Call, node: ast.Node, named: dict[str, Traced], single: bool = False) -> Traced:
    if lack := lacking(list(named.values())):
        return scope.job.recorder.pass_over(call, lack, lack.edges | scope.control)
    k, floor = named.get("k", Traced(5)), named.get("floor", Traced(None))
    if not codec.as_text(named["query"].value).strip():
        raise scope.error('Find needs something to search for. Add `ask: "..."`.', node)
    if scope.job.dry and not dry.can_search(scope, *named.values()):
        about = f"about: {codec.as_text(named['query'].value)}"
        one = Placeholder.of(f"a passage {about}")
        traced = Traced(one if single else Placeholder.of(f"passages {about}", [one]))
        return conclude(scope, call, node, traced, Kind.QUOTE, call.row.slot, NONE, checks=[])
    if not (floor.value is None or isinstance(floor.value, int | float)):
        raise scope.error(f"Find's floor is a number from 0 to 1, not {codec.describe(floor.value)}.", node)
    call.detail["query"] = codec.as_text(named["query"].value)
    settings = k.edges | floor.edges | scope.control
    in_each = bool(scope.setting.part_size)  # a grid's question
    try:
        found = find.find(scope.job, [named["over"]], named["query"], k.value, floor.value, settings, in_each=in_each)
    except AxonError as error:
        raise (scope.error(str(error), node) if type(error) is AxonError else error) from None
    traced = found.traced
    call.detail.update(found.detail)
    if scope.setting.part_size:
        call.detail["in_order"] = True
    if single:
        traced = (
            traced._replace(value=traced.value[0])
            if traced.value
            else Traced(None, missing="insufficient", note=traced.note)
        )
    # A quotation is its own citation, and no anchor's Python check is meant for it.
    made = conclude(scope, call, node, traced, found.kind, found.question, found.edges, checks=[])
    return found.with_elements(made._replace(note=traced.note))
