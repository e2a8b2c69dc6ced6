"""Background work that must not end without a word."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

RESTART_S = 5.0

log = structlog.get_logger()


def keep_running(work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
    """Runs `work` until the task is cancelled. It starts again after an unforeseen error."""

    async def run() -> None:
        while True:
            try:
                await work()
            except Exception:
                log.exception("restarting after an error", task=work.__qualname__)
            await asyncio.sleep(RESTART_S)

    return asyncio.create_task(run())
