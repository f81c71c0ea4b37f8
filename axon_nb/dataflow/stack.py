"""Where the user's code is right now, and what has happened at each of its sites."""

from __future__ import annotations

import asyncio
import dis
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any, ClassVar, NamedTuple
from weakref import WeakSet

from axon_nb.dataflow.events import Event, Log, clock, members_of
from axon_nb.dataflow.frames import locals_of, running_frames, this_task
from axon_nb.dataflow.matching import Feed
from axon_nb.dataflow.scope import Scope
from axon_nb.dataflow.source import (
    COMPREHENSIONS,
    OURS,
    Module,
    Variable,
    definition_of,
    file_of,
    is_library,
)
from axon_nb.dataflow.statements import read_statements, scope_of
from axon_nb.dataflow.terms import UNKNOWN, Attribute, Constant, Loop, Part, Read, Site, Term

lock = threading.RLock()

# A notebook puts its own here. It gives the activation of a frame that runs one of its statements.
notebooks: list[Any] = []

_TASK = asyncio.events.Handle._run.__code__  # what lies below it on the stack did not call what lies above
_INDEXING = (list.__getitem__, tuple.__getitem__)  # also of a subclass; these run none of the user's code
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Activation:
    """One call of a function, one run of a script, or one statement of a notebook."""

    last_aside: ClassVar[int] = 0  # when any event was last logged elsewhere than at the sites that were running

    def __init__(self, scope: Scope, started: int = 0, label: str = "") -> None:
        self.scope, self.started, self.label = scope, started, label  # a statement has the label of its cell
        self.met = next(clock)  # before anything that it does
        self.logs: dict[Site | str | None, Log] = {}  # under None is what happened at no site that we know
        self.began: dict[Loop, int] = {}  # when each loop's latest turn was first seen
        self.turns: dict[Loop, list[Any]] = {}  # what its variables held then
        self.idle: dict[tuple[Term, bool], tuple[int, bool]] = {}  # for `shortcut`
        self.callbacks: dict[str, Any] | None = None  # for `meanwhile`
        self.searches: dict[Any, tuple[int, Feed]] = {}  # for `waiting`
        self.repeated = False  # for `parents`: its task has gone on to another call of the same function
        self._awaited = 0  # when the function began that it was last seen to wait for
        self._last: Site | None = None

    def reach(self, place: Place, site: Site) -> None:
        """Nothing is traced, so a new turn shows only in a loop's variables, or in a step backwards."""
        now, last = next(clock), self._last
        place.still = place.since > 0 and place.since == self._awaited
        if not place.still:
            self._awaited = place.since
            self.searches.clear()
        for loop in site.loops:
            turn = [place.value_of(variable) for variable in loop.variables]
            before = self.turns.get(loop, turn)
            for new, old in zip(turn, before, strict=True):
                if new is not old and new is not UNKNOWN and old is not UNKNOWN:
                    self.began[loop] = now
            self.turns[loop] = turn
        if site.lazy:
            return
        if last and site.order < last.order and (shared := [loop for loop in site.loops if loop in last.loops]):
            self.began[shared[-1]] = now
        self._last = site

    def since(self, loops: tuple[Loop, ...], carried: Loop | None) -> int:
        """When the turn began that is still going on, of the loops outside the carried one."""
        time = 0
        for loop in loops:
            if loop is carried:
                break
            time = max(time, self.began.get(loop, 0))
        return time


