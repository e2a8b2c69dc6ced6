"""What is true of each camera right now. Unlike events, it is never queued or replayed."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from passerby.messages.records import Record
from passerby.storage.store import Switches

HOLD_S = 2.5
"""The count is the most people seen this recently, so one missed frame switches no light off."""


@dataclass
class CameraState:
    state: str = "starting"
    known: bool = False
    """Whether `people` and `zones` mean anything."""
    people: int = 0
    zones: dict[str, int] = field(default_factory=dict)
    switches: Switches = field(default_factory=Switches)
    _recent: deque[tuple[float, int]] = field(default_factory=deque)

    def observe(self, records: Sequence[Record], zones: dict[str, int]) -> bool:
        """Returns whether a count changed."""
        before = self.people, self.zones
        for record in records:
            if not record.unknown:
                self._recent.append((record.pts_s, len(record.people)))
                while not 0 <= record.pts_s - self._recent[0][0] <= HOLD_S:
                    self._recent.popleft()
        self.people, self.zones = max((n for _, n in self._recent), default=0), zones
        return before != (self.people, self.zones)
