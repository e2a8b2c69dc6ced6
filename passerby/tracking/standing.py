"""How a track stood in one frame. It is reported once the rest of that batch is known."""

from typing import NamedTuple, Self

from passerby.detections import Box
from passerby.tracking.evidence import Detection
from passerby.tracking.track import COASTING_S, State, Track

INSIDE_SHARE = 0.6  # of a predicted box: with less in the picture, the person has left


class Standing(NamedTuple):
    track: Track
    at_s: float
    state: State
    box: Box
    last: Detection
    faded: float
    """What was left of the last detection's score."""
    embodied: bool
    """Its body was known to be there, whatever the detectors made of it."""

    @classmethod
    def of(cls, track: Track, now_s: float) -> Self:
        held = track.state is State.HELD
        by_shape = held and now_s - track.last.at_s > COASTING_S
        box = track.box if by_shape else track.motion.box(now_s)
        faded = min(track.score / track.last.score, 1) if track.last.score else 0
        embodied = track.apart and not track.lost and (held or track.unmoved or bool(track.shape))
        return cls(track, now_s, track.state, box, track.last, faded, embodied)

    def report(
        self, size: tuple[int, int], min_score: float, *, remember: bool
    ) -> tuple[Box, float] | None:
        """Returns the box and the score to report, or None if the person was not there."""
        track = self.track
        box, score = self.box if remember else self.last.box, self.last.score * self.faded
        if remember and (known := track.evidence.in_hindsight(self.at_s, lost=track.lost)):
            box, score = known
        elif not self._is_expected():
            return None
        if self.embodied and track.trusted:
            score = max(score, track.tuning.held_score, min(min_score, track.tuning.trusted))
        inside = _inside(box, size)
        return (inside, score) if inside else None

    def _is_expected(self) -> bool:
        """Whether to show a track in a frame that has no detection of it on either side."""
        if self.state is State.HELD:
            return self.track.trusted
        return self.state is State.SEEN or self.track.confirmed


def _inside(box: Box, size: tuple[int, int]) -> Box | None:
    """Returns the part of a box that is in the picture; None if the person has as good as left."""
    left, top = max(box[0], 0), max(box[1], 0)
    width, height = min(box[0] + box[2], size[0]) - left, min(box[1] + box[3], size[1]) - top
    stays = width > 0 and width * height >= INSIDE_SHARE * box[2] * box[3]
    return (left, top, width, height) if stays else None
