"""A command's hold on a site: starts it, follows it, and takes it down."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import ray
import structlog
from ray.exceptions import GetTimeoutError, RayError

from actors.hub import HubActor
from actors.pool_set import require_gpus
from actors.runtime import calls, plan_store, ray_logs, spawning
from actors.runtime.nodes import list_nodes
from actors.supervisor import Progress, SupervisorActor
from actors.workers import FAREWELL_S
from passerby.config.topology import MAX_CAMERAS
from passerby.errors import InputError, PasserbyError
from passerby.messages.plan import Plan
from passerby.messages.status import SiteStatus

STOP_S = FAREWELL_S + 5  # it takes this long only if an actor hangs
ANSWER_S = 10.0
HUNG_S = 20.0
START_S = 120.0
ATTENDED_S = 6.0  # a site's command calls more often than this
MAX_CALLS = 4 * MAX_CAMERAS  # each camera keeps a call open at the supervisor

log = structlog.get_logger()


class SiteHandle:
    def __init__(self, plan: Plan) -> None:
        nodes = list_nodes(cluster=plan.cluster)
        head = next(node for node in nodes if node.head)
        if head.address != calls.own_address():
            raise InputError(
                f"--address: the site's files must be on the head, {head.address}. Run this there."
            )
        require_gpus(plan, nodes)
        if plan.cluster:
            _clear_the_way(plan.topology.name)
        ray_logs.relay_warnings()
        plan_store.save(plan)
        restarts = 0 if plan.replay else -1
        options = {"max_restarts": restarts, "max_concurrency": MAX_CALLS}
        options |= spawning.on_node(head.id)
        spawning.spawn(HubActor, calls.HUB, **options)
        self._supervisor = spawning.spawn(SupervisorActor, calls.SUPERVISOR, **options)
        self._replay = plan.replay
        self._patience_s = START_S

    def progress(self, wait_s: float) -> Progress | None:
        """Waits that long for news. None while the supervisor is restarting."""
        try:
            timeout_s = None if self._replay else wait_s + self._patience_s
            progress: Progress = ray.get(
                self._supervisor.progress.remote(wait_s), timeout=timeout_s
            )
        except GetTimeoutError:
            log.warning("restarting the supervisor", reason="it stopped answering")
            spawning.kill(calls.SUPERVISOR, restart=True)
        except RayError as error:
            if self._replay:
                raise spawning.as_failure(error, "The supervisor") from None
            time.sleep(wait_s)
        else:
            self._patience_s = HUNG_S
            return progress
        self._patience_s = START_S
        return None

    def has_stopped(self, progress: Progress | None) -> bool:
        """Whether `passerby stop` has ended the site. Raises if something else has."""
        if progress:
            return progress.finished
        has_head = any(node.head for node in list_nodes(cluster=True))
        # Asked for a dead actor, `get_actor` may still give the handle that it has cached.
        if has_head and calls.SUPERVISOR in ray.util.list_named_actors():
            with suppress(ValueError):
                return self._is_replaced()
        if plan_store.exists():
            raise PasserbyError("The site has ended, as Ray has stopped on its head. Run it again.")
        return True

    def stop(self) -> None:
        with suppress(ValueError):
            if self._is_replaced():
                return
        stop()

    def _is_replaced(self) -> bool:
        """Whether a later command's site has this name. Raises ValueError if none has."""
        return bool(ray.get_actor(calls.SUPERVISOR) != self._supervisor)

    def apply(self, plan: Plan) -> None:
        """Raises PasserbyError, having changed nothing, if a pool does not load."""
        try:
            ray.get(self._supervisor.apply.options(max_task_retries=-1).remote(plan))
        except RayError as error:
            raise spawning.as_failure(error, "The supervisor") from None

    def refuse(self, reason: str) -> None:
        """Has the site's status say why an edit was not taken up."""
        self._supervisor.refuse.options(max_task_retries=-1).remote(reason)


@contextmanager
def running(plan: Plan) -> Iterator[SiteHandle]:
    site = SiteHandle(plan)
    try:
        yield site
    finally:
        site.stop()


def namespaces() -> set[str]:
    """Those of the cluster that have named actors."""
    return {actor["namespace"] for actor in ray.util.list_named_actors(all_namespaces=True)}


def status(namespace: str | None = None) -> SiteStatus:
    with suppress(RayError, ValueError):
        hub = ray.get_actor(calls.HUB, namespace)
        found: SiteStatus | None = calls.message(hub.status.remote(), ANSWER_S)
        if found:
            return found
    raise PasserbyError("The site's hub is starting. Try again in a few seconds.")


def stop(namespace: str | None = None) -> None:
    namespace = namespace or ray.get_runtime_context().namespace
    with suppress(RayError, ValueError):
        ray.get(ray.get_actor(calls.SUPERVISOR, namespace).stop.remote(), timeout=STOP_S)
    plan_store.forget(namespace)
    spawning.kill(calls.SUPERVISOR, namespace)  # first, or it would replace the others
    for actor in ray.util.list_named_actors(all_namespaces=True):
        if actor["namespace"] == namespace:
            spawning.kill(actor["name"], namespace)


def _clear_the_way(name: str) -> None:
    """Replaces a site of the same name whose command is gone."""
    if not ray.util.list_named_actors():
        return
    with suppress(RayError, ValueError):
        time.sleep(ATTENDED_S)
        supervisor = ray.get_actor(calls.SUPERVISOR)
        if calls.message(supervisor.unattended_s.remote(), ANSWER_S) < ATTENDED_S - 2:
            raise InputError(
                f"name: the site {name} is running on this cluster. Save its topology to change "
                "it, end it with `passerby stop`, or give this one another name."
            )
    stop()
    while ray.util.list_named_actors():
        time.sleep(0.2)
