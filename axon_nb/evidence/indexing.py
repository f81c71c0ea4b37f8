"""Embedding passages on every core, under one progress bar."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

from axon_nb import threads
from axon_nb.display import under_a_bar
from axon_nb.evidence import scoring
from axon_nb.evidence.batch import cores
from axon_nb.evidence.encoder import Encoded, Encoder

_AT_ONCE = 512  # passages, whose vectors for each token take some 50 MB


class Indexer:
    """Each passage is embedded alone and on one thread, so its vectors are the same on any number of cores."""

    def __init__(self, encoder: Encoder, total: int) -> None:
        self._encoder, self._total = encoder, total

    def __enter__(self) -> Indexer:
        return self

    def __exit__(self, *error: object) -> None:
        if "_pool" in vars(self):
            self._pool.shutdown(cancel_futures=True)
        if "_bar" in vars(self):
            self._bar.close()

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(cores(), "axon-index")  # ONNX Runtime lets go of Python's lock

    @cached_property
    def _bar(self) -> Any:
        from tqdm import tqdm  # not tqdm.auto, whose widget would leave state in the notebook

        return tqdm(
            desc="Indexing",
            total=self._total,
            unit=" passages",
            delay=3,
            mininterval=1,
            file=sys.stderr,
            disable=under_a_bar.get(),
        )

    def build(self, texts: Sequence[str]) -> scoring.Index:
        return scoring.build(self._encoded(texts))

    def _encoded(self, texts: Sequence[str]) -> Iterator[Encoded]:
        for start in range(0, len(texts), _AT_ONCE):
            batch = texts[start : start + _AT_ONCE]
            started = {text: self._pool.submit(self._encoder.encode, text) for text in dict.fromkeys(batch)}
            for text in batch:
                yield threads.result(started[text])
                self._bar.update()
