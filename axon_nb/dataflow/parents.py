"""Which of the user's code had a thread or a task call a function.

Neither knows who began it, and many calls of one function may be waiting at the same line. So the source says which
functions can be the parent, and each is met as the calls that can be it, or as a stand-in for a call that is unknown.
"""

from __future__ import annotations

import ast
import asyncio
import sys
import threading
from contextvars import ContextVar
from copy import copy
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, ref

from axon_nb.dataflow import stack
from axon_nb.dataflow.events import Slice
from axon_nb.dataflow.frames import is_coroutine, locals_of, running_frames, suspended_in, this_task
from axon_nb.dataflow.source import COMPREHENSIONS, Definition, definition_of, is_library
from axon_nb.dataflow.stack import Activation, Context, Parent, Place
from axon_nb.dataflow.statements import scope_of
from axon_nb.dataflow.terms import Site

# Which of a stand-in's sites may have called us unseen: any, or only those after the one that began the task.
_ALL, _LATER = -1, -2
_RUN = asyncio.BaseEventLoop.run_until_complete.__code__


class _Heard(NamedTuple):
    task: ref[asyncio.Task[Any]]
    activation: Activation


# The coroutines that have called us. A task begins with those that had when it was made, so they are its ancestors.
_heard: ContextVar[tuple[_Heard, ...]] = ContextVar("heard", default=())
_among_tasks: WeakKeyDictionary[asyncio.Task[Any], list[Definition]] = WeakKeyDictionary()


def hear(place: Place) -> None:
    """The code has called us from here."""
    now = [one.activation for one in place.chain() if one.activation and one.suspends and not one.root]
    if not (now and (task := this_task())):
        return
    kept = []
    for heard in _heard.get():
        if heard.task() is not task or all(heard.activation.scope is not one.scope for one in now):
            kept.append(heard)
        elif heard.activation not in now:
            heard.activation.repeated = True
    _heard.set((*kept, *(_Heard(ref(task), activation) for activation in now)))


def forget() -> None:
    """A new cell's tasks are not those of an earlier cell's coroutines."""
    _heard.set(())


def of(context: Context, name: str) -> list[Parent]:
    """The sites that may have had another thread or task call the function of this name."""
    found = _search(context, name, _in_sight(context))
    if not found and (task := this_task()):  # a library began the parent, or no source says who calls it
        unplaced = [one for definition in _waiting(task) for one in _stand_ins(context, definition)]
        found = _search(context, name, unplaced)
    return found


def of_place(place: Place) -> list[Parent]:
    """Of a function that began a thread or a task."""
    return of(place.context, place.name) if place.parents is None else place.parents


def statement_behind(sites: list[tuple[Place, Site]]) -> tuple[Place, Site] | None:
    """The statement of a cell or a script that leads to one of these, across threads and tasks."""
    queue, met = list(sites), set()
    for place, site in queue:
        if place.is_statement:
            return place, site
        if place not in met:
            met.add(place)
            if place.caller and place.caller.site:
                queue.append((place.caller, place.caller.site))
            elif place.stray:
                queue += [(parent.place, parent.site) for parent in of_place(place)]
    return None


def done_by(place: Place) -> list[Slice] | None:
    """All that may have happened in a stand-in, as those who called it have it. None if they are not known."""
    slices, queue = [], [place]
    for one in queue:
        if not (one.parents and one.activation):
            return None
        if log := one.context.strays.get(one.name):
            slices.append(log.since(one.activation.started))
        for caller, site, _ in one.parents:
            if caller.activation and (log := caller.activation.logs.get(site)):
                slices.append(log.since(0))
            if caller.unseen_after < site.order and caller not in queue:
                queue.append(caller)
    return slices


def _search(context: Context, name: str, places: list[Place]) -> list[Parent]:
    """From the places downwards, through the functions that they call."""
    places = [place for place in places if place.activation and name in place.activation.scope.mentions]
    begun: dict[str, list[Place]] = {}
    for place in places:
        if place.stray and place.activation and (definition := place.activation.scope.definition):
            begun.setdefault(definition.text, []).append(place)
            place.parents = []
    found, seen, met = [], set(begun), set()
    for place in places:
        assert place.activation
        scope = place.activation.scope
        sites = [site for site in scope.handing.get(name, ()) if _may_have_passed(place, site)]
        found += [Parent(_at(place, site), site, site.name == name) for site in sites]
        for site, definition, direct in scope.callees:
            callee = scope_of(definition)
            if name not in callee.mentions or definition.is_recorded or not _may_have_passed(place, site):
                continue
            is_in_sight = place.frames and site.awaited and definition.text in seen and not callee.begins_work
            if not is_in_sight and definition.text not in met:
                met.add(definition.text)
                stand_ins = _stand_ins(context, definition)
                begun.setdefault(definition.text, []).extend(stand_ins)
                places += stand_ins
            for one in begun[definition.text]:
                assert one.parents is not None
                one.parents.append(Parent(_at(place, site), site, direct))
    return found


