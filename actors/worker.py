"""The supervisor's hold on a camera's two actors, which live and die together."""

import asyncio
import math
import pickle
from collections.abc import Callable
from typing import Self

import ray
from ray.exceptions import RayError

from actors.camera import CameraActor
from actors.fusion import FusionActor
from actors.runtime import spawning
from passerby.errors import PasserbyError
from passerby.messages.events import Cut
from passerby.messages.plan import Plan

# Changing these needs no new connection to the camera.
_LIVE_KEYS = {"zones", "lines", "masks", "min_score", "priority"}


def worker_family(name: str, plan: Plan) -> str:
    camera = plan.topology.cameras[name]
    password = camera.password and camera.password.get_secret_value()
    # The token salts the digest, which shows in Ray's logs.
    return spawning.family(
        "camera", name, (camera.model_dump(exclude=_LIVE_KEYS), password, plan.token)
    )


def fusion_of(camera_actor: str) -> str:
    return "fusion" + camera_actor.removeprefix("camera")


class CameraWorker:
    def __init__(self, id: str, camera: str | None, on_end: Callable[[], None]) -> None:
        """Takes hold of actors that exist. `id` is the camera actor's name."""
        self.id, self.camera = id, camera
        self.names = {id, fusion_of(id)}
        self.node: str | None = None
        self.started = False
        """It has asked for assignment."""
        self.heard = False
        """The hub has had a report from it."""
        self.age_s = self.silent_s = 0.0
        """Both count only time in which it could have been heard."""
        self.deadline_s = math.inf
        self.cut_off = False
        self.cuts: tuple[Cut, ...] = ()
        """For the latest `camera` event in its time."""
        self.topology = b""
        """Its latest edit, which goes with its assignment."""
        self.warning: str | None = None
        self.failure: PasserbyError | None = None
        self.running = asyncio.create_task(self._run())
        self.running.add_done_callback(lambda _: on_end())

    @classmethod
    def spawn(
        cls, camera: str, plan: Plan, node: str, skip: int, on_end: Callable[[], None]
    ) -> Self:
        name, topology = spawning.new_name(worker_family(camera, plan)), plan.for_camera(camera)
        there = spawning.on_node(node)
        source = spawning.spawn(CameraActor, name, camera, name, topology, plan.replay, **there)
        spawning.spawn(
            FusionActor, fusion_of(name), camera, name, topology, source, plan.replay, skip, **there
        )
        worker = cls(name, camera, on_end)
        worker.node = node
        return worker

    def configure(self, plan: Plan) -> None:
        if self.camera is not None:
            self.topology = pickle.dumps(plan.for_camera(self.camera))

    async def _run(self) -> None:
        try:
            self.warning = await ray.get_actor(fusion_of(self.id)).run.remote()
        except (RayError, ValueError) as error:
            self.failure = spawning.as_failure(error, f"The camera {self.camera}")
