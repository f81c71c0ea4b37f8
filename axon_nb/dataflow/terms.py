"""Where a value comes from, as far as the source can tell."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from axon_nb.dataflow.scope import Scope
    from axon_nb.dataflow.source import Definition, Variable

UNKNOWN: Any = object()  # in place of a value that cannot be looked at


class Wild(Enum):
    """A step into a container that names no particular member."""

    TURN = "the element of this turn of a loop"
    EACH = "every element, in order"
    ANY = "the member under a key that is computed"
    KEYS = "a mapping's keys"

    __hash__ = object.__hash__  # an Enum's own is slow


TURN, EACH, ANY, KEYS = Wild.TURN, Wild.EACH, Wild.ANY, Wild.KEYS


class Attribute(NamedTuple):
    name: str
    plain: bool = False  # it is known to be no property, so it holds only what was stored under its name


Step = Wild | Attribute | str | int
Path = tuple[Step, ...]


@dataclass(eq=False)
class Loop:
    around: tuple[Loop, ...]
    over: Term | None = None
    variables: list[Variable] = field(default_factory=list)  # those that change with each turn, and only then
    exits: list[Term] = field(default_factory=list)  # what decides whether there is another turn


@dataclass(eq=False)
class Site:
    """An expression at which something can happen: a recorded call, or a read of a judgment or of evidence."""

    scope: Scope
    order: int  # of evaluation
    loops: tuple[Loop, ...]
    bindings: dict[Variable, Term]
    control: tuple[Term, ...]  # what decides whether it is reached
    inputs: list[Term]
    line: int
    lazy: bool  # it is inside a generator expression, so it runs out of order
    name: str = ""  # of the function that it calls, or of the attribute that it reads
    callee: Term | None = None
    receiver: Term | None = None
    arguments: list[Term] | None = None  # None if they cannot be told apart
    keywords: dict[str, Term] = field(default_factory=dict)
    node: ast.expr | ast.stmt | None = None
    handed: list[Term] | None = None  # what it calls the function that it is given with, where that is known
    given: int = 0  # how many of its inputs are written in the call
    awaited: bool = False  # its coroutine is run to its end at once
    first: int = 0  # the order at which its expression begins

    @cached_property
    def bound(self) -> dict[tuple[Definition, bool, str], list[Term]]:
        """For `passing`: what it gives to each parameter, so that every search meets the same terms."""
        return {}

    @cached_property
    def text(self) -> str:
        return ast.unparse(self.node).partition("\n")[0] if self.node else ""

    @cached_property
    def visible(self) -> dict[str, Variable]:
        """Its frame's variables by name. That of a comprehension hides another."""
        return {variable.name: variable for variable in self.bindings if isinstance(variable.owner, str)}


@dataclass(eq=False, kw_only=True)
class Term:
    scope: Scope
    loops: tuple[Loop, ...]
    stores: list[Store] = field(default_factory=list)  # what was put into the object, under any of its names
    kept: tuple[Term, ...] = ()  # the objects that a helper put into it; only changes are followed into these
    functions: frozenset[Definition] = frozenset()  # those that it may be, or have as methods
    known: Any = UNKNOWN  # the module, class or function that it is
    is_list: bool = False


@dataclass(eq=False)
class Store:
    term: Term
    order: int
    guessed: bool  # a method that we do not know may have done it
    until: int | None = None  # the order of the store that surely replaced it


@dataclass(eq=False)
class Constant(Term):
    value: Any


@dataclass(eq=False)
class Read(Term):
    variable: Variable
    binding: Term
    order: int
    of_loop: bool = False  # it is read to tell which turn this is
    origins: tuple[list[Term], list[Loop]] | None = None  # once `shortcut` has looked


@dataclass(eq=False)
class Outer(Term):
    """A global, or a variable of an enclosing function."""

    variable: Variable


@dataclass(eq=False)
class Parameter(Term):
    name: str


@dataclass(eq=False)
class Unclear(Term):
    """It was bound by code that we cannot read."""

    time: int


