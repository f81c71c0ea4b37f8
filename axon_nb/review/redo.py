"""Running a recorded run again, with its own definitions, replies, tool results and clock."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.language import parse
from axon_nb.language import syntax as ast
from axon_nb.language.diagnostics import RECORDED
from axon_nb.lineage.explain import sources_under
from axon_nb.models.base import Model
from axon_nb.records import Evidence, Kind, Outcome
from axon_nb.results.views import Judgment, Run, judgments_of
from axon_nb.runtime import folders, functions, launch
from axon_nb.runtime.admitted import are_sources
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.flow import python_types
from axon_nb.runtime.flow.modifiers import Modifiers
from axon_nb.runtime.flow.program import Program
from axon_nb.runtime.python.context import apart
from axon_nb.runtime.python.repeats import origins_in
from axon_nb.runtime.python.state import state_of, states_of_variables
from axon_nb.runtime.python.top_level import Kept
from axon_nb.runtime.record import made
from axon_nb.runtime.record.admit import Settled
from axon_nb.runtime.record.job import CannotRedo, Redo, pins
from axon_nb.runtime.record.recorder import Prior
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import Origin, sources_in
from axon_nb.storage.rows import RunRow
from axon_nb.values import codec
from axon_nb.values.traced import INSUFFICIENT, Traced
from axon_nb.values.types import PythonTypes


def program_of(ledger: Ledger, run: RunRow) -> Program:
    return program_from(ledger.text(run.program or ""))


def program_from(text: str) -> Program:
    return _parsed(text, python_types.recorded(text))


@lru_cache(maxsize=32)
def _parsed(text: str, python: PythonTypes) -> Program:
    items = (dataclasses.replace(item, path=RECORDED) for item in parse(text).items)
    return Program({item.name: item for item in items if not isinstance(item, ast.Import | ast.Run)}, python)


def consent(effects: bool | Collection[str]) -> Callable[[str], bool]:
    names = [effects] if isinstance(effects, str) else effects
    return lambda tool: names if isinstance(names, bool) else tool in names


def prior_of(ledger: Ledger, run: RunRow) -> Prior:
    prior = Prior(pins=pins(ledger, [run.id]), recalled=run.options.get("recalled"))
    nodes = [node for node in ledger.nodes(run.id) if node.judgment and node.status != Outcome.ERROR]
    ledger.judgments(judgments_of(nodes))
    for node in nodes:
        if node.reply:
            asked = ledger.reply(node.reply).asked
            prior.replies[node.slot + asked] = prior.replies[asked] = node.reply
        elif (question := node.detail.get("question")) and node.detail.get("replayable", True):
            row = ledger.judgment(node.judgment or "")
            if row.outcome == Outcome.COMPLETED and row.kind == Kind.COMPUTED:
                prior.tools[node.slot + question] = prior.tools[question] = row.id
    return prior


def successor(ledger: Ledger, judgment: str, latest: Callable[[str], str]) -> str | None:
    """The judgment that stands in this one's place, given where each run has gone."""
    state = ledger.state
    subjects = state.verdicts.with_subjects(judgment)
    places = [(run, id) for id in subjects for run in ledger.graph.runs[id] if state.counted(run)]
    if not places:
        return judgment
    run, id = next((pair for pair in reversed(places) if pair[0] in state.active), places[-1])
    now = latest(run)
    if now in state.retired:
        return None
    if now == run:
        return state.verdicts.latest(judgment)
    if ledger.runs[run].result == id:
        found = ledger.runs[now].result
    else:
        slot = ledger.judgment(id).slot
        found = next((node.judgment for node in ledger.nodes(now) if node.slot == slot), None)
    return found and state.verdicts.latest(found)


class NeedsItsCell(AxonError):
    """Only running the user's own code can make a run again."""


def again(
    engine: Engine, redo: Redo, *, model: Model | None = None, replace: Mapping[str, Evidence] | None = None
) -> Run:
    if (
        redo.revision
        and engine.ledger.state.made
        and (said := made.outdated(engine.ledger, _subjects(engine, redo.of)))
    ):
        raise NeedsItsCell(said)
    try:
        with apart():  # an agentic function may have asked for it
            return _again(engine, redo, model, replace)
    except CannotRedo as why:
        raise NeedsItsCell(f"{why} {_advice(redo.of)}") from None


def _subjects(engine: Engine, run: RunRow) -> list[str]:
    ledger = engine.ledger
    names = sources_under(ledger.standing, judgments_of(ledger.nodes(run.id)))
    return [*made.subjects_of(run), *(made.subject_of(name, ledger.state.versions[name]) for name in names)]


