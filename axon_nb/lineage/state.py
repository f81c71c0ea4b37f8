"""What the events add up to. Replaying a prefix of them gives the state at an earlier moment."""

from collections.abc import Iterable
from typing import NamedTuple

from axon_nb.lineage.book import Book
from axon_nb.lineage.events import Event, EventData
from axon_nb.records import Edge


class Ground(NamedTuple):
    """Alternative grounds: they stand while all of `on` is current and nothing the judgment quotes has fallen."""

    on: tuple[str, ...]
    quotes: tuple[tuple[str, int], ...]


# Events whose effect is the same in any order, so a late one needs no replay.
UNORDERED = frozenset({"started", "superseded"})


class State:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.versions: dict[str, int] = {}
        self.moved: dict[tuple[str, int], str] = {}  # a version that was added again from another path
        self.visited: set[str] = set()  # every path that a source has moved to
        self.readings: dict[tuple[str, int], EventData] = {}  # what was noted when a version's file was last read
        self.followed: dict[str, str | None] = {}  # a folder or glob that was loaded -> its encoding
        self.purged: dict[str, str] = {}  # a digest of a path -> the purged source that was read from it
        self.withdrawn: dict[str, str] = {}  # source -> reason
        self.touched: dict[str, None] = {}  # sources that were ever withdrawn or revised

        self.active: set[str] = set()  # runs
        self.successor: dict[str, str] = {}  # superseded run -> the run that took its place
        self.retired: set[str] = set()  # superseded runs whose place nothing took
        self.regrounded: dict[str, frozenset[Edge]] = {}  # judgments made again, with other soft edges

        self.rejected: dict[str, str] = {}  # judgment -> reason
        self.corrected: dict[str, str] = {}  # judgment -> the human judgment that replaces it
        self.verdict: dict[str, str] = {}  # judgment -> the latest human judgment on it
        self.overruled: set[str] = set()  # confirmations and rejections that a later verdict replaced
        self.about: dict[str, set[str]] = {}  # human judgment -> the judgments it speaks of
        self.alternatives: dict[str, list[Ground]] = {}
        self.corrections: dict[str, str] = {}  # question -> the human judgment that answers it
        self.refused: dict[str, set[str]] = {}  # question -> digests of the answers a person rejected
        self.freestanding: set[str] = set()  # corrections made after their grounds had fallen

        self.memories: dict[str, list[Event]] = {}
        self.policies: dict[str, Event] = {}  # name -> its latest declaration
        self.acceptances: dict[tuple[str, str], Event] = {}  # (judgment, policy) -> the latest decision
        self.book = Book()
        self.grids: dict[str, Event] = {}  # name -> its latest definition
        self.grid_rows: dict[str, Event] = {}  # name -> its latest list of documents
        self.changes = 0  # counts the events that make a pending repair stale
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        subject, data = event.subject, event.data
        self.book.apply(event)
        match event.kind:
            case "started":
                if not self.counted(subject):
                    self.active.add(subject)
            case "superseded" if data["by"] == subject:
                self.retired.add(subject)
                self.active.discard(subject)
            case "superseded":
                self.successor[subject] = data["by"]
                self.active.discard(subject)
            case "regrounded":
                self.regrounded[subject] = frozenset(Edge(*edge) for edge in data["edges"])
            case "added":
                self.versions[subject] = data["version"]
                self.readings[subject, data["version"]] = data
                if data["version"] > 1:
                    self._touch(subject)
            case "moved":
                self.moved[subject, data["version"]] = data["path"]
                self.visited.add(data["path"])
            case "reread":
                self.readings[subject, data["version"]] = data
            case "followed":
                self.followed[subject] = data["encoding"]
            case "purged":
                self.purged.update(dict.fromkeys(data.get("files", ()), subject))
            case "withdrawn":
                self.withdrawn[subject] = event.reason
                self._touch(subject)
            case "restored":
                self.withdrawn.pop(subject, None)
                self._touch(subject)
            case "confirmed" | "rejected" | "corrected":
                self._apply_verdict(event)
            case "grounded":
                self._add_ground(subject, data["on"], data)
                self.changes += 1
            case "remembered":
                self.memories.setdefault(subject, []).append(event)
            case "grid":
                self.grids[subject] = event
            case "rows":
                self.grid_rows[subject] = event
            case "policy":
                self.policies[subject] = event
            case "decided":
                self.acceptances[subject, data["policy"]] = event

    def _touch(self, source: str) -> None:
        self.touched[source] = None
        self.changes += 1

    def _add_ground(self, judgment: str, on: Iterable[str], data: EventData) -> None:
        quotes = tuple((name, version) for name, version in data["quotes"])
        self.alternatives.setdefault(judgment, []).append(Ground(tuple(on), quotes))

    def _apply_verdict(self, event: Event) -> None:
        subject, data = event.subject, event.data
        human, question = data["by"], data["question"]
        self.changes += 1
        if earlier := self.verdict.get(subject):
            self.overruled.add(earlier)
        self.verdict[subject] = human
        self.overruled.discard(human)
        self.about.setdefault(human, set()).update({subject}, self.about.get(subject, ()))
        refused = self.refused.setdefault(question, set())
        self.rejected.pop(subject, None)
        if event.kind == "rejected":
            self.rejected[subject] = event.reason
            refused.add(data["answer"])
            if self.corrections.get(question) == subject:
                del self.corrections[question]
            return
        refused.discard(data["answer"])
        if event.kind == "confirmed":
            self._add_ground(subject, [human], data)
            return
        # Correcting back to an earlier correction brings that one back.
        self.corrected.pop(human, None)
        self.rejected.pop(human, None)
        self.corrected[subject] = self.corrections[question] = human
        if data["freestanding"]:
            self.freestanding.add(human)

    def stands(self, source: str, version: int) -> bool:
        return source not in self.withdrawn and self.versions.get(source) == version

    def counted(self, run: str) -> bool:
        """Whether it counts, or once did. A repair's run does not until it is applied."""
        return run in self.active or run in self.successor or run in self.retired

    def latest_run(self, run: str) -> str:
        while run in self.successor:
            run = self.successor[run]
        return run

    def latest_correction(self, judgment: str) -> str:
        while judgment in self.corrected:
            judgment = self.corrected[judgment]
        return judgment

    def lapse(self, decision: Event, today: str) -> str | None:
        """Why an acceptance no longer holds under its policy, or None."""
        name = decision.data["policy"]
        policy = self.policies[name].data
        if policy["fingerprint"] != decision.data["fingerprint"]:
            return f"policy {name!r} has changed since it was accepted"
        if policy["review_by"] and policy["review_by"] < today:
            return f"its review date under policy {name!r}, {policy['review_by']}, has passed"
        return None
