"""Background work that must not end unseen, and the notices by which the status tells of it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator

import structlog

RESTART_S = 2.0
NOTICE_S = 3600.0

log = structlog.get_logger()


class Notices:
    """Problems that have healed. Each stays in the status for an hour, so that someone sees it."""

    def __init__(self) -> None:
        self._until_s: dict[str, float] = {}

    def add(self, text: str) -> None:
        self._until_s = {each: self._until_s[each] for each in self}
        self._until_s[text] = time.monotonic() + NOTICE_S

    def __iter__(self) -> Iterator[str]:
        now_s = time.monotonic()
        return iter([text for text, until_s in self._until_s.items() if until_s > now_s])


def keep_running(work: Callable[[], Awaitable[None]], notices: Notices) -> asyncio.Task[None]:
    """Runs `work` until it returns or is cancelled. It starts again after an unforeseen error."""

    async def run() -> None:
        while True:
            try:
                return await work()
            except Exception as error:
                log.exception("restarting after an error", task=work.__qualname__)
                notices.add(
                    f"{work.__qualname__} failed ({type(error).__name__}) and was started again. "
                    "This is a fault in Passerby: please report it, with the log."
                )
            await asyncio.sleep(RESTART_S)

    return asyncio.create_task(run())
