"""Which objects a change may reach, under whatever name it was made."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from axon_nb.dataflow.builder import Change
from axon_nb.dataflow.scope import Kept, Scope
from axon_nb.dataflow.source import Variable
from axon_nb.dataflow.terms import (
    ANY,
    EACH,
    KEYS,
    Carried,
    Either,
    Holder,
    Key,
    Made,
    Outer,
    Parameter,
    Part,
    Path,
    Read,
    Shuffled,
    Store,
    Term,
    Turns,
    Unclear,
    Wild,
    meets,
)

DEEPEST = 6  # steps into an object that are told apart

Found = tuple[Term, Path | None]  # an object, and the path from it to the target; None if that is not known


def objects(target: Term, indexes: list[Term] | None = None, inside: Path = ()) -> Iterator[Found]:
    """Those that the target, or a part `inside` it, may be in. `indexes` collects the computed keys on the way."""
    queue: list[Found] = [(target, inside)]
    seen = set()
    for term, path in queue:
        if path and len(path) > DEEPEST:
            path = None
        if (term, path) in seen:
            continue
        seen.add((term, path))
        if path:
            queue += [(store.term, path) for store in term.stores] + [(kept, path) for kept in term.kept]
        match term:
            case Read():
                queue.append((term.binding, path))
            case Either():
                queue += [(option, path) for option in term.options]
            case Carried():
                queue.append((term.term, path))
            case Part():
                if indexes is not None and term.index and term.step is ANY and term.scope is target.scope:
                    indexes.append(term.index)
                queue.append((term.whole, None if path is None else (term.step, *path)))
            case Holder() if path:
                for key, member in term.members:
                    if (met := meets(term, key, path[0])) is not False:
                        queue.append((member, path[1:] if met else None))
                if term.kind != "store" and not term.members:
                    yield term, path
            case Turns() if path:
                rest = path[2:] if term.zipped else path[1:]
                for number, (column, step) in enumerate(term.columns):
                    if not term.zipped or (len(path) > 1 and path[1] in (number, ANY, EACH)):
                        queue.append((column, (step or path[0], *rest)))
            case Shuffled() if path:
                queue.append((term.of, None if term.rows else path))
                yield term, path
            case Made():
                queue += [(shared, None) for shared in term.shares]
                yield term, path
            case Holder() | Turns() | Shuffled() | Outer() | Parameter() | Unclear():
                yield term, path


def outside(term: Term) -> Variable | str | None:
    """The name under which a function's caller knows this object."""
    if isinstance(term, Outer):
        return term.variable
    return term.name if isinstance(term, Parameter) else None


def link(scope: Scope, changes: Sequence[Change]) -> None:
    """Note each change on the objects that it may reach."""
    done: set[Any] = set()
    # Twice, because one change can put an object where another, earlier in a loop, finds it.
    for number, change in [*enumerate(changes)] * 2:
        indexes: list[Term] = []
        reached, term = list(objects(change["target"], indexes)), change["term"]
        if indexes:
            keys = tuple(Key(index, scope=scope, loops=term.loops) for index in dict.fromkeys(indexes))
            term = dataclasses.replace(term, tests=term.tests + keys)
        for found, path in reached:
            if (number, found, path) not in done:
                done.add((number, found, path))
                if change["sure"] and len(reached) == 1 and path == ():
                    _replace_earlier(found, change)
                found.stores.append(Store(_as_seen_from(found, path, term), change["order"], change["guessed"]))
                if (name := outside(found)) is not None:
                    scope.changed.setdefault(name, []).append((path, found.stores[-1]))
                    scope.kept.update(_kept(name, path, term))
        _link_deeper(scope, change, {found for found, _ in reached}, number, done)


def _link_deeper(scope: Scope, change: Change, covered: set[Term], number: int, done: set[Any]) -> None:
    """An object that holds the part has the change already, but its caller must still learn where."""
    for inside in change["deeper"]:
        for found, path in objects(change["target"], inside=inside):
            if path is None or (number, found, path) in done:
                continue
            done.add((number, found, path))
            store = Store(_as_seen_from(found, (), change["term"]), change["order"], change["guessed"])
            if found not in covered:
                covered.add(found)
                found.stores.append(store)
            if (name := outside(found)) is not None:
                scope.changed.setdefault(name, []).append((path, store))


def keep(scope: Scope, kept: Sequence[tuple[Term, Path, Holder]]) -> None:
    for target, inside, holder in kept:
        for found, path in list(objects(target, inside=inside)):
            if path is not None:
                found.kept += (_as_seen_from(found, path, holder),)
                if (name := outside(found)) is not None:
                    scope.kept.update(_kept(name, path, holder))


def _kept(name: Variable | str, path: Path | None, term: Term) -> Iterator[Kept]:
    for key, member in term.members if isinstance(term, Holder) and path is not None else ():
        for found, inside in objects(member):
            if inside == () and key is not KEYS and (other := outside(found)) is not None:
                yield Kept(name, path or (), key, other)


def _only_key(term: Term) -> object:
    is_one = isinstance(term, Holder) and len(term.members) == 1 and not isinstance(term.members[0][0], Wild | int)
    return term.members[0][0] if is_one else None  # type: ignore[attr-defined]


def _replace_earlier(found: Term, change: Change) -> None:
    """As when a cell that fills `table["price"]` is run again."""
    key = _only_key(change["term"])
    for store in found.stores:
        if key is not None and store.until is None and store.order < change["order"] and _only_key(store.term) == key:
            store.until = change["order"]


def _as_seen_from(found: Term, path: Path | None, term: Term) -> Term:
    scope, loops = term.scope, term.loops
    if path is None:
        term = Made([term], scope=scope, loops=loops)
    for step in reversed(path or ()):
        term = Holder("store", [(step, term)], scope=scope, loops=loops)
    # An object that is older than a loop holds what every turn put into it.
    older = [loop for loop in loops if loop not in found.loops]
    return Carried(older[0], term, scope=scope, loops=older[0].around) if older else term
