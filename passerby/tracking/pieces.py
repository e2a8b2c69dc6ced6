"""One body has one box: tells a second box on a person from a second person."""

from collections.abc import Sequence

from passerby.detections import areas, as_boxes, intersections, overlap
from passerby.tracking.track import NO, State, Track

CLEAR_SHARE = 0.3  # of a box, in those of others: a verdict on a hidden one would outlast that
BETTER = 0.15  # of belief: a box that leads by this much is the body, and the other the piece


def sort_out_pieces(
    seen: Sequence[Track], tracks: Sequence[Track], now_s: float
) -> list[tuple[Track, Track]]:
    """Notes whether each detection is in the clear, and whether its track is a person apart.

    Two people who overlap have been apart, and soon are again. A piece starts on its person, or
    stays there. Returns each known track that has proved to be a piece, with its better box.
    """
    replaced = []
    present = sorted(seen, key=lambda track: -track.belief)
    unseen = [track for track in tracks if not track.lost and track not in seen]
    # A clear newcomer counts too: a closer look at them can come before their confirmation.
    present += [t for t in unseen if t.confirmed or t.belief > t.tuning.certain]
    known = [t for t in present if t.confirmed or t.belief >= t.tuning.worth_asking]
    boxes = as_boxes([track.box for track in present])
    shared = intersections(boxes, as_boxes([track.box for track in known])).tolist()
    for track, row, area in zip(present, shared, areas(boxes).tolist(), strict=True):
        near = {each: a for each, a in zip(known, row, strict=True) if a and each is not track}
        if track in seen:
            track.last.clear = (
                sum(a for each, a in near.items() if each.confirmed) <= CLEAR_SHARE * area
            )
        tuning = track.tuning
        least = (
            tuning.piece_share
            if track.belief > (NO if track.travelled else tuning.whole)
            else tuning.weak_piece_share
        )
        hosts = (e for e in near if e.apart and (e.confirmed or not track.confirmed))
        under = [each for each in hosts if overlap(track.box, each.box) > least]
        if not under:
            track.apart = True
            track.apart_s = now_s
            continue
        host = max(under, key=lambda each: each.belief)
        if track.belief < host.belief and now_s - track.apart_s > tuning.together_s:
            track.become_piece()
        elif not track.apart and track in seen and _is_better(track, host):
            track.apart = True
            host.become_piece()
            if host.confirmed and not track.reported:
                replaced.append((host, track))
    return replaced


def _is_better(track: Track, host: Track) -> bool:
    if host.state is State.HELD:
        return track.evidence.count > 1 and track.belief > NO
    return track.evidence.count > 2 and track.belief > host.belief + BETTER
