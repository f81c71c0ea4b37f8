"""The what-if: which judgments would need review, and why. It stores nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

from axon_nb.display import SHOWN, Table
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.lineage import explain
from axon_nb.lineage.graph import JUNCTION
from axon_nb.lineage.standing import Reach, Standing
from axon_nb.records import SOURCE, Evidence, Rank, Role
from axon_nb.results.views import PLAIN, Judgment, Judgments, Run
from axon_nb.runtime.engine import Engine
from axon_nb.values import codec

if TYPE_CHECKING:
    from axon_nb.publish.prepare import Paragraph, PendingChange


def judgment_id(engine: Engine, target: Judgment | Run | str) -> str:
    """From a judgment, a run's result, an id or the start of one, or the name of a step."""
    ledger = engine.ledger
    ledger.sync()
    if isinstance(target, Run):
        if target.result is None:
            raise AxonError(f"That run of {target.flow} ended {target.status} with no result.")
        target = target.result
    name = target.id if isinstance(target, Judgment) else target
    if not isinstance(name, str) or not name:
        raise AxonError(f"Expected a judgment, its id or its step's name, not {codec.describe(target)}.")
    if name in ledger.graph and name[0] != JUNCTION:
        return name
    standing = ledger.standing
    rows = ledger.judgments(standing.live_judgments())
    # A confirmation or rejection has its subject's name, and is not what the name means.
    rows = [row for row in rows if standing.placed(row.id) or row.id in ledger.state.corrected.values()]
    found = [row.id for row in rows if name in (row.step, f"{row.flow}.{row.step}", row.slot)]
    if len(found) != 1:  # as it is displayed, which tells a function from its question, and one turn from another
        found = [row.id for row in rows if name == engine.judgment(row.id)._label] or found
    found = found or [id for id in standing.judgments() if len(name) >= 4 and id.startswith(name)]
    if not found:
        raise AxonError(f"No judgment is called {name!r}.{did_you_mean(name, {row.step for row in rows})}")
    if len(found) > 1:
        listed = "".join(f"\n  {j.id}  {j._label}: {j._summary(50)}" for j in map(engine.judgment, found[:10]))
        raise AxonError(f"{len(found)} judgments are called {name!r}. Give the id or the full name of one:{listed}")
    return found[0]


def fallen(engine: Engine, standing: Standing, first: str, sources: Collection[str], judgments: Collection[str]) -> str:
    """What happened to the source or judgment at the start of a path."""
    state = standing.state
    if first[0] == SOURCE:
        name = first[1:]
        if name in state.withdrawn:
            return f"{name} is withdrawn" + f" ({state.withdrawn[name]})" * bool(state.withdrawn[name])
        return f"{name} is switched off" if name in sources else f"{name} was revised or restored"
    step = engine.judgment(first)._label
    if first in judgments:
        return f"{step} is switched off"
    if first in state.rejected:
        return f"{step} was rejected" + f" ({state.rejected[first]})" * bool(state.rejected[first])
    if first in standing.lapsed:
        return f"{step} needs a new acceptance: {standing.lapsed[first]}"
    return f"{step} was {'corrected' if first in state.corrected else 'superseded'}"


def reason(
    engine: Engine,
    standing: Standing,
    reach: Reach,
    id: str,
    sources: Collection[str] = (),
    judgments: Collection[str] = (),
) -> str:
    """One sentence on why a judgment is flagged."""
    path = explain.path(reach, id)
    cause = fallen(engine, standing, path[0], sources, judgments)
    if len(path) == 1:
        return cause + "."
    rank = explain.rank(standing, reach, id, sources)
    if rank != Rank.DOWNSTREAM and len(path) == 2:
        exact = any(edge.on == path[0] and edge.role != Role.ASSUMED for edge in standing.edges(id))
        return f"{cause}, and this {'cited' if rank == Rank.CITED else 'was shown' if exact else 'may have seen'} it."
    between = [engine.judgment(step)._label for step in (path[1:-1] if len(path) < 8 else [*path[1:3], *path[-3:-1]])]
    between[2:2] = ["…"] * (len(path) >= 8)
    return cause + (
        f", and this depends on it through {' → '.join(between)}." if between else ", and this depends on it."
    )


def estimate(engine: Engine, standing: Standing, vertices: Iterable[str]) -> tuple[int, bool]:
    """The model calls that redoing these would take, and whether that is an upper bound."""
    rows = engine.ledger.judgments([vertex for vertex in vertices if standing.placed(vertex)])
    return sum(max(row.calls, 0) for row in rows), all(row.calls >= 0 for row in rows)


class Flagged(Judgment):
    """A judgment that a what-if reaches."""

    __slots__ = ("_impact",)

    def __init__(self, impact: Impact, id: str) -> None:
        self._engine, self.id, self._then, self._impact = impact._engine, id, None, impact

    @property
    def rank(self) -> Rank:
        """It cited what is switched off, was shown it, or is downstream of a judgment that did."""
        return explain.rank(self._impact._standing, self._impact._reach, self.id, self._impact.sources)

    @property
    def path(self) -> list[Evidence | Judgment]:
        """A shortest chain from what is switched off to this judgment."""
        steps = explain.path(self._impact._reach, self.id)
        return [self._engine.ledger.evidence(s[1:]) if s[0] == SOURCE else self._engine.judgment(s) for s in steps]

    @property
    def reason(self) -> str:
        impact = self._impact
        standing = impact._afterwards if impact._withdrawn else impact._standing
        return reason(self._engine, standing, impact._reach, self.id, impact.sources, impact._judgments)


