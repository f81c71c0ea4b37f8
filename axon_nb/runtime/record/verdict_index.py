"""The verdicts that stand, found by their owner and their place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from axon_nb.lineage.events import Event, Place
from axon_nb.lineage.state import State
from axon_nb.records import digest
from axon_nb.results.names import owner_of
from axon_nb.runtime.record import places
from axon_nb.runtime.record.wordings import Step, follow, wordings
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.rows import JudgmentRow, RunRow


class Verdict(NamedTuple):
    event: Event
    place: Place
    human: JudgmentRow  # the person's own judgment
    read: Sequence[str]  # the sources that it falls with
    was: str = ""  # a digest of the answer that it was given on
    run: RunRow | None = None  # which made that answer


class _Index:
    """The verdicts that were not taken back, oldest first, by their owner and by what they stand under."""

    def __init__(self) -> None:
        self.stamp = -1
        self.verdicts: dict[str, Verdict] = {}
        self.at: dict[str, dict[tuple[str, ...], list[Verdict]]] = {}
        self._steps: dict[tuple[object, ...], Step | None] = {}

    def refresh(self, ledger: Ledger, state: State) -> _Index:
        with ledger.lock:
            if self.stamp != state.verdicts.changes:
                events = [event for event in state.verdicts.given() if event.kind != "grounded"]
                ledger.judgments([id for e in events for id in (e.subject, e.data["by"]) if id in ledger.graph])
                self.verdicts = {e.id: self.verdicts.get(e.id) or verdict_of(ledger, e) for e in events}
                at: dict[str, dict[tuple[str, ...], list[Verdict]]] = {}
                for verdict in self.verdicts.values():
                    owned = at.setdefault(owner_of(verdict.run), {})
                    owned.setdefault(tuple(verdict.place["near"]), []).append(verdict)
                self.at, self.stamp = at, state.verdicts.changes
        return self

    def step_in(self, ledger: Ledger, verdict: Verdict, run: RunRow) -> Step | None:
        """What the verdict's step is called in this run: it may have been renamed, lifted, inlined or dropped."""
        step, then = (verdict.place["flow"], verdict.place["step"]), verdict.run
        if not (then and then.program and run.program) or then.program == run.program or _work(then) != _work(run):
            return step
        key = (step, _work(run), then.program, run.program)
        if key not in self._steps:
            programs = [wordings(ledger.text(id)) for id in _programs(ledger, then, run)]
            self._steps[key] = follow(step, programs[0], programs[1:])
        return self._steps[key]


def _work(run: RunRow) -> tuple[str, str]:
    return (owner, "") if (owner := owner_of(run)) else ("", run.flow)


def _programs(ledger: Ledger, first: RunRow, last: RunRow) -> list[str]:
    """Those that the same work went through, from the one run's to the other's."""
    found, work = [first.program], _work(first)
    for run in sorted(ledger.runs.copy().values(), key=lambda run: run.started):
        if first.started < run.started < last.started and run.program and _work(run) == work:
            found = [*found[: found.index(run.program)], run.program] if run.program in found else [*found, run.program]
    found = found[: found.index(last.program)] if last.program in found else found
    return [*filter(None, found), last.program or ""]


_indexes: WeakKeyDictionary[State, _Index] = WeakKeyDictionary()


def index_of(ledger: Ledger) -> _Index:
    return _indexes.setdefault(ledger.state, _Index()).refresh(ledger, ledger.state)


def verdict_of(ledger: Ledger, event: Event) -> Verdict:
    """Format 1 kept no place with a verdict, so that is worked out from the judgment that it was given on."""
    place = event.data.get("place")
    if place is None:
        nodes = ledger.nodes(*ledger.graph.runs[event.subject][:1])
        node = next((node for node in nodes if node.judgment == event.subject), None)
        place = places.place_of(ledger, ledger.judgment(event.subject), node)
        if event.data["question"] == event.id:  # purged, so it answers nothing
            place["step"] = place["asked"] = ""
    subject, by = ledger.judgment(event.subject), event.data["by"]
    human = ledger.judgment(by) if by in ledger.graph else subject._replace(citations=())  # a rehearsal stores none
    read = [name for name, _ in event.data.get("read", ())]
    if "read" not in event.data and not event.data.get("freestanding"):
        read = places.read_by(ledger, subject.edges, place["scope"])
    return Verdict(event, place, human, read, digest(ledger.value(subject)), run_of(ledger, event.subject))


def run_of(ledger: Ledger, judgment: str) -> RunRow | None:
    """The first run that made it, or what it speaks of."""
    ids = ledger.state.verdicts.with_subjects(judgment)
    return next((ledger.runs[run] for id in ids for run in ledger.graph.runs[id] if run in ledger.runs), None)
