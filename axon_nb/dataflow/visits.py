"""One step of a search: a term, and what becomes of its value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, NamedTuple

from axon_nb.dataflow.stack import Place
from axon_nb.dataflow.terms import (
    Loop,
    Path,
    Site,
    Term,
)


class Use(Enum):
    """What becomes of a term's value."""

    MOVED = "it may end up in the value as it is"
    FILTER = "it decides whether its own turn adds an element"
    COMPUTED = "the value is computed from it"
    QUIET = "the same, but which evidence exists does not matter"
    CHOICE = "only how it was picked matters"
    COUNT = "only how many elements it has matters"
    LENGTH = "the same, but not how much evidence there is"
    PRESENT = "only whether there was one matters"

    __hash__ = object.__hash__


MOVED, FILTER, COMPUTED, QUIET, CHOICE, COUNT, LENGTH, PRESENT = Use


class Kinds(NamedTuple):
    """How the runtime's own objects are told from data."""

    is_handle: Callable[[Any], bool]  # its content cannot be had without an event: evidence, a judgment, a run
    is_inert: Callable[[Any], bool]  # no data flows through it: a session
    sources_of: Callable[[Any], Sequence[Any]]  # all the evidence, if it is a session's collection of that


class Visit(NamedTuple):
    term: Term
    place: Place
    use: Use
    carried: Loop | None = None  # any turn of this loop is meant, not the latest
    path: Path = ()  # from the term's value to the part that is taken
    at: Path = ()  # from the value in question to where that part is put
    turning: bool = False  # a later loop takes the carried loop's elements one by one
    ordered: bool = True
    ended: Site | None = None  # the call that used it
    when: int = 0  # the order at which the variable was read that led here
    listed: bool = False  # a variable on the way has shown which evidence is in it
