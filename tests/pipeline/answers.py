"""Plays experts' answers to a Fuser from a script, with no picture and no model."""

from dataclasses import replace

import numpy as np

from passerby.config.topology import Topology
from passerby.detections import Detections, as_boxes
from passerby.messages.looks import Answer, Batch, Crop, FrameInfo, Question, View
from passerby.messages.records import FEATURES, Patch
from passerby.pipeline.fuser import Fuser

SIZE = (640, 480)
WHOLE = Crop((0, 0, *SIZE), 100)
STEP_S = 0.2
CELL_PX = 4


def stamp(pts_s, changes=(), still=False, shapes=()):
    """`shapes` are the boxes that stand out from the empty scene, or None in a new light."""
    mask = np.zeros((SIZE[1] // CELL_PX, SIZE[0] // CELL_PX), bool)
    for x, y, width, height in (as_boxes(shapes or ()) / CELL_PX).round().astype(int).tolist():
        mask[y : y + height, max(x, 0) : x + width] = True
    packed = np.packbits(mask, axis=1) if len(changes) and shapes is not None else None
    when = round(pts_s / STEP_S), pts_s, 1e9 + pts_s
    return FrameInfo(*when, SIZE, still, as_boxes(changes), 1.0, shapes=packed)


def view(pts_s, people=(), crops=(WHOLE,), patches=()):
    """Each person is a box, a score, and optionally the grey level of their clothes."""
    found = Detections.of([p[0] for p in people], [p[1] for p in people])
    greys = np.array([p[2] if len(p) > 2 else 100 for p in people], np.float32)
    return View(pts_s, tuple(crops), found, np.repeat(greys[:, None], 12, axis=1), patches)


def verifier_says(vote, looks=0):
    """Things with different `looks` have nothing in common."""

    def answer(doubt):
        appearance = np.eye(8, FEATURES, dtype=np.float16)[[looks]]
        return replace(view(doubt.pts_s, [(doubt.box, vote)]), appearances=appearance)

    return answer


def segmentation_says(confidence):
    patch = Patch(WHOLE.region, np.full((12, 16), round(255 * confidence), np.uint8))
    return lambda doubt: view(doubt.pts_s, patches=(patch,))


def person_at(x, height=100):
    return (x, 300 - height, 0.4 * height, height)


class Script:
    def __init__(self, always=("a",), doubt=(), use="none", weights=None, masks=None, **fusion):
        detectors = {name: {"model": "builtin"} for name in always}
        detectors |= {name: {"model": "builtin", "when": "doubt"} for name in doubt}
        topology = {"detectors": detectors, "segmentation": {"use": use}, "fusion": fusion}
        self.fuser = Fuser(
            "door",
            Topology(cameras={"door": {"source": "sim://empty", "masks": masks or {}}}, **topology),
        )
        self.layers = False
        self.weights = weights or {}
        self.pts_s = -STEP_S
        self.opinions = {}
        """For each doubt pool, what makes its view of a doubt. They then answer at once."""
        self.asked = []

    def frame(self, moving=None, unfound=(), relit=False, **answers):
        """One frame. Each expert gives people, or None for no answer; none is a still frame.

        All that is found stands out from the empty scene, and so do the boxes in `unfound`. Unless
        `moving` says otherwise, all of it is moving.
        """
        self.pts_s = pts_s = round(self.pts_s + STEP_S, 6)
        shapes = [p[0] for people in answers.values() if isinstance(people, list) for p in people]
        shapes += unfound
        moving = [WHOLE.region] if relit else shapes if moving is None else moving
        stamps = (stamp(pts_s, moving, not answers, None if relit else shapes),)
        questions = tuple(Question(pool, frames=(pts_s,)) for pool in answers)
        self.fuser.expect(Batch(stamps, questions, self.weights, layers=self.layers), 0)
        for question, people in zip(questions, answers.values(), strict=True):
            seen = people(pts_s) if callable(people) else people is not None and view(pts_s, people)
            self.fuser.add(question, Answer((seen,), 0.01) if seen else None)
        (record,) = self.fuser.release(0)
        if self.opinions:
            self._answer_doubts()
        return record

    def _answer_doubts(self):
        for doubt in self.fuser.steering().doubts:
            self.asked.append(doubt)
            seen = self.opinions[doubt.pool](doubt)
            self.fuser.add(Question(doubt.pool, doubts=(doubt,)), Answer((seen,), 0.1))

    def walk(self, xs, score=0.9):
        return [self.frame(a=[(person_at(x), score)]) for x in xs]


def counts(records):
    return [len(record.above(0.5).people) for record in records]


def tracks(records, min_score=0.5):
    return {person.track for record in records for person in record.above(min_score).people}
