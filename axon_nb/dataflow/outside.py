"""The outside: one name for all other code, files and databases. What a statement left there lasts until it reruns."""

import time
from dataclasses import dataclass, field
from typing import Any

from axon_nb.dataflow.feeds import ASSUMED, FIRM, GUESSED, LEFT, NOTHING, PRESENT, Feed, Log, Strand, trust_of, trusted


@dataclass(eq=False)
class Cell:
    """A notebook's cell, through its runs and edits."""

    rank: int  # in the order of first runs, which is all that a kernel knows of the notebook's
    statements: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)  # that it binds
    digests: list[str] = field(default_factory=list)
    epoch: Any = None  # of the store, when it last ran
    failed: bool = False


@dataclass(eq=False)
class Statement:
    """One run of a cell's statement. A script and a recorded function each count as one."""

    label: str = ""
    cell: Cell | None = None
    text: str = ""
    handed: Log = field(default_factory=Log)  # all that Python got while it ran
    written: Log = field(default_factory=Log)  # what the functions of its flows and grids gave to other code
    began: float = field(default_factory=time.time)
    ended: float = float("inf")

    @property
    def key(self) -> tuple[Cell | None, str]:
        """The same in each of its runs."""
        return self.cell, self.text

    def follows(self, other: "Statement") -> bool:
        """Whether a fresh run would have been through that statement by now."""
        if not (other.cell and self.cell) or other.text not in other.cell.statements:
            return False
        if other.cell is self.cell and self.text in self.cell.statements:
            return self.cell.statements.index(other.text) < self.cell.statements.index(self.text)
        return other.cell.rank < self.cell.rank


class Store:
    """What each statement left, on its last run and before."""

    def __init__(self, trust: str = LEFT) -> None:
        self._trust, self._replaced = trust, NOTHING
        self.last: dict[tuple[Cell | None, str], tuple[Feed, Statement]] = {}

    def leave(self, statement: Statement, feed: Feed, *, failed: bool = False) -> None:
        earlier, run = self.last.get(statement.key, (NOTHING, statement))
        if run is not statement and statement.cell and not failed:
            # One that has no result to give this time may have kept its old file.
            kept = NOTHING if any(map(is_result, feed)) else frozenset(filter(is_result, earlier))
            earlier, self._replaced = kept, self._replaced | trusted(earlier - kept, GUESSED)
            run = run if kept else statement
        if earlier or feed or statement.key in self.last:
            self.last[statement.key] = (earlier | feed, run)

    def read(self, reader: Statement) -> Feed:
        guess = GUESSED if reader.cell else ASSUMED
        left = [
            (feed, run.label, reader.follows(run) or (run is reader and run.cell)) for feed, run in self.last.values()
        ]
        return self._replaced.union(
            *(trusted(feed, self._trust if is_sure else guess, at) for feed, at, is_sure in left)
        )


def is_result(strand: Strand) -> bool:
    return trust_of(strand) in (FIRM, PRESENT)
