"""What a call that is still running has put into an object under another name, or through a function it was given.

A function's source cannot say that two of its names are one object, so this looks at the objects.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from functools import partial
from itertools import islice
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any, NamedTuple

from axon_nb.dataflow.aliases import outside
from axon_nb.dataflow.calls import origin_of
from axon_nb.dataflow.events import SCALARS
from axon_nb.dataflow.known import FILLERS
from axon_nb.dataflow.source import (
    Definition,
    Module,
    Variable,
    closure_of,
    definition_of_function,
    functions_in,
    is_steady,
    key_of,
)
from axon_nb.dataflow.stack import Place, attributes_of
from axon_nb.dataflow.statements import scope_of
from axon_nb.dataflow.terms import (
    UNKNOWN,
    Attribute,
    Carried,
    Holder,
    Made,
    Part,
    Path,
    Read,
    Site,
    Step,
    Store,
    Term,
    Wild,
    is_later,
    may_replace,
)
from axon_nb.dataflow.visits import Kinds, Visit

MOST = 200  # objects that are looked through, the nearest first


class Callback(NamedTuple):
    definition: Definition | None  # None for a container's own method, such as `notes.append`
    closure: dict[str, Any]
    bound: tuple[Any, ...]  # its first arguments: a method's object, and those of a partial
    named: dict[str, Any]


def value_of(place: Place, name: Variable | str) -> Any:
    """Of an outer variable, or of a parameter by its name."""
    if isinstance(name, str):
        assert place.activation and place.activation.scope.definition
        name = Variable(key_of(place.activation.scope.definition.node), name)
    return place.value_of(name)


def changes_anything(place: Place) -> bool:
    """Whether its function may change an object that it did not make, or was given a function that may."""
    return bool(place.activation and (place.activation.scope.changed or callbacks(place)))


def under_other_names(place: Place, kinds: Kinds, name: Variable | str, value: Any, path: Path) -> Iterator[Store]:
    """The stores that may have reached a part of `value`, which the place's function knows by `name`."""
    changed = place.activation.scope.changed if place.activation else {}
    read = _inside(value, path, kinds) if changed else set()
    for other, changes in changed.items() if read else ():
        for where, store in changes:
            is_in_source = other == name and not _part_ways(where or (), path)
            if not is_in_source and _is_among(value_of(place, other), where, read):
                yield store


def by_callbacks(place: Place, kinds: Kinds, variable: Variable, value: Any, path: Path) -> Iterator[Store]:
    """A store for each site that calls a function that it was given, or hands it on, and so may change the value."""
    if callbacks(place):
        yield from _calling_back(place, variable, _inside(value, path, kinds))


def _calling_back(place: Place, variable: Variable | None, read: set[int]) -> Iterator[Store]:
    for parameter, callback in callbacks(place).items():
        assert place.activation
        scope = place.activation.scope
        for site in scope.sites.values():
            given = map(origin_of, site.inputs[: site.given])
            if any(outside(term) == parameter for term in given) and _reaches(callback, variable, read, place, site):
                term: Term = Made([*site.inputs, *site.control], (site,), scope=scope, loops=site.loops)
                if site.loops:
                    term = Carried(site.loops[0], term, scope=scope, loops=())
                yield Store(term, site.order, guessed=False)


def may_have_lost(innermost: Place | None, visit: Visit, kinds: Kinds, value: Any) -> bool:
    """Whether a call that is running may have taken something out of a value since it was read, or replaced it.

    Then what the value holds now does not tell what it was made from.
    """
    places = []
    while innermost:
        if changes_anything(innermost):
            places.append(innermost)
        innermost = None if innermost is visit.place else innermost.caller or innermost.context.caller
    if not places:
        return False
    term = visit.term
    # By id, each with the step that was taken into it.
    read: dict[int, Path] = dict.fromkeys(_inside(value, (), kinds), ())
    while isinstance(term, Part):
        step = Attribute(term.step.name, plain=True) if isinstance(term.step, Attribute) else term.step
        read[id(visit.place.peek(term.whole, visit.carried))], term = (step,), term.whole
    return isinstance(term, Read) and any(
        place.site and not is_later(store, place.site)
        for place in places
        for store in _removals(place, read, visit, term.order)
    )


