"""What the events of Python's data flow stand for."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from types import CodeType, SimpleNamespace
from typing import Any, NamedTuple

from axon_nb.dataflow import stack
from axon_nb.dataflow.events import Piece, Slice, members_of
from axon_nb.dataflow.source import is_users_class
from axon_nb.dataflow.visits import Kinds
from axon_nb.records import Evidence, Passage, text_of
from axon_nb.results.views import Judgment, Run
from axon_nb.runtime import functions
from axon_nb.runtime.functions import Function
from axon_nb.storage.ledger import Ledger
from axon_nb.values import codec, tables
from axon_nb.values.traced import NONE, Edges, Traced

HANDLES = (Evidence, Passage, Judgment, Run)
TELLING = 16  # characters; a shorter text inside another may be chance
PROBE, PROBES = 48, 20  # characters, and how many such pieces of a longer text are looked for

# By name, since these modules import this one.
_SOURCES = ("axon_nb.runtime.sources", "Sources")
_INERT = {_SOURCES, ("axon_nb.session", "Session"), ("axon_nb.runtime.python.exec", "Runtime")}


class Listing(list[Evidence]):
    """All of a session's sources, which some code has counted or named."""


def _class_of(value: Any) -> tuple[str, str]:
    return type(value).__module__, type(value).__name__


KINDS = Kinds(
    lambda value: isinstance(value, HANDLES),
    lambda value: _class_of(value) in _INERT,
    lambda value: Listing(value) if _class_of(value) == _SOURCES else (),
)


def ends_context(code: CodeType) -> bool:
    """Whether a frame is where we called a recorded function."""
    return code is Function.call.__code__


class Ground(NamedTuple):
    """Outside any run."""

    store: str
    judgment: str | None = None
    source: tuple[str, int] | None = None  # whose text was read
    edges: Edges = NONE  # of a call that raised


class Within:
    """Inside a run."""

    def __init__(self, run: str, traced: Traced) -> None:
        self.run, self.edges, self._traced = run, traced.edges, traced

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Within) and other.edges == self.edges

    def __hash__(self) -> int:
        return hash(self.edges)

    @cached_property
    def elements(self) -> list[Traced]:
        """Those of a list, if each has grounds of its own."""
        if self._traced.items is None:
            return []
        return [element for element in self._traced.elements() if not element.dropped]


def pieces_of(slices: list[Slice], store: str) -> Iterator[Piece]:
    """Other stores' events are passed over, of which a script that opens many sessions has ever more."""
    for events in dict.fromkeys(slices):
        log = events.log
        with stack.lock:
            done, by_store = log.memo.get("stores", (0, {}))
            for event in log.events[done:]:
                by_store.setdefault(event.ground.store if isinstance(event.ground, Ground) else "", []).append(event)
            log.memo["stores"] = (len(log.events), by_store)
        for event in (*events.among(by_store.get(store, ())), *events.among(by_store.get("", ()))):
            yield Piece(event, (), event.value, False)


def handles_in(piece: Piece) -> list[Any]:
    """The evidence, judgments and runs that a piece is, holds, or is a field of."""
    value = piece.event.value
    for key in piece.part:
        if isinstance(value, HANDLES):
            break
        value = (members_of(value) or {}).get(key)
    return [leaf for leaf in codec.leaves(value) if isinstance(leaf, HANDLES)]


def recognised(ledger: Ledger, value: Any) -> list[Evidence]:
    """The sources whose text a value holds, for one that may have come from a file or the network."""
    texts = [leaf.replace("\r\n", "\n").strip() for leaf in codec.leaves(value) if isinstance(leaf, str)]
    texts = [text for text in texts if len(text) >= TELLING]
    sources = [ledger.evidence(*key) for key in list(ledger.sources)] if texts else []
    found: dict[str, Evidence] = {}
    for text in texts:
        wholes = [(source, text_of(source).strip()) for source in sources]
        hits = [source for source, whole in wholes if text in whole or (len(whole) >= TELLING and whole in text)]
        if not hits:
            lines = sorted((line for line in text.splitlines() if len(line) >= PROBE), key=len)[-PROBES:]
            probes = [part for line in lines for part in (line[-PROBE:], line[len(line) // 2 - PROBE // 2 :][:PROBE])]
            hits = [source for source, whole in wholes if any(probe in whole for probe in probes)]
        for source in hits:
            if source.name not in found or source.version > found[source.name].version:
                found[source.name] = source
    return list(found.values())


def _has_state(cls: type) -> bool:
    """A library's object, such as a client, changes with every use, and that says nothing."""
    if cls is SimpleNamespace or is_users_class(cls):
        return True
    return any(functions.of(member) for kind in cls.__mro__ for member in vars(kind).values())


def holds_twice(value: Any) -> bool:
    """Whether one list or mapping stands at two places in it. The store would give back two."""
    queue, opened = [value], set()
    for part in queue:
        if id(part) in opened and isinstance(part, list | dict):
            return True
        if id(part) not in opened and not isinstance(part, HANDLES):
            opened.add(id(part))
            queue += (members_of(part) or {}).values()
    return False


def state_of(value: Any) -> int:
    """A number that changes when the user's code changes an object, or something that it holds."""
    marks: list[Any] = []
    queue, opened = [value], set()
    for part in queue:
        if part is None or isinstance(part, str | int | float):
            marks.append(part if part == part else None)
        elif id(part) in opened or isinstance(part, HANDLES):
            marks.append(id(part))
        elif tables.is_table(part):
            marks.append(codec.encode(part))
        else:
            opened.add(id(part))
            members = members_of(part)
            if members is None and _has_state(type(part)):
                slots = [name for kind in type(part).__mro__ for name in vars(kind).get("__slots__", ())]
                members = {name: getattr(part, name, None) for name in slots} | getattr(part, "__dict__", {})
            inner = [*members, *members.values()] if members else []
            if type(part).__name__ in ("set", "frozenset", "deque"):
                inner = list(part)
            marks.append(len(inner))
            queue += inner
    return hash(tuple(marks))
