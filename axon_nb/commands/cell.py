"""`%%axon`."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from html import escape
from typing import Any

from IPython.display import display

from axon_nb.commands.cells import Cell, Cells
from axon_nb.commands.showing import Folded, Progress, Shown, show
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.language import Analysis, advise, explain, highlight_html, outermost, structure
from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import refusal
from axon_nb.results.views import Run, summary_of
from axon_nb.runtime import run_statement
from axon_nb.runtime.launch import Values
from axon_nb.session import Session, engine_of


def model_of(name: str | None, variables: dict[str, Any]) -> Any:
    return variables[name] if name and name != "local" and name in variables else name


def run_cell(session: Session, cells: Cells, cell: Cell) -> None:
    engine, variables, options = engine_of(session), cells.shell.user_ns, cell.options
    model = engine.resources.model_named(model_of(options.model, variables)) if options.model else None
    draft = cells.draft(cell.source, options, cell.id)
    analysis = replace(draft.analysis, diagnostics=advise(draft))
    cells.checked(cell, analysis)
    if options.grade:
        is_solved = _exercise(options.grade, variables)(cell.source)
        if options.into:
            variables[options.into] = is_solved
        return
    if options.check and options.into:
        variables[options.into] = analysis.diagnostics
    if not analysis.ok:
        if others := [found for found in analysis.diagnostics if found.severity != "error"]:
            show(*others)
        raise refusal(analysis.diagnostics)
    if options.into and not (analysis.runs or options.check):
        raise AxonError(f"--into {options.into} needs a `run` statement in the cell.")
    if options.check:
        _describe(session, analysis, cell)
        return

    before = engine.definitions.by_name, engine.definitions.statements
    engine.definitions.adopt(analysis)
    try:
        prepared = [(run, run_statement.prepare(engine, run, variables, options.dry)) for run in analysis.runs]
    except AxonError:
        engine.definitions.reset(*before)
        raise
    cells.defined(cell, analysis)
    _describe(session, analysis, cell)
    if prepared:
        _run(session, cells.shell, options, prepared, model)


def _exercise(name: str, variables: dict[str, Any]) -> Any:
    if not callable(found := variables.get(name)):
        known = [key for key, value in variables.items() if callable(value)]
        raise AxonError(
            f"No exercise is called {name!r}.{did_you_mean(name, known)} Run the cell that imports it first."
        )
    return found


def _describe(session: Session, analysis: Analysis, cell: Cell) -> None:
    names, options = ", ".join(analysis.definitions), cell.options
    if options.check:
        summary = "No problems found." if not analysis.diagnostics else "No errors."
    else:
        summary = f"Defined {names}" if names else "Source"
    show(Folded(summary, highlight_html(cell.source.strip("\n")), open=options.check), *analysis.diagnostics)
    if options.check or options.explain or options.dry:
        _draw(session, analysis, explaining=options.explain, every_flow=options.check or options.explain)


def _draw(session: Session, analysis: Analysis, *, explaining: bool, every_flow: bool) -> None:
    from axon_nb.widgets import draw

    engine = engine_of(session)
    known = {name: found for name, found in engine.definitions.by_name.items() if name not in analysis.retired}
    definitions = {**known, **analysis.definitions}
    runs = [run for run in analysis.runs if isinstance(definitions.get(run.flow.name), ast.Flow)]
    flows = [found for found in analysis.definitions.values() if every_flow and isinstance(found, ast.Flow)]
    names = [run.flow.name for run in runs]
    others = outermost(flows, definitions, drawn=names)
    if explaining:
        targets: list[ast.Run | str] = [*runs, *others]
        for target in targets:
            explanation = explain(target, definitions, runs=[*engine.definitions.statements.values(), *runs])
            display(draw(explanation.dot), Shown(explanation))  # type: ignore[no-untyped-call]
    elif roots := [*names, *others]:
        display(draw(structure(dict.fromkeys(roots), definitions)))  # type: ignore[no-untyped-call]


def _run(session: Session, shell: Any, options: Namespace, prepared: list[tuple[ast.Run, Values]], model: Any) -> None:
    engine, in_kernel = engine_of(session), getattr(shell, "kernel", None) is not None
    progress = Progress(engine, live=in_kernel and not options.dry)
    known, runs, explorer = len(engine.ledger.runs), [], None
    try:
        if in_kernel and not options.dry:
            from axon_nb.widgets import Explorer

            explorer = Explorer(session, follow=True)
            display(explorer)  # type: ignore[no-untyped-call]
        for statement, values in prepared:
            runs.append(run_statement.execute(engine, statement, values, model, options.fresh, options.dry))
    except BaseException:
        mine = [run for run in list(engine.ledger.runs.values())[known:] if run.writer == engine.ledger.writer]
        runs += [engine.reader.run_of(run.id) for run in mine[len(runs) :]]
        raise
    finally:
        if options.into and runs:
            shell.user_ns[options.into] = runs[-1] if len(prepared) == 1 else runs
        progress.finish(*(part for run in runs for part in report(run)))
        progress.keep_current(lambda: [part for run in runs for part in report(run)])
        if explorer:
            explorer.finish()


def report(run: Run) -> list[Any]:
    if not run.dry and (latest := run.latest) != run:
        then = summary_of(run.result, 200) if run.result else run.status
        return [*report(latest), f"This has since taken the place of the cell's own run, which gave: {then}"]
    if run.status in ("error", "cancelled") and not (run.error and run.error in " ".join(run.warnings)):
        return [f"{run.flow}: {run.facts()}. Finished steps are kept; `%axon trace` shows where it stopped."]
    if not run.dry:
        return [run]
    prompts = [
        Folded(f"Prompt of {step}", f"<pre>{escape(prompt)}</pre>", text=f"--- {step}\n{prompt}")
        for step, prompt in run.prompts[:100]
    ]
    return [run, run.tree(), *prompts]
