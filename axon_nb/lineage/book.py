"""The events of screening, accepting and publishing, indexed. docs/store.md lists their kinds."""

from axon_nb.lineage.events import Event


class Book:
    def __init__(self) -> None:
        self.decisions: dict[str, dict[str, Event]] = {}  # judgment -> policy -> the latest, whether it counts or not
        self.screenings: dict[tuple[str, int, str], Event] = {}  # by source, version and policy
        self.answers: dict[tuple[str, str, int], Event] = {}  # by subject, policy fingerprint and check number
        self.opinions: dict[str, Event] = {}  # a model's yes or no, by request
        self.changes: dict[str, Event] = {}
        self.dropped: set[str] = set()
        self.writes: dict[tuple[str, str], Event] = {}  # by change and path: `writing`, until it is `written`
        self.exports: dict[str, Event] = {}  # by path: the latest that was no report or table
        self.wrote: dict[str, set[str]] = {}  # path -> the digests of all that the store has written there
        self.digests: set[str] = set()  # all of those
        self.results: set[str] = set()  # those that `output_to` wrote

    def apply(self, event: Event) -> None:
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
                self.changes.pop(subject, None)  # one that is prepared again goes last
                self.changes[subject] = event
            case "dropped":
                self.dropped.add(subject)
            case "writing" | "written":
                self.writes[subject, data["path"]] = event
                targets = self.changes[subject].data["targets"] if subject in self.changes else ()
                text = next((target["text"] for target in targets if target["path"] == data["path"]), "")
                self._note(data["path"], data.get("file") or text)
            case "exported":
                self.exports[subject] = event
                self._note(subject, data["file"])
                if data.get("result"):
                    self.results.add(data["file"])

    def _note(self, path: str, digest: str) -> None:
        self.wrote.setdefault(path, set()).add(digest)
        self.digests.add(digest)