def _may_have_passed(place: Place, site: Site) -> bool:
    """Only an `await` or a `run` says how far the code has got: the end of a `with` looks like its beginning."""
    now = place.site
    if now is None or now.lazy or not (now.awaited or now.name == "run"):
        return True
    return site.order <= now.order or any(loop in now.loops for loop in site.loops)


def _in_sight(context: Context) -> list[Place]:
    """The calls that are on a thread's stack or in the main task, and a notebook's statements."""
    places: dict[Activation, Place] = {}
    notebook = stack.notebooks[0] if stack.notebooks and context.code is None else None
    tasks = [cell.task for cell in notebook.cells] if notebook else [context.task]
    for thread, frame in running_frames():
        code = frame.f_code
        if code is _RUN and not context.task:
            tasks.append(locals_of(frame)["future"])
        if is_library(code.co_filename) or code.co_name in COMPREHENSIONS:
            continue
        if is_coroutine(code) and code is not context.code:
            continue  # one that happens to be running is no likelier the parent than one that waits
        if (activation := stack.activation_in(context, frame, thread)) and activation not in places:
            place = stack.walk(context, frame)[0]
            chain = list(place.chain()) if place else []
            if chain and (context.code is None or not chain[-1].is_statement):
                places = {one.activation: one for one in chain if one.activation} | places
    for task in tasks:
        for frame in suspended_in(task) if isinstance(task, asyncio.Task) else ():
            if not is_library(frame.f_code.co_filename) and (activation := stack.activation_in(context, frame)):
                place = Place(context, activation, [frame], False)
                place.root = place.is_statement or frame.f_code is context.code
                place.stray = not place.root
                if context.code is None or not place.is_statement:
                    places.setdefault(activation, place)
    for activation in notebook.recent() if notebook else ():
        places.setdefault(activation, Place(context, activation, [], False))
    return list(places.values())


def _stand_ins(context: Context, definition: Definition) -> list[Place]:
    """For the calls of a function that are on no thread's stack."""
    scope = scope_of(definition)
    unknown = Activation(scope, context.before_running())
    if not isinstance(definition.node, ast.AsyncFunctionDef):
        return [_stand_in(context, unknown, _ALL)] if scope.defers else []  # it may have returned
    heard = [
        one
        for _, one in _heard.get()
        if one.met > context.began and one.scope.definition and one.scope.definition.text == definition.text
    ]
    if heard and not any(activation.repeated for activation in heard):
        return [_stand_in(context, activation) for activation in heard]
    # A pool's thread inherits nothing, so there it may have called us unheard.
    task = this_task()
    if task and context.task:
        inherits = task.get_loop() is context.task.get_loop()
    else:
        inherits = bool(task) and threading.current_thread() is threading.main_thread()
    return [_stand_in(context, unknown, _LATER if inherits and not heard else _ALL)]


def _stand_in(context: Context, activation: Activation, unseen_after: int = sys.maxsize) -> Place:
    place = Place(context, activation, [], False)
    place.stray, place.parents, place.unseen_after = True, [], unseen_after
    return place


def _at(place: Place, site: Site) -> Place:
    if place.unseen_after != _LATER:
        return place
    there = copy(place)
    there.unseen_after = site.order
    return there


def _waiting(task: asyncio.Task[Any]) -> list[Definition]:
    """The functions that the loop's tasks are in. One look serves all the tasks that there are by then."""
    if task not in _among_tasks:
        tasks = asyncio.all_tasks()
        frames = {id(frame.f_code): frame for other in tasks for frame in suspended_in(other)}
        users = [frame for frame in frames.values() if not is_library(frame.f_code.co_filename)]
        definitions = [definition_of(frame.f_code, frame.f_globals, partial(locals_of, frame)) for frame in users]
        found = [definition for definition in definitions if definition and not definition.is_recorded]
        _among_tasks.update(dict.fromkeys(tasks, found))
    return _among_tasks[task]
