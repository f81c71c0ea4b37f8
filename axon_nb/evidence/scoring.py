"""How well each passage of one source answers a query. Nothing here can see a second source."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from axon_nb.evidence.encoder import Encoded

_CARRIED = 0.7  # what a word still counts for in the next passage, which may only say "it"
_WHOLE = 0.15  # the weight of the whole passage's meaning beside its words, in the order within a source


class Index(NamedTuple):
    """One source's vectors. A word has one vector, its mean over the source, which keeps the index small."""

    passages: NDArray[np.float16]
    words: NDArray[np.float16]
    ids: NDArray[np.int64]  # each word's token id
    held: NDArray[np.int32]  # the words of each passage in turn, as rows of `words`
    starts: NDArray[np.int64]  # where each passage begins in `held`
    heads: NDArray[np.int32]  # the words of each table head in turn, as rows of `words`
    head_starts: NDArray[np.int64]  # where each head begins in `heads`
    under: NDArray[np.int32]  # the head that each passage stands under, or -1
    sums: NDArray[
        np.integer
    ]  # of each word's vectors, from which an edited version starts; empty if that is not worth it


class Scores(NamedTuple):
    relevance: list[float]  # each passage's own, which the floor applies to
    standing: list[float]  # what orders passages, within the source and against other sources


def score(index: Index, query: Encoded) -> Scores:
    whole = index.passages.astype(np.float32) @ query.whole
    similar = query.tokens @ index.words.astype(np.float32).T
    # For each word of the query and each passage, the likeness of the passage's closest word.
    matches = np.array([np.maximum.reduceat(row[index.held], index.starts) for row in similar])
    relevance = (whole + matches.mean(axis=0)) / 2

    # A word that is all over this source says little about which of its passages to pick.
    counts = dict(zip(index.ids.tolist(), np.bincount(index.held).tolist(), strict=True))
    rarity = np.log((len(whole) + 1) / (np.array([counts.get(token, 0) for token in query.ids]) + 0.5))
    matches[:, 1:] = np.maximum(matches[:, 1:], _CARRIED * matches[:, :-1])
    # A row such as "Total  16,525  15,134" leaves its subject, years and unit to the head of its table.
    if (rows := index.under >= 0).any():
        in_heads = np.maximum.reduceat(similar[:, index.heads], index.head_starts, axis=1)
        matches[:, rows] = np.maximum(matches[:, rows], in_heads[:, index.under[rows]])
    fit = rarity @ matches / rarity.sum() + _WHOLE * whole

    # Fit cannot be compared between sources: it would punish a price list for saying "price" on every row.
    # So it only orders the source's passages, and the nth of them stands at the source's nth best relevance.
    standing = np.empty_like(relevance)
    standing[np.argsort(-fit, kind="stable")] = np.sort(relevance)[::-1]
    return Scores(relevance.tolist(), standing.tolist())
