"""Retrieved documents as evidence, and the sources whose sentences a text repeats."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from axon_nb.errors import AxonError, StoreError
from axon_nb.interop.traces.redaction import Redactor
from axon_nb.interop.traces.spans import Document
from axon_nb.records import SOURCE, Edge, Passage, digest, shorten, text_of
from axon_nb.runtime.engine import Engine
from axon_nb.runtime.sources import Sources, add_text
from axon_nb.values.traced import ASSUMED, CITED, Edges, source_edge

TELLING = 16  # characters; a shorter text inside another may be chance
BOILERPLATE = 8  # a sentence that more sources than this share says nothing about which one was read

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # Chinese and Japanese have no spaces
UUID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")

Key = tuple[str, int]  # a source's name and version
Triple = tuple[str, str, str]


class Retrieved(NamedTuple):
    passage: Passage | None
    edges: Edges


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.replace("\\n", " "))  # a repr spells a line break with a letter


def _triples(words: list[str]) -> Iterator[Triple]:
    return zip(words, words[1:], words[2:], strict=False)


def spell(words: list[str]) -> str:
    return f" {' '.join(words)} "


class Recogniser:
    """An index of the store's sources. The caller holds the ledger's lock."""

    def __init__(self, engine: Engine) -> None:
        self._ledger, self._sources = engine.ledger, Sources(engine)
        self._clear()

    def _clear(self) -> None:
        self._rows = self._ledger.sources
        self._spellings: dict[Key, str] = {}  # each indexed version, as words
        self._by_digest: dict[str, list[Key]] = {}
        self._own: list[Key] = []  # added by the user, not made from a retrieved document
        self._by_triple: dict[Triple, list[Key]] = {}  # of the user's sources: every third triple of words
        self._sentences: dict[str, dict[str, int]] = {}  # sentence -> source -> the last version that has it
        self._by_anchor: dict[Triple, list[str]] = {}  # each sentence under one triple, the least used

    def _update(self) -> None:
        if self._rows is not self._ledger.sources:  # the store was pruned or purged
            self._clear()
        if new := len(self._rows) - len(self._spellings):
            for key in reversed(list(islice(reversed(self._rows), new))):
                self._index(key)

    def _index(self, key: Key) -> None:
        evidence = self._ledger.evidence(*key)
        words = words_of(text_of(evidence))
        self._spellings[key] = spell(words)
        self._by_digest.setdefault(self._rows[key].text, []).append(key)
        if not self._made_here(key):
            self._own.append(key)
            for triple in set(islice(_triples(words), 0, None, 3)):
                self._by_triple.setdefault(triple, []).append(key)
        for start, end in evidence.spans:
            words = words_of(text_of(evidence)[start:end])
            if len(words) < 4 or end - start < TELLING:
                continue
            if (sentence := spell(words)) not in self._sentences:
                anchor = min(_triples(words), key=lambda triple: len(self._by_anchor.get(triple, ())))
                self._by_anchor.setdefault(anchor, []).append(sentence)
            self._sentences.setdefault(sentence, {})[key[0]] = key[1]

    def _made_here(self, key: Key) -> bool:
        return key[0].endswith("#" + self._rows[key].text[:8])

    def repeated_in(self, text: str) -> Edges:
        """The sources that have a whole sentence in this text, whatever its spacing, quoting and punctuation."""
        self._update()
        if not self._by_anchor or len(text) < TELLING:
            return frozenset()
        edges = set()
        for sentence in self._sentences_in(words_of(text)):
            if len(holders := self._sentences[sentence]) <= BOILERPLATE:
                for name, version in holders.items():
                    latest = self._ledger.state.versions[name]
                    kept = version == latest or sentence in self._spellings[name, latest]
                    edges.add(Edge(SOURCE + name, ASSUMED, latest if kept else version))
        return frozenset(edges)

    def without_sources(self, text: str) -> str:
        """A text as words, less the sentences of sources."""
        self._update()
        words = words_of(text)
        spelled = spell(words)
        for sentence in self._sentences_in(words):
            spelled = spelled.replace(sentence, " ")
        return spelled

    def _sentences_in(self, words: list[str]) -> list[str]:
        spelled, anchors = spell(words), sorted(self._by_anchor.keys() & _triples(words))
        return [sentence for anchor in anchors for sentence in self._by_anchor[anchor] if sentence in spelled]

    def admit(self, document: Document) -> Retrieved:
        """The passage that a document is. Text that no source holds becomes a source, named after its content."""
        self._update()
        versions = self._ledger.state.versions
        text = document.text.encode("utf-8", "replace").decode()
        origin = _origin(document)
        # A loader may have read the user's file differently, so its name alone also counts.
        names = (origin, PurePosixPath(origin).stem, document.id, *document.labels)
        named = [name for name in dict.fromkeys(names) if name in versions]
        found = self._holders(text) if text.strip() else []
        own = [passage for passage in found if not self._made_here((passage.evidence.name, passage.evidence.version))]
        own.sort(key=lambda passage: passage.evidence.name not in named)
        passage = own[0] if own else found[0] if found and not origin else None
        edges = {source_edge(other.evidence, ASSUMED) for other in found}
        if passage is None and text.strip():
            label = origin or ("" if UUID.search(document.id) else _clean(document.id)) or "document"
            name = f"{label}#{digest(text)[:8]}"
            named.append(name)
            passage = self._add(name, text)
        containing = {other.evidence.name for other in found}
        edges |= {
            Edge(SOURCE + name, ASSUMED, versions[name])
            for name in named
            if name in versions and name not in containing
        }
        if not own:
            edges |= self.repeated_in(text)
        if passage:
            edges = {edge for edge in edges if edge.on[1:] != passage.evidence.name}
            edges.add(source_edge(passage.evidence, CITED))
        return Retrieved(passage, frozenset(edges))

    def _add(self, name: str, text: str) -> Passage | None:
        if name in self._ledger.state.versions:  # never a new version: it may have been revised or purged on purpose
            evidence = self._ledger.evidence(name, 1) if (name, 1) in self._rows else None
            return Passage(evidence, 0, len(text)) if evidence and text_of(evidence) == text else None
        try:
            return Passage(add_text(self._sources, name, text), 0, len(text))
        except StoreError:
            raise
        except AxonError:  # too long to be a source; the run says that a document is missing
            return None

    def _holders(self, text: str) -> list[Passage]:
        """For each source that holds the text, the place in its latest version that does."""
        same = self._by_digest.get(digest(text), [])
        exact = [key for key in same if not self._made_here(key) and self._ledger.state.versions[key[0]] == key[1]]
        places: dict[str, Passage] = {}
        for key in sorted({*same, *(() if exact else self._candidates(text))}):
            evidence = self._ledger.evidence(*key)
            if place := _locate(text, text_of(evidence)):
                places[key[0]] = Passage(evidence, *place)
        return list(places.values())

    def _candidates(self, text: str) -> list[Key]:
        if len(text.strip()) < TELLING:
            return []
        words = words_of(text)[1:-1]  # a splitter may cut the first and the last word
        buckets = [self._by_triple.get(triple, []) for triple in islice(_triples(words), 60)]
        # Of any three triples in a row, one is in the index.
        windows = list(zip(buckets, buckets[1:], buckets[2:], strict=False))
        if not windows:
            return self._own
        rarest, spelled = min(windows, key=lambda window: sum(map(len, window))), spell(words)
        return [key for bucket in rarest for key in bucket if spelled in self._spellings[key]]


def _locate(part: str, whole: str) -> tuple[int, int] | None:
    if (start := whole.find(part)) >= 0:
        return start, start + len(part)
    pieces = part.split()
    if not all(piece in whole for piece in pieces[:20]):
        return None
    match = re.search(r"\s+".join(map(re.escape, pieces)), whole)
    return match.span() if match else None


def _origin(document: Document) -> str:
    """Where its metadata says that it comes from, without what differs between machines or requests."""
    label = next(iter(document.labels), "")
    if "://" in label:
        host, _, path = re.split(r"[?#]", label.partition("://")[2])[0].partition("/")
        return _clean(f"{host.rpartition('@')[2]}/{path}".rstrip("/"))
    return _clean(re.split(r"[/\\]", label.rstrip("/\\"))[-1])


def _clean(label: str) -> str:
    return shorten("".join(c if c.isprintable() else " " for c in Redactor().text(label)), 100)
