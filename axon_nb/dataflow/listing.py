"""Which evidence there is can decide a value without any of it being read, as in `len(docs)`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from axon_nb.dataflow.calls import origin_of
from axon_nb.dataflow.events import Event, Log
from axon_nb.dataflow.terms import EACH, Attribute, Made, Read, may_replace
from axon_nb.dataflow.visits import COMPUTED, MOVED, Visit

if TYPE_CHECKING:
    from axon_nb.dataflow.query import Query

_NAME = ((Attribute("name"),), (Attribute("name", True),))
_ALL = ((EACH,), (Attribute("names"),))


def first_in(value: Any) -> Any:
    for _ in range(2):
        if isinstance(value, list | tuple | dict) and value:
            value = next(iter(value.values() if isinstance(value, dict) else value))
    return value


def in_variable(query: Query, visit: Visit, term: Read) -> bool:
    """Whether the variable still shows all the evidence that was in it."""
    if not (visit.use is COMPUTED or (visit.use is MOVED and visit.path[-1:] in _NAME)):
        return False
    if not in_value(query, visit, visit.place.peek(term, visit.carried)):
        return False
    return not any(store.order > term.order and may_replace(store.term, ()) for store in origin_of(term).stores)


def in_value(query: Query, visit: Visit, value: Any) -> bool:
    first = first_in(value)
    if not query.kinds.is_handle(first):
        return False
    context, size = visit.place.context, 1 if first is value else len(value)
    kept, log = context.evidence.get(id(value), (0, None))
    if log is None or kept != size:
        log = _log_of(value)
        if size > 20:  # so that a loop over it stays linear
            context.evidence = {id(value): (size, log)}
    query.take(visit, log.since(0))
    return True


def in_session(query: Query, visit: Visit, value: Any) -> None:
    """Evidence that no variable holds any more may have been any of the session's."""
    is_all = visit.use is COMPUTED and not visit.listed and visit.path[:1] in _ALL
    if is_all and (sources := query.kinds.sources_of(value)):
        query.take(visit, _log_of(sources).since(0))


def in_call(query: Query, visit: Visit, term: Made) -> None:
    """`len(s.evidence)`, and `s.evidence.load(...)`."""
    if term.logs and getattr(term.logs[0], "name", "") in ("len", "load"):
        for given in term.inputs:
            in_session(query, visit._replace(path=(EACH,)), visit.place.peek(given))


def _log_of(value: Any) -> Log:
    log = Log(evidence=True)
    log.add(Event(None, value), direct=True)
    return log
