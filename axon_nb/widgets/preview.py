"""The what-if and the search, answered by the kernel. js/lineage.js gives the same answers in the browser."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from axon_nb.lineage import explain
from axon_nb.lineage.graph import JUNCTION
from axon_nb.lineage.standing import Standing
from axon_nb.records import Edge, Role, Status, shorten
from axon_nb.results.reasons import reason
from axon_nb.results.views import is_forked
from axon_nb.review.due import estimate
from axon_nb.widgets import protocol
from axon_nb.widgets.collapse import summary
from axon_nb.widgets.outline import Item, Outline
from axon_nb.widgets.publications import reached

LISTED = 30  # flagged judgments that each of the overview's lists names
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


def _resting_on(
    standing: Standing, sources: Sequence[str], judgments: Sequence[str] = (), upheld: Collection[str] = ()
) -> dict[str, str]:
    """All that rests on these, whether it is flagged already or not, except by way of the `upheld`."""
    seeds = [seed for name in sources for seed in standing.hits(name, off=True)]
    for judgment in judgments:
        via = (vertex for vertex, role, _ in standing.graph.dependents[judgment] if role == Role.VIA)
        elements = [vertex for vertex in via if Edge(judgment, Role.VIA) in standing.edges(vertex)]
        seeds += [(vertex, judgment) for vertex in (judgment, *elements)]
    return standing.walk(seeds, upheld)


class Preview:
    def __init__(self, outline: Outline, off: Sequence[str]) -> None:
        self.off = off
        self._outline, standing = outline, outline.standing
        self._sources = [name for name in off if name in standing.state.versions]
        self._judgments = [id for id in off if id not in self._sources and id in standing.graph]
        self._reach = standing.reach(self._sources, self._judgments) if off else standing.now
        self._already = standing.now.flagged

    @cached_property
    def _again(self) -> set[str]:
        """What is flagged already, and also rests on what is switched off."""
        if not (self._already and self.off):
            return set()
        resting = _resting_on(self._outline.standing, self._sources, self._judgments, self._reach.grounded)
        return resting.keys() & self._already.keys()

    def mark(self, id: str, *, explained: bool = True) -> protocol.Mark:
        """Its status as previewed, and what else there is to say of it."""
        outline, standing, reach = self._outline, self._outline.standing, self._reach
        if not standing.live(id):
            return {"status": Status.FORKED if is_forked(outline.ledger, id) else Status.SUPERSEDED}
        if id in reach.flagged:
            rank = explain.rank(standing, reach, id, self._sources)
            mark: protocol.Mark = {
                "status": Status.NEEDS_REVIEW,
                "rank": rank,
                "fresh": id not in self._already,
                "again": id in self._again,
            }
            if explained and outline.text:
                mark["reason"] = reason(outline.reader, standing, reach, id, self._sources, self._judgments)
            return mark
        if id in reach.upheld:
            return {"status": Status.CURRENT, "upheld": True}
        return {"status": Status.CURRENT, "untracked": True} if id in standing.untracked else {"status": Status.CURRENT}

    def flagged(self) -> list[str]:
        return [id for id in self._reach.flagged if id[0] != JUNCTION]

    def _here(self, ids: Iterable[str]) -> list[str]:
        covers = self._outline.covers
        return [id for id in ids if id[0] != JUNCTION and covers(id)]

    def _only_speaks(self, verdict: Item) -> bool:
        """A confirmation is no further judgment to count, unless it is in doubt itself."""
        return self._outline.standing.live(verdict.id) and verdict.id not in self._reach.flagged

    def glance(self, rows: Sequence[protocol.Row]) -> protocol.Preview:
        """The colours and the counts. They need nothing from the disk, so a large session gets them first."""
        outline, reach = self._outline, self._reach
        places = sorted([place for place in map(outline.places.get, reach.flagged) if place is not None])
        already = sum(id in outline.places for id in self._already)
        untracked = self._here(outline.standing.untracked - reach.upheld)
        drawn = (row.get("judgment") or row.get("shares") for row in rows)

        def tally(row: protocol.Row) -> int:
            shared = sum(outline.judgments[place] in reach.flagged for place in row.get("shared", ()))
            return bisect_left(places, row["last"]) - bisect_left(places, row["first"]) + shared

        return {
            "counts": {
                "total": outline.live - already - sum(map(self._only_speaks, outline.verdicts)),
                "flagged": len(places) - already,
                "upheld": len(self._here(reach.upheld)),
                "untracked": sum(id not in reach.flagged for id in untracked),
                "already": already,
                "again": len(self._here(self._again)),
            },
            "marks": {id: self.mark(id, explained=False) for id in drawn if id},
            "tallies": {row["id"]: count for row in rows if row.get("group") and (count := tally(row))},
            "listed": [],
            "elsewhere": 0,
            "publications": [],
        }

    def of(self, rows: Sequence[protocol.Row], wanted: Collection[str] = ()) -> protocol.Preview:
        """All of it, with reasons for the first that are flagged and for the `wanted` judgments."""
        outline, found = self._outline, self.glance(rows)
        fresh = [vertex for vertex in self._reach.flagged if vertex not in self._already]
        calls, bounded = estimate(outline.ledger, outline.standing, filter(outline.covers, fresh))
        pending, sure = estimate(outline.ledger, outline.standing, filter(outline.covers, self._already))
        old = self._here(filter(self._already.__contains__, self._reach.flagged))
        listed = [*self._here(fresh), *(id for id in old if id in self._again)][:LISTED]
        listed += [id for id in old if id not in self._again][:LISTED]
        listed = [id for id in listed if id in outline.places]
        found["counts"] |= {"calls": calls, "bounded": bounded, "pending": pending, "pendingBounded": sure}
        found["marks"] |= {id: self.mark(id) for id in (*listed, *wanted) if id in outline.ledger.graph}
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
                if status
                == ("needs_review" if id in flagged else "current" if standing.live(id) else self.mark(id)["status"])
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


def descendants(outline: Outline, source: str, rows: Sequence[protocol.Row]) -> dict[str, int]:
    """How many of the judgments that rest on a source each row stands for, if any."""
    places = sorted(outline.places[id] for id in _resting_on(outline.standing, [source]) if id in outline.places)
    counts = {row["id"]: bisect_left(places, row["last"]) - bisect_left(places, _start(row)) for row in rows}
    return {id: count for id, count in counts.items() if count}


def resting(outline: Outline, names: Iterable[str], seconds: float = 0.03) -> dict[str, int]:
    """How many judgments rest on each source, whatever their status.

    It answers for as many sources as fit the time, so that a switch never waits long.
    """
    found, deadline = {}, time.perf_counter() + seconds
    for name in names:
        found[name] = sum(id in outline.places for id in _resting_on(outline.standing, [name]))
        if time.perf_counter() > deadline:
            break
    return found
