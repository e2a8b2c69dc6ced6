"""One camera's fusion actor: it joins the pools' answers by timestamp, and reports to the hub."""

import math
import time
from contextlib import suppress
from dataclasses import replace

import ray
from ray.exceptions import RayError

from actors.runtime import calls
from actors.runtime.calls import Actor, Ref
from passerby.config.topology import Topology
from passerby.logs import configure_logs
from passerby.messages.mode import Mode
from passerby.messages.reports import CameraStats, CameraUpdate, Receipt, Report
from passerby.messages.wire import pack
from passerby.pipeline.fuser import Fuser
from passerby.pipeline.fusion import FusionPipeline
from passerby.pipeline.reporter import Reporter

TOPOLOGY_WAIT_S = 0.05
LAST_WRITE_S = 2.0  # Once a camera has stopped, nobody could send its events again.


class FusionActor:
    def __init__(
        self, name: str, worker: str, topology: Topology, mode: Mode, camera: Actor, skip: int
    ) -> None:
        """`skip` track ids are left to an earlier worker that is cut off, and may still run."""
        configure_logs()
        self._name, self._camera, self._mode = name, camera, mode
        self._hub, self._supervisor = ray.get_actor(calls.HUB), ray.get_actor(calls.SUPERVISOR)
        while (last_track := calls.result(self._hub.last_track.remote(name), int)) is None:
            time.sleep(calls.RETRY_S)  # Without the hub, track ids could be given out twice.
        self._reporter = Reporter(name, worker)
        fuser = Fuser(name, topology, last_track + skip + 1)
        self._pipeline = FusionPipeline(fuser, self._reporter, mode)
        self._version = 0
        self._fetching: tuple[Ref, int] | None = None
        self._sent: tuple[Ref, Report] | None = None
        self._reported_s = time.monotonic()
        self._ending: str | None = None

    def run(self) -> str:
        """Returns when the camera has stopped, with any warning about its recording.

        A restarted supervisor calls again, and so learns when the first call has ended.
        """
        feedback = b""
        while self._ending is None:
            update = calls.message(self._camera.next_update.remote(feedback), CameraUpdate)
            self._follow_topology(update.version)
            feedback = pack(self._pipeline.take(update, time.monotonic()))
            stats = replace(update.stats, cpu_s=update.stats.cpu_s + time.process_time())
            if update.closing:
                self._report_everything(stats)
            elif self._is_report_due() and self._is_answered(self._mode.write_wait_s):
                self._report(stats, self._mode.write_wait_s)
            self._ending = stats.health.reason if update.last else None
        return self._ending

    def _follow_topology(self, version: int) -> None:
        if version > self._version and not self._fetching:
            self._fetching = self._supervisor.topology_for.remote(self._name), version
        if self._fetching and calls.ready([self._fetching[0]], TOPOLOGY_WAIT_S):
            (call, version), self._fetching = self._fetching, None
            with suppress(RayError):  # The supervisor is restarting, and will be asked again.
                if isinstance(topology := ray.get(call), Topology):
                    self._pipeline.configure(topology)
                self._version = version

    def _is_report_due(self) -> bool:
        waited_s = time.monotonic() - self._reported_s
        return waited_s >= self._mode.report_every_s or self._reporter.is_filling

    def _report(self, stats: CameraStats, wait_s: float) -> None:
        report, self._reported_s = self._reporter.take_report(stats, time.time()), time.monotonic()
        self._sent = self._hub.report.remote(pack(report), wait_s), report

    def _report_everything(self, stats: CameraStats) -> None:
        while True:
            self._is_answered(math.inf)
            self._report(stats, max(self._mode.write_wait_s, LAST_WRITE_S))
            if self._is_answered(math.inf) and not self._reporter.has_unsent_events:
                return
            time.sleep(calls.RETRY_S)

    def _is_answered(self, timeout_s: float) -> bool:
        """Whether the last report's call has ended, within that time."""
        if self._sent and calls.ready([self._sent[0]], timeout_s):
            (call, report), self._sent = self._sent, None
            read = calls.result if self._mode.heals else calls.message
            self._reporter.acknowledge(report, read(call, Receipt))
        return self._sent is None
