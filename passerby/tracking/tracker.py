"""Keeps one camera's tracks: starts them, carries them through gaps, and ends them.

It alone decides who is the same person, and what is a statue.
"""

import math
from collections.abc import Callable, Iterable, Sequence

from passerby.detections import Box, Boxes, Floats, Image, as_boxes, clip, overlap, same_place
from passerby.fusion.candidates import covered
from passerby.messages.looks import Crop, FrameInfo
from passerby.tracking import absence
from passerby.tracking.association import associate
from passerby.tracking.bodies import Bodies
from passerby.tracking.evidence import Detection
from passerby.tracking.fixtures import Fixtures, looks_alike
from passerby.tracking.heights import HeightModel
from passerby.tracking.pieces import sort_out_pieces
from passerby.tracking.scene import caution, changed_shares, scene_odds, swarm_odds
from passerby.tracking.track import CONFIRMED, NO, Track
from passerby.tracking.tuning import Tuning


class Tracker:
    """Time is in seconds of pts, less the stretches in which no expert answered."""

    def __init__(self, memory_s: float, tuning: Tuning, first_id: int = 1) -> None:
        self.memory_s = memory_s
        self.tracks: list[Track] = []
        self.heights = HeightModel()
        self.size = (0, 0)
        self.blind_s = 0.0
        self._tuning = tuning
        self._fixtures = Fixtures()
        self._next_id = first_id
        self._changes = as_boxes(())
        self._bodies = Bodies()
        self._shapes: Image | None = None
        self._pts_s = 0.0
        self._step_s = math.inf
        self._missed_s = 0.0

    @property
    def now_s(self) -> float:
        return self._pts_s - self.blind_s

    def advance(self, stamp: FrameInfo, *, known: bool) -> None:
        """Moves on to a frame. An unknown one ages no track."""
        if stamp.size != self.size or stamp.new_scene:
            self.tracks, self.heights, self.size = [], HeightModel(), stamp.size
        if not known:
            self.blind_s += stamp.pts_s - self._pts_s
        self._step_s = stamp.pts_s - self._pts_s or math.inf
        self._pts_s, self._changes, self._shapes = stamp.pts_s, stamp.changes, stamp.shapes
        if self.tracks and len(stamp.changes):
            boxes = as_boxes([track.box for track in self.tracks])
            shares = changed_shares(boxes, stamp.changes, self.size)
            for track, own, around in zip(self.tracks, *shares, strict=True):
                absence.note_change(track, own, around, self.size, relit=stamp.shapes is None)

    def see(self, boxes: Boxes, scores: Floats, colours: Floats) -> list[Track]:
        """Gives each of this frame's detections its track, which must then be judged."""
        matched = associate(self.tracks, boxes, scores, colours, self.now_s, self._tuning)
        shares, _ = changed_shares(boxes, self._changes, self.size)
        seen = []
        for row, (box, score) in enumerate(zip(boxes.tolist(), scores.tolist(), strict=True)):
            detection = Detection(self.now_s, self._pts_s, tuple(box), colours[row], score)
            track = matched.get(row) or self._start(detection)
            moving = min(max(shares[row] * 2.5 - 0.25, 0), 1)  # Half of a box counts as all.
            track.see(detection, moving, self.memory_s)
            if row not in matched:
                self._fixtures.recall_verdicts(track)
            if score > self._tuning.trusted and track.travelled:
                self.heights.add(detection.box, self.size[1])
            seen.append(track)
        for piece, body in sort_out_pieces(seen, self.tracks, self.now_s):
            self._hand_over(piece, body)
        swarm = swarm_odds(self.tracks)
        for track in seen:
            track.last.odds = scene_odds(track, self.heights.heights, self.size[1])
            track.last.caution = caution(track) * (1 if track.trusted else swarm)
        return seen

    def account(
        self, seen: Sequence[Track], crops: Sequence[Crop], is_masked: Callable[[Box], bool]
    ) -> None:
        """Deals with the tracks that this frame's look, of those crops, did not find."""
        now_s, known = self.now_s, [track for track in seen if track.confirmed]
        elapsed_s, self._missed_s = now_s - self._missed_s, now_s
        found = set(seen)
        unseen = absence.shares_hidden([t for t in self.tracks if t not in found], known, now_s)
        if self._shapes is not None and self.memory_s:
            self._follow_bodies(seen, unseen, self._shapes)
        if unseen:
            boxes = clip(as_boxes([track.expected_box(now_s) for track in unseen]), *self.size)
            shown = covered(crops, boxes).tolist() if crops else [False] * len(unseen)
            for (track, hidden), looked in zip(unseen.items(), shown, strict=True):
                track.hidden, track.leaving = hidden, absence.has_left(track, self.size)
                if is_masked(track.shape or track.box):  # They are neither held nor searched for.
                    track.miss(elapsed_s, False, self.memory_s)
                    track.searched_s = now_s
                else:
                    absence.account_for(track, now_s, elapsed_s, self.memory_s, looked=looked)
            self._end([t for t in unseen if not absence.lasts(t, now_s, self._step_s)])
        self.identify(seen)

    def identify(self, tracks: Iterable[Track]) -> None:
        """Decides whether each track is a statue seen before, or someone who was just lost."""
        lost = [each for each in self.tracks if each.confirmed and each.lost]
        for track in tracks:
            track.statue = self._fixtures.is_statue(track)
            if track.confirmed or track.score >= CONFIRMED:
                same = [each for each in lost if self._is_continued(each, track)]
                if same:
                    earlier = max(same, key=lambda each: overlap(each.box, track.first.box))
                    self._hand_over(earlier, track)

    def _hand_over(self, earlier: Track, track: Track) -> None:
        """Ends one track, and lets another that is the same person go on in its name."""
        if earlier not in self.tracks or (earlier.reported and track.reported):
            return
        self.tracks.remove(earlier)
        if not track.reported:
            track.id, track.first, track.reported = earlier.id, earlier.first, earlier.reported
            track.confirmed, track.trusted = True, earlier.trusted
            track.travelled |= earlier.travelled

    def _is_continued(self, earlier: Track, new: Track) -> bool:
        gap_s = new.first.at_s - earlier.present_s
        if earlier.first.at_s >= new.first.at_s:
            return False
        if earlier.is_resting and same_place(earlier.box, new.first.box):
            return looks_alike(new, earlier)
        # At the picture's edge, it may well be the next person coming in.
        limit_s = self._tuning.handover_s / (3 if earlier.leaving else 1)
        inside = overlap(earlier.box, new.first.box) > self._tuning.overlaid
        return inside and -self._tuning.handover_s < gap_s <= limit_s

    def _follow_bodies(
        self, seen: Sequence[Track], unseen: dict[Track, float], shapes: Image
    ) -> None:
        """`unseen` gives the share of each that is hidden behind someone else."""
        sought = []
        for track, hidden in unseen.items():
            if not absence.is_sought(track, hidden, self.now_s):
                track.shape = None
            elif track.changed:
                sought.append(track)
        people = [track for track in seen if track.apart and (track.confirmed or track.belief > NO)]
        self._bodies.follow(people, sought, shapes, self._changes, self.size)

    def _end(self, ended: Sequence[Track]) -> None:
        for track in ended:
            self._fixtures.remember(track)
            self.tracks.remove(track)

    def _start(self, detection: Detection) -> Track:
        self.tracks.append(Track(self._next_id, detection, self._tuning))
        self._next_id += 1
        return self.tracks[-1]
