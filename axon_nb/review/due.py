"""Which runs are stale, and how many model calls it takes to redo them. Repairs, previews and rows all ask here."""

from collections.abc import Iterable
from typing import NamedTuple

from axon_nb.display import plural
from axon_nb.lineage.standing import Standing
from axon_nb.records import Kind
from axon_nb.storage.ledger import Ledger


class Estimate(NamedTuple):
    calls: int  # retries aside
    bounded: bool  # False if Python or a loop could make more

    def __str__(self) -> str:
        return f"{'at most' if self.bounded else 'about'} {plural(self.calls, 'model call')}"

    @staticmethod
    def total(parts: Iterable["Estimate"]) -> "Estimate":
        parts = list(parts)
        return Estimate(sum(part.calls for part in parts), all(part.bounded for part in parts))


def estimate(ledger: Ledger, standing: Standing, vertices: Iterable[str]) -> Estimate:
    """For redoing these judgments and junctions."""
    rows = ledger.judgments([vertex for vertex in vertices if standing.placed(vertex)])
    return Estimate.total(Estimate(max(row.calls, 0), row.calls >= 0) for row in rows)


class Due:
    """As of the moment it is made. What only a person can mend, such as a second look, makes no run stale."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._standing = ledger, ledger.standing
        self.flagged = self._standing.stale.flagged
        self.stale = self._runs_of(self.flagged)

    @property
    def corrected(self) -> set[str]:
        """The runs that still hold an answer which a person has replaced. Only a reader of the run itself sees it."""
        return self._runs_of(self._standing.state.verdicts.corrected)

    def _runs_of(self, vertices: Iterable[str]) -> set[str]:
        state, runs = self._standing.state, self._ledger.graph.runs
        made = (run for vertex in vertices for id in state.verdicts.with_subjects(vertex) for run in runs[id])
        return state.active.intersection(made)

    def calls(self, run: str, also: Iterable[str] = ()) -> Estimate:
        """For redoing what is flagged in one run, and `also` these judgments of it."""
        ids = [node.judgment for node in self._ledger.nodes(run) if node.judgment in self.flagged]
        rows = self._ledger.judgments(list(dict.fromkeys([*ids, *also])))
        return estimate(self._ledger, self._standing, (row.id for row in rows if row.kind != Kind.HUMAN))
