"""The commonest cases inside a recorded function, answered without a search. `query` gives the same, more slowly."""

from __future__ import annotations

from types import FrameType
from typing import Any

from axon_nb.dataflow import meanwhile
from axon_nb.dataflow.events import SCALARS, Event, is_shared
from axon_nb.dataflow.source import Module, definition_of_function, is_steady
from axon_nb.dataflow.stack import Activation, Place
from axon_nb.dataflow.terms import (
    UNKNOWN,
    Carried,
    Constant,
    Either,
    Loop,
    Made,
    Outer,
    Parameter,
    Part,
    Read,
    Site,
    Taken,
    Term,
    terms_in,
)

LARGEST = 40  # terms that are looked through


def parameters_asked(function: Any, frame: FrameType) -> list[str] | None:
    """For `return runtime.exec(...)`, where nothing has happened before it: the parameters that feed it."""
    definition = definition_of_function(function)
    scope = definition and definition.scope
    if not scope or frame.f_code is not function.__code__ or scope.only_asks is None:
        return None
    for owner, name in scope.outer:
        if not (isinstance(owner, Module) and is_steady(owner.values.get(name, len))):
            return None
    return scope.only_asks if scope.site_at(frame.f_code, frame.f_lasti) is scope.passed_on else None


def events_in(term: Term, place: Place, activation: Activation, value: Any = UNKNOWN) -> list[Event] | None:
    """The events that a term is, or was computed from. None if that takes a search."""
    if type(term) is Constant:
        return []
    if term.stores or meanwhile.callbacks(place):
        return None
    if type(term) is Read:
        return _of_variable(term, place, activation, value)
    if type(term) is not Made or term.foreign or any(key in activation.logs or type(key) is str for key in term.logs):
        return None
    found: list[Event] = []
    for one in term.inputs:
        if (events := events_in(one, place, activation)) is None:
            return None
        found += events
    return found


def _of_variable(term: Read, place: Place, activation: Activation, value: Any) -> list[Event] | None:
    if term.origins is None:
        term.origins = _origins(term)
    origins, loops = term.origins
    if not origins:
        return [] if is_idle(term, place, activation) else None
    for loop in loops:
        if not all(is_idle(part, place, activation) for part in (loop.over, *loop.exits) if part):
            return None
    if len(origins) == 1 and type(origins[0]) is Parameter:
        log = place.context.parameter(origins[0].name)
        if _may_have_changed(origins[0], place):
            return None
        return [] if log is None else log.events if type(log.events[0].value) in SCALARS else None
    value, found = place.peek(term) if value is UNKNOWN else value, []
    for origin in origins:
        log = activation.logs.get(origin.logs[0]) if type(origin) is Made else None
        if log and log.direct and log.events[-1].value is value and type(value) in SCALARS:
            found.append(log.events[-1])
    # Of a value that Python shares, being the same says nothing, unless there is nothing else that it could be.
    return found if len(found) == 1 and not (is_shared(value) and (loops or len(origins) > 1)) else None


def _may_have_changed(parameter: Parameter, place: Place) -> bool:
    is_container = isinstance(meanwhile.value_of(place, parameter.name), list | dict | set)
    return is_container and bool(parameter.scope.changed)


def _origins(term: Read) -> tuple[list[Term], list[Loop]]:
    """The calls, parameters and constants whose very value a variable may hold, if nothing decides which."""
    queue: list[Term] = [term]
    origins: list[Term] = []
    loops = []
    for one in queue:
        if one.stores or len(queue) > LARGEST or (type(one) is Either and one.tests):
            return [], []
        if isinstance(one, Read) and one.variable not in one.scope.unsteady:
            queue.append(one.binding)
        elif isinstance(one, Either):
            queue += [option for option in one.options if option not in queue]
        elif isinstance(one, Carried):
            queue.append(one.term)
            loops.append(one.loop)
        elif (
            isinstance(one, Parameter | Constant)
            or (isinstance(one, Made) and _is_one_site(one))
            or (isinstance(one, Part) and one.site)
        ):
            origins.append(one)
        else:
            return [], []
    return origins, loops


def _is_one_site(term: Made) -> bool:
    return len(term.logs) == 1 and isinstance(term.logs[0], Site)


def is_idle(term: Term, place: Place, activation: Activation, *, picking: bool = False) -> bool:
    """Whether nothing at all can have fed a term so far, as with the `range(10)` of a loop.

    With `picking`, it is only used to pick a piece of evidence, so it does not matter which others there are.
    """
    size, idle = activation.idle.get((term, picking), (-1, False))
    if size != len(activation.logs):
        idle = _is_idle(term, place, activation, picking or isinstance(term, Taken))
        activation.idle[term, picking] = (len(activation.logs), idle)
    return idle


def _is_idle(term: Term, place: Place, activation: Activation, picking: bool) -> bool:
    if meanwhile.callbacks(place):
        return False
    queue, seen = [term], {term}
    for one in queue:
        keys: Any = one.logs if isinstance(one, Made) else [one.site] if isinstance(one, Part) and one.site else ()
        if len(queue) > LARGEST or any(key in activation.logs or isinstance(key, str) for key in keys):
            return False
        if isinstance(one, Made) and one.foreign:
            return False
        if isinstance(one, Parameter) and _may_have_changed(one, place):
            return False
        if isinstance(one, Parameter) and (log := place.context.parameter(one.name)):
            if not (picking and log.evidence):
                return False
        elif isinstance(one, Outer):
            owner, name = one.variable
            if not (isinstance(owner, Module) and is_steady(owner.values.get(name, len))):
                return False
        elif isinstance(one, Read) and one.variable in one.scope.unsteady:
            return False
        inner = [one.term] if isinstance(one, Carried) and not one.counted else list(terms_in(one))
        for other in (*inner, *(store.term for store in one.stores)):
            if other not in seen:
                seen.add(other)
                queue.append(other)
    return True
