"""An ONNX graph for an encoder that is published as safetensors only: BERT, RoBERTa or DeBERTa-v3.

Exporting one the usual way needs PyTorch, which brings CUDA. This only names the operations; ONNX Runtime runs them.
Weights stay 32-bit: at 8 bits the logits moved by up to 2.5, for a third less time.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

Array = NDArray[Any]

LONGEST = 512  # tokens
_FAMILIES = ("bert", "roberta", "deberta-v2")


class _Distances(NamedTuple):
    """How DeBERTa knows where words are."""

    vectors: str  # one for each bucket of distance
    forward: str  # the bucket for each pair of tokens
    backward: str


class Graph:
    """Takes the ids of one text. Gives a vector for each token, or the logits of the model's head if it has one."""

    def __init__(self, weights: Path) -> None:
        self._config = config = json.loads((weights.parent / "config.json").read_bytes())
        self._family = config["model_type"]
        positions = config.get("position_embedding_type", "absolute")
        if self._family not in _FAMILIES or (config.get("hidden_act"), positions) != ("gelu", "absolute"):
            raise ValueError(
                f"it is a {self._family} model, and any but a standard BERT or RoBERTa needs an ONNX build"
            )
        prefix = self._family.removesuffix("-v2") + "."
        self._stored = {key.removeprefix(prefix): values for key, values in load_file(weights).items()}
        self._heads: int = config["num_attention_heads"]
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self.weights: dict[str, Array] = {}  # kept out of the graph, which would copy them twice

        x = self._embed()
        distances = self._distances() if self._family == "deberta-v2" else None
        for number in range(config["num_hidden_layers"]):
            x = self._layer(x, f"encoder.layer.{number}", distances)
        self._output = self._head(x)

    def serialise(self) -> bytes:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        output = helper.make_tensor_value_info(self._output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "encoder", inputs, [output], self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        return bytes(model.SerializeToString())

    def _embed(self) -> str:
        words = self._stored["embeddings.word_embeddings.weight"]
        x = self._op("Cast", self._op("Gather", words, "input_ids"), to=TensorProto.FLOAT)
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
        if "qa_outputs.weight" in self._stored:
            return self._dense(x, "qa_outputs")
        if self._family == "deberta-v2" and "classifier.weight" in self._stored:
            first = self._op("Gather", x, np.array(0), axis=1)
            return self._dense(self._op("Gelu", self._dense(first, "pooler.dense")), "classifier")
        return x

    def _cut(self, table: Array, axes: list[int]) -> str:
        """As much of a table as the text is long."""
        length = self._op("Shape", "input_ids", start=1)
        ends = self._op("Concat", *[length] * len(axes), axis=0)
        return self._op("Slice", table, np.zeros(len(axes), np.int64), ends, np.array(axes))

    def _dense(self, x: str, name: str) -> str:
        return self._op("Add", self._op("MatMul", x, self._weight(f"{name}.weight").T), self._weight(f"{name}.bias"))

    def _normalise(self, x: str | Array, name: str) -> str:
        scale, shift = self._weight(f"{name}.LayerNorm.weight"), self._weight(f"{name}.LayerNorm.bias")
        return self._op("LayerNormalization", x, scale, shift, epsilon=self._config["layer_norm_eps"])

    def _weight(self, name: str) -> Array:
        return self._stored[name].astype(np.float32, copy=False)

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
        self.weights[name] = np.ascontiguousarray(values)
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        tensor = TensorProto(name=name, data_type=kind, dims=values.shape, data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value="memory")
        self._constants.append(tensor)
        return name
