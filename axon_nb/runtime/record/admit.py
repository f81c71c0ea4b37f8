"""Values that come from Python, with the evidence in them brought up to date."""

from __future__ import annotations

import copy
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.records import QUOTABLE, SOURCE, Edge, Evidence, Passage, text_of
from axon_nb.results.views import Judgment
from axon_nb.runtime.record.recorder import traced_of
from axon_nb.storage.ledger import Ledger
from axon_nb.values import codec
from axon_nb.values.traced import (
    COMPLETED,
    INSUFFICIENT,
    RANGE,
    Traced,
    absent,
    in_place,
    listed,
    of_evidence,
)


class Settled:
    """A value whose grounds are settled, inside a container whose other members are not."""

    def __init__(self, traced: Traced) -> None:
        self.traced = traced


class Composite(ABC):
    """A value that is put together from judgments and evidence, and knows how."""

    @abstractmethod
    def admit(self, admission: Admission) -> Traced: ...


TRACKED = (Evidence, Passage, Judgment, Settled)


def import_judgment(ledger: Ledger, id: str) -> Traced:
    """A judgment of another run. One that may carry withdrawn text has no value."""
    traced = traced_of(ledger, ledger.judgment(id))
    if ledger.state.withdrawn and id in ledger.standing.tainted:
        note = f"{ledger.judgment(id).step} rests on a withdrawn source"
        return traced._replace(value=None, cites=(), missing=INSUFFICIENT, note=note)
    return traced


def current(ledger: Ledger, evidence: Evidence) -> Evidence:
    """The latest version of a source, withdrawn or not."""
    key = (evidence.name, evidence.version)
    if key not in ledger.sources or ledger.evidence(*key) != evidence:
        raise AxonError(f"The evidence {evidence.name!r} belongs to another store. Add it to this session first.")
    return ledger.evidence(evidence.name)


class Admission:
    """Turns values into what a flow or function may be given. `uses` collects the judgments among them."""

    def __init__(self, ledger: Ledger, other: Callable[[Any], Traced] = Traced, *, unwrap: bool) -> None:
        self.ledger, self.other = ledger, other
        self.unwrap = unwrap  # a flow gets a judgment's value; a Python function gets the judgment
        self.uses: list[str] = []
        self._within: set[int] = set()  # a container may hold itself

    def __call__(self, value: Any) -> Traced:
        if isinstance(value, Settled):
            return value.traced
        if isinstance(value, QUOTABLE):
            return self._evidence(value)
        if isinstance(value, Composite):
            return value.admit(self)
        if isinstance(value, Judgment):
            if value.id not in self.ledger.graph:
                raise AxonError(f"The judgment {value.step} belongs to another store.")
            self.uses.append(value.id)
            traced = import_judgment(self.ledger, value.id)
            if self.ledger.judgment(value.id).outcome != COMPLETED:
                traced = in_place(traced)
            return traced if self.unwrap or traced.missing else traced._replace(value=value)
        if id(value) in self._within or not any(isinstance(leaf, TRACKED) for leaf in codec.leaves(value)):
            return self.other(value)
        self._within.add(id(value))
        try:
            return self._container(value)
        finally:
            self._within.remove(id(value))

    def _container(self, value: Any) -> Traced:
        if isinstance(value, list | tuple | set | frozenset):
            ordered = value if isinstance(value, list | tuple) else sorted(value, key=codec.encode)
            elements = [self(item) for item in ordered]
            whole = listed(elements)
            if self.unwrap:
                return whole
            # A function gets the very object, so that its changes to it reach the caller as in plain Python.
            return whole._replace(value=value if _same(ordered, whole.value) else _like(value, whole.value))
        named = {
            key: self(item) for key, item in (value if isinstance(value, dict) else codec.fields(value) or {}).items()
        }
        whole = listed(list(named.values()))._replace(items=None)
        if all(traced.value is item for traced, item in zip(named.values(), _values(value), strict=True)):
            return whole._replace(value=value)
        if isinstance(value, dict):
            return whole._replace(value={key: traced.value for key, traced in named.items() if not traced.missing})
        if lack := next((traced for traced in named.values() if traced.missing), None):
            return Traced(None, whole.edges, missing=lack.missing, note=lack.note)
        record = copy.copy(value)
        for key, traced in named.items():
            object.__setattr__(record, key, traced.value)
        return whole._replace(value=record)

    def _evidence(self, value: Evidence | Passage) -> Traced:
        old = value if isinstance(value, Evidence) else value.evidence
        new = current(self.ledger, old)
        if new.name in self.ledger.state.withdrawn:
            return absent(new.name)
        if new.version == old.version:
            return of_evidence(value)
        if isinstance(value, Evidence):
            return of_evidence(new)
        if (start := text_of(new).find(text_of(value))) >= 0:
            return of_evidence(Passage(new, start, start + len(text_of(value))))
        note = f"the passage is no longer in {new.name!r}"
        edges = frozenset({Edge(SOURCE + new.name, RANGE, new.version)})
        return Traced(None, edges, missing=INSUFFICIENT, note=note, key=SOURCE + new.name)


def _values(value: Any) -> Any:
    return (value if isinstance(value, dict) else codec.fields(value) or {}).values()


def _same(old: Any, new: list[Any]) -> bool:
    return len(old) == len(new) and all(a is b for a, b in zip(old, new, strict=True))


def _like(old: Any, items: list[Any]) -> Any:
    if hasattr(old, "_make") and len(items) == len(old):
        return old._make(items)
    return tuple(items) if isinstance(old, tuple) else set(items) if isinstance(old, set | frozenset) else items


_VERSION = re.compile(r'(\{"\$(?:evidence|passage)":"(?:[^"\\]|\\.)*"),"version":\d+')
_JUDGMENT = re.compile(r'\{"\$judgment":"(\w+)"\}')


def place_of(ledger: Ledger, judgment: str) -> str:
    """What stays the same when the cell that made a judgment is run again."""
    row = ledger.judgment(judgment)
    if row.run not in ledger.runs:
        return f":{row.slot}"
    key = ledger.runs[row.run].key
    # A run's result is the same argument whichever step gave it, so it keeps the place of the first result.
    results = [result for run in ledger.runs_by_key[key] if (result := ledger.runs[run].result)]
    return f"{key}:{ledger.judgment(results[0]).slot if judgment in results else row.slot}"


def identity(ledger: Ledger, value: Any, encoded: str) -> str:
    """What makes two runs' arguments the same: sources by name, and judgments by their place."""
    if "$" not in encoded:
        return encoded
    text = _JUDGMENT.sub(lambda match: place_of(ledger, match[1]), _VERSION.sub(lambda match: match[1], encoded))
    if codec.OPAQUE in encoded:  # a description does not tell two objects apart
        text += ledger.writer + str([id(leaf) for leaf in codec.leaves(value) if codec.OPAQUE in codec.encode(leaf)])
    return text
