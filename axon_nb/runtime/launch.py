"""Starting a run from the top level: of a flow, or of a Python function."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from axon_nb.dataflow.feeds import NOTHING, Event, functions_in, trust_of, unlisted
from axon_nb.errors import AxonError, Insufficient, did_you_mean
from axon_nb.evidence.tracking import require_unrefused
from axon_nb.language import Diagnostic, check_run, point, reachable, unparse
from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import errors, refusal
from axon_nb.models.base import Model
from axon_nb.records import Kind, Outcome, digest
from axon_nb.results.views import Run
from axon_nb.runtime import folders
from axon_nb.runtime.admitted import Admitted
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.flow import memory
from axon_nb.runtime.flow.bind import Fail, bind, flow_arguments
from axon_nb.runtime.flow.dry import Placeholders, Recalling
from axon_nb.runtime.flow.interpreter import call_flow
from axon_nb.runtime.flow.modifiers import Modifiers, guarded, write_output
from axon_nb.runtime.flow.program import Program
from axon_nb.runtime.flow.scope import Scope, Setting
from axon_nb.runtime.functions import Function
from axon_nb.runtime.python.body import Body
from axon_nb.runtime.python.frames import Frame, running
from axon_nb.runtime.python.grounds import Ground
from axon_nb.runtime.python.sites import Written
from axon_nb.runtime.python.state import holds_twice, states_of_variables
from axon_nb.runtime.record import made
from axon_nb.runtime.record.admit import Admission
from axon_nb.runtime.record.call import Call
from axon_nb.runtime.record.job import Job, Redo
from axon_nb.runtime.record.recorder import MAX_STEPS, Prior
from axon_nb.runtime.record.start import ORDINARY, Start, Supervisor
from axon_nb.storage.payloads import GridPlace, RunOptions
from axon_nb.values import codec
from axon_nb.values.traced import COMPLETED, INSUFFICIENT, NONE, Traced, inherit, union

Values = Sequence[tuple[str | None, Any]]
_SETTINGS = ("persona", "context", "anchors", "effort", "model")  # of `Session.run`


def row_key(owner: str, row: str | None) -> str:
    """The same in every notebook and under every model, so that a row's new run supersedes its old one."""
    return digest(f"grid\0{owner}\0{row or ''}")


def as_row(place: GridPlace, prior: Prior | None = None, supervisor: Supervisor | None = None) -> Start:
    """One of a named set of rows, or without a name their summary."""
    owner, row = place["grid"], place["row"]
    start = Start(row_key(owner, row), None, prior, supervisor, options={"grid": place}, always_counts=True)
    if row is None:
        return start
    return replace(start, root=f"{owner}[{row}]", name=row, sources=place.get("sources", [row]), contains=True)


def as_redo(redo: Redo) -> Start:
    """With other arguments and no key it is a run of its own, and no longer a row or the run of a folder."""
    options, start = redo.of.options, ORDINARY
    if redo.arguments and not redo.key:
        return Start(prior=redo.prior, redo=redo)
    if "grid" in options:
        start = as_row(options["grid"])
    elif "folders" in options:
        start = Start(options={"folders": options["folders"], "listing": options["listing"]})
    return replace(start, key=redo.key or redo.of.key, prior=redo.prior, redo=redo)


def program_for(
    engine: Engine, name: str, modifiers: Modifiers, dry: bool, node: ast.Run | None
) -> tuple[Program, list[Diagnostic]]:
    """What the run reaches, checked before any model is called."""
    python = engine.resources.signatures()
    names = (name, modifiers.persona, modifiers.context, *modifiers.anchors)
    key = (names, dry, tuple(python.items()))
    if key not in engine.definitions.programs:
        persona, context = (ast.Name(n) if n else None for n in (modifiers.persona, modifiers.context))
        run = node or ast.Run(ast.Name(name), (), persona, context, tuple(map(ast.Name, modifiers.anchors)))
        if not node and name not in engine.definitions.by_name:
            flows = [key for key, found in engine.definitions.by_name.items() if isinstance(found, ast.Flow)]
            raise AxonError(f"No flow is called {name!r}.{did_you_mean(name, [*flows, *python])}")
        diagnostics = check_run(run, engine.definitions.by_name, python, dry=dry)
        if errors(diagnostics):
            raise refusal(diagnostics)
        engine.definitions.programs[key] = (
            Program(reachable(filter(None, names), engine.definitions.by_name)),
            diagnostics,
        )
    program, diagnostics = engine.definitions.programs[key]
    return program.with_python_types(), diagnostics


