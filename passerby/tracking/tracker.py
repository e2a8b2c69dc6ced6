"""Keeps one camera's tracks: starts them, carries them through gaps, and ends them."""

import math
from collections.abc import Sequence

import numpy as np

from passerby.detections import Box, Boxes, Floats, areas, as_boxes, clip, intersections
from passerby.fusion.candidates import covered
from passerby.messages import Crop, Stamp, Whereabouts
from passerby.tracking.association import associate
from passerby.tracking.heights import HeightModel
from passerby.tracking.motion import Motion
from passerby.tracking.scene import DOUBLE_SHARE, Clutter, moving, newcomer_odds, scene_odds
from passerby.tracking.track import Track

LOST_S = 5.0  # how long someone out of sight keeps their track
LEFT_S = 1.5  # the same, for someone who was on their way out of the picture
TENTATIVE_S = 0.9  # the same, for a track that never convinced
HIDDEN_SHARE = 0.4  # of a box, behind someone else's
INSIDE_SHARE = 0.6  # of a predicted box: with less in the picture, the person has left
SETTLED_SIGHTINGS = 3
STEER_SCORE, STEER_BELIEF = 0.2, 0.6  # weaker tracks get no looks of their own
SURE = 0.7
STEADY_SHARE = 0.55  # of the people. With fewer who are easy to follow, sparing frames loses some
TOUCHING = 0.2  # of a box, in those of others
RUNNING = 1.6  # heights a second

Moment = tuple[float, tuple[int, int], list[tuple[Track, Box, float, bool]]]


