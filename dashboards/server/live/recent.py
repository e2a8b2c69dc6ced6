"""A camera's last few seconds of records, and how promptly they come."""

import math
from collections import deque
from collections.abc import Sequence

from passerby.messages.records import Record

MAX_RECORDS = 256
LAG_BATCHES = 25
STILL_GAP_S = 1.5
"""Records this far apart are a still scene's, and the page need not wait for the next one."""


class RecentRecords:
    def __init__(self) -> None:
        self.records: deque[Record] = deque(maxlen=MAX_RECORDS)
        self._lags_s: deque[float] = deque(maxlen=LAG_BATCHES)

    @property
    def lag_s(self) -> float:
        """Returns the time from a frame's arrival at its camera until the hub has its box.

        The second longest of late, so that one hiccup does not hold the video back.
        """
        return sorted(self._lags_s)[-2] if len(self._lags_s) > 1 else -math.inf

    def forget_lag(self) -> None:
        self._lags_s.clear()

    def add(self, batch: Sequence[Record], keep_s: float, now_s: float) -> None:
        records, first = self.records, batch[0]
        if records and first.pts_s < records[-1].pts_s:  # the camera's actor has restarted
            records.clear()
            self.forget_lag()
        # The frames after the last record have been waiting for this one, to glide to it.
        glides = records and first.pts_s - records[-1].pts_s < STILL_GAP_S
        # A batch that follows a still scene may be a decoder's catching up, which will not recur.
        self._lags_s.append(now_s - (records[-1] if glides else batch[-1]).time_s)
        records += batch
        while records[0].pts_s < batch[-1].pts_s - keep_s:
            records.popleft()
