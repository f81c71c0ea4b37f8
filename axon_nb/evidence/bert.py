"""BERT's forward pass in NumPy, for embedding models that are published without an ONNX build."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Floats = NDArray[np.float32]


class Bert:
    def __init__(self, weights: Path) -> None:
        config = json.loads((weights.parent / "config.json").read_bytes())
        design = config["model_type"], config.get("hidden_act"), config.get("position_embedding_type", "absolute")
        if design != ("bert", "gelu", "absolute"):
            raise ValueError(f"it is a {design[0]} model, and any but a standard BERT needs an ONNX build")
        self._layers: int = config["num_hidden_layers"]
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        self._weights: dict[str, Floats] = {
            name.removeprefix("bert."): values.astype(np.float32, copy=False)
            for name, values in load_file(weights).items()
        }

    def __call__(self, ids: list[int]) -> Floats:
        """One vector for each token."""
        x: Floats = (
            self._weights["embeddings.word_embeddings.weight"][ids]
            + self._weights["embeddings.position_embeddings.weight"][: len(ids)]
            + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        x = self._normalise(x, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            attended = self._dense(self._attend(x, f"{layer}.attention.self"), f"{layer}.attention.output.dense")
            x = self._normalise(x + attended, f"{layer}.attention.output")
            hidden = _gelu(self._dense(x, f"{layer}.intermediate.dense"))
            x = self._normalise(x + self._dense(hidden, f"{layer}.output.dense"), f"{layer}.output")
        return x

    def _attend(self, x: Floats, name: str) -> Floats:
        query, key, value = (
            self._dense(x, f"{name}.{part}").reshape(len(x), self._heads, -1).transpose(1, 0, 2)
            for part in ("query", "key", "value")
        )
        logits = query @ key.transpose(0, 2, 1) / query.shape[-1] ** 0.5
        attention = np.exp(logits - logits.max(axis=-1, keepdims=True))
        mixed: Floats = attention / attention.sum(axis=-1, keepdims=True) @ value
        return mixed.transpose(1, 0, 2).reshape(x.shape)

    def _dense(self, x: Floats, name: str) -> Floats:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalise(self, x: Floats, name: str) -> Floats:
        scaled: Floats = (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + self._epsilon)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(x: Floats) -> Floats:
    # The usual tanh form, since NumPy has no erf.
    result: Floats = 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))
    return result
