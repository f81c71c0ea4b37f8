"""The verdicts in a grid's cells: naming those that go out of use, and bringing a variant's along."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from axon_nb.display import plural
from axon_nb.errors import AxonError
from axon_nb.grids.table import Cell, Snapshot
from axon_nb.lineage.events import Event
from axon_nb.records import Outcome, Passage, shorten, text_of
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import value_of
from axon_nb.review import verdicts
from axon_nb.runtime.record.rulings import quotations
from axon_nb.storage.ledger import Ledger

Judgments = Mapping[tuple[str | None, str], str]  # by document and column; the summary has neither

_NOUNS = {"corrected": "correction", "confirmed": "confirmation", "rejected": "rejection"}


def _verdicts(ledger: Ledger, judgment: str) -> list[Event]:
    """A correction that was confirmed has both."""
    word = ledger.state.verdicts.on(judgment)
    return [event for event in (word.linked, word.own) if event and ledger.state.verdicts.in_force(event.id)]


def out_of_use(ledger: Ledger, before: Judgments, after: Judgments, verb: str = "went") -> list[str]:
    """A sentence that names the verdicts which the first cells have and the second lack, if there are any."""
    kept = {event.id for id in after.values() for event in _verdicts(ledger, id)}
    named = []
    for (document, column), id in before.items():
        events = _verdicts(ledger, id)
        if not events or not kept.isdisjoint(event.id for event in events):
            continue
        if events[-1].kind == "rejected" and (document, column) in after:  # that answer is gone, as it should be
            continue
        cell = f"{column} [{ledger.state.names.shown(document)}]" if document else "the summary"
        named.append(f"the {_NOUNS[events[0].kind]} of {cell}")
    if not named:
        return []
    listed = shorten(", ".join(named), 600)
    return [f"{plural(len(named), 'verdict')} {verb} out of use: {listed}. The store keeps them: see `verdicts`."]


def judgments_in(cells: Iterable[Cell]) -> Judgments:
    return {(cell.document, cell.column): cell.id for cell in cells if cell.id}


def bring_along(reader: StoreReader, variant: Snapshot, grid: Snapshot) -> list[str]:
    """Give the variant's verdicts again on the grid's cells, unless one has a later verdict. Says what came of it."""
    ledger, brought, left = reader.ledger, 0, []
    own = {(grid.shown(cell.document), cell.column): cell.id for cell in grid.cells()}
    for cell in variant.cells():
        events, id = _verdicts(ledger, cell.id or ""), own.get((variant.shown(cell.document), cell.column))
        if not (cell.id and events) or (id and any(e.time > events[-1].time for e in _verdicts(ledger, id))):
            continue
        if id and _give_again(reader, cell, events[-1], id):
            brought += 1
        else:
            left.append(f"{cell.column} [{ledger.state.names.shown(cell.document)}]")
    said = [f"Brought {plural(brought, 'verdict')} from {variant.definition.name}."] if brought else []
    if left:
        said.append(
            f"Left behind, since the cell is missing, differs or needs review: {shorten(', '.join(left), 600)}."
        )
    return said


def _give_again(reader: StoreReader, cell: Cell, verdict: Event, id: str) -> bool:
    ledger, row = reader.ledger, cell.row
    assert row
    if verdict.kind != "rejected" and row.id in ledger.standing.now.flagged:
        return False
    same = ledger.value(row) == ledger.value(ledger.judgment(id))
    try:
        if verdict.kind == "rejected":
            return same and bool(verdicts.reject(reader, id, verdict.reason))
        if same and not cell.corrected:
            return bool(verdicts.confirm(reader, id, verdict.reason))
        value = value_of(reader.judgment(row.id)) if row.outcome == Outcome.COMPLETED else None
        quoted = (Passage(ledger.evidence(c.source, c.version), c.start, c.end) for c in quotations(row))
        quote, author = next(map(text_of, quoted), None), verdict.data.get("author", "")
        return bool(verdicts.correct(reader, id, value, verdict.reason, quote, author=author))
    except AxonError:
        return False
