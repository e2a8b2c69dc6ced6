"""A track's appearance, in the few bytes that a record carries."""

import numpy as np

from passerby.messages.records import FEATURES
from passerby.tracking.track import Track


def appearance_of(track: Track) -> bytes:
    """The verifier's features are folded onto each other, which all but keeps their cosines."""
    if track.appearance is None or np.isnan(track.colour[0]):
        return b""
    features = track.appearance.reshape(-1, FEATURES).sum(axis=0)
    features *= 127 / max(np.abs(features).max(), 1e-6)
    return np.concatenate([features, track.colour - 128]).round().astype(np.int8).tobytes()
