"""The steps of a search into and out of containers and loops."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from axon_nb.dataflow.terms import (
    ANY,
    EACH,
    KEYS,
    TURN,
    Attribute,
    Carried,
    Either,
    Holder,
    Shuffled,
    Term,
    Turns,
    meets,
)
from axon_nb.dataflow.visits import CHOICE, COMPUTED, COUNT, FILTER, LENGTH, MOVED, PRESENT, QUIET, Visit

if TYPE_CHECKING:
    from axon_nb.dataflow.query import Query


def holder(query: Query, visit: Visit, term: Holder) -> None:
    path = visit.path
    if path[1:2] == (TURN,) and isinstance(path[0], str) and term.kind == "list":  # a table made from its rows
        path = (TURN, path[0], *path[2:])
    by_turn = path[:1] == (TURN,) and visit.use in (MOVED, FILTER)
    query.compute(visit, term.tests, FILTER if by_turn else None)
    for key, member in term.members:
        if not path and key is KEYS:
            query.compute(visit, [member])
        elif not path:
            query.go(visit, member, at=(*visit.at, key))
        elif (met := meets(term, key, path[0])) is None:
            query.plain(visit)
            query.compute(visit, [member])
        elif met:
            query.go(visit, member, path=path[1:], turning=visit.turning or path[0] is KEYS)
        elif key is KEYS:
            query.compute(visit, [member], FILTER if visit.use is FILTER else QUIET)
    if path and term.kind == "dict" and path[0] in (TURN, EACH, KEYS):
        query.plain(visit)


def carried(query: Query, visit: Visit, term: Carried) -> None:
    loop, path = term.loop, visit.path
    by_member = bool(path) and path[0] is not EACH and _gathers(term.term)
    if visit.use is FILTER and not path and term.counted:
        return query.compute(visit, [term], QUIET)
    carried = visit.carried if visit.carried in loop.around else loop
    inside = visit._replace(carried=carried, turning=by_member)
    query.go(inside, term.term)
    if term.counted:
        query.compute(inside._replace(use=COMPUTED), loop.exits, QUIET)
    if term.counted and loop.over and not by_member:
        use = visit.use if visit.use in (COMPUTED, QUIET) else COUNT if query.loud is COMPUTED else LENGTH
        use = LENGTH if visit.use in (CHOICE, LENGTH, PRESENT) else use
        query.later.append(Visit(loop.over, visit.place, use, visit.carried, (EACH,), listed=visit.listed))


def turns(query: Query, visit: Visit, term: Turns) -> None:
    path, at = visit.path, visit.at
    if path and not (path[0] in (TURN, EACH, ANY) or isinstance(path[0], int)):
        query.plain(visit)
        return query.compute(visit, [column for column, _ in term.columns])
    first, rest = (ANY if isinstance(path[0], int) else path[0], path[1:]) if path else (EACH, ())
    at = at if path else (*at, EACH)
    for number, (column, step) in enumerate(term.columns):
        if not term.zipped:
            query.go(visit, column, path=(step or first, *rest), at=at)
        elif not rest:
            query.go(visit, column, path=(step or first,), at=(*at, number))
        elif rest[0] == number or not isinstance(rest[0], int) or rest[0] < 0:
            query.go(visit, column, path=(step or first, *rest[1:]), at=at)


def shuffled(query: Query, visit: Visit, term: Shuffled) -> None:
    path = visit.path
    if term.rows and len(path) > 1 and path[0] is TURN and (column := _column(path[1])):
        return query.go(visit, term.of, path=(column, TURN, *path[2:]), ordered=False)
    if term.rows and path == (TURN,) and visit.use is CHOICE:
        return query.go(visit, term.of, path=())
    if path == () and visit.use is CHOICE:
        return query.go(visit, term.of)
    if TURN in path[:2] and not term.rows and not isinstance(path[0], int | Attribute):
        return query.go(visit, term.of, ordered=False)
    query.plain(visit)
    query.compute(visit, [term.of, *term.tests])


def _gathers(term: Term) -> bool:
    while isinstance(term, Either) and len(term.options) == 1:
        term = term.options[0]
    return isinstance(term, Holder | Turns)


def _column(step: Any) -> str | None:
    if isinstance(step, Attribute):
        series = getattr(sys.modules.get("pandas"), "Series", None)
        return None if hasattr(series, step.name) else step.name
    return step if isinstance(step, str) else None
