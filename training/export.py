"""Writes the trained net as one ONNX file for each head, so that nobody pays for an unused one."""

import copy
import io
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.mosaics import Mosaics
from training.net import PersonNet, Trunk
from training.quantise import quantise


class _OneHead(nn.Module):
    def __init__(self, trunk: Trunk, head: nn.Module) -> None:
        super().__init__()
        self.trunk, self.head = copy.deepcopy(trunk), head
        kernels = next(self.trunk.stem.parameters())
        kernels.data = functional.pad(kernels.data, (0, 0, 0, 0, 0, 1))  # For the unused channel.

    def forward(self, picture: Tensor) -> Tensor:
        output: Tensor = self.head(self.trunk(picture.permute(0, 3, 1, 2).float())[0])
        return output


def _to_onnx(trunk: Trunk, head: nn.Module, output: str) -> onnx.ModelProto:
    """A graph from `picture` (batch, height, width, BGRA bytes) to the head's logits."""
    buffer = io.BytesIO()
    torch.onnx.export(
        _OneHead(trunk, head).eval(),
        (torch.zeros(1, 80, 112, 4, dtype=torch.uint8),),
        buffer,  # type: ignore[arg-type]
        input_names=["picture"],
        output_names=[output],
        dynamic_axes={
            "picture": {0: "batch", 1: "height", 2: "width"},
            output: {0: "batch", 2: "rows", 3: "columns"},
        },
        opset_version=17,
        dynamo=False,
    )
    return onnx.load_from_string(buffer.getvalue())


def export(net: PersonNet, mosaics: Mosaics, folder: Path) -> None:
    """Writes `detector` and `parts`, each in floats and in 8 bits."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, head in (("detector", net.detector), ("parts", net.parts)):
        model = _to_onnx(net.trunk, head, name)
        onnx.save(model, folder / f"{name}-float.onnx")
        onnx.save(quantise(model, mosaics), folder / f"{name}-int8.onnx")
