"""What Python was handed, and when."""

from __future__ import annotations

import itertools
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

UNKNOWN: Any = object()
clock = itertools.count(1)

# How far an event counts
FIRM = "firm"
PRESENT = "present"  # it only matters that the call had a value
LISTED = "listed"  # not at all for one source or judgment, to which it does not matter what stood beside it
LEFT = "left"  # an earlier statement left it outside. If it has fallen, that statement has to run again.
ASSUMED = "assumed"  # while it stands, since nothing could be run again to replace it
GUESSED = "guessed"  # only the sources under it: it was replaced, or a fresh run would not have got to it yet


@dataclass(eq=False)
class Event:
    """A recorded call ended, or Python read a judgment or some evidence."""

    ground: Any  # what it stands for, which only the runtime understands
    value: Any = UNKNOWN  # what the code got, unless that was an exception
    elements: Sequence[Event] = ()  # of a list, if each has grounds of its own
    time: int = 0


@dataclass(eq=False)
class Log:
    """The events of one expression."""

    events: list[Event] = field(default_factory=list)
    kinds: set[str] = field(default_factory=set)  # of their values
    memo: dict[Any, Any] = field(default_factory=dict)
    is_direct: bool = True  # the expression names the function that was called
    is_ordered: bool = True  # they ended in the order in which the source makes them
    is_outside: bool = False  # they have joined the outside already

    def since(self, time: int = 0, trust: str = FIRM) -> Slice:
        return Slice(self, bisect_right(self.events, time - 0.5, key=lambda event: event.time), len(self.events), trust)


Logs = dict[Any, Log]  # by node, and by the name of the function or attribute


class Slice(NamedTuple):
    log: Log
    start: int
    end: int
    trust: str = FIRM
    where: str = ""  # the cell that left it outside
