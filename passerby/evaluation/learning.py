"""Calibrations and weights for a set of experts, and the file that holds them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from passerby.detections import paired_iou
from passerby.errors import InputError
from passerby.evaluation.accuracy import IGNORED, Curve, judge
from passerby.evaluation.text import write_text
from passerby.fusion.box_table import BoxTable
from passerby.fusion.calibration import from_distribution, from_labels, learn_weights
from passerby.fusion.mhsc import Groups, group
from passerby.messages.traits import Calibration

_STRICT_IOU = 0.7
_SURE = 0.5
"""The score from which a box is more likely a person than not."""
FEWEST_BOXES = 20
"""Fewer say nothing about the scale of an expert's scores."""


@dataclass(frozen=True)
class Lesson:
    """What was learnt about each expert."""

    calibrations: dict[str, Calibration]
    weights: dict[str, float]
    """Empty where there was no truth, or only one expert, to learn them from."""

    @classmethod
    def learn(cls, found: Mapping[str, BoxTable], truth: BoxTable | None = None) -> Self:
        """Learns from the experts' own scores on the same frames, and any truth of those frames."""
        if truth is None:
            return cls({name: from_distribution(boxes.scores) for name, boxes in found.items()}, {})
        calibrations = {}
        for name, boxes in found.items():
            verdicts = judge(boxes, truth)
            counted = verdicts != IGNORED
            calibrations[name] = from_labels(boxes.scores[counted], verdicts[counted].astype(float))
        votes = cls(calibrations, {}).votes(found)
        return cls(calibrations, _weights(votes, truth) if len(found) > 1 else {})

    @classmethod
    def guess(cls, found: Mapping[str, BoxTable]) -> Self:
        """Returns votes that stand for the chance of a person, where there is no truth.

        An expert keeps its scores if they can be chances. Otherwise a score's vote is how often
        most of the other experts found the same person, or its rank if they found nothing.
        """
        calibrations = dict.fromkeys(found, Calibration())
        if others := _off_scale(found):
            ranks = cls.learn(found)
            groups = group(
                {name: votes for name, votes in ranks.votes(found).items() if len(votes)}
            )
            for name in others:
                calibrations[name] = _by_agreement(name, ranks.calibrations[name], groups)
        return cls(calibrations, {})

    @classmethod
    def load(cls, path: Path, experts: Sequence[str]) -> Self:
        """Returns what a saved lesson says about `experts`."""
        from passerby.experts.calibration_file import read_calibrations  # brings in pydantic

        saved = read_calibrations(path)
        if absent := [name for name in experts if name not in saved]:
            raise InputError(
                f"{path} calibrates {', '.join(saved) or 'nothing'}, but not {', '.join(absent)}. "
                "Name each file after its expert, or run `passerby calibrate` on these files."
            )
        weights = {name: weight for name in experts if (weight := saved[name].weight)}
        return cls({name: saved[name].calibration for name in experts}, weights)

    def votes(self, found: Mapping[str, BoxTable]) -> dict[str, BoxTable]:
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


def _off_scale(found: Mapping[str, BoxTable]) -> list[str]:
    """Returns the experts whose scores leave 0 to 1, or are never sure where another's are."""
    scores = {name: boxes.scores for name, boxes in found.items() if len(boxes)}
    within = {name: own for name, own in scores.items() if own.min() >= 0 and own.max() <= 1}
    has_people = any(np.count_nonzero(own >= _SURE) >= FEWEST_BOXES for own in within.values())
    return [
        name
        for name, own in scores.items()
        if name not in within or (has_people and own.max() < _SURE)
    ]


def _by_agreement(expert: str, ranks: Calibration, groups: Groups) -> Calibration:
    """Learns from the other experts in place of truth. The groups' votes are ranks."""
    if len(groups.experts) == 1:
        return ranks
    column = groups.experts.index(expert)
    own = groups.votes[~np.isnan(groups.votes[:, column])]
    agreeing = ~np.isnan(np.delete(own, column, axis=1))
    chances = from_labels(own[:, column], (agreeing.mean(axis=1) >= 0.5).astype(float))
    return Calibration(ranks.scores, tuple(chances(np.array(ranks.votes)).tolist()))


def _weights(votes: Mapping[str, BoxTable], truth: BoxTable) -> dict[str, float]:
    groups = group(votes, dict.fromkeys(votes, 1.0))
    table = np.nan_to_num(groups.votes)
    verdicts = judge(BoxTable.of(groups.frames, groups.boxes, table.sum(axis=1)), truth)
    counted = verdicts != IGNORED
    skills = np.array([_skill(votes[expert], truth) for expert in groups.experts])
    weights = learn_weights(table[counted], verdicts[counted].astype(float), skills)
    return dict(zip(groups.experts, weights.tolist(), strict=True))


def _skill(found: BoxTable, truth: BoxTable) -> float:
    """Averages AUC-PR by MHSC and by a strict IoU, since a weight moves the group's box too."""
    people = int(np.count_nonzero(truth.scores))
    strict = judge(found, truth, lambda a, b: paired_iou(a, b) >= _STRICT_IOU)
    return sum(Curve.of(found.scores, v, people).auc for v in (judge(found, truth), strict)) / 2
