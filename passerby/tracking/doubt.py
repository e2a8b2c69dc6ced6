"""Which tracks need a second opinion, and of which moment."""

import math
from collections import defaultdict
from collections.abc import Sequence

from passerby.config.topology import SEGMENTATION
from passerby.detections import same_place, share_inside
from passerby.messages.looks import Doubt
from passerby.tracking.track import NO, State, Track, Verdict

TIMEOUT_S = 10.0
CHECK_S = 0.8  # after the last detection, the segmentation is asked about a held body
CHECK_AGAIN_S = 30.0
BURST, DOUBTS_PER_S = 16, 1.0  # for each pool: a second opinion costs far more than a first


class Doubts:
    """Raises one camera's doubts, at a rate that leaves or a crowd cannot drive up."""

    def __init__(self) -> None:
        self._allowed: dict[str, float] = defaultdict(lambda: BURST)
        self._raised_s = 0.0

    def raise_for(
        self,
        tracks: Sequence[Track],
        pools: Sequence[str],
        frames: Sequence[float],
        now_s: float,
        new_scenes: int = 0,
    ) -> list[tuple[Doubt, Track]]:
        """Returns the doubts about tracks in those frames, which the camera still holds.

        Everyone in a new scene is new, so each such scene has an allowance of its own.
        """
        earned, self._raised_s = max(now_s - self._raised_s, 0) * DOUBTS_PER_S, now_s
        raised = []
        for pool in pools:
            due = [
                (doubt, track)
                for track in tracks
                if now_s - track.asked_s.get(pool, -math.inf) >= TIMEOUT_S
                and (doubt := _doubt_about(track, pool, frames, now_s))
            ]
            # People who would be reported come first, and the least sure of them first of all.
            due.sort(key=lambda each: (pool in each[1].verdicts, abs(each[1].score - 0.6)))
            allowed = new_scenes * BURST or min(self._allowed[pool] + earned, BURST)
            chosen = due[: int(allowed)]
            self._allowed[pool] = allowed - len(chosen)
            for _, track in chosen:
                if pool in track.asked_s:
                    track.unanswered.add(pool)
                track.asked_s[pool] = now_s
            raised += chosen
        return raised


def _doubt_about(track: Track, pool: str, frames: Sequence[float], now_s: float) -> Doubt | None:
    """Returns what a pool should see of a track, if it should see anything."""
    verdict = track.verdicts.get(pool)
    if track.state is not State.SEEN and track.trusted and pool == SEGMENTATION:
        due = _is_missing(track, now_s) if track.lost else _is_due(track, now_s)
        return Doubt(pool, track.id, frames[-1], track.box, held=True) if due else None
    shown = [each for each in track.evidence.detections if each.clear and each.pts_s >= frames[0]]
    if not shown or (track.lost and not track.confirmed and track.last.score < 0.4):
        return None
    if verdict:
        best, due = shown[-1], _in_doubt(track, verdict, now_s)
    else:
        best = max(shown, key=lambda each: each.own_score)
        due = track.confirmed or track.belief >= track.tuning.worth_asking
        if pool == SEGMENTATION:  # It can only lower a score, so a low one has no need of it.
            due = max(track.belief, track.score, best.fused) >= NO
    return Doubt(pool, track.id, best.pts_s, best.box) if due else None


def _is_missing(lost: Track, now_s: float) -> bool:
    """Someone who vanished in the open is looked for once. In the dark, a body has no shape."""
    in_the_open = lost.apart and lost.hidden < 0.2 and not lost.leaving
    return in_the_open and lost.searched_s < lost.present_s <= now_s - CHECK_S


def _is_due(held: Track, now_s: float) -> bool:
    """A body is checked in each new place. With no shape to show that it is still there, it is
    checked now and then."""
    checked_s, where = held.checked or (-math.inf, held.box)
    if checked_s < held.last.at_s or share_inside(where, held.box) < 0.6:
        return now_s - max(checked_s, held.last.at_s) >= CHECK_S
    return not held.shape and now_s - checked_s >= CHECK_AGAIN_S


def _in_doubt(track: Track, verdict: Verdict, now_s: float) -> bool:
    tuning = track.tuning
    if track.trusted:
        unsure_s = now_s - max(track.sure_s, verdict.about.at_s)
        moved = not same_place(track.box, verdict.about.box) or verdict.outdated_s is not None
        return moved and unsure_s > tuning.unsure_s * (1 + verdict.repeats)
    if track.score >= tuning.certain or track.belief < tuning.worth_asking:
        return False
    if verdict.outdated_s is not None and not verdict.value >= NO:
        return True
    overdue = now_s - verdict.about.at_s > tuning.ask_again_s * 2**verdict.repeats
    return overdue and track.liveliness > tuning.lively


def is_pending(track: Track, pools: Sequence[str], now_s: float) -> bool:
    """Whether a first verdict is still to be expected."""
    return any(
        now_s - track.asked_s.get(pool, now_s) < TIMEOUT_S
        for pool in pools
        if pool not in track.verdicts and pool not in track.unanswered
    )
