"""Which documents a grid is over now."""

from __future__ import annotations

from typing import NamedTuple

from axon_nb.errors import AxonError
from axon_nb.evidence import expand, read_file
from axon_nb.grids.definition import Definition
from axon_nb.records import digest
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
        names, problems = [*names, *(evidence.name for evidence in loaded)], loaded.problems
    return Documents(_standing(engine, names), problems)


def look(engine: Engine, definition: Definition) -> Documents:
    """The same, but nothing is recorded."""
    ledger = engine.ledger
    ledger.sync()
    files, problems = expand([ledger.home / path for path in definition.paths])
    if definition.paths and not files:
        raise AxonError("\n".join(problems))
    unread = {
        name
        for name, path in files
        if name not in ledger.state.versions
        or ledger.sources[name, ledger.state.versions[name]].text != digest(read_file(path).text)
    }
    names = _standing(engine, [*definition.sources, *(name for name, _ in files)])
    return Documents(names, problems, frozenset(unread))


def _standing(engine: Engine, names: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name not in engine.ledger.state.withdrawn]
