"""Corrects the labels with what a teacher, YOLOX-nano, sees in each photograph."""

import json
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from passerby.experts.expert import Expert
from training.stills import Still, areas, corners, intersections, sizes

ENLARGEMENT = 1.3
LARGE_PX = 110  # A person of this size is kept though the teacher misses them, as it does in bed.
Opinions = dict[str, list[list[float]]]
"""For each photograph, rows of x, y, width, height and score."""


def ask_teacher(stills: list[Still], teacher: Expert, cache: Path) -> Opinions:
    """Returns the teacher's boxes. They are kept in `cache`, because asking takes minutes."""
    known: Opinions = json.loads(cache.read_text("utf-8")) if cache.exists() else {}
    for still in track([s for s in stills if s.name not in known], "Asking the teacher"):
        found = teacher.detect(cv2.resize(still.picture, None, fx=ENLARGEMENT, fy=ENLARGEMENT))
        known[still.name] = np.c_[found.boxes / ENLARGEMENT, found.scores].tolist()
    cache.write_text(json.dumps(known), "utf-8")
    return known


def correct_labels(stills: list[Still], opinions: Opinions) -> Counter[str]:
    """Moves doubtful labels to `ignore`, in place, and counts the edits.

    A small labelled person whom the teacher does not find is mostly a hand or a smudge, and
    learning those teaches false alarms. A box that the teacher is sure of, where nothing is
    labelled, is mostly a person whom the labels leave out.
    """
    edits: Counter[str] = Counter()
    for still in stills:
        table = np.array(opinions[still.name], np.float32).reshape(-1, 5)
        seen, scores = corners(table[:, :4]), table[:, 4]
        shared = intersections(still.people, seen)
        agrees = shared > 0.45 * (areas(still.people)[:, None] + areas(seen) - shared)
        unclear = ~agrees.any(axis=1) & (sizes(still.people) < LARGE_PX)
        labelled = intersections(seen, np.concatenate([still.people, still.ignore, still.others]))
        unlabelled = (scores > 0.4) & (labelled.max(axis=1, initial=0) < 0.3 * areas(seen))
        still.ignore = np.concatenate([still.ignore, still.people[unclear], seen[unlabelled]])
        still.people = still.people[~unclear]
        edits.update(unclear=int(unclear.sum()), unlabelled=int(unlabelled.sum()))
    return edits
