"""The built-in net: most of MobileNetV4-small, merged into a stride-8 map that feeds two heads."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

BACKBONE = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)
NECK_CHANNELS = 48
PRIOR_LOGIT = -4.0  # Nearly every cell is background, so scores start low.

Weights = dict[str, Tensor]


class Depthwise(nn.Conv2d):
    """Runs in float32 under autocast: on a CPU its bfloat16 gradient is up to ten times slower."""

    def forward(self, input: Tensor) -> Tensor:
        if input.dtype == torch.float32:  # A cast would stop the export from folding in the norm.
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class Residual(nn.Sequential):
    """Adds its input to its output."""

    def forward(self, input: Tensor) -> Tensor:
        return torch.add(input, super().forward(input))


def _fresh(inputs: int, outputs: int, kernel: int, *, relu: bool = True) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(True) if relu else nn.Identity())


def _pretrained(
    weights: Weights, conv_name: str, norm_name: str, stride: int = 1, *, relu: bool = True
) -> tuple[nn.Conv2d, nn.BatchNorm2d, nn.Module]:
    kernels = weights[f"{conv_name}.weight"]
    outputs, inputs, size, _ = kernels.shape
    kind, groups = (Depthwise, outputs) if inputs == 1 else (nn.Conv2d, 1)
    conv = kind(inputs * groups, outputs, size, stride, size // 2, groups=groups, bias=False)
    conv.load_state_dict({"weight": kernels})
    conv.requires_grad_(
        size < 5
    )  # The gradient of these few kernels would take an eighth of a step.
    norm = nn.BatchNorm2d(outputs)
    norm.load_state_dict({key: weights[f"{norm_name}.{key}"] for key in norm.state_dict()})
    return conv, norm, nn.ReLU(True) if relu else nn.Identity()


def _bottleneck(weights: Weights, name: str, stride: int = 1) -> nn.Sequential:
    """One of the inverted bottlenecks; the weights tell which layers it has."""
    layers: list[nn.Module] = []
    for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
        if f"{name}.{part}.conv.weight" in weights:
            layers += _pretrained(
                weights,
                f"{name}.{part}.conv",
                f"{name}.{part}.bn",
                stride if part == "dw_mid" else 1,
                relu=part in ("pw_exp", "dw_mid"),
            )
    return Residual(*layers) if stride == 1 else nn.Sequential(*layers)


def _frozen_stem(weights: Weights) -> nn.Sequential:
    """The layers down to stride 4, taking BGR in 0-255. Training them would cost a third more."""
    convs = [
        fuse_conv_bn_eval(conv.eval(), norm.eval())
        for conv, norm, _ in (
            _pretrained(weights, "conv_stem", "bn1", 2),
            _pretrained(weights, "blocks.0.0.conv", "blocks.0.0.bn1", 2),
            _pretrained(weights, "blocks.0.1.conv", "blocks.0.1.bn1"),
        )
    ]
    first = convs[0]
    assert first.bias is not None
    kernels = first.weight.data / torch.tensor(IMAGENET_DEVIATION).view(1, 3, 1, 1)
    kernels = kernels.bfloat16().float()  # So that training and the export compute the same thing.
    first.bias.data -= (kernels * torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1)).sum((1, 2, 3))
    first.weight.data = kernels.flip(1)
    stem = nn.Sequential(*(layer for conv in convs for layer in (conv, nn.ReLU(True))))
    return stem.requires_grad_(False)


class Trunk(nn.Module):
    """Pictures to features at strides 8 and 16. Sides must be multiples of 16."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.stem = _frozen_stem(weights)
        self.down8 = nn.Sequential(
            *_pretrained(weights, "blocks.1.0.conv", "blocks.1.0.bn1", 2),
            *_pretrained(weights, "blocks.1.1.conv", "blocks.1.1.bn1"),
        )
        self.down16 = nn.Sequential(
            *(_bottleneck(weights, f"blocks.2.{i}", 1 if i else 2) for i in range(6))
        )
        self.down32 = nn.Sequential(
            *(_bottleneck(weights, f"blocks.3.{i}", 1 if i else 2) for i in range(2))
        )
        self.from32 = _fresh(128, 96, 1, relu=False)
        self.merge16 = _fresh(96, NECK_CHANNELS, 3)
        self.from8 = _fresh(64, NECK_CHANNELS, 1)
        self.merge8 = _fresh(NECK_CHANNELS, NECK_CHANNELS, 3)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        at8 = self.down8(self.stem(pictures))
        at16 = self.down16(at8)
        context = functional.interpolate(self.from32(self.down32(at16)), scale_factor=2.0)
        at16 = at16 + context[:, :, : at16.shape[2], : at16.shape[3]]
        coarse = functional.interpolate(self.merge16(at16), scale_factor=2.0)
        return self.merge8(self.from8(at8) + coarse), at16


class PersonNet(nn.Module):
    """The trunk with both heads.

    `detector` gives, for each cell of 8 px, a person logit, the offset of the box's centre in cells
    and the logarithm of its size. `parts` gives logits of head, trunk, legs and mask at stride 4.
    """

    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk(load_file(hf_hub_download(BACKBONE, "model.safetensors")))
        boxes = nn.Conv2d(NECK_CHANNELS, 5, 1)
        boxes.weight.data *= 0.1
        boxes.bias = nn.Parameter(torch.tensor([PRIOR_LOGIT, 0, 0, 0, 0]))
        self.detector = nn.Sequential(_fresh(NECK_CHANNELS, NECK_CHANNELS, 3), boxes)
        self.parts = nn.Sequential(
            _fresh(NECK_CHANNELS, 32, 3), nn.Conv2d(32, 16, 1), nn.PixelShuffle(2)
        )
