"""The shape of the record: what depends on what, and which runs made it. It only ever grows."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from axon_nb.records import SOURCE, Edge, Role

# A vertex is a judgment, or a junction: a bundle of edges that many judgments share, so that "depends on
# everything so far" costs one edge a step.
JUNCTION = "~"
UNKNOWN = "?"  # stands for text whose origin we could not trace


def is_junction(vertex: str) -> bool:
    return vertex[0] == JUNCTION


def is_source(vertex: str) -> bool:
    return vertex[0] == SOURCE


def is_judgment(vertex: str) -> bool:
    return vertex[0] not in (JUNCTION, SOURCE, UNKNOWN)


# These edges may change when a judgment is made again, and the judgment keeps its id.
SOFT = frozenset({Role.RANGE.value, Role.VIA.value})

Dependent = tuple[str, str, int]  # the depending vertex, then the edge's role and version
T = TypeVar("T")


class Archive(Protocol):
    """The part of a graph that was on disk when the store opened."""

    ids: dict[str, int]

    def grounds(self, vertex: str) -> list[Edge]: ...
    def dependents(self, on: str) -> list[Dependent]: ...
    def runs(self, vertex: str) -> list[str]: ...


class Lists(dict[str, list[T]]):
    """Lists by key, each filled from the archive when first asked for."""

    def __init__(self, fill: Callable[[str], list[T]] | None) -> None:
        self._fill = fill

    def __missing__(self, key: str) -> list[T]:
        found = self[key] = self._fill(key) if self._fill else []
        return found


class Graph:
    def __init__(self, archive: Archive | None = None) -> None:
        self._archived = archive.ids if archive else {}
        self._added: dict[str, None] = {}
        self.grounds: Lists[Edge] = Lists(archive.grounds if archive else None)
        self.dependents: Lists[Dependent] = Lists(archive.dependents if archive else None)
        self.runs: Lists[str] = Lists(archive.runs if archive else None)

    def __contains__(self, vertex: str) -> bool:
        return vertex in self._added or vertex in self._archived

    def __len__(self) -> int:
        return len(self._archived) + len(self._added)

    def vertices(self) -> list[str]:
        """Oldest first."""
        return [*self._archived, *self._added]

    def add(self, vertex: str, edges: Sequence[Edge]) -> None:
        self._added[vertex] = None
        self.grounds[vertex] = edges if isinstance(edges, list) else list(edges)  # nobody changes a row's list
        self.runs.setdefault(vertex, [])  # no need to ask the archive
        self.link(vertex, edges)

    def link(self, vertex: str, edges: Iterable[Edge]) -> None:
        for on, role, version in edges:
            self.dependents[on].append((vertex, role, version))

    def place(self, vertex: str, run: str) -> None:
        runs = self.runs[vertex]
        if not runs or runs[-1] != run:
            runs.append(run)
