"""Corrects the labels with what YOLOX-nano and DETR see in each photograph."""

import json
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from passerby.experts.expert import Expert
from training.stills import Corners, Still, areas, corners, intersections

ENLARGEMENTS = {"yolox": 1.5, "detr": 1.0}
Opinions = dict[str, list[list[float]]]
"""For each teacher, rows of x, y, width, height and score."""


def ask_teachers(
    stills: list[Still], teachers: dict[str, Expert], cache: Path
) -> dict[str, Opinions]:
    """Each photograph's opinions. They are kept in `cache`, because DETR takes minutes."""
    lines = cache.read_text("utf-8").splitlines() if cache.exists() else []
    known = {opinions.pop("image"): opinions for opinions in map(json.loads, lines)}
    with cache.open("a", encoding="utf-8") as file:
        for still in track([s for s in stills if s.name not in known], "Asking the teachers"):
            known[still.name] = {}
            for name, scale in ENLARGEMENTS.items():
                found = teachers[name].detect(cv2.resize(still.picture, None, fx=scale, fy=scale))
                known[still.name][name] = np.c_[found.boxes / scale, found.scores].tolist()
            print(json.dumps({"image": still.name, **known[still.name]}), file=file, flush=True)
    return known


def _split(rows: list[list[float]]) -> tuple[Corners, np.ndarray]:
    table = np.array(rows, np.float32).reshape(-1, 5)
    return corners(table[:, :4]), table[:, 4]


def _support(boxes: Corners, rows: list[list[float]]) -> np.ndarray:
    """A teacher's best score for each box."""
    seen, scores = _split(rows)
    shared = intersections(boxes, seen)
    agrees = shared > 0.45 * (areas(boxes)[:, None] + areas(seen) - shared)
    return np.asarray((agrees * scores).max(axis=1, initial=0))


def correct_labels(stills: list[Still], opinions: dict[str, Opinions]) -> Counter[str]:
    """Edits the stills in place, and counts the edits.

    A labelled person whom neither teacher finds is mostly a hand or a smudge, and learning those
    teaches false alarms: they are set aside. An unlabelled person whom DETR is sure of is set
    aside too, or added if YOLOX agrees.
    """
    edits: Counter[str] = Counter()
    for still in stills:
        yolox, detr = opinions[still.name]["yolox"], opinions[still.name]["detr"]
        unclear = (_support(still.people, yolox) < 0.1) & (_support(still.people, detr) < 0.9)
        seen, scores = _split(detr)
        labelled = intersections(seen, np.concatenate([still.people, still.ignore]))
        new = (scores > 0.8) & (labelled.max(axis=1, initial=0) < 0.3 * areas(seen))
        agreed = new & (scores > 0.95) & (_support(seen, yolox) > 0.5)
        still.ignore = np.concatenate([still.ignore, still.people[unclear], seen[new & ~agreed]])
        still.people = np.concatenate([still.people[~unclear], seen[agreed]])
        edits.update(
            unclear=int(unclear.sum()), added=int(agreed.sum()), doubtful=int((new & ~agreed).sum())
        )
    return edits
