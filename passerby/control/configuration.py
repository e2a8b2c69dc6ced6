"""The one owner of a running site's topology. Edits of the file and of the page both come here."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from passerby.config.editing import PlaceChange, save_places
from passerby.config.loading import file_stamp, load_topology
from passerby.errors import PasserbyError
from passerby.experts.store import with_model_files
from passerby.messages.plan import Outcome, Plan

POLL_S = (
    0.4  # An editor may write a file in pieces, so a change must last from one poll to the next.
)
BUSY_S = 10.0

log = structlog.get_logger()


class Configuration:
    def __init__(
        self,
        plan: Plan,
        prepare: Callable[[Plan], Awaitable[None]],
        publish: Callable[[Plan], None],
    ) -> None:
        """`prepare` loads a plan's new pools, or raises. `publish` is given each new plan."""
        self.plan = plan
        self._prepare, self._publish = prepare, publish
        self._lock = asyncio.Lock()

    async def follow_file(self) -> None:
        before = None
        while path := self.plan.topology_path:
            await asyncio.sleep(POLL_S)
            stamp = await asyncio.to_thread(file_stamp, path)
            if before == stamp != self.plan.file_stamp:
                await self.apply()
            before = stamp

    async def apply(self, change: PlaceChange | None = None) -> Outcome:
        """Takes up the file as it is now, with the page's change saved in it if there is one."""
        try:
            await asyncio.wait_for(self._lock.acquire(), BUSY_S)
        except TimeoutError:
            return Outcome(self.plan.version, "An earlier edit is still loading. Try again soon.")
        try:
            await self._read_file()
            if change and self.plan.topology_path and not self.plan.is_refused:
                path = self.plan.topology_path
                await asyncio.to_thread(save_places, path, change.camera, change.edits)
                await self._read_file()
        except PasserbyError as error:
            return Outcome(self.plan.version, str(error))
        finally:
            self._lock.release()
        return Outcome(self.plan.version, self.plan.notice if self.plan.is_refused else None)

    async def _read_file(self) -> None:
        plan, path = self.plan, self.plan.topology_path
        if not path or (stamp := await asyncio.to_thread(file_stamp, path)) == plan.file_stamp:
            return
        try:
            saved = await asyncio.to_thread(lambda: with_model_files(load_topology(path)))
            saved.viewer.require_unlike(plan.token)
            await self._prepare(edited := plan.edited(saved, stamp))
        except PasserbyError as error:
            log.error("the edit was refused", reason=str(error))
            self.plan = plan.refused(str(error), stamp)
        except Exception as error:  # No file may end the following of edits.
            log.exception("the edit was refused")
            self.plan = plan.refused(f"{path}: {type(error).__name__}. See the log.", stamp)
        else:
            log.info(
                "the edit was taken up", **({"notice": edited.notice} if edited.notice else {})
            )
            self.plan = edited
        self._publish(self.plan)
