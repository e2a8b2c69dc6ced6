"""Writes the trained net as two ONNX files, so that neither user pays for the other's head."""

import io
import os
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from training.net import PersonNet


class _OneHead(nn.Module):
    def __init__(self, trunk: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.trunk, self.head = trunk, head

    def forward(self, picture: Tensor) -> Tensor:
        output: Tensor = self.head(self.trunk(picture.permute(0, 3, 1, 2).float())[0])
        return output


def to_onnx(trunk: nn.Module, head: nn.Module, output: str) -> onnx.ModelProto:
    """A graph from `picture` (batch, height, width, BGR bytes) to the head's logits."""
    buffer = io.BytesIO()
    torch.onnx.export(
        _OneHead(trunk, head).eval(),
        (torch.zeros(1, 80, 112, 3, dtype=torch.uint8),),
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


def save(model: onnx.ModelProto, path: Path) -> None:
    """Replaces the file in one step, since a running site may be about to load it."""
    partial = path.with_suffix(".partial")
    partial.write_bytes(model.SerializeToString())
    os.replace(partial, path)


def export(net: PersonNet, folder: Path) -> None:
    """Writes `detector.onnx` and `parts.onnx`."""
    folder.mkdir(parents=True, exist_ok=True)
    save(to_onnx(net.trunk, net.detector, "cells"), folder / "detector.onnx")
    save(to_onnx(net.trunk, net.parts, "parts"), folder / "parts.onnx")
