"""The what-if and the search, answered by the kernel. js/lineage.js gives the same answers in the browser."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence

from axon_nb.lineage import explain
from axon_nb.lineage.graph import JUNCTION
from axon_nb.records import Status, shorten
from axon_nb.results.reasons import reason
from axon_nb.review.what_if import estimate
from axon_nb.widgets import protocol
from axon_nb.widgets.collapse import summary
from axon_nb.widgets.outline import Outline
from axon_nb.widgets.publications import reached

LISTED = 30  # flagged judgments that the overview names
FOUND = 200  # rows of the table


def brief(outline: Outline, ids: Sequence[str]) -> list[protocol.Brief]:
    """Judgments as the table and the overview list them."""
    found: list[protocol.Brief] = []
    for row in outline.ledger.judgments(ids):
        label = outline.reader.judgment(row.id).label
        found.append({"id": row.id, "label": label, "text": summary(outline, row.id), "kind": row.kind})
        # A label names a turn over evidence, but not one over plain values, and a list would show many alike.
        turn = next((item for item in outline.homes[row.id].ancestors() if item.kind == "turn"), None)
        if turn and outline.text and not label.endswith("]"):
            found[-1]["turn"] = shorten(turn.name, 40)
    return found


class Preview:
    def __init__(self, outline: Outline, off: Sequence[str]) -> None:
        self.off = off
        self._outline, standing = outline, outline.standing
        self._sources = [name for name in off if name in standing.state.versions]
        self._judgments = [id for id in off if id not in self._sources and id in standing.graph]
        self._reach = standing.reach(self._sources, self._judgments) if off else standing.now
        self._already = standing.now.flagged

    def mark(self, id: str, *, explained: bool = True) -> protocol.Mark:
        """Its status as previewed, and what else there is to say of it."""
        outline, standing, reach = self._outline, self._outline.standing, self._reach
        if not standing.live(id):
            return {"status": Status.SUPERSEDED}
        if id in reach.flagged:
            rank = explain.rank(standing, reach, id, self._sources)
            mark: protocol.Mark = {"status": Status.NEEDS_REVIEW, "rank": rank, "fresh": id not in self._already}
            if explained and outline.text:
                mark["reason"] = reason(outline.reader, standing, reach, id, self._sources, self._judgments)
            return mark
        if id in reach.upheld:
            return {"status": Status.CURRENT, "upheld": True}
        return {"status": Status.CURRENT, "untracked": True} if id in standing.untracked else {"status": Status.CURRENT}

    def _here(self, ids: Iterable[str]) -> list[str]:
        places = self._outline.places
        return [id for id in ids if id in places]

    def glance(self, rows: Sequence[protocol.Row]) -> protocol.Preview:
        """The colours and the counts. They need nothing from the disk, so a large session gets them first."""
        outline, reach = self._outline, self._reach
        places = sorted([place for place in map(outline.places.get, reach.flagged) if place is not None])
        already = len(self._here(self._already))
        untracked = self._here(outline.standing.untracked - reach.upheld)
        return {
            "counts": {
                "total": outline.live - already,
                "flagged": len(places) - already,
                "upheld": len(self._here(reach.upheld)),
                "untracked": sum(id not in reach.flagged for id in untracked),
                "already": already,
            },
            "marks": {
                row["judgment"]: self.mark(row["judgment"], explained=False) for row in rows if "judgment" in row
            },
            "tallies": {
                row["id"]: count
                for row in rows
                if row.get("group") and (count := bisect_left(places, row["last"]) - bisect_left(places, row["first"]))
            },
            "listed": [],
            "elsewhere": 0,
            "publications": [],
        }

    def of(self, rows: Sequence[protocol.Row], wanted: Collection[str] = ()) -> protocol.Preview:
        """All of it, with reasons for the first that are flagged and for the `wanted` judgments."""
        outline, found = self._outline, self.glance(rows)
        fresh = [vertex for vertex in self._reach.flagged if vertex not in self._already]
        calls, bounded = estimate(outline.reader, outline.standing, filter(outline.homes.__contains__, fresh))
        listed = self._here([*fresh, *filter(self._already.__contains__, self._reach.flagged)])[:LISTED]
        found["counts"] |= {"calls": calls, "bounded": bounded}
        found["marks"] |= {id: self.mark(id) for id in (*listed, *self._here(wanted))}
        return {**found, **self.beyond(), "listed": brief(outline, listed)}

    def beyond(self) -> protocol.Beyond:
        """What it reaches outside the graph: judgments of other runs, and reports."""
        fresh = {id for id in self._reach.flagged if id[0] != JUNCTION and id not in self._already}
        elsewhere = len(fresh) - len(self._here(fresh))
        return {"elsewhere": elsewhere, "publications": reached(self._outline, fresh, self._sources)}

    def search(self, query: str, status: str, rows: Sequence[protocol.Row]) -> protocol.Found:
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
            "rows": [row["id"] for row in rows if bisect_left(places, row["last"]) > bisect_left(places, _start(row))],
        }


def _start(row: protocol.Row) -> int:
    """Of the judgments that a row stands for. An open group stands for its own alone."""
    if not row.get("open"):
        return row["first"]
    return row["last"] - 1 if "judgment" in row else row["last"]


def resting(outline: Outline, names: Iterable[str], seconds: float = 0.03) -> dict[str, int]:
    """How many judgments rest on each source: as many as fit the time, so that a switch never waits long."""
    found, deadline = {}, time.perf_counter() + seconds
    for name in names:
        found[name] = sum(id in outline.places for id in explain.resting_on(outline.standing, name))
        if time.perf_counter() > deadline:
            break
    return found
