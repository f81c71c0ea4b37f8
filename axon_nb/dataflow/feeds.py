"""A feed stands in for a value. It is a set of strands, each of which says one thing of the value or of a member."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from axon_nb.dataflow import known
from axon_nb.dataflow.events import LISTED

# What a strand says
VERY = "very"  # it may be the very object of one of these events
MADE = "made"  # it was computed from these, or they chose it
SHAPE = "shape"  # these decided which members it has, or their order. One member does not rest on them.
PLACE = "place"  # it is an index into the lists that have this shape
PLAIN = "plain"  # it may be no result at all. A literal text is kept, since it may name variables.
BOX = "box"  # it may be this mutable object. Names that hold one object share what is stored in it.
CODE = "code"  # it may be this function or module
SOME = "some"  # it may be this box or code, or hold it anywhere
KIND = "kind"  # one of the kinds in `known`

ANY, KEY = ("any",), ("key",)  # steps from a value to a member, besides an index and a key
DEEPEST, _LOOSE = 4, {VERY: MADE, SHAPE: MADE, BOX: SOME, CODE: SOME}


class Strand(NamedTuple):
    use: str
    what: Any
    at: tuple[Any, ...] = ()  # the member that it speaks of
    part: tuple[Any, ...] = ()  # of the events' values


Feed = frozenset[Strand]


@dataclass(eq=False)
class Scope:
    around: Scope | None = None
    names: Collection[str] = ()
    globals: Collection[str] = ()
    values: dict[str, Any] | None = None  # the real ones, of a module or a closure
    node: Any = None  # the function whose real closure it is

    def variable(self, name: str) -> Variable:
        scope, is_global = self, False
        while scope.around and (is_global or name not in scope.names):
            scope, is_global = scope.around, is_global or name in scope.globals
        return scope, name


Variable = tuple[Scope, str]


class Def(NamedTuple):
    """One of the user's functions. It has no node if its source is missing."""

    name: str
    node: Any
    scope: Scope
    defaults: Feed = frozenset()
    recorded: str = ""  # the decorator of ours that it has


class Call(NamedTuple):
    node: Any
    arguments: tuple[Feed, ...] = ()
    keywords: tuple[tuple[str, Feed], ...] = ()
    rest: Feed = frozenset()  # what may go to any parameter

    def all(self) -> Feed:
        return self.rest.union(*self.arguments, *(feed for _, feed in self.keywords))

    def shifted(self) -> Call:
        return self._replace(arguments=self.arguments[1:])

    def at(self, position: int | None, keyword: str = "") -> Feed:
        is_given = position is not None and position < len(self.arguments)
        return self.arguments[position or 0] if is_given else dict(self.keywords).get(keyword, self.rest)


def one(use: str, what: Any) -> Feed:
    return frozenset({Strand(use, what)})


NOTHING: Feed = frozenset()
LITERAL, FOREIGN = one(PLAIN, None), one(KIND, known.FOREIGN)
LAZY, LATER, OBJECT = one(KIND, known.LAZY), one(KIND, known.LATER), one(KIND, known.OBJECT)
CUT = one(MADE, "cut")  # a position or a count had a part, so another source may move up for one that is withdrawn
UNEVEN = one(SHAPE, "uneven")  # its members do not stand one for one with those of the list that it was made from
READ = one(MADE, "read")  # other code had a part, and may have read a source's file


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


def is_listing(strand: Strand) -> bool:
    return getattr(strand.what, "trust", None) == LISTED


def unlisted(feed: Iterable[Strand]) -> Feed:
    return frozenset(strand for strand in feed if not is_listing(strand)) - CUT
