"""Variables and mutable objects during one evaluation, and what decided that it has got this far."""

from collections.abc import Callable, Iterable
from typing import Any, Self

from axon_nb.dataflow import feeds, known
from axon_nb.dataflow.context import Context, Root
from axon_nb.dataflow.events import ASSUMED, Slice
from axon_nb.dataflow.feeds import ANY, BOX, KIND, MADE, NOTHING, SHAPE, SOME, VERY, Feed, Strand, Variable, one
from axon_nb.dataflow.names import Names
from axon_nb.dataflow.outside import is_result, trusted

Variables = dict[Variable, Feed]
BEFORE = one("before", None)  # a variable may still hold what it held before the statement


def merged(first: Variables, second: Variables) -> Variables:
    differing = (key for key in first.keys() | second.keys() if first.get(key) is not second.get(key))
    return first | {key: first.get(key, BEFORE) | second.get(key, BEFORE) for key in differing}


class Memory:
    """Nothing of it reaches the context until the statement has ended."""

    steps, limit = 0, 6000  # of work
    path: tuple[Any, ...] = ()  # the calls that it is in
    turn: Any = None  # the running loop or function whose present turn it is in
    loops: tuple[Feed, ...] = ()  # for each that it is in, what decided its turns
    under = NOTHING  # what decided that the function which it is in was called. Its own variables do not rest on that.
    ambient = NOTHING  # events that came by a road which the source does not show. They may be in anything.
    within: Feed | None = None  # it is in a recorded function, only to see what that changes. These are its results.

    def __init__(self, context: Context, root: Root) -> None:
        self.context, self.statement, self.scope, self.control = context, root.running, root.scope, root.control
        self.variables: Variables = {}
        self.stores: dict[Any, Feed] = {}  # by box. Under None is what it gives to the outside.
        self.jumps: dict[type, Feed] = {}  # what decided that no break, return or exception has led elsewhere
        self.made, self.depths, self._left = root.running.made, root.running.depths, NOTHING
        self.names_read: set[Variable] = set()
        self._earlier: list[dict[str, Any]] = []
        self.growth = 0

    def setting(self, **fields: Any) -> Self:
        """For a `with`. An exception leaves all as it was where that was raised."""
        self._earlier.append({name: getattr(self, name) for name in fields})
        vars(self).update(fields)
        return self

    def __enter__(self) -> None: ...

    def __exit__(self, error: Any, *_: object) -> None:
        vars(self).update({} if error else self._earlier.pop())

    def repeat(self, work: Callable[[], Any]) -> None:
        """Any number of times, which is until nothing grows."""
        before = None
        while before != (before := (dict(self.variables), self.growth, self.decided)):
            work()
            self.variables = merged(before[0], self.variables)

    @property
    def decided(self) -> Feed:
        return self.control.union(self.ambient, *self.jumps.values())

    def held(self, variable: Variable) -> Feed:
        feed = self.variables.get(variable, BEFORE)
        return feed - BEFORE | self.context.held(variable) if feed >= BEFORE else feed

    def bind(self, name: str, feed: Feed) -> None:
        scope, _ = variable = self.scope.variable(name)
        self.variables[variable] = feed | (self.decided - self.under if scope is self.scope else self.decided)

    def new(self, node: Any, use: str = BOX) -> Feed:
        """The same box in every pass, but another in the running turn."""
        box = self.made.setdefault((node, self.path, self.turn), object())
        self.depths[box] = len(self.loops)
        return one(use, box)

    def stored(self, box: Any) -> Feed:
        return self.context.stores.get(box, NOTHING) | self.stores.get(box, NOTHING)

    def put(self, box: Any, feed: Feed) -> None:
        if not feed <= self.stores.get(box, NOTHING):
            self.stores[box], self.growth = self.stores.get(box, NOTHING) | feed, self.growth + 1

    def change(self, owner: Feed, feed: Feed, turns: str | None = MADE) -> None:
        """Store into an object. `turns` says in which way that depends on the loops that began after it was made."""
        owner = self.opened(owner)
        feed |= feeds.unlisted(strand for strand in owner if strand.use == MADE and not strand.at)  # what chose it
        for use, box, at, _ in owner:
            if type(box) is object and not at:
                shape = NOTHING.union(*self.loops[self.depths.get(box, 0) :])
                more = feed | feeds.used_as(turns, shape) if turns else feed
                self.put(box, more if use == BOX else frozenset(map(feeds.loose, more)))
        if owner >= feeds.FOREIGN:
            self.give(feed)

    def give(self, feed: Feed, *, lasting: bool = True) -> None:
        """To other code, which may keep it anywhere."""
        given = frozenset(s for s in self.grounds(feed.union(self.decided, *self.loops)) if type(s.what) is Slice)
        self.put(None, self.lasting(given))
        self.context.wrote |= lasting and self.within is None and any(map(is_result, given))

    def outside(self) -> Feed:
        self._left = (
            self._left
            or self.context.outside.read(self.statement) | self.context.inherited(None) | feeds.READ | feeds.CUT
        )
        return self._left | self.stored(None)

    def lasting(self, feed: Feed) -> Feed:
        """A script may withdraw a source and go on, all in one statement, which cannot be run again."""
        return feed if self.statement.cell or self.context.is_run else trusted(feed, ASSUMED)

    def opened(self, feed: Feed, *, deep: bool = False) -> Feed:
        """With what has been stored in it, and if `deep` in its members."""
        queue = [strand for strand in feed if type(strand.what) is object]
        for use, box, at, _ in queue:
            if (deep or not at) and (stored := self.stored(box)):
                more = feeds.inside(map(feeds.loose, stored) if use == SOME else stored, *at) - feed
                queue += [strand for strand in more if type(strand.what) is object]
                feed |= more
        return feed

    def whole(self, feed: Iterable[Strand], *, mentions: bool = True) -> Feed:
        """That of a value which was computed from all of it, and may hold any of its objects."""
        found = set(map(feeds.loose, feed))
        queue = list(found)
        for use, what, _, _ in queue:
            if use not in (MADE, feeds.PLAIN):
                queue += (more := set(map(feeds.loose, self._behind(use, what))) - found)
                found |= more
        self.steps += len(found) // 10
        if mentions and (functions := feeds.functions_in(found)):
            found |= self._mentioned(functions)
        return frozenset(s for s in found if s.use != feeds.PLACE and s not in _STORE)

    def _behind(self, use: str, what: Any) -> Feed:
        if use == KIND and what in (known.OURS, known.SOURCES):
            return self.context.listing(what) | one(KIND, known.OBJECT if what == known.OURS else known.DATA)
        if use == KIND and what in (known.FOREIGN, known.LATER):
            return self.outside()
        return what | feeds.CUT if use == feeds.PLACE else self.stored(what) if type(what) is object else NOTHING

    def _mentioned(self, queue: list[feeds.Def]) -> Feed:
        """A function rests on the variables that its code mentions."""
        found, seen = set[Strand](), set(queue)
        for function in queue:
            names = Names(function.node).free if function.node else ()
            feed = function.defaults.union(*(self.held(function.scope.variable(name)) for name in names))
            found |= (feed := self.whole(feed - _STORE, mentions=False))
            queue += (more := set(feeds.functions_in(feed)) - seen)
            seen |= more
        return frozenset(strand for strand in found if strand.use == MADE)

    def grounds(self, feed: Iterable[Strand]) -> Feed:
        return frozenset(strand for strand in self.whole(feed) if strand.use == MADE) if feed else NOTHING

    def scalar(self, feed: Iterable[Strand]) -> Feed:
        """That of a number or a text which was computed from it."""
        return frozenset(s for s in self.whole(feed) if s.use in (MADE, feeds.PLAIN)) | feeds.LITERAL

    def computed(self, node: Any, feed: Feed) -> Feed:
        return self.whole(feed) | self.new(node, SOME) | feeds.LITERAL

    def shape_of(self, feed: Feed) -> Feed:
        """What decided which members it has."""
        return self.grounds(strand for strand in self.opened(feed) if not strand.at and strand.use != BOX)

    def member(self, feed: Feed, step: Any = ANY) -> Feed:
        """One member, apart from what chose it."""
        feed, found = self.opened(feed), set()
        if feeds.functions_in(frozenset(s for s in feed if not s.at)) or (
            type(step) is not str and feed >= feeds.OBJECT
        ):
            return self.whole(feed) | feeds.LITERAL  # code lies between them, or it is a view
        for use, what, at, part in feed:
            if at and (step is ANY or at[0] in (step, ANY)):
                found.add(Strand(use, what, at[1:], part))
            elif not at and use == VERY and len(part) < feeds.DEEPEST:
                found.add(Strand(VERY, what, (), (*part, step)))
            elif not at and (use in (VERY, feeds.PLACE) or what == known.SOURCES):
                found |= self.grounds([Strand(use, what)])
            elif not at and use not in (BOX, SHAPE):
                found.add(Strand(use, what))
        return frozenset(found)

    def elements(self, feed: Feed) -> Feed:
        """That of a new list with the same members."""
        return feeds.inside(self.member(feed), ANY) | feeds.used_as(SHAPE, self.shape_of(feed))


_STORE = one(KIND, known.OURS) | one(KIND, known.SOURCES)
