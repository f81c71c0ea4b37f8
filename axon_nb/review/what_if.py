"""The what-if: which judgments would need review, and why. It stores nothing."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from html import escape
from typing import Any

from axon_nb.display import PLAIN, SHOWN, Table
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.evidence.copies import Copy, standing_copies
from axon_nb.lineage import explain
from axon_nb.lineage.graph import is_junction, is_source
from axon_nb.lineage.standing import Standing
from axon_nb.publish.paragraphs import Paragraph
from axon_nb.publish.prepare import PendingChange, reached
from axon_nb.records import Evidence, Rank
from axon_nb.results.names import UnknownName, find_source, judgment_id
from axon_nb.results.reasons import reason
from axon_nb.results.views import Judgment, Judgments, summary_of
from axon_nb.review.due import Estimate, estimate
from axon_nb.review.rehearsal import Rehearsal
from axon_nb.review.repair import Revision
from axon_nb.runtime.engine import Engine


class Flagged(Judgment):
    """A judgment that a what-if reaches."""

    __slots__ = ("_impact",)

    def __init__(self, impact: Impact, id: str) -> None:
        self._reader, self.id, self._then, self._impact = impact._reader, id, None, impact

    @property
    def rank(self) -> Rank:
        """It cited what is switched off, was shown it, or is downstream of a judgment that did."""
        return explain.rank(self._impact._standing, self._impact._reach, self.id, self._impact.sources)

    @property
    def path(self) -> list[Evidence | Judgment]:
        """A shortest chain from what is switched off to this judgment."""
        steps = explain.path(self._impact._reach, self.id)
        return [self._reader.ledger.evidence(s[1:]) if is_source(s) else self._reader.judgment(s) for s in steps]

    @property
    def reason(self) -> str:
        impact = self._impact
        standing = impact._afterwards if impact._withdrawn else impact._standing
        return reason(self._reader, standing, impact._reach, self.id, impact.sources, impact._judgments)


class Impact:
    """Each judgment that is current stands in exactly one of the four lists, as of the moment of asking."""

    def __init__(self, engine: Engine, off: Any) -> None:
        ledger = engine.ledger
        ledger.sync()
        self._engine, self._reader = engine, engine.reader
        self._withdrawn = 0  # when the sources were withdrawn, if it is no mere preview
        self.sources: list[str] = []
        self._judgments: list[str] = []
        for target in off if isinstance(off, Iterable) and not isinstance(off, str) else [off]:
            if name := find_source(ledger, target):
                self.sources.append(name)
            else:
                self._judgments.append(self._judgment(target))
        self.sources, self._judgments = list(dict.fromkeys(self.sources)), list(dict.fromkeys(self._judgments))
        with ledger.lock:
            self._asked, self._stamp, self._size = ledger.now(), ledger.stamp, len(ledger.graph)
            standing = ledger.standing
            self._already = standing.now.flagged
            self._reach = standing.reach(self.sources, self._judgments)
        self._new = [vertex for vertex in self._reach.flagged if vertex not in self._already]
        self.needs_review = Judgments([Flagged(self, id) for id in self._new if not is_junction(id)])

    def _judgment(self, target: Any) -> str:
        try:
            return judgment_id(self._reader, target.name if isinstance(target, Evidence) else target)
        except UnknownName as error:
            name = target.name if isinstance(target, Evidence) else str(getattr(target, "id", target))
            hint = did_you_mean(name, self._reader.ledger.state.versions) or error.hint
            raise AxonError(f"No source or judgment is called {name!r}.{hint}") from None

    @property
    def _standing(self) -> Standing:
        ledger = self._reader.ledger
        return ledger.standing if ledger.stamp == self._stamp else self._back_then

    @cached_property
    def _back_then(self) -> Standing:
        return self._reader.ledger.standing_at(self._asked)

    def came_true(self) -> None:
        """The sources have just been withdrawn."""
        self._withdrawn = self._reader.ledger.now()

    @cached_property
    def _afterwards(self) -> Standing:
        return self._reader.ledger.standing_at(self._withdrawn)

    def _list(self, ids: Iterable[str]) -> Judgments:
        flagged = self._reach.flagged
        return Judgments(
            Judgment(self._reader, id)
            for id in ids
            if not is_junction(id) and id not in flagged and id not in self._already
        )

    @cached_property
    def upheld(self) -> Judgments:
        """Reached, but standing on other grounds or on a judgment that does."""
        return self._list(sorted(self._reach.upheld))

    @cached_property
    def untracked(self) -> Judgments:
        """Made from text whose origin is unknown, so nothing can be promised of them."""
        return self._list(sorted(self._standing.untracked - self._reach.upheld))

    @cached_property
    def unaffected(self) -> Judgments:
        """A fresh run without what is switched off would ask these exactly the same question."""
        standing = self._standing
        aside = standing.untracked | self._reach.upheld
        return self._list(v for v in standing.graph.vertices()[: self._size] if v not in aside and standing.live(v))

    @cached_property
    def _published(self) -> tuple[list[Paragraph], list[PendingChange]]:
        return reached(self._reader, set(self._new), self.sources)

    @property
    def paragraphs(self) -> list[Paragraph]:
        """The published paragraphs, and the cells and sentences of exported files, that it reaches."""
        return self._published[0]

    @property
    def pending(self) -> list[PendingChange]:
        """The changes that it reaches which are prepared, and not yet committed."""
        return self._published[1]

    @cached_property
    def sentences(self) -> list[Any]:
        """The sentences that it reaches, in every report."""
        reports = self._engine.reports
        return reports.sentences(set(self._new)) if reports and self._engine.ledger.state.reports.definitions else []

    @cached_property
    def copies(self) -> list[Copy]:
        """The sources that still stand and hold all or most of one that is switched off. A repair can use them."""
        return standing_copies(self._reader.ledger, self.sources)

    def _reports(self) -> list[str]:
        lines = [f"⚠ {copy}" for copy in self.copies[:SHOWN]]
        lines += [f"Published: {paragraph}" for paragraph in self.paragraphs[:SHOWN]]
        return lines + [f"Pending: {str(change).splitlines()[0]}" for change in self.pending[:SHOWN]]

    @cached_property
    def _estimate(self) -> Estimate:
        return estimate(self._reader.ledger, self._standing, self._new)

    @property
    def model_calls(self) -> int:
        """What the repair would take at most, retries aside. Where `bounded` is false, it is only an estimate."""
        return self._estimate.calls

    @property
    def bounded(self) -> bool:
        """False if a Python function, an early exit or a list that a model makes could lead to more calls."""
        return self._estimate.bounded

    def rehearse(self) -> Revision:
        """Make the repair that would follow, to see which values really change.

        No status changes and no tool with effects is called. Its replies are kept, so the repair asks nothing again.
        """
        return Rehearsal(self._engine, self.sources, self._judgments)

    def rehearsal_cost(self) -> str:
        """A rehearsal also redoes what needs review already."""
        return str(estimate(self._reader.ledger, self._standing, self._reach.flagged))

    def _headline(self) -> str:
        flagged, stand = len(self.needs_review), len(self.unaffected) + len(self.upheld)
        off = (
            ", ".join(
                [
                    *map(self._reader.ledger.state.names.shown, self.sources),
                    *(self._reader.judgment(id).label for id in self._judgments),
                ]
            )
            or "nothing"
        )
        parts = [f"{flagged} of {flagged + stand + len(self.untracked)} need review", f"{stand} stand"]
        if self.upheld:
            parts[1] += f" ({len(self.upheld)} upheld)"
        if self.untracked:
            parts.append(f"{len(self.untracked)} untracked")
        if already := sum(not is_junction(vertex) for vertex in self._already):
            parts.append(f"besides {already} already flagged")
        if self.model_calls:
            parts.append(f"{self._estimate} to repair")
        heading, ending = ("Withdrew", "") if self._withdrawn else ("Preview without", " Nothing has changed yet.")
        return f"{heading} {off}: {', '.join(parts)}.{ending}"

    def _table(self) -> Table:
        flagged = [judgment for judgment in self.needs_review if isinstance(judgment, Flagged)]
        rows = [(j.label, summary_of(j, 50), j.rank, j.reason) for j in flagged[:SHOWN]]
        return Table(("step", "value", "rank", "why"), rows, total=len(flagged))

    def __repr__(self) -> str:
        return "\n".join([self._headline(), *([repr(self._table())] if self.needs_review else []), *self._reports()])

    def _repr_html_(self) -> str:
        headline, *reports = (f"<p {PLAIN}>{escape(line)}</p>" for line in (self._headline(), *self._reports()))
        return headline + (self._table()._repr_html_() if self.needs_review else "") + "".join(reports)
