"""What becomes of a track that no detector found: it is held, or lost, and in the end dropped."""

import math

import numpy as np

from passerby.detections import areas, as_boxes, intersections
from passerby.tracking.track import State, Track

NEAR_LENS = 0.35  # of the picture: someone this large changes all of it by moving
HIDDEN_SHARE = 0.4  # of a box, behind someone else's
TOUCHED = 0.01  # of a box: a change that matters, but lets nobody leave
DOOR = 1.6  # the least height over width of an upright shape
YOUNG_S = 3.0  # for this long, the verdicts that make a track trusted may be on their way

Size = tuple[int, int]


def note_change(track: Track, own: float, around: float, size: Size, *, relit: bool) -> None:
    """Takes in the shares of a track's box in blobs of its own and in changes all around it.

    `relit` says that the picture cannot be compared with the empty scene.
    """
    bystander = track.trusted and math.prod(track.box[2:]) < NEAR_LENS * math.prod(size)
    if relit:
        track.shape = None
        if bystander:  # They may look quite different in this light.
            track.colour = track.colour * math.nan
    changed = own + around
    if bystander and (relit or around) and track.is_at_rest:  # A change of light moves nobody.
        changed = min(changed, TOUCHED)
    track.changed = max(track.changed, changed)


def shares_hidden(unseen: list[Track], known: list[Track], now_s: float) -> dict[Track, float]:
    """Returns how much of each unseen person's place is taken by people who were seen."""
    if not (unseen and known):
        return dict.fromkeys(unseen, 0.0)
    places = as_boxes([track.expected_box(now_s) for track in unseen])
    taken = intersections(places, as_boxes([track.box for track in known])).sum(axis=1)
    return dict(zip(unseen, (taken / np.maximum(areas(places), 1e-6)).tolist(), strict=True))


def is_sought(track: Track, hidden: float, now_s: float) -> bool:
    """Whether to follow an unseen person by their shape. Someone behind another has none."""
    tuning = track.tuning
    recent = not track.lost or now_s - track.present_s <= tuning.handover_s
    in_view = hidden <= (tuning.piece_share if track.checked else HIDDEN_SHARE)
    return track.confirmed and track.apart and recent and in_view


def account_for(
    track: Track, now_s: float, elapsed_s: float, memory_s: float, *, looked: bool
) -> None:
    """Holds an unseen track if its person cannot have left, and otherwise lets its score fade."""
    hidden = track.hidden
    young = track.confirmed and not track.verdicts and now_s - track.first.at_s < YOUNG_S
    sure = memory_s > 0 and (track.trusted or young)
    in_view = not track.lost and hidden <= track.tuning.piece_share
    stayed = in_view and track.is_at_rest and track.changed < track.tuning.leaving_change
    if in_view and not track.changed and not looked and track.state is State.SEEN:
        track.rest(now_s)
    elif sure and (track.shape or stayed):
        track.hold(now_s)
    else:
        track.miss(elapsed_s, hidden > HIDDEN_SHARE, memory_s)


def has_left(track: Track, size: Size) -> bool:
    """Whether a track was last seen on its way out over an edge of the picture."""
    if track.box != track.last.box:  # It was last held by its shape, which has no steady speed.
        x, y, width, height = track.box
        return min(x, size[0] - x - width, size[1] - y - height) < 0.1 * width
    motion = track.motion
    x, y, width, height = motion.box(motion.at_s + 0.5)
    if abs(motion.vx) > abs(motion.vy):
        return x < 0 if motion.vx < 0 else x + width > size[0]
    return y < 0 if motion.vy < 0 else y + height > size[1]


def lasts(track: Track, now_s: float, step_s: float) -> bool:
    """Whether an unseen track is kept. `step_s` is the time between frames."""
    tuning, unseen_s = track.tuning, now_s - track.present_s
    if track.state is State.HELD:
        checked = track.checked is not None and track.checked[0] >= track.last.at_s
        # An upright shape at the edge is likelier a door that was left open than a fallen body.
        is_door = track.leaving and track.box[3] > DOOR * track.box[2]
        return checked or now_s - track.last.at_s <= (YOUNG_S if is_door else tuning.unchecked_s)
    if not track.confirmed:
        awaits = track.belief >= tuning.worth_asking and not track.verdicts
        limit_s = tuning.awaiting_s if awaits else tuning.tentative_s
        return unseen_s <= max(limit_s, 1.5 * step_s) or track.is_promising
    if track.is_resting:
        return unseen_s <= tuning.resting_lost_s
    return unseen_s <= (tuning.left_s if track.leaving else tuning.lost_s)
