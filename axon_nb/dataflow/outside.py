"""The outside: one name for all other code, files and databases. What a statement left there lasts until it reruns."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from axon_nb.dataflow.events import ASSUMED, FIRM, GUESSED, LEFT, PRESENT, Logs, Slice
from axon_nb.dataflow.feeds import MADE, NOTHING, Feed, Strand
from axon_nb.dataflow.known import ADDING
from axon_nb.dataflow.stack import Activation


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
    """One run of a statement of a cell, a script or a recorded function."""

    node: Any = None  # or a function and its call, where a library has called the user's code
    label: str = ""
    cell: Cell | None = None
    text: str = ""
    logs: Logs = field(default_factory=dict)  # without a node if none of the user's code was on the stack
    made: dict[Any, Any] = field(default_factory=dict)  # its boxes and scopes, the same in each evaluation
    depths: dict[Any, int] = field(default_factory=dict)  # in how many loops each of them was made
    too_long: set[Any] = field(default_factory=set)  # itself, or the running functions that cannot be followed
    activation: Activation = field(default_factory=Activation)

    def handed(self, but: Container[Any] = ()) -> Feed:
        logs = [log for key, log in self.logs.items() if key not in but and key[1] not in ADDING]
        return frozenset(Strand(MADE, log.since()) for log in logs)

    def follows(self, cell: Cell | None, text: str) -> bool:
        """Whether a fresh run would have been through that statement by now."""
        if not (cell and self.cell) or text not in cell.statements:
            return False
        if cell is self.cell and self.text in cell.statements:
            return cell.statements.index(text) < cell.statements.index(self.text)
        return cell.rank < self.cell.rank


class Store:
    """What each statement left, on its last run and before."""

    def __init__(self, trust: str = LEFT) -> None:
        self._trust, self._replaced = trust, NOTHING
        self._last: dict[tuple[Cell | None, str], tuple[Feed, Statement]] = {}

    def leave(self, statement: Statement, feed: Feed, *, failed: bool = False) -> None:
        earlier, run = self._last.get((statement.cell, statement.text), (NOTHING, statement))
        if run is not statement and statement.cell and not failed:
            # One that has no result to give this time may have kept its old file.
            kept = NOTHING if any(map(is_result, feed)) else frozenset(filter(is_result, earlier))
            earlier, self._replaced = kept, self._replaced | trusted(earlier - kept, GUESSED)
            run = run if kept else statement
        if earlier or feed or (statement.cell, statement.text) in self._last:
            self._last[statement.cell, statement.text] = (earlier | feed, run)

    def read(self, reader: Statement) -> Feed:
        found = [self._replaced]
        for (cell, text), (feed, run) in self._last.items():
            guess = GUESSED if reader.cell else ASSUMED
            found.append(trusted(feed, self._trust if reader.follows(cell, text) else guess, run.label))
        return NOTHING.union(*found)


def is_result(strand: Strand) -> bool:
    return type(strand.what) is Slice and strand.what.trust in (FIRM, PRESENT)


def trusted(feed: Feed, trust: str, where: str = "") -> Feed:
    """A guess stays a guess."""
    weaker = (GUESSED,) if trust == GUESSED else (GUESSED, ASSUMED)
    kept = {strand for strand in feed if type(strand.what) is not Slice or strand.what.trust in weaker}
    return frozenset(kept).union(s._replace(what=s.what._replace(trust=trust, where=where)) for s in feed - kept)
