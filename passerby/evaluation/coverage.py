"""Noticing that files which should describe the same frames do not."""

from collections.abc import Mapping

import numpy as np

from passerby.pairs import Integers

_ALIKE = 0.9  # any detector misses a few frames


def differing_frames(frames: Mapping[str, Integers], *, sampled: bool = False) -> list[str]:
    """Returns a message if the files' frames differ, or else none. Empty files are left out.

    Where one is `sampled`, as records are, only the first and last frames are compared.
    """
    sets = {name: np.unique(numbers) for name, numbers in frames.items() if len(numbers)}
    if len(sets) < 2:
        return []
    firsts, lasts = ([int(numbers[end]) for numbers in sets.values()] for end in (0, -1))
    alike = (min(lasts) - max(firsts) + 1) / (max(lasts) - min(firsts) + 1)
    if not sampled:
        _, files = np.unique(np.concatenate(list(sets.values())), return_counts=True)
        alike = min(alike, float(np.mean(files == len(sets))))
    if alike >= _ALIKE:
        return []
    spans = "; ".join(
        f"{name} has {len(numbers):,} of frames {numbers[0] + 1} to {numbers[-1] + 1}"
        for name, numbers in sets.items()
    )
    return [
        f"The files cover different frames: {spans}. Check that they are of the same video, "
        "at the same frame rate."
    ]
