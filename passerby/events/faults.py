"""Makes `camera` events from the site's status: one for a fault, and one for its recovery."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from passerby.messages.events import Event, event_id
from passerby.messages.status import CameraStatus, SiteStatus

FAULT_S = 3.0
"""A fault that mends itself sooner, such as one reconnection, is not worth telling."""
BLIND_S = 10.0
"""How long a camera's frames may go unanswered, as they do while a replica restarts."""
START_S = 120.0
"""How long a camera, and the detectors behind it, may take to start."""
RECOVERY_S = 3.0
BLIND = "blind"
"""The state in a camera event when video arrives and no detector answers."""


@dataclass
class _Condition:
    well: bool
    since_s: float
    """When it began, on the steady clock. `time_s` is the same on the wall clock."""
    time_s: float
    has_worked: bool = False
    fault: Event | None = None


class FaultWatch:
    def __init__(self) -> None:
        self._cameras: dict[str, _Condition] = {}

    def adopt(self, still_open: Iterable[Event]) -> None:
        """Takes over the faults that an earlier hub announced."""
        for event in still_open:
            if event.kind == "camera":
                self._cameras[event.camera] = _Condition(False, 0, event.start_s, True, event)

    def observe(self, status: SiteStatus, now_s: float, time_s: float) -> list[Event]:
        events = []
        for name in list(self._cameras):
            if name not in status.cameras or status.cameras[name].state in ("paused", "ended"):
                events += _close(self._cameras.pop(name), time_s)
        for name, camera in status.cameras.items():
            if camera.state not in ("paused", "ended"):
                events += self._follow(name, camera, now_s, time_s)
        return events

    def close(self, time_s: float) -> list[Event]:
        return [event for held in self._cameras.values() for event in _close(held, time_s)]

    def open_ids(self) -> list[str]:
        return [held.fault.id for held in self._cameras.values() if held.fault]

    def _follow(self, name: str, camera: CameraStatus, now_s: float, time_s: float) -> list[Event]:
        state = BLIND if camera.blind else camera.state
        well = state == "live"
        held = self._cameras.setdefault(name, _Condition(well, now_s, time_s))
        if held.well != well:
            held.well, held.since_s, held.time_s = well, now_s, time_s
        held.has_worked |= well
        lasted_s = now_s - held.since_s
        if well and held.fault and lasted_s >= RECOVERY_S:
            reason = f"Working again after being {held.fault.state}."
            recovery = _event(name, held.time_s, held.time_s, "live", reason)
            return [*_close(held, held.time_s), replace(recovery, closed=True)]
        if not well and not held.fault and lasted_s >= _patience_s(state, held.has_worked):
            held.fault = _event(name, held.time_s, time_s, state, camera.reason or "No picture.")
            return [held.fault]
        return []


def _patience_s(state: str, has_worked: bool) -> float:
    if state not in (BLIND, "starting"):
        return FAULT_S
    if not has_worked:
        return START_S
    return BLIND_S if state == BLIND else 3 * BLIND_S


def _event(camera: str, start_s: float, seen_s: float, state: str, reason: str) -> Event:
    key = event_id(start_s, camera, state)
    return Event(key, "camera", camera, start_s, max(seen_s, start_s), state=state, reason=reason)


def _close(held: _Condition, time_s: float) -> list[Event]:
    fault, held.fault = held.fault, None
    return [replace(fault, seen_s=max(time_s, fault.seen_s), closed=True)] if fault else []
