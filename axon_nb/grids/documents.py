"""Which documents a grid is over now."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from axon_nb.errors import AxonError
from axon_nb.evidence import copies, intake, paths, tracking
from axon_nb.evidence.identity import File
from axon_nb.grids import groups
from axon_nb.grids.definition import Definition
from axon_nb.grids.groups import Members
from axon_nb.lineage.events import EventData
from axon_nb.publish.screen import barred
from axon_nb.records import shorten
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.launch import row_key
from axon_nb.runtime.sources import Sources, load_rows
from axon_nb.storage.ledger import Ledger


class Documents(NamedTuple):
    names: list[str]  # the rows, as the record has them, without those that are withdrawn
    problems: list[str]
    files: Sequence[File] = ()  # those that differ from what the store has
    members: Members = {}  # noqa: RUF012  of rows of several files: their sources, the withdrawn ones too
    labels: dict[str, str] = {}  # noqa: RUF012  what those rows are called

    @property
    def unread(self) -> dict[str, File]:
        """Their files are new or changed."""
        return {file.name: file for file in self.files if file.state != "same"}

    def sources_of(self, row: str) -> Sequence[str]:
        return self.members.get(row) or (row,)

    @property
    def sources(self) -> set[str]:
        return {name for row in self.names for name in self.sources_of(row)}


def listed(ledger: Ledger, grid: str) -> Documents:
    """As of its last update."""
    if not (event := ledger.state.grid_rows.get(grid)):
        return Documents([], [])
    data = event.data
    return Documents(data["rows"], data["problems"], (), data.get("members", {}), data.get("labels", {}))


def record(ledger: Ledger, grid: str, documents: Documents) -> None:
    if grid not in ledger.state.grid_rows or listed(ledger, grid) != documents:
        data = EventData(rows=documents.names, problems=documents.problems)
        if documents.members:
            data |= {"members": documents.members, "labels": documents.labels}
        ledger.append([ledger.event("rows", grid, **data)])


def follow(engine: Engine, definition: Definition, *, replace: bool = False) -> Documents:
    """Read what is new or changed among the grid's files, and with `replace` also what was purged."""
    ledger = engine.ledger
    loaded = load_rows(Sources(engine), _patterns(ledger, definition), _named(definition), definition.encoding, replace)
    found = {one.name: tracking.file_of(ledger, one.name) if definition.is_grouped else None for one in loaded}
    return _documents(ledger, definition, found, loaded.problems)


def look(ledger: Ledger, definition: Definition) -> Documents:
    """The same, but nothing is recorded."""
    ledger.sync()
    patterns = _patterns(ledger, definition)
    found = intake.survey(ledger, patterns, definition.encoding) if patterns else intake.Survey([])
    files = [file for file in found.files if file.state != "purged"]
    documents = _documents(ledger, definition, {file.name: file.real for file in files}, found.problems)
    if any(tracking.file_of(ledger, name) for name in _named(definition)):
        files += intake.due(ledger, set(_named(definition))).files
    used = {*documents.sources, *definition.given_sources} - ledger.state.withdrawn.keys()
    other = [f for f in files if f.name in used and (f.state != "same" or f.real != tracking.file_of(ledger, f.name))]
    return documents._replace(files=other)


def _patterns(ledger: Ledger, definition: Definition) -> list[Path]:
    return [ledger.home / path for path in definition.paths]


def _named(definition: Definition) -> list[str]:
    return [*definition.sources, *definition.given_sources]


def _documents(ledger: Ledger, definition: Definition, found: groups.Files, problems: Sequence[str]) -> Documents:
    if definition.paths and not found and not _is_emptied(ledger, definition):
        raise AxonError("\n".join(problems) or f"No document is left in {', '.join(definition.paths)}.")
    if why := next(filter(None, (barred(ledger, name) for name in definition.given_sources)), None):
        raise AxonError(f"{why} Screen it again, or withdraw it.")
    refused = {name: why for name in definition.sources if (why := barred(ledger, name))}
    problems = [*problems, *(f"{why} It has no row until a screening allows it." for why in refused.values())]
    if ledger.home.name:  # they go into exports, where this machine's folders have no place
        problems = [problem.replace(f"{ledger.home}{os.sep}", "") for problem in problems]
    # A playbook may lie among the contracts, and is none of them.
    left_out, withdrawn = {*refused, *definition.given_sources}, ledger.state.withdrawn
    names = [str(name) for name in dict.fromkeys([*definition.sources, *found]) if name not in left_out]
    if not definition.is_grouped:
        return Documents([name for name in names if name not in withdrawn], list(problems))
    files = {name: found.get(name) or tracking.file_of(ledger, name) for name in names}
    by_label = groups.by_label(ledger, definition, files)
    keys = groups.keys(ledger, definition.name, by_label)
    members = {keys[label]: sources for label, sources in by_label.items()}
    rows = [key for key, sources in members.items() if not all(name in withdrawn for name in sources)]
    return Documents(rows, list(problems), (), members, {key: label for label, key in keys.items()})


