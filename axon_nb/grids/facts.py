"""What a person wants to know of a cell: its value, its status, its quotation and who gave it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from axon_nb.display import plural
from axon_nb.evidence.tracking import standing_on_disk
from axon_nb.grids.table import COMPLETED, PENDING, Cell
from axon_nb.lineage.events import Event
from axon_nb.lineage.standing import Standing
from axon_nb.records import Gap, Kind, Outcome, Passage, shorten
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import gap_of, summary, value_of
from axon_nb.values import codec
from axon_nb.values.citations import widen


class Facts:
    """As of the moment it is made, and of the files as they are on disk."""

    def __init__(self, reader: StoreReader, standing: Standing | None = None) -> None:
        self._reader, self._ledger = reader, reader.ledger
        self.standing = standing or standing_on_disk(reader.ledger)

    def answered(self, cell: Cell) -> bool:
        """An answer that a person rejected is none."""
        return cell.outcome == COMPLETED and not self.rejected(cell)

    def rejected(self, cell: Cell) -> bool:
        return cell.row is not None and cell.row.id in self.standing.rejected

    def _verdict(self, cell: Cell) -> Event | None:
        """The latest that was given on it, or carried over to it."""
        return self.standing.state.verdicts.on(cell.id or "").verdict

    def confirmed(self, cell: Cell) -> bool:
        verdict = self._verdict(cell)
        return verdict is not None and verdict.kind == "confirmed" and cell.id not in self.standing.doubted

    def value(self, cell: Cell) -> Any:
        if not (cell.row and self.answered(cell)):
            return None
        return codec.decode(self._ledger.value(cell.row), self._ledger.evidence, self._reader.judgment)

    def status(self, cell: Cell) -> str | None:
        return self.standing.status(cell.id).value if cell.id else None

    def lack(self, cell: Cell) -> str | None:
        """What stands in place of a value, if there is none."""
        if self.rejected(cell):
            return "rejected"
        if cell.outcome == COMPLETED and cell.row and cell.row.value != "null":
            return None
        if cell.outcome == Outcome.UNDETERMINED:
            return "unverified" if cell.node and "false_citations" in cell.node.detail else "undetermined"
        if gap := self.gap(cell):
            return gap
        return "not asked yet" if cell.outcome == PENDING else cell.outcome

    def gap(self, cell: Cell) -> str | None:
        gap: Gap | None = gap_of(cell.row, cell.node) if cell.row and not self.rejected(cell) else None
        return gap and gap.value

    def rivals(self, cell: Cell) -> str:
        """The answers between which its files do not decide."""
        return cell.node.detail.get("rivals", "") if cell.node and self.lack(cell) == "undetermined" else ""

    def to_review(self, cell: Cell) -> bool:
        return cell.id in self.standing.now.flagged or (cell.outcome != COMPLETED and self.waits(cell))

    def waits(self, cell: Cell) -> bool:
        """Whether its answer is held back until a person has looked."""
        return cell.outcome == Outcome.UNDETERMINED and not (self.rejected(cell) or self.confirmed(cell))

    def text(self, cell: Cell, width: int = 80) -> str:
        lack = self.lack(cell)
        if not lack:
            return _spelled(self.value(cell), width)
        if rivals := self.rivals(cell):
            return summary(f"{lack}: {rivals}", max(width, 40))
        if cell.id and lack in ("unverified", "undetermined"):
            held_back = value_of(self._reader.judgment(cell.id))
            return lack if held_back is None else f"{lack}: {_spelled(held_back, width)}"
        return lack

    def quotes(self, cell: Cell) -> list[Passage]:
        """The sentences that it cites. Withdrawn text is not handed out."""
        if not cell.row or (self.lack(cell) and not self.rivals(cell)):
            return []
        ledger = self._ledger
        cites = [cite for cite in cell.row.citations if cite.source not in ledger.state.withdrawn]
        if cell.corrected:  # what the model cited was for the answer that was wrong
            cites = [cite for cite in cites if cite.how == "cited"]
        return widen(Passage(ledger.evidence(c.source, c.version), c.start, c.end) for c in cites)

    def page(self, cell: Cell) -> int | None:
        """Where the cited words begin, which may be a page after their sentence does."""
        if not (cell.row and (quotes := self.quotes(cell))):
            return None
        first = quotes[0]
        inside = (
            c for c in cell.row.citations if c.source == first.evidence.name and first.start <= c.start < first.end
        )
        return next((Passage(first.evidence, c.start, c.end) for c in inside), first).page

    def author(self, cell: Cell) -> str:
        if not cell.row:
            return ""
        if cell.corrected:
            return _person(self.standing.state.verdicts.on(cell.row.id).linked)
        if cell.node and cell.node.reply:
            author = self._ledger.reply(cell.node.reply).model
        else:
            author = "code" if cell.row.kind == Kind.COMPUTED and cell.outcome == Outcome.COMPLETED else ""
        if self.confirmed(cell):
            return f"{author}, confirmed by {_person(self._verdict(cell))}".removeprefix(", ")
        return author

    def drift(self, cell: Cell) -> str:
        for name in cell.sources:
            if fate := self.standing.drift.get(name):
                whose = "its file" if name == cell.document else f"the file of {self._ledger.state.names.shown(name)}"
                return f"{whose} has {fate}"
        return ""

    def files(self, cell: Cell) -> str:
        """The sources that it cites."""
        return ", ".join(dict.fromkeys(self._ledger.state.names.shown(one.evidence.name) for one in self.quotes(cell)))

    def reason(self, cell: Cell) -> str:
        """Why it waits for a second look, or else what the person said who gave its verdict."""
        verdict = self._verdict(cell)
        return self.drift(cell) or self.standing.doubted.get(cell.id or "") or (verdict.reason if verdict else "")

    def counts(self, cells: Iterable[Cell]) -> Counter[str]:
        words = []
        for cell in cells:
            words.append(self.lack(cell) or "answered")
            if cell.corrected:
                words.append("corrected")
            if self.to_review(cell):
                words.append("review")
        return Counter(words)

    def tally(self, cells: Iterable[Cell]) -> str:
        return worded(self.counts(cells))


def worded(counts: Counter[str]) -> str:
    """As in "31 answered, 4 not stated, 1 error, 2 need review"."""
    review, corrected, errors = counts["review"], counts["corrected"], counts["error"]
    parts = [f"{counts[word]:,} {word}" for word in sorted(counts.keys() - {"review", "corrected", "error"})]
    parts += [plural(errors, "error")] if errors else []
    parts += [f"{corrected:,} corrected"] if corrected else []
    parts += [f"{review:,} {'needs' if review == 1 else 'need'} review"] if review else []
    return ", ".join(parts) or "no cells"


def _person(verdict: Event | None) -> str:
    return (verdict.data.get("author") if verdict else "") or "a person"


def _spelled(value: Any, width: int) -> str:
    if type(value) is str:
        return shorten(value, width)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and all(isinstance(item, str | int | float) for item in value):
        return summary("; ".join(summary(item, width) for item in value) or "none", width)
    return summary(value, width)