def run_flow(
    engine: Engine,
    name: str,
    values: Values,
    modifiers: Modifiers,
    *,
    model: Model | None = None,
    fresh: bool = False,
    dry: bool = False,
    node: ast.Run | None = None,
    written: Written | None = None,
    start: Start = ORDINARY,
    program: Program | None = None,
) -> Run:
    engine.ledger.sync()
    program, diagnostics = (program, []) if program else program_for(engine, name, modifiers, dry, node)

    def fail(message: str) -> AxonError:
        return AxonError(point(message, node, node) if node else message)

    if not (flow := program.flow(name)):
        raise fail(f"{name} is not a flow.")
    if program.block(flow.body).least > MAX_STEPS:
        raise fail(f"{name} would take more than the limit of {MAX_STEPS:,} steps.")
    bound = {name: traced.value for name, traced in _bound(flow, values, fail).items()}
    followed = {} if running() or start.redo else folders.given(engine.ledger, list(bound.items()))
    given = by_parameter(engine, flow, values, fail)

    subjects = _made_by_python(engine, program)
    if not dry:
        _refuse_barred(
            engine,
            [*subjects, *([f"grid {start.options['grid']['grid']}"] if "grid" in start.options else [])],
            given,
            start,
        )
    frame = running()
    if frame and frame.job.ledger is engine.ledger and not dry:
        arguments = list(frame.given(given, written, unwrap=True).items())
        named = flow_arguments(program.shapes, flow, arguments, fail, dry=False)
        return _run_inside(frame, written, program, flow, named, modifiers, diagnostics, model, fresh, subjects)

    admitted = Admitted(engine, name, given, start.redo, written, for_flow=True)
    named = flow_arguments(program.shapes, flow, list(admitted.traced.items()), fail, dry=dry)
    if dry:
        real, model = engine.resources, Placeholders(model or engine.resources.model)
        engine = Engine(Recalling(engine.ledger, name), model, max_calls=real.max_calls)
        engine.resources.finder = real.finder
        named = {key: Admission(engine.ledger, unwrap=True)(traced.value) for key, traced in named.items()}
    stored = modifiers.stored()
    model = model or engine.resources.model
    key = admitted.key(name, model.identity, str(stored))
    start = folders.start_of(
        engine.ledger, start, followed, f"{engine.notebook}\0{name}\0{model.identity}\0{stored}", given
    )
    if subjects and not dry:
        admitted.options["made"] = subjects
    if dry:
        admitted.uses, admitted.control = [], NONE
    job = Job(
        engine.reader,
        engine.resources,
        engine.notebook,
        name,
        "flow",
        key,
        admitted.encoded,
        model,
        {**admitted.options, "modifiers": stored},
        program=program.text,
        fresh=fresh,
        dry=dry,
        start=start,
    )
    with job, job.recorder.start(None, "flow", name) as root:
        admitted.enter(job)
        for diagnostic in diagnostics:
            job.recorder.warn(diagnostic.message)
        scope = Scope(
            job, program, flow, Setting.of(modifiers, program), root, {}, job.memory, control=admitted.control
        )
        traced = guarded(
            job, modifiers, union(named.values()), lambda: call_flow(scope, root, flow, named, scope.setting)
        )
        if traced.missing == Outcome.ERROR and not traced.judgment:
            job.failure = root.detail["error"] = traced.note
            job.recorder.finish(root, Outcome.ERROR.value)
        else:
            memory.commit(scope)
            write_output(job, modifiers, traced)
            job.result = _result(job, root, traced, own_node=False)
    _note_run(written, None if dry else job.result)
    return Run(engine.reader, job.recorder.id, dry=dry, value=job.result and job.result.value)


