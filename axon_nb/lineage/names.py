"""What sources are called. A source keeps its first name in the record, and is shown under its file's present one."""

from collections.abc import Mapping

from axon_nb.lineage.events import Event
from axon_nb.records import FirstName


class Names:
    def __init__(self) -> None:
        self._shown: dict[str, str] = {}
        self._holder: dict[str, str] = {}  # every name that a source has had -> the last source to take it

    def apply(self, event: Event) -> None:
        source = event.subject
        if name := event.data.get("name"):
            self._shown[source], self._holder[name] = name, source
        elif event.kind == "added" and event.data["version"] == 1:
            self._holder[source] = source
        self._holder.setdefault(source, source)

    def label(self, rows: Mapping[str, str]) -> None:
        """A grid's rows of several files are shown under their folders' present names, and are no sources to find."""
        self._shown.update(rows)

    def shown(self, source: str) -> str:
        return self._shown.get(source, source)

    def renamed(self, source: str) -> bool:
        return source in self._shown

    def find(self, name: object) -> str | None:
        """The source that a user means: the one that has this name now, or else the last that had it."""
        found: str | None
        if isinstance(name, FirstName):
            found = name if name in self._holder else None
        else:
            found = self._holder.get(name) if isinstance(name, str) else None
        return found and self.first(found)

    def first(self, source: str) -> str:
        """Its name in the record, in a form that `find` takes for no other source's."""
        if source not in self._shown:
            return str(source)
        name = FirstName(source)
        name.shown = self._shown[source]
        return name
