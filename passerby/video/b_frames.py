"""Notices H.264 frames that are sent out of order.

A stream need not declare them, and opening a live one reads too little for FFmpeg to meet one.
"""

from collections import deque

from passerby.video import annexb


class BFrames:
    DEPTH = 2
    """How many frames may be sent ahead of one that is shown earlier: enough for a pyramid."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=self.DEPTH + 1)
        self._found = False

    def see(self, data: bytes, pts: int) -> bool:
        """Whether there has been one yet. A step back in time alone may be the camera's jitter."""
        if not self._found and self._recent and pts < self._recent[-1]:
            self._found = annexb.is_h264_b_frame(data)
        self._recent.append(pts)
        return self._found

    @property
    def dts(self) -> int:
        """The last packet's dts, which is no later than the pts of any that is still to come."""
        return min(self._recent)
