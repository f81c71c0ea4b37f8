"""At a notebook's top level, plain values carry no lineage. An earlier result is recognised by its content."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, cast

from axon_nb.errors import AxonError
from axon_nb.lineage.graph import UNKNOWN
from axon_nb.records import Edge, Evidence, Passage, digest
from axon_nb.results.views import Judgment
from axon_nb.runtime.python.echoes import Echoes
from axon_nb.runtime.record.admit import import_judgment
from axon_nb.storage.ledger import Ledger
from axon_nb.storage.payloads import Origin
from axon_nb.values import codec
from axon_nb.values.traced import ASSUMED, INSUFFICIENT, Traced, absent, inherit, of_evidence

TELLING = 16  # characters; a shorter text inside another may be chance
RECENT = 200  # results searched for inside a longer text
TWINS = 50  # equal results that one value may be traced to

Path = Sequence[str | int]


def _children(value: Any) -> Iterator[tuple[str | int, Any]]:
    if isinstance(value, list | tuple):
        return enumerate(value)
    named = value if isinstance(value, dict) else codec.fields(value) or {}
    return ((key, item) for key, item in named.items() if isinstance(key, str))


def _parts(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[Path, Any]]:
    yield path, value
    for key, item in _children(value) if len(path) < 4 else ():
        if not isinstance(item, int):  # a count or a flag inside a result is too common to mean anything
            yield from _parts(item, (*path, key))


def _blank(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | tuple | dict) and not value)


class Origins:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._by_content: dict[str, dict[tuple[str, Path], Any]] = {}  # each with the object that was handed out
        self._texts: dict[str, None] = {}
        self._echoes = Echoes()

    def note(self, judgment: str, value: Any) -> None:
        """Python code has been handed this value."""
        if judgment in self._ledger.graph and self._ledger.graph.grounds[judgment]:
            self._echoes.note(judgment, value)
        for path, part in islice(_parts(value), 2000):
            if not _blank(part) and not isinstance(part, Evidence | Passage):
                encoded = codec.encode(part)
                key = str(id(part)) if encoded.startswith(codec.OPAQUE) else digest(encoded)
                self._by_content.setdefault(key, {})[judgment, path] = part
                if isinstance(part, str) and len(part) >= TELLING:
                    self._texts.pop(part, None)
                    self._texts[part] = None

    def trace(self, value: Any, *, counts: bool, excluded: Callable[[], set[str]]) -> Origin:
        """`counts` also traces whole numbers and booleans. `excluded` holds what must not become a ground."""
        origin = Origin(judgments=[], sources=[])
        queue = [value]
        for part in queue:
            if (
                _blank(part)
                or isinstance(part, Evidence | Passage | Judgment)
                or (isinstance(part, int) and not counts)
            ):
                continue
            if matches := self._matches(part, excluded):
                origin["judgments"] += matches[-TWINS:]
                origin["whole"] = part is value and len(matches) == 1
                origin["unknown"] = origin.get("unknown", False) or len(matches) > TWINS
            elif isinstance(part, str):
                self._trace_text(part, origin, excluded)
            elif len(queue) < 10_000 and (inner := [item for _, item in _children(part)]):
                queue += inner
            elif self._ledger.read and not isinstance(part, int | float):
                origin["unknown"] = True
        return cast(Origin, {key: found for key, found in origin.items() if found})

    def _matches(self, value: Any, excluded: Callable[[], set[str]]) -> list[tuple[str, Path]]:
        if not self._by_content:
            return []
        encoded, ledger = codec.encode(value), self._ledger
        known = self._by_content.get(str(id(value)) if encoded.startswith(codec.OPAQUE) else digest(encoded), {})
        found = [place for place in list(known) if place[0] in ledger.graph and place[0] not in excluded()]
        if len(found) > 1:
            # The very object is a surer sign than an equal one, and a standing judgment than a fallen one.
            distinct = not isinstance(value, int) and not (isinstance(value, str) and len(value) < 2)
            found = [place for place in found if distinct and known[place] is value] or found
            found = [place for place in found if ledger.standing.live(place[0])] or found[-1:]
        # A judgment that rests on nothing passes nothing on.
        return [place for place in found if ledger.graph.grounds[place[0]]]

    def _trace_text(self, text: str, origin: Origin, excluded: Callable[[], set[str]]) -> None:
        exact, rest = False, text
        for key, evidence in list(self._ledger.read.items()):
            whole = evidence._text
            if text == whole or (min(len(text), len(whole)) >= TELLING and (text in whole or whole in text)):
                origin["sources"].append(key)
                exact = exact or text in whole
        for earlier in list(islice(reversed(self._texts), RECENT)):  # copies, since other threads may be adding
            if earlier in text:
                origin["judgments"] += self._matches(earlier, excluded)[-TWINS:]
                rest = rest.replace(earlier, "\n")
        # What was cut from a result, or formatted around a short one, cannot be made again in a repair.
        if not exact and (self._ledger.read or any(id not in excluded() for id in self._echoes.of(rest))):
            origin["unknown"] = True


_GONE: Any = object()


def follow(ledger: Ledger, value: Any, origin: Origin, successor: Callable[[str], str | None]) -> tuple[Any, Traced]:
    """The argument as it would be now, and a Traced with its edges; the Traced is missing if the argument is gone."""
    swaps: dict[str, tuple[Any, Any]] = {}
    grounds: list[Traced] = []
    for id, path in origin.get("judgments", ()):
        old = _at(codec.decode(ledger.value(ledger.judgment(id)), ledger.evidence), path)
        latest = successor(id)
        traced = import_judgment(ledger, latest) if latest else Traced(None, missing=INSUFFICIENT)
        grounds.append(traced)
        if latest != id or traced.missing:
            swaps[codec.encode(old)] = (old, _GONE if traced.missing else _at(traced.value, path))
    for name, version in origin.get("sources", ()):
        old, new = ledger.evidence(name, version)._text, ledger.evidence(name)
        withdrawn = name in ledger.state.withdrawn
        grounds.append(absent(name) if withdrawn else of_evidence(new))
        for text in codec.leaves(value):
            if isinstance(text, str) and old in text:
                swaps[codec.encode(old)] = (old, _GONE if withdrawn else new._text)
            elif isinstance(text, str) and len(text) >= TELLING and text in old:
                if not withdrawn and text not in new._text:
                    raise AxonError(f"It was handed a part of {name!r} that has since changed. Run its cell again.")
                swaps[codec.encode(text)] = (text, _GONE if withdrawn else text)
    edges = {
        Edge(on, ASSUMED if role == "shown" else role, version)
        for traced in grounds
        for on, role, version in traced.edges
    }
    edges |= {Edge(UNKNOWN, ASSUMED)} if origin.get("unknown") else set()
    value = _swap(value, swaps) if swaps else value
    if value is _GONE:
        note = next(
            (traced.note for traced in grounds if traced.missing and traced.note), "what it was made from is gone"
        )
        return None, Traced(None, frozenset(edges), missing=INSUFFICIENT, note=note)
    return value, Traced(None, frozenset(edges), inherit(grounds), emptied=bool(swaps) and value == [])


def _at(value: Any, path: Path) -> Any:
    for key in path:
        value = dict(_children(value)).get(key, _GONE)
    return value


def _swap(value: Any, swaps: dict[str, tuple[Any, Any]]) -> Any:
    if (encoded := codec.encode(value)) in swaps:
        return swaps[encoded][1]
    if isinstance(value, str):
        for old, new in swaps.values():
            if isinstance(old, str) and len(old) >= TELLING and old in value:
                if new is _GONE:
                    return _GONE
                value = value.replace(old, codec.as_text(new))
        return value
    if type(value) in (list, tuple):
        return type(value)(new for item in value if (new := _swap(item, swaps)) is not _GONE)
    named = value if type(value) is dict else codec.fields(value)
    if not named:
        return value
    swapped = {key: _swap(item, swaps) for key, item in named.items()}
    if any(item is _GONE for item in swapped.values()):
        return _GONE
    if type(value) is dict:
        return swapped
    record = copy.copy(value)
    for key, item in swapped.items():
        object.__setattr__(record, key, item)
    return record
