"""One person over time in one camera."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from passerby.detections import Box, Floats, same_place
from passerby.tracking.evidence import Detection, Evidence
from passerby.tracking.motion import Motion
from passerby.tracking.tuning import Tuning

CONFIRMED = 0.5
COASTING_S = 0.5  # so soon after a detection, a walker's speed places them better than their shape
PROMISING_SCORE, PROMISING_BELIEF = 0.2, 0.6  # weaker tracks get no looks of their own
NO = 0.5  # a lower verdict counts against a track


class State(Enum):
    SEEN = auto()
    """A detector found them at the last look there."""
    HELD = auto()
    """No detector found them, but they cannot have left."""
    LOST = auto()


@dataclass
class Verdict:
    """A doubt pool's answer about a track: a vote, or a segmentation confidence."""

    value: float
    """NaN if the expert could not have seen the person."""
    about: Detection
    repeats: int = 0
    """How many verdicts of that pool came before it."""
    outdated_s: float | None = None
    """Since when the light or the view has been another."""


@dataclass(eq=False)
class Track:
    id: int
    first: Detection
    tuning: Tuning
    state: State = State.SEEN
    belief: float = 0.0
    """The running mean of its frames' scores, before verdicts."""
    score: float = 0.0
    liveliness: float = 0.0
    """The running share of its sightings at which it stood out as moving."""
    confirmed: bool = False
    trusted: bool = False
    """It is surely a person, so it stays for as long as its body does."""
    reported: bool = False
    """A record has shown it as a person, so its id must stay."""
    travelled: bool = False
    apart: bool = False
    """It has been seen clear of every known person, so it is no piece of one."""
    statue: bool = False
    """It stands where something that never moved stood before, and looks the same."""
    changed: float = 0.0
    """The largest share of its box that has changed since it was last accounted for."""
    unmoved: bool = False
    """When last seen or held, it was where it had been before."""
    shape: Box | None = None
    """Where its body stands out from the empty scene, if it does."""
    appearance: Floats | None = None
    """The verifier's features. Those of one person have a high dot product."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    asked_s: dict[str, float] = field(default_factory=dict)
    """When each pool that has yet to answer was asked."""
    unanswered: set[str] = field(default_factory=set)
    """The pools that have let a question about it time out."""
    hidden: float = 0.0
    """The share of its place that others took when it was last not found."""
    leaving: bool = False
    """When it was last not found, it had been on its way out of the picture."""
    searched_s: float = -math.inf
    """When the segmentation last looked for it where it was lost."""
    checked: tuple[float, Box] | None = None
    """When the segmentation last saw its shape, and where."""

    def __post_init__(self) -> None:
        self.motion = Motion(self.first.box, self.first.at_s, self.tuning)
        self.evidence = Evidence(self.tuning)
        self.colour = np.array(self.first.colour)
        self.present_s = self.first.at_s
        """When it was last seen or held."""
        self.box = self.first.box
        """Where it was last seen or held."""
        self.apart_s = self.sure_s = self.first.at_s
        """When it was last clear of known people, and when its score was last certain."""
        self.sound = self.first
        """Its last detection that was not faint. A faint box may be a mere piece of a body."""
        self.bulk = math.prod(self.first.box[2:])
        """The usual area of its box."""
        self.rest_s, self.rest_box = self.first.at_s, self.first.box
        """When it came to the place where it is now, and its box then."""

    @property
    def last(self) -> Detection:
        return self.evidence.last

    @property
    def lost(self) -> bool:
        return self.state is State.LOST

    @property
    def speed(self) -> float:
        """Its speed, in its own sizes a second."""
        motion = self.motion
        return math.hypot(motion.vx, motion.vy) / max(motion.width, motion.height)

    @property
    def is_refused(self) -> bool:
        return any(verdict.value < NO for verdict in self.verdicts.values())

    @property
    def is_promising(self) -> bool:
        """Worth another look. One sighting of a still person scores low, however good the votes."""
        return not self.lost and (self.score >= PROMISING_SCORE or self.belief >= PROMISING_BELIEF)

    @property
    def is_at_rest(self) -> bool:
        return self.unmoved or self.speed < self.tuning.slow

    @property
    def is_resting(self) -> bool:
        """Whether it has kept to one place for long."""
        return self.present_s - self.rest_s >= self.tuning.resting_s

    def expected_box(self, at_s: float) -> Box:
        return self.box if self.state is State.HELD else self.motion.box(at_s)

    def see(self, detection: Detection, moving: float, memory_s: float) -> None:
        """Takes in a detection, which looks as if it moves by 0 to 1. `judge` must follow."""
        tuning, score, at_s = self.tuning, detection.own_score, detection.at_s
        if self.evidence.count:
            self.motion.observe(detection.box, at_s, noise=1 + 2 * max(0.0, 0.7 - score))
            if np.isnan(self.colour[0]):
                self.colour = np.array(detection.colour)
            elif not np.isnan(detection.colour[0]):
                self.colour += tuning.colour_gain * score * (detection.colour - self.colour)
        detection.gain = self._gain_over(at_s - self.present_s, memory_s)
        self.evidence.add(detection)
        if score >= tuning.faint:
            self.sound = detection
            self.bulk += 0.3 * score * (math.prod(detection.box[2:]) - self.bulk)
        self.belief += detection.gain * (score - self.belief)
        self.liveliness += detection.gain * (moving - self.liveliness)
        self.unmoved = self.changed < tuning.leaving_change and same_place(self.box, detection.box)
        self.state, self.box, self.present_s, self.changed = State.SEEN, detection.box, at_s, 0.0
        self._note_place(self.motion.box(at_s))
        x, y, width, height = self.first.box
        moved = math.hypot(self.motion.x - x - width / 2, self.motion.y - y - height / 2)
        far = moved > tuning.travelled * min(max(width, height), 2.5 * min(width, height))
        self.travelled |= far and self.liveliness > tuning.lively

    def judge(
        self, fused: Sequence[float], checks: Sequence[float], memory_s: float, *, pending: bool
    ) -> None:
        """Scores its latest detections. `pending` says that a verdict may yet overturn that."""
        before = self.last.score
        self.evidence.weigh(fused, checks, remember=memory_s > 0)
        faded = self.score / before if self.state is not State.SEEN and before else 1
        self.score = self.last.score * faded
        best = max(each.score for each in list(self.evidence.detections)[-len(fused) :])
        if self.last.score >= self.tuning.certain:
            self.sure_s = self.last.at_s
        if self.evidence.count > 1:
            kept = self.confirmed and (self.trusted or len(fused) == 1)
            self.confirmed = kept or best >= CONFIRMED
            self.trusted |= best >= self.tuning.trusted and not pending and memory_s > 0

    def miss(self, elapsed_s: float, hidden: bool, memory_s: float) -> None:
        """It was not found where it should be. `hidden` says that someone else is in the way."""
        tuning = self.tuning
        self.state, self.shape = State.LOST, None
        if not self.confirmed:
            self.evidence.discount()
        fade_s = memory_s * (tuning.hidden_fade if hidden else tuning.open_fade)
        self.score *= math.exp(-elapsed_s / fade_s) if fade_s else 0.0

    def rest(self, at_s: float) -> None:
        """Nothing has changed where it is, so nobody has looked."""
        self.motion.rest(at_s)
        if self.confirmed:
            self.present_s = at_s

    def hold(self, at_s: float) -> None:
        """It was not found, but it is still there: the detector is the likelier fault."""
        if not (self.shape and self.changed):
            self.motion.rest(at_s)
        elif at_s - self.last.at_s > COASTING_S:
            self.motion.observe(self.shape, at_s, noise=2)
        self.unmoved = same_place(self.box, self.shape) if self.shape else True
        self.box = self.shape or self.box
        self.state, self.present_s, self.changed = State.HELD, at_s, 0.0
        self._note_place(self.box)

    def become_piece(self) -> None:
        """Any "yes" that it has had may have been about the person on whom it lies."""
        if self.apart and not self.trusted:
            self.verdicts = {pool: each for pool, each in self.verdicts.items() if each.value < NO}
        self.apart = False

    def dismiss(self) -> None:
        """Nobody is where it was held."""
        self.state, self.shape, self.score = State.LOST, None, 0.0
        self.trusted, self.present_s = False, -math.inf

    def _note_place(self, box: Box) -> None:
        if not same_place(box, self.rest_box):
            self.rest_s, self.rest_box = self.present_s, box

    def _gain_over(self, elapsed_s: float, memory_s: float) -> float:
        gain = 1 - math.exp(-min(elapsed_s, 0.5) / memory_s) if memory_s else 1.0
        return max(gain, 1 / (self.evidence.count + 1))
