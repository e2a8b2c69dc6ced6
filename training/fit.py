"""The training loop. Its schedule follows the clock, so it ends on time on any machine."""

import copy
import math
import time
from pathlib import Path

import torch
from torch import Tensor, nn

from passerby.experts.builtin import CELL_PX
from training.distil import Distiller
from training.losses import Batch, collate, detection_loss, parts_loss
from training.mosaics import Mosaics, Tile
from training.net import PersonNet

MOSAICS_PER_STEP = 10
PRETRAINED_RATE_SHARE = 0.4
WEIGHT_DECAY = 0.05
WARM_UP_STEPS = 150
PARTS_WEIGHT, DISTILLATION_WEIGHT = 3.0, 3.0
MISTAKE_SCORE = 0.2
AVERAGE_EVERY_STEPS = 8
CHECKPOINT_EVERY_S = 120


def _optimiser(net: PersonNet, distiller: Distiller) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in (*net.named_parameters(), *distiller.named_parameters()):
        if parameter.requires_grad:
            share = PRETRAINED_RATE_SHARE if name.startswith("trunk.down") else 1.0
            decay = WEIGHT_DECAY if parameter.ndim > 1 else 0.0
            groups.setdefault((share, decay), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": parameters, "share": share, "weight_decay": decay}
            for (share, decay), parameters in groups.items()
        ],
        betas=(0.9, 0.99),
        fused=True,
    )


@torch.no_grad()
def _follow(average: nn.Module, net: nn.Module, step: int) -> None:
    """An exponential moving average over roughly the last twentieth of the steps so far."""
    weight = min(1.0, 20 * AVERAGE_EVERY_STEPS / step)
    for kept, new in zip(average.state_dict().values(), net.state_dict().values(), strict=True):
        if kept.is_floating_point():
            kept.lerp_(new, weight)


def _note_mistakes(mosaics: Mosaics, tiles: list[list[Tile]], output: Tensor, batch: Batch) -> None:
    scores, cells = (output[:, 0].detach().flatten(1).sigmoid() * batch.background).max(1)
    for mosaic, score, cell in zip(tiles, scores.tolist(), cells.tolist(), strict=True):
        if score > MISTAKE_SCORE:
            row, column = divmod(cell, output.shape[3])
            mosaics.note_mistake(mosaic, (column + 0.5) * CELL_PX, (row + 0.5) * CELL_PX)


def fit(
    net: PersonNet,
    mosaics: Mosaics,
    distiller: Distiller,
    minutes: float,
    learning_rate: float,
    checkpoint: Path,
) -> None:
    """Trains for `minutes` and saves the averaged net as it goes and at the end."""
    for module in (net, distiller):
        module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = copy.deepcopy(net).eval()
    optimiser = _optimiser(net, distiller)
    bfloat16 = torch.cpu._is_avx512_bf16_supported()
    start = saved = time.monotonic()
    step, recent = 0, torch.zeros(3)
    while (progress := (time.monotonic() - start) / (minutes * 60)) < 1:
        step += 1
        rate = min(1, step / WARM_UP_STEPS) * (0.51 + 0.49 * math.cos(math.pi * progress))
        for group in optimiser.param_groups:
            group["lr"] = learning_rate * rate * group["share"]
        scenes, tiles = zip(*(mosaics.draw() for _ in range(MOSAICS_PER_STEP)), strict=True)
        batch = collate(list(scenes))
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            features = net.trunk(batch.pictures.to(torch.bfloat16 if bfloat16 else torch.float32))
            boxes, parts = net.detector(features[0]), net.parts(features[0])
            if step < WARM_UP_STEPS:  # The adapters start at random, and would upset the trunk.
                features = (features[0].detach(), features[1].detach())
            imitation = distiller(batch.pictures, features)
        losses = torch.stack([detection_loss(boxes, batch), parts_loss(parts, batch), imitation])
        optimiser.zero_grad()
        torch.autograd.backward(losses @ torch.tensor([1, PARTS_WEIGHT, DISTILLATION_WEIGHT]))
        optimiser.step()
        _note_mistakes(mosaics, list(tiles), boxes, batch)
        recent.lerp_(losses.detach(), max(0.005, 1 / step))
        if step % AVERAGE_EVERY_STEPS == 0:
            _follow(average, net, step)
        if time.monotonic() - saved > CHECKPOINT_EVERY_S:
            saved = time.monotonic()
            torch.save(average.state_dict(), checkpoint)
            print(
                f"{progress:4.0%}, step {step}: box, parts, distillation loss {recent}", flush=True
            )
    torch.save(average.state_dict(), checkpoint)
