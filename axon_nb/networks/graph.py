"""An ONNX graph for an encoder that is published as safetensors only: BERT, RoBERTa or DeBERTa-v3.

Exporting one the usual way needs PyTorch, which brings CUDA. This only names the operations; ONNX Runtime runs them.
Weights stay 32-bit: at 8 bits the logits moved by up to 2.5, for a third less time.
"""

import json
import mmap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

Array = NDArray[Any]

LONGEST = 512  # tokens
_LAYERS = 2
_FAMILIES = ("bert", "roberta", "deberta-v2")


class _Distances(NamedTuple):
    """How DeBERTa knows where words are."""

    vectors: str  # one for each bucket of distance
    forward: str  # the bucket for each pair of tokens
    backward: str


class Stored:
    """A model's files."""

    def __init__(self, weights: Path) -> None:
        self.config = config = json.loads((weights.parent / "config.json").read_bytes())
        self.family = config["model_type"]
        positions = config.get("position_embedding_type", "absolute")
        if self.family not in _FAMILIES or (config.get("hidden_act"), positions) != ("gelu", "absolute"):
            raise ValueError(f"it is a {self.family} model, and any but a standard BERT or RoBERTa needs an ONNX build")
        self._file = weights
        opened: Any = safe_open(weights, "numpy")
        prefix = self.family.removesuffix("-v2") + "."
        self.keys = {key.removeprefix(prefix): key for key in opened.keys()}  # noqa: SIM118  it is no dict
        self._vocabulary = opened.get_slice(self.keys["embeddings.word_embeddings.weight"])

    def words(self, ids: Sequence[int]) -> Array:
        """Up to half of a model is its vocabulary, of which a text needs a few rows. So that stays on disk."""
        return np.concatenate([self._vocabulary[id : id + 1] for id in ids], dtype=np.float32)[None]

    def weight(self, name: str) -> Array:
        # Opened anew each time, since what was read from an open file stays in memory.
        with safe_open(self._file, "numpy") as opened:
            weight: Array = opened.get_tensor(self.keys[name]).astype(np.float32, copy=False)
        return weight

    def graphs(self) -> Iterator["Graph"]:
        """To be run in turn. Loading takes three times a graph's weights, so each has only a few layers."""
        layers = range(self.config["num_hidden_layers"])
        for first in layers[::_LAYERS]:
            yield Graph(self, layers[first : first + _LAYERS])


