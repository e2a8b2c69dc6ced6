"""A replica's job: run a model on a look's mosaics, and put what it finds back in the frames."""

import math
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import cv2
import numpy as np

from passerby.config.catalogue import VERIFIER
from passerby.config.detectors import Detector, Pool, Segmentation
from passerby.detections import Detections, Floats, Image, areas, as_boxes, centres, intersections
from passerby.experts.expert import BatchingExpert, Expert
from passerby.experts.loading import load_expert
from passerby.experts.verifier import Verifier
from passerby.messages.looks import Answer, Look, Mosaic, Tile, View
from passerby.messages.records import Patch
from passerby.messages.traits import Traits
from passerby.segmentation.segmenter import Segmenter

MIN_VOTE = 0.04
EDGE_PX = 1.5  # in the mosaic: a box this near a crop's edge may go on beyond it
CUT_PENALTY = 0.6  # a cut person's box is the wrong shape, so it must lose to a whole one
SAME_IOU = 0.5
PIECE_SHARE = 0.7  # a box this far inside a better one from another crop is a piece of it
BANDS = 4


class Replica(ABC):
    traits: Traits

    def answer(self, look: Look) -> Answer:
        return self.answer_all([look])[0]

    def answer_all(self, looks: Sequence[Look]) -> list[Answer]:
        """Answers each look as if it had come alone. They share the time by their pixels."""
        started_s = time.perf_counter()
        views = iter(self._views_of_all([look for look in looks if look.mosaics]))
        pixels = [sum(math.prod(m.image.shape[:2]) for m in look.mosaics) for look in looks]
        pixel_s = (time.perf_counter() - started_s) / max(sum(pixels), 1)
        return [
            Answer(next(views) if look.mosaics else (), own * pixel_s, own)
            for look, own in zip(looks, pixels, strict=True)
        ]

    @abstractmethod
    def _views_of_all(self, looks: Sequence[Look]) -> list[tuple[View, ...]]: ...


def load_replica(pool: Pool) -> Replica:
    cv2.setNumThreads(pool.threads)
    if isinstance(pool, Segmentation):
        return Segmenting(Segmenter(pool))
    assert isinstance(pool, Detector)
    if pool.model == VERIFIER:
        return Verifying(Verifier(pool))
    return Detecting(load_expert(pool))


class Detecting(Replica):
    def __init__(self, expert: Expert) -> None:
        self._expert = expert
        self.traits = expert.traits
        self._detect_all = (
            expert.detect_all if isinstance(expert, BatchingExpert) else self._detect_each
        )

    def _detect_each(self, images: Sequence[Image]) -> list[Detections]:
        return [self._expert.detect(image) for image in images]

    def _views_of_all(self, looks: Sequence[Look]) -> list[tuple[View, ...]]:
        raw = iter(self._detect_all([mosaic.image for look in looks for mosaic in look.mosaics]))
        return [self._views(look, list(islice(raw, len(look.mosaics)))) for look in looks]

    def _views(self, look: Look, raw: Sequence[Detections]) -> tuple[View, ...]:
        tiles = [tile for mosaic in look.mosaics for tile in mosaic.tiles]
        found, colours, homes, first = [], [], [], 0
        for mosaic, own in zip(look.mosaics, raw, strict=True):
            people, colour, home = self._place(mosaic, own)
            found.append(people)
            colours.append(colour)
            homes.append(home + first)
            first += len(mosaic.tiles)
        everyone = Detections.concatenate(found)
        colour, home = np.concatenate(colours), np.concatenate(homes)
        when = np.array([tile.pts_s for tile in tiles])[home]
        views = []
        for pts_s in sorted({tile.pts_s for tile in tiles}):
            here = np.flatnonzero(when == pts_s)
            here = here[_distinct(everyone[here], home[here])]
            crops = tuple(tile.crop for tile in tiles if tile.pts_s == pts_s)
            upright_only = self.traits.upright_only
            views.append(
                View(pts_s, crops, everyone[here], colour[here], upright_only=upright_only)
            )
        return tuple(views)

    def _place(self, mosaic: Mosaic, raw: Detections) -> tuple[Detections, Floats, np.ndarray]:
        """Returns the people in a mosaic in their frames' pixels, their colours, and their
        tiles."""
        found = Detections(raw.boxes, self.traits.calibration(raw.scores))
        places = as_boxes([tile.place for tile in mosaic.tiles])
        middle = centres(found.boxes)[:, None]
        within = np.all(
            (middle >= places[:, :2]) & (middle < places[:, :2] + places[:, 2:]), axis=2
        )
        kept = (
            within.any(axis=1) & (found.scores >= MIN_VOTE) & (found.boxes[:, 2:] >= 2).all(axis=1)
        )
        found, home = found[kept], within[kept].argmax(axis=1)
        place = places[home]
        near = np.maximum(found.boxes[:, :2] - place[:, :2], 0)
        far = np.minimum(found.boxes[:, :2] + found.boxes[:, 2:] - place[:, :2], place[:, 2:])
        at_edge = np.hstack([near, place[:, 2:] - far]) < EDGE_PX
        cut = (at_edge & np.array([tile.inner for tile in mosaic.tiles])[home]).any(axis=1)
        region = as_boxes([tile.crop.region for tile in mosaic.tiles])[home]
        scale = region[:, 2:] / place[:, 2:]
        boxes = np.hstack([region[:, :2] + near * scale, (far - near) * scale])
        colours = _colours(mosaic.image, np.hstack([near + place[:, :2], far - near]))
        return Detections.of(boxes, found.scores * np.where(cut, CUT_PENALTY, 1)), colours, home


