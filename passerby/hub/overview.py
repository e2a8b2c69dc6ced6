"""What the hub knows of each camera, from its reports. It knows neither Ray nor the clock."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from passerby.messages.records import Record
from passerby.messages.reports import CameraStats, Report
from passerby.messages.status import CameraStatus, Health
from passerby.messages.supervision import Work

SILENT_S = 6.0  # three heartbeats
WINDOW_S = 6.0  # over which rates and delays are taken
TARDY = 1.25  # times `latency_s`


class CameraOverview:
    def __init__(self) -> None:
        self.worker = ""
        self._stats = CameraStats()
        self._heard_s: float | None = None
        self._latency_s = 0.0
        self._last: Record | None = None
        self._progress: deque[tuple[float, int]] = deque(maxlen=100)
        self._delays: deque[tuple[float, float]] = deque(maxlen=100)
        self.records = 0
        self._counts: Counter[str] = Counter()
        self._earlier: Counter[str] = Counter()

    def add(self, report: Report, shown: Sequence[Record], latency_s: float, now_s: float) -> Work:
        """Takes in a report, and its records as filtered by the camera's threshold."""
        before, stats = self._stats, report.stats
        if report.worker != self.worker:
            self.worker, self._earlier = report.worker, self._earlier + self._counts
            self._progress.clear()
            before, self._last = stats, None
        self._stats = stats
        self._counts = Counter(
            shed=stats.shed + report.dropped,
            late=report.late,
            damaged=stats.damaged,
            uncut=stats.uncut,
            lost=report.lost,
            reconnects=stats.reconnects,
        )
        self._heard_s, self._latency_s = now_s, latency_s
        self._progress.append((now_s, stats.frames))
        self.records += len(shown)
        if shown:
            self._last = shown[-1]
            self._delays.append((now_s, max(report.ages_s)))
        tardy = max(report.ages_s, default=0) > TARDY * latency_s
        moved, shed = stats.moved - before.moved, stats.shed - before.shed
        return Work(
            report.worker, 1, int(tardy), moved, shed, report.usage, stats.cpu_s - before.cpu_s
        )

    def pause(self) -> None:
        """Forgets the last report, so that the camera is `starting` when it is unpaused."""
        self._heard_s = None

    def lost_by(self, worker: str) -> int:
        return self._counts["lost"] if worker == self.worker else 0

    def status(self, now_s: float, health: Health | None = None) -> CameraStatus:
        """`health` is for a camera that has no actors to give their own."""
        health = health or self._health(now_s)
        counts: dict[str, Any] = dict(self._earlier + self._counts)
        status = CameraStatus(
            health.state,
            health.reason,
            records=self.records,
            decoder=self._stats.decoder,
            node=self._stats.node,
            blind=health == self._blindness(),
            **counts,
        )
        if health.state != "live" or self._last is None:
            return status
        delays = [delay for at_s, delay in self._delays if now_s - at_s <= WINDOW_S]
        latency_s = round(max(delays, default=self._last_delay_s()), 3)
        return replace(
            status,
            people=len(self._last.people),
            fps=self._fps(now_s),
            latency_s=latency_s,
            asleep=self._stats.asleep,
            awake_reason=self._stats.awake_reason,
        )

    def _health(self, now_s: float) -> Health:
        health = self._stats.health
        if self._heard_s is None:
            return Health("starting")
        if health.state == "ended":
            return health
        if now_s - self._heard_s > SILENT_S + self._latency_s:
            return Health("offline", "its actors have stopped reporting, and will be replaced.")
        if health.state != "live":
            return health
        if self._last is None:
            return Health("starting", "waiting for its first record.")
        return self._blindness() or health

    def _blindness(self) -> Health | None:
        if not (self._last and self._last.unknown):
            return None
        return Health("stalled", f"no detector is answering ({', '.join(self._last.missing)}).")

    def _fps(self, now_s: float) -> float:
        recent = [each for each in self._progress if now_s - each[0] <= WINDOW_S]
        if len(recent) < 2 or recent[-1][0] == recent[0][0]:
            return 0.0
        return round((recent[-1][1] - recent[0][1]) / (recent[-1][0] - recent[0][0]), 1)

    def _last_delay_s(self) -> float:
        return self._delays[-1][1] if self._delays else 0.0
