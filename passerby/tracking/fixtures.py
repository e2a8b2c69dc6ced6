"""Remembers things that passed for a person and never moved, by their place and their looks."""

from collections import deque

import numpy as np

from passerby.detections import same_place
from passerby.tracking.track import Track

REMEMBERED = 64


class Fixtures:
    """A statue was reported as a person. Anything else was turned down by a second opinion."""

    def __init__(self) -> None:
        self._statues: deque[Track] = deque(maxlen=REMEMBERED)
        self._refused: deque[Track] = deque(maxlen=REMEMBERED)

    def remember(self, ended: Track) -> None:
        """Keeps an ended track, unless it moved, or came and went as only a person does."""
        stood = ended.is_resting or ended.liveliness < ended.tuning.lively
        if not stood or ended.travelled or ended.statue:
            return
        if ended.confirmed:
            self._statues.append(ended)
        elif ended.is_refused:
            self._refused.append(ended)

    def is_statue(self, track: Track) -> bool:
        return not track.travelled and any(
            same_place(track.box, each.rest_box) and looks_alike(track, each)
            for each in self._statues
        )

    def recall_verdicts(self, new: Track) -> None:
        """Spares the pools a question at every sweep about the same unchanged thing."""
        if new.liveliness < new.tuning.lively:
            for each in self._refused:
                if same_place(new.box, each.box) and looks_alike(new, each):
                    new.verdicts = each.verdicts
                    self._refused.remove(each)
                    return


def looks_alike(one: Track, other: Track) -> bool:
    """The verifier's features outlast a change of light. Without them, colours must do."""
    if one.appearance is not None and other.appearance is not None:
        return float(one.appearance @ other.appearance) >= one.tuning.same_looks
    return not np.abs(one.colour - other.colour).mean() > one.tuning.other_light
