"""What an explorer last saw of the files. No event tells of a change there, and a look at all of them is slow."""

from __future__ import annotations

from collections.abc import Sequence

from axon_nb.evidence.tracking import drift
from axon_nb.grids import documents
from axon_nb.grids.definition import Definition
from axon_nb.storage.ledger import Ledger


class Disk:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._drifted: list[str] | None = None
        self._joined: tuple[object, dict[str, str]] = (None, {})

    def look(self, grids: Sequence[str], sources: Sequence[str] | None) -> dict[str, str]:
        """The sources that are in doubt now, with the reason. Only the files of `sources` are looked at, or all."""
        found = drift(self._ledger, list(self._ledger.state.versions) if sources is None else sources)
        self._drifted = list(found)
        return self.joined(grids, again=True) | found

    def drift(self) -> dict[str, str]:
        """Of the files that had changed at the last look, those that have not been read since."""
        if self._drifted is not None:
            return drift(self._ledger, self._drifted)
        found = drift(self._ledger, list(self._ledger.state.versions))
        self._drifted = list(found)
        return found

    def joined(self, grids: Sequence[str], *, again: bool = False) -> dict[str, str]:
        """The sources whose row's folder held other files at the last look, unless an update has been since."""
        state = self._ledger.state
        listings = [state.grid_rows.get(name) for name in grids]
        if again or listings != self._joined[0]:
            found: dict[str, str] = {}
            for name in grids:
                found |= documents.joined(self._ledger, Definition.of(state.grids[name]))
            self._joined = listings, found
        return self._joined[1]
