"""A JPEG of one person, with enough around them to tell where they are."""

import cv2

from passerby.detections import Box, Region
from passerby.video.frames import Picture

SHAPE = 4 / 3
TALLEST = 480
"""Pixels. A snapshot is reduced to this, and never enlarged."""
CONTEXT = 1.35
"""The snapshot's size over the person's."""
SMALLEST = 180
"""Pixels of the picture: someone far away gets more of their surroundings."""
OUTLINE = (140, 220, 70)


def take_snapshot(picture: Picture, box: Box | None, shape: tuple[int, int] | None = None) -> bytes:
    """Returns the person in `box`, given in fractions, outlined; without a box, the whole picture.

    `shape` is the main stream's size. A substream may squeeze the same view into another shape.
    """
    down = picture.height
    across = max(round(down * shape[0] / shape[1]), 1) if shape else picture.width
    person = (box[0] * across, box[1] * down, box[2] * across, box[3] * down) if box else None
    left, top, width, height = _frame(person, across, down) if person else (0, 0, across, down)
    scale = min(1, TALLEST / height)
    size = max(round(width * scale / 2) * 2, 2), max(round(height * scale / 2) * 2, 2)
    squeeze = picture.width / across
    region = int(left * squeeze), top, max(int(width * squeeze), 1), height
    image = picture.bgr(region, size).copy()
    if person:
        outline = (person[0] - left, person[1] - top, person[2], person[3])
        x, y, wide, tall = (round(value * scale) for value in outline)
        cv2.rectangle(image, (x - 3, y - 3, wide + 6, tall + 6), OUTLINE, 2)
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _frame(person: Box, across: int, down: int) -> Region:
    x, y, width, height = person
    tall = min(max(CONTEXT * height, CONTEXT * width / SHAPE, SMALLEST), down)
    wide = min(max(tall * SHAPE, width), across)
    left = min(max(x + width / 2 - wide / 2, 0), across - wide)
    top = min(max(y + height / 2 - tall / 2, 0), down - tall)
    return int(left), int(top), int(wide), int(tall)
