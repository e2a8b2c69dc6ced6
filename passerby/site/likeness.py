"""How alike two people's clothes are. Faces play no part: a person is a few dozen pixels wide."""

import numpy as np

from passerby.detections import Floats
from passerby.messages.records import FEATURES

_BLACK = 12  # grey levels added before the logarithm, so that noise in black cloth counts little
# Set on one campus scene. A camera's tint shifts all bands alike, so their pattern counts most.
_SHADE_COST, _PATTERN_COST = 0.5, 1.5


def as_array(appearances: bytes, count: int = 1) -> Floats:
    """Returns that many appearances as rows of unit features and logarithms of colours."""
    rows = np.frombuffer(appearances, np.int8).reshape(count, -1).astype(np.float32)
    features, colours = rows[:, :FEATURES], rows[:, FEATURES:]
    features /= np.sqrt(np.einsum("ij,ij->i", features, features))[:, None] + 1e-6
    colours[:] = np.log(colours + 128 + _BLACK)
    return rows


def likeness(one: Floats, others: Floats) -> Floats:
    """Returns at most 1 for each row. Different people seldom reach 0.4."""
    cosines: Floats = np.einsum("...i,...i->...", others[..., :FEATURES], one[..., :FEATURES])
    return cosines - colour_difference(one, others)


def colour_difference(one: Floats, others: Floats) -> Floats:
    """Returns what the colours take from the likeness. Different people's median is about 0.7."""
    unlike = others[..., FEATURES:] - one[..., FEATURES:]
    shade = np.einsum("...i,...i->...", unlike, unlike) / unlike.shape[-1]
    tint = np.einsum("...ij->...j", unlike.reshape(*unlike.shape[:-1], -1, 3))
    tint *= 3 / unlike.shape[-1]
    pattern = np.maximum(shade - np.einsum("...i,...i->...", tint, tint) / 3, 0)
    difference: Floats = _SHADE_COST * np.sqrt(shade) + _PATTERN_COST * np.sqrt(pattern)
    return difference
