"""Events that are supposed and not recorded, so that a repair can be rehearsed."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING

from axon_nb.lineage.events import Event
from axon_nb.lineage.standing import Standing
from axon_nb.lineage.state import State

if TYPE_CHECKING:
    from axon_nb.storage.ledger import Ledger


class Supposition:
    """A ledger's state and statuses, had these events followed all that it records."""

    def __init__(self, ledger: Ledger, events: Sequence[Event]) -> None:
        self.ledger, self.events = ledger, events
        self.over = False  # a thread that began under it may outlive it
        self._state: tuple[int, State] | None = None
        self._standing: tuple[int, Standing] | None = None

    @property
    def state(self) -> State:
        recorded = len(self.ledger.events)
        if self._state is None or self._state[0] != recorded:
            self._state = recorded, State([*self.ledger.history(), *self.events])
        return self._state[1]

    @property
    def standing(self) -> Standing:
        ledger, stamp = self.ledger, self.ledger.stamp
        if self._standing is None or self._standing[0] != stamp:
            self._standing = stamp, Standing(ledger.graph, self.state, tuple(ledger.imported), ledger.recorded.today)
        return self._standing[1]


# Only the code that rehearses sees it. Other threads, such as the explorer's, go on seeing the record.
supposed: ContextVar[Supposition | None] = ContextVar("supposed", default=None)
