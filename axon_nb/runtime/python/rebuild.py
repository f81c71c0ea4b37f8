"""An argument from Python as it would be now, where that can be known exactly."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

from axon_nb.dataflow.exact import members_of
from axon_nb.lineage.graph import UNKNOWN, is_judgment
from axon_nb.records import SOURCE, Edge, Evidence, Passage, text_of
from axon_nb.runtime.record.admit import Admission, Settled, import_judgment
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import Origin
from axon_nb.values import codec
from axon_nb.values.traced import (
    ABSENT,
    ASSUMED,
    COMPLETED,
    INSUFFICIENT,
    Traced,
    absent,
    assumed,
    inherit,
    loose,
    of_evidence,
    source_edge,
    union,
)

Follow = Callable[[str], str | None]  # what has taken a judgment's place

_NOTHING: Any = object()


class Outdated(Exception):
    """Python made a value from something that has changed or fallen. Only running that code again can tell more."""


def _plainly(traced: Traced) -> Traced:
    """Python passed it on, so the edge is drawn as Python's."""
    return Traced(traced.value, assumed(traced.edges), traced.cites, traced.missing, traced.note)


class Rebuilder:
    """Without `follow` it is the first call: everything is as Python has it, and only withdrawn text is kept out."""

    def __init__(self, ledger: Ledger, follow: Follow | None) -> None:
        self._ledger, self._follow = ledger, follow
        self.uses: list[str] = []
        self.shortened: list[int] = []  # the old lengths of the lists that an element has dropped out of

    def grounds(self, origin: Origin, *, shown: bool = True, dropped: bool = False) -> Traced:
        """All that a value was computed from. If it is not `shown`, it decided something and holds no text."""
        parts = [self._computed_from(id, shown) for id, _ in origin.get("judgments", ())]
        parts += [self._read_from(name, version, shown) for name, version in origin.get("sources", ())]
        parts += [self._present(id, dropped) for id in origin.get("present", ())]
        parts += [self._guessed(name, version) for name, version in origin.get("guessed", ())]
        parts += [self._listed(name) for name in (*origin.get("listed", ()), *origin.get("absent", ()))]
        if (
            self._follow
            and not self._ledger.state.withdrawn.keys().isdisjoint(origin.get("listed", ()))
            and not dropped
        ):
            raise Outdated("a list of sources, of which one is withdrawn")
        edges = union(parts) | ({Edge(UNKNOWN, ASSUMED)} if origin.get("unknown") else set())
        self.uses += [on for on, _, _ in edges if is_judgment(on)]
        return Traced(None, edges, inherit(parts) if shown else ())

    def _now(self, id: str) -> Traced:
        latest = self._follow(id) if self._follow else id
        if latest is None:
            return Traced(None, missing=INSUFFICIENT, note=f"{self._ledger.judgment(id).step} is no longer made")
        return import_judgment(self._ledger, latest)

    def _computed_from(self, id: str, shown: bool) -> Traced:
        ledger, old, now = self._ledger, self._ledger.judgment(id), self._now(id)
        if not self._follow and not (shown and now.missing and old.outcome == COMPLETED):
            return _plainly(now)
        if not self._follow:
            raise Outdated(f"{old.step}, which rests on a withdrawn source")
        if now.judgment is None or bool(now.missing) != (old.outcome != COMPLETED):
            raise Outdated(f"{old.step}, which {'no longer has' if now.missing else 'now has'} a value")
        text = ledger.value(ledger.judgment(now.judgment))
        did_more = old.run in ledger.runs and ledger.runs[old.run].options.get("changes")
        if now.judgment != id and (text != ledger.value(old) or codec.OPAQUE in text or did_more):
            raise Outdated(f"{old.step}, which has changed")
        return _plainly(now)

    def _read_from(self, name: str, version: int, shown: bool) -> Traced:
        ledger = self._ledger
        if name in ledger.state.withdrawn and (shown or self._follow):
            raise Outdated(f"{name!r}, which is withdrawn")
        old = ledger.evidence(name, version)
        now = ledger.evidence(name) if self._follow else old
        if text_of(now) != text_of(old):
            raise Outdated(f"{name!r}, which has changed")
        return _plainly(of_evidence(now))

    def _guessed(self, name: str, version: int) -> Traced:
        if self._follow and not self._ledger.state.stands(name, version):
            raise Outdated(f"other code or an earlier run of a cell, which may have seen {name!r}")
        return Traced(None, frozenset({Edge(SOURCE + name, ASSUMED, version)}))

    @staticmethod
    def advice(origin: Origin) -> str:
        if cells := ", ".join(origin.get("left", ())):
            return f"Other code may have kept that from {cells}. Run that again, then the cell that makes the value"
        return "Run the cell that makes it again"

    def _present(self, id: str, dropped: bool) -> Traced:
        now = self._now(id)
        if now.missing and self._follow and not dropped:
            raise Outdated(f"{self._ledger.judgment(id).step}, which no longer has a value")
        return Traced(None, assumed(now.edges))

    def _listed(self, name: str) -> Traced:
        if name in self._ledger.state.withdrawn:
            return Traced(None, absent(name).edges)
        return Traced(None, frozenset({loose(source_edge(self._ledger.evidence(name), ASSUMED))}))

    def argument(self, value: Any, origin: Origin, admission: Admission) -> Traced:
        """Each very thing in it is replaced, at its position, by what stands in its place now."""
        marked, changed, gone = value, False, []
        members: dict[Any, Settled] = {}
        for position, now, same in self._things(origin):
            changed = changed or not same
            if now.missing:
                gone.append((position, now))
            if len(position) == 1:
                members[position[0]] = Settled(now)
            else:
                marked = _put(marked, position, Settled(now))
        if members:  # all at once, since a long list would be copied for each
            marked = _with(marked, members)
        for position, now in gone:
            if position and not (origin.get("gathered") and type(value) in (list, dict) and self._withdrawn(now)):
                raise Outdated(f"a result that is gone: {now.note}")
        lost = self._ledger.state.withdrawn.keys() & origin.get("listed", ())
        if gone and gone[0][0] and "listed" in origin and len(gone) != len(lost):
            raise Outdated("a list of sources, of which one is withdrawn")
        if gone and gone[0][0]:
            self.shortened.append(len(value))
        only_picked = _is_evidence(value) or origin.get("typed", False)
        grounds = self.grounds(origin, shown=not only_picked, dropped=bool(gone))
        traced = admission(marked)
        if not (changed or traced.missing or admission.unwrap):  # a function gets the very object
            traced = traced._replace(value=admission(value).value)
        if origin.get("gathered"):  # one element does not rest on which others there are
            each = self.grounds({**origin, "listed": [], "absent": [], "present": []}).edges
            traced = traced.under(each)._replace(edges=traced.edges | grounds.edges, judgment=None)
        else:
            traced = traced.under(grounds.edges)
        return traced._replace(cites=traced.cites + grounds.cites)

    def _withdrawn(self, gone: Traced) -> bool:
        """Whether it has no value because a source was withdrawn, and not because its source does not say."""
        ledger = self._ledger
        queue = list(gone.edges)
        for on, role, _ in queue:
            if role == ABSENT or on in ledger.standing.tainted:
                return True
            if is_judgment(on) and ledger.judgment(on).outcome != COMPLETED:
                queue += ledger.graph.grounds[on]
        return not gone.edges

    def _things(self, origin: Origin) -> list[tuple[Sequence[Any], Traced, bool]]:
        ledger, found = self._ledger, []
        for position, id, part in origin.get("things", ()):
            now = self._now(id)
            self.uses += filter(None, [now.judgment])
            value = None if now.missing else _at(now.value, part)
            if value is _NOTHING or (now.judgment != id and codec.OPAQUE in codec.encode(value)):
                raise Outdated(f"{ledger.judgment(id).step}, which has changed")
            found.append((position, _plainly(now)._replace(value=value), now.judgment == id and not now.missing))
        for position, name, version in origin.get("texts", ()):
            evidence = ledger.evidence(name, None if self._follow else version)
            if name in ledger.state.withdrawn:
                found.append((position, absent(name), False))
            else:
                text = _plainly(of_evidence(evidence))._replace(value=text_of(evidence))
                found.append((position, text, evidence.version == version))
        return found


def _is_evidence(value: Any) -> bool:
    parts = value if isinstance(value, list | tuple) and value else [value]
    return all(isinstance(part, Evidence | Passage) for part in parts)


def _at(value: Any, path: Sequence[Any]) -> Any:
    for key in path:
        value = (members_of(value) or {}).get(key, _NOTHING)
    return value


def _put(value: Any, position: Sequence[Any], new: Any) -> Any:
    if not position:
        return new
    inner = (members_of(value) or {}).get(position[0], _NOTHING)
    return _with(value, {position[0]: _put(inner, position[1:], new)})


def _with(value: Any, members: dict[Any, Any]) -> Any:
    """A copy of a container, with some of its members replaced."""
    old = members_of(value)
    if old is None or not members.keys() <= old.keys():
        raise Outdated("a value that the store could not keep whole")
    if isinstance(value, list | tuple):
        items = list((old | members).values())
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    if isinstance(value, dict):
        return {**value, **members}
    record = copy.copy(value)
    for key, member in members.items():
        object.__setattr__(record, key, member)
    return record