class Context:
    """The inside of one recorded call, or the top level of a session."""

    def __init__(self, code: CodeType | None = None, caller: Place | None = None, around: Context | None = None):
        self.code, self.caller, self.around = code, caller, around
        self.began = next(clock) if code else 0
        self.task: asyncio.Task[Any] | None = None  # that runs the recorded function, if it is a coroutine
        self.strays: dict[str, Log] = {}  # what happened on other threads and tasks, by the function that began there
        self.last_seen: dict[tuple[int, int], int] = {}  # a thread and a function's code -> when it last ran there
        self._loops: dict[int, tuple[Any, int, int]] = {}  # a thread -> its event loop, since when, and when last seen
        self.evidence: dict[int, tuple[int, Log]] = {}  # the last long list of evidence that was looked into
        self.activations: dict[FrameType, Activation] = {} if around else _Outermost.shared()

    def before_running(self) -> int:
        """A time before which no call that is running now began: that of its cell, or of an earlier loop's end."""
        return max(notebooks[0].began() if notebooks and not self.code else 0, self.see_loop())

    def see_loop(self) -> int:
        """Note that this thread's event loop is still going. Gives the time when the one before it was last seen."""
        if not (task := this_task()):
            return 0
        loop, since, seen = self._loops.get(threading.get_ident(), (None, 0, 0))
        if loop is not task.get_loop():
            since = seen if loop and loop.is_closed() else 0
        self._loops[threading.get_ident()] = task.get_loop(), since, next(clock)
        return since

    def parameter(self, name: str) -> Log | None:
        """An argument of the recorded call, as one event."""
        return None

    def parameters(self) -> list[Log]:
        return []


