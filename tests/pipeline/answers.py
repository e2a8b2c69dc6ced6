"""Plays experts' answers to a Fuser from a script, with no picture and no model."""

import numpy as np

from passerby.detections import Detections, as_boxes
from passerby.messages import Answer, Batch, Crop, Question, Stamp, View
from passerby.pipeline.fuser import Fuser
from passerby.topology import Topology

SIZE = (640, 480)
WHOLE = Crop((0, 0, *SIZE), 100)
STEP_S = 0.2


def stamp(pts_s, changes=(), still=False):
    return Stamp(round(pts_s / STEP_S), pts_s, 1e9 + pts_s, SIZE, still, as_boxes(changes), 1.0)


def view(pts_s, people=(), crops=(WHOLE,), patches=()):
    """Each person is a box, a score, and optionally the grey level of their clothes."""
    found = Detections.of([p[0] for p in people], [p[1] for p in people])
    greys = np.array([p[2] if len(p) > 2 else 100 for p in people], np.float32)
    return View(pts_s, tuple(crops), found, np.repeat(greys[:, None], 12, axis=1), patches)


def person_at(x, height=100):
    return (x, 300 - height, 0.4 * height, height)


class Script:
    def __init__(self, always=("a",), doubt=(), use="none", weights=None, **fusion):
        detectors = {name: {"model": "builtin"} for name in always}
        detectors |= {name: {"model": "builtin", "when": "doubt"} for name in doubt}
        topology = {"detectors": detectors, "segmentation": {"use": use}, "fusion": fusion}
        self.fuser = Fuser(
            "door", Topology(cameras={"door": {"source": "sim://empty"}}, **topology)
        )
        self.weights = weights or {}
        self.pts_s = -STEP_S

    def frame(self, moving=None, **answers):
        """One frame. Each expert gives people, or None for no answer; none is a still frame.

        Unless `moving` says otherwise, all that is found is moving.
        """
        self.pts_s = pts_s = round(self.pts_s + STEP_S, 6)
        if moving is None:
            moving = [
                p[0] for people in answers.values() if isinstance(people, list) for p in people
            ]
        questions = tuple(Question(pool, frames=(pts_s,)) for pool in answers)
        self.fuser.expect(Batch((stamp(pts_s, moving, not answers),), questions, self.weights), 0)
        for question, people in zip(questions, answers.values(), strict=True):
            seen = people(pts_s) if callable(people) else people is not None and view(pts_s, people)
            self.fuser.add(question, Answer((seen,), 0.01) if seen else None)
        (record,) = self.fuser.release(0)
        return record

    def walk(self, xs, score=0.9):
        return [self.frame(a=[(person_at(x), score)]) for x in xs]


def tracks(records, min_score=0.5):
    return {person.track for record in records for person in record.above(min_score).people}
