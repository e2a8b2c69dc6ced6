"""The supervisor's hold on the hub."""

import asyncio
from contextlib import suppress

import ray
import structlog
from ray.exceptions import RayError

from actors.runtime import calls, spawning
from passerby.errors import PasserbyError
from passerby.messages.plan import Plan
from passerby.messages.supervision import HubNews, SupervisorNews
from passerby.messages.wire import pack, unpack

HUNG_S = 20.0
START_S = 120.0
RETRY_S = 0.5

log = structlog.get_logger()


class HubLink:
    def __init__(self) -> None:
        self.url: str | None = None
        self.failure: PasserbyError | None = None
        self._hub = ray.get_actor(calls.HUB)
        self._applied: Plan | None = None

    async def sync(self, plan: Plan, news: SupervisorNews) -> HubNews | None:
        """Exchanges news, after giving the hub the plan if it lacks it. None while it is away."""
        try:
            if self._applied is not plan:
                async with asyncio.timeout(START_S):
                    self.url = await self._hub.apply.remote(plan)
                self._applied = plan
            async with asyncio.timeout(None if plan.replay else HUNG_S):
                demand: HubNews | None = unpack(await self._hub.sync.remote(pack(news)))
            if demand:
                self.failure = None
                return demand
        except TimeoutError:
            log.warning("restarting the hub", reason="it stopped answering")
            spawning.kill(calls.HUB, restart=True)
        except RayError as error:
            failure = spawning.as_failure(error, "The hub")
            if self.url and str(failure) != str(self.failure):
                log.warning("the hub is away", reason=str(failure))
            self.failure = failure
        self._applied = None
        await asyncio.sleep(RETRY_S)
        return None

    def tell(self, news: SupervisorNews) -> None:
        """Sends news between exchanges. If it is lost, the next exchange repeats it."""
        if self._applied:
            self._hub.hear.remote(pack(news))

    async def stop(self) -> None:
        with suppress(RayError):
            await self._hub.stop.remote()
