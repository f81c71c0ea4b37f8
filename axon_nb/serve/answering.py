"""One request as a run, and what becomes of its answer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from axon_nb.evidence import tracking
from axon_nb.language import syntax as ast
from axon_nb.lineage.explain import sources_under
from axon_nb.lineage.graph import is_junction
from axon_nb.records import Outcome, Status, shorten
from axon_nb.results.views import Run, reader_of, value_of
from axon_nb.runtime import launch
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.flow.modifiers import Modifiers
from axon_nb.values import codec

Place = tuple[str | int, ...]


class Citation(BaseModel):
    source: str
    version: int
    page: int | None
    start: int
    end: int
    quote: str
    how: str


class Reply(BaseModel):
    value: Any
    outcome: Outcome
    judgment: str
    citations: list[Citation]
    status: Status
    warnings: list[str]  # such as that a file has changed on disk


class Standing(BaseModel):
    judgment: str
    status: Status
    latest: str | None  # the result of the run that has taken its run's place, if it was a run's result


class NoSuchSource(Exception):
    def __init__(self, place: Place, name: Any) -> None:
        super().__init__(f"No source is called {shorten(str(name))!r}.")
        self.place = place


def run(engine: Engine, flow: ast.Flow, given: Mapping[str, Any]) -> Run:
    """The run is on the disk when this returns."""
    engine.ledger.sync()
    values = {
        parameter.name: _with_sources(engine, given[parameter.name], parameter.type, (parameter.name,))
        for parameter in flow.parameters
        if parameter.name in given
    }
    done = launch.run_flow(engine, flow.name, list(values.items()), Modifiers())
    engine.ledger.append([], durable=True)
    return done


def _with_sources(engine: Engine, value: Any, type: ast.TypeRef, place: Place) -> Any:
    """A `Document` is the name of a source in the store: never a path, and never text to use in its place."""
    declared = engine.definitions.by_name.get(type.name)
    if isinstance(declared, ast.TypeDef) and isinstance(value, dict):
        fields = [field for field in declared.fields if field.name in value]
        return {one.name: _with_sources(engine, value[one.name], one.type, (*place, one.name)) for one in fields}
    if type.name == "List" and type.argument and isinstance(value, list):
        return [_with_sources(engine, item, type.argument, (*place, at)) for at, item in enumerate(value)]
    if type.name != "Document" or value is None:
        return value
    if not (source := engine.ledger.state.names.find(value)):
        raise NoSuchSource(place, value)
    return engine.ledger.evidence(source)


def reply_of(done: Run) -> Reply:
    result = done.result
    assert result is not None  # a run without one has raised
    ledger = reader_of(result).ledger
    citations = [
        Citation(
            source=cited.evidence.present_name,
            version=cited.evidence.version,
            page=cited.page,
            start=cited.start,
            end=cited.end,
            quote=codec.plain(cited),
            how=cited.how,
        )
        for cited in result.citations
    ]
    value = None if result.outcome == Outcome.UNDETERMINED else codec.plain(value_of(result))
    status = tracking.standing_of(ledger, [result.id]).status(result.id)
    # The run's other warnings are for whoever wrote the flow, and may name what a caller is not to see.
    warnings = list(tracking.run_warnings(ledger, sources_under(ledger.standing, [result.id])))
    return Reply(
        value=value, outcome=done.status, judgment=result.id, citations=citations, status=status, warnings=warnings
    )


def standing_of(engine: Engine, id: str) -> Standing | None:
    """It takes a whole id and gives no value, so a caller learns nothing of others' answers."""
    ledger = engine.ledger
    ledger.sync()
    with ledger.lock:
        if id not in ledger.graph or is_junction(id):
            return None
        answered = [run for run in ledger.graph.runs[id] if ledger.runs[run].result == id and ledger.state.counted(run)]
        latest = ledger.runs[ledger.state.latest_run(answered[-1])].result if answered else None
        return Standing(judgment=id, status=tracking.standing_of(ledger, [id]).status(id), latest=latest)
