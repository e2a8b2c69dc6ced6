"""Calibrations and weights for a set of experts, and the file that holds them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from passerby.evaluation.accuracy import IGNORED, Curve, judge
from passerby.evaluation.text import write_text
from passerby.experts.expert import Calibration
from passerby.fusion.calibration import from_distribution, from_labels, learn_weights
from passerby.fusion.fuse import fuse
from passerby.fusion.sequence import Sightings

_MOST_BOXES = 50_000  # weights are searched on about so many, in evenly spread frames


@dataclass(frozen=True)
class Lesson:
    """What was learnt about each expert."""

    calibrations: dict[str, Calibration]
    weights: dict[str, float]
    """Empty where there was no truth, or only one expert, to learn them from."""

    @classmethod
    def learn(cls, found: Mapping[str, Sightings], truth: Sightings | None = None) -> Self:
        """From the experts' own scores on the same frames, and any truth of those frames."""
        if truth is None:
            return cls({name: from_distribution(boxes.scores) for name, boxes in found.items()}, {})
        calibrations = {}
        for name, boxes in found.items():
            verdicts = judge(boxes, truth)
            counted = verdicts != IGNORED
            calibrations[name] = from_labels(boxes.scores[counted], verdicts[counted].astype(float))
        votes = cls(calibrations, {}).votes(found)
        return cls(calibrations, _weights(votes, truth) if len(found) > 1 else {})

    def votes(self, found: Mapping[str, Sightings]) -> dict[str, Sightings]:
        return {
            name: replace(boxes, scores=self.calibrations[name](boxes.scores))
            for name, boxes in found.items()
        }

    def save(self, path: Path) -> None:
        """Writes the file that a detector's `calibration` names."""
        experts = {
            name: {"scores": calibration.scores, "votes": calibration.votes}
            | ({"weight": self.weights[name]} if name in self.weights else {})
            for name, calibration in self.calibrations.items()
        }
        write_text(path, json.dumps({"format": 1, "experts": experts}, indent=2) + "\n")


def _weights(votes: Mapping[str, Sightings], truth: Sightings) -> dict[str, float]:
    every = Sightings.concatenate(votes.values())
    frames = np.union1d(every.frames, truth.frames)[:: 1 + len(every) // _MOST_BOXES]
    votes = {name: boxes[np.isin(boxes.frames, frames)] for name, boxes in votes.items()}
    truth = truth[np.isin(truth.frames, frames)]
    people = int(np.count_nonzero(truth.scores))

    def auc(weights: Mapping[str, float]) -> float:
        fused = fuse(votes, weights=weights)
        return Curve.of(fused.scores, judge(fused, truth), people).auc

    return learn_weights(list(votes), auc)
