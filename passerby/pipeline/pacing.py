"""Which of a live camera's frames are analysed, and which of those are sent."""

import math
from collections.abc import Sequence

from passerby.messages.looks import Batch
from passerby.video.frames import Frame

BATCH_SHARE = 0.8  # of `latency_s`, spent gathering a batch; the rest is for the pools and fusion
MIN_BATCH_SHARE = 0.45  # while the pools are slow
QUICK_SHARE = 0.2  # while someone is watching, or may be about to come in
QUICK_LOOKS = 5  # in a burst. Each second of rest beyond `latency_s` earns one back.
MAX_INTERVAL_S = 1.0  # viewers and health need the camera this often, whatever `latency_s` is
SAFETY = 1.5  # times what the pools lately took
GAIN = 0.3  # of each batch on that. One slow answer changes little, since short batches cost CPU
MIN_WAIT_SHARE = 0.5  # of `latency_s`: a frame that is late already still waits for its answers
START_FRAMES, START_WAIT_S = 15, 4.0
"""A camera's first frames wait longer. Their looks cost ten usual ones, and come while other
cameras start. A late one would leave the camera blind until its next recovery."""
HEARTBEAT_S = 2.0
EMPTY_EVERY_S = 0.7  # between batches that show nobody and need no look, while something stirs
FIRST_RECOVERY_S, RECOVERY_S = 1.0, 20.0  # between whole-frame looks that follow unanswered ones
OVERLOADED_RECOVERY_S = 90.0


class BatchInterval:
    """Makes batches as long as leaves the pools the time that they have lately needed.

    They are short for a viewer or a newcomer, unless the pools are slow. Leaves or rain would keep
    them short for ever, so the extra looks that a newcomer may have are limited.
    """

    def __init__(self) -> None:
        self._taken_s = self._latest_s = 0.0
        self._credit, self._looked_s = float(QUICK_LOOKS), -math.inf

    def note(self, taken_s: float) -> None:
        """Takes in the time from a look to its answer."""
        self._latest_s = max(self._latest_s, taken_s)

    def charge(self, now_s: float, latency_s: float) -> None:
        """Takes in that a batch has needed looks."""
        is_extra = now_s - self._looked_s < MIN_BATCH_SHARE * latency_s
        self._credit, self._looked_s = max(self._credit_at(now_s, latency_s) - is_extra, 0), now_s

    def next_interval_s(
        self, latency_s: float, now_s: float, *, watched: bool = False, expectant: bool = False
    ) -> float:
        self._taken_s += GAIN * (min(self._latest_s, latency_s) - self._taken_s)
        self._latest_s = 0.0
        left_s = max(latency_s - SAFETY * self._taken_s, MIN_BATCH_SHARE * latency_s)
        usual_s = min(left_s, BATCH_SHARE * latency_s, MAX_INTERVAL_S)
        if watched or (expectant and self._credit_at(now_s, latency_s) >= 1):
            return min(max(QUICK_SHARE * latency_s, 2 * self._taken_s), usual_s)
        return usual_s

    def _credit_at(self, now_s: float, latency_s: float) -> float:
        return min(self._credit + max(now_s - self._looked_s - latency_s, 0), QUICK_LOOKS)


class RateLimiter:
    """Holds a camera to its share of frames under overload. Still frames are free."""

    def __init__(self, phase: float = 0.0) -> None:
        """`phase`, from 0 to 1, keeps cameras with one share from all taking the same moment."""
        self.moved = 0
        self._phase = phase
        self._credit = 0.0
        self._at_s = 0.0

    def admit(self, frames: Sequence[Frame], max_fps: float | None, now_s: float) -> list[Frame]:
        """Returns as many as the share allows, evenly spaced and ending with the newest."""
        elapsed_s, self._at_s = now_s - self._at_s, now_s
        if max_fps is None:
            self._credit = len(frames) + self._phase
            return list(frames)
        self._credit = min(self._credit + max_fps * elapsed_s, len(frames) + 1 + self._phase)
        count = min(len(frames), math.floor(self._credit))
        return [frames[(n + 1) * len(frames) // count - 1] for n in range(count)]

    def charge(self, batch: Batch) -> None:
        moved = sum(not stamp.still for stamp in batch.stamps)
        self._credit -= moved
        self.moved += moved


class Recovery:
    """Spaces out the whole-frame looks that follow an unanswered look.

    One costs as much as ten usual looks. In a busy pool it would miss its own deadline, make
    other cameras miss theirs, and so call for more of its kind without end. So the wait doubles
    while they keep being needed.
    """

    def __init__(self) -> None:
        self.owed = False
        self._looked_s, self._wait_s = -math.inf, 0.0

    def is_due(self, now_s: float, *, overloaded: bool = False) -> bool:
        waited_s = now_s - self._looked_s
        if not self.owed or waited_s < (OVERLOADED_RECOVERY_S if overloaded else self._wait_s):
            return False
        again = waited_s < 2 * RECOVERY_S
        self._wait_s = min(2 * self._wait_s, RECOVERY_S) if again else FIRST_RECOVERY_S
        self.owed, self._looked_s = False, now_s
        return True

    def hasten(self) -> None:
        """A pool has other replicas now, so the next try need not wait."""
        self._looked_s = -math.inf


class Heartbeat:
    """Lets a scene that has been still for a while send only a heartbeat."""

    def __init__(self) -> None:
        self._moved_s = self._sent_s = self._recorded_s = -math.inf

    def should_send(self, batch: Batch, now_s: float, *, news: bool, empty: bool = False) -> bool:
        if any(len(stamp.changes) for stamp in batch.stamps):
            self._moved_s = now_s
        busy = bool(batch.stamps) and now_s - self._moved_s < HEARTBEAT_S
        busy = busy and not (empty and now_s - self._recorded_s < EMPTY_EVERY_S)
        # A batch spans several frames, so one that comes a little late still leaves no gap. A
        # sleeping decoder's next frame is waited for.
        waited_s = now_s - (self._recorded_s if batch.stamps else self._sent_s)
        due = waited_s >= HEARTBEAT_S * (0.85 if batch.stamps else 1.2)
        if news or busy or batch.questions or due:
            self._sent_s = now_s
            self._recorded_s = now_s if batch.stamps else self._recorded_s
            return True
        return False
