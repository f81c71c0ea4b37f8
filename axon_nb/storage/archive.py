"""The graph as it was on disk at opening, in arrays: a million judgments load in the time of a few queries."""

from typing import Any

import numpy as np

from axon_nb.lineage.graph import Dependent
from axon_nb.records import Edge, Role
from axon_nb.storage.schema import Connection

ROLES = [role.value for role in Role]


def _grouped(keys: Any, size: int, *columns: Any) -> tuple[Any, ...]:
    """Where each key's rows start, then the columns sorted by key. Python indexes a memoryview faster than an array."""
    order = np.argsort(keys, kind="stable")
    starts = np.concatenate(([0], np.cumsum(np.bincount(keys, minlength=size))))
    return tuple(array.astype(np.int32).data for array in (starts, *(column[order] for column in columns)))


class ArrayArchive:
    def __init__(self, db: Connection) -> None:
        self._names: list[str] = db.execute("SELECT id FROM log.judgments").fetchnumpy()["id"].tolist()
        self.ids = dict(zip(self._names, range(len(self._names)), strict=True))
        self._others: dict[str, int] = {}  # sources, and judgments that are gone, numbered after the judgments
        # Judgments are numbered by their place in the table. Row ids are quicker, where they have no gaps.
        [(last,)] = db.execute("SELECT max(rowid) FROM log.judgments").fetchall()
        place = "rowid" if last + 1 == len(self._names) else "row_number() OVER (ORDER BY rowid) - 1"
        numbered = f"(SELECT id, edges, ({place})::INTEGER AS n FROM log.judgments)"
        self._load_edges(db, numbered)

        self._run_ids = [run for (run,) in db.execute("SELECT id FROM log.runs ORDER BY started, id").fetchall()]
        placed = db.execute(f"""
            SELECT n, r FROM log.nodes JOIN {numbered} j ON j.id = judgment
            JOIN (SELECT id AS run, (row_number() OVER (ORDER BY started, id) - 1)::INTEGER AS r FROM log.runs)
            USING (run)
        """).fetchnumpy()
        vertex, run = np.asarray(placed["n"]), np.asarray(placed["r"])
        order = np.argsort(run, kind="stable")
        self._runs = _grouped(vertex[order], len(self._names), run[order])

    def _load_edges(self, db: Connection, numbered: str) -> None:
        edges = db.execute(
            f"""
            SELECT a.n AS vertex, coalesce(b.n, -1) AS target, CASE WHEN b.n IS NULL THEN a.on END AS other,
                role, version
            FROM (
                SELECT n, e[1] AS on, list_position(?, e[2])::INTEGER - 1 AS role, e[3]::INTEGER AS version
                FROM (SELECT n, unnest(edges) AS e FROM {numbered})
            ) a LEFT JOIN {numbered} b ON b.id = a.on
            """,
            [ROLES],
        ).fetchnumpy()
        target = np.array(edges["target"])
        outside, first = target < 0, len(self._names)
        target[outside] = [
            self._others.setdefault(name, first + len(self._others)) for name in np.asarray(edges["other"])[outside]
        ]
        self._names += self._others
        order = np.argsort(edges["vertex"], kind="stable")  # a join's order is arbitrary; ours is oldest first
        vertex, target, role, version = (
            np.asarray(column)[order] for column in (edges["vertex"], target, edges["role"], edges["version"])
        )
        self._grounds = _grouped(vertex, len(self._names), target, role, version)
        self._dependents = _grouped(target, len(self._names), vertex, role, version)

    def grounds(self, vertex: str) -> list[Edge]:
        if (n := self.ids.get(vertex)) is None:
            return []
        starts, on, role, version = self._grounds
        names, new = self._names, tuple.__new__  # twice as quick as calling Edge
        return [new(Edge, (names[on[at]], ROLES[role[at]], version[at])) for at in range(starts[n], starts[n + 1])]

    # A preview calls the next two for every judgment that it reaches, and most have one row.

    def dependents(self, on: str) -> list[Dependent]:
        if (n := self.ids.get(on)) is None and (n := self._others.get(on)) is None:
            return []
        starts, vertex, role, version = self._dependents
        first, end = starts[n], starts[n + 1]
        if end - first == 1:
            return [(self._names[vertex[first]], ROLES[role[first]], version[first])]
        return [(self._names[vertex[at]], ROLES[role[at]], version[at]) for at in range(first, end)]

    def runs(self, vertex: str) -> list[str]:
        if (n := self.ids.get(vertex)) is None:
            return []
        starts, run = self._runs
        first, end = starts[n], starts[n + 1]
        if end - first == 1:
            return [self._run_ids[run[first]]]
        return [self._run_ids[number] for number in run[first:end]]
