"""Second opinions: which tracks need one, and what an answer says about them."""

from collections.abc import Sequence

import numpy as np

from passerby.detections import Box, areas, as_boxes, intersections
from passerby.fusion.candidates import confidences, covered
from passerby.fusion.mhsc import matches
from passerby.messages import Doubt, View
from passerby.topology import SEGMENTATION
from passerby.tracking.track import Track, Verdict

WORTH_ASKING = 0.35  # no verdict would lift a weaker track to the threshold
CLEAR_SHARE = 0.3  # of a box, in those of others
CERTAIN = 0.75
CHANGE_OF_MIND = 0.2  # a belief that has moved this far was about another view of the person
ROUND_S = 1.5  # a camera asks about all its doubts at once, at most this often: calls are dear
UNCERTAIN_AGAIN_S = 4.0
EXPIRY_S = 60.0
TIMEOUT_S = 10.0
MAX_DOUBTS = 12  # in one round, for each pool


class Doubts:
    def __init__(self) -> None:
        self._round_s = -ROUND_S

    def raise_for(
        self, seen: Sequence[tuple[Track, float, Box]], pools: Sequence[str], now_s: float
    ) -> tuple[Doubt, ...]:
        """The doubts among tracks, each given with a frame's pts and its box in that frame."""
        if now_s - self._round_s < ROUND_S:
            return ()
        doubts = []
        for pool in pools:
            due = [each for each in seen if _in_doubt(each[0], pool, now_s)]
            due.sort(key=lambda each: (pool in each[0].verdicts, -each[0].belief))
            for track, pts_s, box in due[:MAX_DOUBTS]:
                track.asked_s[pool] = now_s
                doubts.append(Doubt(pool, track.id, pts_s, box))
        if doubts:
            self._round_s = now_s
        return tuple(doubts)


def in_the_clear(seen: Sequence[Track]) -> list[bool]:
    """Whether each is free of known people. A verdict on a hidden one would outlast the hiding."""
    boxes = as_boxes([track.box for track in seen])
    known = np.array([track.confirmed for track in seen], bool) & ~np.eye(len(seen), dtype=bool)
    shared = (intersections(boxes, boxes) * known).sum(axis=1)
    clear: list[bool] = (shared <= CLEAR_SHARE * areas(boxes)).tolist()
    return clear


def _in_doubt(track: Track, pool: str, now_s: float) -> bool:
    if track.belief < WORTH_ASKING or now_s - track.asked_s.get(pool, -np.inf) < TIMEOUT_S:
        return False
    verdict = track.verdicts.get(pool)
    if verdict is None:
        return True
    age_s = now_s - verdict.at_s
    if age_s > EXPIRY_S / 2 or abs(track.belief - verdict.belief) > CHANGE_OF_MIND:
        return True
    return age_s > UNCERTAIN_AGAIN_S and track.score < CERTAIN and track.travelled


def settle(track: Track, doubt: Doubt, views: Sequence[View], now_s: float) -> None:
    """Gives a track the verdict that an answer holds on it."""
    box = as_boxes(doubt.box)
    for view in views:
        if view.pts_s != doubt.pts_s:
            continue
        if doubt.pool == SEGMENTATION:
            value = float(confidences(view.patches, box)[0])
        else:
            votes = view.found.scores[matches(box, view.found.boxes)[0]]
            shown = len(votes) or covered(view.crops, box)[0]  # a budget may have left it out
            value = float(votes.max(initial=0)) if shown else np.nan
        if not np.isnan(value):
            track.verdicts[doubt.pool] = Verdict(value, now_s, track.belief)
            track.asked_s.pop(doubt.pool, None)


def standing(track: Track, pools: Sequence[str], now_s: float) -> dict[str, float]:
    """The verdicts on a track that have not expired."""
    return {
        pool: verdict.value
        for pool, verdict in track.verdicts.items()
        if pool in pools and now_s - verdict.at_s <= EXPIRY_S
    }


def is_pending(track: Track, pools: Sequence[str], now_s: float) -> bool:
    """Whether a first verdict is still to be expected."""
    return any(
        pool not in track.verdicts and now_s - track.asked_s.get(pool, now_s) < TIMEOUT_S
        for pool in pools
    )
