"""When a pool's time is short, personness decides which crops it sees."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from passerby.attention.crops import around, cost, merged
from passerby.detections import as_boxes, centres
from passerby.messages.looks import Crop
from passerby.video.frames import Picture

if TYPE_CHECKING:
    from passerby.attention.personness import Personness

RANKING_WIDTH_PX = 384  # about a millisecond
PROPOSALS = 40


def within_budget(picture: Picture, crops: list[Crop], budget: float) -> list[Crop]:
    """Returns the most person-like crops that cost no more than that, and always at least one.

    A crop that is over the budget by itself, as the whole frame of a turning camera is, gives way
    to the windows that personness proposes in it.
    """
    if sum(map(cost, crops)) <= budget:
        return crops
    size = (picture.width, picture.height)
    shrink = min(1.0, RANKING_WIDTH_PX / picture.width)
    image = picture.bgr(size=(round(size[0] * shrink), max(1, round(size[1] * shrink))))
    fitting = [crop for crop in crops if cost(crop) <= budget]
    ranks = _personness().rank(image, as_boxes([crop.region for crop in fitting]) * shrink).tolist()
    if large := as_boxes([crop.region for crop in crops if cost(crop) > budget]).tolist():
        proposed = _personness().propose(image, PROPOSALS)
        windows = proposed.boxes / shrink
        for window, (x, y), rank in zip(
            windows.tolist(), centres(windows), proposed.scores, strict=True
        ):
            if any(left <= x < left + w and top <= y < top + h for left, top, w, h in large):
                fitting.append(around(window, window[3], size))
                ranks.append(rank)
    chosen: list[Crop] = []
    for position in np.argsort(np.negative(ranks), kind="stable"):
        tried = merged([*chosen, fitting[position]])
        if not chosen or sum(map(cost, tried)) <= budget:
            chosen = tried
    return chosen or [min(crops, key=cost)]


@cache
def _personness() -> "Personness":
    from passerby.attention.personness import Personness  # only cameras with a budget need it

    return Personness()