def _is_emptied(ledger: Ledger, definition: Definition) -> bool:
    """Whether its folders are the ones it had, and are there. One that is missing may be a slip, or another disk's."""
    stored = ledger.state.grids.get(definition.name)
    if not stored or Definition.of(stored).paths != definition.paths:
        return False
    rests = (paths.split_pattern(pattern)[1] for pattern in _patterns(ledger, definition))
    return all(not rest or glob.has_magic(rest[0]) for rest in rests)


def _is_as_listed(ledger: Ledger, definition: Definition) -> bool:
    """Whether its folders certainly hold its sources' files as they were read, and no other. That spares a survey."""
    state, folders = ledger.state, _patterns(ledger, definition)
    if definition.sources or definition.groups or not (folders and all(folder.is_dir() for folder in folders)):
        return False
    if definition.is_grouped and state.moved:  # another grid may have followed a file into another row
        return False
    own, given = listed(ledger, definition.name).sources, definition.given_sources
    read = tracking.as_read(ledger, [*own, *given, *state.withdrawn])
    if not all(name in read or (name in given and not tracking.file_of(ledger, name)) for name in (*own, *given)):
        return False
    there = {file for folder in folders for file in paths.names_in(folder)}
    return there.issuperset(read[name] for name in own) and there.issubset(read.values())


def drift(ledger: Ledger, definition: Definition) -> list[str]:
    """A sentence on how its files differ from what the grid was made of, if they do."""
    shown, then = ledger.state.names.shown, listed(ledger, definition.name)
    if definition.name not in ledger.state.grid_rows or _is_as_listed(ledger, definition):
        return []
    try:
        now = look(ledger, definition)
    except AxonError as error:
        return [f"Its documents cannot be checked. {error}"]
    rows, unread = {*then.sources, *definition.given_sources}, now.unread
    # A file that could not be read is never in the store, and is among the grid's problems already.
    unreadable = {
        name for name in unread.keys() - rows if any(unread[name].path.name in said for said in then.problems)
    }
    called = {file.name: file.shown for file in now.files if file.shown}
    gone = {name for name in _named(definition) if name in rows and tracking.is_gone(ledger, name)}
    gone -= {file.name for file in now.files}
    differences = {
        "changed": map(shown, rows & unread.keys()),
        "renamed": (f"{shown(name)} to {new}" for name, new in called.items() if name in rows),
        "new": (called.get(name) or shown(name) for name in now.sources - rows - unreadable),
        "gone": map(shown, (gone | (then.sources - now.sources)) - ledger.state.withdrawn.keys()),
        "moved": (
            shown(name)
            for row, names in now.members.items()
            for name in rows.intersection(names)
            if name not in then.sources_of(row) or now.labels[row] != then.labels.get(row)
        ),
    }
    said = [f"{word}: {shorten(text, 80)}" for word, names in differences.items() if (text := ", ".join(sorted(names)))]
    subject = "folder differs" if definition.paths else "documents differ"
    return [f"Its {subject} since the last update ({'; '.join(said)})."] if said else []


def joined(ledger: Ledger, definition: Definition) -> dict[str, str]:
    """The sources of the rows that have gained or lost a file since the last update, or have one that is unreadable."""
    if not definition.is_grouped or _is_as_listed(ledger, definition):
        return {}
    try:
        now = look(ledger, definition).members
    except AxonError:  # then their files are gone, which marks them anyway
        return {}
    then = listed(ledger, definition.name).members
    changed = (names for row, names in then.items() if set(now.get(row, ())) != set(names))
    return {name: "other files beside it than were read" for names in changed for name in names}


def withdrawn(ledger: Ledger, definition: Definition) -> list[str]:
    """The sources that would be in the grid if they were restored."""
    members = listed(ledger, definition.name).members.values()
    named, found = {*_named(definition), *(name for names in members for name in names)}, []
    for name in ledger.state.withdrawn:
        if copies.is_purged(ledger, name):
            continue
        original = ledger.state.copy_of.get(name, name)
        had_row = any(row_key(definition.name, one) in ledger.runs_by_key for one in (name, original))
        if name in named or (definition.paths and had_row and not tracking.is_gone(ledger, name)):
            found.append(name)
    return found
