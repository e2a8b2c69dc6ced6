"""What the tracks tell the camera about where to look next."""

from collections.abc import Sequence

from passerby.detections import areas, as_boxes, intersections
from passerby.messages.looks import TrackPosition
from passerby.tracking.track import State, Track

SETTLED_SIGHTINGS = 3
STEADY_SHARE = 0.55  # of the people. With fewer who are easy to follow, sparing frames loses some
TOUCHING = 0.2  # of a box, in those of others
RUNNING = 1.6  # sizes a second
SOUGHT_S = 5.0  # after this long out of sight, only motion brings a look


def positions(tracks: Sequence[Track], now_s: float, blind_s: float) -> tuple[TrackPosition, ...]:
    """Returns where each track was, on the camera's timeline, which is `blind_s` ahead."""
    return tuple(
        TrackPosition(track.id, track.last.at_s + blind_s, track.box, (0, 0), settled=True)
        if track.state is State.HELD
        else TrackPosition(
            track.id,
            track.last.at_s + blind_s,
            track.motion.box(track.last.at_s),
            (track.motion.vx, track.motion.vy),
            _is_settled(track),
        )
        for track in _followed(tracks, now_s)
    )


def is_steady(tracks: Sequence[Track], now_s: float) -> bool:
    """Whether most people are well known and apart, and nobody is running."""
    tracks = _followed(tracks, now_s)
    if not tracks or any(track.speed > RUNNING for track in tracks):
        return False
    boxes = as_boxes([track.motion.box(now_s) for track in tracks])
    apart = (intersections(boxes, boxes).sum(axis=1) < (1 + TOUCHING) * areas(boxes)).tolist()
    easy = sum(alone and _is_settled(track) for track, alone in zip(tracks, apart, strict=True))
    return bool(easy >= STEADY_SHARE * len(tracks))


def _followed(tracks: Sequence[Track], now_s: float) -> list[Track]:
    return [
        track
        for track in tracks
        if track.is_promising or (track.confirmed and now_s - track.present_s <= SOUGHT_S)
    ]


def _is_settled(track: Track) -> bool:
    return track.evidence.count >= SETTLED_SIGHTINGS and not track.lost
