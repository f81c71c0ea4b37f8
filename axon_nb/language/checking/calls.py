"""Check a call against what it calls: `apply:`, `use` and `run`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from axon_nb.language import syntax as ast
from axon_nb.language.checking import python_values
from axon_nb.language.checking.findings import Findings, Signature
from axon_nb.language.checking.fitting import fits, result_of, type_of
from axon_nb.language.checking.scopes import Place
from axon_nb.language.diagnostics import Cure, Severity
from axon_nb.language.printer import signature, unparse
from axon_nb.language.syntax import HOLE

FIND = Signature(("over", "query", "k", "floor"), ("over", "query"))


class _Problem(NamedTuple):
    message: str
    node: ast.Node
    cure: Cure = None


def check_call(findings: Findings, flow: ast.Flow, place: Place, name: ast.Name) -> None:
    statement = place.statement
    target = findings.definitions.get(name.name)
    declared = target.parameters if isinstance(target, ast.Flow | ast.Tool) else None
    if any(parameter.name == HOLE for parameter in declared or ()):
        return
    arguments = _arguments(statement)
    wanted = _wanted(findings, name.name, declared, statement)
    asks_tool = isinstance(statement, ast.Step) and statement.ask and not isinstance(target, ast.Flow)
    if asks_tool and wanted and arguments is not None and len(arguments) < len(wanted.required):
        # A tool that still lacks an argument gets the question.
        arguments = [*arguments, ast.Argument(None, ast.Literal("", span=name.span), span=name.span)]
    counts: list[_Problem] = []
    types: list[_Problem] = []
    if wanted and arguments is not None and not any(isinstance(each.value, ast.Hole) for each in arguments):
        counts, by_name = _bind(findings, name, wanted, arguments, statement)
        for parameter in declared or ():
            value = by_name.get(parameter.name)
            given = value and type_of(value, place.scope, findings.definitions)
            if value and given and not fits(given, parameter.type, findings.definitions):
                message = (
                    f"{name.name} wants {unparse(parameter.type)} for `{parameter.name}`, but gets {unparse(given)}."
                )
                types.append(_Problem(message, value))
    elif wanted and arguments is None and findings.running and len(wanted.required) > max(1, len(flow.parameters)):
        counts = [_Problem(f"{name.name} needs {_values(len(wanted.required))}, but the step has no `given:`.", name)]
    if isinstance(statement, ast.Step) and statement.output:
        result = result_of(name.name, findings.definitions) if target else None
        if result and not fits(result, statement.output, findings.definitions):
            message = f"{name.name} returns {unparse(result)}, but the step's output is {unparse(statement.output)}."
            types.append(_Problem(message, statement.output))
    if not counts and not types:
        return

    fix = _fix(name.name, target, wanted)
    applies_flow = isinstance(statement, ast.Step) and isinstance(target, ast.Flow)
    names_arguments = (
        isinstance(statement, ast.Use)
        and isinstance(target, ast.Tool)
        and bool(declared)
        and not place.in_step
        and any(argument.name for argument in statement.arguments)
    )
    for at, (message, node, cure) in enumerate(counts + types):
        is_count = at < len(counts)
        is_certain = is_count or isinstance(node, ast.Literal)
        if applies_flow or (names_arguments and is_certain) or (findings.running and is_count):
            findings.add(Severity.ERROR, "signature-mismatch", message, node, flow, fix, cure)
        else:  # AXON loads these, and a Python function can be redefined before the run
            findings.add(Severity.WARNING, "call-mismatch", message, node, flow, fix, cure)


def check_top_level(findings: Findings, run: ast.Run, *, dry: bool) -> None:
    """AXON loads any top-level `run`, so these are warnings. A dry run puts placeholders for what is left out."""
    target = findings.definitions.get(run.flow.name)
    declared = target.parameters if isinstance(target, ast.Flow | ast.Tool) else None
    wanted = _wanted(findings, run.flow.name, declared, run)
    is_sketch = any(each.name == HOLE for each in declared or ()) or any(
        isinstance(each.value, ast.Hole) for each in run.arguments
    )
    if wanted is None or is_sketch:
        return
    problems, by_name = _bind(findings, run.flow, wanted._replace(required=()) if dry else wanted, run.arguments, run)
    for parameter in declared if declared and not dry and not problems else ():
        value = by_name.get(parameter.name)
        if value and (given := python_values.misfit(findings, value, parameter.type)):
            message = f"{run.flow.name} wants {unparse(parameter.type)} for `{parameter.name}`, but gets {given}."
            problems.append(_Problem(message, value))
    fix = _fix(run.flow.name, target, wanted)
    for message, node, cure in problems:
        findings.add(Severity.WARNING, "call-mismatch", message, node, run, fix, cure)


def _fix(name: str, target: ast.Definition | None, wanted: Signature | None) -> str:
    if isinstance(target, ast.Flow):
        return f"Make the call fit {signature(target)}, or change {name}."
    return f"Make the call fit {name}({', '.join(wanted.parameters) if wanted else ''}), or change {name}."


def _arguments(statement: ast.Statement) -> Sequence[ast.Argument] | None:
    if isinstance(statement, ast.Use | ast.Run):
        return statement.arguments
    if isinstance(statement, ast.Step) and statement.given is not None:
        return [ast.Argument(None, value, span=value.span) for value in statement.given]
    return None


def _wanted(
    findings: Findings, name: str, declared: tuple[ast.Parameter, ...] | None, statement: ast.Statement
) -> Signature | None:
    target = findings.definitions.get(name)
    if declared or isinstance(target, ast.Flow):
        required = tuple(parameter.name for parameter in declared or () if not parameter.type.optional)
        return Signature(tuple(parameter.name for parameter in declared or ()), required)
    if name in findings.python and (target is None or isinstance(target, ast.Tool)):
        return findings.python[name]
    return FIND if name == "Find" and target is None and isinstance(statement, ast.Use) else None


def _bind(
    findings: Findings, name: ast.Name, wanted: Signature, arguments: Sequence[ast.Argument], statement: ast.Statement
) -> tuple[list[_Problem], dict[str, ast.Expression]]:
    """What is wrong with the arguments' number and names, and the value that each parameter gets."""
    positional = [argument.value for argument in arguments if argument.name is None]
    # A flow fills what is not named, in order. Python fills from the left.
    named = (
        {argument.name for argument in arguments} if isinstance(findings.definitions.get(name.name), ast.Flow) else ()
    )
    free = [parameter for parameter in wanted.parameters if parameter not in named]
    by_name = dict(zip(free, positional, strict=False))
    problems: list[_Problem] = []
    for argument in arguments:
        if argument.name is None:
            continue
        if argument.name in by_name:
            problems.append(_Problem(f"`{argument.name}` is given to {name.name} twice.", argument))
        elif argument.name not in wanted.parameters and not wanted.open:
            cure = findings.slip(argument.name, wanted.parameters)
            problems.append(_Problem(f"{name.name} has no parameter `{argument.name}`.", argument, cure))
        by_name[argument.name] = argument.value
    missing = ", ".join(f"`{parameter}`" for parameter in wanted.required if parameter not in by_name)
    if len(positional) > len(free) and not wanted.open:
        message = f"{name.name} takes {_values(len(wanted.parameters))}, but is given {len(arguments)}."
        problems.append(_Problem(message, positional[len(free)]))
    elif missing and not problems:
        place = positional[-1] if positional and isinstance(statement, ast.Step) else name
        problems.append(_Problem(f"{name.name} is given {_values(len(arguments))}, and also needs {missing}.", place))
    return problems, by_name


def _values(count: int) -> str:
    return {0: "no values", 1: "1 value"}.get(count, f"{count} values")
