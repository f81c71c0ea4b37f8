"""A grid as its model answered it, so that a comparison is not of what people made of that."""

from __future__ import annotations

from collections.abc import Sequence

from axon_nb.grids.facts import Facts
from axon_nb.grids.layout import Column
from axon_nb.grids.table import Cell, Snapshot
from axon_nb.runtime.record.verdict_index import run_of
from axon_nb.storage.rows import RunRow

SETTLED = "settled"  # a person's word spared the model this question, or went into it


class Answers(Snapshot):
    def cell(self, document: str, column: Column, runs: Sequence[RunRow]) -> Cell:
        cell, ledger = super().cell(document, column, runs), self.ledger
        if self._builds_on_a_person(document, column, runs):
            return cell._replace(outcome=SETTLED, row=None)
        id, seen = cell.id or "", set()
        while (word := ledger.state.verdicts.on(id)).link and word.link.used and word.linked and id not in seen:
            seen.add(id)
            id = word.linked.subject
            if not all(ledger.state.stands(*version) for version in word.linked.data.get("read", ())):
                return cell._replace(outcome=SETTLED, row=None)
        if not seen:
            return cell
        run = run_of(ledger, id)
        if id in seen or not (run and "grid" in run.options and self.holds(run, column.name)):
            return cell._replace(outcome=SETTLED, row=None)
        row = ledger.judgment(id)
        node = next((node for node in ledger.nodes(run.id) if node.judgment == id), None)
        return cell._replace(outcome=row.outcome, row=row, node=node)

    def _builds_on_a_person(self, document: str, column: Column, runs: Sequence[RunRow]) -> bool:
        under = (other for other in self.columns if other.name in column.needs)
        return any(
            Snapshot.cell(self, document, other, runs).corrected or self._builds_on_a_person(document, other, runs)
            for other in under
        )


class Unruled(Facts):
    def rejected(self, cell: Cell) -> bool:
        return False
