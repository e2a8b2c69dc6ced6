"""Turns the timestamps that sources really send into a timeline that only rises."""

import math

JUMP_S = 10.0
"""A leap in the timestamps that is longer than this is a change of clock, not a pause."""
_REORDERED_FRAMES = 16
"""The most by which H.264 and H.265 let a frame be sent ahead of its turn."""
_TICK_S = 0.001
"""The least step, which every container's time base can still tell apart."""


class Timeline:
    """Outlasts a stream's connections and a file's loops. It knows no clock of its own."""

    def __init__(self, origin_s: float = 0.0) -> None:
        self.origin_s = origin_s
        """The reading of the monotonic clock from which a live stream's age is counted."""
        self._newest_s = self._dts_s = -math.inf
        self._arrival_s = 0.0
        self._step_s = 0.04
        self._offset_s: float | None = None
        self._raw_s: float | None = None

    def restart(self, step_s: float) -> None:
        """The source was opened again: its next timestamp has nothing to do with the last."""
        self._step_s = step_s
        self._offset_s = self._raw_s = None

    def lead_in(self) -> None:
        """A file begins with frames that are not shown. Its first that is shown stays at 0."""
        if self._newest_s == -math.inf:
            self._offset_s = 0.0

    def pause_until(self, age_s: float) -> None:
        """Leaves a gap as long as an outage, so that nothing after it seems to follow at once."""
        self._newest_s = max(self._newest_s, age_s)

    def place(
        self,
        pts_s: float | None,
        dts_s: float | None = None,
        *,
        key: bool = False,
        reorder_depth: int = 0,
        arrival_s: float | None = None,
    ) -> tuple[float, float]:
        """Returns a packet's pts and dts.

        `arrival_s` is a live stream's age when the packet came.
        """
        raw_s = dts_s if pts_s is None else pts_s
        placed_s = self._expected(arrival_s)
        if raw_s is not None and raw_s != self._raw_s:
            if self._offset_s is None or self._jumped(raw_s + self._offset_s, placed_s, key):
                self._offset_s = placed_s - raw_s
            placed_s = raw_s + self._offset_s
        if arrival_s is None:
            placed_s = self._on_the_beat(placed_s)
        self._raw_s = raw_s
        self._arrival_s = arrival_s or 0.0

        if reorder_depth and not key and self._dts_s > -math.inf:
            decoded_s = self._dts_s + self._step_s
        else:
            placed_s = max(placed_s, self._newest_s + _TICK_S)
            decoded_s = placed_s - reorder_depth * self._step_s
        if reorder_depth and dts_s is not None and self._offset_s is not None:
            decoded_s = dts_s + self._offset_s
        self._dts_s = max(min(decoded_s, placed_s), self._dts_s + _TICK_S)
        self._newest_s = max(self._newest_s, placed_s)
        return max(placed_s, self._dts_s), self._dts_s

    def _expected(self, arrival_s: float | None) -> float:
        """Returns where a packet belongs when its own timestamp is no guide."""
        if arrival_s is None:
            return max(0.0, self._newest_s + self._step_s)
        if self._newest_s > arrival_s + JUMP_S:  # the camera's clock has run ahead of ours
            return self._newest_s + max(arrival_s - self._arrival_s, _TICK_S)
        return max(arrival_s, self._newest_s + _TICK_S)

    def _on_the_beat(self, placed_s: float) -> float:
        """Undoes a container's rounding, so that a video gives the same result in any of them."""
        beat_s = round(placed_s / self._step_s) * self._step_s
        return beat_s if abs(beat_s - placed_s) < 1.5 * _TICK_S else placed_s

    def _jumped(self, placed_s: float, expected_s: float, key: bool) -> bool:
        # A small step back is reordering or jitter; to follow it would make the timeline drift.
        slack_s = self._step_s * (1 if key else _REORDERED_FRAMES)
        ahead_s = placed_s - max(expected_s, self._newest_s)
        return placed_s < self._newest_s - slack_s or ahead_s > JUMP_S
