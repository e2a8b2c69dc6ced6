"""One camera's fusion actor. It lives inside one long call, and polls its camera for updates."""

import pickle
import time
from dataclasses import replace

import ray

from actors.runtime import calls
from actors.runtime.calls import Actor, Ref
from passerby.config.topology import Topology
from passerby.logs import configure_logs
from passerby.messages.reports import CameraStats, CameraUpdate, Report
from passerby.pipeline.fuser import Fuser
from passerby.pipeline.fusion import FusionPipeline
from passerby.pipeline.reporter import Reporter

RETRY_S = 0.5


class FusionActor:
    def __init__(
        self, name: str, worker: str, topology: Topology, camera: Actor, replay: bool, skip: int
    ) -> None:
        """`skip` track ids are left to an earlier worker that is out of reach, and may still run."""
        configure_logs()
        self._camera, self._hub, self._replay = camera, ray.get_actor(calls.HUB), replay
        self._fuser = Fuser(name, topology, _last_track(self._hub, name) + skip + 1)
        self._reporter = Reporter(name, worker, topology)
        self._sent: tuple[Ref, Report] | None = None
        self._hub_away = self._has_run = False

    def run(self) -> str | None:
        """Returns when the camera stops, with any warning about its recording. If it fails, so
        does this. A restarted supervisor calls again, and so learns when the first call has ended.
        """
        if self._has_run:
            return None
        self._has_run = True
        pipeline, feedback = FusionPipeline(self._fuser, self._reporter, replay=self._replay), None
        while isinstance(update := calls.next_update(self._camera, feedback), CameraUpdate):
            if update.topology:
                self._fuser.topology = pickle.loads(update.topology)
                self._reporter.configure(self._fuser.topology)
            feedback = pipeline.take(update, time.monotonic())
            if update.closing or not self._replay or self._reporter.is_worth_a_call:
                stats = replace(update.stats, cpu_s=update.stats.cpu_s + time.process_time())
                self._report(stats, closing=update.closing)
        return update

    def _report(self, stats: CameraStats, *, closing: bool) -> None:
        """Sends all that the reporter holds, unless the last report is still on its way."""
        while self._settled(wait=closing or self._replay):
            report = self._reporter.take_report(stats, self._fuser.join.late)
            self._sent = calls.send_report(self._hub, report), report
            if not closing or (self._settled(wait=True) and not self._hub_away):
                return
            time.sleep(RETRY_S)

    def _settled(self, *, wait: bool) -> bool:
        """Whether the last report is with the hub, or back with the reporter."""
        if self._sent is None:
            return True
        ref, report = self._sent
        if not calls.ready([ref], None if wait else 0):
            return False
        self._sent = None
        if self._replay:
            ray.get(ref)  # recorded video must lose nothing, so a failure is the command's
            return True
        taken: bool | None = calls.result(ref)
        if not taken:  # only the report that the hub died with can have been written
            self._reporter.put_back(report, maybe_written=taken is None and not self._hub_away)
        self._hub_away = not taken
        return True


def _last_track(hub: Actor, camera: str) -> int:
    """Waits for the hub, without which track ids could be given out twice."""
    while (last := calls.result(hub.last_track.remote(camera))) is None:
        time.sleep(RETRY_S)
    return int(last)
