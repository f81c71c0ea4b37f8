"""A grid against gold values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from axon_nb.display import PLAIN, SHOWN, Table, plural
from axon_nb.errors import AxonError, did_you_mean
from axon_nb.grids import matching
from axon_nb.grids.facts import Facts
from axon_nb.grids.gold import Gold
from axon_nb.grids.layout import Column
from axon_nb.grids.questions import DOCUMENT
from axon_nb.grids.table import SKIPPED, Cell, Snapshot
from axon_nb.records import Gap, Outcome, Status, text_of
from axon_nb.results.reader import StoreReader
from axon_nb.results.views import Judgment, summary

if TYPE_CHECKING:
    import pandas

Match = Callable[[Any, Any], Any]
Remarks = Mapping[tuple[str, str], tuple[str, str]]  # a document and a column -> a word for the cell, and a sentence
Opener = Callable[[Remarks, tuple[str, str] | None], Any]  # opens the explorer with these remarks, at a cell

_FAULTS = {
    "model": "the gold value was in the passages shown",
    "retrieval": "the gold value is in the document, and was not shown",
    "wording": "the document does not have the gold value in those words",
    "invented": "the gold has no value here",
}


class Mark(NamedTuple):
    """One cell against its gold value."""

    document: str
    question: str  # the column's name
    value: Any
    gold: Any
    right: bool
    judgment: Judgment | None
    shown: bool | None = None  # of a wrong cell: whether the gold value was in what the model was shown
    fault: str | None = None  # of a wrong cell, where it can be told: model, retrieval, wording, invented or error


class Figures:
    """Shares from 0 to 1, or None where there is nothing to divide by."""

    def __init__(self, marks: Sequence[Mark]) -> None:
        self.marks = list(marks)
        self.wrong = [mark for mark in marks if not mark.right]
        given = [mark for mark in marks if mark.value is not None]
        found = sum(mark.right for mark in given)
        self.accuracy = _share(len(marks) - len(self.wrong), len(marks))  # "not stated" is right where gold has none
        self.precision = _share(found, len(given))
        self.recall = _share(found, sum(mark.gold is not None for mark in marks))

    def __repr__(self) -> str:
        shares = (
            f"accuracy {percent(self.accuracy)}, precision {percent(self.precision)}, recall {percent(self.recall)}"
        )
        return f"{plural(len(self.marks), 'cell')}: {shares}"


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


class Score(Figures):
    """`score["law"]` has the same figures for one column, and `by_column` all of them as a DataFrame."""

    def __init__(
        self,
        reader: StoreReader,
        table: Snapshot,
        gold: Gold,
        match: Any,
        opener: Opener,
        facts: Facts,
        without: Collection[tuple[str, str]] = (),
    ) -> None:
        self._reader, self._facts, self._open = reader, facts, opener
        names = [column.name for column in table.columns]
        columns = [column for column in table.columns if column.name in gold.columns]
        documents = [name for name in table.documents if name in gold.values]
        matchers = _matchers(match, names)
        table.load(documents)
        cells = [(table.row(name)[column.name], column) for name in documents for column in columns]
        cells = [(cell, column) for cell, column in cells if (table.shown(cell.document), cell.column) not in without]
        super().__init__(
            [self._mark(c, column, gold.values[c.document][c.column], matchers.get(c.column)) for c, column in cells]
        )
        self.columns = {c.name: Figures([m for m in self.marks if m.question == c.name]) for c in columns}
        counts = {
            "cells hold a person's correction": sum(cell.corrected for cell, _ in cells),
            "cells need review": sum(self._facts.status(cell) == Status.NEEDS_REVIEW for cell, _ in cells),
            "documents have no gold row": len(table.documents) - len(documents),
            "gold rows are not in the grid": gold.other_rows,
            "gold columns are not in the grid": gold.other_columns,
        }
        self.notes = [f"{what.capitalize()}: {count:,}." for what, count in counts.items() if count]

    def _mark(self, cell: Cell, column: Column, gold: Any, match: Match | None) -> Mark:
        value, lack = self._facts.value(cell), self._facts.lack(cell)
        closed = column.type.startswith("Bool") or f"type {column.type} =" in column.declarations
        if value is None or gold is None:
            right = gold is None and lack in (*Gap, SKIPPED, "rejected")
        else:
            right = bool(match(value, gold) if match else matching.matches(value, gold, exact=closed))
        judgment = self._reader.judgment(cell.id) if cell.id else None
        mark = Mark(self._reader.ledger.state.names.shown(cell.document), cell.column, value, gold, right, judgment)
        if right or cell.corrected:
            return mark
        if cell.outcome == Outcome.ERROR:
            return mark._replace(fault="error")
        if gold is None:
            return mark._replace(fault="invented" if value is not None else None)
        if closed or isinstance(value, bool) or not (cell.node and cell.node.kind in ("ask", "exec")):
            return mark  # the words of a verdict need not stand in the text
        ledger = self._reader.ledger
        prompt = ledger.prompt(ledger.reply(cell.node.reply)) if cell.node.reply else ""
        if matching.occurs(gold, prompt.replace(column.question, "") if column.question else prompt):
            return mark._replace(shown=True, fault="model")
        there = any(matching.occurs(gold, text_of(ledger.evidence(name))) for name in cell.sources)
        return mark._replace(shown=False, fault="retrieval" if there else "wording")

    def __getitem__(self, column: str) -> Figures:
        if column not in self.columns:
            raise AxonError(f"No column called {column!r} was scored.{did_you_mean(str(column), self.columns)}")
        return self.columns[column]

    @property
    def by_column(self) -> pandas.DataFrame:
        import pandas

        rows = {name: (f.accuracy, f.precision, f.recall, len(f.marks)) for name, f in self.columns.items()}
        return pandas.DataFrame.from_dict(rows, orient="index", columns=["accuracy", "precision", "recall", "cells"])

    def df(self) -> pandas.DataFrame:
        """A row for each cell that was scored."""
        return Table(Mark._fields, self.marks).df()

    def explore(self) -> Any:
        """The grid, with its wrong cells marked."""
        return self._open({(m.document, m.question): ("wrong", remark(m)) for m in self.wrong}, None)

    def _tables(self) -> list[Table]:
        figures = [
            (name, len(f.marks), percent(f.accuracy), percent(f.precision), percent(f.recall), _faults(f))
            for name, f in self.columns.items()
        ]
        wrong = [
            (m.document, m.question, said(m.value), said(m.gold), _FAULTS.get(m.fault or "", m.fault))
            for m in self.wrong[:SHOWN]
        ]
        tables = [Table(("column", "cells", "accuracy", "precision", "recall", "faults"), figures)]
        if wrong:
            tables.append(Table((DOCUMENT, "column", "value", "gold", "why"), wrong, total=len(self.wrong)))
        return tables

    def _headline(self) -> str:
        return " ".join([f"{super().__repr__()}.", *self.notes])

    def __repr__(self) -> str:
        return "\n\n".join([self._headline(), *map(repr, self._tables())])

    def _repr_html_(self) -> str:
        figures, *wrong = (table._repr_html_() for table in self._tables())
        folded = "".join(
            f"<details><summary>{plural(len(self.wrong), 'wrong cell')}</summary>{t}</details>" for t in wrong
        )
        return f"<p {PLAIN}>{escape(self._headline())}</p>{figures}{folded}"


def said(value: Any) -> str:
    return "–" if value is None else summary(value, 60)


def remark(mark: Mark) -> str:
    why = f" {_FAULTS[mark.fault].capitalize()}." if mark.fault in _FAULTS and mark.gold is not None else ""
    return f"Gold: {Gap.NOT_STATED if mark.gold is None else said(mark.gold)}.{why}"


def _faults(figures: Figures) -> str:
    faults = [mark.fault for mark in figures.wrong if mark.fault]
    return ", ".join(f"{faults.count(fault)} {fault}" for fault in sorted(set(faults)))


def _matchers(match: Any, columns: Sequence[str]) -> Mapping[str, Match]:
    if match is None or callable(match):
        return dict.fromkeys(columns, match) if match else {}
    if not (isinstance(match, Mapping) and all(map(callable, match.values()))):
        raise AxonError("match is a function of a value and its gold value, or a mapping from columns to such.")
    for name in match.keys() - set(columns):
        raise AxonError(f"The grid has no column {name!r}.{did_you_mean(str(name), columns)}")
    return match
