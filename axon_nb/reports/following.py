"""Which sources a report is over now, and which sentences a new or amended one bears on. No model is asked."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from axon_nb import files
from axon_nb.errors import ModelError
from axon_nb.evidence import intake, tracking
from axon_nb.publish.screen import barred
from axon_nb.records import SOURCE, Passage, shorten, text_of
from axon_nb.reports.definition import Definition, stored
from axon_nb.reports.recording import NewQuestion, replay
from axon_nb.reports.search import Sources
from axon_nb.reports.snapshot import Line, Snapshot
from axon_nb.runtime import folders
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.record.identity import likeness
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import Row
from axon_nb.values.traced import cite

BEARS = "a new or changed source may bear on this sentence"


def listed(ledger: Ledger, name: str) -> list[str]:
    """Its sources as of its last search, with those that are withdrawn."""
    event = ledger.state.reports.searched.get(name)
    return list(event.data["rows"]) if event else []


def covered(ledger: Ledger, definition: Definition) -> list[str]:
    """The sources in the store that it is over. Its own file is none of them."""
    names = list(ledger.state.versions) if definition.sources is None else list(definition.sources)
    if definition.paths:
        # A folder that is not there may be a disk that is not there.
        names += folders.members(ledger, definition.paths) or listed(ledger, definition.name)
    own = ledger.home / definition.file if definition.file else None
    names = [name for name in dict.fromkeys(map(str, names)) if not (own and tracking.file_of(ledger, name) == own)]
    return [name for name in names if name in ledger.state.withdrawn or not barred(ledger, name)]


def sources_of(engine: Engine, names: Sequence[str]) -> Sources:
    ledger, withdrawn = engine.ledger, engine.ledger.state.withdrawn
    ledger.fetch_sources(names)
    return Sources(
        engine.resources.finder,
        [ledger.evidence(name) for name in names if name not in withdrawn],
        [ledger.evidence(name) for name in names if name in withdrawn],
    )


def _changed_at(ledger: Ledger, name: str) -> int:
    state = ledger.state
    return max(ledger.sources[name, state.versions[name]].time, state.touched.get(name, 0))


def _searched_at(ledger: Ledger, name: str) -> int:
    event = ledger.state.reports.searched.get(name)
    return event.data["order"] if event else 0


def hear(engine: Engine, changed: Iterable[str]) -> None:
    """These sources were just read or restored."""
    ledger = engine.ledger
    latest = max((_changed_at(ledger, name) for name in changed), default=0) if ledger.state.reports.searched else 0
    for name in list(ledger.state.reports.searched):
        if latest > _searched_at(ledger, name):
            with suppress(ModelError):  # Find's model is not to be had. The report then says that it is behind.
                search(engine, name)


def search(engine: Engine, name: str) -> None:
    """Flag each sentence whose check would now ask something new, and move the others on to the latest versions."""
    ledger = engine.ledger
    began, names = ledger.now(), covered(ledger, stored(ledger, name))
    is_new_list = name not in ledger.state.reports.searched or set(names) != set(listed(ledger, name))
    latest = began if is_new_list else max((_changed_at(ledger, source) for source in names), default=0)
    if latest <= _searched_at(ledger, name):
        return
    now, state, rows = Snapshot(engine.reader, name), ledger.state, list[Row]()
    sources = sources_of(engine, names)
    for line in now.lines:
        if not (line.checked and line.is_checked) or line.posed.claim.exempt or line.posed.is_opinion:
            continue
        run = line.checked.run
        if run.started < latest and run.id not in state.outgrown and not run.error:
            rows += _reconsidered(ledger, sources, line)
    with ledger.exclusive():
        ledger.append([*rows, ledger.event("searched", name, rows=names, order=began)])


def _reconsidered(ledger: Ledger, sources: Sources, line: Line) -> list[Row]:
    checked, state = line.checked, ledger.state
    assert checked
    row, run = checked.row, checked.run
    own = [one for one in checked.citations if one.how == "cited"]
    values = [value.judgment for value in line.posed.values.values()]
    if any(one.evidence.name in state.withdrawn for one in own) or not ledger.standing.stale.flagged.keys().isdisjoint(
        values
    ):
        return []  # it is flagged, and a restoration brings it here again
    if any(value.lack for value in line.posed.values.values()):
        return []
    try:
        found = replay(ledger, sources, line.posed, checked.detail.get("answers", {}), run.model)
    except NewQuestion:
        found = None
    passages = [*found.passages, *found.agreeing] if found else []
    if not found or found.support != checked.detail.get("support") or _words(passages) != _words(own):
        return [ledger.event("outgrown", run.id, BEARS, given={}, judgments=[row.id])]
    cites = [*(cite(passage, "cited") for passage in passages), *row.citations[len(own) :]]
    if cites == list(row.citations):
        return []
    versions = {SOURCE + passage.evidence.name: passage.evidence.version for passage in passages}
    edges = sorted(
        {edge._replace(version=versions.get(edge.on, edge.version)) for edge in ledger.standing.edges(row.id)}
    )
    alias = likeness(row._replace(edges=edges, citations=cites), ledger.value(row))
    return [ledger.event("regrounded", row.id, edges=edges, alias=alias, slot=row.slot, citations=cites)]


def _words(passages: Sequence[Passage]) -> list[tuple[str, str]]:
    return [(passage.evidence.name, text_of(passage)) for passage in passages]


def behind(ledger: Ledger, definition: Definition) -> list[str]:
    """Sentences on how its file and its sources differ from what was checked."""
    state, said = ledger.state, []
    if definition.file and tracking.fingerprint(path := ledger.home / definition.file) != definition.read:
        said.append(
            f"Its file {path.name} {'has changed' if os.path.exists(path) else 'is gone'} since the last update."
        )
    names, searched = listed(ledger, definition.name), _searched_at(ledger, definition.name)
    standing = [name for name in covered(ledger, definition) if name not in state.withdrawn]
    other = {
        *tracking.drift(ledger, names),
        *(n for n in standing if n not in names or _changed_at(ledger, n) > searched),
    }
    called = list(map(state.names.shown, other))
    if definition.paths:
        own = ledger.home / definition.file
        found = intake.survey(ledger, [ledger.home / path for path in definition.paths]).files
        unreadable = " ".join(definition.problems)
        called += [f.path.name for f in found if f.state == "new" and f.real != own and f.path.name not in unreadable]
    if called:
        said.append(
            f"Sources are new, changed or gone since the last update: {shorten(', '.join(sorted(called)), 200)}."
        )
    return said


def moved(ledger: Ledger, definition: Definition) -> str:
    """Where its file is. One that is gone is looked for beside where it was, by its content."""
    path = ledger.home / definition.file
    if not os.path.exists(path) and os.path.isdir(path.parent):
        for other in sorted(path.parent.glob(f"*{path.suffix}")):
            if tracking.fingerprint(other) == definition.read and files.not_ours(ledger, other, definition.read):
                return tracking.stored_path(ledger, other)
    return definition.file
