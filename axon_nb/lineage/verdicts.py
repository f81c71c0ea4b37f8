"""What people have said of judgments. `on`, `latest` and `given` are the ways to ask."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from axon_nb.lineage.events import Event

FIRST_FORMAT = "format 1"  # in a link, for a verdict that spread to another place when prompts were all that counted


class Ground(NamedTuple):
    """Alternative grounds: they stand while all of `on` is current and nothing the judgment quotes has fallen."""

    on: tuple[str, ...]
    quotes: tuple[tuple[str, int], ...]
    given: int | None = None  # the time of a confirmation, which covers only what had fallen by then


class Link(NamedTuple):
    """What a verdict on another judgment at the same place means for a judgment.

    With neither `used` nor `doubt`, a confirmation covers it too, and any other verdict has yet to reach it.
    """

    verdict: str  # an event's id
    used: bool = False  # its value is due to the verdict, and falls with it
    doubt: str = ""  # why it needs a second look


@dataclass(slots=True)
class Word:
    """All that people have said of one judgment."""

    own: Event | None = None  # the latest verdict that was given on this very judgment
    link: Link | None = None
    linked: Event | None = None  # the link's verdict, unless that was taken back
    rejection: Event | None = None
    correction: str | None = None  # the human judgment that replaces it
    grounds: tuple[Ground, ...] = ()
    time: int = 0  # of the latest verdict or link

    # Of a person's own judgment
    subjects: frozenset[str] | None = None  # the judgments that it speaks of
    overruled: bool = False  # a later verdict on its subject has taken its place
    freestanding: Sequence[tuple[str, int]] | None = None  # made after its grounds fell: the versions that stood

    @property
    def verdict(self) -> Event | None:
        """The latest that was given on it, or else carried over to it."""
        return self.own or self.linked

    @property
    def doubt(self) -> str:
        """Why it waits for a person's second look, if it does."""
        return self.link.doubt if self.link and self.linked else ""


_SILENCE = Word()


class Verdicts:
    def __init__(self) -> None:
        self.changes = 0  # counts the verdicts, those taken back too, and the retractions
        self._events: list[Event] = []
        self._forget()

    def _forget(self) -> None:
        self._words: dict[str, Word] = {}
        self._given: dict[str, Event] = {}
        self._ended: dict[str, int] = {}  # verdicts that were taken back or replaced, with the time
        self._before: dict[str, Link] = {}  # a verdict that was taken back -> the link that it had answered
        self.corrected: set[str] = set()  # the judgments that have a correction, since every walk asks that

    # Asking

    def on(self, judgment: str) -> Word:
        return self._words.get(judgment, _SILENCE)

    def __iter__(self) -> Iterator[tuple[str, Word]]:
        """Each judgment of which anything was said, and each person's own."""
        return iter(list(self._words.items()))

    def latest(self, judgment: str) -> str:
        """The judgment itself, or the correction that now stands in its place."""
        while judgment in self.corrected:
            judgment = self._words[judgment].correction or ""
        return judgment

    def with_subjects(self, judgment: str) -> list[str]:
        """It, and what it speaks of. No run made a person's judgment, so its runs and calls are those of these."""
        return [judgment, *sorted(self.on(judgment).subjects or ())]

    def given(self) -> list[Event]:
        """The verdicts and other grounds that were not taken back, oldest first."""
        return list(self._given.values())

    def in_force(self, verdict: str) -> bool:
        return verdict in self._given and verdict not in self._ended

    def since(self, judgment: str) -> int:
        """When the last thing was said that bears on it."""
        word = self.on(judgment)
        return max(word.time, self._ended.get(word.link.verdict, 0) if word.link else 0)

    # Hearing

    def apply(self, event: Event) -> None:
        self._events.append(event)
        if event.kind != "carried":
            self.changes += 1
        if event.kind == "retracted":
            self._hear_again()
        else:
            self._hear(event)

    def _hear_again(self) -> None:
        """A verdict that is taken back leaves things as if it had never been given."""
        self._forget()
        retracted = {event.data["verdict"]: event.time for event in self._events if event.kind == "retracted"}
        self._ended |= retracted
        for event in sorted(self._events, key=lambda event: (event.time, event.id)):
            if event.id not in retracted:
                self._hear(event)
                continue
            if (word := self.on(event.subject)).link and word.linked and not word.link.used:
                self._before[event.id] = word.link
            if event.kind == "corrected" and not self.on(event.data["by"]).link:
                self._link(event.data["by"], Link(event.id, used=True))

    def _hear(self, event: Event) -> None:
        subject, data = event.subject, event.data
        if event.kind == "grounded":
            self._given[event.id] = event
            self._add_ground(subject, data["on"], event)
        elif event.kind == "carried":
            self._carry(subject, Link(data["verdict"], data["used"], data["doubt"]))
            self._word(subject).time = event.time
        elif event.kind != "retracted":
            self._rule(event)

    def _word(self, judgment: str) -> Word:
        if judgment not in self._words:
            self._words[judgment] = Word()
        return self._words[judgment]

    def _link(self, judgment: str, link: Link | None) -> None:
        word = self._word(judgment)
        word.link, word.linked = link, self._given.get(link.verdict) if link else None

    def _speaks_of(self, human: str, subjects: Iterable[str]) -> None:
        word = self._word(human)
        word.subjects = frozenset(subjects).union(word.subjects or ())

    def _add_ground(self, judgment: str, on: Iterable[str], event: Event) -> None:
        quotes = tuple((name, version) for name, version in event.data["quotes"])
        given = event.time if event.kind == "confirmed" else None
        self._word(judgment).grounds += (Ground(tuple(on), quotes, given),)

    def _carry(self, judgment: str, link: Link) -> None:
        if not link.used and (before := self._before.get(link.verdict)):
            link = Link(before.verdict, doubt=link.doubt or before.doubt)
        self._link(judgment, link if link.verdict else None)
        verdict = self.on(judgment).linked
        if verdict and verdict.kind == "confirmed" and not (link.used or link.doubt):  # the same answer again
            self._speaks_of(verdict.data["by"], [judgment])
            self._add_ground(judgment, [verdict.data["by"]], verdict)

    def _rule(self, event: Event) -> None:
        subject, data, human = event.subject, event.data, event.data["by"]
        word, theirs = self._word(subject), self._word(human)
        if earlier := word.own:
            self._word(earlier.data["by"]).overruled = True
            if earlier.kind != "corrected":
                self._ended[earlier.id] = event.time
        self._answer_link(event)
        self._given[event.id] = word.own = event
        word.time, theirs.overruled = event.time, False
        self._speaks_of(human, {subject} - {human} | (word.subjects or set()))
        word.rejection = event if event.kind == "rejected" else None
        if event.kind == "confirmed":
            self._add_ground(subject, [human], event)
        elif event.kind == "corrected":
            # Correcting back to an earlier correction brings that one back.
            theirs.correction = theirs.rejection = None
            self.corrected.discard(human)
            self._link(human, Link(event.id, used=True))
            if human != subject:
                word.correction = human
                self.corrected.add(subject)
            if data["freestanding"]:
                theirs.freestanding = data.get("read", ())

    def _answer_link(self, event: Event) -> None:
        """A verdict on a judgment is its second look, and may replace the verdict that the judgment came from."""
        word = self.on(event.subject)
        link, earlier = word.link, word.linked
        if not (link and earlier):
            return
        if not link.doubt and earlier.kind != "rejected" and event.kind != "confirmed":
            self._ended[earlier.id] = event.time
        self._link(event.subject, link._replace(doubt="") if link.used else None)