class Impact:
    """Each judgment that is current stands in exactly one of the four lists, as of the moment of asking."""

    def __init__(self, engine: Engine, off: Any) -> None:
        ledger = engine.ledger
        ledger.sync()
        self._engine = engine
        self._withdrawn = 0  # when the sources were withdrawn, if it is no mere preview
        self.sources: list[str] = []
        self._judgments: list[str] = []
        for target in off if isinstance(off, Iterable) and not isinstance(off, str) else [off]:
            name = target.name if isinstance(target, Evidence) else target
            if isinstance(name, str) and name in ledger.state.versions:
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
        self.needs_review = Judgments([Flagged(self, id) for id in self._new if id[0] != JUNCTION])

    def _judgment(self, target: Any) -> str:
        try:
            return judgment_id(self._engine, target.name if isinstance(target, Evidence) else target)
        except AxonError as error:
            if not str(error).startswith("No judgment"):
                raise
            name = target.name if isinstance(target, Evidence) else str(getattr(target, "id", target))
            hint = did_you_mean(name, self._engine.ledger.state.versions) or str(error).partition("'.")[2]
            raise AxonError(f"No source or judgment is called {name!r}.{hint}") from None

    @property
    def _standing(self) -> Standing:
        ledger = self._engine.ledger
        return ledger.standing if ledger.stamp == self._stamp else self._back_then

    @cached_property
    def _back_then(self) -> Standing:
        return self._engine.ledger.standing_at(self._asked)

    def _came_true(self) -> None:
        """The sources have just been withdrawn."""
        self._withdrawn = self._engine.ledger.now()

    @cached_property
    def _afterwards(self) -> Standing:
        return self._engine.ledger.standing_at(self._withdrawn)

    def _list(self, ids: Iterable[str]) -> Judgments:
        flagged = self._reach.flagged
        return Judgments(
            Judgment(self._engine, id)
            for id in ids
            if id[0] != JUNCTION and id not in flagged and id not in self._already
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
        from axon_nb.publish.prepare import reached

        return reached(self._engine, set(self._new), self.sources)

    @property
    def paragraphs(self) -> list[Paragraph]:
        """The published paragraphs that it reaches."""
        return self._published[0]

    @property
    def pending(self) -> list[PendingChange]:
        """The changes that it reaches which are prepared, and not yet committed."""
        return self._published[1]

    def _reports(self) -> list[str]:
        lines = [f"Published: {paragraph}" for paragraph in self.paragraphs[:SHOWN]]
        return lines + [f"Pending: {str(change).splitlines()[0]}" for change in self.pending[:SHOWN]]

    @cached_property
    def _estimate(self) -> tuple[int, bool]:
        return estimate(self._engine, self._standing, self._new)

    @property
    def model_calls(self) -> int:
        """What the repair would take at most, retries aside. Where `bounded` is false, it is only an estimate."""
        return self._estimate[0]

    @property
    def bounded(self) -> bool:
        """False if a Python function, an early exit or a list that a model makes could lead to more calls."""
        return self._estimate[1]

    def _headline(self) -> str:
        flagged, stand = len(self.needs_review), len(self.unaffected) + len(self.upheld)
        off = ", ".join([*self.sources, *(self._engine.judgment(id)._label for id in self._judgments)]) or "nothing"
        parts = [f"{flagged} of {flagged + stand + len(self.untracked)} need review", f"{stand} stand"]
        parts[1] += f" ({len(self.upheld)} upheld)" * bool(self.upheld)
        parts += [f"{len(self.untracked)} untracked"] * bool(self.untracked)
        calls = f"{self.model_calls} model call{'s' * (self.model_calls != 1)}"
        parts += [f"{'at most' if self.bounded else 'about'} {calls} to repair"] * bool(self.model_calls)
        heading, ending = ("Withdrew", "") if self._withdrawn else ("Preview without", " Nothing has changed yet.")
        return f"{heading} {off}: {', '.join(parts)}.{ending}"

    def _table(self) -> Table:
        flagged = [judgment for judgment in self.needs_review if isinstance(judgment, Flagged)]
        rows = [(j._label, j._summary(50), j.rank, j.reason) for j in flagged[:SHOWN]]
        return Table(("step", "value", "rank", "why"), rows, total=len(flagged))

    def __repr__(self) -> str:
        return "\n".join([self._headline(), *([repr(self._table())] if self.needs_review else []), *self._reports()])

    def _repr_html_(self) -> str:
        headline, *reports = (f"<p {PLAIN}>{escape(line)}</p>" for line in (self._headline(), *self._reports()))
        return headline + (self._table()._repr_html_() if self.needs_review else "") + "".join(reports)
