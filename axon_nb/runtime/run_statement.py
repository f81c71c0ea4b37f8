"""A `run` statement at the top level of a cell or file."""

from collections.abc import Mapping, Sequence
from typing import Any

from axon_nb.dataflow.activation import evaluated
from axon_nb.dataflow.calls import Step
from axon_nb.dataflow.context import lock
from axon_nb.dataflow.feeds import Feed
from axon_nb.dataflow.names import parsed
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.language import point, unparse
from axon_nb.language import syntax as ast
from axon_nb.models.base import Model
from axon_nb.results.views import Run
from axon_nb.runtime import launch
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.flow.bind import flow_arguments
from axon_nb.runtime.flow.modifiers import modifiers_of
from axon_nb.runtime.python.sites import Written
from axon_nb.runtime.record.admit import Admission
from axon_nb.values import codec

_ABSENT: Any = object()


def prepare(engine: Engine, run: ast.Run, variables: Mapping[str, Any], dry: bool) -> launch.Values:
    """Check the statement and look its arguments up, without running anything."""
    program = None
    if run.flow.name in engine.definitions.by_name or not engine.resources.function(run.flow.name):
        program, _ = launch.program_for(engine, run.flow.name, modifiers_of(run), dry, run)
    values = [(argument.name, _value(engine, run, argument.value, variables, dry)) for argument in run.arguments]
    if not program or not (flow := program.flow(run.flow.name)):
        return values

    def fail(message: str) -> AxonError:
        return AxonError(point(message, run, run))

    given = launch.by_parameter(engine, flow, values, fail)
    known = {name: value for name, value in given.items() if value is not _ABSENT}
    admission = Admission(engine.ledger, unwrap=True)
    flow_arguments(program.shapes, flow, [(name, admission(value)) for name, value in known.items()], fail, dry=dry)
    return list(known.items()) if dry else values


def execute(engine: Engine, run: ast.Run, values: launch.Values, model: Model | None, fresh: bool, dry: bool) -> Run:
    name = run.flow.name
    if name not in engine.definitions.by_name and (function := engine.resources.function(name)) and not dry:
        try:
            bound = function.bind([v for key, v in values if not key], {key: v for key, v in values if key})
        except TypeError as error:
            raise AxonError(point(f"Cannot call {function}: {error}.", run, run)) from None
        written = _written(engine, run, function.signature.parameters)
        return launch.run_function(engine, function, bound, model=model, fresh=fresh, written=written)
    flow = engine.definitions.by_name.get(name)
    written = _written(engine, run, [parameter.name for parameter in getattr(flow, "parameters", ())])
    return launch.run_flow(
        engine, name, values, modifiers_of(run), model=model, fresh=fresh, dry=dry, node=run, written=written
    )


def _written(engine: Engine, run: ast.Run, parameters: Sequence[str]) -> Written:
    """Its arguments are names, fields, elements and lists, which read the same in Python."""
    positional = [argument.value for argument in run.arguments if not argument.name]
    texts = {name: unparse(value) for name, value in zip(parameters, positional, strict=False)}
    texts |= {argument.name: unparse(argument.value) for argument in run.arguments if argument.name}
    caller = engine.python.called("")

    def argument(name: str) -> Feed:
        body: Any = parsed(texts.get(name, "None"))[0].body
        if not body:
            return caller.context.everything()
        with lock:
            return evaluated(caller.memory, Step(body[0].value)).returned

    return Written(caller, argument)


def _is_literal(expression: ast.Expression) -> bool:
    return isinstance(expression, ast.Literal) or (
        isinstance(expression, ast.ListOf) and all(map(_is_literal, expression.items))
    )


def _value(engine: Engine, run: ast.Run, expression: ast.Expression, variables: Mapping[str, Any], dry: bool) -> Any:
    """Names, fields, elements, literals and lists. Nothing is evaluated as Python."""

    def value(of: ast.Expression) -> Any:
        return _value(engine, run, of, variables, dry)

    sources = engine.ledger.state.versions
    match expression:
        case ast.Literal():
            return expression.value
        case ast.ListOf():
            return [f"‹{unparse(item)}›" if (found := value(item)) is _ABSENT else found for item in expression.items]
        case ast.Name(name=name):
            if name in variables:
                found = variables[name]
                return found.result if isinstance(found, Run) else found
            if name in sources:
                return engine.ledger.evidence(name)
            if isinstance(constant := engine.definitions.by_name.get(name), ast.Let) and _is_literal(constant.value):
                return value(constant.value)
            if dry:
                return _ABSENT
            known = [*(key for key in variables if not key.startswith("_")), *sources]
            message = f"{name!r} is neither a variable nor the name of a source.{did_you_mean(name, known)}"
        case ast.Field(of=ast.Name(name=name), name="result" | "latest") if isinstance(variables.get(name), Run):
            return (variables[name].latest if expression.name == "latest" else variables[name]).result
        case ast.Field(of=ast.Name(name=name), name="value") if isinstance(variables.get(name), Run):
            return variables[name].result  # the same value, with its lineage
        case ast.Field():
            of = value(expression.of)
            named = of if isinstance(of, dict) else codec.fields(of) or {}
            if of is _ABSENT or expression.name in named:
                return named.get(expression.name, _ABSENT)
            hint = did_you_mean(expression.name, map(str, named))
            message = f"{codec.describe(of)} has no field {expression.name!r}.{hint}"
        case ast.Index():
            of, index = value(expression.of), value(expression.index)
            try:
                return of if of is _ABSENT else of[index]
            except (LookupError, TypeError):
                message = f"{unparse(expression.of)} has no element {index!r}."
        case _:
            message = "An argument of `run` is a literal, a list or a name. Compute this in Python first."
    raise AxonError(point(message, expression, run))
