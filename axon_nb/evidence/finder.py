"""Find: the passages that best answer a query."""

from __future__ import annotations

import heapq
import os
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, NamedTuple

from axon_nb import downloads
from axon_nb.errors import AxonError, ModelError
from axon_nb.records import Evidence, Passage, digest, text_of

if TYPE_CHECKING:
    from axon_nb.evidence.encoder import Encoder
    from axon_nb.evidence.scoring import Index
    from axon_nb.networks.network import Floats

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FLOOR = 0.175  # docs/evidence.md shows what a higher or lower one costs

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "model.safetensors")
_CHOSEN_WEIGHTS = {ENGLISH: ("onnx/model_quantized.onnx",), MULTILINGUAL: ("model.safetensors",)}
_INDEX_FORMAT = 1  # raise it when encoder.py or scoring.build changes what an index holds
_QUERIES = 256
_MEMORY = 256 * 2**20  # bytes of vectors kept at hand


class Part(NamedTuple):
    """The passages that are indexed together."""

    evidence: Evidence
    spans: tuple[tuple[int, int], ...]


class Finder:
    """Searches passages by meaning.

    A passage's score depends on the query and its own source, never on what else is searched.
    `model` is a Hub id, a folder or "multilingual". `cache` is a folder that keeps vectors across restarts.
    """

    def __init__(self, model: str | None = None, cache: Path | None = None) -> None:
        self.name = MULTILINGUAL if model == "multilingual" else model or ENGLISH
        self._cache = None if cache is None else Path(cache)
        self._lock = RLock()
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
        (index,) = self._indexes_of([Part(evidence, evidence.spans)])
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
        for index, (_, placed) in zip(self._indexes_of([part for part, _ in wanted]), wanted, strict=True):
            scores = score(index, asked)
            yield from ((passage, scores.relevance[row], scores.standing[row]) for passage, row in placed)

    def _indexes_of(self, parts: Sequence[Part]) -> Iterator[Index]:
        """One at a time, since all of them may not fit in memory."""
        from axon_nb.evidence import cache, indexing

        model = self._model()
        keys = [f"{digest(text_of(e))}-{digest(f'{_INDEX_FORMAT} {model.identity} {spans}')}" for e, spans in parts]
        # Version 0 is text that no store holds. Nobody could ask to forget it, so it stays off the disk.
        paths = [
            self._cache / f"{key}.npz" if self._cache and part.evidence.version else None
            for key, part in zip(keys, parts, strict=True)
        ]
        missing = {
            key: len(part.spans)
            for key, part, path in zip(keys, parts, paths, strict=True)
            if key not in self._indexes and not (path and os.path.exists(path))
        }
        with indexing.Indexer(model, sum(missing.values())) as indexer:
            for key, (evidence, spans), path in zip(keys, parts, paths, strict=True):
                with self._lock:
                    index = self._indexes.get(key) or (cache.load(path) if path else None)
                    if index is None:
                        index = indexer.build([text_of(evidence)[start:end] for start, end in spans])
                        if path:
                            cache.save(path, index)
                    self._remember(key, index)
                yield index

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
        if self._encoder is None:
            from axon_nb.evidence.encoder import Encoder

            self._encoder = Encoder(*self._files())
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


def _is_downloaded(model: str, file: str) -> bool:
    """Asked first, so that a model at hand needs no network to rule out the builds that it lacks."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # a folder, or no Hub id
        return isinstance(try_to_load_from_cache(model, file), str)
    return False
