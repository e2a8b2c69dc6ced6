"""Static 8-bit quantisation, after equalisation and bias correction (Nagel et al., 2019)."""

import copy
import tempfile
from collections import Counter
from itertools import compress
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime import quantization

from training.mosaics import Mosaics

MOSAICS = 128
SPIKE = 2.0  # Times the median peak.
WEIGHT_STEPS = 64  # Each way. With 7 bits, sums cannot saturate on a processor without VNNI.
EQUALISATION = 0.5  # Going all the way would only move the unevenness into the next weights.

Feeds = list[dict[str, np.ndarray]]


class _Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: Feeds) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def _channel_statistics(
    model: onnx.ModelProto, convs: list[onnx.NodeProto], feeds: Feeds
) -> dict[str, np.ndarray]:
    """For the input of each convolution: mosaics × (mean, peak) × channels."""
    names = sorted({conv.input[0] for conv in convs})
    probe = copy.deepcopy(model)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(probe.SerializeToString(), options)
    seen = [
        [(t.mean((0, 2, 3)), np.abs(t).max((0, 2, 3))) for t in session.run(names, feed)]
        for feed in feeds
    ]
    return {name: np.array([run[i] for run in seen]) for i, name in enumerate(names)}


def _without_spikes(model: onnx.ModelProto, convs: list[onnx.NodeProto], feeds: Feeds) -> Feeds:
    """Leaves out mosaics in which some cell spikes, so that spikes are clipped.

    About one cell in 2,000 gives values a hundred times the usual. Ranges that held those would
    leave everything else a handful of steps.
    """
    statistics = _channel_statistics(model, convs, feeds).values()
    peaks = np.array([each[:, 1].max(axis=1) for each in statistics])
    calm = (peaks < SPIKE * np.median(peaks, axis=1, keepdims=True)).all(axis=0)
    return list(compress(feeds, calm))


def _prepare(model: onnx.ModelProto, convs: list[onnx.NodeProto], feeds: Feeds) -> None:
    """Evens out the channels between two convolutions, then rounds weights without moving means."""
    seen = _channel_statistics(model, convs, feeds)
    statistics = {name: each.mean(axis=0) for name, each in seen.items()}
    values = {each.name: numpy_helper.to_array(each).copy() for each in model.graph.initializer}
    makers = {node.output[0]: node for node in model.graph.node}
    uses = Counter(name for node in model.graph.node for name in node.input)

    def per_input(conv: onnx.NodeProto, channels: np.ndarray) -> np.ndarray:
        depthwise = values[conv.input[1]].shape[1] == 1
        return channels.reshape((-1, 1, 1, 1) if depthwise else (1, -1, 1, 1))

    for conv in convs:
        maker = makers[conv.input[0]]
        maker = makers[maker.input[0]] if maker.op_type == "Relu" else maker
        if maker.op_type == "Conv" and uses[conv.input[0]] == 1:
            means, peaks = statistics[conv.input[0]]
            # A depthwise layer has a scale for each channel, so it takes any change for nothing.
            strength = 1.0 if values[conv.input[1]].shape[1] == 1 else EQUALISATION
            shares = np.maximum(peaks / peaks.max(), 0.1) ** strength
            values[maker.input[1]] /= shares.reshape(-1, 1, 1, 1)
            values[maker.input[2]] /= shares
            values[conv.input[1]] *= per_input(conv, shares)
            means /= shares
    for conv in convs[:-1]:
        kernels = values[conv.input[1]]
        step = np.abs(kernels).max((1, 2, 3), keepdims=True) / WEIGHT_STEPS + 1e-12
        error = (kernels / step).round() * step - kernels
        kernels += error
        values[conv.input[2]] -= (error * per_input(conv, statistics[conv.input[0]][0])).sum(
            (1, 2, 3)
        )
    for each in model.graph.initializer:
        each.CopyFrom(numpy_helper.from_array(values[each.name], each.name))


def quantise(model: onnx.ModelProto, mosaics: Mosaics) -> onnx.ModelProto:
    """All but the last convolution, whose outputs differ too much in range to share a scale."""
    model = copy.deepcopy(model)
    pictures = (mosaics.draw()[0].picture for _ in range(MOSAICS))
    feeds = [{"picture": cv2.cvtColor(each, cv2.COLOR_BGR2BGRA)[None]} for each in pictures]
    convs = [node for node in model.graph.node if node.op_type == "Conv"]
    feeds = _without_spikes(model, convs, feeds)
    _prepare(model, convs, feeds)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "quantised.onnx"
        quantization.quantize_static(
            model,
            path,
            _Reader(feeds),
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            nodes_to_exclude=[convs[-1].name],
            extra_options={"CalibMovingAverage": True},  # Clipping rare peaks buys finer steps.
        )
        return onnx.load(path)