class Tracker:
    """Time is in seconds of pts, less the stretches in which no expert answered."""

    def __init__(self, memory_s: float, first_id: int = 1) -> None:
        self.memory_s = memory_s
        self.tracks: list[Track] = []
        self.heights = HeightModel()
        self._clutter = Clutter()
        self._next_id = first_id
        self._size = (0, 0)
        self._changes = as_boxes(())
        self._pts_s = 0.0
        self._step_s = math.inf
        self._blind_s = 0.0
        self._missed_s = 0.0

    @property
    def now_s(self) -> float:
        return self._pts_s - self._blind_s

    def advance(self, stamp: Stamp, *, known: bool) -> None:
        """Moves on to a frame. An unknown one ages no track."""
        if stamp.size != self._size or stamp.alone:
            self.tracks, self.heights, self._size = [], HeightModel(), stamp.size
        if not known:
            self._blind_s += stamp.pts_s - self._pts_s
        self._step_s = stamp.pts_s - self._pts_s or math.inf
        self._pts_s, self._changes = stamp.pts_s, stamp.changes
        if self.tracks and len(stamp.changes):
            boxes = as_boxes([track.box for track in self.tracks])
            touched = (intersections(boxes, stamp.changes).sum(axis=1) > 0).tolist()
            for track, stirred in zip(self.tracks, touched, strict=True):
                track.stirred |= stirred

    def see(self, boxes: Boxes, scores: Floats, colours: Floats) -> list[Track]:
        """Gives each of this frame's detections its track; `judge` must follow."""
        matched = associate(self.tracks, boxes, scores, colours, self.now_s)
        seen = []
        rows = zip(
            boxes.tolist(), scores.tolist(), moving(boxes, self._changes, self._size), strict=True
        )
        for row, (listed, score, motion) in enumerate(rows):
            box: Box = tuple(listed)
            track = matched.get(row) or self._start(box, colours[row])
            track.see(box, colours[row], score, self.now_s, self.memory_s)
            track.note_motion(motion)
            if score > SURE and track.travelled:
                self.heights.add(box, self._size[1])
            seen.append(track)
        return seen

    def judge(self, seen: Sequence[Track], fused: Sequence[float], checks: Sequence[float]) -> None:
        for track, score, check in zip(seen, fused, checks, strict=True):
            odds = scene_odds(track, self.heights.heights, self._size[1])
            odds *= newcomer_odds(track, self.tracks, self._step_s) * self._clutter.odds(track)
            track.judge(score, check, odds, self.memory_s)

    def account(self, seen: Sequence[Track], crops: Sequence[Crop]) -> None:
        """Deals with the tracks that this frame's look, of those crops, did not find."""
        elapsed_s, self._missed_s = self.now_s - self._missed_s, self.now_s
        unseen = [track for track in self.tracks if track not in seen]
        if not unseen:
            return
        boxes = self._places(unseen)
        looked = covered(crops, boxes).tolist() if crops else [False] * len(unseen)
        others = as_boxes([track.box for track in seen if track.confirmed])
        behind = (intersections(boxes, others).sum(axis=1) / np.maximum(areas(boxes), 1)).tolist()
        for track, was_looked, share in zip(unseen, looked, behind, strict=True):
            stays = track.confirmed and track.travelled and self.memory_s > 0
            if track.lost or track.stirred or share > DOUBLE_SHARE or (was_looked and not stays):
                track.miss(elapsed_s, share > HIDDEN_SHARE, self.memory_s)
            elif was_looked:
                track.overlook(self.now_s)
            else:
                track.motion.rest(self.now_s)
        ended = [track for track in unseen if not self._lasts(track)]
        if not any(track.confirmed for track in self.tracks):  # or they may be pieces of someone
            self._clutter.add(ended, self.now_s)
        self.tracks = [track for track in self.tracks if track not in ended]

    def moment(self) -> Moment:
        """How every track stands now, to be reported once the rest of the batch is known."""
        now_s = self.now_s
        return (
            now_s,
            self._size,
            [
                (
                    track,
                    track.motion.box(now_s) if self.memory_s else track.box,
                    track.score,
                    track.lost,
                )
                for track in self.tracks
            ],
        )

    def present(self, moment: Moment, min_score: float) -> list[tuple[Track, Box, float]]:
        """The tracks that were there at a moment, with their boxes and scores."""
        at_s, size, standings = moment
        present = []
        for track, box, score, lost in standings:
            if self.memory_s and (known := track.in_hindsight(at_s)):
                box, score = known
            elif lost and not track.confirmed:
                continue
            if score >= min_score and (inside := _inside(box, size)):
                present.append((track, inside, score))
        return present

    def whereabouts(self) -> tuple[Whereabouts, ...]:
        return tuple(
            Whereabouts(
                track.id,
                track.seen_s + self._blind_s,
                track.motion.box(track.seen_s),
                (track.motion.vx, track.motion.vy),
                _is_settled(track),
            )
            for track in self._followed()
        )

    def is_steady(self) -> bool:
        """Whether most people are well known and apart, and nobody is running."""
        tracks = self._followed()
        if not tracks or not self.memory_s:
            return False
        if any(math.hypot(t.motion.vx, t.motion.vy) > RUNNING * t.motion.height for t in tracks):
            return False
        boxes = as_boxes([track.motion.box(self.now_s) for track in tracks])
        apart = (intersections(boxes, boxes).sum(axis=1) < (1 + TOUCHING) * areas(boxes)).tolist()
        easy = sum(alone and _is_settled(t) for t, alone in zip(tracks, apart, strict=True))
        return bool(easy >= STEADY_SHARE * len(tracks))

    def _followed(self) -> list[Track]:
        return [track for track in self.tracks if track.confirmed or _is_promising(track)]

    def _start(self, box: Box, colour: Floats) -> Track:
        track = Track(self._next_id, Motion(box, self.now_s), np.array(colour), box, self.now_s)
        self._next_id += 1
        self.tracks.append(track)
        return track

    def _places(self, tracks: Sequence[Track]) -> Boxes:
        return clip(as_boxes([track.motion.box(self.now_s) for track in tracks]), *self._size)

    def _has_left(self, track: Track) -> bool:
        x, y, width, height = track.motion.box(track.seen_s + 0.5)
        return x < 0 or y < 0 or x + width > self._size[0] or y + height > self._size[1]

    def _lasts(self, track: Track) -> bool:
        unseen_s = self.now_s - track.seen_s
        if track.confirmed:
            return not track.lost or unseen_s <= (LEFT_S if self._has_left(track) else LOST_S)
        return unseen_s <= TENTATIVE_S or _is_promising(track)


def _is_settled(track: Track) -> bool:
    return track.sightings >= SETTLED_SIGHTINGS and not track.lost


def _is_promising(track: Track) -> bool:
    """Worth another look. One sighting of a still person scores low, however good the votes."""
    return not track.lost and (track.score >= STEER_SCORE or track.belief >= STEER_BELIEF)


def _inside(box: Box, size: tuple[int, int]) -> Box | None:
    """The part of a box that is in the picture; None if the person has as good as left."""
    left, top = max(box[0], 0), max(box[1], 0)
    width, height = min(box[0] + box[2], size[0]) - left, min(box[1] + box[3], size[1]) - top
    stays = width > 0 and width * height >= INSIDE_SHARE * box[2] * box[3]
    return (left, top, width, height) if stays else None
