"""One loaded encoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Network:
    """From the token ids of one text to the model's first output. Any number of threads may call it at once.

    `weights` is an ONNX file, or a safetensors file with its config.json beside it. `threads` is how many one call
    may use, and 0 means all cores.
    """

    def __init__(self, weights: Path, threads: int = 1) -> None:
        self._stored = None
        if weights.suffix == ".safetensors":
            from axon_nb.networks.graph import Stored

            self._stored = Stored(weights)
            self._sessions = [_session(one.serialise(), threads, one.weights) for one in self._stored.graphs()]
        else:
            self._sessions = [_session(str(weights), threads, {})]

    def __call__(self, ids: Sequence[int]) -> Floats:
        row = np.array([ids], dtype=np.int64)
        feed = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        if self._stored:
            feed["vectors"] = self._stored.words(ids)
        for session in self._sessions:
            feed["vectors"] = session.run(None, {given.name: feed[given.name] for given in session.get_inputs()})[0]
        output: Floats = feed["vectors"][0]
        return output


def _session(model: str | bytes, threads: int, weights: dict[str, NDArray[Any]]) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # an idle kernel stays idle
    options.log_severity_level = 4
    if weights:
        options.enable_cpu_mem_arena = False  # each session would keep the memory of its longest text
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), values)  # the session copies them
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
