"""Which detection continues which track."""

from collections.abc import Sequence

import numpy as np

from passerby.detections import Boxes, Floats, areas, as_boxes, centres, intersections
from passerby.tracking.track import Track

# Costs are negative log-likelihoods, so that cues of different kinds add up.
HEIGHT_SPREAD = 0.13  # of the logarithm of the height, between frames
COLOUR_SPREAD = 4.0  # grey levels of mean difference that cost 1
MAX_VARIANCE = 0.2  # square heights: however long someone is gone, they are not everywhere
MAX_COST = 14.0
OVERLAID = 0.4  # of the smaller box
MAX_GROWTH = 0.7  # of the logarithm of the height
SOUND = 0.4
GONE_S = 0.5
FAINT = 0.3  # such a detection gets a track only after all the others, and never one that is gone
UNCONFIRMED_COST = 3.5  # a doubtful track must not take a person from an established one
WEAK_COST = 4.0  # for a detection that scores 0


def associate(
    tracks: Sequence[Track], boxes: Boxes, scores: Floats, colours: Floats, at_s: float
) -> dict[int, Track]:
    """The track of each detection that has one, likeliest pairs first."""
    if not tracks or not len(boxes):
        return {}
    expected = as_boxes([track.motion.box(at_s) for track in tracks])
    variance = np.minimum([[track.motion.variance(at_s)] for track in tracks], MAX_VARIANCE)
    tall = np.maximum(expected[:, 3:], boxes[:, 3])
    growth = np.log(boxes[:, 3] / expected[:, 3:])
    offset = np.abs(centres(boxes) - centres(expected)[:, None])
    # A box that loses its legs behind something moves its centre though the person is steady.
    slack = np.abs(boxes[:, 2:] - expected[:, None, 2:]) / 2
    distance = (np.maximum(offset - slack, 0) ** 2).sum(axis=2) / tall**2
    unlike = np.abs(colours - np.stack([track.colour for track in tracks])[:, None]).mean(axis=2)
    cost = (
        3 * np.log1p(distance / variance / 4)  # heavier tails than a Gaussian: people turn
        + distance / variance / 8
        + np.log(variance / 0.005) / 2
        + 2 * np.log1p((growth / HEIGHT_SPREAD) ** 2)
        + np.nan_to_num(unlike, nan=COLOUR_SPREAD) / COLOUR_SPREAD
        + WEAK_COST * (1 - scores)
        + np.array([[0 if track.confirmed else UNCONFIRMED_COST] for track in tracks])
    )
    # Someone who turns, stoops or walks into the light may be unlike themselves in every way.
    # If nobody likelier takes either, a track still gets the box that lies where it just was.
    smaller = np.minimum(areas(expected)[:, None], areas(boxes))
    overlaid = (intersections(expected, boxes) > OVERLAID * smaller) & (np.abs(growth) < MAX_GROWTH)
    fresh = np.array([[not track.lost and track.belief > SOUND] for track in tracks])
    possible = (cost < MAX_COST) | (overlaid & fresh & (scores > SOUND))
    gone = np.array([[at_s - track.seen_s > GONE_S] for track in tracks])
    rows, columns = np.nonzero(possible & ~(gone & (scores < FAINT)))
    order = np.lexsort((cost[rows, columns], scores[columns] < FAINT))
    matched: dict[int, Track] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in taken and column not in matched:
            matched[column] = tracks[row]
            taken.add(row)
    return matched
