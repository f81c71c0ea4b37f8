"""Which documents a grid is over now."""

from __future__ import annotations

import os
from typing import NamedTuple

from axon_nb.errors import AxonError
from axon_nb.evidence.intake import survey
from axon_nb.grids.definition import Definition
from axon_nb.records import shorten
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.sources import Sources, load_quietly


class Documents(NamedTuple):
    names: list[str]  # without those that are withdrawn
    problems: list[str]
    unread: frozenset[str] = frozenset()  # their files are new or changed, and not yet in the store


def follow(engine: Engine, definition: Definition) -> Documents:
    """Read what is new or changed in the grid's folders."""
    names, problems = list(definition.sources), []
    if definition.paths:
        loaded = load_quietly(Sources(engine), [engine.ledger.home / path for path in definition.paths])
        names, problems = [*names, *(evidence.name for evidence in loaded)], _local(engine, loaded.problems)
    return Documents(_standing(engine, names), problems)


def look(engine: Engine, definition: Definition) -> Documents:
    """The same, but nothing is recorded."""
    ledger = engine.ledger
    ledger.sync()
    files, problems = survey(ledger, [ledger.home / path for path in definition.paths])
    if definition.paths and not files:
        raise AxonError("\n".join(problems))
    names = _standing(engine, [*definition.sources, *(file.name for file in files)])
    return Documents(names, _local(engine, problems), frozenset(file.name for file in files if file.state != "same"))


def drift(engine: Engine, definition: Definition) -> list[str]:
    """A sentence on how the folder differs from what the grid was made of, if it does."""
    listed = engine.ledger.state.grid_rows.get(definition.name)
    if not (definition.paths and listed):
        return []
    try:
        now = look(engine, definition)
    except AxonError as error:
        return [f"Its documents cannot be checked. {error}"]
    rows, withdrawn = set(listed.data["rows"]), engine.ledger.state.withdrawn
    # A file that could not be read is never in the store, and is among the grid's problems already.
    unreadable = {name for name in now.unread - rows if any(name in problem for problem in listed.data["problems"])}
    differences = {
        "changed": rows & now.unread,
        "new": set(now.names) - rows - unreadable,
        "gone": rows - set(now.names) - withdrawn.keys(),
    }
    said = [f"{word}: {shorten(', '.join(sorted(names)), 80)}" for word, names in differences.items() if names]
    return [f"Its folder differs since the last update ({'; '.join(said)})."] if said else []


def _local(engine: Engine, problems: list[str]) -> list[str]:
    """They go into exports, where this machine's folders have no place."""
    home = engine.ledger.home
    return [problem.replace(f"{home}{os.sep}", "") for problem in problems] if home.name else problems


def _standing(engine: Engine, names: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name not in engine.ledger.state.withdrawn]
