"""What a grid is: its documents, its work and its model. The store keeps it as an event."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.evidence.parts import SMALLEST
from axon_nb.grids import questions
from axon_nb.grids.questions import PART_SIZE, PASSAGES, Question
from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import refusal
from axon_nb.language.queries import blocks, callee, walk
from axon_nb.lineage.events import Event
from axon_nb.records import Evidence, digest
from axon_nb.runtime import functions, launch
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.flow.modifiers import Modifiers
from axon_nb.runtime.flow.program import Program
from axon_nb.runtime.loading import examine
from axon_nb.runtime.record.admit import current
from axon_nb.storage.ledger import Ledger
from axon_nb.values import codec
from axon_nb.values.types import spell

LOCAL = "local"


@dataclass(frozen=True)
class Work:
    """A flow or an agentic function of one argument."""

    name: str
    parameter: str
    source: str = ""  # a flow's AXON, with all that it needs
    function: str = ""  # a function's address
    code: str = ""  # a digest of the Python that it is, or that it applies
    takes_text: bool = False  # a summary that wants each row as text


@dataclass(frozen=True)
class Column:
    name: str
    step: str
    question: str = ""
    type: str = ""
    declarations: str = ""


@dataclass(frozen=True)
class Definition:
    name: str
    work: Work
    model: str
    identity: str  # the model's
    paths: list[str] = field(default_factory=list)  # folders, globs and files
    sources: list[str] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)  # a function's are only known from its runs
    k: int | None = None  # the passages that a question is shown; None for whole documents, or a flow of one's own
    summary: Work | None = None
    part_size: int | None = None  # of a grid of questions, unless the user chose `k`

    @property
    def has_questions(self) -> bool:
        return bool(self.k or self.part_size)

    @property
    def modifiers(self) -> Modifiers:
        """What its rows are run with."""
        return Modifiers(part_size=self.part_size or PART_SIZE) if self.has_questions else Modifiers()

    @property
    def _reading(self) -> str:
        return str(self.k) if self.k else f"parts of {self.part_size}"

    @property
    def recipe(self) -> str:
        """Equal where two definitions make the same rows."""
        return digest(f"{self.work}\0{self._reading}\0{self.identity}")

    def recipe_of(self, column: Column) -> str:
        """Equal where two definitions make the same cells in this column."""
        return digest(f"{column}\0{self._reading}\0{self.identity}") if self.has_questions else self.recipe

    @staticmethod
    def of(event: Event) -> Definition:
        data = event.data["definition"]
        parts = {
            "work": Work(**data["work"]),
            "summary": data["summary"] and Work(**data["summary"]),
            "columns": [Column(**column) for column in data["columns"]],
        }
        return Definition(**{**data, **parts})


def stored(ledger: Ledger, name: str) -> Definition:
    ledger.sync()
    if name not in ledger.state.grids:
        hint = did_you_mean(name, ledger.state.grids) or " To make one, give its documents and its questions."
        raise AxonError(f"No grid is called {name!r}.{hint}")
    return Definition.of(ledger.state.grids[name])


def save(ledger: Ledger, definition: Definition) -> None:
    with ledger.exclusive():
        earlier = ledger.state.grids.get(definition.name)
        if not earlier or Definition.of(earlier) != definition:
            ledger.append([ledger.event("grid", definition.name, definition=asdict(definition))], durable=True)


def check_name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or set(name) & set("/[]"):
        raise AxonError(f"A grid's name is one line of text without / or square brackets, not {codec.describe(name)}.")
    return name


def build(
    engine: Engine,
    name: str,
    base: Definition | None,
    *,
    over: Any = None,
    ask: Any = None,
    flow: Any = None,
    summary: Any = None,
    model: Any = None,
    k: Any = None,
    part_size: Any = None,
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

    if flow is not None or (base and not base.has_questions and ask is None):
        if k or part_size:
            raise AxonError("k and part_size belong to a grid of questions. In a flow of your own, give k to Find.")
        work, columns = _own(engine, flow) if flow is not None or not base else (base.work, base.columns)
    else:
        asked = {} if ask is None else questions.read(ask, engine.definitions.by_name)
        if base and base.has_questions and (merge or ask is None):
            asked = {c.name: _question(c, ask, asked) for c in base.columns} | {
                column: question for column, question in asked.items() if column not in {c.name for c in base.columns}
            }
        if base and not (k or part_size):
            k, part_size = (None, base.part_size) if base.part_size else (base.k, None)
        if not k:  # the model decides
            k, part_size = PASSAGES if model_name == LOCAL else None, part_size or PART_SIZE
        work, columns = _asking(name, asked, k)

    paths, sources = (base.paths, base.sources) if base and over is None else _documents(engine.ledger, over)
    concluding = _summary(engine, summary) if summary is not None else base.summary if base else None
    return Definition(name, work, model_name, identity, paths, sources, columns, k, concluding, part_size)


def _question(column: Column, ask: Any, asked: Mapping[str, Question]) -> Question:
    """A column that is reworded without a type keeps the one that it had."""
    kept = Question(column.question, column.type, column.declarations)
    if column.name not in asked:
        return kept
    return kept._replace(text=ask[column.name]) if isinstance(ask[column.name], str) else asked[column.name]


def _asking(name: str, asked: Mapping[str, Question], k: int | None) -> tuple[Work, list[Column]]:
    types = {word for question in asked.values() for word in question.declarations.split()}
    flow = questions.word(name, {"Find", *types})
    source = questions.source(flow, asked, k)
    analysis = examine(source, None)
    if not analysis.ok:
        raise refusal(analysis.diagnostics)
    steps = questions.step_names(asked)
    columns = [Column(column, steps[column], q.text, q.type, q.declarations) for column, q in asked.items()]
    return Work(flow, questions.DOCUMENT, source), columns


def _own(engine: Engine, target: Any) -> tuple[Work, list[Column]]:
    work, program = _work(engine, target, "one document")
    if not (program and (flow := program.flow(work.name))):
        return work, []
    if (type := flow.parameters[0].type).name == "List":
        raise AxonError(f"A grid's flow takes one document, and {flow.name} takes {spell(type)}.")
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


def python_names(program: Program) -> list[str]:
    """What its flows call that is no flow."""
    flows = filter(None, map(program.flow, program.definitions))
    called = (callee(statement) for flow in flows for statement in walk(flow.body))
    return sorted({name.name for name in called if name and name.name != "Find" and not program.flow(name.name)})


def _require_one(name: str, parameters: Iterable[str], needed: Iterable[str], takes: str) -> None:
    parameters = list(parameters)
    if not parameters or set(needed) - {parameters[0]}:
        raise AxonError(f"{name}({', '.join(parameters)}) must take one argument here: {takes}.")


def _documents(ledger: Ledger, over: Any) -> tuple[list[str], list[str]]:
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
    return list(dict.fromkeys(paths)), list(dict.fromkeys(sources))
