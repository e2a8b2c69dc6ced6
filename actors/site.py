"""A command's hold on a site: starts it, follows it, and takes it down."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from actors import calls, spawning
from actors.hub import HubActor
from actors.supervisor import Progress, SupervisorActor
from passerby.pipeline.plan import Plan

STOP_S = 3.0


class Site:
    def __init__(self, plan: Plan) -> None:
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        options = {"scheduling_strategy": here, "max_restarts": 0 if plan.replay else -1}
        spawning.spawn(HubActor, calls.HUB, **options)
        self._supervisor = spawning.spawn(SupervisorActor, calls.SUPERVISOR, plan, **options)
        self._replay = plan.replay

    def progress(self, wait_s: float) -> Progress | None:
        """Waits that long for news. None while the supervisor is restarting."""
        try:
            progress: Progress = ray.get(self._supervisor.progress.remote(wait_s))
        except RayError as error:
            if self._replay:
                raise spawning.as_failure(error, "The supervisor") from None
            return None
        return progress

    def apply(self, plan: Plan) -> None:
        ray.get(self._supervisor.apply.options(max_task_retries=-1).remote(plan))

    def stop(self) -> None:
        with suppress(RayError):
            ray.get(self._supervisor.stop.remote(), timeout=STOP_S)
        for name in ray.util.list_named_actors():
            spawning.kill(name)


@contextmanager
def running(plan: Plan) -> Iterator[Site]:
    site = Site(plan)
    try:
        yield site
    finally:
        site.stop()
