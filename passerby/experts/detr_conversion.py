"""Builds an ONNX graph from the weights of a ResNet DETR (Carion et al., 2020).

The graph is written out directly: tracing it would need PyTorch, torchvision, timm and
transformers, a gigabyte of downloads for something that runs once.
"""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

RESNET = "model.backbone.conv_encoder.model"
HEAD_WIDTH = 32
BATCH_NORM_EPSILON = 1e-5


class _DetrGraph:
    """Each method adds a layer's nodes and returns the name of its output."""

    def __init__(self, weights: Mapping[str, NDArray[np.float32]]) -> None:
        self.weights = weights
        self.width = weights["model.query_position_embeddings.weight"].shape[1]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: ArrayLike, output: str = "", **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = output or f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def pair(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def layers(self, prefix: str, member: str) -> list[str]:
        names = (f"{prefix}.{i}" for i in count())
        return list(takewhile(lambda name: f"{name}.{member}.weight" in self.weights, names))

    def conv(self, x: str, conv: str, norm: str, stride: int = 1) -> str:
        gain, bias = self.pair(norm)
        gain = gain / np.sqrt(self.weights[f"{norm}.running_var"] + BATCH_NORM_EPSILON)
        kernels = self.weights[f"{conv}.weight"] * gain[:, None, None, None]
        bias = bias - self.weights[f"{norm}.running_mean"] * gain
        return self.op(
            "Conv", x, kernels, bias, strides=[stride] * 2, pads=[kernels.shape[2] // 2] * 4
        )

    def resnet(self, x: str) -> str:
        x = self.op("Relu", self.conv(x, f"{RESNET}.conv1", f"{RESNET}.bn1", 2))
        x = self.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage in range(1, 5):
            for index, block in enumerate(self.layers(f"{RESNET}.layer{stage}", "conv1")):
                stride = 2 if stage > 1 and index == 0 else 1
                y = self.op("Relu", self.conv(x, f"{block}.conv1", f"{block}.bn1"))
                y = self.op("Relu", self.conv(y, f"{block}.conv2", f"{block}.bn2", stride))
                y = self.conv(y, f"{block}.conv3", f"{block}.bn3")
                if index == 0:
                    x = self.conv(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
                x = self.op("Relu", self.op("Add", y, x))
        return self.op("Conv", x, *self.pair("model.input_projection"))

    def tokens(self, x: str) -> str:
        return self.op("Transpose", self.op("Reshape", x, [0, 0, -1]), perm=[0, 2, 1])

    def positions(self, features: str) -> str:
        """Encodes row and column as sines. A cosine is written as a sine a quarter turn later."""
        ones = self.op("Add", self.op("Mul", self.op("ReduceMax", features, axes=[1]), 0.0), 1.0)
        channel = np.arange(self.width // 2).reshape(1, -1, 1, 1)
        frequency = 2 * np.pi / 10000 ** (channel // 2 * 4 / self.width)
        waves = []
        for axis in (2, 3):
            along = self.op(
                "Div", self.op("CumSum", ones, axis), self.op("ReduceSum", ones, [axis])
            )
            phase = self.op("Add", self.op("Mul", along, frequency), channel % 2 * np.pi / 2)
            waves.append(self.op("Sin", phase))
        return self.tokens(self.op("Concat", *waves, axis=1))

    def linear(self, x: str, name: str) -> str:
        weight, bias = self.pair(name)
        return self.op("Add", self.op("MatMul", x, weight.T), bias)

    def add_and_norm(self, x: str, y: str, name: str) -> str:
        return self.op("LayerNormalization", self.op("Add", x, y), *self.pair(name))

    def attend(self, x: str, x_at: str, memory: str, memory_at: str, name: str) -> str:
        def heads(source: str, role: str, order: list[int]) -> str:
            projected = self.linear(source, f"{name}.{role}_proj")
            return self.op(
                "Transpose", self.op("Reshape", projected, [0, 0, -1, HEAD_WIDTH]), perm=order
            )

        queries = self.op(
            "Mul", heads(self.op("Add", x, x_at), "q", [0, 2, 1, 3]), HEAD_WIDTH**-0.5
        )
        keys = heads(self.op("Add", memory, memory_at), "k", [0, 2, 3, 1])
        attention = self.op("Softmax", self.op("MatMul", queries, keys))
        mixed = self.op("MatMul", attention, heads(memory, "v", [0, 2, 1, 3]))
        joined = self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, -1])
        return self.add_and_norm(x, self.linear(joined, f"{name}.out_proj"), f"{name}_layer_norm")

    def feed_forward(self, x: str, layer: str) -> str:
        hidden = self.op("Relu", self.linear(x, f"{layer}.fc1"))
        return self.add_and_norm(
            x, self.linear(hidden, f"{layer}.fc2"), f"{layer}.final_layer_norm"
        )

    def transformer(self, features: str) -> str:
        memory, memory_at = self.tokens(features), self.positions(features)
        for layer in self.layers("model.encoder.layers", "fc1"):
            memory = self.attend(memory, memory_at, memory, memory_at, f"{layer}.self_attn")
            memory = self.feed_forward(memory, layer)
        queries = self.weights["model.query_position_embeddings.weight"][None]
        x, x_at = self.constant(np.zeros_like(queries)), self.constant(queries)
        for layer in self.layers("model.decoder.layers", "fc1"):
            x = self.attend(x, x_at, x, x_at, f"{layer}.self_attn")
            x = self.attend(x, x_at, memory, memory_at, f"{layer}.encoder_attn")
            x = self.feed_forward(x, layer)
        return self.op("LayerNormalization", x, *self.pair("model.decoder.layernorm"))


def detr_to_onnx(weights: Mapping[str, NDArray[np.float32]]) -> onnx.ModelProto:
    """Returns a model with the inputs and outputs of a Hugging Face export, for pictures of any
    size."""
    graph = _DetrGraph(weights)
    x = graph.transformer(graph.resnet("pixel_values"))
    graph.op("Identity", graph.linear(x, "class_labels_classifier"), output="logits")
    for i in range(2):
        x = graph.op("Relu", graph.linear(x, f"bbox_predictor.layers.{i}"))
    graph.op("Sigmoid", graph.linear(x, "bbox_predictor.layers.2"), output="pred_boxes")
    queries = len(weights["model.query_position_embeddings.weight"])
    shapes: dict[str, list[int | str]] = {
        "pixel_values": ["batch", 3, "height", "width"],
        "logits": ["batch", queries, len(weights["class_labels_classifier.bias"])],
        "pred_boxes": ["batch", queries, 4],
    }
    ends = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in shapes.items()
    ]
    return helper.make_model(
        helper.make_graph(graph.nodes, "detr", ends[:1], ends[1:], graph.constants),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
