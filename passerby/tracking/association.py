"""Which detection continues which track."""

from collections.abc import Sequence

import numpy as np

from passerby.detections import Boxes, Floats, areas, as_boxes, centres, intersections, iou
from passerby.tracking.track import State, Track
from passerby.tracking.tuning import Tuning

MAX_GROWTH = 0.7  # of the logarithm of the size, between frames
LIMB = 0.25  # of the usual area of a person's box: a smaller one is not the person
SOUND = 0.4  # a belief or a score that is no mere flicker


def associate(
    tracks: Sequence[Track],
    boxes: Boxes,
    scores: Floats,
    colours: Floats,
    at_s: float,
    tuning: Tuning,
) -> dict[int, Track]:
    """Returns the track of each detection that has one, likeliest pairs first."""
    if not tracks or not len(boxes):
        return {}
    expected = as_boxes([track.motion.box(at_s) for track in tracks])
    variance = np.array([[track.motion.variance(at_s)] for track in tracks])
    sizes, expected_sizes = boxes[:, 2:].max(axis=1), expected[:, 2:].max(axis=1, keepdims=True)
    tall, growth = np.maximum(expected_sizes, sizes), np.log(sizes / expected_sizes)
    offset = np.abs(centres(boxes) - centres(expected)[:, None])
    # A box that loses its legs behind something moves its centre though the person is steady.
    slack = np.abs(boxes[:, 2:] - expected[:, None, 2:]) / 2
    distance = (np.maximum(offset - slack, 0) ** 2).sum(axis=2) / tall**2
    unlike = np.abs(colours - np.stack([track.colour for track in tracks])[:, None]).mean(axis=2)
    cost = (
        3 * np.log1p(distance / variance / 4)  # heavier tails than a Gaussian: people turn
        + distance / variance / 8
        + np.log(variance / 0.005) / 2
        + 2 * np.log1p((growth / tuning.height_spread) ** 2)
        + np.nan_to_num(unlike, nan=tuning.colour_spread) / tuning.colour_spread
        + tuning.weak_cost * (1 - scores)
        + np.array([[0 if track.confirmed else tuning.unconfirmed_cost] for track in tracks])
    )
    # Someone who turns, stoops or walks into the light may be unlike themselves in every way.
    # If nobody likelier takes either, a track still gets the box that lies where it just was.
    smaller = np.minimum(areas(expected)[:, None], areas(boxes))
    overlaid = (intersections(expected, boxes) > tuning.overlaid * smaller) & (
        np.abs(growth) < MAX_GROWTH
    )
    fresh = np.array([[not track.lost and track.belief > SOUND] for track in tracks])
    possible = (cost < tuning.max_cost) | (overlaid & fresh & (scores > SOUND))
    # Someone who is held by their shape may be in any posture, so any box on it is theirs.
    for row, track in enumerate(tracks):
        if track.state is State.HELD:
            body = as_boxes(track.box)
            on_it = intersections(body, boxes)[0] / np.minimum(areas(body), areas(boxes))
            on_it *= areas(boxes) > LIMB * track.bulk
            fit = tuning.max_cost - tuning.weak_cost * (scores + iou(body, boxes)[0])
            cost[row] = np.where(on_it > tuning.piece_share, np.minimum(cost[row], fit), cost[row])
            possible[row] |= on_it > tuning.piece_share
    gone = np.array(
        [
            [
                at_s - track.last.at_s > 0.5
                or (track.confirmed and at_s - track.sound.at_s > tuning.faint_s)
            ]
            for track in tracks
        ]
    )
    long_gone = np.array([[at_s - track.present_s > tuning.lost_s] for track in tracks])
    possible &= ~long_gone  # Only their looks can tell that it is the same person.
    rows, columns = np.nonzero(possible & ~(gone & (scores < tuning.faint)))
    order = np.lexsort((cost[rows, columns], scores[columns] < tuning.faint))
    matched: dict[int, Track] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in taken and column not in matched:
            matched[column] = tracks[row]
            taken.add(row)
    return matched