@dataclass(eq=False)
class Made(Term):
    """Computed from its inputs and from what happened meanwhile. If that was one recorded call, its very result."""

    inputs: list[Term]
    logs: tuple[Site | str, ...] = ()  # where to look: at a site, or under the name of a function that others call
    shares: list[Term] = field(default_factory=list)  # changing it may change these
    foreign: bool = False  # it may come from a file or the network
    ended: Site | None = None  # a call that had done with its inputs when it returned
    only_changes: bool = False  # a recorded call counts only if it changed an argument


@dataclass(eq=False)
class Holder(Term):
    kind: Literal["list", "dict", "record", "store"]
    members: list[tuple[Step, Term]]
    tests: tuple[Term, ...] = ()  # what decided that these are in it


@dataclass(eq=False)
class Part(Term):
    whole: Term
    step: Step
    order: int
    index: Term | None = None
    loop: Loop | None = None  # whose element it is
    site: Site | None = None


@dataclass(eq=False)
class Turns(Term):
    """Another container's elements, one for one, or tuples of several containers' elements."""

    columns: list[tuple[Term, Step | None]]  # each with the step into it, if that is not plain iteration
    zipped: bool = False


@dataclass(eq=False)
class Shuffled(Term):
    """The same elements, in an order or a form that depends on them all."""

    of: Term
    tests: tuple[Term, ...] = ()
    rows: bool = False  # a table's rows


@dataclass(eq=False)
class Either(Term):
    options: list[Term]
    tests: tuple[Term, ...] = ()
    unless: Loop | None = None  # the first option is ruled out if this loop has had a turn


@dataclass(eq=False)
class Carried(Term):
    """What any turn of a loop left, not only this one."""

    loop: Loop
    term: Term
    counted: bool = True  # it matters which turns there were


@dataclass(eq=False)
class Counter(Term):
    """A place in a container. As an index it only names a member."""

    of: Term


@dataclass(eq=False)
class Taken(Term):
    """Whether a loop has a turn for this element."""

    element: Term


@dataclass(eq=False)
class Key(Term):
    """It picked the member of a container that was then changed."""

    index: Term


@dataclass(eq=False)
class Raising(Term):
    """Whether any of these raised an exception."""

    terms: list[Term]


def alternatives(binding: Term) -> list[Term]:
    """A binding, and those of which it is one or another."""
    found = [binding]
    for term in found:
        inner = term.options if isinstance(term, Either) else [term.term] if isinstance(term, Carried) else []
        found += [other for other in inner if other not in found and term.scope is binding.scope]
    return found


def may_be(binding: Term, other: Term) -> bool:
    return other in alternatives(binding)


def terms_in(term: Term) -> Iterator[Term]:
    """Those that it is made of."""
    queue = [value for name, value in vars(term).items() if name not in ("stores", "kept", "origins")]
    for value in queue:
        if isinstance(value, Term):
            yield value
        elif isinstance(value, list | tuple) and not isinstance(term, Constant):
            queue += value
    if isinstance(term, Carried):
        yield from filter(None, [term.loop.over, *term.loop.exits])


def meets(holder: Holder, key: Step, step: Step) -> bool | None:
    """Whether a step into a holder leads to the member under `key`. None if it may use that member in any way."""
    if isinstance(step, Attribute) and isinstance(key, Attribute):
        if step.name == key.name:
            return True
        is_field = holder.kind == "record" and any(other == Attribute(step.name) for other, _ in holder.members)
        return False if step.plain or is_field else None
    if isinstance(step, Attribute) or isinstance(key, Attribute):
        return None
    if key is KEYS:
        return step in (KEYS, TURN, EACH)
    if step is KEYS:
        return False
    if step in (TURN, EACH):
        if holder.kind == "dict":
            return False
        return None if isinstance(key, str) else True
    if step is ANY or key is ANY:
        return True
    if key is EACH:
        return None if isinstance(step, str) else True
    if type(step) is not type(key):
        return None
    return step == key or (isinstance(step, int) and isinstance(key, int) and min(step, key) < 0)


def is_later(store: Store, site: Site) -> bool:
    return store.order >= site.order and not (isinstance(store.term, Carried) and store.term.loop in site.loops)


def may_replace(store: Term, path: Path) -> bool:
    while isinstance(store, Carried):
        store = store.term
    if not isinstance(store, Holder):
        return not (isinstance(store, Either) and isinstance(store.options[0], Turns))
    return any(key is not EACH and (not path or meets(store, key, path[0]) is not False) for key, _ in store.members)
