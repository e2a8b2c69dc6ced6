"""Feature distillation: the trunk learns to predict what YOLOX's neck makes of the same mosaic.

YOLOX saw thirty times as many photographs as there are here, and its features carry some of that.
"""

from pathlib import Path

import onnx
import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.net import NECK_CHANNELS

MOSAICS_PER_BATCH = (
    4  # The teacher costs nearly half as much as a training step on the same mosaic.
)


def _neck(path: Path) -> onnx.ModelProto:
    """YOLOX up to its neck's outputs at strides 8 and 16, for any batch and size."""
    model = onnx.shape_inference.infer_shapes(onnx.load(path))
    makers = {name: node for node in model.graph.node for name in node.output}

    def input_of_conv_above(name: str) -> str:
        while makers[name].op_type != "Conv":
            name = makers[name].input[0]
        return str(makers[name].input[0])

    necks = []
    # Each level ends by joining box, objectness and class outputs, six convolutions after the neck.
    for node in model.graph.node:
        if node.op_type == "Concat" and [makers[i].op_type for i in node.input][-1] == "Sigmoid":
            name = node.input[0]
            for _ in range(6):
                name = input_of_conv_above(name)
            necks.append(name)
    neck = onnx.utils.Extractor(model).extract_model([model.graph.input[0].name], necks[:2])
    del neck.graph.value_info[:]
    for value in (*neck.graph.input, *neck.graph.output):
        for axis in (0, 2, 3):
            value.type.tensor_type.shape.dim[axis].dim_param = f"{value.name}_{axis}"
    return neck


class Distiller(nn.Module):
    """Holds the teacher, and the adapters from the trunk's features to the teacher's."""

    def __init__(self, yolox_nano: Path) -> None:
        super().__init__()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        self._teacher = onnxruntime.InferenceSession(_neck(yolox_nano).SerializeToString(), options)
        channels = [output.shape[1] for output in self._teacher.get_outputs()]
        self.adapters = nn.ModuleList(
            nn.Sequential(nn.Conv2d(ours, 128, 1), nn.ReLU(True), nn.Conv2d(128, theirs, 1))
            for ours, theirs in zip((NECK_CHANNELS, 96), channels, strict=True)
        )

    def forward(self, pictures: Tensor, features: tuple[Tensor, Tensor]) -> Tensor:
        shown = pictures[:MOSAICS_PER_BATCH].float().contiguous().numpy()
        lessons = self._teacher.run(None, {self._teacher.get_inputs()[0].name: shown})
        losses = [
            functional.mse_loss(
                adapter(ours[:MOSAICS_PER_BATCH]).float(),
                functional.batch_norm(torch.from_numpy(theirs), None, None, training=True),
            )
            for adapter, ours, theirs in zip(self.adapters, features, lessons, strict=True)
        ]
        return torch.stack(losses).mean()
