"""The parts of a published file that each state one judgment."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

from axon_nb.display import PLAIN
from axon_nb.evidence.tracking import standing_of
from axon_nb.files import shown
from axon_nb.publish import commit
from axon_nb.publish.commit import Target
from axon_nb.records import Status, shorten
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import summary_of, value_of
from axon_nb.storage.ledger import Ledger


def places_of(ledger: Ledger, judgment: str) -> set[tuple[str, str]]:
    """Its slots in its runs. Whatever a repair, a re-run or a correction makes of it shares one of these."""
    state, found = ledger.state, {("", judgment)}
    for id in state.verdicts.with_subjects(judgment) if judgment in ledger.graph else ():
        for run in filter(state.counted, ledger.graph.runs[id]):
            key = ledger.runs[state.latest_run(run)].key
            found.add((key, ledger.judgment(id).slot))
            if ledger.runs[run].result == id and "grid" not in ledger.runs[run].options:
                found.add((key, ""))  # whichever step gives the result
    return found


class Paragraph:
    """One paragraph of a report, with the judgment that it states."""

    def __init__(self, reader: StoreReader, target: Target, number: int, data: dict[str, Any]) -> None:
        self._reader, self._target, self._data = reader, target, data
        self.number = number  # counted from 1
        self.judgment = reader.judgment(self._data["judgment"])
        self.policy: str = self._data["policy"]
        self.label: str = self._data["label"]
        self.title = target.title  # of its report
        self.quotes: list[str] = list(dict.fromkeys(name for name, _ in self._data["quotes"]))  # sources' names

    @property
    def path(self) -> Path:
        return self._reader.ledger.home / self._target.path

    @property
    def place(self) -> str:
        return f"paragraph {self.number}"

    @property
    def described(self) -> str:
        """Its label, and its sources where that does not tell it from its namesakes."""
        names = map(self._reader.ledger.state.names.shown, self.quotes)
        sources = ", ".join(name for name in names if name not in self.label.partition("[")[2])
        return f"{self.label} ({sources})" if sources else self.label

    @property
    def problem(self) -> str | None:
        """Why it could not be published today, or None."""
        self._reader.ledger.sync()
        return commit.problem_of(self._reader, self._data)

    @property
    def text(self) -> str:
        """Its Markdown."""
        start, end = self._data["span"]
        return self._reader.ledger.text(self._target.text)[start:end]

    def rests_on(self, judgments: Collection[str], sources: Collection[str]) -> bool:
        # A judgment that a person upheld is not flagged, but its footnote would still quote the source.
        return self.judgment.id in judgments or any(name in sources for name in self.quotes)

    def __str__(self) -> str:
        return f"{shown(self.path)}, {self.place} ({self.label})"

    def __repr__(self) -> str:
        return f"{self} is out of date: {why}" if (why := self.problem) else str(self)

    def _repr_html_(self) -> str:
        return f"<span {PLAIN}>{escape(repr(self))}</span>"


class TableCell(Paragraph):
    """One cell of an exported grid. Its `number` is its row's, and `cell` is its address, such as B2."""

    @property
    def cell(self) -> str:
        from openpyxl.utils import get_column_letter

        return f"{get_column_letter(self._data['column'])}{self.number}" if self.number else ""

    @property
    def place(self) -> str:
        return f"cell {self.cell}" if self.number else "summary"

    @property
    def text(self) -> str:
        return summary_of(self.judgment, 2000)

    @property
    def problem(self) -> str | None:
        """Why the file no longer has it right, or None."""
        ledger = self._reader.ledger
        ledger.sync()
        if gone := [name for name in self.quotes if name in ledger.state.withdrawn]:
            return f"{ledger.state.names.shown(gone[0])!r} is withdrawn"
        status = standing_of(ledger, [self.judgment.id]).status(self.judgment.id)
        return {Status.SUPERSEDED: "it is superseded", Status.NEEDS_REVIEW: "it needs review"}.get(status)


class ExportedSentence(TableCell):
    """One sentence of an exported report."""

    @property
    def place(self) -> str:
        return f"sentence {self.number}"

    def __str__(self) -> str:
        return f"{shown(self.path)}, {self.place}: “{shorten(str(value_of(self.judgment)), 70)}”"


Wanted = Callable[[str, str | None], bool]  # of a cell's judgment and its document


def _cells(reader: StoreReader, target: Target, wanted: Wanted) -> Iterator[TableCell]:
    cells = target.cells
    if not cells:
        return
    for row, (document, ids) in enumerate(zip(cells["documents"], cells["judgments"], strict=True), 2):
        for column, (name, id) in enumerate(zip(cells["columns"], ids, strict=True), 2):
            if id and wanted(id, document):
                data = {
                    "judgment": id,
                    "policy": "",
                    "label": f"{name} [{reader.ledger.state.names.shown(document)}]",
                    "quotes": [(document, 0)],
                }
                yield TableCell(reader, target, row, {**data, "column": column})
    for number, (id, names) in enumerate(cells.get("sentences", ()), 1):
        if id and any(wanted(id, name) for name in (None, *names)):
            data = {"judgment": id, "policy": "", "label": cells["report"], "quotes": [(name, 0) for name in names]}
            yield ExportedSentence(reader, target, number, data)
    if (id := cells["summary"]) and wanted(id, None):
        yield TableCell(reader, target, 0, {"judgment": id, "policy": "", "label": "of the rows", "quotes": []})


def paragraphs_of(reader: StoreReader, files: Iterable[Target], wanted: Wanted = lambda *_: True) -> list[Paragraph]:
    found: list[Paragraph] = []
    for target in files:
        found += [Paragraph(reader, target, at, data) for at, data in enumerate(target.paragraphs, 1)]
        found += _cells(reader, target, wanted)
    return found
