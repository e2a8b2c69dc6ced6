"""One camera's fusion: answers in; records and steering out."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from passerby.detections import Box, as_boxes
from passerby.fusion.candidates import candidates, confidences
from passerby.fusion.join import FrameJoin, JoinedFrame
from passerby.fusion.rules import combine
from passerby.messages import Answer, Batch, Doubt, Question, Steering, View
from passerby.records import Layers, Person, Record
from passerby.segmentation.confidence import TYPICAL
from passerby.topology import SEGMENTATION, Topology
from passerby.tracking import doubt
from passerby.tracking.track import Track
from passerby.tracking.tracker import Moment, Tracker

SCORE_FLOOR = 0.02  # records hold everyone above this, and each output applies its own threshold

Opinions = dict[Track, tuple[dict[str, float], float | None]]
"""Each track's votes and segmentation confidence."""


class Fuser:
    def __init__(self, camera: str, topology: Topology, first_track: int = 1) -> None:
        self.topology = topology
        self.join = FrameJoin()
        self._camera = camera
        self._tracker = Tracker(topology.fusion.memory_s, first_track)
        self._doubts = doubt.Doubts()
        self._batch = Batch((), (), {})
        self._doubt_pools: list[str] = []
        self._seen: dict[Track, tuple[float, Box]] = {}
        self._speeds: dict[str, float] = {}
        self._blind = False
        self._unanswered: tuple[str, ...] = ()
        """Who was missing from the last look, if no detector answered it."""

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
        alone = any(stamp.alone for stamp in self._batch.stamps)
        self._tracker.memory_s = 0 if alone else self.topology.fusion.memory_s
        followed = [(frame, *self._follow(frame)) for frame in self.join.release(now_s)]
        return [self._record(*each) for each in followed]

    def steering(self) -> Steering:
        """What the frames released since the last call mean for the camera's next looks."""
        seen = [(track, *where) for track, where in self._seen.items() if not track.lost]
        doubts = self._doubts.raise_for(seen, self._doubt_pools, self._tracker.now_s)
        blind, self._blind, self._seen = self._blind or bool(self._unanswered), False, {}
        tracker, speeds = self._tracker, tuple(self._speeds.items())
        heights = tracker.heights.heights
        return Steering(tracker.whereabouts(), heights, doubts, blind, speeds, tracker.is_steady())

    def _settle(self, doubts: Sequence[Doubt], views: Sequence[View]) -> None:
        """Scores the tracks again at once: one that keeps still gets no new look for seconds."""
        by_id, now_s = {track.id: track for track in self._tracker.tracks}, self._tracker.now_s
        asked = [(by_id[each.track], each) for each in doubts if each.track in by_id]
        for track, each in asked:
            doubt.settle(track, each, views, now_s)
            self._add_verdicts(track)
        self._judge([track for track, _ in asked if not track.lost])

    def _add_verdicts(self, track: Track) -> None:
        verdicts = doubt.standing(track, self._doubt_pools, self._tracker.now_s)
        track.segmentation = verdicts.pop(SEGMENTATION, track.segmentation)
        track.votes = track.votes | verdicts

    def _follow(self, frame: JoinedFrame) -> tuple[Moment, Opinions, tuple[str, ...]]:
        """Moves the tracks on to a frame. Gives their state in it, and who left it unknown."""
        answered = frame.views.keys() - {SEGMENTATION}
        if frame.asked:
            self._unanswered = () if answered else frame.missing
        self._blind |= bool(self._unanswered)
        self._tracker.advance(frame.stamp, known=not self._unanswered)
        if answered:
            self._fuse(frame)
        elif frame.stamp.still and not self._unanswered:
            self._tracker.account((), ())
        opinions = {track: (track.votes, track.segmentation) for track in self._tracker.tracks}
        return self._tracker.moment(), opinions, self._unanswered

    def _record(
        self, frame: JoinedFrame, moment: Moment, opinions: Opinions, unanswered: tuple[str, ...]
    ) -> Record:
        stamp, pools, now_s = frame.stamp, self._doubt_pools, self._tracker.now_s
        width, height = self._batch.shown_size or stamp.size
        scale = (width / stamp.size[0], height / stamp.size[1])
        people = [
            Person(
                _scaled(box, scale),
                score,
                track.id,
                *opinions[track],
                pending=doubt.is_pending(track, pools, now_s),
            )
            for track, box, score in self._tracker.present(moment, SCORE_FLOOR)
        ]
        return Record(
            self._camera,
            stamp.index,
            stamp.pts_s,
            stamp.time_s,
            width,
            height,
            tuple(sorted(people, key=lambda person: -person.score)),
            missing=frame.missing or unanswered,
            unknown=bool(unanswered),
            layers=_layers(frame, scale) if self._batch.layers and frame.views else None,
        )

    def _fuse(self, frame: JoinedFrame) -> None:
        settings = self.topology.fusion
        views = {pool: view for pool, view in frame.views.items() if pool != SEGMENTATION}
        weights = self._weights(views)
        found = candidates(views, weights if settings.rule == "weighted" else None)
        shares = np.array([weights[expert] for expert in found.experts])
        plain = combine(found.votes, settings.rule, shares)
        tracks = self._tracker.see(found.boxes, plain, found.colours)
        patches = frame.views[SEGMENTATION].patches if SEGMENTATION in frame.views else ()
        checks = confidences(patches, found.boxes).tolist()
        rows = zip(tracks, found.votes.tolist(), checks, doubt.in_the_clear(tracks), strict=True)
        for track, votes, check, clear in rows:
            cast = zip(found.experts, votes, strict=True)
            track.votes = {expert: vote for expert, vote in cast if not math.isnan(vote)}
            track.segmentation = None if math.isnan(check) else check
            self._add_verdicts(track)
            if clear:
                self._seen[track] = (frame.stamp.pts_s, track.box)
        self._judge(tracks)
        crops = [crop for view in views.values() for crop in view.crops]
        self._tracker.account(tracks, crops)

    def _weights(self, experts: Iterable[str]) -> dict[str, float]:
        """An edit may have removed a pool that has already voted."""
        return {expert: self._batch.weights.get(expert, 1.0) for expert in experts}

    def _judge(self, tracks: Sequence[Track]) -> None:
        """The rule over each track's votes, each times its segmentation confidence (equation 3)."""
        if not tracks:
            return
        experts = sorted({expert for track in tracks for expert in track.votes})
        settings = self.topology.fusion
        typical = TYPICAL.get(self.topology.segmentation.use, 1.0)
        checks = [typical if t.segmentation is None else t.segmentation for t in tracks]
        votes = np.array([[track.votes.get(e, np.nan) for e in experts] for track in tracks])
        votes = votes * np.array(checks)[:, None]
        shares = np.array(list(self._weights(experts).values()))
        scores = combine(votes, settings.rule, shares, settings.min_matches)
        self._tracker.judge(tracks, scores.tolist(), checks)


def _scaled(box: Box, scale: tuple[float, float]) -> Box:
    return box[0] * scale[0], box[1] * scale[1], box[2] * scale[0], box[3] * scale[1]


def _layers(frame: JoinedFrame, scale: tuple[float, float]) -> Layers:
    factor, views = np.array(scale * 2, np.float32), frame.views
    return Layers(
        {
            pool: replace(view.found, boxes=view.found.boxes * factor)
            for pool, view in views.items()
            if pool != SEGMENTATION
        },
        as_boxes(sorted({crop.region for view in views.values() for crop in view.crops})) * factor,
        tuple(
            replace(patch, region=_scaled(patch.region, scale))
            for view in views.values()
            for patch in view.patches
        ),
    )
