"""Values that come from Python, with the evidence in them brought up to date."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.records import SOURCE, Edge, Evidence, Passage, shorten, text_of
from axon_nb.results.views import Judgment, gap_of, node_of, row_of
from axon_nb.runtime.record.recorder import traced_of
from axon_nb.storage.ledger import Ledger
from axon_nb.values import codec
from axon_nb.values.traced import (
    COMPLETED,
    INSUFFICIENT,
    RANGE,
    Told,
    Traced,
    absent,
    control,
    derive,
    in_place,
    listed,
    of_evidence,
)


class Settled:
    """A value whose grounds are settled, inside a container whose other members are not."""

    def __init__(self, traced: Traced) -> None:
        self.traced = traced


QUOTATIONS = 3  # of a cell, that a summary's model is shown
_GAPS = (
    'These are answers read from documents. "not stated": all of the document was read, and it gives no answer. '
    '"not found": only part of it was read. "cannot tell": it may hold an answer that could not be read.'
)
TRACKED = (Evidence, Passage, Judgment, Settled)


@dataclass
class GridRow:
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


def import_judgment(ledger: Ledger, id: str) -> Traced:
    """A judgment of another run. One that may carry withdrawn text has no value."""
    traced = traced_of(ledger, ledger.judgment(id))
    if ledger.state.withdrawn and id in ledger.standing.tainted:
        note = f"{ledger.judgment(id).step} rests on a withdrawn source"
        return traced._replace(value=None, cites=(), missing=INSUFFICIENT, note=note)
    return traced


def current(ledger: Ledger, evidence: Evidence) -> Evidence:
    """The latest version of a source, withdrawn or not."""
    key = (evidence.name, evidence.version)
    if key not in ledger.sources or ledger.evidence(*key) != evidence:
        raise AxonError(f"The evidence {evidence.name!r} belongs to another store. Add it to this session first.")
    return ledger.evidence(evidence.name)


class Admission:
    """Turns values into what a flow or function may be given. `uses` collects the judgments among them."""

    def __init__(self, ledger: Ledger, other: Callable[[Any], Traced] = Traced, *, unwrap: bool) -> None:
        self.ledger, self.other = ledger, other
        self.unwrap = unwrap  # a flow gets a judgment's value; a Python function gets the judgment
        self.uses: list[str] = []
        self._within: set[int] = set()  # a container may hold itself

    def __call__(self, value: Any) -> Traced:
        if isinstance(value, Settled):
            return value.traced
        if isinstance(value, Evidence | Passage):
            return self._evidence(value)
        if isinstance(value, GridRow):
            return self._grid_row(value)
        if isinstance(value, Judgment):
            if value.id not in self.ledger.graph:
                raise AxonError(f"The judgment {value.step} belongs to another store.")
            self.uses.append(value.id)
            traced = import_judgment(self.ledger, value.id)
            if self.ledger.judgment(value.id).outcome != COMPLETED:
                traced = in_place(traced)
            return traced if self.unwrap or traced.missing else traced._replace(value=value)
        if id(value) in self._within or not any(isinstance(leaf, TRACKED) for leaf in codec.leaves(value)):
            return self.other(value)
        self._within.add(id(value))
        try:
            return self._container(value)
        finally:
            self._within.remove(id(value))

    def _grid_row(self, row: GridRow) -> Traced:
        plain = Admission(self.ledger, unwrap=True)
        document = plain(row.document)
        if document.missing:
            return document
        if document.emptied:
            return Traced(None, document.edges, missing=INSUFFICIENT, note="all of its sources are withdrawn")
        cells = {column: plain(cell) for column, cell in row.cells.items()}
        stays = control((plain(row.found) if row.found else document).edges)
        self.uses += plain.uses
        name = self.ledger.state.names.shown(row.row or document.value.name)
        if row.column:
            one = derive(cells[row.column].value, *cells.values()).under(stays)._replace(key=name)
            lacks = any(cell.value is None for cell in cells.values())
            return Traced(None, one.edges, missing=INSUFFICIENT, note=f"{name} lacks a value") if lacks else one
        value: Any = {"document": name} | {column: cell.value for column, cell in cells.items()}
        said = {column: self._answer(row.cells[column], cell) for column, cell in cells.items()}
        brief = "; ".join(f"{column}: {text}" for column, text in ({"document": name} | said).items())
        lines = [f"- {column}: {said[column]}{self._quotations(cell)}" for column, cell in cells.items()]
        told = Told(_heading(row.questions or {}), brief, "\n".join([f"{name}:", *lines]))
        whole = derive(brief if row.as_text else value, *cells.values())
        return whole.under(stays)._replace(key=name, told=told)

    def _answer(self, judgment: Judgment | None, cell: Traced) -> str:
        if cell.value is not None:
            return codec.as_text(cell.value)
        gap = judgment and gap_of(row_of(judgment), node_of(judgment))
        return gap or "no answer"

    def _quotations(self, cell: Traced) -> str:
        cites = [] if cell.missing else [cite for cite in cell.cites if cite.how == "cited"][:QUOTATIONS]
        quoted = (Passage(self.ledger.evidence(c.source, c.version), c.start, c.end) for c in cites)
        return "".join(f" “{shorten(text_of(passage), 300)}”" for passage in quoted)

    def _container(self, value: Any) -> Traced:
        if isinstance(value, list | tuple | set | frozenset):
            ordered = value if isinstance(value, list | tuple) else sorted(value, key=codec.encode)
            elements = [self(item) for item in ordered]
            whole = listed(elements)
            if self.unwrap:
                return whole
            # A function gets the very object, so that its changes to it reach the caller as in plain Python.
            return whole._replace(value=value if _same(ordered, whole.value) else _like(value, whole.value))
        named = {
            key: self(item) for key, item in (value if isinstance(value, dict) else codec.fields(value) or {}).items()
        }
        whole = listed(list(named.values()))._replace(items=None)
        if all(traced.value is item for traced, item in zip(named.values(), _values(value), strict=True)):
            return whole._replace(value=value)
        if isinstance(value, dict):
            return whole._replace(value={key: traced.value for key, traced in named.items() if not traced.missing})
        if lack := next((traced for traced in named.values() if traced.missing), None):
            return Traced(None, whole.edges, missing=lack.missing, note=lack.note)
        record = copy.copy(value)
        for key, traced in named.items():
            object.__setattr__(record, key, traced.value)
        return whole._replace(value=record)

    def _evidence(self, value: Evidence | Passage) -> Traced:
        old = value if isinstance(value, Evidence) else value.evidence
        new = current(self.ledger, old)
        if new.name in self.ledger.state.withdrawn:
            return absent(new.name)
        if new.version == old.version:
            return of_evidence(value)
        if isinstance(value, Evidence):
            return of_evidence(new)
        if (start := text_of(new).find(text_of(value))) >= 0:
            return of_evidence(Passage(new, start, start + len(text_of(value))))
        note = f"the passage is no longer in {new.name!r}"
        edges = frozenset({Edge(SOURCE + new.name, RANGE, new.version)})
        return Traced(None, edges, missing=INSUFFICIENT, note=note, key=SOURCE + new.name)


def _heading(questions: dict[str, str]) -> str:
    asked = [f"- {column}: {question}" for column, question in questions.items() if question]
    return "\n".join([_GAPS, *(["The questions were:", *asked] if asked else [])])


def _values(value: Any) -> Any:
    return (value if isinstance(value, dict) else codec.fields(value) or {}).values()


def _same(old: Any, new: list[Any]) -> bool:
    return len(old) == len(new) and all(a is b for a, b in zip(old, new, strict=True))


def _like(old: Any, items: list[Any]) -> Any:
    if hasattr(old, "_make") and len(items) == len(old):
        return old._make(items)
    return tuple(items) if isinstance(old, tuple) else set(items) if isinstance(old, set | frozenset) else items


_VERSION = re.compile(r'(\{"\$(?:evidence|passage)":"(?:[^"\\]|\\.)*"),"version":\d+')
_JUDGMENT = re.compile(r'\{"\$judgment":"(\w+)"\}')


def place_of(ledger: Ledger, judgment: str) -> str:
    """What stays the same when the cell that made a judgment is run again."""
    row = ledger.judgment(judgment)
    if row.run not in ledger.runs:
        return f":{row.slot}"
    key = ledger.runs[row.run].key
    # A run's result is the same argument whichever step gave it, so it keeps the place of the first result.
    results = [result for run in ledger.runs_by_key[key] if (result := ledger.runs[run].result)]
    return f"{key}:{ledger.judgment(results[0]).slot if judgment in results else row.slot}"


def identity(ledger: Ledger, value: Any, encoded: str) -> str:
    """What makes two runs' arguments the same: sources by name, and judgments by their place."""
    if "$" not in encoded:
        return encoded
    text = _JUDGMENT.sub(lambda match: place_of(ledger, match[1]), _VERSION.sub(r"\1", encoded))
    if codec.OPAQUE in encoded:  # a description does not tell two objects apart
        text += ledger.writer + str([id(leaf) for leaf in codec.leaves(value) if codec.OPAQUE in codec.encode(leaf)])
    return text
