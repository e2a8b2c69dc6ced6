"""Packs crops, each scaled to its person, into as few pixels as will hold them."""

import math
from collections.abc import Sequence

import numpy as np

from passerby.detections import Image, Region
from passerby.messages.looks import Crop, Mosaic, Tile
from passerby.messages.traits import GREY, Traits
from passerby.video.frames import Frame

GAP_PX = 4  # between tiles, so that no box spans two
STRIDE_PX = 16
MAX_AREA = 300_000  # pixels; a larger mosaic leaves the processor's cache and costs more for each
OVERHEAD_AREA = 12_000  # pixels that take as long as starting on one more mosaic
MAX_SIDE_PX = 1920

Size = tuple[int, int]


def mosaics(crops: Sequence[tuple[Frame, Crop]], traits: Traits) -> tuple[Mosaic, ...]:
    """Mosaics that hold all the crops, which may come from several frames."""
    widest, tallest = traits.size_px or (MAX_SIDE_PX, MAX_SIDE_PX)
    most = (widest // 2 * 2, tallest // 2 * 2)  # tiles have even sides
    sizes = [_scaled(crop, traits.person_px, most) for _, crop in crops]
    waiting = sorted(range(len(crops)), key=lambda i: (-sizes[i][1], -sizes[i][0], i))
    made = []
    while waiting:
        if traits.sees == "crops":
            places = arrange([sizes[i] for i in waiting], traits.size_px)
        else:
            places = {0: (0, 0, *sizes[waiting[0]])}
        made.append(_paint([(*crops[waiting[n]], place) for n, place in places.items()]))
        waiting = [i for n, i in enumerate(waiting) if n not in places]
    return tuple(made)


def singly(crops: Sequence[tuple[Frame, Crop]], traits: Traits) -> tuple[Mosaic, ...]:
    """Returns a mosaic of one tile for each crop, in the same order."""
    most = (MAX_SIDE_PX, MAX_SIDE_PX)
    return tuple(_paint([(f, c, (0, 0, *_scaled(c, traits.person_px, most)))]) for f, c in crops)


def masked(frame: Frame, crop: Crop, mask: Image) -> Mosaic:
    """Returns a mosaic of one tile: the foreground mask of a whole frame."""
    return Mosaic(mask, (_tile(frame, crop, (0, 0, mask.shape[1], mask.shape[0])),))


def _scaled(crop: Crop, person_px: float, most: Size) -> Size:
    _, _, width, height = crop.region
    scale = min(person_px / crop.person_px, most[0] / width, most[1] / height)
    return max(2, int(width * scale / 2 + 0.5) * 2), max(2, int(height * scale / 2 + 0.5) * 2)


def arrange(sizes: Sequence[Size], fixed: Size | None = None) -> dict[int, Region]:
    """Places for as many as fit in one mosaic, by their position in `sizes`, tallest first."""
    if fixed is not None:
        return _columns(sizes, fixed)
    tallest = sizes[0][1]
    heights = sorted({_whole_strides(tallest * stretch) for stretch in (1, 1.4, 2, 3)})
    tried = [_columns(sizes, (max(MAX_AREA // h, sizes[0][0]), h)) for h in heights]
    if sizes[-1][1] < tallest / 2:  # the small ones may be better off in a mosaic of their own
        tall = [size for size in sizes if size[1] >= tallest / 2]
        tried.append(_columns(tall, (max(MAX_AREA // heights[0], sizes[0][0]), heights[0])))
    return max(tried, key=_fill)


def _columns(sizes: Sequence[Size], room: Size) -> dict[int, Region]:
    """Packs by guillotine: each tile takes the corner of the smallest free space that fits it."""
    free = [(0, 0, room[0] + GAP_PX, room[1] + GAP_PX)]
    places = {}
    for index, (width, height) in enumerate(sizes):
        needs_x, needs_y = width + GAP_PX, height + GAP_PX
        fitting = [space for space in free if space[2] >= needs_x and space[3] >= needs_y]
        if not fitting:
            continue
        x, y, space_x, space_y = space = min(fitting, key=lambda s: s[2] * s[3])
        places[index] = (x, y, width, height)
        free.remove(space)
        free.append((x, y + needs_y, needs_x, space_y - needs_y))
        free.append((x + needs_x, y, space_x - needs_x, space_y))
    return places


def _whole_strides(length: float) -> int:
    return math.ceil(length / STRIDE_PX) * STRIDE_PX


def _extent(places: Sequence[Region]) -> Size:
    return max(x + w for x, _, w, _ in places), max(y + h for _, y, _, h in places)


def _fill(places: dict[int, Region]) -> float:
    width, height = map(_whole_strides, _extent(list(places.values())))
    return sum(w * h for _, _, w, h in places.values()) / (width * height + OVERHEAD_AREA)


def _paint(placed: Sequence[tuple[Frame, Crop, Region]]) -> Mosaic:
    width, height = _extent([place for _, _, place in placed])
    image = np.full((height, width, 3), GREY, np.uint8)
    for frame, crop, (x, y, w, h) in placed:
        image[y : y + h, x : x + w] = frame.picture.bgr(crop.region, (w, h))
    return Mosaic(image, tuple(_tile(*each) for each in placed))


def _tile(frame: Frame, crop: Crop, place: Region) -> Tile:
    x, y, width, height = crop.region
    inner = (x > 0, y > 0, x + width < frame.picture.width, y + height < frame.picture.height)
    return Tile(frame.pts_s, crop, place, inner)
