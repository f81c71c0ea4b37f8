"""What the events add up to. Replaying a prefix of them gives the state at an earlier moment."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from axon_nb.lineage.book import Book
from axon_nb.lineage.events import Event, EventData
from axon_nb.records import Edge


class Ground(NamedTuple):
    """Alternative grounds: they stand while all of `on` is current and nothing the judgment quotes has fallen."""

    on: tuple[str, ...]
    quotes: tuple[tuple[str, int], ...]
    read: tuple[tuple[str, int], ...] = ()  # a confirmation speaks of these versions, and not of later ones


FIRST_FORMAT = "format 1"  # in a link, for a verdict that spread to another place when prompts were all that counted


class Link(NamedTuple):
    """What a verdict on another judgment at the same place means for a judgment.

    With neither `used` nor `doubt`, a confirmation covers it too, and any other verdict has yet to reach it.
    """

    verdict: str  # an event's id
    used: bool = False  # its value is due to the verdict, and falls with it
    doubt: str = ""  # why it needs a second look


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
        self.regrounded: dict[str, frozenset[Edge]] = {}  # judgments whose edges have changed since
        self.restated: dict[str, EventData] = {}  # those whose passages have moved on to a source's next version
        self.aliases: dict[str, str] = {}  # a likeness -> the judgment

        self.spoken: list[Event] = []  # every verdict, also those taken back, and each retraction
        self._carried: list[Event] = []
        self._forget_verdicts()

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
                self._reground(subject, data)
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
            case "confirmed" | "rejected" | "corrected" | "grounded":
                self.spoken.append(event)
                self._hear(event)
                self.changes += 1
            case "carried":
                self._carried.append(event)
                self._hear(event)
            case "retracted":
                self.spoken.append(event)
                self._hear_again()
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

    def _reground(self, judgment: str, data: EventData) -> None:
        self.regrounded[judgment] = frozenset(Edge(*edge) for edge in data["edges"])
        if data.get("alias"):
            self.aliases[data["alias"]] = judgment
        if "citations" in data:
            self.restated[judgment] = data

    def _touch(self, source: str) -> None:
        self.touched[source] = None
        self.changes += 1

    def _forget_verdicts(self) -> None:
        self.verdicts: dict[str, Event] = {}  # by id, oldest first: those that were not taken back
        self.replaced: set[str] = set()  # those of them that a later one has taken the place of
        self.latest_verdict: dict[str, Event] = {}  # by the judgment that it was given on
        self.verdict: dict[str, str] = {}  # judgment -> the latest human judgment on it
        self.links: dict[str, Link] = {}  # by judgment
        self.rejected: dict[str, str] = {}  # judgment -> reason
        self.corrected: dict[str, str] = {}  # judgment -> the human judgment that replaces it
        self.overruled: set[str] = set()  # confirmations and rejections that a later verdict replaced
        self.about: dict[str, set[str]] = {}  # human judgment -> the judgments it speaks of
        self.alternatives: dict[str, list[Ground]] = {}
        # Corrections made after their grounds had fallen, with the versions that stood then.
        self.freestanding: dict[str, Sequence[tuple[str, int]]] = {}

    def _hear_again(self) -> None:
        """A verdict that is taken back leaves things as if it had never been given."""
        self._forget_verdicts()
        retracted = {event.data["verdict"] for event in self.spoken if event.kind == "retracted"}
        for event in sorted([*self.spoken, *self._carried], key=lambda event: (event.time, event.id)):
            if event.id not in retracted:
                self._hear(event)
            elif event.kind == "corrected":
                self.links.setdefault(event.data["by"], Link(event.id, used=True))

    def _hear(self, event: Event) -> None:
        subject, data = event.subject, event.data
        if event.kind == "grounded":
            self._add_ground(subject, data["on"], data)
        elif event.kind == "carried":
            self._carry(subject, Link(data["verdict"], data["used"], data["doubt"]))
        elif event.kind != "retracted":
            self._apply_verdict(event)

    def _add_ground(self, judgment: str, on: Iterable[str], data: EventData) -> None:
        quotes = tuple((name, version) for name, version in data["quotes"])
        read = tuple((name, version) for name, version in data.get("read", ()))
        self.alternatives.setdefault(judgment, []).append(Ground(tuple(on), quotes, read))

    def _carry(self, judgment: str, link: Link) -> None:
        if not link.verdict:
            self.links.pop(judgment, None)
            return
        self.links[judgment] = link
        verdict = self.verdicts.get(link.verdict)
        if verdict and verdict.kind == "confirmed" and not (link.used or link.doubt):  # the same answer again
            self.about[verdict.data["by"]].add(judgment)
            self._add_ground(judgment, [verdict.data["by"]], verdict.data)

    def _apply_verdict(self, event: Event) -> None:
        subject, data, human = event.subject, event.data, event.data["by"]
        if earlier := self.latest_verdict.get(subject):
            self.overruled.add(earlier.data["by"])
            if earlier.kind != "corrected":
                self.replaced.add(earlier.id)
        self._answer_link(event)
        self.verdicts[event.id] = self.latest_verdict[subject] = event
        self.verdict[subject] = human
        self.overruled.discard(human)
        self.about.setdefault(human, set()).update({subject} - {human}, self.about.get(subject, ()))
        self.rejected.pop(subject, None)
        if event.kind == "rejected":
            self.rejected[subject] = event.reason
        elif event.kind == "confirmed":
            self._add_ground(subject, [human], data)
        else:
            # Correcting back to an earlier correction brings that one back.
            self.corrected.pop(human, None)
            self.rejected.pop(human, None)
            self.links[human] = Link(event.id, used=True)
            if human != subject:
                self.corrected[subject] = human
            if data["freestanding"]:
                self.freestanding[human] = data.get("read", ())

    def _answer_link(self, event: Event) -> None:
        """A verdict on a judgment is its second look, and may replace the verdict that the judgment came from."""
        link = self.links.get(event.subject)
        if not link or not (earlier := self.verdicts.get(link.verdict)):
            return
        if not link.doubt and earlier.kind != "rejected" and event.kind != "confirmed":
            self.replaced.add(earlier.id)
        if link.used:
            self.links[event.subject] = link._replace(doubt="")
        else:
            del self.links[event.subject]

    def in_force(self, verdict: str) -> bool:
        return verdict in self.verdicts and verdict not in self.replaced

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