class Graph:
    """From a vector for each token of one text to the next such vectors, or to the logits of the model's head."""

    def __init__(self, stored: Stored, layers: range) -> None:
        self._config, self._family, self._keys, self._weight = stored.config, stored.family, stored.keys, stored.weight
        self._heads: int = self._config["num_attention_heads"]
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self.weights: dict[str, Array] = {}  # kept out of the graph, which would copy them twice

        x = "vectors" if layers.start else self._embed("vectors")
        distances = self._distances() if self._family == "deberta-v2" else None
        for number in layers:
            x = self._layer(x, f"encoder.layer.{number}", distances)
        self._output = self._head(x) if layers.stop == self._config["num_hidden_layers"] else x

    def serialise(self) -> bytes:
        inputs = [
            helper.make_tensor_value_info("vectors", TensorProto.FLOAT, [1, "tokens", self._config["hidden_size"]]),
            helper.make_tensor_value_info("token_type_ids", TensorProto.INT64, [1, "tokens"]),
        ]
        output = helper.make_tensor_value_info(self._output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "encoder", inputs, [output], self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        return bytes(model.SerializeToString())

    def _embed(self, x: str) -> str:
        if self._family != "deberta-v2":
            first = self._config["pad_token_id"] + 1 if self._family == "roberta" else 0
            x = self._op("Add", x, self._cut(self._weight("embeddings.position_embeddings.weight")[first:], [0]))
            kinds = self._op("Gather", self._weight("embeddings.token_type_embeddings.weight"), "token_type_ids")
            x = self._op("Add", x, kinds)
        return self._normalise(x, "embeddings")

    def _layer(self, x: str, name: str, distances: _Distances | None) -> str:
        attended = self._dense(self._attend(x, f"{name}.attention.self", distances), f"{name}.attention.output.dense")
        x = self._normalise(self._op("Add", x, attended), f"{name}.attention.output")
        hidden = self._op("Gelu", self._dense(x, f"{name}.intermediate.dense"))
        return self._normalise(self._op("Add", x, self._dense(hidden, f"{name}.output.dense")), f"{name}.output")

    def _attend(self, x: str, name: str, distances: _Distances | None) -> str:
        def by_head(vectors: str, part: str) -> str:
            projected = self._dense(vectors, f"{name}.{part}_proj" if distances else f"{name}.{part}")
            return self._op(
                "Transpose", self._op("Reshape", projected, np.array([0, 0, self._heads, -1])), perm=[0, 2, 1, 3]
            )

        def flip(matrix: str) -> str:
            return self._op("Transpose", matrix, perm=[0, 1, 3, 2])

        query, key, value = by_head(x, "query"), by_head(x, "key"), by_head(x, "value")
        logits = self._op("MatMul", query, flip(key))
        width = self._config["hidden_size"] // self._heads
        if distances:
            # DeBERTa adds how each word attends to a distance, and how each distance attends to a word.
            to_distance = self._op("MatMul", query, flip(by_head(distances.vectors, "key")))
            from_distance = self._op("MatMul", key, flip(by_head(distances.vectors, "query")))
            logits = self._op("Add", logits, self._op("GatherElements", to_distance, distances.forward, axis=3))
            logits = self._op(
                "Add", logits, flip(self._op("GatherElements", from_distance, distances.backward, axis=3))
            )
            width *= 3
        attention = self._op("Softmax", self._op("Mul", logits, np.array(width**-0.5, np.float32)), axis=-1)
        mixed = self._op("Transpose", self._op("MatMul", attention, value), perm=[0, 2, 1, 3])
        return self._op("Reshape", mixed, np.array([0, 0, -1]))

    def _distances(self) -> _Distances:
        span = self._config["position_buckets"]
        near = span // 2
        distance = np.subtract.outer(np.arange(LONGEST), np.arange(LONGEST))
        far = np.ceil(np.log(np.maximum(abs(distance), near) / near) / np.log((LONGEST - 1) / near) * (near - 1)) + near
        bucket = np.where(abs(distance) <= near, distance, far * np.sign(distance)).astype(np.int64)
        table = self._cut(np.clip(bucket + span, 0, 2 * span - 1)[None, None], [2, 3])
        spread = np.array([1, self._heads, 1, 1])
        flipped = self._op("Transpose", table, perm=[0, 1, 3, 2])
        vectors = self._normalise(self._weight("encoder.rel_embeddings.weight")[None], "encoder")
        return _Distances(vectors, self._op("Expand", table, spread), self._op("Expand", flipped, spread))

    def _head(self, x: str) -> str:
        if "qa_outputs.weight" in self._keys:
            return self._dense(x, "qa_outputs")
        if self._family == "deberta-v2" and "classifier.weight" in self._keys:
            first = self._op("Gather", x, np.array(0), axis=1)
            return self._dense(self._op("Gelu", self._dense(first, "pooler.dense")), "classifier")
        return x

    def _cut(self, table: Array, axes: list[int]) -> str:
        """As much of a table as the text is long."""
        length = self._op("Shape", "token_type_ids", start=1)
        ends = self._op("Concat", *[length] * len(axes), axis=0)
        return self._op("Slice", table, np.zeros(len(axes), np.int64), ends, np.array(axes))

    def _dense(self, x: str, name: str) -> str:
        return self._op("Add", self._op("MatMul", x, self._weight(f"{name}.weight").T), self._weight(f"{name}.bias"))

    def _normalise(self, x: str | Array, name: str) -> str:
        scale, shift = self._weight(f"{name}.LayerNorm.weight"), self._weight(f"{name}.LayerNorm.bias")
        return self._op("LayerNormalization", x, scale, shift, epsilon=self._config["layer_norm_eps"])

    def _op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, values: Array) -> str:
        name = f"constant{len(self._constants)}"
        if values.size < 10_000:
            self._constants.append(numpy_helper.from_array(values, name))
            return name
        # In pages of its own, which go back to the system once the session has its copy. The heap's would not.
        self.weights[name] = np.ndarray(values.shape, values.dtype, mmap.mmap(-1, values.nbytes))
        self.weights[name][:] = values
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        tensor = TensorProto(name=name, data_type=kind, dims=values.shape, data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value="memory")
        self._constants.append(tensor)
        return name
