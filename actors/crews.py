"""The supervisor's hold on one camera. Its camera and fusion actors live and die together."""

import asyncio
import time

import ray
import structlog
from ray.exceptions import RayError

from actors import spawning
from actors.calls import Actor
from actors.camera import CameraActor
from actors.fusion import FusionActor
from passerby.errors import PasserbyError
from passerby.pipeline.plan import Plan

# Changing these needs no new connection to the camera.
_LIVE_KEYS = {"zones", "lines", "masks", "min_score", "priority", "password"}
MAX_BACKOFF_S = 30.0
STEADY_S = 30.0  # a crew that ran this long did not die of starting

log = structlog.get_logger()


def crew_family(name: str, plan: Plan) -> str:
    camera = plan.topology.cameras[name]
    password = camera.password and camera.password.get_secret_value()
    # The token salts the digest, which shows in Ray's logs.
    return spawning.family(
        "camera", name, (camera.model_dump(exclude=_LIVE_KEYS), password, plan.token)
    )


class Crew:
    def __init__(self, camera: str, plan: Plan, hub: Actor) -> None:
        self.camera = camera
        self.family = crew_family(camera, plan)
        self.id: str | None = None
        """The name of the camera actor; None while there is none."""
        self.restarts = 0
        self.finished = False
        self.warning: str | None = None
        self.failure: PasserbyError | None = None
        self.running: asyncio.Task[None] | None = None
        self._plan, self._hub = plan, hub
        self._started_s = self._retry_s = self._backoff_s = 0.0

    @property
    def names(self) -> set[str]:
        return {self.id, _fusion_of(self.id)} if self.id else set()

    def configure(self, plan: Plan) -> None:
        self._plan = plan
        if self.id:
            ray.get_actor(_fusion_of(self.id)).configure.remote(plan.for_camera(self.camera))

    def reconcile(self, alive: set[str]) -> None:
        if self.id and not self.names <= alive:
            self._lost(PasserbyError(f"An actor of the camera {self.camera} died."))
        if self.id or self.finished or time.monotonic() < self._retry_s:
            return
        whole = [n for n in alive if n.startswith(self.family) and _fusion_of(n) in alive]
        self.id = whole[0] if whole else self._spawn()
        self._started_s = time.monotonic()
        self.running = asyncio.create_task(self._run(self.id))

    def _spawn(self) -> str:
        name, topology = spawning.new_name(self.family), self._plan.for_camera(self.camera)
        fusion = spawning.spawn(
            FusionActor, _fusion_of(name), self.camera, name, topology, self._hub, self._plan.replay
        )
        spawning.spawn(CameraActor, name, self.camera, name, topology, fusion)
        return name

    async def _run(self, name: str) -> None:
        try:
            self.warning = await ray.get_actor(name).run.remote(self._plan.replay)
            self.finished, self.id = True, None
        except (RayError, ValueError) as error:
            if name == self.id:
                self._lost(spawning.as_failure(error, f"The camera {self.camera}"))

    def _lost(self, failure: PasserbyError) -> None:
        for name in self.names:
            spawning.kill(name)
        self.id, self.failure, self.finished = None, failure, self._plan.replay
        if not self._plan.replay:
            log.warning("restarting a camera's actors", camera=self.camera, reason=str(failure))
        self.restarts += 1
        steady = time.monotonic() - self._started_s > STEADY_S
        self._backoff_s = 0 if steady else min(2 * self._backoff_s + 0.5, MAX_BACKOFF_S)
        self._retry_s = time.monotonic() + self._backoff_s


def _fusion_of(camera_actor: str) -> str:
    return "fusion" + camera_actor.removeprefix("camera")
