"""The site tracker's actor, and the hub's way to it."""

import asyncio

import ray
from ray.exceptions import RayError

from actors.runtime import calls, spawning
from passerby.errors import PasserbyError
from passerby.logs import configure_logs
from passerby.messages.site import SiteReply, SiteRequest
from passerby.messages.wire import pack, unpack

NAME = "site-tracker"
HUNG_S, START_S = 5.0, 60.0


class SiteTrackerActor:
    """Ray restarts it empty, and the hub then sets it up again."""

    def __init__(self) -> None:
        from passerby.site.tracker import SiteTracker  # Those who spawn this need not load it.

        configure_logs()
        self._start = SiteTracker
        self._tracker: SiteTracker | None = None

    def update(self, packed: bytes) -> bytes:
        request = unpack(packed, SiteRequest)
        if request.setup:
            self._tracker = self._start(request.setup)
        if not self._tracker:
            raise PasserbyError("The site tracker has lost its state")
        return pack(self._tracker.update(request.frames))


class SiteTrackerLink:
    def __init__(self) -> None:
        self._actor: calls.Actor | None = None
        self._patience_s = START_S

    def require(self, wanted: bool) -> None:
        """Starts the actor beside the hub, adopts the one that is there, or ends it."""
        if not wanted:
            self._actor = None
            spawning.kill(NAME)
        elif not self._actor:
            here = spawning.on_node(ray.get_runtime_context().get_node_id())
            options = {"max_restarts": -1, "get_if_exists": True, **here}
            self._actor = spawning.spawn(SiteTrackerActor, NAME, **options)

    async def update(self, request: SiteRequest) -> SiteReply:
        if not self._actor:
            return SiteReply()
        patience_s, self._patience_s = self._patience_s, START_S
        try:
            packed = await asyncio.wait_for(self._actor.update.remote(pack(request)), patience_s)
        except TimeoutError:
            spawning.kill(NAME, restart=True)
            raise PasserbyError("The site tracker has stopped answering") from None
        except RayError as error:
            self._actor = None  # If it is dead for good, this starts another.
            self.require(True)
            raise calls.as_failure(error, "The site tracker") from None
        self._patience_s = HUNG_S
        return unpack(packed, SiteReply)
