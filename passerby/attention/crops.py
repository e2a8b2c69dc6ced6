"""The geometry of crops. Their cost is counted in squares whose side is a person's height."""

import math
from collections.abc import Iterable

from passerby.detections import Box
from passerby.messages.looks import Crop

Size = tuple[int, int]

SIDE_MARGIN = 0.2  # of the person's height: context for the detector, and room to move
END_MARGIN = 0.16
CLOSE_UP_MARGIN = 0.12
LYING = 1.3  # a box this many times wider than tall holds nobody upright
PERSON_WIDTH = 0.35  # of the person's height
MIN_PERSON_PX = 20  # enlarging anything smaller shows a detector nothing more
MAX_SHARPENING = 1.35  # any more, and people are too large for the detectors
SIMILAR = 1.5  # heights within this ratio can share a crop


def around(box: Box, person_px: float, size: Size, margin: float = 1.0) -> Crop:
    """Returns a crop that holds any person of that height of whom the box is a part."""
    width, height = box[2:]
    person_px = max(person_px, MIN_PERSON_PX)
    side = SIDE_MARGIN * margin * person_px + max(0.0, PERSON_WIDTH * person_px - width) / 2
    # Someone who lies is as long as they would be tall, and needs no room above and below.
    short = person_px - (width if LYING * height < width < 1.3 * person_px else height)
    end = END_MARGIN * margin * person_px + max(0.0, short) * 0.7
    return _padded(box, side, end, person_px, size)


def close_up(box: Box, size: Size) -> Crop:
    """Returns a crop of one box, with just enough around it to show whether a body goes on beyond
    it."""
    person_px = max(box[2], box[3], MIN_PERSON_PX)
    return _padded(box, CLOSE_UP_MARGIN * person_px, CLOSE_UP_MARGIN * person_px, person_px, size)


def _padded(box: Box, side: float, end: float, person_px: float, size: Size) -> Crop:
    x, y, width, height = box
    left, top = _even(x - side, size[0] - 2), _even(y - end, size[1] - 2)
    right = min(size[0], max(left + 2, math.ceil((x + width + side) / 2) * 2))
    bottom = min(size[1], max(top + 2, math.ceil((y + height + end) / 2) * 2))
    return Crop((left, top, right - left, bottom - top), person_px)


def _even(value: float, most: int) -> int:
    """Colour is stored for pairs of pixels, so crops start on even ones."""
    return max(0, min(int(value), most)) // 2 * 2


def whole(size: Size, person_px: float) -> Crop:
    return Crop((0, 0, *size), max(person_px, MIN_PERSON_PX))


def cost(crop: Crop) -> float:
    return crop.region[2] * crop.region[3] / crop.person_px**2


def sharpened(crops: list[Crop], affordable: float) -> list[Crop]:
    """Enlarges crops towards that cost, which is cheap for a few people, and parts them."""
    factor = min(math.sqrt(affordable / (sum(map(cost, crops)) or 1)), MAX_SHARPENING)
    if factor <= 1:
        return crops
    return [Crop(crop.region, max(crop.person_px / factor, MIN_PERSON_PX)) for crop in crops]


def similar(a_px: float, b_px: float) -> bool:
    return max(a_px, b_px) <= SIMILAR * min(a_px, b_px)


def merged(crops: Iterable[Crop]) -> list[Crop]:
    """Joins crops wherever one would cost no more than two."""
    done: list[Crop] = []
    for crop in crops:
        while (pair := _partner(crop, done)) is not None:
            done.remove(pair[0])
            crop = pair[1]
        done.append(crop)
    return done


def _partner(crop: Crop, others: list[Crop]) -> tuple[Crop, Crop] | None:
    """Returns a crop worth joining with this one, and the two joined."""
    x, y, width, height = crop.region
    for other in others:
        other_x, other_y, other_width, other_height = other.region
        left, right = min(x, other_x), max(x + width, other_x + other_width)
        if right - left > width + other_width or not similar(crop.person_px, other.person_px):
            continue
        top, bottom = min(y, other_y), max(y + height, other_y + other_height)
        mine, theirs = cost(crop), cost(other)
        person_px = (crop.person_px * mine + other.person_px * theirs) / (mine + theirs)
        both = Crop((left, top, right - left, bottom - top), person_px)
        if cost(both) <= mine + theirs:
            return other, both
    return None
