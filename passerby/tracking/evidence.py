"""The detections along one track, and the scores that they add up to."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from passerby.detections import Box, Floats
from passerby.tracking.smoothing import Fix, smoothed
from passerby.tracking.tuning import Tuning

KEPT = 12  # detections, which is more than a batch holds
LONG_GAP_S = 1.0  # across which only the detections at its two ends say where someone was


@dataclass(eq=False)
class Detection:
    """One detection on a track. A verdict that comes later adds to it, and scores it again."""

    at_s: float
    pts_s: float
    box: Box
    colour: Floats
    own_score: float
    """What the experts that saw its frame made of it."""
    votes: dict[str, float] = field(default_factory=dict)
    says: dict[str, float] = field(default_factory=dict)
    """The share of its pool's weight that a vote has, where it was cast in another frame."""
    segmentation: float | None = None
    clear: bool = True
    """No known person stands in front of it or behind it."""
    odds: float = 1.0
    """What the scene adds: the usual height, and other tracks."""
    caution: float = 1.0
    """The odds against something new or motionless, which stand in for a second opinion."""
    vouched: float = 0.0
    """How far a second opinion has done away with that caution, from 0 to 1."""
    gain: float = 1.0
    """Its say in the running mean."""
    mean_before: float = 0.0
    voted: float | None = None
    fused: float = 0.0
    score: float = 0.0


class Evidence:
    def __init__(self, tuning: Tuning) -> None:
        self.detections: deque[Detection] = deque(maxlen=KEPT)
        self.count = 0
        self._tuning = tuning
        self._mean = 0.0

    @property
    def last(self) -> Detection:
        return self.detections[-1]

    def add(self, detection: Detection) -> None:
        """Takes in a detection, which `weigh` must then score."""
        detection.mean_before = self._mean
        self.detections.append(detection)
        self.count += 1

    def discount(self) -> None:
        self._mean *= self._tuning.flicker

    def weigh(self, fused: Sequence[float], checks: Sequence[float], *, remember: bool) -> None:
        """Scores the latest detections, given the rule's result for each.

        `checks` are the segmentation confidences in `fused`. They are no probabilities, so they
        are kept out of the odds.
        """
        latest, share = list(self.detections)[-len(fused) :], self._tuning.present_share
        votes = [min(score / check, 1) for score, check in zip(fused, checks, strict=True)]
        mean = latest[0].mean_before
        if latest[0].voted is not None:  # A verdict bears on the earlier frames as well.
            mean = min(max(mean + votes[0] - latest[0].voted, 0), 1)
        for each, voted, check in zip(latest, votes, checks, strict=True):
            each.mean_before, each.voted, each.fused = mean, voted, voted * check
            mean += each.gain * (voted - mean)
            blend = share * voted + (1 - share) * mean
            odds = each.odds * each.caution ** (1 - each.vouched)
            each.score = check * (with_odds(blend, odds) if remember else voted)
        self._mean = mean

    def in_hindsight(self, at_s: float, *, lost: bool) -> tuple[Box, float] | None:
        """Returns the box and the score at a moment between detections, or None outside them."""
        kept = self.detections
        if not kept[0].at_s <= at_s <= kept[-1].at_s:
            return None
        after = next(n for n, each in enumerate(kept) if each.at_s >= at_s)
        around = [kept[n].score for n in range(max(after - 1, 0), min(after + 2, len(kept)))]
        score = sum(around) / len(around)
        if after == 0 and self.count <= KEPT:  # A first sighting is what the next made of it.
            score = around[-1] * (self._tuning.flicker if lost and len(kept) == 1 else 1)
        fixes = [Fix(each.at_s, each.box, 0.01 + each.fused**2) for each in kept]
        if kept[after].at_s > at_s and kept[after].at_s - kept[after - 1].at_s > LONG_GAP_S:
            fixes = fixes[after - 1 : after + 1]
        return smoothed(fixes, at_s), score


def with_odds(score: float, odds: float) -> float:
    """Returns a probability after evidence with that likelihood ratio, by Bayes' rule."""
    return score * odds / max(1 - score + score * odds, 1e-9)
