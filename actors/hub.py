"""The hub: the one actor that writes files, serves the viewer and tells the outside world."""

import asyncio
from typing import TYPE_CHECKING

from passerby.logs import configure_logs
from passerby.messages.plan import Plan
from passerby.messages.wire import pack, unpack

if TYPE_CHECKING:
    from actors.hub_site import HubSite


class HubActor:
    """Ray restarts it empty, and the supervisor gives it the plan again."""

    def __init__(self) -> None:
        configure_logs()
        self._site: HubSite | None = None
        self._changing = asyncio.Lock()

    async def apply(self, plan: Plan) -> str | None:
        """Starts, or takes up an edit. Gives the viewer's address."""
        async with self._changing:
            if self._site:
                await self._site.apply(plan)
            else:
                from actors.hub_site import HubSite  # not in those who spawn it

                site = HubSite(plan)
                await site.start()
                self._site = site
            return self._site.url

    async def report(self, report: bytes) -> bytes:
        """Tells whether it took the report, which it does not until it has started."""
        if site := self._site:
            await site.report(unpack(report))
        return pack(site is not None)

    async def play(self, packets: bytes) -> None:
        if self._site:
            self._site.play(*unpack(packets))

    async def last_track(self, camera: str) -> bytes:
        return pack(await self._site.last_track(camera) if self._site else None)

    async def sync(self, news: bytes) -> bytes:
        """Takes the supervisor's SupervisorNews; gives HubNews in a second, or when a viewer acts."""
        return pack(await self._site.sync(unpack(news)) if self._site else None)

    async def hear(self, news: bytes) -> None:
        """Takes SupervisorNews that should not wait for the next `sync`."""
        if self._site:
            self._site.hear(unpack(news))

    async def status(self) -> bytes:
        return pack(self._site.status() if self._site else None)

    async def stop(self) -> None:
        async with self._changing:
            site, self._site = self._site, None
            if site:
                await site.stop()
