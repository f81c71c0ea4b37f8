"""Find: the passages that best answer a query."""

from __future__ import annotations

import heapq
from collections import OrderedDict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from threading import Lock, RLock
from typing import TYPE_CHECKING, NamedTuple

from axon_nb import downloads, threads
from axon_nb.errors import AxonError, ModelError, StoreError
from axon_nb.evidence.context import table_head
from axon_nb.records import Evidence, Passage, digest, text_of

if TYPE_CHECKING:
    from axon_nb.evidence.encoder import Encoder
    from axon_nb.evidence.indexing import Counted, Draft, Tally
    from axon_nb.evidence.scoring import Index
    from axon_nb.networks.network import Floats
    from axon_nb.workers import Cluster

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FLOOR = 0.175  # docs/evidence.md shows what a higher or lower one costs

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "model.safetensors")
_CHOSEN_WEIGHTS = {ENGLISH: ("onnx/model_quantized.onnx",), MULTILINGUAL: ("model.safetensors",)}
_INDEX_FORMAT = 3  # raise it when encoder.py, indexing.py or context.table_head changes what an index holds
_QUERIES = 256
_LOOK_BACK = 5  # versions, for one that has been indexed
_MEMORY = 256 * 2**20  # bytes of vectors kept at hand


class Part(NamedTuple):
    """The passages that are indexed together."""

    evidence: Evidence
    spans: tuple[tuple[int, int], ...]

    @property
    def texts(self) -> list[str]:
        return [text_of(self.evidence)[start:end] for start, end in self.spans]


