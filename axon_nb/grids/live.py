"""A grid's table that lives as long as it is shown. It reads again only the rows that an event can have changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice

from axon_nb.grids.definition import Definition
from axon_nb.grids.facts import Facts
from axon_nb.grids.table import Cell, Snapshot
from axon_nb.lineage.events import Event
from axon_nb.lineage.standing import Standing
from axon_nb.results.reader import StoreReader


def _reshapes(event: Event, grid: str) -> bool:
    """A source's name may stand in any cell, and so may a purged text."""
    return "name" in event.data or event.kind == "purged" or (event.kind in ("grid", "rows") and event.subject == grid)


class LiveTable(Snapshot):
    """Rows go by their numbers. Use it under the ledger's lock, and call `catch_up` first."""

    def __init__(self, reader: StoreReader, name: str, drift: Mapping[str, str]) -> None:
        self.reader, self.name = reader, name
        self.stamp = 0  # grows with every change
        self._start(drift)

    def _start(self, drift: Mapping[str, str]) -> None:
        ledger = self.reader.ledger
        ledger.sync()
        self._drop("sources", "documents", "columns", "finished", "summary_run", "_names")
        super().__init__(ledger, Definition.of(ledger.state.grids[self.name]))
        self.stamp = self.shaped = self.stamp + 1  # what is older than `shaped` had other rows or columns
        self._stand(ledger.standing.with_drift(drift))
        self._graph, self._heard = ledger.graph, len(ledger.events)
        self._running, self._words = self._unfinished(), self._said()
        self._numbers = {name: number for number, name in enumerate(self.documents)}
        self._changed: dict[int, int] = {}  # row -> stamp, the latest last
        self._homes: dict[str, list[int]] = {}  # judgment -> rows in which it stands or stood
        self._read: set[int] = set()
        self._finished: dict[str, bool] = {}
        self._counted: dict[int, Counter[str]] = {}
        self._counts = Counter[str]()  # their sum

    def _stand(self, standing: Standing) -> None:
        self.standing, self.facts = standing, Facts(self.reader, standing)

    def _drop(self, *cached: str) -> None:
        for name in cached:
            self.__dict__.pop(name, None)

    @cached_property
    def sources(self) -> list[str]:
        return [*self.listing.sources, *self.definition.given_sources]

    @property
    def running(self) -> bool:
        return bool(self._running)

    @property
    def changed(self) -> int:
        """The stamp of the latest change to a row."""
        return next(reversed(self._changed.values()), self.shaped)

    # Hearing

    def _is_own(self, run: str) -> bool:
        place = self.ledger.runs[run].options.get("grid") if run in self.ledger.runs else None
        return place is not None and place["grid"] == self.name

    def _unfinished(self) -> set[str]:
        return set(filter(self._is_own, self.ledger.unfinished & self.ledger.state.active))

    def _said(self) -> dict[str, object]:
        words = self.ledger.state.verdicts
        return {id: (word.own, word.link, word.linked, word.rejection, word.correction) for id, word in words}

    def catch_up(self, drift: Mapping[str, str]) -> None:
        ledger, before = self.ledger, self.standing
        standing = ledger.standing.with_drift(drift)
        if standing is before:  # nothing has been recorded
            return
        news = list(islice(reversed(ledger.events.values()), max(0, len(ledger.events) - self._heard)))
        if ledger.graph is not self._graph or any(_reshapes(event, self.name) for event in news):
            return self._start(drift)
        self._stand(standing)
        self._heard = len(ledger.events)
        running, words = self._unfinished(), self._said()
        subjects = {event.subject for event in news}
        runs = running | self._running | set(filter(self._is_own, subjects))
        judgments = subjects | {id for id in words.keys() | self._words if words.get(id) != self._words.get(id)}
        self._running, self._words = running, words

        rows = self._rows_of(judgments)
        for run in runs:
            self._steps.pop(run, None)
            if (name := ledger.runs[run].options["grid"]["row"]) in self._numbers:
                rows.add(self._numbers[name])
        self._forget(rows)
        if (runs or any(name in ledger.state.versions for name in subjects)) and self._has_other_shape():
            return self._start(drift)
        self.stamp += 1
        for row in rows | self._rows_of(standing.now.flagged.keys() ^ before.now.flagged.keys()):
            self._changed.pop(row, None)
            self._changed[row] = self.stamp
            self._counts.subtract(self._counted.pop(row, {}))

    def _rows_of(self, judgments: Iterable[str]) -> set[int]:
        return {row for id in judgments for row in self._homes.get(id, ())}

    def _forget(self, rows: Iterable[int]) -> None:
        for row in rows:
            self._rows.pop(self.documents[row], None)
            self._finished.pop(self.documents[row], None)
            self._read.discard(row)
        self._drop("finished", "summary_run")

    def _has_other_shape(self) -> bool:
        shape = self.documents, self.columns
        self._drop("documents", "columns")
        return shape != (self.documents, self.columns)

    # Reading

    def changed_since(self, stamp: int) -> list[int]:
        found = []
        for row, changed in reversed(self._changed.items()):
            if changed <= stamp:
                break
            found.append(row)
        return found

    def _went_through(self, document: str) -> bool:
        if document not in self._finished:
            self._finished[document] = super()._went_through(document)
        return self._finished[document]

    def read(self, rows: Sequence[int]) -> list[Cell]:
        """From now on, changes to these rows are noted."""
        unread = [row for row in rows if row not in self._read]
        self.load(self.documents[row] for row in unread)
        self._read.update(unread)
        homes, verdicts = self._homes, self.ledger.state.verdicts
        for row in unread:
            for cell in self.row(self.documents[row]).values():
                id = cell.node and cell.node.judgment
                while id:  # the model's answer, and each correction on top of it
                    homes.setdefault(id, []).append(row)
                    id = verdicts.on(id).correction if id in verdicts.corrected else None
        return [cell for row in rows for cell in self.row(self.documents[row]).values()]

    def counts(self) -> Counter[str]:
        due = [row for row in range(len(self.documents)) if row not in self._counted]
        self.read(due)
        for row in due:
            self._counted[row] = self.facts.counts(self.row(self.documents[row]).values())
            self._counts.update(self._counted[row])
        return +self._counts