def _distinct(found: Detections, tiles: np.ndarray) -> np.ndarray:
    """Returns the positions of the boxes that no better box from another, overlapping, crop
    repeats."""
    order = np.argsort(-found.scores, kind="stable")
    boxes, tiles = found.boxes[order], tiles[order]
    shared, area = intersections(boxes, boxes), areas(boxes)
    same = shared > SAME_IOU * (area[:, None] + area - shared)
    repeats = np.triu((same | (shared > PIECE_SHARE * area)) & (tiles[:, None] != tiles), 1)
    kept = np.ones(len(order), bool)
    for better in np.flatnonzero(repeats.any(axis=1)):
        if kept[better]:
            kept &= ~repeats[better]
    return order[kept]


def _colours(image: Image, boxes: Floats) -> Floats:
    """Returns the mean colours down the middle of each box, which help to tell people apart."""
    if image.ndim < 3:
        return np.full((len(boxes), BANDS * 3), np.nan, np.float32)
    across, down = np.linspace(0.3, 0.7, 4), np.linspace(0.16, 0.84, BANDS * 4)
    columns = (boxes[:, :1] + boxes[:, 2:3] * across).astype(np.intp)
    rows = (boxes[:, 1:2] + boxes[:, 3:] * down).astype(np.intp)
    samples = image[rows[:, :, None], columns[:, None, :]].reshape(len(boxes), BANDS, 16, 3)
    means: Floats = samples.mean(axis=2, dtype=np.float32).reshape(len(boxes), BANDS * 3)
    return means


class Verifying(Replica):
    def __init__(self, verifier: Verifier) -> None:
        self._verifier = verifier
        self.traits = verifier.traits

    def _views_of_all(self, looks: Sequence[Look]) -> list[tuple[View, ...]]:
        return [self._views(look) for look in looks]

    def _views(self, look: Look) -> tuple[View, ...]:
        by_frame = defaultdict(list)
        for doubt, mosaic in zip(look.question.doubts, look.mosaics, strict=True):
            (tile,) = mosaic.tiles
            left, top, width, height = tile.crop.region
            across, down = tile.place[2] / width, tile.place[3] / height
            x, y, wide, tall = doubt.box
            box = ((x - left) * across, (y - top) * down, wide * across, tall * down)
            chance, appearance = self._verifier.judge(mosaic.image, box)
            by_frame[doubt.pts_s].append((tile.crop, doubt.box, chance, appearance))
        views = []
        for pts_s, judged in by_frame.items():
            crops, boxes, chances, appearances = zip(*judged, strict=True)
            found = Detections.of(boxes, chances)
            colours = np.full((len(found), BANDS * 3), np.nan, np.float32)
            views.append(View(pts_s, crops, found, colours, (), np.array(appearances, np.float16)))
        return tuple(views)


class Segmenting(Replica):
    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        self.traits = segmenter.traits

    def _views_of_all(self, looks: Sequence[Look]) -> list[tuple[View, ...]]:
        return [self._views(look) for look in looks]

    def _views(self, look: Look) -> tuple[View, ...]:
        by_frame: dict[float, list[tuple[Tile, Patch]]] = defaultdict(list)
        for mosaic in look.mosaics:
            confidence = self._segmenter.segment(mosaic.image)
            down, across = np.divide(confidence.shape, mosaic.image.shape[:2])
            for tile in mosaic.tiles:
                x, y, width, height = tile.place
                left, top = int(x * across), int(y * down)
                right = max(left + 1, round((x + width) * across))
                bottom = max(top + 1, round((y + height) * down))
                patch = Patch(tile.crop.region, confidence[top:bottom, left:right])
                by_frame[tile.pts_s].append((tile, patch))
        nobody, no_colours = Detections.of(), np.empty((0, BANDS * 3), np.float32)
        return tuple(
            View(
                pts_s, tuple(t.crop for t, _ in seen), nobody, no_colours, tuple(p for _, p in seen)
            )
            for pts_s, seen in by_frame.items()
        )
