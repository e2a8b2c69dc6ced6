"""What a second opinion says about a track, and for how long."""

import math
from collections.abc import Container

import numpy as np

from passerby.config.topology import SEGMENTATION
from passerby.detections import Box, as_boxes, same_place
from passerby.fusion.candidates import confidences, covered, honest
from passerby.fusion.mhsc import matches
from passerby.messages.looks import Doubt, View
from passerby.tracking.evidence import Detection
from passerby.tracking.track import NO, State, Track, Verdict
from passerby.tracking.tuning import Tuning

GRACE_S = 2.0  # an outdated "no" stands this long, which is time enough to ask again
SPILL = 1.5  # Other people make a box seem this many times as full as their share of it.
FIRM_NO = 0.1  # two such verdicts in a row outweigh all that a track had shown before


def _is_like(one: Detection, other: Detection, tuning: Tuning) -> bool:
    """Whether two detections show a track in the same light and from the same side."""
    ratios = (a / b for a, b in zip(one.box[2:], other.box[2:], strict=True))
    return all(1 / tuning.other_view < ratio < tuning.other_view for ratio in ratios) and not (
        np.abs(one.colour - other.colour).mean() > tuning.other_light
    )


def apply_verdicts(track: Track, pools: Container[str]) -> None:
    """Adds the verdicts that still stand to a track's new detection.

    A verdict is about one light and one view. In any other, a "no" soon lapses, and a "yes" has
    little say: the track may have slipped off its person onto a chair.
    """
    new = track.last
    for pool, verdict in track.verdicts.items():
        stands = _is_like(new, verdict.about, track.tuning)
        verdict.outdated_s = None if stands else verdict.outdated_s or new.at_s
        lapsed = verdict.outdated_s is not None and new.at_s - verdict.outdated_s > GRACE_S
        if pool in pools and (verdict.value >= NO or not lapsed):
            _cast(new, pool, verdict, track.tuning)


def _cast(detection: Detection, pool: str, verdict: Verdict, tuning: Tuning) -> None:
    about = verdict.about
    if pool == SEGMENTATION:
        detection.segmentation = verdict.value
    elif math.isnan(verdict.value):
        detection.votes.pop(pool, None)
    else:
        near = same_place(detection.box, about.box)
        fresh = verdict.value < NO or (near and _is_like(detection, about, tuning))
        detection.votes[pool] = verdict.value
        detection.says[pool] = 1.0 if fresh else tuning.stale_say
        detection.vouched = min(max((verdict.value - tuning.vouching) / 0.1, 0), 1) if fresh else 0


def settle(track: Track, doubt: Doubt, view: View, size: tuple[int, int], now_s: float) -> int:
    """Gives a track the verdict in a view. Returns how many detections need scoring again."""
    value = _read(track, doubt, view, size)
    if value is None:
        return 0
    track.asked_s.pop(doubt.pool, None)
    if doubt.held:
        _check_shape(track, doubt.box, value, now_s)
        return 0
    kept, earlier = list(track.evidence.detections), track.verdicts.get(doubt.pool)
    about = next((each for each in kept if each.pts_s == doubt.pts_s), kept[0])
    verdict = Verdict(value, about, earlier.repeats + 1 if earlier else 0)
    track.verdicts[doubt.pool] = verdict
    first = kept.index(about) if earlier else 0
    while first and _is_like(kept[first - 1], about, track.tuning):
        first -= 1
    for detection in kept[first:]:
        _cast(detection, doubt.pool, verdict, track.tuning)
    if earlier and earlier.value < FIRM_NO and value < FIRM_NO:
        track.trusted = False
    return len(kept) - first


def _read(track: Track, doubt: Doubt, view: View, size: tuple[int, int]) -> float | None:
    """Returns the vote or the confidence for a doubt's box, or None if it was not shown."""
    box = as_boxes(doubt.box)
    if doubt.pool == SEGMENTATION:
        confidence = float(confidences(view.patches, box)[0])
        return None if math.isnan(confidence) else confidence
    found = view.found
    if view.appearances is not None:  # The verifier gives back the very boxes that it was shown.
        own = np.abs(found.boxes - box).sum(axis=1).argmin()
        track.appearance = view.appearances[own].astype(np.float32)
        return float(found.scores[own])
    votes = found.scores[matches(box, found.boxes)[0]]
    if not len(votes) and not covered(view.crops, box)[0]:  # A budget has left it out.
        return None
    return float(honest(view, votes.max(initial=0, keepdims=True), box, size)[0])


def _check_shape(track: Track, box: Box, confidence: float, now_s: float) -> None:
    """Lets go of a shape with nobody in it, such as a door that was left open."""
    if track.lost:
        track.searched_s = now_s
        if confidence >= track.tuning.somebody_there and track.box == box and track.trusted:
            track.checked, track.changed = (now_s, box), 0.0
            track.hold(now_s)
    elif confidence >= min(track.tuning.nobody_there + SPILL * track.hidden, NO):
        track.checked = now_s, box
    elif track.state is State.HELD and same_place(track.box, box):
        track.dismiss()
