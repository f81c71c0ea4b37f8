"""One loaded encoder."""

from collections.abc import Sequence
from pathlib import Path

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
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # an idle kernel stays idle
        options.log_severity_level = 4
        model: str | bytes = str(weights)
        if weights.suffix == ".safetensors":
            from axon_nb.networks.graph import Graph

            graph = Graph(weights)
            values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in graph.weights.values()]
            options.add_external_initializers(list(graph.weights), values)  # the session copies them
            model = graph.serialise()
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, ids: Sequence[int]) -> Floats:
        row = np.array([ids], dtype=np.int64)
        feed = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        output: Floats = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        return output
