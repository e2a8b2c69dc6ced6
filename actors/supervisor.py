"""The supervisor owns the topology, and makes the running actors match it. It sees no frame."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import ray
import structlog
from ray.exceptions import RayError

from actors.executor import Executor
from actors.hub_link import HubLink
from actors.runtime import calls, plan_store, spawning
from passerby.config.editing import PlaceChange
from passerby.config.topology import Topology
from passerby.control.configuration import Configuration
from passerby.control.desired import Desired
from passerby.control.pool_schedule import require_gpus
from passerby.control.reconciler import MAX_TICK_S, STOP, Reconciler
from passerby.control.replicas import LOAD_S
from passerby.control.workers import FAREWELL_S
from passerby.errors import PasserbyError
from passerby.logs import configure_logs
from passerby.messages.assignment import Assignment
from passerby.messages.plan import Outcome, Plan
from passerby.messages.supervision import Progress, SupervisorNews
from passerby.messages.wire import pack, unpack
from passerby.tasks import Notices, keep_running

POLL_S = 60.0
ROUND_S = 1.5  # The hub, which reports every second, or an actor usually has news sooner.
ABANDONED_S = 15.0

log = structlog.get_logger()


class SupervisorActor:
    """Ray restarts it. It then reads the plan again, and adopts the actors that it finds."""

    async def __init__(self) -> None:  # type: ignore[misc]
        configure_logs()
        plan = plan_store.load()
        os.environ.update(plan.environment)
        self._news, self._round = asyncio.Event(), asyncio.Event()
        self._configuration = Configuration(plan, self._load_pools, self._publish)
        self._desired = Desired(plan)
        self._edit: Desired | None = None
        self._reconciler, self._executor = Reconciler(self._desired), Executor(self._news.set)
        self._hub, self._notices = HubLink(), Notices()
        self._unattended_s = 0.0
        self._stopping = False
        self._reconcile()
        loops = self._supervise, self._follow_hub, self._configuration.follow_file
        self._tasks = [keep_running(loop, self._notices) for loop in loops]

    async def apply(self, change: PlaceChange) -> Outcome:
        """Saves and takes up a change from the page. The hub has it by the time of the answer."""
        outcome = await self._configuration.apply(change)
        with suppress(RayError):
            await self._hub.give(self._desired.plan)
        return outcome

    async def topology_for(self, camera: str) -> Topology | None:
        plan = self._desired.plan
        return plan.for_camera(camera) if camera in plan.topology.cameras else None

    async def assignment(self, camera: str, worker: str, node: str, known: bytes) -> bytes:
        """Answers a camera's long poll, once its assignment differs from the one it knows."""
        if (held := self._reconciler.workers.active.get(camera)) and not held.started:
            self._executor.observed.located[worker] = node
            self._news.set()
        before = unpack(known, Assignment)

        def current() -> Assignment:
            stops = self._stopping or before.stop
            return STOP if stops else self._reconciler.assignment(camera, worker) or before

        await self._until(lambda: current() != before, POLL_S)
        return pack(current())

    async def progress(self, wait_s: float) -> Progress:
        """Waits that long for news. The call also tells that the site's command is there."""
        self._unattended_s = 0.0
        with suppress(TimeoutError):
            await asyncio.wait_for(self._round.wait(), wait_s)
        own, hub = self._reconciler.progress(), self._hub
        failure, fatal = hub.failure or own.failure, hub.fatal or own.fatal
        finished = own.finished or self._stopping
        return replace(own, url=hub.url, failure=failure, fatal=fatal, finished=finished)

    async def unattended_s(self) -> bytes:
        return pack(self._unattended_s)

    async def stop(self) -> None:
        """Returns when what the cameras and the hub hold is written."""
        self._stopping = True
        for task in self._tasks:
            task.cancel()
        self._end_round()
        running = {w.name for w in self._reconciler.workers.everyone if w.started}
        deadline_s = time.monotonic() + FAREWELL_S
        while (late := running - self._executor.observed.ended.keys()) and (
            time.monotonic() < deadline_s
        ):
            await asyncio.sleep(0.02)
        if late:
            log.warning("cameras did not finish, so their last clips are lost", count=len(late))
        await self._hub.stop()

    async def _load_pools(self, plan: Plan) -> None:
        """Loads an edit's new pools while the old ones serve. Raises if one fails."""
        require_gpus(plan, self._reconciler.nodes)
        edit = self._edit = Desired(plan)
        try:
            self._reconcile()
            if not await self._until(lambda: self._reconciler.has_loaded(edit), LOAD_S):
                raise PasserbyError(f"No node had room to load its pools in {LOAD_S:g} s.")
        finally:
            self._edit = None

    def _publish(self, plan: Plan) -> None:
        if not self._stopping:
            plan_store.save(plan)
            is_edit = plan.version != self._desired.plan.version
            self._desired = Desired(plan) if is_edit else self._desired
            self._desired.plan = plan
            self._reconcile()

    async def _supervise(self) -> None:
        while True:
            await asyncio.sleep(0.02)  # News comes in bursts.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), ROUND_S)
            self._reconcile()

    def _reconcile(self) -> None:
        self._news.clear()
        plan, reconciler = self._desired.plan, self._reconciler
        observed = self._executor.observe(plan)
        actions = reconciler.reconcile(self._desired, observed, time.monotonic(), self._edit)
        self._executor.carry_out(actions, plan)
        if observed.loaded:  # A camera must not be live before its pool shows a replica.
            self._hub.tell(self._own_news())
        self._end_round()

    def _end_round(self) -> None:
        self._round.set()
        self._round = asyncio.Event()

    async def _until(self, is_met: Callable[[], bool], timeout_s: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while not is_met():
                    await self._round.wait()
                return True
        return False

    async def _follow_hub(self) -> None:
        owned = self._desired.plan.cluster and not self._desired.plan.detached
        while not (owned and self._unattended_s > ABANDONED_S):
            news = await self._hub.sync(self._desired.plan, self._own_news())
            self._unattended_s += min(news.elapsed_s, MAX_TICK_S) if news else calls.RETRY_S
            self._executor.observed.news += [news] if news else []
            self._news.set()
        self._leaving = asyncio.create_task(self._remove_site())

    def _own_news(self) -> SupervisorNews:
        news = self._reconciler.news()
        return replace(news, problems=(*news.problems, *self._notices))

    async def _remove_site(self) -> None:
        log.warning("stopping the site, whose command is gone")
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stop(), ABANDONED_S)
        plan_store.forget()
        for name in sorted(ray.util.list_named_actors(), key=lambda n: n == calls.SUPERVISOR):
            spawning.kill(name)
