"""Keeps one camera's tracks: starts them, carries them through gaps, and ends them."""

from collections.abc import Sequence

import numpy as np

from passerby.detections import Box, Boxes, Floats, areas, as_boxes, clip, intersections
from passerby.fusion.candidates import covered
from passerby.messages import Crop, Sighting, Stamp
from passerby.tracking.association import associate
from passerby.tracking.heights import HeightModel
from passerby.tracking.motion import Motion
from passerby.tracking.track import Track

LOST_S = 5.0  # how long someone out of sight keeps their track
TENTATIVE_S = 0.9  # the same, for a track that never convinced
HIDDEN_SHARE = 0.4  # of a box, behind someone else's
INSIDE_SHARE = 0.6  # of a predicted box: with less in the picture, the person has left
SETTLED_SIGHTINGS = 3
STEER_BELIEF = 0.25  # weaker tracks get no looks of their own
SURE = 0.7


class Tracker:
    """Time is in seconds of pts, less the stretches in which no expert answered."""

    def __init__(self, first_id: int = 1) -> None:
        self.tracks: list[Track] = []
        self.heights = HeightModel()
        self._next_id = first_id
        self._size = (0, 0)
        self._pts_s = 0.0
        self._blind_s = 0.0
        self._missed_s = 0.0

    @property
    def now_s(self) -> float:
        return self._pts_s - self._blind_s

    def advance(self, stamp: Stamp, *, known: bool) -> None:
        """Moves on to a frame. An unknown one ages no track."""
        if stamp.size != self._size:
            self.tracks, self.heights, self._size = [], HeightModel(), stamp.size
        if not known:
            self._blind_s += stamp.pts_s - self._pts_s
        self._pts_s = stamp.pts_s
        if self.tracks and len(stamp.changes):
            boxes = as_boxes([track.box for track in self.tracks])
            touched = intersections(boxes, stamp.changes).any(axis=1).tolist()
            for track, stirred in zip(self.tracks, touched, strict=True):
                track.stirred |= stirred

    def see(self, boxes: Boxes, scores: Floats, colours: Floats, memory_s: float) -> list[Track]:
        """Gives each of this frame's detections its track."""
        matched = associate(self.tracks, boxes, scores, colours, self.now_s)
        seen = []
        for row, (listed, score) in enumerate(zip(boxes.tolist(), scores.tolist(), strict=True)):
            box: Box = tuple(listed)
            track = matched.get(row) or self._start(box, colours[row])
            track.see(box, colours[row], score, self.now_s, memory_s)
            if score > SURE and track.travelled:
                self.heights.add(box, self._size[1])
            seen.append(track)
        return seen

    def account(self, seen: Sequence[Track], crops: Sequence[Crop], memory_s: float) -> None:
        """Deals with the tracks that this frame's look, of those crops, did not find."""
        elapsed_s, self._missed_s = self.now_s - self._missed_s, self.now_s
        unseen = [track for track in self.tracks if track not in seen]
        if not unseen:
            return
        boxes = self._places(unseen)
        looked = covered(crops, boxes).tolist() if crops else [False] * len(unseen)
        others = as_boxes([track.box for track in seen if track.confirmed])
        hidden = (intersections(boxes, others).sum(axis=1) > HIDDEN_SHARE * areas(boxes)).tolist()
        for track, was_looked, is_hidden in zip(unseen, looked, hidden, strict=True):
            stays = track.confirmed and track.travelled and memory_s > 0
            if track.lost or track.stirred or (was_looked and not stays):
                track.miss(elapsed_s, is_hidden, memory_s)
            elif was_looked:
                track.overlook(self.now_s)
            else:
                track.motion.rest(self.now_s)
        self.tracks = [track for track in self.tracks if self._lasts(track)]

    def present(self, min_score: float) -> list[tuple[Track, Box]]:
        """The tracks that score at least that much in this frame, and where they are."""
        tracks = [track for track in self.tracks if track.score >= min_score]
        if not tracks:
            return []
        places = self._places(tracks).tolist()
        return [
            (track, tuple(place))
            for track, place in zip(tracks, places, strict=True)
            if place[2] * place[3] >= INSIDE_SHARE * track.motion.width * track.motion.height
            and (track.confirmed or not track.lost)
        ]

    def sightings(self) -> tuple[Sighting, ...]:
        return tuple(
            Sighting(
                track.id,
                track.seen_s + self._blind_s,
                track.motion.box(track.seen_s),
                (track.motion.vx, track.motion.vy),
                settled=track.sightings >= SETTLED_SIGHTINGS and not track.lost,
            )
            for track in self.tracks
            if track.belief >= STEER_BELIEF and (track.confirmed or not track.lost)
        )

    def _start(self, box: Box, colour: Floats) -> Track:
        track = Track(self._next_id, Motion(box, self.now_s), np.array(colour), box, self.now_s)
        self._next_id += 1
        self.tracks.append(track)
        return track

    def _places(self, tracks: Sequence[Track]) -> Boxes:
        return clip(as_boxes([track.motion.box(self.now_s) for track in tracks]), *self._size)

    def _lasts(self, track: Track) -> bool:
        unseen_s = self.now_s - track.seen_s
        if track.confirmed:
            return not track.lost or unseen_s <= LOST_S
        return unseen_s <= TENTATIVE_S or (not track.lost and track.belief >= STEER_BELIEF)
