"""Small ONNX models with the inputs and outputs of real exports.

Each "detects" PERSON, with a score of the picture's top-left value in its first channel times
`gain`. So a wrong channel order or scaling shows as a wrong score.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

PERSON = np.array([40, 24, 32, 80], np.float32)
CENTRED = np.array([56, 64, 32, 80], np.float32)
CORNERS = np.array([40, 24, 72, 104], np.float32)
DECOY = np.array([100, 100, 20, 20], np.float32)


def save(path, outputs, *, gain=1.0, picture="images", shape=(1, 3, 128, 160), **extra):
    """`outputs` maps each name to a constant, and to what is added to it for a score of 1."""
    kind = extra.get("kind", TensorProto.FLOAT)
    constants = {"starts": np.zeros(4, np.int64), "ends": np.ones(4, np.int64)}
    constants |= {"gain": np.float32(gain)}
    nodes = [
        helper.make_node("Slice", [picture, "starts", "ends"], ["corner"]),
        helper.make_node("Cast", ["corner"], ["value"], to=TensorProto.FLOAT),
        helper.make_node("Squeeze", ["value"], ["scalar"]),
        helper.make_node("Mul", ["scalar", "gain"], ["score"]),
    ]
    for name, (base, slope) in outputs.items():
        constants |= {f"{name}_base": np.float32(base), f"{name}_slope": np.float32(slope)}
        nodes.append(helper.make_node("Mul", ["score", f"{name}_slope"], [f"{name}_part"]))
        nodes.append(helper.make_node("Add", [f"{name}_base", f"{name}_part"], [name]))
    inputs = [helper.make_tensor_value_info(picture, kind, shape)]
    for name, dimensions in extra.get("inputs", {}).items():
        inputs.append(helper.make_tensor_value_info(name, TensorProto.INT64, dimensions))
    ends = [onnx.ValueInfoProto(name=name) for name in outputs]
    values = [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    return _write(path, helper.make_graph(nodes, "g", inputs, ends, values), extra.get("metadata"))


def _write(path, graph, metadata=None):
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path


def _table(rows, columns, box, score_column, other_column):
    """A person in row 0, and a certain decoy of another class in row 1."""
    base, slope = np.zeros((2, 1, rows, columns), np.float32)
    base[0, 0, :4], slope[0, 0, score_column] = box, 1
    base[0, 1, :4], base[0, 1, other_column] = DECOY * box[0] / CENTRED[0], 1
    return base, slope


CELLS = 16 * 20 + 8 * 10 + 4 * 5
FRACTIONS = CENTRED / [160, 128, 160, 128]


def yolox(path, *, decoded=False):
    base, slope = np.zeros((2, 1, CELLS, 85), np.float32)
    cell = 16 * 20 + 4 * 10 + 3  # stride 16, row 4, column 3
    base[0, cell, :4] = CENTRED if decoded else [0.5, 0, np.log(2), np.log(5)]
    base[0, cell, 4], slope[0, cell, 5] = 1, 1
    base[0, -1, :4] = [150, 100, 9, 9] if decoded else 0
    return save(path, {"output": (base, slope)}, gain=1 / 255)


def yolov5(path):
    base, slope = _table(3 * CELLS, 85, CENTRED, 5, 6)
    base[..., 4] = 1
    return save(path, {"output0": (base, slope)})


def yolov6(path, *, objectness=False):
    """The first release scores objectness. Later ones fill that column with ones."""
    base, slope = _table(CELLS, 85, CENTRED, 5, 6)
    base[0, : 2 if objectness else None, 4] = 1
    return save(path, {"outputs": (base, slope)})


def yolov8(path, person=0, **extra):
    base, slope = _table(CELLS, 84, CENTRED, 4 + person, 9)
    return save(path, {"output0": (base.swapaxes(1, 2), slope.swapaxes(1, 2))}, **extra)


def yolov10(path):
    base, slope = _table(300, 6, CORNERS, 4, 4)
    base[0, 1, 5] = 2
    return save(path, {"output0": (base, slope)})


def ultralytics_rtdetr(path):
    return save(path, {"output0": _table(300, 84, FRACTIONS, 4, 5)})


def newer_ultralytics_rtdetr(path):
    base, slope = _table(300, 6, FRACTIONS, 4, 4)
    base[0, 1, 5] = 2
    return save(path, {"output0": (base, slope)})


def yolov5_in_fractions(path):
    """A layout of no known family, which a blank picture does not tell from YOLOv5's."""
    base, slope = _table(3 * CELLS, 85, FRACTIONS, 5, 6)
    base[..., 4] = 1
    return save(path, {"output0": (base, slope)})


def authors_dfine(path):
    outputs = {
        "labels": ([[0, 2]], 0),
        "boxes": ([[CORNERS, [100, 100, 120, 120]]], 0),
        "scores": ([[0, 1]], [[1, 0]]),
    }
    return save(path, outputs, inputs={"orig_target_sizes": ["n", 2]})


def hub_queries(path, *, no_object, person, **extra):
    """Here the picture's value is the person's logit. Against a rival of 0, both forms agree."""
    base, slope = np.full((1, 9, 92 if no_object else 80), -30.0), np.zeros((1, 9, 1))
    if no_object:
        base[0, 1:, -1], base[0, 0, -1] = 8, 0
    base[0, 0, person] = 0
    slope = slope + (np.arange(9)[:, None] == 0) * (np.arange(base.shape[2]) == person)
    outputs = {"logits": (base, slope), "pred_boxes": (np.tile(FRACTIONS, (1, 9, 1)), 0)}
    return save(path, outputs, picture="pixel_values", **extra)


def convolutional_yolox(path, batch=1):
    """Declared at one size like the real one. It sees a person in each white cell of 32 px."""
    nodes, values = [], [numpy_helper.from_array(np.array([0, 6, -1]), "flat")]
    for stride in (8, 16, 32):
        kernels = np.zeros((6, 3, stride, stride), np.float32)
        kernels[4] = (stride == 32) / (3 * stride * stride * (255 - 114))
        bias = np.float32([0.5, 0.5, 0, 0, -114 / (255 - 114), 1])
        values.append(numpy_helper.from_array(kernels, f"w{stride}"))
        values.append(numpy_helper.from_array(bias, f"b{stride}"))
        inputs = ["images", f"w{stride}", f"b{stride}"]
        nodes.append(helper.make_node("Conv", inputs, [f"c{stride}"], strides=[stride] * 2))
        nodes.append(helper.make_node("Reshape", [f"c{stride}", "flat"], [f"r{stride}"]))
    nodes.append(helper.make_node("Concat", ["r8", "r16", "r32"], ["all"], axis=2))
    nodes.append(helper.make_node("Transpose", ["all"], ["output"], perm=[0, 2, 1]))
    picture = helper.make_tensor_value_info("images", TensorProto.FLOAT, [batch, 3, 64, 64])
    output = helper.make_tensor_value_info("output", TensorProto.FLOAT, [batch, 84, 6])
    return _write(path, helper.make_graph(nodes, "g", [picture], [output], values))
