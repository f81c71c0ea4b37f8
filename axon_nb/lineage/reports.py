"""The events of reports, indexed, and the shapes in which the store keeps a report's text."""

from collections.abc import Iterable
from typing import TypedDict

from axon_nb.lineage.events import Event

PURGED = "(Purged.)"  # in the place of a sentence


class Section(TypedDict):
    """A section that a model drafted, or with no question all of an author's own text."""

    heading: str
    question: str
    read: list[str]  # the sources that the drafting model was shown, or that its values rest on
    pieces: list[str]  # its Markdown. Every second piece is a sentence, so that a purge can take out one.


def text_of_sections(sections: Iterable[Section]) -> str:
    return "\n".join("".join(section["pieces"]) for section in sections)


class Reports:
    def __init__(self) -> None:
        self.definitions: dict[str, Event] = {}  # name -> its latest
        self.searched: dict[str, Event] = {}  # name -> its sources, when every sentence was last searched for in them
        self.edits: dict[str, dict[str, list[Event]]] = {}  # by name and sentence: those not taken back, oldest first
        self.changes = 0

    def apply(self, event: Event) -> None:
        self.changes += 1
        if event.kind == "report":
            self.definitions[event.subject] = event
        elif event.kind == "searched":
            self.searched[event.subject] = event
        else:
            edits = self.edits.setdefault(event.subject, {}).setdefault(event.data["sentence"], [])
            if "undoes" in event.data:
                edits[:] = [edit for edit in edits if edit.id != event.data["undoes"]]
            else:
                edits.append(event)
