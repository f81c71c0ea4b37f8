"""What a span may have seen of the spans before it."""

from __future__ import annotations

from axon_nb.records import Edge
from axon_nb.runtime.record.recorder import Recorder
from axon_nb.values.traced import ASSUMED, Edges

FEW = 5  # more edges than this become one junction, so that they grow linearly in a long trace


class Lane:
    """What has happened so far, as far as the spans in it can know."""

    def __init__(self, recorder: Recorder, edges: Edges) -> None:
        self._recorder, self._edges = recorder, edges
        self._seen: set[Edge] = set()
        self._fresh: set[Edge] = set()
        self._without: dict[str, Lane] = {}  # by mark: the same, less what the spans with that mark have made
        self._followers: set[Lane] = set()
        self._leader: Lane | None = None

    def add(self, edges: Edges, mark: int | str | None = None) -> None:
        """`mark` is that of the span which made them."""
        self._fresh |= edges - self._seen
        self._seen |= edges
        for lane in (*self._followers, *(lane for other, lane in self._without.items() if other != mark)):
            lane.add(edges)

    def edges(self) -> Edges:
        if self._fresh:
            self._edges = self._recorder.junction(self._edges | self._fresh, ASSUMED, least=FEW)
            self._fresh = set()
        return self._edges

    def independent(self, mark: str) -> Lane:
        """The lane of a marked span. Until it is closed, it hears all that spans without that mark make."""
        if mark not in self._without:
            self._without[mark] = Lane(self._recorder, self.edges())
        leader = self._without[mark]
        lane = Lane(self._recorder, leader.edges())
        lane._leader = leader
        leader._followers.add(lane)
        return lane

    def close(self) -> None:
        if self._leader:
            self._leader._followers.discard(self)
