"""The callers that wait for one long call, as `main` does for a loop over documents. They are searched only once."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from axon_nb.dataflow.matching import Feed
from axon_nb.dataflow.stack import Activation, Place
from axon_nb.dataflow.visits import Visit

MOST = 32  # searches that are kept for one call


def callers(place: Place | None) -> list[Place]:
    """Those that have not moved since the last recorded call, the innermost first."""
    found: list[Place] = []
    # A recorded function may run on a thread of its own, and then the code outside it does not wait.
    for one in place.chain() if place and place.context.around is None else ():
        # A generator expression moves while its function waits, and so does whoever began a thread.
        if one.stray or (one.site and one.site.lazy):
            found = []
        elif found or one.still:
            found.append(one)
    return found


def searched(places: Sequence[Place], visits: Sequence[Visit], search: Callable[[], Feed]) -> Feed:
    """What feeds these visits to the waiting callers. It stands until something is logged beside the running sites."""
    first = places[0]
    assert first.activation
    kept = first.activation.searches
    key = first.context, frozenset((places.index(visit.place), visit.term, *visit[2:]) for visit in visits)
    if key not in kept or kept[key][0] != Activation.last_aside:
        if len(kept) >= MOST:
            kept.clear()
        kept[key] = Activation.last_aside, search()
    return kept[key][1]
