"""The what-if and the search, answered by the kernel. js/lineage.js gives the same answers in the browser."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence

from axon_nb.lineage import explain
from axon_nb.lineage.graph import JUNCTION
from axon_nb.records import Status
from axon_nb.review.impact import estimate, reason
from axon_nb.widgets.folding import Data, summary
from axon_nb.widgets.outline import Outline
from axon_nb.widgets.publications import reached

LISTED = 30  # flagged judgments that the overview names
FOUND = 200  # rows of the table


def brief(outline: Outline, ids: Sequence[str]) -> list[Data]:
    """Judgments as the table and the overview list them."""
    return [
        {
            "id": row.id,
            "label": outline.engine.judgment(row.id)._label,
            "text": summary(outline, row.id),
            "kind": row.kind,
        }
        for row in outline.ledger.judgments(ids)
    ]


class Preview:
    def __init__(self, outline: Outline, off: Iterable[str]) -> None:
        self._outline, standing = outline, outline.standing
        self._sources = [name for name in off if name in standing.state.versions]
        self._judgments = [id for id in off if id not in self._sources and id in standing.graph]
        self._reach = standing.reach(self._sources, self._judgments) if off else standing.now
        self._already = standing.now.flagged

    def mark(self, id: str, *, explained: bool = True) -> Data:
        """Its status as previewed, and what else there is to say of it."""
        outline, standing, reach = self._outline, self._outline.standing, self._reach
        if not standing.live(id):
            return {"status": Status.SUPERSEDED}
        if id in reach.flagged:
            rank = explain.rank(standing, reach, id, self._sources)
            mark: Data = {"status": Status.NEEDS_REVIEW, "rank": rank, "fresh": id not in self._already}
            if explained and outline.text:
                mark["reason"] = reason(outline.engine, standing, reach, id, self._sources, self._judgments)
            return mark
        standing_on = "upheld" if id in reach.upheld else "untracked" if id in standing.untracked else None
        return {"status": Status.CURRENT, **({standing_on: True} if standing_on else {})}

    def _here(self, ids: Iterable[str]) -> list[str]:
        homes = self._outline.homes
        return [id for id in ids if id in homes and id[0] != JUNCTION]

    def of(self, rows: Sequence[Data], wanted: Collection[str] = ()) -> Data:
        """The marks of the rows in sight and of the `wanted` judgments, with the totals."""
        outline, standing, reach = self._outline, self._outline.standing, self._reach
        flagged = self._here(reach.flagged)
        fresh = [id for id in flagged if id not in self._already]
        upheld = [id for id in self._here(reach.upheld) if id not in self._already]
        untracked = [
            id
            for id in self._here(standing.untracked - reach.upheld)
            if id not in reach.flagged and id not in self._already
        ]
        calls, bounded = estimate(
            outline.engine, standing, (v for v in reach.flagged if v in outline.homes and v not in self._already)
        )
        already = len(self._here(self._already))
        listed = (fresh + [id for id in flagged if id in self._already])[:LISTED]
        explained = {*listed, *self._here(wanted)}
        marked = [row["judgment"] for row in rows if "judgment" in row] + sorted(explained)
        places = sorted(outline.homes[id].last - 1 for id in flagged)
        return {
            "counts": {
                "total": outline.live - already,
                "flagged": len(fresh),
                "upheld": len(upheld),
                "untracked": len(untracked),
                "already": already,
                "calls": calls,
                "bounded": bounded,
            },
            "marks": {id: self.mark(id, explained=id in explained) for id in marked},
            "tallies": {
                row["id"]: count
                for row in rows
                if row.get("group") and (count := bisect_left(places, row["last"]) - bisect_left(places, row["first"]))
            },
            "listed": brief(outline, listed),
            **self.beyond(),
        }

    def beyond(self) -> Data:
        """What it reaches outside the graph: judgments of other runs, and reports."""
        fresh = {id for id in self._reach.flagged if id[0] != JUNCTION and id not in self._already}
        return {
            "elsewhere": len(fresh) - len(self._here(fresh)),
            "publications": reached(self._outline, fresh, self._sources),
        }

    def search(self, query: str, status: str, rows: Sequence[Data]) -> Data:
        """The judgments that match, and the rows in sight that hold any."""
        outline, standing, ids = self._outline, self._outline.standing, self._outline.judgments
        places: Iterable[int] = range(len(ids))
        if status:
            flagged = self._reach.flagged
            places = [
                place
                for place, id in enumerate(ids)
                if status == ("needs_review" if id in flagged else "current" if standing.live(id) else "superseded")
            ]
        if query := query.strip().lower():
            places = [place for place in places if query in outline.haystack[place]]
        places = list(places)
        found = brief(outline, [ids[place] for place in places[:FOUND]])
        return {
            "total": len(places),
            "found": [{**each, "mark": self.mark(each["id"])} for each in found],
            "rows": [
                row["id"]
                for row in rows
                if bisect_left(places, row["last"])
                > bisect_left(places, row["last"] - ("judgment" in row) if row.get("open") else row["first"])
            ],
        }


def resting(outline: Outline, names: Iterable[str], seconds: float = 0.03) -> dict[str, int]:
    """How many judgments rest on each source: as many as fit the time, so that a switch never waits long."""
    found, deadline = {}, time.perf_counter() + seconds
    for name in names:
        found[name] = sum(id in outline.homes for id in explain.resting_on(outline.standing, name))
        if time.perf_counter() > deadline:
            break
    return found
