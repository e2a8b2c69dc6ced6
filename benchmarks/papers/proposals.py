"""Experiment 4: recall against windows and time, for personness, objectness and raster order."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.papers.clips import Clip
from benchmarks.papers.tables import table
from passerby.attention.personness import SHIPPED, Personness, Weights
from passerby.detections import Boxes, Floats, Image, as_boxes, iou
from passerby.evaluation.plots import panels
from passerby.experts.expert import Expert

Order = Callable[[Image], Boxes]

_SIZE = (640, 480)
_MOST = 1000
_COUNTS = (10, 50, 200, 1000)
_TIMES_MS = (10, 25, 100)
_FRAME_STEP = 2
_STRIDE = 0.25  # of a raster window; any coarser and people fall between windows


def _raster(shapes: Sequence[Sequence[int]]) -> Boxes:
    """Windows of personness's own shapes, row by row from the top left."""
    boxes = as_boxes([
        (x, y, width, height)
        for width, height in shapes
        for y in np.arange(0, _SIZE[1] - height + 1, _STRIDE * height)
        for x in np.arange(0, _SIZE[0] - width + 1, _STRIDE * width)
    ])  # fmt: skip
    return boxes[np.lexsort((boxes[:, 0], boxes[:, 1]))]


def _ranked(ranker: Personness, image: Image) -> Boxes:
    return ranker.propose(image, _MOST).boxes


def _samples(clips: Sequence[Clip]) -> list[tuple[Image, Boxes]]:
    samples = []
    for clip in clips:
        truth = clip.truth[clip.truth.scores != 0].by_frame()
        for frame in list(clip.sample())[::_FRAME_STEP]:
            scale = np.tile(np.divide(_SIZE, (frame.picture.width, frame.picture.height)), 2)
            samples.append((frame.picture.bgr(size=_SIZE), truth[frame.index].boxes * scale))
    return samples


def _median_ms(work: Callable[[Image], object], images: Sequence[Image]) -> float:
    times = []
    for image in images:
        start_s = time.process_time()
        work(image)
        times.append(time.process_time() - start_s)
    return 1000 * float(np.median(times))


def _windows_needed(order: Order, samples: Sequence[tuple[Image, Boxes]]) -> Floats:
    """For each person, the place of the first window with an IoU of 0.5."""
    fits = [iou(people, order(image)) >= 0.5 for image, people in samples]
    return np.concatenate([np.where(f.any(axis=1), f.argmax(axis=1) + 1, np.inf) for f in fits])


def recall(clips: Sequence[Clip], generic: Weights, detector: Expert, plot: Path) -> str:
    colour = _samples(clips)
    grey = [
        (cv2.cvtColor(cv2.cvtColor(i, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR), p)
        for i, p in colour
    ]
    raster = _raster(Weights.load(SHIPPED).shapes)
    personness = partial(_ranked, Personness())
    orders: dict[str, tuple[Order, list[tuple[Image, Boxes]]]] = {
        "Personness": (personness, colour),
        "Personness, grey video": (personness, grey),
        "Generic objectness": (partial(_ranked, Personness(generic)), colour),
        "Raster order": (lambda _: raster, colour),
    }
    window_px = round(1.5 * detector.traits.person_px)
    crops = [image[:window_px, : window_px // 2] for image, _ in colour]
    window_ms = _median_ms(detector.detect, crops)

    rows, counts = [], np.geomspace(1, len(raster), 80).round()
    with panels(plot, 2) as (by_count, by_time):
        for name, (order, samples) in orders.items():
            needed = _windows_needed(order, samples)
            order_ms = _median_ms(order, [image for image, _ in samples])
            affordable = ((ms - order_ms) / window_ms for ms in _TIMES_MS)
            recalls = (f"{(needed <= count).mean():.0%}" for count in (*_COUNTS, *affordable))
            rows.append([name, f"{order_ms:.1f}", f"{np.median(needed):,.0f}", *recalls])
            shown = counts if name == "Raster order" else counts[counts <= _MOST]
            reached = (needed <= shown[:, None]).mean(axis=1)
            by_count.plot(shown, reached, label=name)
            by_time.plot(order_ms + shown * window_ms, reached)
        by_count.set(xlabel="Windows", ylabel="Recall", xscale="log", ylim=(0, 1.02))
        by_time.set(xlabel="Time (ms)", ylabel="Recall", xscale="log", ylim=(0, 1.02))
        for axes in (by_count, by_time):
            axes.xaxis.set_major_formatter("{x:g}")
        by_count.legend(loc="upper left")
    header = [*(f"{count} windows" for count in _COUNTS), *(f"{ms} ms" for ms in _TIMES_MS)]
    cost = f"Times include the ordering, and {window_ms:.2f} ms of `builtin` for each window."
    return f"{table(['Order', 'ms to order', 'Windows for 50%', *header], rows)}\n\n{cost}"
