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
from axon_nb.grids.definition import Definition
from axon_nb.publish.screen import barred
from axon_nb.records import shorten
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.launch import row_key
from axon_nb.runtime.sources import Sources, load_rows
from axon_nb.storage.ledger import Ledger


class Documents(NamedTuple):
    names: list[str]  # as the record has them, without those that are withdrawn
    problems: list[str]
    files: Sequence[File] = ()  # those that differ from what the store has

    @property
    def unread(self) -> dict[str, File]:
        """Their files are new or changed."""
        return {file.name: file for file in self.files if file.state != "same"}


def follow(engine: Engine, definition: Definition) -> Documents:
    """Read what is new or changed among the grid's files."""
    ledger = engine.ledger
    loaded = load_rows(Sources(engine), _patterns(ledger, definition), definition.sources)
    return _documents(ledger, definition, [evidence.name for evidence in loaded], loaded.problems)


def look(engine: Engine, definition: Definition) -> Documents:
    """The same, but nothing is recorded."""
    ledger = engine.ledger
    ledger.sync()
    found = intake.survey(ledger, _patterns(ledger, definition)) if definition.paths else intake.Survey([])
    files = [file for file in found.files if file.state != "purged"]
    documents = _documents(ledger, definition, [file.name for file in files], found.problems)
    if any(tracking.file_of(ledger, name) for name in definition.sources):
        files += intake.due(ledger, set(definition.sources)).files
    listed = set(documents.names)
    other = [f for f in files if f.name in listed and (f.state != "same" or f.real != tracking.file_of(ledger, f.name))]
    return documents._replace(files=other)


def _patterns(ledger: Ledger, definition: Definition) -> list[Path]:
    return [ledger.home / path for path in definition.paths]


def _documents(ledger: Ledger, definition: Definition, found: list[str], problems: Sequence[str]) -> Documents:
    if definition.paths and not found and not _is_emptied(ledger, definition):
        raise AxonError("\n".join(problems) or f"No document is left in {', '.join(definition.paths)}.")
    refused = {name: why for name in definition.sources if (why := barred(ledger, name))}
    problems = [*problems, *(f"{why} It has no row until a screening allows it." for why in refused.values())]
    if ledger.home.name:  # they go into exports, where this machine's folders have no place
        problems = [problem.replace(f"{ledger.home}{os.sep}", "") for problem in problems]
    names = (str(name) for name in dict.fromkeys([*definition.sources, *found]) if name not in refused)
    return Documents([name for name in names if name not in ledger.state.withdrawn], list(problems))


def _is_emptied(ledger: Ledger, definition: Definition) -> bool:
    """Whether its folders are the ones it had, and are there. One that is missing may be a slip, or another disk's."""
    stored = ledger.state.grids.get(definition.name)
    if not stored or Definition.of(stored).paths != definition.paths:
        return False
    rests = (paths.split_pattern(pattern)[1] for pattern in _patterns(ledger, definition))
    return all(not rest or glob.has_magic(rest[0]) for rest in rests)


def drift(engine: Engine, definition: Definition) -> list[str]:
    """A sentence on how its files differ from what the grid was made of, if they do."""
    ledger, shown = engine.ledger, engine.ledger.state.names.shown
    if not (listed := ledger.state.grid_rows.get(definition.name)):
        return []
    try:
        now = look(engine, definition)
    except AxonError as error:
        return [f"Its documents cannot be checked. {error}"]
    rows, unread = set(listed.data["rows"]), now.unread
    # A file that could not be read is never in the store, and is among the grid's problems already.
    unreadable = {
        name for name in unread.keys() - rows if any(unread[name].path.name in said for said in listed.data["problems"])
    }
    called = {file.name: file.shown for file in now.files if file.shown}
    gone = {name for name in definition.sources if name in rows and tracking.is_gone(ledger, name)}
    gone -= {file.name for file in now.files}
    differences = {
        "changed": map(shown, rows & unread.keys()),
        "renamed": (f"{shown(name)} to {new}" for name, new in called.items() if name in rows),
        "new": (called.get(name) or shown(name) for name in set(now.names) - rows - unreadable),
        "gone": map(shown, (gone | (rows - set(now.names))) - ledger.state.withdrawn.keys()),
    }
    said = [f"{word}: {shorten(text, 80)}" for word, names in differences.items() if (text := ", ".join(sorted(names)))]
    subject = "folder differs" if definition.paths else "documents differ"
    return [f"Its {subject} since the last update ({'; '.join(said)})."] if said else []


def withdrawn(ledger: Ledger, definition: Definition) -> list[str]:
    """The sources that would have a row if they were restored."""
    found = []
    for name in ledger.state.withdrawn:
        if copies.is_purged(ledger, name):
            continue
        original = ledger.state.copy_of.get(name, name)
        had_row = any(row_key(definition.name, one) in ledger.runs_by_key for one in (name, original))
        if name in definition.sources or (definition.paths and had_row and not tracking.is_gone(ledger, name)):
            found.append(name)
    return found
