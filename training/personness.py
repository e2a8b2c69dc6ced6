"""Trains personness's two linear SVMs, only on people whom the built-in detector finds.

python -m training.personness STILLS
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.svm import LinearSVC

from passerby.attention.personness import SHIPPED, Weights, peaks
from passerby.attention.personness_windows import CELLS, PERSON_SHAPES, Shapes, Windows
from passerby.config.detectors import Detector
from passerby.detections import Boxes, Floats, Image, as_boxes, iou
from passerby.experts.expert import Expert
from passerby.experts.loading import load_expert
from training.stills import Still, read_stills

FEWEST_POSITIVES = 50  # a quantised shape with no more than these is dropped, as in the paper
FOUND_VOTE = 0.5
TALLNESS = 2  # least height over width: the whole of a standing or walking person
HEIGHTS_PX = (40, 240)  # of people in a scene; photographs show them nearer than cameras do
SCENE_PX = (640, 480)
NEGATIVES = 80  # random windows from each scene
CANDIDATES = 40  # of each shape in each scene, for the second stage
POSITIVE_WEIGHT = 30  # in the second stage, where positives are rare


@dataclass(frozen=True)
class Example:
    picture: Image
    wanted: Boxes
    others: Boxes
    """Neither wanted nor background."""

    def scaled(self, scale: float) -> "Example":
        shrinking = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        picture = cv2.resize(self.picture, None, fx=scale, fy=scale, interpolation=shrinking)
        return Example(picture, self.wanted * scale, self.others * scale)

    def overlaps(self, boxes: Boxes) -> tuple[Floats, Floats]:
        """Each box's best IoU with what is wanted, and with anything labelled."""
        wanted, other = (iou(boxes, b).max(axis=1, initial=0) for b in (self.wanted, self.others))
        return wanted, np.maximum(wanted, other)


