"""Find: the passages that best answer a query."""

from collections.abc import Sequence
from pathlib import Path
from threading import RLock
from typing import Any

from axon_nb import downloads
from axon_nb.records import Evidence, Passage

FLOOR = 0.15
_FILES = ["onnx/model_quantized.onnx", "tokenizer.json"]


class Finder:
    def __init__(self, model: str | None = None, cache: Path | None = None) -> None:
        self.name = model or "Xenova/all-MiniLM-L6-v2"
        self._lock = RLock()
        self._model: Any = None
        self._vectors: dict[str, Any] = {}

    def prefetch(self) -> None:
        downloads.fetch(self.name, _FILES)

    def forget(self, evidence: Evidence) -> None:
        for passage in evidence.passages:
            self._vectors.pop(passage._text, None)

    def find(self, query: str, over: Sequence[Passage], k: int = 5, floor: float | None = None) -> list[Passage]:
        floor = FLOOR if floor is None else floor
        with self._lock:
            scored = [(float(self._embed(query) @ self._embed(passage._text)), passage) for passage in over]
        scored.sort(key=lambda pair: (-pair[0], pair[1].evidence.name, pair[1].start))
        return [passage for score, passage in scored[:k] if floor <= 0 or score >= floor]

    def _embed(self, text: str) -> Any:
        import numpy as np
        import onnxruntime
        from tokenizers import Tokenizer

        if text not in self._vectors:
            if self._model is None:
                folder = downloads.fetch(self.name, _FILES)
                tokenizer = Tokenizer.from_file(str(folder / _FILES[1]))
                tokenizer.no_padding()
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = 1
                self._model = tokenizer, onnxruntime.InferenceSession(str(folder / _FILES[0]), options)
            ids = np.array([self._model[0].encode(text).ids])
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            mean = self._model[1].run(None, feed)[0][0].mean(0)
            self._vectors[text] = mean / np.linalg.norm(mean)
        return self._vectors[text]
