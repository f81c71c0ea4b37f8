"""Check what a flow hands back against the type that it declares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from axon_nb.language import syntax as ast
from axon_nb.language.checking.findings import Findings
from axon_nb.language.checking.fitting import BOOLEAN, STRING, fits, type_of
from axon_nb.language.checking.scopes import Place, value_type
from axon_nb.language.diagnostics import Edit, Remedy, Severity
from axon_nb.language.printer import unparse
from axon_nb.language.queries import read, walk


def endings(flow: ast.Flow) -> set[int]:
    """The ids of the statements that may give the flow its value."""
    if flow.returns is None:
        return set()
    returns = [statement for statement in walk(flow.body) if isinstance(statement, ast.Return)]
    return set(map(id, [*returns, *_last(flow.body)]))


def _last(block: Sequence[ast.Statement]) -> Iterator[ast.Statement]:
    last = next((each for each in reversed(block) if not isinstance(each, ast.Let | ast.Remember | ast.Recall)), None)
    if isinstance(last, ast.If):
        yield from _last(last.then)
        yield from _last(last.otherwise)
    elif isinstance(last, ast.Step | ast.Use | ast.Run):
        yield last


def check(findings: Findings, flow: ast.Flow, place: Place) -> None:
    statement, definitions, declared = place.statement, findings.definitions, flow.returns
    if isinstance(statement, ast.Return):
        is_test = isinstance(statement.value, ast.Binary) and statement.value.operator in ("and", "or")
        given = BOOLEAN if is_test else type_of(statement.value, place.scope, definitions)
        what = "this `return` gives"
    else:
        given = value_type(statement, place.scope, definitions)
        if isinstance(statement, ast.Step) and statement.ask and not (given or statement.apply or statement.body):
            given = STRING
        what = f"its last step, {statement.name}, gives" if isinstance(statement, ast.Step) else "its last call gives"
    if findings.running or declared is None or given is None or fits(given, declared, definitions):
        return
    if fits(given, STRING, definitions) and fits(declared, STRING, definitions):
        return  # when it runs, any text or source will do for another
    message = f"Flow {flow.name} declares {unparse(declared)}, but {what} {unparse(given)}."
    fix = f"Declare `-> {unparse(given)}`, or make the flow end in a value of type {unparse(declared)}."
    # Where both have a type, either may be the wrong one.
    cure = None
    if isinstance(statement, ast.Step) and statement.ask and not (statement.output or statement.apply):
        field, brace = f"output: {unparse(declared)}", statement.span.end - 1
        fix = f"Give step {statement.name} `{field}`."
        is_read = any(statement.name in read(other) for other in walk(flow.body))
        cure = None if is_read else Remedy(f"Add {field}", (Edit(brace, brace, f" {field} "),))
    findings.add(Severity.WARNING, "result-mismatch", message, statement, flow, fix, cure)
