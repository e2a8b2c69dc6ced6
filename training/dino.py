"""DINOv2-small (Oquab et al., 2023) as two 8-bit ONNX graphs, for pictures of any shape."""

import io
import math
import tempfile
from pathlib import Path

import onnx
import torch
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from passerby.experts.dino import PATCH_PX
from training.net import IMAGENET_DEVIATION, IMAGENET_MEAN, Weights

BACKBONE = "facebook/dinov2-small"
WIDTH, HEADS = 384, 6
LOWER_BLOCKS, BLOCKS = 8, 12
POSITIONS = 16  # The side of the stored grid of position embeddings, which is resized to a picture.


def _linear(kernels: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(kernels.shape[1], kernels.shape[0])
    layer.load_state_dict({"weight": kernels, "bias": bias})
    return layer


def _norm(weights: Weights, name: str) -> nn.LayerNorm:
    norm = nn.LayerNorm(WIDTH, eps=1e-6)
    norm.load_state_dict({key: weights[f"{name}.{key}"] for key in ("weight", "bias")})
    return norm


class Block(nn.Module):
    """One transformer block, with its layer scales folded into the layers before them."""

    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()

        def joined(*layers: str, scale: str = "") -> nn.Linear:
            kernels, bias = (
                torch.cat([weights[f"{name}.{layer}.{key}"] for layer in layers])
                for key in ("weight", "bias")
            )
            gains = weights[f"{name}.{scale}.lambda1"] if scale else torch.ones(len(bias))
            return _linear(kernels * gains[:, None], bias * gains)

        self.norm1, self.norm2 = _norm(weights, f"{name}.norm1"), _norm(weights, f"{name}.norm2")
        self.qkv = joined(*(f"attention.attention.{each}" for each in ("query", "key", "value")))
        self.mix = joined("attention.output.dense", scale="layer_scale1")
        self.widen, self.narrow = joined("mlp.fc1"), joined("mlp.fc2", scale="layer_scale2")

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens[
            None
        ]  # With a batch axis, linear layers are exported in a form that is quantised.
        each = self.qkv(self.norm1(tokens)).view(-1, 3 * HEADS, WIDTH // HEADS).transpose(0, 1)
        queries, keys, values = each.split(HEADS)
        attention = (queries @ keys.transpose(1, 2) / math.sqrt(WIDTH // HEADS)).softmax(-1)
        tokens = tokens + self.mix((attention @ values).transpose(0, 1).reshape(1, -1, WIDTH))
        return (tokens + self.narrow(functional.gelu(self.widen(self.norm2(tokens)))))[0]


class Embedding(nn.Module):
    """From height × width × BGR bytes to the class token and one token for each patch."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        kernels = weights["embeddings.patch_embeddings.projection.weight"]
        kernels = kernels / torch.tensor(IMAGENET_DEVIATION).view(1, 3, 1, 1)
        bias = weights["embeddings.patch_embeddings.projection.bias"]
        bias = bias - (kernels * torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1)).sum((1, 2, 3))
        self.embed = _linear(kernels.flip(1).permute(0, 2, 3, 1).flatten(1), bias)
        positions = weights["embeddings.position_embeddings"]
        self.first = weights["embeddings.cls_token"] + positions[:, :1]
        grid = positions[:, 1:].unflatten(1, (37, 37)).permute(0, 3, 1, 2)
        self.positions = functional.interpolate(grid, (POSITIONS, POSITIONS), mode="bicubic")

    def forward(self, picture: Tensor) -> Tensor:
        rows, columns = picture.shape[0] // PATCH_PX, picture.shape[1] // PATCH_PX
        patches = picture.float().view(rows, PATCH_PX, columns, 3 * PATCH_PX).transpose(1, 2)
        positions = functional.interpolate(self.positions, (rows, columns), mode="bilinear")
        tokens = self.embed(patches.reshape(1, -1, 3 * PATCH_PX**2))
        return torch.cat([self.first, tokens + positions.flatten(2).transpose(1, 2)], dim=1)[0]


def export_halves() -> dict[str, onnx.ModelProto]:
    """Downloads the net, and returns its `lower` and `upper` half."""
    weights = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
    blocks = [Block(weights, f"encoder.layer.{number}") for number in range(BLOCKS)]
    picture = torch.zeros(8 * PATCH_PX, 5 * PATCH_PX, 3, dtype=torch.uint8)
    lower = [Embedding(weights), *blocks[:LOWER_BLOCKS]]
    return {
        "lower": _export(lower, picture, {0: "height", 1: "width"}),
        "upper": _export(blocks[LOWER_BLOCKS:], torch.zeros(41, WIDTH), {0: "count"}),
    }


def _export(layers: list[nn.Module], example: Tensor, axes: dict[int, str]) -> onnx.ModelProto:
    buffer = io.BytesIO()
    torch.onnx.export(
        nn.Sequential(*layers).eval(),
        (example,),
        buffer,  # type: ignore[arg-type]
        input_names=["given"],
        output_names=["tokens"],
        dynamic_axes={"given": axes, "tokens": {0: "count"}},
        opset_version=20,
        dynamo=False,
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "quantised.onnx"
        # Weights take 7 bits, so that sums cannot saturate on a processor without VNNI.
        quantization.quantize_dynamic(
            onnx.load_from_string(buffer.getvalue()),
            path,
            op_types_to_quantize=["MatMul"],
            nodes_to_exclude=["/0/embed/MatMul"],
            per_channel=True,
            reduce_range=True,
        )
        return onnx.load(path)
