"""Delivers one receiver's queued events, at least once each, however long it is away."""

import asyncio
import math
import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

import structlog

from passerby.config.events import Receiver
from passerby.messages.events import MAX_HELD_EVENTS, Event
from passerby.notify.failures import Refused, Undelivered
from passerby.notify.queues import receiver_key
from passerby.storage.archive import Archive
from passerby.storage.queries import Stored, describe
from passerby.storage.store import Audience, Store, as_row

T = TypeVar("T")

SNAPSHOT_WAIT_S = 2.0
"""An event waits this long for its snapshot, which follows it by about one batch."""
LATE_S = 30.0
SHORTEST_RETRY_S, LONGEST_RETRY_S = 0.25, 20.0

log = structlog.get_logger()


@dataclass(frozen=True)
class Notification:
    body: Stored
    snapshot: bytes | None


class Channel(Protocol):
    async def run(self) -> None:
        """Holds whatever connection `send` needs, until cancelled."""

    async def send(self, notification: Notification) -> None:
        """Returns once the receiver has it, or raises Undelivered."""


def wants(receiver: Receiver, event: Event) -> bool:
    return (
        (not receiver.kinds or event.kind in receiver.kinds)
        and (not receiver.cameras or event.camera in receiver.cameras)
        and (
            not receiver.zones or event.kind == "camera" or bool({*event.zones} & {*receiver.zones})
        )
    )


def retry_s(down_s: float) -> float:
    """The wait before another try grows with the outage, so a short one is soon over."""
    return min(max(down_s / 4, SHORTEST_RETRY_S), LONGEST_RETRY_S)


def _bound(latest: dict[str, Any]) -> None:
    if len(latest) > MAX_HELD_EVENTS:
        del latest[next(iter(latest))]


class Sender:
    """Each receiver has its own, so that a slow one delays nothing else."""

    def __init__(
        self,
        receiver: Receiver,
        site: str,
        channel: Channel,
        archive: Archive,
        audience: Audience,
        sent: dict[str, None],
    ) -> None:
        """`sent` has the ids of the latest events that the receiver has had."""
        self.problem: str | None = None
        """Why the last event could not be sent."""
        self.idle = asyncio.Event()
        self._receiver, self._site, self._channel = receiver, site, channel
        self._writer, self._backlog, self._audience = archive.writer, archive.backlog, audience
        self._key = receiver_key(receiver)
        self._news = asyncio.Event()
        self._failed_s = time.time()
        """What was queued before this has missed its first chance, and is late."""
        self._down_since_s: float | None = None
        self._sent, self._sending = sent, asyncio.Lock()
        self._queued: dict[str, tuple[Event, float]] = {}
        """A copy of the latest events in the outbox, each with when it was put there."""
        self._asked_store_s = math.inf
        """Since when the outbox has been waiting for the store."""

    def wake(self, stored: Iterable[Event]) -> None:
        for event in stored:
            if event.id not in self._sent and self._key in self._audience(event):
                self._queued.setdefault(event.id, (event, time.monotonic()))
                _bound(self._queued)
        self.idle.clear()
        self._news.set()

    def forget(self, camera: str) -> None:
        """Drops its copies of a camera's events, which have been taken out of the outbox."""
        self._queued = {key: held for key, held in self._queued.items() if held[0].camera != camera}

    async def send_outbox(self) -> None:
        while True:
            self._news.clear()
            row, snapshot = await self._in_store(self._next)
            if not row:
                self._down_since_s = self.problem = None
                if not self._news.is_set():
                    self._queued.clear()
                    self.idle.set()
                await self._news.wait()
                continue
            waited_s = time.time() - row["queued_s"]
            if not snapshot and row["kind"] != "camera" and 0 <= waited_s < SNAPSHOT_WAIT_S:
                await self._rest(SNAPSHOT_WAIT_S - waited_s)
                continue
            try:
                await self._send(describe(row), snapshot, row["queued_s"])
            except Refused:  # It goes to the back, so that newer events need not wait.
                change = "UPDATE outbox SET refusals = refusals + 1"
                await self._in_store(partial(self._change, change, row))
                await self._rest(self._retry_s())
            except Undelivered:
                await asyncio.sleep(self._retry_s())
            else:
                await self._in_store(partial(self._change, "DELETE FROM outbox", row))

    async def watch_store(self) -> None:
        while True:
            await asyncio.sleep(self._retry_s() if self.problem else SNAPSHOT_WAIT_S / 2)
            await self.send_from_memory(time.monotonic() - SNAPSHOT_WAIT_S)

    async def send_from_memory(self, before_s: float) -> None:
        """Sends what has waited for the store since then, so that a sick disk silences no alert."""
        waiting = [*self._queued.values()] if self._asked_store_s < before_s else []
        waiting += self._backlog.waiting_since(before_s)
        with suppress(Undelivered):
            for event, came_s in waiting:
                if event.id not in self._sent and self._key in self._audience(event):
                    body, snapshot = describe(as_row(event)), self._backlog.snapshot(event.id)
                    with suppress(Refused):
                        await self._send(body, snapshot, time.time() - time.monotonic() + came_s)

    async def _in_store(self, work: Callable[[Store], T]) -> T:
        self._asked_store_s = time.monotonic()
        result = await self._writer.insist(work)
        self._asked_store_s = math.inf
        return result

    async def _send(self, event: Stored, snapshot: bytes | None, queued_s: float) -> None:
        late = time.time() - queued_s > LATE_S or queued_s <= self._failed_s
        message = Notification({**event, "site": self._site, "late": late}, snapshot)
        try:
            async with self._sending:
                if event["id"] not in self._sent:
                    await self._channel.send(message)
                    self._sent[event["id"]] = None
                    _bound(self._sent)
        except Undelivered as error:
            self._failed_s = time.time()
            self.problem = str(error)
            if self._down_since_s is None:
                self._down_since_s = time.monotonic()
                log.warning("cannot notify", receiver=self._receiver.label, reason=str(error))
            raise
        self._queued.pop(event["id"], None)
        self._down_since_s = self.problem = None

    def _retry_s(self) -> float:
        return retry_s(time.monotonic() - (self._down_since_s or time.monotonic()))

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._news.wait()

    def _next(self, store: Store) -> tuple[sqlite3.Row | None, bytes | None]:
        row = store.db.execute(
            "SELECT events.*, queued_s FROM outbox CROSS JOIN events USING (seq)"
            " WHERE receiver = ? ORDER BY refusals, outbox.seq LIMIT 1",
            (self._key,),
        ).fetchone()
        with suppress(OSError):  # An alert with no picture is better than none.
            if row and row["snapshot_bytes"]:
                return row, store.folder.media(row["id"], "snapshot").read_bytes()
        return row, None

    def _change(self, statement: str, row: sqlite3.Row, store: Store) -> None:
        with store.db:
            store.db.execute(f"{statement} WHERE receiver = ? AND seq = ?", (self._key, row["seq"]))
