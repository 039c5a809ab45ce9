"""An int8 ONNX graph, for encoders built like BERT, that takes passages packed end to end.

Each token is quantised on its own scale, and attends within its passage. So its state is the same,
bit for bit, whatever else is in the pack, and there is neither padding nor calibration.
"""

from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_FAMILY = ("bert", "camembert", "roberta", "xlm-roberta")
_ONNXRUNTIME = "com.microsoft"
_WEIGHT_LEVELS = 63  # with 127, products overflow on CPUs that lack VNNI

Operand = str | NDArray[Any] | np.generic  # the name of a node's output, or a constant


def is_packable(config: Any) -> bool:
    return (
        config.model_type in _FAMILY
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
    )


def packed_graph(model: Any) -> onnx.ModelProto:
    """From the tokens' `ids` and `positions` and the passages' `lengths`, the `wanted` rows."""
    graph, layers = _Builder(model.config), model.encoder.layer
    states = graph.embed(model.embeddings)
    for layer in layers:
        attention, projection = layer.attention.self, layer.attention.output
        context = graph.attend(
            graph.linear(states, attention.query, attention.key, attention.value, damped=True)
        )
        if layer is layers[-1]:  # from here on no token looks at another
            states, context = (graph.op("Gather", rows, "wanted") for rows in (states, context))
        states = graph.add_and_norm(states, graph.linear(context, projection.dense), projection)
        inner = graph.op("Gelu", graph.linear(states, layer.intermediate.dense, damped=True))
        states = graph.add_and_norm(states, graph.linear(inner, layer.output.dense), layer.output)
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [None])
        for name in ("ids", "positions", "lengths", "wanted")
    ]
    outputs = [_floats(states, [None, model.config.hidden_size])]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_ONNXRUNTIME, 1)]
    whole = helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants)
    return helper.make_model(whole, opset_imports=opsets, ir_version=10)


class _Builder:
    def __init__(self, config: Any) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._config = config
        self._names = (f"v{number}" for number in count())

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        inputs, output = list(map(self._name_of, operands)), next(self._names)
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def embed(self, embeddings: Any) -> str:
        levels, scales = _quantised(embeddings.word_embeddings.weight.numpy(), 127)
        words = self.op("Cast", self.op("Gather", levels, "ids"), to=TensorProto.FLOAT)
        words = self.op("Mul", words, self.op("Gather", scales[:, None], "ids"))
        places = embeddings.position_embeddings.weight + embeddings.token_type_embeddings.weight[0]
        first = getattr(embeddings, "padding_idx", -1) + 1  # RoBERTa counts from after its padding
        places = self.op("Gather", places[first:].numpy(), "positions")
        return self.add_and_norm(words, places, embeddings)

    def linear(self, rows: str, *layers: Any, damped: bool = False) -> str:
        """These layers' outputs, side by side."""
        weights = np.vstack([layer.weight.numpy() for layer in layers])
        bias = np.hstack([layer.bias.numpy() for layer in layers])
        if damped:
            # A few dimensions of a state are huge, and would set its scale. Their weights are tiny.
            strength = np.maximum(np.linalg.norm(weights, axis=0), 1e-12)
            damping = np.minimum(strength / np.median(strength), 1)
            rows, weights = self.op("Mul", rows, damping), weights / damping
        levels, scales = _quantised(weights, _WEIGHT_LEVELS)
        peaks = self.op("ReduceMax", self.op("Abs", rows), np.array([1]))
        peaks = self.op("Max", peaks, np.float32(1e-6))
        step, zero = np.float32(1 / 127), np.uint8(128)
        rows = self.op("QuantizeLinear", self.op("Div", rows, peaks), step, zero)
        products = self.op(
            "MatMulIntegerToFloat", rows, levels.T, step, scales, zero, domain=_ONNXRUNTIME
        )
        return self.op("Add", self.op("Mul", products, peaks), bias)

    def attend(self, projected: str) -> str:
        """From each token's query, key and value, one passage at a time."""
        parts, heads = ["query", "key", "value"], self._config.num_attention_heads
        nodes = [
            helper.make_node("Split", ["passage"], parts, axis=2, num_outputs=3),
            helper.make_node(
                "MultiHeadAttention", parts, ["context"], domain=_ONNXRUNTIME, num_heads=heads
            ),
        ]
        body = helper.make_graph(nodes, "attention", [_floats("passage")], [_floats("context")])
        batch_of_one = self.op("Unsqueeze", projected, np.array([0]))
        passages = self.op("SplitToSequence", batch_of_one, "lengths", axis=1)
        contexts = self.op(
            "ConcatFromSequence", self.op("SequenceMap", passages, body=body), axis=1
        )
        return self.op("Squeeze", contexts, np.array([0]))

    def add_and_norm(self, left: str, right: str, block: Any) -> str:
        total, norm = self.op("Add", left, right), block.LayerNorm
        return self.op(
            "LayerNormalization", total, norm.weight.numpy(), norm.bias.numpy(), epsilon=norm.eps
        )

    def _name_of(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        self.constants.append(numpy_helper.from_array(np.asarray(operand), next(self._names)))
        return self.constants[-1].name


def _quantised(rows: NDArray[np.float32], most: int) -> tuple[NDArray[np.int8], NDArray[Any]]:
    """Whole numbers up to `most`, and each row's scale."""
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-12) / most
    return np.rint(rows / scales[:, None]).astype(np.int8), scales


def _floats(name: str, shape: list[int | None] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
