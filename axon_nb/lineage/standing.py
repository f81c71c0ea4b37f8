"""Status and what-if: which judgments a fallen source or judgment reaches."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from axon_nb.lineage.graph import JUNCTION, UNKNOWN, Graph
from axon_nb.lineage.state import State
from axon_nb.lineage.verdicts import FIRST_FORMAT, Ground
from axon_nb.records import SOURCE, Edge, Role, Status

ABSENT, RANGE, VIA = Role.ABSENT.value, Role.RANGE.value, Role.VIA.value
CHANGED, GONE = "changed on disk", "gone from the disk"

Seed = tuple[str, str]  # a vertex, and the source or judgment that flags it


class Reach(NamedTuple):
    """`flagged` maps each vertex to the one it was reached from, a source's `@name`, or itself."""

    flagged: dict[str, str]
    upheld: set[str]  # reached, but standing on other grounds, or on a judgment that does
    grounded: set[str]  # those of `upheld` that have the other grounds themselves


class Standing:
    """The statuses under one state. Make a new one after anything is recorded."""

    def __init__(
        self, graph: Graph, state: State, imported: Collection[str], today: str, drift: Mapping[str, str] = {}
    ) -> None:
        self.graph, self.state, self.today = graph, state, today
        self._imported = imported  # judgments used outside the run that made them
        self.drift = drift  # source -> what has become of its file
        self._drifted: Standing | None = None

    def with_drift(self, drift: Mapping[str, str]) -> "Standing":
        """The same, where these sources' files have changed or gone. No repair mends that, but reading them does."""
        if drift == self.drift:
            return self
        if not (found := self._drifted) or found.drift != drift:
            found = self._drifted = Standing(self.graph, self.state, self._imported, self.today, drift)
        return found

    def edges(self, vertex: str) -> Collection[Edge]:
        return self.state.regrounded.get(vertex) or self.graph.grounds[vertex]

    def placed(self, vertex: str) -> bool:
        """Whether a run that still counts made it."""
        return not self.state.active.isdisjoint(self.graph.runs[vertex])

    def live(self, judgment: str) -> bool:
        word = self.state.verdicts.on(judgment)
        if word.correction:
            return False
        if not self.state.active.isdisjoint(self.graph.runs[judgment]):
            return True
        return not word.overruled and any(map(self.placed, word.subjects or ()))

    def adopted(self, judgment: str) -> bool:
        """False for a judgment that only an unapplied repair has made."""
        state = self.state
        return any(state.counted(run) for id in state.verdicts.with_subjects(judgment) for run in self.graph.runs[id])

    def judgments(self) -> list[str]:
        return [v for v in self.graph.vertices() if v[0] != JUNCTION and self.adopted(v)]

    def live_judgments(self) -> list[str]:
        return [v for v in self.graph.vertices() if v[0] != JUNCTION and self.live(v)]

    def status(self, judgment: str) -> Status:
        if not self.live(judgment):
            return Status.SUPERSEDED
        return Status.NEEDS_REVIEW if judgment in self.now.flagged else Status.CURRENT

    @cached_property
    def lapsed(self) -> dict[str, str]:
        """Judgments whose acceptance has run out, with the reason."""
        return {
            judgment: reason
            for (judgment, _), decision in self.state.acceptances.items()
            if decision.data["outcome"] == "accepted" and (reason := self.state.lapse(decision, self.today))
        }

    @cached_property
    def doubted(self) -> dict[str, str]:
        """Judgments that wait for a person's second look, with the reason."""
        return {id: word.doubt for id, word in self.state.verdicts if word.doubt}

    @cached_property
    def voided(self) -> dict[str, str]:
        """Judgments that a repair would bring into line with the verdicts, with the reason."""
        verdicts, found = self.state.verdicts, {}
        for id, word in verdicts:
            if word.freestanding and self.state.revised(word.freestanding):
                found[id] = "it came from a correction, and its source has been revised since"
            if not (link := word.link):
                continue
            pending = None if link.used or link.doubt else word.linked
            if link.verdict == FIRST_FORMAT:
                found[id] = "it came from a verdict on another source with the same prompt"
            elif link.used and not verdicts.in_force(link.verdict):
                found[id] = f"it came from a verdict that was {'replaced' if word.linked else 'taken back'}"
            elif pending and pending.kind != "confirmed" and verdicts.in_force(pending.id):
                found[id] = f"this step was {pending.kind} in another run"
        return found

    @cached_property
    def rejected(self) -> dict[str, str]:
        """With the person's reason."""
        return {id: word.rejection.reason for id, word in self.state.verdicts if word.rejection}

    @cached_property
    def alternatives(self) -> dict[str, tuple[Ground, ...]]:
        return {id: word.grounds for id, word in self.state.verdicts if word.grounds}

    @cached_property
    def spoken_of(self) -> dict[str, frozenset[str]]:
        """Each person's judgment, with the judgments that it speaks of."""
        return {id: word.subjects for id, word in self.state.verdicts if word.subjects is not None}

    @cached_property
    def outgrown(self) -> dict[str, int]:
        """Judgments that were made from a folder which now holds other files, with the time when that was seen."""
        events = (event for run, event in self.state.outgrown.items() if run in self.state.active)
        return {id: event.time for event in events for id in event.data["judgments"]}

    def fallen(self, *, policies: bool = True) -> list[str]:
        """Judgments that need review on their own account. Without `policies`, only those that a repair can mend."""
        waiting = (*self.lapsed, *self.doubted) if policies else ()
        return [*self.rejected, *self.voided, *waiting]

    @cached_property
    def now(self) -> Reach:
        return self.reach()

    @cached_property
    def stale(self) -> Reach:
        """What a repair can mend. A lapsed acceptance or a second look needs a person instead."""
        return self.reach(policies=False) if self.lapsed or self.doubted or self.drift else self.now

    @cached_property
    def untracked(self) -> set[str]:
        return set(self.walk([(vertex, UNKNOWN) for vertex, _, _ in self.graph.dependents[UNKNOWN]]))

    @cached_property
    def tainted(self) -> set[str]:
        """Judgments, superseded ones too, whose value may carry the text of a withdrawn source."""
        seeds = [seed for name in self.state.withdrawn for seed in self.hits(name, off=True)]
        return set(self.walk(seeds, self.now.grounded, everything=True))

    def seeds(
        self, sources: Collection[str] = (), judgments: Collection[str] = (), *, policies: bool = True
    ) -> list[Seed]:
        """Where flags start."""
        state = self.state
        seeds = [seed for name in sources for seed in self.hits(name, off=True)]
        for name in state.touched:
            seeds += self.hits(name, off=name in state.withdrawn)
        if policies:
            for name, fate in self.drift.items():
                unread = (ABSENT,) if fate == CHANGED else (ABSENT, RANGE)
                seeds += [
                    (v, SOURCE + name) for v, role, _ in self.graph.dependents[SOURCE + name] if role not in unread
                ]
        fallen = dict.fromkeys([*judgments, *self.fallen(policies=policies)])
        seeds += [(judgment, judgment) for judgment in (*fallen, *self.outgrown)]
        for judgment in (*fallen, *sorted(state.verdicts.corrected)):
            seeds += self._consumers(judgment, via=True)
        for judgment in self._unplaced():
            if not self.live(judgment):
                seeds += self._consumers(judgment, via=False)
        return seeds

    def _unplaced(self) -> list[str]:
        """At least the imported judgments that no counting run made. A summary imports every cell, so it is kept."""
        state = self.state
        as_of = len(state.ended_at), len(self._imported)  # nothing else can add to them
        if state.unplaced[0] != as_of:
            state.unplaced = as_of, [judgment for judgment in self._imported if not self.placed(judgment)]
        return state.unplaced[1]

    def reach(self, sources: Collection[str] = (), judgments: Collection[str] = (), *, policies: bool = True) -> Reach:
        """What needs review if these sources and judgments fall too."""
        seeds = self.seeds(sources, judgments, policies=policies)
        fallen = {*judgments, *self.fallen(policies=policies)}
        # No confirmation has seen these.
        unseen = {*judgments, *(SOURCE + name for name in sources if name not in self.state.withdrawn)}
        unseen |= {SOURCE + name for name in self.drift if policies}
        everything = flagged = self.walk(seeds)
        grounded: set[str] = set()
        # Start from all that is reached and let judgments out, so that two cannot uphold each other.
        while flagged:
            held = [
                (judgment, ground.given)
                for judgment, grounds in self.alternatives.items()
                if judgment in flagged and judgment not in fallen
                for ground in grounds
                if self._holds(ground, flagged, sources)
            ]
            last = self._last_falls(seeds, unseen, grounded) if any(given for _, given in held) else {}
            more = {judgment for judgment, given in held if given is None or last.get(judgment, 0) < given}
            if not more:
                break
            grounded |= more
            flagged = self.walk(seeds, grounded)
        return Reach(flagged, everything.keys() - flagged.keys() if grounded else set(), grounded)

    def covers(self, judgment: str, given: int) -> bool:
        """Whether a confirmation of that time has seen all that has fallen under the judgment."""
        return self._last.get(judgment, 0) < given

    @cached_property
    def _last(self) -> dict[str, float]:
        return self._last_falls(self.seeds(), {SOURCE + name for name in self.drift}, self.now.grounded)

    def _last_falls(self, seeds: Sequence[Seed], unseen: Collection[str], blocked: Collection[str]) -> dict[str, float]:
        """For each vertex, when the last of the things under it fell, also by way of what is superseded."""
        times = {cause: math.inf if cause in unseen else self._fell_at(cause) for _, cause in seeds}
        last: dict[str, float] = {}

        def spread(start: str, time: float) -> None:
            stack = [start]
            while stack:
                vertex = stack.pop()
                if vertex not in blocked and last.get(vertex, -1) < time:
                    last[vertex] = time
                    stack += [dependent for dependent, role, _ in self.graph.dependents[vertex] if role != VIA]

        for vertex, cause in sorted(seeds, key=lambda seed: -times[seed[1]]):
            if times[cause]:
                spread(vertex, times[cause])
        # The rest are superseded. Where a repair did that, it tells nothing new of what had fallen under them.
        for vertex, cause in [seed for seed in seeds if not times[seed[1]] and seed[1] not in last]:
            spread(vertex, max((self.state.ended_at.get(run, 0) for run in self.graph.runs[cause]), default=0))
        return last

    def _fell_at(self, cause: str) -> float:
        """Zero for a judgment that is only superseded."""
        state = self.state
        if cause[0] == SOURCE:
            name = cause[1:]
            return state.withdrawn_at[name] if name in state.withdrawn else state.touched.get(name, 0)
        word, times = state.verdicts.on(cause), [self.outgrown.get(cause, 0), self._lapsed_at.get(cause, 0)]
        if word.rejection or word.correction or word.doubt or cause in self.voided:
            times.append(state.verdicts.since(cause))
            times += [state.touched[name] for name in state.revised(word.freestanding or ())]
        return max(times)

    @cached_property
    def _lapsed_at(self) -> dict[str, float]:
        found: dict[str, float] = {}
        for (judgment, name), decision in self.state.acceptances.items():
            if judgment in self.lapsed:
                policy = self.state.policies[name]
                found[judgment] = max(found.get(judgment, 0), policy.time)
                if (day := policy.data["review_by"]) and decision.data["fingerprint"] == policy.data["fingerprint"]:
                    found[judgment] = (datetime.fromisoformat(day) + timedelta(days=1)).timestamp() * 1e6
        return found

    def walk(
        self, seeds: Iterable[tuple[str, str]], blocked: Collection[str] = (), *, everything: bool = False
    ) -> dict[str, str]:
        """Breadth first along `dependents`, so each vertex is reached by a shortest path."""
        dependents, runs, unplaced = self.graph.dependents, self.graph.runs, self.state.active.isdisjoint
        corrected = self.state.verdicts.corrected
        doubtful = {*blocked, *corrected} if blocked else corrected
        reached: dict[str, str] = {}
        for vertex, cause in seeds:
            reached.setdefault(vertex, cause)
        queue, stopped = list(reached), []
        for vertex in queue:
            # The first test is all that most vertices need.
            if (vertex in doubtful or unplaced(runs[vertex])) and (
                vertex in blocked or not (everything or vertex[0] == JUNCTION or self.live(vertex))
            ):
                stopped.append(vertex)
                continue
            for dependent, role, _ in dependents[vertex]:
                if dependent not in reached and role != VIA:
                    reached[dependent] = vertex
                    queue.append(dependent)
        for vertex in stopped:
            del reached[vertex]
        return reached

    def hits(self, name: str, *, off: bool) -> list[tuple[str, str]]:
        """The vertices that a source flags directly."""
        on, current = SOURCE + name, self.state.versions.get(name)
        dependents = self.graph.dependents[on]
        if off:
            return [(vertex, on) for vertex, role, _ in dependents if role != RANGE and role != ABSENT]
        return [
            (vertex, on)
            for vertex, role, version in dependents
            if version != current and self.in_force(vertex, Edge(on, role, version))
        ]

    def _consumers(self, judgment: str, *, via: bool) -> list[tuple[str, str]]:
        return [
            (vertex, judgment)
            for vertex, role, version in self.graph.dependents[judgment]
            if role != VIA or (via and self.in_force(vertex, Edge(judgment, role, version)))
        ]

    def in_force(self, vertex: str, edge: Edge) -> bool:
        return vertex not in self.state.regrounded or edge in self.state.regrounded[vertex]

    def _holds(self, ground: Ground, flagged: Collection[str], off: Collection[str]) -> bool:
        return all(self.live(other) and other not in flagged for other in ground.on) and all(
            name not in off and self.state.stands(name, version) for name, version in ground.quotes
        )