class _Outermost(dict[FrameType, Activation]):
    """The frames outside any recorded call. All sessions share them, and they go with the last session."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    alive: ClassVar[WeakSet[_Outermost]] = WeakSet()
    _running = 0  # how many were left by the last look

    @classmethod
    def shared(cls) -> _Outermost:
        table = next(iter(cls.alive), None)
        if table is None:
            table = cls()
            cls.alive.add(table)
        return table

    def let_go(self) -> None:
        """Drop the frames that have ended, which would keep their variables alive."""
        if self._running > 50 and len(self) < 2 * self._running:
            return  # with thousands of tasks, a look for each would be quadratic
        running = {frame for _, frame in running_frames()}
        for frame in list(self):
            code = frame.f_code
            returned = dis.opname[code.co_code[frame.f_lasti]].startswith("RETURN_")
            if frame not in running and (returned or not code.co_flags & _SUSPENDS):
                del self[frame]
        self._running = len(self)


class Parent(NamedTuple):
    """A site that had another thread or task call a function."""

    place: Place
    site: Site
    direct: bool  # it calls the function itself, and does not hand it to something that does


class Place:
    """One frame of the user's code, at the instruction that it has reached."""

    __slots__ = (
        "_locals", "activation", "caller", "context", "frames", "next_to", "parents", "root", "since", "site", "still",
        "stray", "unseen_after",
    )  # fmt: skip

    def __init__(self, context: Context, activation: Activation | None, frames: list[FrameType], next_to: bool) -> None:
        self.context, self.activation = context, activation  # no activation if its source is missing
        self.frames = frames  # those of its comprehensions first
        self.next_to = next_to  # no library's code lies between it and what it called
        self.caller: Place | None = None
        self.since = 0  # when the function began that its site is running, if that cannot yield before it ends
        self.still = False  # it was waiting for that same function when it was last seen
        self.root = False  # it is a recorded function's body, a script, or a notebook's statement
        self.stray = False  # it began a thread or a task
        self.parents: list[Parent] | None = None  # who began it, once that has been looked for
        self.unseen_after = sys.maxsize  # what happened at later sites may be missing from its logs
        self._locals: list[Any] | None = None
        self.site = activation.scope.site_at(frames[0].f_code, frames[0].f_lasti) if activation and frames else None

    @property
    def name(self) -> str:
        definition = self.activation and self.activation.scope.definition
        return definition.name if definition else self.frames[-1].f_code.co_name

    @property
    def suspends(self) -> bool:
        return not self.frames or bool(self.frames[-1].f_code.co_flags & _SUSPENDS)

    @property
    def is_statement(self) -> bool:
        """Whether it is in a script or a cell, outside any function."""
        return self.activation is not None and self.activation.scope.definition is None

    def value_of(self, variable: Variable) -> Any:
        if isinstance(variable.owner, Module):
            return variable.owner.values.get(variable.name, UNKNOWN)
        if not self.site or self.site.visible.get(variable.name, variable) != variable:
            return UNKNOWN
        if self._locals is None:
            self._locals = [locals_of(frame) for frame in self.frames]
        for values in self._locals:
            if variable.name in values:
                return values[variable.name]
        return UNKNOWN

    def binding(self, variable: Variable) -> Term | None:
        if self.activation and self.site:
            return self.activation.scope.binding(variable, self.site)
        return inherited(variable)

    def peek(self, term: Term, carried: Loop | None = None) -> Any:
        """The value of a name, or of a member of one, if it is still the one that the term speaks of."""
        if isinstance(term, Constant):
            return term.value
        if isinstance(term, Read):
            if carried in term.binding.loops or term.variable in term.scope.unsteady:
                return UNKNOWN
            return self.value_of(term.variable) if self.binding(term.variable) is term.binding else UNKNOWN
        if not isinstance(term, Part) or term.loop or (whole := self.peek(term.whole, carried)) is UNKNOWN:
            return UNKNOWN
        if type(whole).__name__ == "Series" and type(whole).__module__.startswith("pandas"):  # a table's row
            name = term.step.name if isinstance(term.step, Attribute) else term.step
            is_column = isinstance(name, str) and (name is term.step or not hasattr(type(whole), name))
            return whole.get(name, UNKNOWN) if is_column else UNKNOWN
        if isinstance(term.step, Attribute) and term.step.name in getattr(type(whole), "_fields", ()):
            return getattr(whole, term.step.name)
        if isinstance(term.step, Attribute):
            own = None if inspect.isdatadescriptor(getattr(type(whole), term.step.name, None)) else attributes_of(whole)
            return own.get(term.step.name, UNKNOWN) if own else UNKNOWN
        key = self.peek(term.index, carried) if term.index else term.step
        if type(key) in (str, int) and (type(whole) is dict or getattr(type(whole), "__getitem__", None) in _INDEXING):
            with suppress(LookupError, TypeError):
                return whole[key]
        return UNKNOWN

    def calls(self, name: str, code: CodeType | None = None) -> bool:
        """Whether its site calls, or reads, the very thing of this name, and not something that calls that."""
        site = self.site
        if site is None or site.name == name:
            return site is not None
        if not (self.next_to and site.callee) or (isinstance(site.callee, Read) and site.callee.binding.loops):
            return False
        callee = self.peek(site.callee)
        if isinstance(callee, type):
            return name == "__init__"
        if not inspect.isroutine(callee):
            return name == "__call__"
        return getattr(callee, "__name__", None) == name or (
            code is not None and getattr(callee, "__code__", 0) is code
        )

    def chain(self) -> Iterator[Place]:
        """Itself and its callers, as far as they are in one context."""
        place: Place | None = self
        while place:
            yield place
            place = place.caller


def attributes_of(value: Any) -> dict[str, Any] | None:
    try:
        return object.__getattribute__(value, "__dict__")  # type: ignore[no-any-return]
    except AttributeError:
        return None if isinstance(value, list | tuple | dict) else members_of(value)


def inherited(variable: Variable) -> Term | None:
    return notebooks[0].bindings.get(variable) if notebooks else None


def activation_in(context: Context, frame: FrameType, thread: int = 0) -> Activation | None:
    known = context.activations.get(frame)
    if known:
        return known
    code, values = frame.f_code, frame.f_globals
    try:
        if code.co_flags & inspect.CO_OPTIMIZED:
            definition = definition_of(code, values, lambda: locals_of(frame))
            scope = definition and scope_of(definition)
        elif notebooks and (statement := notebooks[0].activation_of(frame)):
            return statement  # type: ignore[no-any-return]
        else:
            file = file_of(code, values) if code.co_name == "<module>" else None
            scope = file and read_statements(file.tree.body, Module(values), {})
    except RecursionError:  # an expression hundreds of levels deep
        return None
    if not scope:
        return None
    if isinstance(context.activations, _Outermost):
        context.activations.let_go()
    # It began after the function's last call on this thread, unless it can be suspended.
    started = 0 if code.co_flags & _SUSPENDS else context.last_seen.get((thread or threading.get_ident(), id(code)), 0)
    if scope.mentions:
        started = max(started, context.before_running())
    activation = context.activations[frame] = Activation(scope, started)
    return activation


