"""Loads exported nets back into PyTorch, so that training can go on from the shipped ones."""

from itertools import pairwise
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from training.net import PersonNet


def _convolutions(path: Path) -> list[tuple[Tensor, Tensor]]:
    """Returns the kernels and the bias of each convolution, in the order in which they run."""
    graph = onnx.load(path).graph
    values = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
    return [(values[n.input[1]], values[n.input[2]]) for n in graph.node if n.op_type == "Conv"]


def _take_statistics(norm: nn.Module, inputs: tuple[Tensor, ...]) -> None:
    """Gives a batch norm the statistics of its input, without changing what it computes."""
    assert isinstance(norm, nn.BatchNorm2d)
    variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
    norm.bias += norm.weight * mean
    norm.weight *= (variance + norm.eps).sqrt()
    norm.running_mean, norm.running_var = mean, variance


@torch.no_grad()
def resume(net: PersonNet, folder: Path, pictures: Tensor) -> None:
    """Makes `net` compute what the float nets in `folder` do.

    The export folded each batch norm into its convolution. `pictures` serve to unfold them.
    """
    detector, parts = (_convolutions(folder / f"{h}-float.onnx") for h in ("detector", "parts"))
    exported = iter(detector + parts[-2:])
    layers = [each for each in net.modules() if isinstance(each, nn.Conv2d | nn.BatchNorm2d)]
    hooks = []
    for layer, norm in pairwise([*layers, None]):
        if not isinstance(layer, nn.Conv2d):
            continue
        kernels, bias = next(exported)
        kernels = kernels[:, : layer.weight.shape[1]]  # The export adds an unused fourth channel.
        if isinstance(norm, nn.BatchNorm2d):
            # Kernels get back their usual length, which is what the learning rate was chosen for.
            gains = kernels.flatten(1).norm(dim=1).clamp(min=1e-9)
            gains /= layer.weight.flatten(1).norm(dim=1).median()
            layer.weight.copy_(kernels / gains.view(-1, 1, 1, 1))
            norm.weight.copy_(gains)
            norm.bias.copy_(bias)
            hooks.append(norm.register_forward_pre_hook(_take_statistics))
        else:
            layer.load_state_dict({"weight": kernels, "bias": bias})
    features, _ = net.eval().trunk(pictures.float())
    net.detector(features), net.parts(features)
    for hook in hooks:
        hook.remove()
    net.train()
