"""The hub: the one actor that writes files, serves the page and tells the outside world."""

import asyncio
from typing import TYPE_CHECKING

import ray
from ray.exceptions import RayError

from actors.runtime import calls
from actors.site_tracker import SiteTrackerLink
from passerby.config.editing import PlaceChange
from passerby.errors import PasserbyError
from passerby.logs import configure_logs
from passerby.messages.packets import Packets
from passerby.messages.plan import Outcome, Plan
from passerby.messages.reports import Report
from passerby.messages.supervision import SupervisorNews
from passerby.messages.wire import pack, unpack
from passerby.video.known_certificates import remember

if TYPE_CHECKING:
    from passerby.hub.hub import Hub, Server


class HubActor:
    """Ray restarts it empty, and the supervisor gives it the plan again."""

    def __init__(self) -> None:
        configure_logs()
        self._started: Hub | None = None
        self._changing = asyncio.Lock()
        self._tracker = SiteTrackerLink()

    async def take_up(self, plan: Plan) -> str | None:
        """Starts, or takes up an edit. Returns the page's address."""
        async with self._changing:
            self._tracker.require(plan.mode.serves and plan.topology.reidentify)
            if self._started:
                await self._started.take_up(plan)
            else:
                from passerby.hub.hub import Hub  # Those who spawn this actor need not load it.

                hub = Hub(plan, _apply)
                await (
                    hub.start(_server(hub), self._tracker.update)
                    if plan.mode.serves
                    else hub.start(None)
                )
                self._started = hub
            return self._started.url

    async def report(self, report: bytes, wait_s: float) -> bytes:
        return pack(await self._hub().report(unpack(report, Report), wait_s))

    async def play(self, packets: bytes) -> None:
        if self._started:
            self._started.play(unpack(packets, Packets))

    async def last_track(self, camera: str) -> bytes:
        return pack(await self._hub().last_track(camera))

    async def remember_certificate(self, place: str, fingerprint: str, accepted: bool) -> bytes:
        return pack(await asyncio.to_thread(remember, place, fingerprint, accepted))

    async def sync(self, news: bytes) -> bytes:
        """Exchanges news with the supervisor. It returns in a second, or when a viewer acts."""
        return pack(await self._hub().sync(unpack(news, SupervisorNews)))

    async def hear(self, news: bytes) -> None:
        """Takes news that should not wait for the next `sync`."""
        if self._started:
            self._started.hear(unpack(news, SupervisorNews))

    async def status(self) -> bytes:
        return pack(self._hub().status())

    async def stop(self) -> None:
        async with self._changing:
            hub, self._started = self._started, None
            if hub:
                await hub.stop()

    def _hub(self) -> "Hub":
        if not self._started:
            raise PasserbyError("The hub is starting.")
        return self._started


def _server(hub: "Hub") -> "Server":
    from dashboards.server.viewer import Viewer

    return Viewer(hub, hub.plan.token)


async def _apply(change: PlaceChange) -> Outcome:
    try:
        outcome: Outcome = await ray.get_actor(calls.SUPERVISOR).apply.remote(change)
    except RayError:
        return Outcome(0, "The site's supervisor is restarting. Reload the page, and try again.")
    return outcome
