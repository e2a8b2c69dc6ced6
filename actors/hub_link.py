"""The supervisor's way to the hub, which it restarts if it hangs."""

import asyncio
import time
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

log = structlog.get_logger()


class HubLink:
    def __init__(self) -> None:
        self.url: str | None = None
        self.failure: PasserbyError | None = None
        self.fatal: PasserbyError | None = None
        """Set if the hub stays away, since nothing is then stored, shown or sent."""
        self._hub = ray.get_actor(calls.HUB)
        self._given: Plan | None = None
        self._heard_s = time.monotonic()

    async def give(self, plan: Plan) -> None:
        if self._given is not plan:
            self.url = await self._hub.take_up.remote(plan)
            self._given = plan

    async def sync(self, plan: Plan, news: SupervisorNews) -> HubNews | None:
        """Exchanges news, after giving the hub the plan if it lacks it. None while it is away."""
        try:
            await asyncio.wait_for(self.give(plan), START_S)
            async with asyncio.timeout(calls.limit_s(HUNG_S * plan.mode.patience)):
                heard = unpack(await self._hub.sync.remote(pack(news)), HubNews)
            self.failure, self._heard_s = None, time.monotonic()
            return heard
        except TimeoutError:
            log.warning("restarting the hub", reason="it stopped answering")
            spawning.kill(calls.HUB, restart=True)
        except RayError as error:
            failure = calls.as_failure(error, "The hub")
            if self.url and str(failure) != str(self.failure):
                log.warning("the hub is away", reason=str(failure))
            self.failure = failure
        if time.monotonic() - self._heard_s > START_S:
            cause = self.failure or "It does not answer."
            self.fatal = PasserbyError(f"The site has ended, as its hub cannot start. {cause}")
        self._given = None
        await asyncio.sleep(calls.RETRY_S)
        return None

    def tell(self, news: SupervisorNews) -> None:
        """Sends news between exchanges. If it is lost, the next exchange repeats it."""
        if self._given:
            self._hub.hear.remote(pack(news))

    async def stop(self) -> None:
        with suppress(RayError):
            await self._hub.stop.remote()
