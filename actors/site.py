"""A command's hold on a site: starts it, follows it, and takes it down."""

import time
from contextlib import suppress

import ray
import structlog
from ray.exceptions import GetTimeoutError, RayError

from actors.hub import HubActor
from actors.hub_link import HUNG_S, START_S
from actors.runtime import calls, plan_store, ray_logs, spawning
from actors.runtime.nodes import list_nodes, own_address
from actors.supervisor import SupervisorActor
from passerby.config.topology import MAX_CAMERAS
from passerby.control.pool_schedule import require_gpus
from passerby.control.workers import FAREWELL_S
from passerby.errors import InputError, PasserbyError
from passerby.messages.plan import Plan
from passerby.messages.status import SiteStatus
from passerby.messages.supervision import Progress

STOP_S = FAREWELL_S + 5  # it takes this long only if an actor hangs
ANSWER_S = 10.0
ATTENDED_S = 6.0  # a site's command calls more often than this
MAX_CALLS = 4 * MAX_CAMERAS  # each camera keeps a call open at the supervisor

log = structlog.get_logger()


class SiteHandle:
    def __init__(self, plan: Plan) -> None:
        nodes = list_nodes(cluster=plan.cluster)
        head = next(node for node in nodes if node.head)
        if head.address != own_address():
            raise InputError(
                f"--address: the site's files must be on the head, {head.address}. Run this there."
            )
        require_gpus(plan, nodes)
        if plan.cluster:
            _clear_the_way(plan.topology.name)
        ray_logs.relay_warnings()
        plan_store.save(plan)
        restarts = -1 if plan.mode.heals else 0
        options = {"max_restarts": restarts, "max_concurrency": MAX_CALLS}
        options |= spawning.on_node(head.id)
        spawning.spawn(HubActor, calls.HUB, **options)
        self._supervisor = spawning.spawn(SupervisorActor, calls.SUPERVISOR, **options)
        self._mode = plan.mode
        self._patience_s, self._heard_s = START_S, time.monotonic()

    def progress(self, wait_s: float) -> Progress | None:
        """Waits that long for news, or returns None while the supervisor is restarting.

        Raises PasserbyError if the site cannot heal.
        """
        try:
            timeout_s = calls.limit_s(wait_s + self._patience_s * self._mode.patience)
            progress: Progress = ray.get(
                self._supervisor.progress.remote(wait_s), timeout=timeout_s
            )
        except GetTimeoutError:
            log.warning("restarting the supervisor", reason="it stopped answering")
            spawning.kill(calls.SUPERVISOR, restart=True)
        except RayError as error:
            if not self._mode.heals:
                raise calls.as_failure(error, "The supervisor") from None
            time.sleep(wait_s)
        else:
            self._patience_s, self._heard_s = HUNG_S, time.monotonic()
            if progress.fatal:
                raise progress.fatal
            return progress
        if time.monotonic() - self._heard_s > START_S:
            raise PasserbyError("The site has ended, as its supervisor cannot start. See the log.")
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

    def status(self) -> SiteStatus:
        return status()

    def stop(self) -> None:
        with suppress(ValueError):
            if self._is_replaced():
                return
        stop()

    def _is_replaced(self) -> bool:
        """Whether a later command's site has this name. Raises ValueError if none has."""
        return bool(ray.get_actor(calls.SUPERVISOR) != self._supervisor)


def namespaces() -> set[str]:
    """Returns the cluster's namespaces that have named actors."""
    return {actor["namespace"] for actor in ray.util.list_named_actors(all_namespaces=True)}


def status(namespace: str | None = None) -> SiteStatus:
    with suppress(RayError, ValueError):
        hub = ray.get_actor(calls.HUB, namespace)
        return calls.message(hub.status.remote(), SiteStatus, ANSWER_S)
    raise PasserbyError("The site's hub is starting. Try again in a few seconds, or see the log.")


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
        if calls.message(supervisor.unattended_s.remote(), float, ANSWER_S) < ATTENDED_S - 2:
            raise InputError(
                f"name: the site {name} is running on this cluster. Save its topology to change "
                "it, end it with `passerby stop`, or give this one another name."
            )
    stop()
    while ray.util.list_named_actors():
        time.sleep(0.2)
