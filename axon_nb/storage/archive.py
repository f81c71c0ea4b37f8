"""The graph as it was on disk at opening, in arrays: a million judgments load in the time of one query."""

from typing import Any

import numpy as np

from axon_nb.lineage.graph import Dependent
from axon_nb.records import Edge, Role
from axon_nb.storage.database import Connection

ROLES = [role.value for role in Role]


class Grouped:
    """Rows of integers, found by their key."""

    def __init__(self, keys: Any, size: int, *columns: Any) -> None:
        self._rows = np.column_stack(columns).astype(np.int32)[np.argsort(keys, kind="stable")]
        self._starts = np.concatenate(([0], np.cumsum(np.bincount(keys, minlength=size))))

    def __getitem__(self, key: int | None) -> list[list[int]]:
        if key is None:
            return []
        rows: list[list[int]] = self._rows[self._starts[key] : self._starts[key + 1]].tolist()
        return rows


class ArrayArchive:
    def __init__(self, db: Connection) -> None:
        db.execute("""
            CREATE OR REPLACE TEMP TABLE numbered AS
            SELECT id, (row_number() OVER () - 1)::INTEGER AS n FROM log.judgments
        """)
        self._names: list[str] = db.execute("SELECT id FROM numbered").fetchnumpy()["id"].tolist()
        self.ids = dict(zip(self._names, range(len(self._names)), strict=True))

        # Sources, and judgments that were pruned, are numbered after the judgments.
        edges = db.execute(
            """
            SELECT a.n AS vertex, coalesce(b.n, -1) AS target, CASE WHEN b.n IS NULL THEN e[1] END AS other,
                list_position(?, e[2])::INTEGER - 1 AS role, e[3]::INTEGER AS version
            FROM (SELECT id, unnest(edges) AS e FROM log.judgments) j
            JOIN numbered a USING (id) LEFT JOIN numbered b ON b.id = e[1]
            """,
            [ROLES],
        ).fetchnumpy()
        self._others: dict[str, int] = {}
        vertex, target = np.asarray(edges["vertex"]), np.array(edges["target"])
        outside, first = target < 0, len(self._names)
        target[outside] = [
            self._others.setdefault(name, first + len(self._others)) for name in np.asarray(edges["other"])[outside]
        ]
        self._names += self._others
        size = len(self._names)
        order = np.argsort(vertex, kind="stable")  # a join's order is arbitrary; ours is oldest first
        vertex, target, role, version = (
            np.asarray(c)[order] for c in (vertex, target, edges["role"], edges["version"])
        )
        self._grounds = Grouped(vertex, size, target, role, version)
        self._dependents = Grouped(target, size, vertex, role, version)

        runs = db.execute("SELECT id FROM log.runs GROUP BY id ORDER BY min(started), id").fetchall()
        self._run_ids = [run for (run,) in runs]
        placed = db.execute(
            """
            SELECT n, r FROM log.nodes JOIN numbered ON numbered.id = judgment
            JOIN (SELECT id AS run, (row_number() OVER (ORDER BY min(started), id) - 1)::INTEGER AS r
                  FROM log.runs GROUP BY id) USING (run)
            """
        ).fetchnumpy()
        self._runs = Grouped(np.asarray(placed["n"]), size, placed["r"])
        db.execute("DROP TABLE numbered")

    def grounds(self, vertex: str) -> list[Edge]:
        return [
            Edge(self._names[on], ROLES[role], version) for on, role, version in self._grounds[self.ids.get(vertex)]
        ]

    def dependents(self, on: str) -> list[Dependent]:
        rows = self._dependents[self.ids.get(on, self._others.get(on))]
        return [(self._names[vertex], ROLES[role], version) for vertex, role, version in rows]

    def runs(self, vertex: str) -> list[str]:
        return [self._run_ids[run] for (run,) in sorted(self._runs[self.ids.get(vertex)])]