def subject_of(definition: ast.Definition) -> str:
    return f"definition {digest(unparse(definition))}"


def _made_by_python(engine: Engine, program: Program) -> list[str]:
    known = engine.ledger.state.made
    return list(filter(known.get, map(subject_of, program.definitions.values()))) if known else []


def _refuse_barred(engine: Engine, subjects: list[str], values: Mapping[str, Any], start: Start) -> None:
    """No model may get a refused revision, nor withdrawn text in a question or a source that Python made."""
    ledger, state = engine.ledger, engine.ledger.state
    may_be_outdated = bool(state.made and state.withdrawn)
    if start.redo or not (state.book.screenings or may_be_outdated):
        return
    given = [(passage.evidence.name, passage.evidence.version) for passage in codec.quoted(dict(values))]
    require_unrefused(ledger, given)
    if may_be_outdated:
        subjects = [*subjects, *(made.subject_of(*source) for source in given)]
        if said := made.outdated(ledger, subjects, only_withdrawn=True):
            raise Insufficient(said)


def _note_run(written: Written | None, result: Traced | None) -> None:
    """A `Run` passes on nothing of its arguments by itself. Reading its value is an event of its own."""
    if written and isinstance(body := written.caller.context, Body):
        written.caller.note(body.event(result or Traced(None)))
    elif written:
        written.caller.note(Event(Ground(result.judgment if result else None)))


def _bound(flow: ast.Flow, values: Values, fail: Fail) -> dict[str, Traced]:
    names = [parameter.name for parameter in flow.parameters]
    return bind(flow.name, names, (), [(key, Traced(value)) for key, value in values], fail)


def by_parameter(engine: Engine, flow: ast.Flow, values: Values, fail: Fail) -> dict[str, Any]:
    types = {parameter.name: parameter.type for parameter in flow.parameters}
    named = _bound(flow, values, fail)
    return {key: _by_name(engine, named[key].value, type) for key, type in types.items() if key in named}


def _by_name(engine: Engine, value: Any, type: ast.TypeRef) -> Any:
    """Where a source is expected, its name will do."""
    if type.name == "List" and type.argument and type.argument.name == "Document" and isinstance(value, list | tuple):
        return [_by_name(engine, item, type.argument) for item in value]
    source = engine.ledger.state.names.find(value) if type.name == "Document" else None
    return engine.ledger.evidence(source) if source else value


def _result(job: Job, call: Call, traced: Traced, *, own_node: bool) -> Traced:
    outcome = traced.missing or (INSUFFICIENT if traced.emptied else COMPLETED)
    if not own_node and traced.judgment and job.recorder.id in job.ledger.graph.runs[traced.judgment]:
        job.recorder.finish(call, outcome)
        return traced
    if outcome != COMPLETED and traced.note:
        call.detail["note"] = traced.note
    question = digest(f"{call.row.slot}\0{codec.encode(traced.value)}")
    return job.recorder.judge(
        call, traced.value, Kind.COMPUTED.value, question, traced.edges, inherit([traced]), outcome=outcome
    )


