"""One camera's fusion: answers in; records and steering out."""

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

import numpy as np

from passerby.config.topology import SEGMENTATION, Topology
from passerby.detections import Box
from passerby.events.masks import MaskFilter
from passerby.fusion.candidates import candidates, confidences
from passerby.fusion.join import FrameJoin, JoinedFrame
from passerby.fusion.rules import combine
from passerby.messages.looks import NO_FRAMES, Answer, Batch, Doubt, Question, Steering, View
from passerby.messages.records import Layers, Person, Record
from passerby.pipeline.layers import Scale, SecondOpinions, layers_of, scaled
from passerby.segmentation.confidence import TYPICAL
from passerby.tracking import doubt, steering, verdicts
from passerby.tracking.appearance import appearance_of
from passerby.tracking.standing import Standing
from passerby.tracking.track import Track
from passerby.tracking.tracker import Tracker
from passerby.tracking.tuning import Tuning

SCORE_FLOOR = 0.02  # records hold everyone above this, and each output applies its own threshold
LEAST_CHECK = 1e-3  # so that the votes can be recovered from their product with a confidence

Followed = tuple[JoinedFrame, list[Standing], tuple[str, ...]]
"""A frame, how each track stood in it, and the pools that left it unknown."""


class Fuser:
    def __init__(
        self, camera: str, topology: Topology, first_track: int = 1, tuning: Tuning | None = None
    ) -> None:
        self.topology = topology
        self.join = FrameJoin()
        self.camera = camera
        self._tracker = Tracker(topology.fusion.memory_s, tuning or Tuning(), first_track)
        self._doubts = doubt.Doubts()
        self._masks, self._opinions = MaskFilter(()), SecondOpinions()
        self._batch = NO_FRAMES
        self._doubt_pools: list[str] = []
        self._raised: tuple[Doubt, ...] = ()
        self._asked: dict[Doubt, tuple[Track, tuple[int, int]]] = {}
        """The track of each doubt, whose id may change, and the size of its frame."""
        self._followed: list[Followed] = []
        self._speeds: dict[str, float] = {}
        self._was_blind = False
        self._unanswered: tuple[str, ...] = ()
        """Who was missing from the last look, if no detector answered it."""

    @property
    def is_blind(self) -> bool:
        """Whether no detector answered the last look, or any look of the last release."""
        return self._was_blind or bool(self._unanswered)

    def expect(self, batch: Batch, now_s: float) -> None:
        self._batch = batch if batch.stamps else self._batch
        self._doubt_pools = [n for n, pool in self.topology.pools.items() if pool.when == "doubt"]
        for stamp in batch.stamps:
            pools = [each.pool for each in batch.questions if stamp.pts_s in each.frames]
            self.join.expect(stamp, pools, now_s + stamp.remaining_s)

    def add(self, question: Question, answer: Answer | None) -> None:
        """Takes in an answer, or with None, the news that there will be none."""
        views = answer.views if answer else ()
        if answer and answer.service_s > 0:
            speed = answer.pixels / answer.service_s / 1000
            self._speeds[question.pool] = (2 * self._speeds.get(question.pool, speed) + speed) / 3
        if question.doubts:
            self._settle(question.doubts, views)
            return
        for view in views:
            self.join.add(question.pool, view)
        for pts_s in question.frames:
            self.join.fail(question.pool, pts_s)

    def release(self, now_s: float) -> list[Record]:
        """Returns the records that are due. Those with no deadline wait for their verdicts."""
        self._tracker.memory_s = min(self.topology.fusion.memory_s, self._batch.max_memory_s)
        self._was_blind = False
        if (outlines := self.topology.cameras[self.camera].mask_outlines) != self._masks.outlines:
            self._masks = MaskFilter(outlines)
        followed = [self._follow(self._unmasked(frame)) for frame in self.join.release(now_s)]
        self._followed += followed
        if followed:
            self._raise_doubts(followed)
            if self._raised and followed[0][0].deadline_s == math.inf:
                return []
        followed, self._followed = self._followed, []
        return [self._record(*each) for each in followed]

    def steering(self) -> Steering:
        """Returns what the frames released since the last call mean for the camera's next looks."""
        doubts, self._raised, tracker = self._raised, (), self._tracker
        return Steering(
            steering.positions(tracker.tracks, tracker.now_s, tracker.blind_s),
            tracker.heights.heights,
            doubts,
            tuple(self._speeds.items()),
            tracker.memory_s > 0 and steering.is_steady(tracker.tracks, tracker.now_s),
            self._masks.outlines,
            self._masks.fresh_bodies(tracker.now_s + tracker.blind_s),
        )

    def _raise_doubts(self, followed: Sequence[Followed]) -> None:
        tracks = list({each.track: None for _, standings, _ in followed for each in standings})
        stamps = {frame.stamp.pts_s: frame.stamp for frame, _, _ in followed}
        scenes, now_s = sum(stamp.new_scene for stamp in stamps.values()), self._tracker.now_s
        raised = self._doubts.raise_for(tracks, self._doubt_pools, list(stamps), now_s, scenes)
        self._raised += tuple(each for each, _ in raised)
        oldest_s = min(stamps) - doubt.TIMEOUT_S
        self._asked = {each: at for each, at in self._asked.items() if each.pts_s > oldest_s}
        self._asked |= {each: (track, stamps[each.pts_s].size) for each, track in raised}

    def _settle(self, doubts: Sequence[Doubt], views: Sequence[View]) -> None:
        """Scores the tracks again at once: one that keeps still gets no new look for seconds."""
        by_pts = {view.pts_s: view for view in views}
        for each in doubts:
            if each in self._asked and each.pts_s in by_pts:
                track, size = self._asked.pop(each)
                self._opinions.note(track, each, by_pts[each.pts_s])
                count = verdicts.settle(track, each, by_pts[each.pts_s], size, self._tracker.now_s)
                if count:
                    self._judge([track], count)
        self._tracker.identify(list(self._tracker.tracks))

    def _unmasked(self, frame: JoinedFrame) -> JoinedFrame:
        if not self._masks.outlines:
            return frame
        tracked = [
            track.box for track in self._tracker.tracks if track.confirmed and not track.lost
        ]
        return replace(frame, views=self._masks.sift(frame.views, frame.stamp, tracked))

    def _is_masked(self, box: Box) -> bool:
        return self._masks.hides(box, self._tracker.size)

    def _follow(self, frame: JoinedFrame) -> Followed:
        """Moves the tracks on to a frame."""
        answered = frame.views.keys() - {SEGMENTATION}
        if frame.asked:
            self._unanswered = () if answered else frame.missing
        self._was_blind |= bool(self._unanswered)
        self._tracker.advance(frame.stamp, known=not self._unanswered)
        if answered:
            self._fuse(frame)
        elif frame.stamp.still and not self._unanswered:
            self._tracker.account((), (), self._is_masked)
        standings = [Standing.of(track, self._tracker.now_s) for track in self._tracker.tracks]
        return frame, standings, self._unanswered

    def _record(
        self, frame: JoinedFrame, standings: Sequence[Standing], unanswered: tuple[str, ...]
    ) -> Record:
        stamp = frame.stamp
        width, height = self._batch.shown_size or stamp.size
        scale = (width / stamp.size[0], height / stamp.size[1])
        found = filter(None, (self._person(each, stamp.size, scale) for each in standings))
        # A track that has taken over another's id stands beside it in the earlier frames.
        people = {person.track: person for person in sorted(found, key=lambda each: each.score)}
        return Record(
            self.camera,
            stamp.index,
            stamp.pts_s,
            stamp.time_s,
            width,
            height,
            tuple(sorted(people.values(), key=lambda person: -person.score)),
            missing=frame.missing or unanswered,
            unknown=bool(unanswered),
            layers=self._layers(frame, standings, people, scale) if self._batch.layers else None,
        )

    def _layers(
        self, frame: JoinedFrame, standings: Sequence[Standing], ids: Container[int], scale: Scale
    ) -> Layers | None:
        if not frame.views and not frame.stamp.still:  # It lies between two looks, which have them.
            return None
        places = {each.track: each.box for each in standings if each.track.id in ids}
        views = [*frame.views.items(), *self._opinions.about(places)]
        if not views:
            return None
        return layers_of(views, list(self._masks.bodies), list(places.values()), scale)

    def _person(self, standing: Standing, size: tuple[int, int], scale: Scale) -> Person | None:
        track, min_score = standing.track, self.topology.min_score(self.camera)
        found = standing.report(size, min_score, remember=self._tracker.memory_s > 0)
        if not found or found[1] < SCORE_FLOOR or self._masks.holds(found[0], size):
            return None
        (box, score), last = found, standing.last
        track.reported |= score >= min_score
        opinions = dict(last.votes), last.segmentation, self._is_pending(track)
        is_followed = self.topology.reidentify and score >= min_score
        facts = track.statue, last.fused, appearance_of(track) if is_followed else b""
        return Person(scaled(box, scale), score, track.id, *opinions, *facts)

    def _fuse(self, frame: JoinedFrame) -> None:
        settings = self.topology.fusion
        views = {pool: view for pool, view in frame.views.items() if pool != SEGMENTATION}
        weights = self._weights(views)
        found = candidates(
            views, weights if settings.rule == "weighted" else None, frame.stamp.size
        )
        shares = np.array([weights[expert] for expert in found.experts])
        plain = combine(found.votes, settings.rule, shares)
        tracks = self._tracker.see(found.boxes, plain, found.colours)
        patches = frame.views[SEGMENTATION].patches if SEGMENTATION in frame.views else ()
        checks = confidences(patches, found.boxes).tolist()
        for track, votes, check in zip(tracks, found.votes.tolist(), checks, strict=True):
            cast = zip(found.experts, votes, strict=True)
            track.last.votes = {expert: vote for expert, vote in cast if not math.isnan(vote)}
            track.last.segmentation = None if math.isnan(check) else check
            verdicts.apply_verdicts(track, self._doubt_pools)
        self._judge(tracks)
        crops = [crop for view in views.values() for crop in view.crops]
        self._tracker.account(tracks, crops, self._is_masked)

    def _weights(self, experts: Iterable[str]) -> dict[str, float]:
        """An edit may have removed a pool that has already voted."""
        return {expert: self._batch.weights.get(expert, 1.0) for expert in experts}

    def _is_pending(self, track: Track) -> bool:
        return doubt.is_pending(track, self._doubt_pools, self._tracker.now_s)

    def _judge(self, tracks: Sequence[Track], count: int = 1) -> None:
        """Scores the last `count` detections of each track: the rule over their votes, each times
        its segmentation confidence (equation 3)."""
        rows = [each for track in tracks for each in list(track.evidence.detections)[-count:]]
        if not rows:
            return
        experts = sorted({expert for each in rows for expert in each.votes})
        settings = self.topology.fusion
        typical = TYPICAL.get(self.topology.segmentation.use, 1.0)
        checks = [
            typical if r.segmentation is None else max(r.segmentation, LEAST_CHECK) for r in rows
        ]
        votes = np.array([[each.votes.get(e, np.nan) for e in experts] for each in rows])
        votes = votes * np.array(checks)[:, None]
        shares = np.array(list(self._weights(experts).values()))
        if self._tracker.memory_s:
            shares = shares * [[each.says.get(e, 1.0) for e in experts] for each in rows]
        scores = combine(votes, settings.rule, shares, settings.min_matches).tolist()
        for number, track in enumerate(tracks):
            own, memory_s = slice(number * count, (number + 1) * count), self._tracker.memory_s
            track.judge(scores[own], checks[own], memory_s, pending=self._is_pending(track))
