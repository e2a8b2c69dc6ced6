"""Experiment 1: each expert alone, with the DEBP map and with the DEBP-P mask."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.papers.clips import MASKED, Clip, Segmented, whole_frame_segmenter
from benchmarks.papers.tables import gain, table, with_gain
from passerby.detections import Boxes, Image
from passerby.evaluation.accuracy import evaluate
from passerby.evaluation.plots import draw_curves, panels
from passerby.evaluation.survey import every_frame, scaled_for
from passerby.experts.silhouette_features import find_blobs
from passerby.fusion.box_table import BoxTable

CLASSICAL = ("hog", "parts", "silhouette")
_MASK_STEP = 10


def gains(clips: Sequence[Clip], votes: Mapping[str, Mapping[str, BoxTable]], plot: Path) -> str:
    rows, gained = [], {}
    with panels(plot, len(clips)) as sheets:
        for clip, axes in zip(clips, sheets, strict=True):
            segmented, curves = clip.segmented(), {}
            perfect = Segmented(segmented.size, {"truth": _painted_truth(clip, segmented.size)})
            for name, boxes in votes[clip.name].items():
                ways = [segmented.apply(use, boxes) for use in ("map", "mask")]
                ways = [boxes, *ways, perfect.apply("truth", boxes)]
                alone, *after = (evaluate(way, clip.truth) for way in ways)
                rows.append(
                    [
                        f"`{name}`",
                        clip.name,
                        alone.auc,
                        *(with_gain(a.auc, alone.auc) for a in after),
                    ]
                )
                gained[name, clip.name] = [gain(a.auc, alone.auc) for a in after]
                if name in CLASSICAL:
                    curves |= {name: alone.curve, f"{name} with the map": after[0].curve}
            draw_curves(axes, curves, clip.name)
    rows.sort(key=lambda row: str(row[0]))
    for names in (CLASSICAL[:2], CLASSICAL):
        means = np.mean([g for (name, _), g in gained.items() if name in names], axis=0)
        rows.append(
            [f"**Mean of {', '.join(names)}**", "both", "", *(f"**{m:+.1%}**" for m in means)]
        )
    return table(["Expert", "Clip", "Alone", "With the map", "With the mask", "Perfect mask"], rows)


def coverage(footage: Path, clips: Sequence[Clip]) -> str:
    """How much of the people the mask holds, and how much of the picture it takes to do so."""
    rows = [[name, "masks", *_shares(_masked(footage / name))] for name in MASKED]
    for clip in clips:
        segmented = clip.segmented()
        truth = _painted_truth(clip, segmented.size)
        pairs = ((truth[k] > 0, mask) for k, mask in segmented.images["mask"].items())
        rows.append([clip.name, "boxes", *_shares(pairs)])
    return table(["Clip", "Truth", "People's pixels in the mask", "Picture in the mask"], rows)


def _masked(folder: Path) -> Iterator[tuple[Image, Image]]:
    truth = np.load(folder / "masks.npz")["foreground"]
    heights = [blob.region[3] for mask in truth[::_MASK_STEP] for blob in find_blobs(mask)]
    segmenter = whole_frame_segmenter("mask")
    for frame in every_frame(folder / "video.mp4"):
        if frame.index % _MASK_STEP == 0:
            image = scaled_for(segmenter.traits, frame.picture, float(np.median(heights)))
            yield truth[frame.index], segmenter.segment(image)


def _shares(pairs: Iterable[tuple[Image, Image]]) -> list[str]:
    held = people = 0
    taken = []
    for truth, mask in pairs:
        inside = cv2.resize(mask, truth.shape[::-1]) > 127
        held, people = held + (inside & truth).sum(), people + truth.sum()
        taken.append(inside.mean())
    return [f"{held / people:.1%}", f"{np.mean(taken):.1%}"]


def _painted_truth(clip: Clip, size: tuple[int, int]) -> dict[int, Image]:
    return {k: _painted(people.boxes, size) for k, people in clip.truth.by_frame().items()}


def _painted(boxes: Boxes, size: tuple[int, int]) -> Image:
    mask = np.zeros(size[::-1], np.uint8)
    for box in boxes.round().astype(int).tolist():
        cv2.rectangle(mask, box, 255, cv2.FILLED)
    return mask
