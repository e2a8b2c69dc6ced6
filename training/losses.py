"""Targets and losses: task-aligned assignment for boxes, and bands of the box for body parts."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from passerby.experts.body_parts import PART_BANDS
from passerby.experts.builtin import CELL_PX, TYPICAL_BOX_PX
from training.scenes import MASK_UNKNOWN, Scene

CELLS_PER_PERSON = 7
BOX_WEIGHT = 2.5


@dataclass
class Batch:
    """Mosaics with their targets. `people` is padded with empty boxes."""

    pictures: Tensor
    people: Tensor
    counted: Tensor  # Per cell: 0 inside regions that count neither way.
    background: Tensor  # Per cell: 1 outside every box.
    maps: Tensor  # Head, trunk, legs and mask at stride 4.
    map_weights: Tensor


def collate(scenes: list[Scene]) -> Batch:
    """Stacks scenes and paints their targets."""
    height, width = (side // 4 for side in scenes[0].mask.shape)
    people = np.zeros((len(scenes), max(1, *(len(s.people) for s in scenes)), 4), np.float32)
    maps = np.zeros((len(scenes), 4, height, width), np.float32)
    weights, labelled = np.ones_like(maps), np.empty_like(maps[:, 0])
    for i, scene in enumerate(scenes):
        people[i, : len(scene.people)] = scene.people
        for left, top, right, bottom in (scene.ignore / 4 + (0, 0, 1, 1)).astype(int).tolist():
            weights[i, :, top:bottom, left:right] = 0
        labelled[i] = weights[i, 0]
        weights[i, 3] *= scene.mask[2::4, 2::4] != MASK_UNKNOWN
        maps[i, 3] = cv2.resize(scene.mask, (width, height), interpolation=cv2.INTER_AREA) / 255
        for left, top, right, bottom in (scene.people / 4).tolist():
            if right - left > bottom - top:  # Bands say nothing of someone who is not upright.
                weights[i, :3, round(top) : round(bottom), round(left) : round(right)] = 0
            for part, band in enumerate(PART_BANDS):
                first, last = (round(top + edge * (bottom - top)) for edge in band)
                maps[i, part, first:last, round(left) : round(right)] = 1
    targets, map_weights = torch.from_numpy(maps), torch.from_numpy(weights)
    counted = functional.avg_pool2d(torch.from_numpy(labelled), 2).flatten(1) > 0.6
    occupied = functional.max_pool2d(targets[:, :3].amax(1), 4, 2, 1).flatten(1) > 0
    pictures = torch.from_numpy(np.stack([scene.picture for scene in scenes])).permute(0, 3, 1, 2)
    return Batch(
        pictures, torch.from_numpy(people), counted, counted & ~occupied, targets, map_weights
    )


def _overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Intersection and union of boxes whose first axis is left, top, right, bottom."""
    sides = (torch.minimum(first[2:], second[2:]) - torch.maximum(first[:2], second[:2])).clamp(0)
    shared = sides[0] * sides[1]
    own = [(box[2] - box[0]) * (box[3] - box[1]) for box in (first, second)]
    return shared, own[0] + own[1] - shared + 1e-6


@torch.no_grad()
def _assign(scores: Tensor, boxes: Tensor, cells: Tensor, people: Tensor) -> tuple[Tensor, Tensor]:
    """Task-aligned assignment (Feng et al., TOOD, 2021): each cell's target score and box.

    A person goes to the cells that already score and fit them best, and the best of those is asked
    for its IoU as a score.
    """
    picture, slot = torch.nonzero(people[..., 2] > people[..., 0], as_tuple=True)
    truth = people[picture, slot].T[..., None]
    reach = ((truth[2:] - truth[:2]) / 2).clamp(min=0.75 * CELL_PX)
    inside = ((cells[:, None] - (truth[:2] + truth[2:]) / 2).abs() < reach).all(0)
    shared, union = _overlap(boxes[:, picture], truth)
    iou = shared / union * inside
    alignment = scores[picture].sqrt() * iou**5
    best = alignment.topk(CELLS_PER_PERSON, dim=1).indices
    claims = torch.zeros_like(iou).scatter_(1, best, iou.gather(1, best))
    owners = picture[:, None].expand_as(claims)
    strongest = torch.zeros_like(scores).scatter_reduce_(0, owners, claims, "amax")
    won = (claims > 0) & (claims == strongest[picture])
    alignment, iou = alignment * won, iou * won
    quality = alignment / (alignment.amax(1, keepdim=True) + 1e-12) * iou.amax(1, keepdim=True)
    person, cell = torch.nonzero(won, as_tuple=True)
    target_scores, target_boxes = torch.zeros_like(scores), torch.zeros_like(boxes)
    target_scores[picture[person], cell] = quality[person, cell]
    target_boxes[:, picture[person], cell] = truth[:, person, 0]
    return target_scores, target_boxes


def detection_loss(output: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy against the assigned quality, plus GIoU on the assigned boxes."""
    rows, columns = torch.meshgrid(*map(torch.arange, output.shape[2:]), indexing="ij")
    cells = (torch.stack([columns, rows]).flatten(1) + 0.5) * CELL_PX
    raw = output.float().flatten(2).transpose(0, 1).contiguous()
    centres = cells[:, None] + raw[1:3] * CELL_PX
    halves = raw[3:].clamp(max=3).exp() * torch.tensor(TYPICAL_BOX_PX).view(2, 1, 1) / 2
    boxes = torch.cat([centres - halves, centres + halves])
    quality, truth = _assign(raw[0].sigmoid(), boxes, cells, batch.people)
    assigned = quality > 0
    score_loss = functional.binary_cross_entropy_with_logits(
        raw[0], quality, (batch.counted | assigned).float(), reduction="sum"
    )
    found, truth = boxes[:, assigned], truth[:, assigned]
    shared, union = _overlap(found, truth)
    hull = (torch.maximum(found[2:], truth[2:]) - torch.minimum(found[:2], truth[:2])).prod(0)
    box_loss = ((2 - shared / union - union / hull) * quality[assigned]).sum()
    return (0.7 * score_loss + BOX_WEIGHT * box_loss) / quality.sum().clamp(min=10)


def parts_loss(output: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy on the three part maps and the mask."""
    return functional.binary_cross_entropy_with_logits(
        output.float(), batch.maps, batch.map_weights
    )
