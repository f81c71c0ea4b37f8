"""What the events of Python's data flow stand for."""

from __future__ import annotations

from typing import Any, NamedTuple

from axon_nb.dataflow import feeds
from axon_nb.dataflow.feeds import LISTED, MADE, NOTHING, Event, Feed, Log, Slice, one
from axon_nb.records import SOURCE, Edge, Evidence, Passage, text_of
from axon_nb.results.views import Judgment, Run
from axon_nb.storage.ledger import Ledger
from axon_nb.values import codec
from axon_nb.values.traced import ASSUMED, NONE, Edges

HANDLES = (Evidence, Passage, Judgment, Run)
OURS = "ours"  # where it is that a session, which the code holds, could tell of every source
TELLING = 16  # characters; a shorter text inside another may be chance
PROBE, PROBES = 48, 20  # characters, and how many such pieces of a longer text are looked for

# By name, since these modules import this one.
_KINDS = {"axon_nb.runtime.sources": feeds.SOURCES, "axon_nb.runtime.python.exec": feeds.RUNTIME}
_VIEWS = tuple(f"axon_nb.{part}" for part in ("session", "grids", "reports", "review", "results", "publish", "widgets"))


class Ground(NamedTuple):
    """Outside any run."""

    judgment: str | None = None
    source: tuple[str, int] | None = None  # whose text was read
    edges: Edges = NONE  # of a call that raised, or of a look at the whole store
    listed: frozenset[str] = frozenset()  # sources and judgments that were only counted or named, as edges spell them


class Within(NamedTuple):
    """Inside a run."""

    run: str
    edges: Edges


def own_kind(value: Any) -> Feed:
    if isinstance(value, HANDLES):
        return feeds.HANDLE
    module = type(value).__module__
    if isinstance(value, list):
        return NOTHING
    return feeds.OURS if module.startswith(_VIEWS) else _KINDS.get(module, NOTHING)


def key_of(handle: Any) -> str | None:
    if isinstance(handle, Evidence | Passage):
        return SOURCE + (handle if isinstance(handle, Evidence) else handle.evidence).name
    result = handle.result if isinstance(handle, Run) else handle
    return result.id if isinstance(result, Judgment) else None


def every_source(ledger: Ledger) -> Edges:
    state = ledger.state
    standing = [(name, version) for name, version in list(state.versions.items()) if name not in state.withdrawn]
    return frozenset(Edge(SOURCE + name, ASSUMED, version) for name, version in standing)


class Listings:
    """Equal lists get the same feed, by which two lists are known to have the same shape."""

    def __init__(self) -> None:
        self._feeds: dict[Ground, Feed] = {}
        self._whole: dict[Feed, tuple[Any, Feed]] = {}

    def of(self, ledger: Ledger, value: Any) -> Feed:
        state = ledger.state
        if type(value) is frozenset and value in (feeds.OURS, feeds.SOURCES):  # they stand for the whole store
            stamp = (state.changes, len(state.versions))
            if self._whole.get(value, (None,))[0] != stamp:
                names = frozenset(SOURCE + name for name in list(state.versions))
                ground = Ground(listed=names) if value == feeds.SOURCES else Ground(edges=every_source(ledger))
                self._whole[value] = (stamp, self._feed(ground, OURS if value == feeds.OURS else ""))
            return self._whole[value][1]
        if isinstance(value, str):
            keys = frozenset([SOURCE + value] if value in state.versions else [])
        else:
            keys = frozenset(filter(None, map(key_of, codec.leaves(value))))
        return self._feed(Ground(listed=keys)) if keys else NOTHING

    def _feed(self, ground: Ground, where: str = "") -> Feed:
        return self._feeds.setdefault(ground, one(MADE, Slice(Log([Event(ground)]), 0, 1, LISTED, where)))


def telling_texts(value: Any) -> set[str]:
    """Those in a value that would not stand in another by chance."""
    return {leaf for leaf in codec.leaves(value) if isinstance(leaf, str) and len(leaf) >= TELLING}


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