def _advice(run: RunRow) -> str:
    site = run.options.get("site")
    return f"Run its cell again, after those that it draws on ({site})." if site else "Run its cell again."


def _again(engine: Engine, redo: Redo, model: Model | None, replace: Mapping[str, Evidence] | None) -> Run:
    ledger, run = engine.ledger, redo.of
    if run.kind in ("sentence", "draft") and engine.reports:
        return engine.reports.again(redo, model, replace or {})
    if run.kind not in ("flow", "function"):
        raise AxonError("It was recorded by another framework. Run it there again.")
    model = model or engine.resources.model_of(run.model, run.options["identity"])
    function, kept, states = engine.python.kept.get(run.key) or Kept(None, {}, {})
    if run.options.get("aliased"):
        raise CannotRedo("Its arguments hold one list or mapping twice, and it may change them.")
    if redo.revision and (gone := (ledger.state.withdrawn.keys() & run.options.get("cut", ())) - {*(replace or ())}):
        raise CannotRedo(f"Python picked {min(gone)!r}, which is withdrawn, by its position. Another may now be there.")
    if redo.revision and run.options.get("wrote"):
        raise CannotRedo("It gave a result to other code, or wrote one to a file, where it might find that again.")
    text = ledger.unpiece(run.arguments)

    def followed(id: str) -> Judgment | Settled:
        found = redo.follow(id)
        note = f"{ledger.judgment(id).step} is no longer made"
        return engine.reader.judgment(found) if found else Settled(Traced(None, missing=INSUFFICIENT, note=note))

    if not redo.overrides and (listed := folders.now_given(ledger, run)):
        anew = {name: [ledger.evidence(source) for source in sources] for name, sources in listed.items()}
        text = redo.arguments = codec.encode(codec.decode(text, ledger.evidence, engine.reader.judgment) | anew)
        redo.key = run.key
    values = codec.decode(text, ledger.evidence, followed)
    if replace:
        stored = _replaced(codec.decode(text, ledger.evidence, engine.reader.judgment), replace)
        if codec.encode(stored) != text:
            values, redo.arguments, redo.key = _replaced(values, replace), codec.encode(stored), None
    for name, value in values.items():
        if lost := next((leaf for leaf in codec.leaves(value) if isinstance(leaf, codec.Opaque)), None):
            if name not in kept:
                raise AxonError(f"Its argument {name} held {lost}, which could not be stored. {_advice(run)}")
            if state_of(kept[name]) != states[name]:
                raise CannotRedo(f"Its argument `{name}` is an object that has been changed since the call began.")
            values[name] = kept[name]
    # What Python made of a source that is now replaced cannot be made again from the other.
    # A list of sources that Python only picked is another matter: there the other takes its place.
    origins: dict[str, Origin] = {
        key: {**origin, "listed": []} if are_sources(values.get(key)) else origin
        for key, origin in run.options.get("origins", {}).items()
    }
    read = {name for origin in origins_in({**run.options, "origins": origins}) for name in sources_in(origin)}
    if used := sorted(read.intersection(replace or ())):
        raise CannotRedo(f"Python made one of its arguments from {used[0]!r}, which is to be replaced.")
    if run.kind == "flow":
        modifiers = Modifiers(**run.options["modifiers"])
        program = program_of(ledger, run)
        return launch.run_flow(
            engine, run.flow, list(values.items()), modifiers, model=model, start=launch.as_redo(redo), program=program
        )
    function = (
        function or functions.by_address.get(run.options["function"]) or engine.resources.require(run.flow, again=True)
    )
    if redo.revision:
        _require_a_fresh_start(run, function)
    return launch.run_function(engine, function, values, model=model, start=launch.as_redo(redo))


def _require_a_fresh_start(run: RunRow, function: functions.Function) -> None:
    """Run again, it must find what it found the first time."""
    now = states_of_variables(function.body)
    for name, state in run.options.get("variables", {}).items():
        if now.get(name, state) != state:
            raise CannotRedo(f"It reads the variable `{name.partition('.')[2]}`, which has changed since.")


def _replaced(value: Any, replace: Mapping[str, Evidence]) -> Any:
    if isinstance(value, Evidence):
        return replace.get(value.name, value)
    if type(value) is dict:
        return {key: _replaced(item, replace) for key, item in value.items()}
    if type(value) not in (list, tuple):
        return value
    # A replacement that the list already holds is not put into it twice.
    present = {item.name for item in value if isinstance(item, Evidence)}
    return type(value)(
        _replaced(item, replace)
        for item in value
        if not (isinstance(item, Evidence) and item.name in replace and replace[item.name].name in present)
    )
