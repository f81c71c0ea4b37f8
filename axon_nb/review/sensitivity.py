"""What one judgment would be without each of the sources under it."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from typing import Any

from axon_nb.display import PLAIN, Table, plural
from axon_nb.errors import AxonError, StoreError
from axon_nb.records import Outcome, Status
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Judgment, summary_of
from axon_nb.results.why import Why
from axon_nb.review.due import estimate
from axon_nb.review.rehearsal import Rehearsal
from axon_nb.runtime.engine import Engine
from axon_nb.storage.ledger import Ledger

CAVEAT = "One source was left out at a time, under the recorded model. That is no proof of cause."


@dataclass(frozen=True, repr=False)
class Without:
    """A judgment without one source."""

    source: str
    changed: bool | None  # None if it could not be worked out, and `note` then says why
    judgment: Judgment | None = None  # None also if its step would not be taken
    note: str = ""

    @property
    def value(self) -> Any:
        """None if it would have none."""
        return self.judgment.value if self.judgment and self.judgment.outcome == Outcome.COMPLETED else None

    def summary(self, width: int = 80) -> str:
        if self.judgment:
            return summary_of(self.judgment, width)
        return "(not made)" if self.changed else "(unknown)"

    def __repr__(self) -> str:
        return f"<Without {self.source}: {self.summary()}{' (changed)' if self.changed else ''}>"


class Plan:
    """The rehearsals that it takes, and their cost. Making it asks nothing."""

    def __init__(self, reader: StoreReader, id: str) -> None:
        ledger, self.judgment = reader.ledger, reader.judgment(id)
        if (status := self.judgment.status) != Status.CURRENT:
            advice = "Repair it first" if status == Status.NEEDS_REVIEW else "Use the judgment that took its place"
            raise AxonError(f"{self.judgment.label} is not current, so there is nothing to compare with. {advice}.")
        self.runs = _runs_under(ledger, id)
        standing = ledger.standing
        names = {source.name for source in Why(reader, id).sources} - ledger.state.withdrawn.keys()
        self.sources = sorted(names)
        self.reaching: set[str] = set()  # the sources that would flag it; the others need no rehearsal
        self.model_calls, self.bounded = 0, True
        for name in self.sources:
            flagged = standing.reach([name]).flagged
            if id in flagged:
                self.reaching.add(name)
                redone = [vertex for vertex in flagged if not self.runs.isdisjoint(ledger.graph.runs[vertex])]
                calls, bounded = estimate(ledger, standing, redone)
                self.model_calls += calls
                self.bounded &= bounded

    def __str__(self) -> str:
        calls = f"{'at most' if self.bounded else 'about'} {plural(self.model_calls, 'model call')}"
        return f"{plural(len(self.sources), 'source')} under {self.judgment.label}: {calls}."


def _runs_under(ledger: Ledger, judgment: str) -> set[str]:
    """The run that made it, and the runs whose judgments that one was given."""
    state, runs = ledger.state, set[str]()
    queue = [judgment]
    for id in queue:
        made = [run for each in state.verdicts.with_subjects(id) for run in ledger.graph.runs[each]]
        active = [run for run in made if run in state.active]
        if active and runs.isdisjoint(active):
            runs.add(active[-1])
            queue += [used for node in ledger.nodes(active[-1]) for used in node.uses]
    return runs


class Sensitivity(list[Without]):
    """The sources under a judgment: first those that change it, and among equals those that it cites."""

    def __init__(self, engine: Engine, plan: Plan) -> None:
        self._engine, self.judgment = engine, plan.judgment
        self._runs, self._changes = plan.runs, engine.ledger.state.changes
        self.model_calls = 0
        rows = [
            self._without(name) if name in plan.reaching else Without(name, False, self.judgment)
            for name in plan.sources
        ]
        cited = {citation.evidence.name for citation in self.judgment.citations}
        super().__init__(
            sorted(rows, key=lambda row: ([True, None, False].index(row.changed), row.source not in cited))
        )

    def _without(self, source: str) -> Without:
        try:
            rehearsal = Rehearsal(self._engine, [source], only=self._runs)
            self.model_calls += rehearsal.model_calls
            change = rehearsal.change_of(self.judgment)
        except StoreError:
            raise
        except Exception as error:  # one source that a function cannot do without must not hide the others
            return Without(source, None, note=str(error) or repr(error))
        return Without(source, change.kind != "same value", change.new)

    @property
    def holds(self) -> bool:
        """Whether the evidence, the verdicts and the runs are still those that it was measured under."""
        state = self._engine.ledger.state
        return state.changes == self._changes and state.active.issuperset(self._runs)

    def _headline(self) -> str:
        changing = f"{sum(row.changed is True for row in self)} of {plural(len(self), 'source')} would change it"
        calls = f"{plural(self.model_calls, 'model call')} made"
        line = f"{self.judgment.label} is {summary_of(self.judgment)}. {changing}; {calls}."
        return line if self.holds else f"Out of date, since the evidence or the judgments have changed. {line}"

    def _table(self) -> Table:
        words = {True: "changed", False: "the same"}
        rows = [(row.source, row.summary(), row.note if row.changed is None else words[row.changed]) for row in self]
        return Table(("without", "value", ""), rows)

    def __repr__(self) -> str:
        return "\n".join([self._headline(), repr(self._table()), CAVEAT])

    def _repr_html_(self) -> str:
        return f"<p {PLAIN}>{escape(self._headline())}</p>{self._table()._repr_html_()}<small>{CAVEAT}</small>"
