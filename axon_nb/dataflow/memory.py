"""Variables and mutable objects during one evaluation, and what decided that it has got this far."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from axon_nb.dataflow import feeds
from axon_nb.dataflow.context import Context
from axon_nb.dataflow.feeds import ANY, BOX, KIND, MADE, NOTHING, SHAPE, SOME, VERY, Feed, Scope, Strand, Variable, one
from axon_nb.dataflow.names import Names
from axon_nb.dataflow.outside import Statement

Variables = dict[Variable, Feed]
BEFORE = one("before", None)  # a variable may still hold what it held before the statement
UNLESS = one("unless", None)  # only if the statement has passed over all of its assignments to it
EARLIER = BEFORE | UNLESS
OUTSIDE, WRITTEN = "outside", "written"  # boxes for what it gives to other code, and for the part that may last
_STORE = feeds.OURS | feeds.SOURCES


def merged(first: Variables, second: Variables, earlier: Feed = UNLESS) -> Variables:
    """Of two ways that it may have gone, or with `BEFORE` of two moments at which it really is."""
    differing = (key for key in first.keys() | second.keys() if first.get(key) is not second.get(key))
    both = {key: first.get(key, BEFORE) | second.get(key, BEFORE) for key in differing}
    return first | {key: feed - BEFORE | earlier if feed >= BEFORE else feed for key, feed in both.items()}


class Memory:
    """It is a copy, so nothing of it reaches the context until its statement has ended."""

    steps = growth = 0  # of work, and of the stores
    path: tuple[Any, ...] = ()  # the calls that it is in, and their functions
    loops: tuple[Feed, ...] = ()  # for each that it is in, what decided its turns
    ambient = NOTHING  # events that came by a road which the source does not show. They may be in anything.
    control = under = returned = _left = NOTHING  # `under` decided the call that it is in, but not its own variables
    managers = NOTHING  # the kinds of the `with` statements that it is in
    catches = ""  # what a handler around it does
    made: dict[Any, Any]  # its boxes and scopes
    depths: dict[Any, int]  # in how many loops each of them was made
    is_spent = False  # its statement is too long, so the outside has been given all that its functions mention
    within: Feed | None = None  # it is in a recorded function, only to see what that changes. These are its results.

    def __init__(self, context: Context, statement: Statement, scope: Scope, before: "Memory | None" = None) -> None:
        self.context, self.statement, self.scope = context, statement, scope
        self.variables: Variables = before.variables.copy() if before else {}
        self.stores: dict[Any, Feed] = before.stores.copy() if before else {}  # by box
        self.jumps: dict[type, Feed] = {}  # what decided that no break, return or exception has led elsewhere
        self.calls: dict[Any, Any] = {}  # that it is kept for, with their functions: where each began in the statement
        if before:
            self.control = before.control.union(*before.jumps.values()) if before.jumps else before.control
            self.under, self.managers, self.catches = before.under, before.managers, before.catches

    def copy(self) -> "Memory":
        return Memory(self.context, self.statement, self.scope, self)

    def jump(self, kind: type, decided: Feed) -> None:
        if decided:
            self.jumps[kind] = self.jumps.get(kind, NOTHING) | decided

    @contextmanager
    def setting(self, **fields: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in fields}
        vars(self).update(fields)
        yield
        vars(self).update(before)

    def repeat(self, work: Callable[[], Feed]) -> Feed:
        """Any number of times, which is until nothing grows. What it rebinds depends on which turns there were."""
        for _ in range(30):
            before = (dict(self.variables), self.growth, self.decided)
            found, shape = work(), self.loops[-1] if self.loops else NOTHING
            for variable, feed in self.variables.items() if shape else ():
                if feed is not before[0].get(variable) and self.depths.get(variable[0], 0) < len(self.loops):
                    self.variables[variable] = feed | shape | feeds.CUT
            self.variables = merged(before[0], self.variables)
            if before == (self.variables, self.growth, self.decided):
                return found
        raise RecursionError

    @property
    def decided(self) -> Feed:
        return self.control.union(self.ambient, *self.jumps.values()) if self.jumps or self.ambient else self.control

    def held(self, variable: Variable) -> Feed:
        if (feed := self.variables.get(variable)) is None:
            return self.context.held(variable)
        if feed.isdisjoint(EARLIER):
            return feed
        return feed - EARLIER | (self.context.held(variable) if feed >= BEFORE else self._earlier(variable))

    def bind(self, name: str, feed: Feed) -> None:
        scope, _ = variable = self.scope.variable(name)
        self.variables[variable] = feed | (self.decided - self.under if scope is self.scope else self.decided)

    def new(self, node: Any, use: str = BOX) -> Feed:
        """The same box in every pass."""
        self.depths[box := self.made.setdefault((node, self.path), object())] = len(self.loops)
        return one(use, box)

    def scope_for(self, node: Any, around: Scope, *names: Any) -> Any:
        self.depths[scope := self.made.setdefault((node, around, self.path), Scope(around, *names))] = len(self.loops)
        return scope

    def stored(self, box: Any) -> Feed:
        return self.context.stores.get(box, NOTHING) | self.stores.get(box, NOTHING)

    def put(self, box: Any, feed: Feed) -> None:
        if not feed <= self.stores.get(box, NOTHING):
            self.stores[box], self.growth = self.stores.get(box, NOTHING) | feed, self.growth + 1

    def change(self, owner: Feed, feed: Feed, turns: str | None = MADE) -> None:
        """Store into an object. `turns` says in which way that depends on the loops that began after it was made."""
        owner = self.opened(owner)
        feed |= feeds.unlisted(strand for strand in owner if strand.use == MADE and not strand.at)  # what chose it
        feed |= self.control & feeds.LATER
        for use, box, at, _ in owner:
            if type(box) is object and not at:
                shape = NOTHING.union(*self.loops[self.depths.get(box, 0) :])
                more = feed | feeds.used_as(turns, shape) if turns else feed
                self.put(box, more if use == BOX else frozenset(map(feeds.loose, more)))
        if owner >= feeds.FOREIGN:
            self.give(feed)
            for box in [strand.what for strand in self.whole(feed) if type(strand.what) is object]:
                self.put(box, feeds.FOREIGN)

    def give(self, feed: Feed, *, lasting: bool = True) -> None:
        """To other code, which may keep it anywhere."""
        given = frozenset(filter(feeds.trust_of, self.grounds(feed.union(self.decided - feeds.LATER, *self.loops))))
        self.put(OUTSIDE, self.lasting(given))
        self.put(WRITTEN, given if lasting and self.within is None else NOTHING)

    def outside(self) -> Feed:
        reader = self.statement if self.statement.label else self.context.last or self.statement
        if not self._left:
            self._left = self.context.outside.read(reader) | self.context.inherited(None) | feeds.READ
            kept = frozenset(s for s in self.mentioned([*self.context.background.values()]) if s.use == MADE)
            self._left |= feeds.trusted(kept, feeds.GUESSED)  # it may call those functions now
        return self._left | self.stored(OUTSIDE) | feeds.CUT

    def lasting(self, feed: Feed) -> Feed:
        """A script may withdraw a source and go on, all in one statement, which cannot be run again."""
        return feed if self.statement.cell or self.context.is_run else feeds.trusted(feed, feeds.ASSUMED)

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
        queue = list(found := set(map(feeds.loose, feed)))
        for use, what, _, _ in queue:
            if type(what) is object or use in (KIND, feeds.PLACE):
                queue += (more := set(map(feeds.loose, self._behind(use, what) - found)) - found)
                found |= more
        self.steps += len(found) // 4
        if mentions and (functions := feeds.functions_in(found)):
            found.update(strand for strand in self.mentioned(functions) if strand.use == MADE)
        return frozenset([strand for strand in found - _STORE if strand.use != feeds.PLACE])

    def _behind(self, use: str, what: Any) -> Feed:
        if use == KIND and (kind := one(KIND, what)) <= _STORE:
            return self.context.listing(kind) | (feeds.OBJECT if kind == feeds.OURS else feeds.DATA)
        if use == KIND and kind in (feeds.FOREIGN, feeds.LATER):
            return self.outside()
        return what | feeds.CUT if use == feeds.PLACE else NOTHING if use == KIND else self.stored(what)

    def mentioned(self, queue: list[feeds.Def]) -> set[Strand]:
        """A function rests on the variables that its code mentions."""
        found = set[Strand]()
        while queue and not self.is_spent:
            variables = {f.scope.variable(name) for f in queue if f.node for name in Names(f.node).free}
            feed = NOTHING.union(*map(self.might_read, variables), *(function.defaults for function in queue))
            self.steps += len(variables)
            queue = feeds.functions_in(more := self.whole(feed - _STORE, mentions=False) - found)
            found |= more
        return found

    def might_read(self, variable: Variable) -> Feed:
        return self.held(variable) if variable in self.variables else self._earlier(variable)

    def _earlier(self, variable: Variable) -> Feed:
        """It is a guess if this statement or a later one has bound it, since a fresh run would not have that yet."""
        feed, writer = self.context.held(variable), self.context.later_writer(variable, self.statement)
        if not writer:
            return feed
        if writer.key == self.statement.key:  # the objects of its last run are replaced too
            feed = frozenset(s for s in self.whole(feed, mentions=False) if type(s.what) is not object)
        return feeds.trusted(feed, feeds.GUESSED)

    def grounds(self, feed: Iterable[Strand]) -> Feed:
        return frozenset(strand for strand in self.whole(feed) if strand.use == MADE) if feed else NOTHING

    def scalar(self, feed: Iterable[Strand]) -> Feed:
        """That of a number or a text which was computed from it."""
        return frozenset(s for s in self.whole(feed) if s.use in (MADE, feeds.PLAIN)) | feeds.LITERAL

    def computed(self, node: Any, feed: Feed) -> Feed:
        return self.whole(feed) | self.new(node, SOME) | feeds.LITERAL

    def shape_of(self, feed: Feed) -> Feed:
        """What decided which members it has."""
        return self.grounds([strand for strand in self.opened(feed) if not strand.at and strand.use != BOX])

    def member(self, feed: Feed, step: Any = ANY) -> Feed:
        """One member, apart from what chose it."""
        feed, found = self.opened(feed), set()
        if feeds.functions_in(s for s in feed if not s.at) or (type(step) is not str and feed >= feeds.OBJECT):
            return self.whole(feed) | feeds.LITERAL  # code lies between them, or it is a view
        for use, what, at, part in feed:
            if at and (step is ANY or at[0] in (step, ANY)):
                found.add(Strand(use, what, at[1:], part))
            elif not at and use == VERY and len(part) < feeds.DEEPEST:
                found.add(Strand(VERY, what, (), (*part, step)))
            elif not at and (use in (VERY, feeds.PLACE) or Strand(use, what) in feeds.SOURCES):
                found |= self.grounds([Strand(use, what)])
            elif not at and use not in (BOX, SHAPE):
                found.add(Strand(use, what))
        return frozenset(found)

    def at_position(self, feed: Feed, step: Any) -> Feed:
        return self.member(feed, step) | self.shape_of(frozenset(s for s in feed if s.use != VERY) - feeds.UNEVEN)

    def elements(self, feed: Feed) -> Feed:
        """That of a new list with the same members."""
        return feeds.inside(self.member(feed), ANY) | feeds.used_as(SHAPE, self.shape_of(feed))

    def extend(self, owner: Feed, members: Feed) -> None:
        """A result that stands in the list plainly had a value."""
        own = {Strand(MADE, strand.what._replace(trust=feeds.PRESENT)) for strand in members if strand.use == VERY}
        shape = feeds.used_as(SHAPE, self.decided) | feeds.UNEVEN
        self.change(owner, members | feeds.inside(self.decided - own, ANY) | shape, SHAPE)
