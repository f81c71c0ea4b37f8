"""The events of screening, accepting and publishing, indexed. docs/publishing.md lists their kinds."""

from weakref import WeakKeyDictionary

from axon_nb.lineage.state import Event
from axon_nb.storage.ledger import Ledger

_KINDS = {"decided", "examined", "screened", "answered", "consulted", "prepared", "writing", "written", "dropped"}


class Book:
    def __init__(self, ledger: Ledger) -> None:
        self.of, self.size = ledger.events, len(ledger.events)
        self.decisions: dict[str, dict[str, Event]] = {}  # judgment -> policy -> the latest, whether it counts or not
        self.screenings: dict[tuple[str, int, str], Event] = {}  # by source, version and policy
        self.answers: dict[tuple[str, str, int], Event] = {}  # by subject, policy fingerprint and check number
        self.opinions: dict[str, Event] = {}  # a model's yes or no, by request
        self.changes: dict[str, Event] = {}
        self.dropped: set[str] = set()
        self.writes: dict[tuple[str, str], Event] = {}  # by change and path: `writing`, until it is `written`
        for event in sorted((e for e in ledger.events.values() if e.kind in _KINDS), key=lambda e: e.time):
            self._apply(event)

    def _apply(self, event: Event) -> None:
        subject, data = event.subject, event.data
        match event.kind:
            case "decided" | "examined":
                self.decisions.setdefault(subject, {})[data["policy"]] = event
            case "screened":
                self.screenings[subject, data["version"], data["policy"]] = event
            case "answered":
                self.answers[subject, data["fingerprint"], data["check"]] = event
            case "consulted" if data["answer"] is not None:
                self.opinions[data["request"]] = event
            case "prepared":
                self.changes[subject] = event
            case "dropped":
                self.dropped.add(subject)
            case "writing" | "written":
                self.writes[subject, data["path"]] = event


_books: WeakKeyDictionary[Ledger, Book] = WeakKeyDictionary()


def book_of(ledger: Ledger) -> Book:
    with ledger.lock:
        book = _books.get(ledger)
        if book is None or book.of is not ledger.events or book.size != len(ledger.events):
            book = _books[ledger] = Book(ledger)
        return book
