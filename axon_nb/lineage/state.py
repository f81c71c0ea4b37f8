"""What the events add up to. Replaying a prefix of them gives the state at an earlier moment."""

from collections.abc import Iterable

from axon_nb.lineage.book import Book
from axon_nb.lineage.events import Event, EventData
from axon_nb.lineage.names import Names
from axon_nb.lineage.reports import Reports
from axon_nb.lineage.verdicts import Verdicts
from axon_nb.records import Edge

# Events whose effect is the same in any order, so a late one needs no replay.
UNORDERED = frozenset({"started", "superseded"})


class State:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.versions: dict[str, int] = {}
        self.moved: dict[tuple[str, int], str] = {}  # a version that was added again from another path
        self.displaced: set[str] = set()  # sources whose files have become those of others
        self.names = Names()
        self.readings: dict[tuple[str, int], EventData] = {}  # what was noted when a version's file was last read
        self.followed: dict[str, str | None] = {}  # a folder or glob that was loaded -> its encoding
        self.purged: dict[str, str] = {}  # a digest of a path, a file or its words -> the purged source
        self.withdrawn: dict[str, str] = {}  # source -> reason
        self.withdrawn_at: dict[str, int] = {}
        self.copy_of: dict[str, str] = {}  # a source that is withdrawn as a copy -> its original
        self.touched: dict[str, int] = {}  # sources that were ever withdrawn or revised, with the latest time

        self.active: set[str] = set()  # runs
        self.successor: dict[str, str] = {}  # superseded run -> the run that took its place
        self.retired: set[str] = set()  # superseded runs whose place nothing took
        self.ended_at: dict[str, int] = {}  # when each was superseded
        self.unplaced: tuple[object, list[str]] = (None, [])  # kept for `Standing`
        self.outgrown: dict[str, Event] = {}  # runs that were given a folder, which now holds other sources
        self.regrounded: dict[str, frozenset[Edge]] = {}  # judgments whose edges have changed since
        self.restated: dict[str, EventData] = {}  # those whose passages have moved on to a source's next version
        self.aliases: dict[str, str] = {}  # a likeness -> the judgment

        self.verdicts = Verdicts()
        self.memories: dict[str, list[Event]] = {}
        self.policies: dict[str, Event] = {}  # name -> its latest declaration
        self.acceptances: dict[tuple[str, str], Event] = {}  # (judgment, policy) -> the latest decision
        self.book = Book()
        self.grids: dict[str, Event] = {}  # name -> its latest definition
        self.grid_rows: dict[str, Event] = {}  # name -> its latest list of documents
        self.reports = Reports()
        self.made: dict[str, Event] = {}  # a source, definition, grid or report -> what Python made it from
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
            case "superseded":
                self._supersede(event)
            case "outgrown":
                self.outgrown[subject] = event
                self.changes += 1
            case "regrounded":
                self._reground(subject, data)
            case "added":
                self.versions[subject] = data["version"]
                self.readings[subject, data["version"]] = data
                self.names.apply(event)
                self.displaced.discard(subject)
                if data["version"] > 1:
                    self._touch(event)
            case "moved":
                self.moved[subject, data["version"]] = data["path"]
                self.names.apply(event)
                self.displaced.discard(subject)
            case "displaced":
                self.names.apply(event)
                self.displaced.add(subject)
            case "reread":
                self.readings[subject, data["version"]] = data
            case "followed":
                self.followed[subject] = data["encoding"]
            case "purged":
                self.purged.update(dict.fromkeys(data.get("files", ()), subject))
            case "withdrawn" | "restored":
                self._switch(event)
            case "confirmed" | "rejected" | "corrected" | "grounded" | "retracted":
                self.verdicts.apply(event)
                self.changes += 1
            case "carried":
                self.verdicts.apply(event)
            case "remembered":
                self.memories.setdefault(subject, []).append(event)
            case "grid":
                self.grids[subject] = event
            case "rows":
                self.grid_rows[subject] = event
                self.names.label(data.get("labels", {}))
            case "report" | "searched" | "edited":
                self.reports.apply(event)
                self.changes += 1
            case "made":
                self.made[subject] = event
            case "policy":
                self.policies[subject] = event
            case "decided":
                self.acceptances[subject, data["policy"]] = event

    def _reground(self, judgment: str, data: EventData) -> None:
        self.regrounded[judgment] = frozenset(Edge(*edge) for edge in data["edges"])
        if data.get("alias"):
            self.aliases[data["alias"]] = judgment
        if "citations" in data:
            self.restated[judgment] = data

    def _supersede(self, event: Event) -> None:
        run = event.subject
        if event.data["by"] == run:
            self.retired.add(run)
        else:
            self.successor[run] = event.data["by"]
        self.active.discard(run)
        self.ended_at[run] = event.time

    def _switch(self, event: Event) -> None:
        source = event.subject
        self.copy_of.pop(source, None)
        if event.kind == "restored":
            self.withdrawn.pop(source, None)
        else:
            self.withdrawn[source], self.withdrawn_at[source] = event.reason, event.time
            if "original" in event.data:
                self.copy_of[source] = event.data["original"]
        self._touch(event)

    def _touch(self, event: Event) -> None:
        self.touched[event.subject] = event.time
        self.changes += 1

    def revised(self, read: Iterable[tuple[str, int]]) -> list[str]:
        return [name for name, version in read if self.versions.get(name) != version]

    def stands(self, source: str, version: int) -> bool:
        return source not in self.withdrawn and self.versions.get(source) == version

    def counted(self, run: str) -> bool:
        """Whether it counts, or once did. A repair's run does not until it is applied."""
        return run in self.active or run in self.successor or run in self.retired

    def latest_run(self, run: str) -> str:
        while run in self.successor:
            run = self.successor[run]
        return run

    def lapse(self, decision: Event, today: str) -> str | None:
        """Why an acceptance no longer holds under its policy, or None."""
        name = decision.data["policy"]
        policy = self.policies[name].data
        if policy["fingerprint"] != decision.data["fingerprint"]:
            return f"policy {name!r} has changed since it was accepted"
        if policy["review_by"] and policy["review_by"] < today:
            return f"its review date under policy {name!r}, {policy['review_by']}, has passed"
        return None