def _removals(place: Place, read: dict[int, Path], visit: Visit, order: int) -> Iterator[Store]:
    for name, changes in place.activation.scope.changed.items() if place.activation else ():
        for where, store in changes:
            if place is visit.place and store.order < order and not visit.carried:
                continue  # it was made before the value was read
            for changed in _reached(value_of(place, name), where):
                if id(changed) in read and may_replace(_unwrapped(store.term, where), read[id(changed)]):
                    yield store
    yield from _calling_back(place, None, set(read))


def _unwrapped(term: Term, where: Path | None) -> Term:
    """What was stored at the end of the path."""
    for _ in where or ():
        term = term.term if isinstance(term, Carried) else term
        if isinstance(term, Holder) and len(term.members) == 1:
            term = term.members[0][1]
    return term


def callbacks(place: Place) -> dict[str, Callback]:
    """Those of its parameters that are functions, and change something."""
    activation = place.activation
    if not (activation and place.site):
        return {}
    if activation.callbacks is None:
        found = {name: _callback(value_of(place, name)) for name in activation.scope.parameters}
        activation.callbacks = {name: callback for name, callback in found.items() if callback}
    return activation.callbacks


def _callback(value: Any) -> Callback | None:
    bound: tuple[Any, ...] = ()
    named: dict[str, Any] = {}
    if type(value) is partial:
        value, bound, named = value.func, value.args, value.keywords
    if type(value) in (MethodType, BuiltinMethodType) and value.__name__ in FILLERS and not functions_in(value):
        return Callback(None, {}, (value.__self__,), {})
    if type(value) is MethodType:
        value, bound = value.__func__, (value.__self__, *bound)
    function = inspect.unwrap(value) if type(value) is FunctionType else None
    definition = definition_of_function(function)
    if function and definition and (scope_of(definition).changed or scope_of(definition).rebound):
        return Callback(definition, closure_of(function), bound, named)
    return None


def _reaches(callback: Callback, variable: Variable | None, read: set[int], place: Place, site: Site) -> bool:
    if callback.definition is None:
        return id(callback.bound[0]) in read
    scope = scope_of(callback.definition)
    bound = dict(zip(scope.parameters, callback.bound, strict=False)) | callback.named
    is_called = site.callee and callback is callbacks(place).get(getattr(origin_of(site.callee), "name", ""))
    given = dict(zip(scope.parameters[len(callback.bound) :], site.arguments or (), strict=False)) | site.keywords
    for name, changes in scope.changed.items():
        if isinstance(name, Variable):
            wholes = [(name.owner.values if isinstance(name.owner, Module) else callback.closure).get(name.name)]
        elif name in bound:
            wholes = [bound[name]]
        else:
            wholes = [place.peek(term) for term in ([given[name]] if is_called and name in given else site.inputs)]
        if any(_is_among(whole, where, read) for whole in wholes for where, _ in changes):
            return True
    return variable in scope.rebound


def _part_ways(one: Path, other: Path) -> bool:
    keys = [_key(path[0]) for path in (one, other) if path and not isinstance(path[0], Wild)]
    return len(keys) == 2 and keys[0] != keys[1]


def _key(step: Step) -> Any:
    return step.name if isinstance(step, Attribute) else step


def _members(value: Any) -> dict[Any, Any]:
    if isinstance(value, list | tuple):
        return dict(enumerate(islice(value, MOST)))
    return value if isinstance(value, dict) else attributes_of(value) or {}


def _is_among(whole: Any, where: Path | None, read: set[int]) -> bool:
    return any(id(one) in read for one in _reached(whole, where))


def _reached(whole: Any, where: Path | None) -> list[Any]:
    found = [whole]
    for step in where or ():
        if isinstance(step, Wild):
            found = list(islice((member for one in found for member in _members(one).values()), MOST))
        else:
            found = [_members(one).get(_key(step)) for one in found]
    return found


def _inside(value: Any, path: Path, kinds: Kinds) -> set[int]:
    """The objects that can be changed, on the way along a path and under its end."""
    passed = set()
    for step in path:
        member = UNKNOWN if isinstance(step, Wild) else _members(value).get(_key(step), UNKNOWN)
        if member is UNKNOWN:
            break
        passed.add(id(value))
        value = member
    queue = [value]
    for one in queue:
        is_fixed = one is UNKNOWN or type(one) in SCALARS or is_steady(one)
        if not (is_fixed or id(one) in passed or kinds.is_handle(one) or kinds.is_inert(one)):
            passed.add(id(one))
            queue += islice(_members(one).values(), MOST - len(queue))
    return passed
