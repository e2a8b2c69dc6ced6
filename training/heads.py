"""`python -m training.heads STILLS`: exports DINOv2, and fits the two heads that read it."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import onnx
import torch
import typer
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional

from passerby.config.detectors import Detector, Pool
from passerby.experts.body_parts import PART_BANDS
from passerby.experts.dino import CLOSE_UP_PATCHES, PATCH_PX, Half, on_patches
from passerby.experts.loading import load_expert
from passerby.experts.shipped import PERSON_PX, WEIGHTS
from passerby.experts.store import fetch
from passerby.experts.verifier import pooled
from passerby.segmentation import dino_parts
from training.close_ups import CloseUp, CloseUps
from training.dino import export_halves
from training.scenes import MASK_UNKNOWN, Scene
from training.stills import Still, read_stills
from training.teachers import ask_teacher, correct_labels

CLOSE_UPS_PER_MOSAIC = 50
PERSON_WEIGHT = 0.3  # A blur is a person in half of these examples, and far less often in a room.
UPRIGHT = 1.3  # Height over width. Anyone else is all trunk, since bands would mislead.


@dataclass
class Examples:
    """Rows of features, with their targets and how much each target counts."""

    features: Tensor
    targets: Tensor
    weights: Tensor

    @classmethod
    def of(cls, rows: Iterable[tuple[np.ndarray, ...]]) -> "Examples":
        return cls(*(torch.from_numpy(np.concatenate(each)) for each in zip(*rows, strict=True)))


def box_example(
    shown: CloseUp, grid: tuple[int, int], layers: list[np.ndarray]
) -> tuple[np.ndarray, ...]:
    """Returns the verifier's row for a close-up."""
    where = np.divide(shown.box, shown.scene.mask.shape[::-1] * 2)
    row = (
        pooled(layers, grid, tuple(where)).ravel(),
        [shown.is_person],
        [PERSON_WEIGHT if shown.is_person else 1],
    )
    return tuple(np.array([each], np.float16) for each in row)


