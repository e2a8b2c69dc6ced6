"""Reads the labelled photographs: a folder with `labels.jsonl`, images and person masks."""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Corners = NDArray[np.float32]  # Rows of left, top, right, bottom.

HELD_OUT_ONE_IN = 16


@dataclass
class Still:
    """One photograph with its labels."""

    name: str
    picture: Pixels
    people: Corners
    ignore: Corners
    mask: Pixels | None
    others: Corners = field(default_factory=lambda: corners([]))
    """Things that are not people, such as bottles, chairs and animals."""


def corners(boxes: object) -> Corners:
    """Converts rows of x, y, width, height."""
    result = np.array(boxes, np.float32).reshape(-1, 4)
    result[:, 2:] += result[:, :2]
    return result


def intersections(first: Corners, second: Corners) -> NDArray[np.float32]:
    """The area that each of `first` shares with each of `second`."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return np.asarray(np.maximum(high - low, 0).prod(2))


def areas(boxes: Corners) -> NDArray[np.float32]:
    """The area of each box."""
    return np.asarray((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]))


def sizes(boxes: Corners) -> NDArray[np.float32]:
    """The longer side of each box, which is a person's size whichever way they lie."""
    return np.asarray((boxes[:, 2:] - boxes[:, :2]).max(axis=1))


def read_stills(folder: Path, *, held_out: bool) -> list[Still]:
    """The photographs to train on, or those kept back for validation and calibration."""
    stills = []
    for line in (folder / "labels.jsonl").read_text("utf-8-sig").splitlines():
        label = json.loads(line)
        if (zlib.crc32(label["image"].encode()) % HELD_OUT_ONE_IN == 0) != held_out:
            continue
        picture = np.asarray(cv2.imread(folder / label["image"]), np.uint8)
        mask = None
        if label.get("mask"):
            mask = np.asarray(cv2.imread(folder / label["mask"], cv2.IMREAD_GRAYSCALE), np.uint8)
        elif not label["people"]:
            mask = np.zeros(picture.shape[:2], np.uint8)
        people, ignore = corners(label["people"]), corners(label["ignore"])
        others = corners([other["box"] for other in label.get("others", ())])
        stills.append(Still(label["image"], picture, people, ignore, mask, others))
    return stills
