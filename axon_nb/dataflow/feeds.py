"""A feed stands in for a value. It is a set of strands, each of which says one thing of the value or of a member."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# What a strand says
VERY = "very"  # it may be the very object of one of these events
MADE = "made"  # it was computed from these, or they chose it
SHAPE = "shape"  # these decided which members it has, or their order. One member does not rest on them.
PLACE = "place"  # it is an index into the lists that have this shape
PLAIN = "plain"  # it may be no result at all. A literal text is kept, since it may name variables.
BOX = "box"  # it may be this mutable object. Names that hold one object share what is stored in it.
CODE = "code"  # it may be this function or module
BOUND = "bound"  # it may be this method of what else it holds. `list` stands for any that changes a container.
SOME = "some"  # it may be this box or code, or hold it anywhere
KIND = "kind"  # one of those below

# How far an event counts
FIRM = "firm"
PRESENT = "present"  # it only matters that the call had a value
LISTED = "listed"  # not at all for one source or judgment, to which it does not matter what stood beside it
LEFT = "left"  # an earlier statement left it outside. If it has fallen, that statement has to run again.
ASSUMED = "assumed"  # while it stands, since nothing could be run again to replace it
GUESSED = "guessed"  # only the sources under it: it was replaced, or a fresh run would not have got to it yet
VERSION = "version"  # in place of `where`: what a listed source holds counts too, as with the number of its passages

UNKNOWN: Any = object()
ANY, KEY = ("any",), ("key",)  # steps from a value to a member, besides an index and a key
DEEPEST, _LOOSE = 4, {VERY: MADE, SHAPE: MADE, BOX: SOME, CODE: SOME, BOUND: SOME}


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
    kinds: Feed = frozenset()  # of those of their values that can be changed
    memo: dict[Any, Any] = field(default_factory=dict)
    is_direct: bool = True  # the expression names the function that was called
    is_ordered: bool = True  # they ended in the order in which the source makes them


class Slice(NamedTuple):
    log: Log
    start: int = 0
    end: int = sys.maxsize  # with those that are yet to come
    trust: str = FIRM
    where: str = ""  # the cell that left it outside, or "ours" for what a session that it holds could tell


class Strand(NamedTuple):
    use: str
    what: Any
    at: tuple[Any, ...] = ()  # the member that it speaks of
    part: tuple[Any, ...] = ()  # of the events' values


@dataclass(eq=False)
class Scope:
    around: Scope | None = None
    names: Collection[str] = ()
    globals: Collection[str] = ()
    values: dict[str, Any] | None = None  # the real ones, of a module or a closure

    def variable(self, name: str) -> Variable:
        scope, is_global = self, False
        while scope.around and (is_global or name not in scope.names):
            scope, is_global = scope.around, is_global or name in scope.globals
        return scope, name


Feed = frozenset[Strand]
Variable = tuple[Scope, str]


class Def(NamedTuple):
    """One of the user's functions. It has no node if its source is missing."""

    name: str
    node: Any
    scope: Scope
    defaults: Feed = frozenset()
    recorded: str = ""  # the decorator of ours that it has
    given: Call | None = None  # the arguments that a `partial` has settled
    waiting: Call | None = None  # it is a coroutine, which makes this call when it is awaited


class Call(NamedTuple):
    node: Any
    arguments: tuple[Feed, ...] = ()
    keywords: tuple[tuple[str, Feed], ...] = ()
    rest: Feed = frozenset()  # what may go to any parameter
    is_handed: bool = False  # it is made elsewhere than it is written

    def all(self) -> Feed:
        return self.rest.union(*self.arguments, *dict(self.keywords).values())

    def and_then(self, later: Call) -> Call:
        return later._replace(arguments=self.arguments + later.arguments, keywords=self.keywords + later.keywords)

    def at(self, position: int | None, keyword: str = "") -> Feed:
        is_given = position is not None and position < len(self.arguments)
        return self.arguments[position or 0] if is_given else dict(self.keywords).get(keyword, self.rest)


def one(use: str, what: Any) -> Feed:
    return frozenset({Strand(use, what)})


NOTHING: Feed = frozenset()
LITERAL = one(PLAIN, None)
CUT = one(MADE, "cut")  # a position or a count had a part, so another source may move up for one that is withdrawn
UNEVEN = one(SHAPE, "uneven")  # its members do not stand one for one with those of the list that it was made from
READ = one(MADE, "read")  # other code had a part, and may have read a source's file

# Kinds of values
HANDLE = one(KIND, "handle")  # evidence, a judgment or a run, whose content cannot be had without an event
DATA = one(KIND, "data")  # a list, a mapping or one of the user's objects
CLASS = one(KIND, "class")  # the user's
OBJECT = one(KIND, "object")  # a library's, such as a table, which holds only what it was given
HELD = one(KIND, "held")  # by one of the user's objects, so a method of that one's name may be a library's
POOL = one(KIND, "pool")  # of threads, or one of its futures
LAZY = one(KIND, "lazy")  # it is in a generator, from which any code may draw, and stop at any element
LATER = one(KIND, "later")  # a thread or a task that outlasts its statement may still change it
FOREIGN = one(KIND, "foreign")  # other code may change it at any time
OURS = one(KIND, "ours")  # a session, a grid and the like
SOURCES, RUNTIME = one(KIND, "sources"), one(KIND, "runtime")  # `session.evidence`, and `runtime`


def top(feed: Feed, use: str) -> list[Any]:
    return [strand.what for strand in feed if strand.use == use and not strand.at]


def functions_in(feed: Iterable[Strand]) -> list[Def]:
    return [strand.what for strand in feed if type(strand.what) is Def]


def used_as(use: str, feed: Iterable[Strand]) -> Feed:
    return frozenset(Strand(use, strand.what) for strand in feed)


def loose(strand: Strand) -> Strand:
    """The same, of a value that was computed from the one that it speaks of."""
    use = _LOOSE.get(strand.use, strand.use)
    return Strand(use, strand.what) if strand.at or use is not strand.use else strand


def inside(feed: Iterable[Strand], *steps: Any) -> Feed:
    """That of a container which holds the value."""
    placed = (Strand(use, what, (*steps, *at), part) for use, what, at, part in feed)
    return frozenset(one if len(one.at) <= DEEPEST else loose(one) for one in placed)


def trust_of(strand: Strand) -> str | None:
    return strand.what.trust if type(strand.what) is Slice else None


def trusted(feed: Feed, trust: str, where: str = "") -> Feed:
    """A guess stays a guess."""
    kept = (None, GUESSED) if trust == GUESSED else (None, GUESSED, ASSUMED)
    return frozenset(
        s if trust_of(s) in kept else s._replace(what=s.what._replace(trust=trust, where=where)) for s in feed
    )


def unlisted(feed: Iterable[Strand]) -> Feed:
    return frozenset(strand for strand in feed if trust_of(strand) != LISTED) - CUT


def so_far(feed: Iterable[Strand]) -> Feed:
    """With only the events that there have been."""
    found = []
    for strand in feed:
        if type(events := strand.what) is not Slice or events.start < events.end < sys.maxsize:
            found.append(strand)
        elif events.start < (end := min(events.end, len(events.log.events))):
            found.append(Strand(strand[0], Slice(events.log, events.start, end, *events[3:]), *strand[2:]))
    return frozenset(found)
