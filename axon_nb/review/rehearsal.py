"""A rehearsal: the repair that a withdrawal would call for, made while nothing is withdrawn."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from axon_nb.display import plural
from axon_nb.errors import AxonError
from axon_nb.lineage.events import Event
from axon_nb.results.views import Judgment
from axon_nb.review import verdicts
from axon_nb.review.compare import Change, between
from axon_nb.review.redo import successor
from axon_nb.review.repair import Revision, Skipped
from axon_nb.runtime.engine import Engine


class Rehearsal(Revision):
    """It calls no tool with effects. It can be applied once what it supposes has come true, and not before."""

    def __init__(
        self, engine: Engine, sources: Sequence[str], judgments: Sequence[str] = (), only: Collection[str] | None = None
    ) -> None:
        """It supposes that the sources are withdrawn and the judgments rejected. `only` limits it to these runs."""
        self.sources, self.judgments = sources, judgments
        super().__init__(engine, only=only, replace={}, effects=False, model=None)

    def _supposed(self) -> list[Event]:
        """What has not yet come true."""
        ledger = self._ledger
        ledger.sync()
        return [
            *(ledger.event("withdrawn", name) for name in self.sources if name not in ledger.state.withdrawn),
            *(
                verdicts.rejection(self._engine.reader, id)
                for id in self.judgments
                if id not in ledger.standing.rejected
            ),
        ]

    def _build(self) -> None:
        with self._ledger.supposing(self._supposed()):
            super()._build()

    def _require_unchanged(self) -> None:
        with self._ledger.supposing(self._supposed()):
            super()._require_unchanged()

    def mark_insufficient(self, target: Change | Judgment | str, reason: str = "") -> Revision:
        with self._ledger.supposing(self._supposed()):
            return super().mark_insufficient(target, reason)

    def apply(self) -> Revision:
        with self._ledger.exclusive():
            if self.state == "pending" and self._supposed():
                step = "Reject" if self.judgments and not self.sources else "Withdraw"
                raise AxonError(f"This is a rehearsal. {step} {self._off()} first, and then it can be applied.")
            return super().apply()

    def halted(self) -> list[Change]:
        """The steps that were redone in runs which then stopped, as at a tool with effects. They cannot be applied."""
        stopped = {run.id for run in self.skipped}
        found = []
        for run in list(self._ledger.runs.values()):
            if run.revision == self.id and (old := run.options["redoes"]) in stopped:
                changes, kept = between(self._engine.reader, old, run.id)
                found += [change for change in changes if change.new]
                found += [Change(judgment, judgment) for judgment in kept]
        return found

    def change_of(self, judgment: Judgment) -> Change:
        """What would stand in a judgment's place. Raises `Skipped` if the rehearsal did not get that far."""
        try:
            with self._ledger.supposing(self._supposed()):
                new = successor(self._ledger, judgment.id, self._latest)
        except Skipped:
            if found := next((change for change in self.halted() if change.old == judgment), None):
                return found
            raise Skipped(next(iter(self.skipped.values()))) from None
        return Change(judgment, self._engine.reader.judgment(new) if new else None)

    def _off(self) -> str:
        return ", ".join([*self.sources, *(self._engine.reader.judgment(id).label for id in self.judgments)])

    def _lines(self) -> Sequence[str]:
        if self.state != "pending":
            return super()._lines()
        heading = f"Rehearsal without {self._off()}:" if self._off() else "Rehearsal:"
        if self.outdated:
            heading = f"Out of date, since the evidence or the judgments have changed. {heading}"
        calls = f"{plural(self.model_calls, 'model call')} made"
        if not self.runs:
            return [f"{heading} no run was redone to its end; {calls}.", *(super()._lines() if self.skipped else ())]
        same = sum(change.kind == "same value" for change in self.changes)
        counts = f"{len(self.changes) - same} changed, {same} came out the same, {len(self.kept)} kept"
        return [f"{heading} {counts}; {calls}. No status has changed.", *super()._lines()[1:]]