def _run_inside(
    frame: Frame,
    written: Written | None,
    program: Program,
    flow: ast.Flow,
    named: dict[str, Traced],
    modifiers: Modifiers,
    diagnostics: Sequence[Diagnostic],
    model: Model | None,
    fresh: bool,
    subjects: Sequence[str],
) -> Run:
    """A Python function runs a flow: it is a call under that function, in the same run."""
    job = frame.job.with_model(model, fresh)
    defined = made.edges_of(job.ledger, subjects)
    job.recorder.use(on for on, _, _ in defined if on in job.ledger.graph)
    decided = frame.decided(written and written.caller) | defined
    edges = union(named.values()) | decided
    frame.see(Traced(None, edges))
    for diagnostic in diagnostics:
        job.recorder.warn(diagnostic.message)
    with job.recorder.start(frame.call, "flow", flow.name, flow=flow.name) as call:
        scope = Scope(job, program, flow, Setting.of(modifiers, program), call, {}, {}, control=decided)
        scope.memory = frame.memory
        traced = guarded(job, modifiers, edges, lambda: call_flow(scope, call, flow, named, scope.setting))
        memory.commit(scope)
        write_output(job, modifiers, traced)
        frame.see(result := _result(job, call, traced, own_node=True))
    _note_run(written, result)
    return Run(job.reader, job.recorder.id, under=call.row.id, value=traced.value)


@contextmanager
def top_level_call(
    engine: Engine,
    function: Function,
    values: Mapping[str, Any],
    *,
    model: Model | None = None,
    fresh: bool = False,
    start: Start = ORDINARY,
    written: Written | None = None,
) -> Iterator[Frame]:
    engine.ledger.sync()
    followed = {} if start.redo else folders.given(engine.ledger, list(values.items()))
    _refuse_barred(engine, [], values, start)
    admitted = Admitted(engine, function.address, values, start.redo, written, for_flow=False)
    model = model or engine.resources.model
    key = admitted.key(function.name, model.identity)
    start = folders.start_of(
        engine.ledger, start, followed, f"{engine.notebook}\0{function.address}\0{model.identity}", values
    )
    options: RunOptions = {**admitted.options, "function": function.address}
    if function.asks is None and (states := states_of_variables(function.body)):
        options["variables"] = states
    if function.asks is None and holds_twice(dict(values)):
        options["aliased"] = True
    with Job(
        engine.reader,
        engine.resources,
        engine.notebook,
        function.name,
        "function",
        key,
        admitted.encoded,
        model,
        options,
        fresh=fresh,
        start=start,
    ) as job:
        admitted.enter(job, function)
        frame = Frame.under(job, None, function, admitted.traced, admitted.control, job.memory)
        try:
            yield frame
        finally:
            job.result = frame.result


def written_run(engine: Engine) -> Written:
    """`Session.run`, whose second argument holds those of the run."""
    frame = running()
    caller = frame.body.called("run") if frame and frame.job.ledger is engine.ledger else engine.python.called("run")
    # Results may have chosen what is run, and how. A function finds for itself what its code mentions.
    seen = [call for call in caller.calls if call.node]
    settings = NOTHING.union(*(call.at(0, "flow") | call.at(None, name) for call in seen for name in _SETTINGS))
    settings = caller.memory.opened(settings).union(*(function.defaults for function in functions_in(settings)))
    caller.chosen = unlisted(strand for strand in settings if trust_of(strand))
    return Written(caller, lambda name: caller.memory.member(caller.argument(1, "arguments"), name))


def run_function(
    engine: Engine,
    function: Function,
    values: Mapping[str, Any],
    *,
    model: Model | None = None,
    fresh: bool = False,
    start: Start = ORDINARY,
    written: Written | None = None,
) -> Run:
    if written and written.caller.memory.calls:  # results may have decided that a parameter got no value
        omitted = [name for name in function.signature.parameters if name not in values]
        written.caller.chosen = written.caller.chosen.union(*map(written.argument, omitted))
    caller = running()
    if caller and caller.job.ledger is engine.ledger:
        frame = caller.child(function, values, written)
        frame.job = frame.job.with_model(model, fresh)
        try:
            frame.run()
        finally:
            caller.see(frame.result or Traced(None, frame.edges()))
        _note_run(written, frame.result)
        return Run(
            engine.reader, caller.job.recorder.id, under=frame.call.row.id, value=frame.result and frame.result.value
        )
    with top_level_call(engine, function, values, model=model, fresh=fresh, start=start, written=written) as frame:
        frame.run()
    _note_run(written, frame.result)
    return Run(engine.reader, frame.job.recorder.id, value=frame.result and frame.result.value)
