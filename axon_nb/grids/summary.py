"""A grid's row, as its summary is given it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from axon_nb.records import Evidence, Passage, shorten, text_of
from axon_nb.results.views import Judgment, gap_of, node_of, row_of
from axon_nb.runtime.record.admit import Admission, Composite
from axon_nb.storage.ledger import Ledger
from axon_nb.values import codec
from axon_nb.values.traced import INSUFFICIENT, Told, Traced, control, derive

QUOTATIONS = 3  # of a cell, that a summary's model is shown
_GAPS = (
    'These are answers read from documents. "not stated": all of the document was read, and it gives no answer. '
    '"not found": only part of it was read. "cannot tell": it may hold an answer that could not be read.'
)


@dataclass
class GridRow(Composite):
    """A row as a summary is given it: the document's name and the cells' values. A model is told more."""

    document: Evidence | list[Evidence]
    cells: dict[str, Judgment | None]
    found: Judgment | None  # what Find picked: it falls with the document, and outlives an edit that no step read
    as_text: bool
    questions: dict[str, str] | None = None
    row: str = ""  # its name in the record
    column: str = ""  # it stands for this cell's value alone

    def only(self, column: str, among: Iterable[str]) -> GridRow:
        """A row that has a gap among these is left out, so that the lists of a total stay in step."""
        document = self.document if isinstance(self.document, Evidence) else list(self.document)  # shared by no other
        cells = {name: self.cells[name] for name in among}
        return replace(self, document=document, cells=cells, questions=None, column=column)

    def admit(self, admission: Admission) -> Traced:
        ledger = admission.ledger
        plain = Admission(ledger, unwrap=True)
        document = plain(self.document)
        if document.missing:
            return document
        if document.emptied:
            return Traced(None, document.edges, missing=INSUFFICIENT, note="all of its sources are withdrawn")
        cells = {column: plain(cell) for column, cell in self.cells.items()}
        stays = control((plain(self.found) if self.found else document).edges)
        admission.uses += plain.uses
        name = ledger.state.names.shown(self.row or document.value.name)
        if self.column:
            one = derive(cells[self.column].value, *cells.values()).under(stays)._replace(key=name)
            lacks = any(cell.value is None for cell in cells.values())
            return Traced(None, one.edges, missing=INSUFFICIENT, note=f"{name} lacks a value") if lacks else one
        value: Any = {"document": name} | {column: cell.value for column, cell in cells.items()}
        said = {column: _answer(self.cells[column], cell) for column, cell in cells.items()}
        brief = "; ".join(f"{column}: {text}" for column, text in ({"document": name} | said).items())
        lines = [f"- {column}: {said[column]}{_quotations(ledger, cell)}" for column, cell in cells.items()]
        told = Told(_heading(self.questions or {}), brief, "\n".join([f"{name}:", *lines]))
        whole = derive(brief if self.as_text else value, *cells.values())
        return whole.under(stays)._replace(key=name, told=told)


def _answer(judgment: Judgment | None, cell: Traced) -> str:
    if cell.value is not None:
        return codec.as_text(cell.value)
    gap = judgment and gap_of(row_of(judgment), node_of(judgment))
    return gap or "no answer"


def _quotations(ledger: Ledger, cell: Traced) -> str:
    cites = [] if cell.missing else [cite for cite in cell.cites if cite.how == "cited"][:QUOTATIONS]
    quoted = (Passage(ledger.evidence(c.source, c.version), c.start, c.end) for c in cites)
    return "".join(f" “{shorten(text_of(passage), 300)}”" for passage in quoted)


def _heading(questions: dict[str, str]) -> str:
    asked = [f"- {column}: {question}" for column, question in questions.items() if question]
    return "\n".join([_GAPS, *(["The questions were:", *asked] if asked else [])])
