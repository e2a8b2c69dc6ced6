"""Carries out the reconciler's actions with Ray, and notes what comes of them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import RayError

from actors import site_tracker
from actors.camera import CameraActor
from actors.detector import DetectorActor
from actors.fusion import FusionActor
from actors.runtime import calls, spawning
from actors.runtime.nodes import list_nodes
from actors.segmentation import SegmentationActor
from passerby.config.detectors import Segmentation
from passerby.control.actions import Action, Kill, LoadReplica, Observed, Probe, RunWorker
from passerby.control.desired import fusion_of
from passerby.control.pool_schedule import gpu_share
from passerby.experts import model_files
from passerby.experts.batching import MAX_BATCH, may_batch
from passerby.messages.plan import Plan
from passerby.messages.traits import Traits
from passerby.messages.wire import unpack


class Executor:
    def __init__(self, on_news: Callable[[], None]) -> None:
        self.observed = Observed()
        """What has happened since the last call of `observe`."""
        self._on_news = on_news
        self._tasks: set[asyncio.Task[None]] = set()

    def observe(self, plan: Plan) -> Observed:
        observed, nodes = self.observed, self.observed.nodes
        observed.alive = set(ray.util.list_named_actors()) - {
            calls.HUB,
            calls.SUPERVISOR,
            site_tracker.NAME,
        }
        observed.nodes = list_nodes(cluster=plan.cluster) if plan.cluster or not nodes else nodes
        self.observed = Observed(nodes=observed.nodes)
        return observed

    def carry_out(self, actions: Iterable[Action], plan: Plan) -> None:
        for action in actions:
            match action:
                case RunWorker(name, camera, node):
                    if node:
                        _spawn_worker(action, node, plan)
                    self._follow(name, f"The camera {camera}", self._run(name))
                case LoadReplica(name, pool):
                    if action.new:
                        _spawn_replica(action, plan)
                    self._follow(name, f"The pool {pool}", self._load(action, plan))
                case Probe(name):
                    self._follow(name, "A probe", self._probe(name))
                case Kill(name):
                    spawning.kill(name)

    def _follow(self, name: str, subject: str, work: Awaitable[None]) -> None:
        """The task ends by itself when its actor does."""

        async def follow() -> None:
            try:
                await work
            except Exception as error:
                self.observed.ended[name] = calls.as_failure(error, subject)
            self._on_news()

        self._tasks.add(task := asyncio.create_task(follow()))
        task.add_done_callback(self._tasks.discard)

    async def _run(self, worker: str) -> None:
        warning = await ray.get_actor(fusion_of(worker)).run.remote()
        self.observed.ended[worker] = warning

    async def _load(self, action: LoadReplica, plan: Plan) -> None:
        replica = ray.get_actor(action.name)
        node = await replica.node.remote()
        self.observed.located[action.name] = node
        files = await asyncio.to_thread(model_files.packed, action.spec) if plan.cluster else None
        traits = unpack(await replica.load.remote(files), Traits)
        self.observed.loaded[action.name] = traits

    async def _probe(self, name: str) -> None:
        with suppress(RayError, ValueError):  # A dead replica is missed from the list of actors.
            await ray.get_actor(name).node.remote()
            self.observed.answered.add(name)


def _spawn_worker(action: RunWorker, node: str, plan: Plan) -> None:
    name, there = action.name, spawning.on_node(node)
    shared = action.camera, name, plan.for_camera(action.camera), plan.mode
    camera = spawning.spawn(CameraActor, name, *shared, **there)
    spawning.spawn(FusionActor, fusion_of(name), *shared, camera, action.skip_tracks, **there)


def _spawn_replica(action: LoadReplica, plan: Plan) -> None:
    spec, retries = action.spec, plan.mode.look_retries
    needs = {"num_gpus": gpu_share(spec)} if gpu_share(spec) else {"num_cpus": spec.threads}
    options: dict[str, Any] = spawning.on_node(action.node) if action.node else needs
    # A GPU's rounding may depend on a batch's size, which a replay must not leave to timing.
    if plan.mode.realtime and may_batch(spec):
        options["max_concurrency"] = MAX_BATCH
    actor = SegmentationActor if isinstance(spec, Segmentation) else DetectorActor
    spawning.spawn(
        actor, action.name, spec, max_restarts=retries, max_task_retries=retries, **options
    )
