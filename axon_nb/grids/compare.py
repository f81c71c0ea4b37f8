"""Two grids, cell by cell, with what each cost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from axon_nb.display import PLAIN, SHOWN, Table, plural
from axon_nb.errors import AxonError
from axon_nb.grids.gold import Gold
from axon_nb.grids.score import Opener, Score, percent, remark
from axon_nb.grids.table import Cell, Snapshot
from axon_nb.grids.unruled import SETTLED, Answers, Unruled
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Judgment
from axon_nb.storage.rows import exchanges_of
from axon_nb.values import codec

if TYPE_CHECKING:
    import pandas


class Spending(NamedTuple):
    """The replies that a grid's rows stand on, whether they were asked for it or reused."""

    calls: int
    tokens: int
    cost: float | None  # US dollars, if the model has a price
    seconds: float  # for how long any of them was being waited for


@dataclass(frozen=True)
class Difference:
    document: str
    question: str  # the column's name
    old: Judgment | None
    new: Judgment | None
    old_text: str
    new_text: str
    kind: str  # fixed, broken or changed
    explore: Callable[[], Any] = field(repr=False, compare=False)  # opens the explorer at this cell


def spending(table: Snapshot) -> Spending:
    ledger = table.ledger
    nodes = ledger.nodes(*(run.id for name in table.documents for run in table.runs(name)[:1]))
    replies = [ledger.reply(id) for id in {id for node in nodes for id in exchanges_of(node)}]
    # A shared request has a reply for each of its questions, and the sum of a document's parts took no request.
    costs = [reply.cost for reply in replies if reply.cost is not None]
    return Spending(
        calls=len({(reply.run, *reply.prompt) for reply in replies if reply.seconds}),
        tokens=sum((reply.input_tokens or 0) + (reply.output_tokens or 0) for reply in replies),
        cost=sum(costs) if costs else None,
        seconds=_covered([(reply.time / 1e6 - reply.seconds, reply.time / 1e6) for reply in replies]),
    )


def _covered(spans: list[tuple[float, float]]) -> float:
    """Calls overlap, and a local model's wait for each other, so their sum would mean nothing."""
    total, until = 0.0, 0.0
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, until))
        until = max(until, end)
    return total


class GridComparison:
    """From one grid to another. `changed` has every cell whose value differs, the `fixed` and `broken` among them.

    It is of the models' own answers. A cell that only a person answered, or that builds on a correction, is left out.
    """

    def __init__(
        self, reader: StoreReader, sides: Sequence[tuple[Snapshot, Opener]], gold: Any, match: Any, encoding: str | None
    ) -> None:
        left, right = tables = [Answers(table.ledger, table.definition, table.listing) for table, _ in sides]
        opener, facts = sides[1][1], Unruled(reader)
        self._names, self._open = (left.definition.name, right.definition.name), opener
        self.spent = (spending(left), spending(right))
        before, after = ({(table.shown(c.document), c.column): c for c in table.cells()} for table in tables)
        if before.keys().isdisjoint(after):
            raise AxonError(f"{' and '.join(self._names)} have no document and column in common.")
        self._settled = {key for cells in (before, after) for key, cell in cells.items() if cell.outcome == SETTLED}
        pairs = [(before[key], cell) for key, cell in after.items() if key in before and key not in self._settled]
        self._compared = len(pairs)
        self.scores: tuple[Score, Score] | None = None
        if gold is not None:
            first = Score(reader, left, Gold(gold, left, encoding), match, sides[0][1], facts, self._settled)
            self.scores = (
                first,
                Score(reader, right, Gold(gold, right, encoding), match, opener, facts, self._settled),
            )
        was, now = ({(m.document, m.question): m for m in s.marks} for s in self.scores) if self.scores else ({}, {})
        self._remarks: dict[tuple[str, str], tuple[str, str]] = {}
        self.changed: list[Difference] = []

        def reads(cell: Cell) -> str:
            return f"{facts.lack(cell)} {codec.encode(facts.value(cell))}"

        for old, new in pairs:
            if reads(old) == reads(new):
                continue
            key, kind = (left.shown(old.document), old.column), "changed"
            if key in was and was[key].right != now[key].right:
                kind = "fixed" if now[key].right else "broken"
            wanted = f" {remark(now[key])}" if key in now else ""
            self._remarks[key] = (kind, f"In {self._names[0]}: {facts.text(old)}.{wanted}")
            self.changed.append(
                Difference(
                    document=key[0],
                    question=old.column,
                    old=reader.judgment(old.id) if old.id else None,
                    new=reader.judgment(new.id) if new.id else None,
                    old_text=facts.text(old),
                    new_text=facts.text(new),
                    kind=kind,
                    explore=partial(opener, self._remarks, key),
                )
            )
        self.fixed = [one for one in self.changed if one.kind == "fixed"]
        self.broken = [one for one in self.changed if one.kind == "broken"]

    def explore(self) -> Any:
        """The second grid, with these cells marked."""
        return self._open(self._remarks, None)

    def df(self) -> pandas.DataFrame:
        """A row for each cell that changed."""
        return self._differences(self.changed).df()

    def _differences(self, some: list[Difference]) -> Table:
        rows = [(one.document, one.question, one.old_text, one.new_text, one.kind) for one in some]
        return Table(("document", "question", "old", "new", "kind"), rows, total=len(self.changed))

    def _tables(self) -> list[Table]:
        rows = []
        for side, (name, spent) in enumerate(zip(self._names, self.spent, strict=True)):
            score = self.scores[side] if self.scores else None
            shares = map(percent, (score.accuracy, score.precision, score.recall)) if score else ()
            cost = f"${spent.cost:,.4f}" if spent.cost else "–"
            rows.append((name, *shares, f"{spent.calls:,}", f"{spent.tokens:,}", cost, f"{spent.seconds:,.1f} s"))
        shares_heads = ("accuracy", "precision", "recall") if self.scores else ()
        tables = [Table(("grid", *shares_heads, "calls", "tokens", "cost", "time"), rows)]
        ordered = sorted(self.changed, key=lambda one: ("broken", "fixed", "changed").index(one.kind))
        return [*tables, self._differences(ordered[:SHOWN])] if ordered else tables

    def _headline(self) -> str:
        scored = f": {len(self.fixed):,} fixed, {len(self.broken):,} broken" if self.scores else ""
        share = f"{len(self.changed):,} of {plural(self._compared, 'cell')}"
        settled = f" Left out: {plural(len(self._settled), 'cell')} with no answer of the model's own."
        return f"From {' to '.join(self._names)}, {share} changed{scored}.{settled if self._settled else ''}"

    def __repr__(self) -> str:
        return "\n\n".join([self._headline(), *map(repr, self._tables())])

    def _repr_html_(self) -> str:
        return f"<p {PLAIN}>{escape(self._headline())}</p>" + "".join(table._repr_html_() for table in self._tables())