def patch_examples(
    scene: Scene, grid: tuple[int, int], tokens: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Returns the segmentation's row for each patch: head, trunk, legs and outline of its cells."""
    maps = np.zeros((*scene.mask.shape, dino_parts.MAPS), np.float32)
    weights = np.ones_like(maps)
    for left, top, right, bottom in scene.ignore.round().astype(int).clip(0).tolist():
        weights[top:bottom, left:right] = 0
    for left, top, right, bottom in scene.people.tolist():
        upright = bottom - top > UPRIGHT * (right - left)
        for part, band in enumerate(PART_BANDS if upright else ((0, 0), (0, 1))):
            first, last = (max(round(top + edge * (bottom - top)), 0) for edge in band)
            maps[first:last, max(round(left), 0) : max(round(right), 0), part] = 1
    maps[..., 3] = scene.mask == 255
    weights[..., 3] *= (scene.mask != MASK_UNKNOWN) | ~maps[..., :3].any(axis=2)
    cells = dino_parts.CELLS
    painted = (
        cv2.resize(each, (grid[1] * cells, grid[0] * cells), interpolation=cv2.INTER_AREA)
        .reshape(grid[0], cells, grid[1], -1)
        .transpose(0, 2, 1, 3)
        .reshape(grid[0] * grid[1], -1)
        for each in (maps, weights)
    )
    return tuple(
        each.astype(np.float16) for each in (dino_parts.patch_features(tokens, grid), *painted)
    )


def gather(stills: list[Still], count: int, folder: Path) -> tuple[Examples, Examples]:
    """Returns examples for the verifier and the segmentation, through the 8-bit net in `folder`."""
    lower, upper = (Half(name, Pool(), folder) for name in ("lower", "upper"))
    source = CloseUps(stills, load_expert(Detector(model="builtin")), seed=1)
    boxes, patches, scale = [], [], dino_parts.PERSON_PX / PERSON_PX
    for number in track(range(count), "Reading close-ups"):
        shown = source.draw()
        picture = on_patches(shown.scene.picture, CLOSE_UP_PATCHES)
        tokens = lower(picture)
        if shown.is_person is not None:
            boxes.append(box_example(shown, _grid(picture), [tokens, upper(tokens)]))
        patches.append(patch_examples(shown.scene, _grid(picture), tokens))
        if number % CLOSE_UPS_PER_MOSAIC == 0:  # The segmentation is also shown whole scenes.
            scene, _ = source.mosaics.draw()
            picture = on_patches(cv2.resize(scene.picture, None, fx=scale, fy=scale))
            patches.append(patch_examples(scene, _grid(picture), lower(picture)))
    return Examples.of(boxes), Examples.of(patches)


def _grid(picture: np.ndarray) -> tuple[int, int]:
    return picture.shape[0] // PATCH_PX, picture.shape[1] // PATCH_PX


def fit_head(
    taught: Examples, held_out: Examples, path: Path, *, steps: int, batch: int, dropout: float
) -> float:
    """Fits and saves a perceptron, and returns its cross-entropy on the held-out examples."""
    deviation, mean = torch.std_mean(
        taught.features[:: max(len(taught.features) // 20_000, 1)].float(), 0
    )
    first, second = nn.Linear(len(mean), 128), nn.Linear(128, taught.targets.shape[1])
    head = nn.Sequential(nn.Dropout(dropout), first, nn.ReLU(), second)

    def loss(examples: Examples, rows: Tensor | slice) -> Tensor:
        logits = head((examples.features[rows].float() - mean) / deviation)
        targets, weights = examples.targets[rows].float(), examples.weights[rows].float()
        return functional.binary_cross_entropy_with_logits(logits, targets, weights)

    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=dropout, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.3 / len(mean) ** 0.75, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        loss(taught, torch.randint(len(taught.features), (batch,))).backward()
        optimiser.step()
        schedule.step()
    head.eval().requires_grad_(False)
    weights = {
        "mean": mean,
        "deviation": deviation,
        "first": first.weight.T,
        "second": second.weight.T,
    }
    weights |= {"first_bias": first.bias, "second_bias": second.bias}
    np.savez(path, **{name: each.half().numpy() for name, each in weights.items()})
    return loss(held_out, slice(None)).item()


def fit_heads(
    taught: tuple[Examples, Examples], held_out: tuple[Examples, Examples], out: Path
) -> None:
    loss = fit_head(
        taught[0], held_out[0], out / "verifier.npz", steps=2000, batch=192, dropout=0.7
    )
    print(f"verifier: cross-entropy {loss:.3f} on {len(held_out[0].targets)} held-out boxes")
    path = out / "segmentation.npz"
    loss = fit_head(taught[1], held_out[1], path, steps=4000, batch=1024, dropout=0.0)
    print(f"segmentation: cross-entropy {loss:.3f} on {len(held_out[1].targets)} held-out patches")


def train(
    stills: Annotated[Path, typer.Argument(exists=True, help="A folder with labels.jsonl.")],
    close_ups: Annotated[int, typer.Option(min=100, help="How many to learn from.")] = 30_000,
    yolox: Annotated[Path | None, typer.Option(help="yolox_nano.onnx, to save a download.")] = None,
    out: Annotated[Path, typer.Option(help="Where the net and the heads go.")] = WEIGHTS,
    work: Annotated[Path | None, typer.Option(help="Keeps the teacher's boxes.")] = None,
) -> None:
    """Exports DINOv2 and fits the verifier and the segmentation. Downloads it and the teacher."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    cv2.setNumThreads(0)
    work = work or Path(tempfile.mkdtemp(prefix="passerby-training-"))
    for folder in (work, out):
        folder.mkdir(parents=True, exist_ok=True)
    for name, half in export_halves().items():
        onnx.save(half, out / f"dino-{name}.onnx")
    teacher, examples = load_expert(fetch(Detector(model="yolox-nano", path=yolox))), []
    for held_out, count in ((False, close_ups), (True, close_ups // 13)):
        photographs = read_stills(stills, held_out=held_out)
        correct_labels(photographs, ask_teacher(photographs, teacher, work / "teacher.json"))
        examples.append(gather(photographs, count, out))
    fit_heads(*examples, out=out)


if __name__ == "__main__":
    typer.run(train)
