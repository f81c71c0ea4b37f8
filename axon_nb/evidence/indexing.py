"""Making a source's index: in pieces on every core or on a cluster, and from an earlier version's where there is one.

Each passage is embedded alone and on one thread, and a word's vectors are added up as whole numbers. So an index is
the same to the last bit however the work was divided, and an edit can take a passage's share out again.
"""

from __future__ import annotations

import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from axon_nb.display import under_a_bar
from axon_nb.errors import ModelError
from axon_nb.evidence.batch import cores
from axon_nb.evidence.encoder import Encoder, unit
from axon_nb.evidence.scoring import Index
from axon_nb.workers import Cluster, Lost, Workers

LONG = 256  # passages. A shorter source is embedded anew in about a second, so its sums are not kept
_SCALE = 2**16  # finer than the half-precision in which a word's vector ends up
_ON_A_THREAD, _ON_A_CLUSTER = 8, 256  # passages in one task

Counted = Sequence[tuple[str, int]]  # passages, and how often each is to be added. A negative count takes it out


class Tally(NamedTuple):
    """What one task makes of its passages."""

    wholes: NDArray[np.float16]
    held: list[NDArray[np.int64]]  # each passage's token ids
    ids: NDArray[np.int64]
    sums: NDArray[np.integer]


def tally(encoder: Encoder, passages: Counted) -> Tally:
    encoded = [encoder.encode(text) for text, _ in passages]
    ids = np.unique([token for one in encoded for token in one.ids])
    sums = np.zeros((len(ids), len(encoded[0].whole)), np.int64)
    for one, (_, count) in zip(encoded, passages, strict=True):
        vectors = np.rint(one.tokens * _SCALE).astype(np.int64) * count
        for row, vector in zip(np.searchsorted(ids, one.ids).tolist(), vectors, strict=True):
            sums[row] += vector
    wholes = np.array([one.whole for one in encoded], np.float16)
    return Tally(wholes, [np.unique(one.ids) for one in encoded], ids, _narrow(sums))


def _narrow(sums: NDArray[np.int64]) -> NDArray[np.integer]:
    return sums.astype(np.int32) if np.abs(sums).max() < 2**31 else sums


class Draft:
    """An index in the making.

    `heads` has each passage's table head, as token ids. `earlier` is another version's passages and index, which is
    used if it saves work.
    """

    def __init__(
        self, texts: Sequence[str], heads: Sequence[frozenset[int]], earlier: tuple[Sequence[str], Index] | None = None
    ) -> None:
        self._texts, self._heads = texts, heads
        self._passages: dict[str, tuple[NDArray[np.float16], NDArray[np.int64]]] = {}
        self._sums: dict[int, NDArray[np.int64]] = {}
        self.wanted: Counted = list(Counter(texts).items())
        if earlier and len(earlier[1].sums):
            before, index = earlier
            difference = Counter(texts)
            difference.subtract(before)
            changed = [(text, count) for text, count in difference.items() if count]
            if len(changed) < len(self.wanted):
                self.wanted = changed or [(texts[0], 0)]  # if they only moved. Every draft is at least one task
                held = np.split(index.ids[index.held], index.starts[1:])
                self.add(before, Tally(index.passages, held, index.ids, index.sums))

    def add(self, texts: Iterable[str], made: Tally) -> None:
        self._passages.update(zip(texts, zip(made.wholes, made.held, strict=True), strict=True))
        for token, vector in zip(made.ids.tolist(), made.sums.astype(np.int64), strict=True):
            if token in self._sums:
                self._sums[token] += vector
            else:
                self._sums[token] = vector.copy()

    def index(self) -> Index:
        wholes, tokens = zip(*(self._passages[text] for text in self._texts), strict=True)
        ids, held = np.unique(np.concatenate(tokens), return_inverse=True)
        sums = np.array([self._sums[token] for token in ids.tolist()])
        # A head that was cut short may end in a token that no passage has.
        rows = {token: row for row, token in enumerate(ids.tolist())}
        words = {head: sorted(rows[token] for token in head if token in rows) for head in dict.fromkeys(self._heads)}
        heads = [head for head in words if words[head]]
        numbers = {head: number for number, head in enumerate(heads)}
        return Index(
            np.array(wholes),
            unit(sums.astype(np.float32)).astype(np.float16),
            ids,
            held.astype(np.int32),
            np.cumsum([0, *map(len, tokens[:-1])], dtype=np.int64),
            np.array([row for head in heads for row in words[head]], np.int32),
            np.cumsum([0, *(len(words[head]) for head in heads)], dtype=np.int64)[:-1],
            np.array([numbers.get(head, -1) for head in self._heads], np.int32),
            _narrow(sums) if len(wholes) >= LONG else np.zeros(0, np.int32),
        )


def build(
    drafts: Iterable[Draft], total: int, work: Callable[[Counted], Tally], cluster: Cluster | None
) -> Generator[Index, None, None]:
    """Their indexes, in order. `total` is about how many passages they have."""
    workers, size = (cluster, _ON_A_CLUSTER) if cluster else (_threads(os.getpid()), _ON_A_THREAD)
    sent: deque[tuple[Draft, Counted, bool]] = deque()

    def jobs() -> Iterator[tuple[Counted]]:
        for draft in drafts:
            wanted = draft.wanted
            for start in range(0, len(wanted), size):
                sent.append((draft, wanted[start : start + size], start + size >= len(wanted)))
                yield (sent[-1][1],)

    with closing(workers.map(work, jobs())) as results, _bar(total) as bar:
        for result in results:
            if isinstance(result, Exception):
                raise ModelError(f"Find could not index a source: {result}.") if isinstance(result, Lost) else result
            draft, passages, is_last = sent.popleft()
            draft.add((text for text, _ in passages), result)
            bar.update(len(passages))
            if is_last:
                yield draft.index()


@cache
def _threads(process: int) -> Workers:
    """The default executor. ONNX Runtime lets go of Python's lock. A fork gets threads of its own."""
    return Workers(ThreadPoolExecutor(cores(), "axon-index"), 4 * cores(), apart=False)


def _bar(total: int) -> Any:
    from tqdm import tqdm  # not tqdm.auto, whose widget would leave state in the notebook

    hidden = under_a_bar.get()
    return tqdm(desc="Indexing", total=total, unit=" passages", delay=3, mininterval=1, file=sys.stderr, disable=hidden)