class Finder:
    """Searches passages by meaning.

    A passage's score depends on the query and its own source, never on what else is searched.
    `model` is a Hub id, a folder or "multilingual". `cache` is a folder that keeps vectors across restarts.
    `version_of` gives a source's earlier versions, so that an edit costs only the passages that it changed.
    """

    def __init__(
        self,
        model: str | None = None,
        cache: Path | None = None,
        cluster: Cluster | None = None,
        version_of: Callable[[str, int], Evidence] | None = None,
    ) -> None:
        self.name = MULTILINGUAL if model == "multilingual" else model or ENGLISH
        self._cache = None if cache is None else Path(cache)
        self._cluster = None if downloads.is_folder(self.name) else cluster  # workers do not have the user's disk
        self._version_of = version_of
        self._lock = RLock()
        self._making: dict[str, Future[None]] = {}  # the indexes that some thread is loading or building
        self._encoder: Encoder | None = None
        self._indexes: OrderedDict[str, Index] = OrderedDict()
        self._bytes = 0
        self._encoded = lru_cache(_QUERIES)(lambda query: self._model().encode(query))  # a grid asks each row the same

    def prefetch(self) -> None:
        """Download the model, so that nothing needs the network later."""
        self._files()

    def find(self, query: str, over: Sequence[Passage], k: int = 5, floor: float | None = None) -> list[Passage]:
        """At most `k` of the passages, best first, leaving out those whose relevance is under `floor`.

        None means the default floor, and 0 means no floor. Ties go by source name, then by position.
        """
        if not isinstance(query, str) or not query.strip():
            raise AxonError(f"Find needs some text to search for, and was given {query!r}.")
        if isinstance(k, bool) or not hasattr(k, "__index__") or k < 1:
            raise AxonError(f"Find's k is how many passages to return, a whole number from 1 up, not {k!r}.")
        floor = FLOOR if floor is None else floor
        # Keyed by place, so a passage that is offered twice is picked once.
        ranked = {
            (-standing, found.evidence.name, found.start, found.end, found.evidence.version, text_of(found)): found
            for found, relevance, standing in self._scored(query, over)
            if floor <= 0 or relevance >= floor
        }
        return [ranked[key] for key in heapq.nsmallest(k, ranked)]

    def vector(self, query: str) -> Floats:
        """Its meaning as a whole, of unit length."""
        with self._lock:
            return self._encoded(query).whole

    def vectors(self, evidence: Evidence) -> Floats:
        """The same of each of a source's passages."""
        [(_, index)] = self._indexes_of([Part(evidence, evidence.spans)])
        return index.passages.astype("float32")

    def forget(self, evidence: Evidence) -> None:
        """Drop the vectors of this version of a source, whichever model made them, from memory and disk."""
        prefix = digest(text_of(evidence))
        self._encoded.cache_clear()  # a query may quote it
        with self._lock:
            for key in [key for key in self._indexes if key.startswith(prefix)]:
                self._drop(key)
            for path in self._cache.glob(f"{prefix}-*") if self._cache else ():
                try:
                    path.unlink(missing_ok=True)
                except OSError as error:
                    raise AxonError(
                        f"Cannot delete {path}, the vectors of {evidence.name}: {error.strerror}."
                    ) from None

    def _scored(self, query: str, over: Sequence[Passage]) -> Iterator[tuple[Passage, float, float]]:
        """Each passage with its relevance and its standing."""
        if not over:
            return
        from axon_nb.evidence.scoring import score

        by_source: dict[int, list[Passage]] = {}
        for passage in over:
            by_source.setdefault(id(passage.evidence), []).append(passage)
        with self._lock:
            asked = self._encoded(query)
        wanted: list[tuple[Part, list[tuple[Passage, int]]]] = []  # each with its passages and their rows
        for passages in by_source.values():
            evidence = passages[0].evidence
            rows = {span: row for row, span in enumerate(evidence.spans)}
            if own := [(passage, rows[span]) for passage in passages if (span := (passage.start, passage.end)) in rows]:
                wanted.append((Part(evidence, evidence.spans), own))
            # One that is not among the source's own passages has no context.
            others = (passage for passage in passages if (passage.start, passage.end) not in rows)
            wanted += [(Part(evidence, ((passage.start, passage.end),)), [(passage, 0)]) for passage in others]
        with closing(self._indexes_of([part for part, _ in wanted])) as indexes:
            for at, index in indexes:
                scores = score(index, asked)
                yield from ((passage, scores.relevance[row], scores.standing[row]) for passage, row in wanted[at][1])

    def _indexes_of(self, parts: Sequence[Part]) -> Generator[tuple[int, Index], None, None]:
        """Each with its part's place. One at a time, since all of them may not fit in memory."""
        waiting: dict[str, list[int]] = {}
        for at, part in enumerate(parts):
            waiting.setdefault(self._key(part), []).append(at)
        while waiting:
            made: Future[None] = Future()
            with self._lock:
                held = [(key, self._indexes[key]) for key in waiting if key in self._indexes]
                others = {self._making[key] for key in waiting if key in self._making}
                mine = {
                    k: parts[at[0]] for k, at in waiting.items() if k not in self._indexes and k not in self._making
                }
                self._making |= dict.fromkeys(mine, made)
            try:
                with closing(self._make(mine)) as new:
                    for key, index in chain(held, new):
                        with self._lock:
                            self._remember(key, index)
                        yield from ((at, index) for at in waiting.pop(key))
            finally:
                with self._lock:
                    for key in mine:
                        del self._making[key]
                made.set_result(None)
            for other in others:  # only now, so that two searches never wait for each other
                threads.finish(other)

    def _make(self, parts: Mapping[str, Part]) -> Generator[tuple[str, Index], None, None]:
        """From the disk, or else anew."""
        from axon_nb.evidence import cache, indexing

        missing = {}
        for key, part in parts.items():
            if (path := self._path(key, part)) and (index := cache.load(path)):
                yield key, index
            else:
                missing[key] = part
        if not missing:
            return
        if self._cluster and len(missing) > 1:
            self._cluster.measure()
        work = partial(_tally, self.name) if self._cluster else partial(indexing.tally, self._model())
        total = sum(len(part.spans) for part in missing.values())
        with closing(indexing.build(map(self._draft, missing.values()), total, work, self._cluster)) as built:
            for (key, part), index in zip(missing.items(), built, strict=True):
                if path := self._path(key, part):
                    cache.save(path, index)
                yield key, index

    def _draft(self, part: Part) -> Draft:
        from axon_nb.evidence import cache, indexing

        evidence, heads = part.evidence, self._heads(part)
        if self._version_of and len(part.spans) >= indexing.LONG:
            for version in reversed(range(max(1, evidence.version - _LOOK_BACK), evidence.version)):
                with suppress(StoreError):  # it is another store's
                    before = self._version_of(evidence.name, version)
                    key = self._key(earlier := Part(before, before.spans))
                    path = self._path(key, earlier)
                    if index := self._indexes.get(key) or (path and cache.load(path)):
                        return indexing.Draft(part.texts, heads, (earlier.texts, index))
        return indexing.Draft(part.texts, heads)

    def _heads(self, part: Part) -> list[frozenset[int]]:
        """For each passage, the words of the table head that it stands under."""
        heads = [tuple(table_head(Passage(part.evidence, *span))) for span in part.spans]
        words = {line: self._model().words(line) for line in set(chain.from_iterable(heads))}
        joined = {head: frozenset(token for line in head for token in words[line]) for head in set(heads)}
        return [joined[head] for head in heads]

    def _key(self, part: Part) -> str:
        return f"{digest(text_of(part.evidence))}-{digest(f'{_INDEX_FORMAT} {self._model().identity} {part.spans}')}"

    def _path(self, key: str, part: Part) -> Path | None:
        """Version 0 is text that no store holds. Nobody could ask to forget it, so it stays off the disk."""
        return self._cache / f"{key}.npz" if self._cache and part.evidence.version else None

    def _remember(self, key: str, index: Index) -> None:
        if key not in self._indexes:
            self._indexes[key] = index
            self._bytes += sum(array.nbytes for array in index)
        self._indexes.move_to_end(key)
        while self._bytes > _MEMORY and len(self._indexes) > 1:
            self._drop(next(iter(self._indexes)))

    def _drop(self, key: str) -> None:
        self._bytes -= sum(array.nbytes for array in self._indexes.pop(key))

    def _model(self) -> Encoder:
        with self._lock:
            if self._encoder is None:
                weights, tokenizer = self._files()
                self._encoder = _shared_encoder(weights, tokenizer, weights.stat().st_mtime_ns)
            return self._encoder

    def _files(self) -> tuple[Path, Path]:
        """The model's weights and tokenizer. Only the first build that it offers is downloaded."""
        builds = _CHOSEN_WEIGHTS.get(self.name, _WEIGHTS)
        for build in sorted(builds, key=lambda build: not _is_downloaded(self.name, build)):
            beside = ["tokenizer.json", "config.json"] if build.endswith(".safetensors") else ["tokenizer.json"]
            try:
                folder = downloads.fetch(self.name, [build, *beside])
            except ModelError as error:
                if f"has no {build}" not in str(error):
                    raise
            else:
                return folder / build, folder / "tokenizer.json"
        raise ModelError(f"The embedding model {self.name} has none of {', '.join(builds)}.")


@lru_cache(1)
def _shared_encoder(weights: Path, tokenizer: Path, modified: int) -> Encoder:
    """One for all sessions. A closed session is freed late, and would hold its own copy of the model until then."""
    from axon_nb.evidence.encoder import Encoder

    return Encoder(weights, tokenizer)


_on_this_worker: dict[str, Finder] = {}
_loading = Lock()


def _tally(model: str, passages: Counted) -> Tally:
    """On a worker, which loads each model once."""
    from axon_nb.evidence.indexing import tally

    with _loading:
        if model not in _on_this_worker:
            _on_this_worker[model] = Finder(model)
    return tally(_on_this_worker[model]._model(), passages)


def _is_downloaded(model: str, file: str) -> bool:
    """Asked first, so that a model at hand needs no network to rule out the builds that it lacks."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # a folder, or no Hub id
        return isinstance(try_to_load_from_cache(model, file), str)
    return False