def walk(
    context: Context, frame: FrameType | None, ends: Callable[[CodeType], bool] = lambda code: False
) -> tuple[Place | None, bool]:
    """The innermost place in the user's code, and whether the stack begins in another thread or task."""
    places: list[Place] = []
    inner: list[FrameType] = []
    next_to, stray = True, None
    while frame is not None:
        code = frame.f_code
        if code is not context.code and is_library(code.co_filename):
            if code is _TASK or ends(code):
                stray = code is _TASK
                break
            next_to = next_to and code.co_filename.startswith(OURS)
        elif code.co_name in COMPREHENSIONS and code.co_flags & inspect.CO_OPTIMIZED:
            inner.append(frame)
        else:
            activation = activation_in(context, frame)
            mine = inner and [one for one in inner if _is_inside(one.f_code, code)]
            place = Place(context, activation, [*mine, frame], next_to)
            inner, next_to = inner and [one for one in inner if one not in mine], True
            if places:
                callee = places[-1]
                callee.caller = place
                place.since = callee.activation.met if callee.activation and not callee.suspends else 0
            places.append(place)
            if code is context.code or (activation and not activation.scope.definition):
                place.root, stray = True, False
                break
        frame = frame.f_back
    if stray is None:
        stray = threading.current_thread() is not threading.main_thread()
    if places:
        places[-1].stray = stray
        if inner:  # a generator expression whose function has returned
            places[0].next_to = False
            orphan = Place(context, None, inner[:1], True)
            orphan.caller = places[0]
            return orphan, stray
    return (places[0] if places else None), stray


def _is_inside(inner: CodeType, outer: CodeType) -> bool:
    return any(
        const is inner or (const.co_name in COMPREHENSIONS and _is_inside(inner, const))
        for const in outer.co_consts
        if isinstance(const, CodeType)
    )


def arrive(place: Place | None) -> None:
    while place:
        if place.activation and place.site:
            place.activation.reach(place, place.site)
            if not place.root:
                place.context.last_seen[threading.get_ident(), id(place.frames[-1].f_code)] = next(clock)
        place = place.caller


def note(context: Context, place: Place | None, name: str, event: Event, *, direct: bool = True) -> None:
    """Log an event at the site that each frame has reached. `name` is that of what the innermost one called."""
    event.time = next(clock)
    chain, code = [], None
    while place:
        chain.append(place)
        for loop in place.site.loops if place.site and place.activation else ():
            event.about += place.activation.turns.get(loop, ())  # type: ignore[union-attr]
        place = place.caller
    for one in chain:
        activation, site = one.activation, one.site
        key: Site | str | None = site
        if not one.calls(name, code):
            if activation and name in activation.scope.mapped:
                key = name
            else:
                direct = False
        if activation:
            if key not in activation.logs:
                activation.logs[key] = Log()
            activation.logs[key].add(event, direct)
            if key is not site or (site and site.lazy):
                Activation.last_aside = event.time
        if one.root:
            return
        direct = direct and activation is not None and key is activation.scope.passed_on
        name, code = one.name, one.frames[-1].f_code
    Activation.last_aside = event.time
    context.strays.setdefault(name, Log(ordered=False)).add(event, direct)
    context.see_loop()
    if not chain or chain[-1].stray:
        # It belongs to the calls that are running now, and not to later calls of the same functions.
        for thread, frame in running_frames() if context.activations else ():
            if frame in context.activations:
                context.last_seen[thread, id(frame.f_code)] = next(clock)
