"""From the arguments of `Session.grid` to a definition. All that can be refused before a call is refused here."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.evidence.parts import SMALLEST
from axon_nb.grids import python, questions
from axon_nb.grids.definition import LOCAL, Definition, Group, Work, python_names
from axon_nb.grids.layout import Column, Given, Layout
from axon_nb.grids.questions import DOCUMENT, PART_SIZE, PASSAGES, Question
from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import refusal
from axon_nb.language.queries import blocks
from axon_nb.records import Evidence, digest
from axon_nb.results.names import source_name
from axon_nb.results.views import Judgment, Run
from axon_nb.runtime import functions, launch
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.flow.modifiers import Modifiers
from axon_nb.runtime.flow.program import Program
from axon_nb.runtime.loading import examine
from axon_nb.runtime.record.admit import current
from axon_nb.storage.ledger import Ledger
from axon_nb.values import codec
from axon_nb.values.types import spell


def build(
    engine: Engine,
    name: str,
    base: Definition | None,
    *,
    over: Any = None,
    ask: Any = None,
    rows: Any = None,
    given: Any = None,
    flow: Any = None,
    summary: Any = None,
    model: Any = None,
    k: Any = None,
    part_size: Any = None,
    encoding: str | None = None,
    merge: bool = False,
) -> Definition:
    """What is left out is as in `base`. With `merge`, `ask` adds to its questions or rewords them."""
    if ask is not None and flow is not None:
        raise AxonError("Give a grid either questions (ask=) or a flow, not both.")
    if base is None and (over is None or (ask is None and flow is None)):
        raise AxonError(f"The grid {name!r} needs its documents (over=), and either questions (ask=) or a flow.")
    if k is not None and (type(k) is not int or k < 1):
        raise AxonError(f"k is how many passages each question is shown, a whole number from 1 up, not {k!r}.")
    if part_size is not None and (type(part_size) is not int or part_size < SMALLEST):
        raise AxonError(f"part_size is how many characters are shown at once, from {SMALLEST:,} up, not {part_size!r}.")
    if k and part_size:
        raise AxonError("Give either k, to show the best passages, or part_size, to show the whole text.")

    if model is None and base:
        model_name, identity = base.model, base.identity
    else:
        chosen = engine.resources.model if model is None else engine.resources.model_named(model)
        model_name, identity = chosen.name, chosen.identity
    if part_size and model_name == LOCAL:
        raise AxonError("The local model is shown passages, so part_size is not for it. Give k, or name another model.")

    made = replace(base, name=name) if base else Definition(name, Work("", ""), model_name, identity)
    made = _over(engine.ledger, replace(made, model=model_name, identity=identity), over, rows).read_in(encoding)
    if given is not None:
        made = replace(made, given=read_given(engine.ledger, given))

    if flow is not None or (base and not base.has_questions and ask is None):
        if k or part_size:
            raise AxonError("k and part_size belong to a grid of questions. In a flow of your own, give k to Find.")
        if given:
            raise AxonError("given= is for a grid of questions, which name it as in ${playbook}.")
        if flow is not None:
            work, columns = _own(engine, flow, several=made.is_grouped)
            made = replace(made, work=work, columns=columns, k=None, part_size=None, given=[])
        elif base and base.is_grouped != made.is_grouped:
            raise AxonError("Its flow would be given other rows than it was written for. Give flow= too.")
    else:
        kept = base.columns if base and base.has_questions and (merge or ask is None) else []
        others = [one.name for one in made.given] + [column.name for column in kept]
        asked = {} if ask is None else questions.read(ask, engine.definitions.by_name, name, others)
        asked |= {column.name: _question(column, ask, asked) for column in kept}
        asked = {column: asked[column] for column in (*(column.name for column in kept), *asked)}
        if base and not (k or part_size):
            k, part_size = (None, base.part_size) if base.part_size else (base.k, None)
        if not k:  # the model decides
            k, part_size = PASSAGES if model_name == LOCAL else None, part_size or PART_SIZE
        made = _asking(replace(made, k=k, part_size=part_size), asked)

    if summary is not None:
        made = _with_summary(engine, made, summary)
    if lost := set((made.totals or {}).values()) - {column.name for column in made.columns}:
        raise AxonError(f"The summary takes the column {min(lost)!r}, which the grid no longer has. Give summary= too.")
    return made


def _over(ledger: Ledger, made: Definition, over: Any, rows: Any) -> Definition:
    if rows not in (None, "file", "folder"):
        raise AxonError(f'rows is "file", or "folder" for a row for each subfolder, not {codec.describe(rows)}.')
    if isinstance(over, Mapping):
        groups = {_label(label): documents_in(ledger, some) for label, some in over.items()}
        if not groups:
            raise AxonError("`over` holds no document.")
        paths = list(dict.fromkeys(path for group in groups.values() for path in group["paths"]))
        sources = list(dict.fromkeys(name for group in groups.values() for name in group["sources"]))
        made = replace(made, paths=paths, sources=sources, groups=groups, by_folder=False)
    elif over is not None:
        found = documents_in(ledger, over)
        made = replace(made, paths=found["paths"], sources=found["sources"], groups={})
    if rows and made.groups:
        raise AxonError("The mapping in `over` names the rows, so leave out rows=.")
    return replace(made, by_folder=rows == "folder") if rows else made


def _label(label: Any) -> str:
    if not isinstance(label, str) or not label.strip() or not label.isprintable():
        raise AxonError(f"A row's name is one line of text, not {label!r}.")
    return label


def read_given(ledger: Ledger, given: Any) -> list[Given]:
    if not isinstance(given, Mapping):
        raise AxonError('`given` maps names to sources or judgments, such as {"playbook": playbook}.')
    ledger.sync()
    found = []
    for name, value in given.items():
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise AxonError(f"A name in `given` is one line of text, not {name!r}.")
        value = value.result if isinstance(value, Run) else value
        several = isinstance(value, list | tuple)
        items: list[Any] = list(value) if isinstance(value, list | tuple) else [value]
        if isinstance(value, Judgment):
            if value.id not in ledger.graph:
                raise AxonError(f"The judgment {value.step} belongs to another store.")
            found.append(Given(name, judgment=value.id))
        elif items and all(isinstance(item, Evidence | str) for item in items):
            named = (current(ledger, item) if isinstance(item, Evidence) else item for item in items)
            found.append(Given(name, list(dict.fromkeys(str(source_name(ledger, one)) for one in named)), several))
        else:
            raise AxonError(
                f"given[{name!r}] is a source, a list of sources or a judgment, not {codec.describe(value)}. "
                "Write a plain value into the question itself."
            )
    return found


def _question(column: Column, ask: Any, asked: Mapping[str, Question]) -> Question:
    """A column that is reworded without a type keeps the one that it had."""
    if column.name not in asked:
        return column.asked
    if isinstance(ask[column.name], str) and not column.tool:
        return column.asked._replace(text=ask[column.name])
    return asked[column.name]


def _asking(made: Definition, asked: Mapping[str, Question]) -> Definition:
    types = {word for question in asked.values() for word in question.declarations.split()}
    flow = questions.word(made.name, {"Find", *types, *(question.tool for question in asked.values())})
    layout = Layout(asked, made.given)
    source = layout.source(flow, made.k, several=made.is_grouped)
    analysis = examine(source, None)
    if not analysis.ok:
        raise refusal(analysis.diagnostics)
    code = "".join(question.code for question in asked.values())
    return replace(made, work=Work(flow, DOCUMENT, source, code=code and digest(code)), columns=layout.columns())


def _own(engine: Engine, target: Any, *, several: bool) -> tuple[Work, list[Column]]:
    work, program = _work(engine, target, "the row's documents" if several else "one document")
    if not (program and (flow := program.flow(work.name))):
        return work, []
    if ((type := flow.parameters[0].type).name == "List") != several:
        takes = "the List<Document> of a row's files" if several else "one document"
        raise AxonError(f"This grid's flow takes {takes}, and {flow.name} takes {spell(type)}.")
    found = list(_outer_steps(flow.body))
    # What Find picked is a cell's quotation, and no column of its own.
    shown = [step for step in found if not (step.apply and step.apply.name == "Find")] or found
    if not shown:
        raise AxonError(f"{flow.name} has no step outside a loop, so the grid would have no column.")
    columns = {
        step.name: Column(step.name, step.name, step.ask or "", spell(step.output) if step.output else "")
        for step in shown
    }
    return work, list(columns.values())


def _outer_steps(body: Iterable[ast.Statement]) -> Iterable[ast.Step]:
    for statement in body:
        if isinstance(statement, ast.Step):
            yield statement
        elif not isinstance(statement, ast.For):
            for block in blocks(statement):
                yield from _outer_steps(block)


def _with_summary(engine: Engine, made: Definition, target: Any) -> Definition:
    if isinstance(target, str) and target not in engine.definitions.by_name:
        function = engine.resources.function(target)
    else:
        function = python.recorded(target, made.name) if callable(target) else None
    if not function or function.agentic:
        return replace(made, summary=_summary(engine, target), totals=None)
    known = {column.step: column.name for column in made.columns}
    wanted = python.filled(function, known)
    totals = {parameter: known[parameter] for parameter in wanted if parameter in known}
    if len(wanted) != (len(totals) or 1):
        raise AxonError(_no_total(str(function), [name for name in wanted if name not in known], list(known)))
    code = digest(f"{function.fingerprint()}{totals}")
    return replace(made, summary=Work(function.name, wanted[0], function=function.address, code=code), totals=totals)


def _no_total(function: str, unknown: Sequence[str], columns: Sequence[str]) -> str:
    hint = f" No column is called {unknown[0]!r}.{did_you_mean(unknown[0], columns)}" if unknown else ""
    return f"{function} must take one argument, the list of rows, or else parameters that name columns.{hint}"


def _summary(engine: Engine, target: Any) -> Work:
    work, program = _work(engine, target, "the list of rows")
    if not (program and (flow := program.flow(work.name))):
        return work
    type = flow.parameters[0].type
    if type.name not in ("List", "Any", "Json"):
        raise AxonError(f"A summary takes the list of rows, such as List<Json>, and {flow.name} takes {spell(type)}.")
    return replace(work, takes_text=type.argument is not None and type.argument.name in ("String", "Text", "Document"))


def _work(engine: Engine, target: Any, takes: str) -> tuple[Work, Program | None]:
    resources = engine.resources
    if isinstance(target, str) and (target in engine.definitions.by_name or not resources.function(target)):
        program, _ = launch.program_for(engine, target, Modifiers(), False, None)
        if not (flow := program.flow(target)):
            raise AxonError(f"{target} is not a flow.")
        names, needed = [p.name for p in flow.parameters], [p.name for p in flow.parameters if not p.type.optional]
        _require_one(target, names, needed, takes)
        applied = [found for name in python_names(program) if (found := resources.function(name))]
        code = digest("".join(function.fingerprint() for function in applied)) if applied else ""
        return Work(target, names[0], program.text, code=code), program
    function = resources.function(target) if isinstance(target, str) else functions.of(target)
    if function is None or inspect.ismethod(target):
        raise AxonError(f"Expected the name of a flow, or a function decorated with @agentic_function, not {target!r}.")
    _require_one(function.name, function.signature.parameters, function.signature.required, takes)
    parameter = function.signature.parameters[0]
    return Work(function.name, parameter, function=function.address, code=function.fingerprint()), None


def _require_one(name: str, parameters: Iterable[str], needed: Iterable[str], takes: str) -> None:
    parameters = list(parameters)
    if not parameters or set(needed) - {parameters[0]}:
        raise AxonError(f"{name}({', '.join(parameters)}) must take one argument here: {takes}.")


def documents_in(ledger: Ledger, over: Any) -> Group:
    ledger.sync()
    several = isinstance(over, Iterable) and not isinstance(over, str | bytes | Mapping)
    paths, sources = [], []
    for item in over if several else [over]:
        if isinstance(item, Evidence):
            sources.append(str(current(ledger, item).name))
        elif isinstance(item, str) and (source := ledger.state.names.find(item)) and not os.path.isdir(item):
            sources.append(str(source))
        elif isinstance(item, str | os.PathLike) and str(item).strip():
            path = Path(os.path.abspath(os.path.expanduser(item)))
            # Beside the store a path is relative, so that a project can be moved or shared.
            paths.append((path.relative_to(ledger.home) if path.is_relative_to(ledger.home) else path).as_posix())
        else:
            raise AxonError(f"`over` is a folder, a glob or a list of evidence, not {codec.describe(item)}.")
    if not (paths or sources):
        raise AxonError("`over` holds no document.")
    return Group(paths=list(dict.fromkeys(paths)), sources=list(dict.fromkeys(sources)))
