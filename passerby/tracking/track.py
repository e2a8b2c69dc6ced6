"""One person over time in one camera, and the evidence that they are a person."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from passerby.detections import Box, Floats
from passerby.tracking.motion import Motion
from passerby.tracking.smoothing import Fix, smoothed

CONFIRMED = 0.5
PRESENT_SHARE = 0.4  # of a reported score, from this frame rather than from the track
COLOUR_GAIN = 0.2
TRAVELLED = 0.35  # heights: further than a box jitters on a coat or a statue
STILL_GAIN = 0.05  # the say of another look at someone who has walked here and not moved since
OVERLOOKED = 0.99  # what is left of their score when such a look does not find them
# Memories over which an unseen person's score fades: in the open, walking behind someone, and
# standing behind someone.
OPEN_FADE, HIDDEN_FADE, WAITING_FADE = 0.4, 0.7, 4.0
LIVELY = 0.3  # with less liveliness, a track that wanders is hopping between fixtures
SLOW = 0.2  # heights a second
FLICKER = 0.6  # what a miss leaves of the evidence for a track that has not convinced yet
LONG_GAP_S = 1.0  # across which only the detections at its two ends say where someone was
FIXES = 12


@dataclass(frozen=True)
class Verdict:
    """A doubt pool's answer about a track: a vote, or a segmentation confidence."""

    value: float
    at_s: float
    belief: float
    """What the frames' own experts thought of the track at the time."""


@dataclass(eq=False)
class Track:
    id: int
    motion: Motion
    colour: Floats
    origin: Box
    seen_s: float
    box: Box = (0, 0, 0, 0)
    """As it was last detected."""
    votes: dict[str, float] = field(default_factory=dict)
    segmentation: float | None = None
    sightings: int = 0
    belief: float = 0.0
    """The running mean of its frames' scores, before verdicts."""
    score: float = 0.0
    """What is reported."""
    liveliness: float = 0.0
    """The running share of its sightings at which it stood out as moving."""
    confirmed: bool = False
    travelled: bool = False
    stirred: bool = False
    """The picture has changed here since it was last seen."""
    lost: bool = False
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    asked_s: dict[str, float] = field(default_factory=dict)
    """When each pool that has yet to answer was asked."""
    _fixes: deque[Fix] = field(default_factory=lambda: deque(maxlen=FIXES))
    _mean: float = 0.0
    _voted: float = 0.0
    _gain: float = 1.0
    _fresh: bool = False
    """It has a detection that has not been judged."""

    def see(self, box: Box, colour: Floats, score: float, at_s: float, memory_s: float) -> None:
        """Takes in a detection; `judge` must follow."""
        if self.sightings:
            self.motion.observe(box, at_s, noise=1 + 2 * max(0.0, 0.7 - score))
            if not np.isnan(colour[0]):
                self.colour = self.colour + COLOUR_GAIN * score * (colour - self.colour)
        self.sightings += 1
        self._fresh = True
        self._gain = self._gain_over(at_s - self.seen_s, memory_s)
        self.belief += self._gain * (score - self.belief)
        self.box, self.seen_s, self.lost, self.stirred = box, at_s, False, False
        x, y, width, height = self.origin
        moved = math.hypot(self.motion.x - x - width / 2, self.motion.y - y - height / 2)
        self.travelled |= moved > TRAVELLED * min(height, 2.5 * width) and self.liveliness > LIVELY

    def note_motion(self, moving: float) -> None:
        """Takes in how much the last detection looks like something that moves, from 0 to 1."""
        self.liveliness += self._gain * (moving - self.liveliness)

    def judge(self, fused: float, check: float, odds: float, memory_s: float) -> None:
        """Sets the score from this frame's fused one, earlier frames, and the scene's odds.

        `check` is the segmentation confidence in `fused`. It is no probability, so it is kept out
        of the odds.
        """
        voted = min(fused / max(check, 1e-6), 1)
        if self._fresh:
            self._mean += self._gain * (voted - self._mean)
            at_s = self.seen_s
        else:  # a verdict has come, which bears on the earlier frames as well
            self._mean = min(max(self._mean + voted - self._voted, 0), 1)
            at_s = self._fixes.pop().at_s
        self._voted, self._fresh = voted, False
        blend = PRESENT_SHARE * voted + (1 - PRESENT_SHARE) * self._mean
        self.score = check * with_odds(blend, odds) if memory_s else fused
        self.confirmed |= self.sightings > 1 and self.score >= CONFIRMED
        self._fixes.append(Fix(at_s, self.box, 0.01 + fused**2, self.score))

    def miss(self, elapsed_s: float, hidden: bool, memory_s: float) -> None:
        """It was not found where it should be. `hidden`: someone else is in the way."""
        self.lost = True
        if not self.confirmed:
            self._mean *= FLICKER
        slow = math.hypot(self.motion.vx, self.motion.vy) < SLOW * self.motion.height
        fade_s = memory_s * ((WAITING_FADE if slow else HIDDEN_FADE) if hidden else OPEN_FADE)
        self.score *= math.exp(-elapsed_s / fade_s) if fade_s else 0.0

    def overlook(self, at_s: float) -> None:
        """It was not found, but nothing has moved there: the detector is the likelier fault."""
        self.motion.rest(at_s)
        self.seen_s = at_s
        self.score *= OVERLOOKED

    def in_hindsight(self, at_s: float) -> tuple[Box, float] | None:
        """Its box and score at a moment between its detections; None outside them."""
        fixes = self._fixes
        if not fixes or not fixes[0].at_s <= at_s <= fixes[-1].at_s:
            return None
        after = next(n for n, fix in enumerate(fixes) if fix.at_s >= at_s)
        around = [fixes[n].score for n in range(max(after - 1, 0), min(after + 2, len(fixes)))]
        score = sum(around) / len(around)
        if after == 0 and self.sightings <= FIXES:  # a first sighting is what the next made of it
            score = around[-1] * (FLICKER if self.lost and len(fixes) == 1 else 1)
        if fixes[after].at_s > at_s and fixes[after].at_s - fixes[after - 1].at_s > LONG_GAP_S:
            return smoothed((fixes[after - 1], fixes[after]), at_s), score
        return smoothed(fixes, at_s), score

    def _gain_over(self, elapsed_s: float, memory_s: float) -> float:
        if self.travelled and self.confirmed and not self.stirred:
            return STILL_GAIN  # the same picture again is hardly new evidence
        gain = 1 - math.exp(-min(elapsed_s, 0.5) / memory_s) if memory_s else 1.0
        return max(gain, 1 / self.sightings)


def with_odds(score: float, odds: float) -> float:
    """Bayes' rule: a probability after evidence with that likelihood ratio."""
    return score * odds / max(1 - score + score * odds, 1e-9)
