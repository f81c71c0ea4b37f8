"""Everything that can be said about a source before it runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

from axon_nb.language import syntax as ast
from axon_nb.language.checking.checker import Checker
from axon_nb.language.checking.composition import Composition
from axon_nb.language.checking.findings import Findings, Signature
from axon_nb.language.checking.imports import Gatherer, Load
from axon_nb.language.checking.patterns import cycles
from axon_nb.language.diagnostics import Diagnostic, Severity, errors, in_order
from axon_nb.language.parsing.parser import read_program
from axon_nb.language.queries import needs, reachable

_NOTHING: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True)
class Analysis:
    program: ast.Program
    diagnostics: list[Diagnostic]
    definitions: dict[str, ast.Definition]  # what the source adds, with its imports and all that they need
    runs: tuple[ast.Run, ...]
    retired: frozenset[str] = frozenset()  # the flows that have lost their last caller, now or earlier

    @property
    def ok(self) -> bool:
        return not errors(self.diagnostics)


def analyse(
    source: str,
    *,
    known: Mapping[str, ast.Definition] = _NOTHING,
    python: Mapping[str, Signature] = _NOTHING,
    strict: bool = False,
    explain: bool = False,
    path: str | None = None,
    load: Load | None = None,
    runs: Iterable[ast.Run] = (),
    retired: Iterable[str] = (),
    variables: Mapping[str, object] | None = None,
    dry: bool = False,
) -> Analysis:
    """Check `source`, given the definitions and `runs` of earlier cells. Bad source never raises.

    `strict` turns warnings into errors, and `explain` adds hints. The composition rules pass over `retired` flows.
    With `variables`, the names in a top-level `run` are checked too, as a `dry` run or a real one would take them.
    """
    parsed, runs = read_program(source, path), list(runs)
    findings = Findings({}, python, variables=variables, unreadable=parsed.broken, diagnostics=parsed.diagnostics)
    added = Gatherer(findings, load).gather(parsed.program, path, known)
    findings.definitions = {**known, **added}
    own = [item for item in parsed.program.items if not isinstance(item, ast.Import)]
    for item in own:
        Checker(findings, item, dry=dry).check()
    for definition in added.values():
        if definition.path != path:  # an imported file's warnings are for its own check
            imported = replace(findings, diagnostics=[])
            Checker(imported, definition).check()
            findings.diagnostics += errors(imported.diagnostics)
    own_runs = tuple(item for item in own if isinstance(item, ast.Run))
    retired = set(retired).difference(run.flow.name for run in own_runs)
    left_over = _left_over(known, added, {run.flow.name for run in (*runs, *own_runs)}, retired)
    findings.definitions = {name: item for name, item in findings.definitions.items() if name not in left_over}
    Composition(findings, own, [*runs, *own_runs]).check(hints=explain)
    diagnostics = [
        replace(found, severity=Severity.ERROR) if strict and found.severity is Severity.WARNING else found
        for found in in_order(findings.diagnostics)
    ]
    return Analysis(parsed.program, diagnostics, added, own_runs, left_over)


def _left_over(
    known: Mapping[str, ast.Definition], added: Mapping[str, ast.Definition], run: set[str], retired: Iterable[str]
) -> frozenset[str]:
    """The flows of earlier cells that are defined still, but whose callers have all been rewritten without them.

    Otherwise a flow that has been inlined would count as a repeat of its own steps.
    """
    replaced = [name for name in added if isinstance(known.get(name), ast.Flow)]
    once_called = {name for name, item in reachable(replaced, known).items() if isinstance(item, ast.Flow)}
    suspects = {name for name in (once_called - run).union(retired) if name in known and name not in added}
    if not suspects:
        return frozenset()
    definitions = {**known, **added}
    in_use = [name for name in definitions if name not in suspects]
    return frozenset(suspects - reachable(in_use, definitions).keys())


def check_run(
    run: ast.Run,
    definitions: Mapping[str, ast.Definition],
    python: Mapping[str, Signature],
    *,
    source: str | None = None,
    dry: bool = False,
) -> list[Diagnostic]:
    """Errors in whatever `run` reaches, and a warning for each guard that it will not enforce.

    The run's own arguments are left to the caller, which knows the notebook's variables.
    """
    if source is not None and not run.source:
        run = replace(run, source=source)
    findings = Findings(definitions, python, running=True)
    reached = reachable(needs(run, definitions), definitions)
    for item in (run, *reached.values()):
        Checker(findings, item, dry=dry).check()
    _check_constants(findings, {name: item for name, item in reached.items() if isinstance(item, ast.Let)})
    findings.diagnostics = errors(findings.diagnostics)
    for definition in definitions.values():
        _warn_of_guards(findings, definition, reached)
    return in_order(findings.diagnostics)


def _check_constants(findings: Findings, constants: Mapping[str, ast.Let]) -> None:
    for names in cycles({name: needs(constant, constants) for name, constant in constants.items()}):
        constant = constants[min(names)]
        message = f"The constant {constant.name} is defined in terms of itself."
        fix = "Give the new value a name of its own."
        findings.add(Severity.ERROR, "invalid-value", message, constant, constant, fix)


def _warn_of_guards(findings: Findings, item: ast.Definition, reached: Mapping[str, ast.Definition]) -> None:
    match item:
        case ast.Tool() if item.name in reached:
            owner, guards, fix = f"tool {item.name}", item.guards, "Enforce it in the tool's Python function."
        case ast.Infrastructure(flow=ast.Name(name=flow)) if flow in reached:
            owner, guards = f"{item.keyword} {item.name}, which exposes {flow}", item.guards
            fix = "A run calls the flow directly. Use an anchor with a Python `check:` to guard its values."
        case ast.TypeDef() if item.name in reached:
            owner, fix = f"type {item.name}", "Use an anchor with a Python `check:` to guard its values."
            guards = (f"where {item.where}",) if item.where else ()
            if item.compliance:
                guards += (f"compliance [{', '.join(item.compliance)}]",)
        case _:
            return
    if guards:
        listed = ", ".join(f"`{' '.join(guard.split())}`" for guard in guards)
        message = f"This run does not enforce {listed} of {owner}."
        findings.add(Severity.WARNING, "guard-not-enforced", message, item, item, fix)