def finds(expert: Expert, picture: Image, person: Floats) -> bool:
    """Whether the expert finds a person in a crop scaled to them, as a camera would send it."""
    x, y, width, height = person.tolist()
    scale = expert.traits.person_px / height
    left, top = max(round(x - height / 3), 0), max(round(y - height / 4), 0)
    crop = picture[top : round(y + 1.25 * height), left : round(x + width + height / 3)]
    found = expert.detect(cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    sure = found.boxes[expert.traits.calibration(found.scores) >= FOUND_VOTE]
    return bool((iou(sure, as_boxes((person - [left, top, 0, 0]) * scale)) >= 0.5).any())


def people_found(stills: Sequence[Still], expert: Expert) -> Iterator[Example]:
    """The photographs in which the expert finds somebody upright."""
    for still in stills:
        people, ignore = (
            as_boxes(np.hstack([c[:, :2], c[:, 2:] - c[:, :2]]))
            for c in (still.people, still.ignore)
        )
        found = (people[:, 3] >= 32) & (people[:, 3] >= TALLNESS * people[:, 2])
        found[found] = [finds(expert, still.picture, person) for person in people[found]]
        if found.any():
            yield Example(still.picture, people[found], np.vstack([people[~found], ignore]))


def train(examples: Sequence[Example], shapes: Shapes, *, skin: bool = True) -> Weights:
    """Both stages. Without `skin`, and on objects of all kinds, this is BING's objectness."""
    random = np.random.default_rng(0)
    examples = list(_scenes(examples, random))
    filter_, skin_weights, typical_skin = _first_stage(examples, shapes, skin, random)
    kept, lines = _second_stage(examples, shapes, filter_, skin_weights, typical_skin)
    parts = (filter_.reshape(CELLS, CELLS), skin_weights, typical_skin, *lines.T)
    return Weights(
        [list(shapes[k]) for k in kept], *(p.astype(float).round(7).tolist() for p in parts)
    )


def _scenes(examples: Sequence[Example], random: np.random.Generator) -> Iterator[Example]:
    """Photographs side by side, scaled so that people are as small as cameras show them."""
    width, height = SCENE_PX
    x = y = bottom = 0
    placed: list[tuple[Example, int, int]] = []
    for example in examples:
        person_px = np.exp(random.uniform(*np.log(HEIGHTS_PX)))
        rows, columns = example.picture.shape[:2]
        scale = min(person_px / np.median(example.wanted[:, 3]), height / rows, width / columns)
        part = example.scaled(float(scale))
        rows, columns = part.picture.shape[:2]
        if x + columns > width:
            x, y = 0, bottom
        if y + rows > height:
            yield _scene(placed)
            placed, x, y, bottom = [], 0, 0, 0
        placed.append((part, x, y))
        x, bottom = x + columns, max(bottom, y + rows)
    yield _scene(placed)


def _scene(placed: Sequence[tuple[Example, int, int]]) -> Example:
    picture = np.full((*SCENE_PX[::-1], 3), 114, np.uint8)
    for part, x, y in placed:
        picture[y : y + part.picture.shape[0], x : x + part.picture.shape[1]] = part.picture
    wanted = np.vstack([part.wanted + np.array([x, y, 0, 0]) for part, x, y in placed])
    others = np.vstack([part.others + np.array([x, y, 0, 0]) for part, x, y in placed])
    return Example(picture, as_boxes(wanted), as_boxes(others))


def _features(windows: Windows, cells: np.ndarray, skin: bool) -> Floats:
    """64 normed gradients and four skin values, each between 0 and 1."""
    rows, columns = np.divmod(cells, windows.gradients.shape[1])
    gradients = sliding_window_view(windows.gradients, (CELLS, CELLS))[rows, columns]
    points = windows.skin(windows.boxes(cells)) if skin else None
    points = np.zeros((len(cells), 4)) if points is None else points
    return np.hstack([gradients.reshape(-1, CELLS * CELLS), points])


def _first_stage(
    examples: Sequence[Example], shapes: Shapes, skin: bool, random: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """The 8×8 filter, the weights of the skin points, and their mean on people."""
    positives, negatives = [], []
    for example in examples:
        windows = Windows(example.picture, shapes)
        cells = np.flatnonzero(windows.layout.shape_at >= 0)
        fit = iou(example.wanted, windows.boxes(cells))
        positives.append(
            _features(windows, cells[fit.argmax(axis=1)][fit.max(axis=1) >= 0.6], skin)
        )
        cells = random.choice(cells, NEGATIVES)
        clear = example.overlaps(windows.boxes(cells))[1] < 0.4
        negatives.append(_features(windows, cells[clear], skin))
    rows = np.vstack(positives + negatives)
    labels = np.arange(len(rows)) < sum(map(len, positives))
    svm = LinearSVC(class_weight="balanced", dual=False).fit(rows, labels)
    learnt, points = svm.coef_[0, :-4].reshape(CELLS, CELLS), svm.coef_[0, -4:]
    filter_ = (learnt + learnt[:, ::-1]) / 2  # people face either way
    return filter_.astype(np.float32), points, rows[labels, -4:].mean(axis=0)


def _second_stage(
    examples: Sequence[Example], shapes: Shapes, filter_: Floats, skin: Floats, typical: Floats
) -> tuple[list[int], Floats]:
    """The shapes with enough positives, and each one's coefficient and bias."""
    columns = []
    for example in examples:
        windows = Windows(example.picture, shapes)
        cells, scores = peaks(windows, filter_)
        order = np.lexsort((-scores, windows.shapes(cells)))
        shape = windows.shapes(cells[order])
        ahead = order[np.arange(len(order)) - np.searchsorted(shape, shape) < CANDIDATES]
        boxes = windows.boxes(cells[ahead])
        points = windows.skin(boxes)
        scores = scores[ahead] + (typical if points is None else points) @ skin
        wanted, anything = example.overlaps(boxes)
        usable = (wanted >= 0.5) | (anything < 0.5)
        columns.append(np.stack([windows.shapes(cells[ahead]), scores, wanted >= 0.5])[:, usable])
    shape, scores, hits = np.hstack(columns)
    kept = [k for k in range(len(shapes)) if hits[shape == k].sum() > FEWEST_POSITIVES]
    lines = []
    for k in kept:
        svm = LinearSVC(class_weight={0: 1, 1: POSITIVE_WEIGHT}, dual=False, intercept_scaling=10)
        svm.fit(scores[shape == k, None], hits[shape == k])
        lines.append((svm.coef_[0, 0], svm.intercept_[0]))
    return kept, np.array(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stills", type=Path, help="a folder with labels.jsonl")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    expert = load_expert(Detector(model="builtin"))
    examples = list(people_found(read_stills(arguments.stills, held_out=False), expert))
    weights = train(examples, PERSON_SHAPES)
    weights.save(arguments.out)
    people = sum(len(example.wanted) for example in examples)
    print(f"{people} people in {len(examples)} photographs; {len(weights.shapes)} shapes kept")


if __name__ == "__main__":
    main()
