"""The streams that are being watched, each shared by all its viewers."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Protocol

from aiohttp import web

from dashboards.server.live.overlay import record_line
from dashboards.server.live.recent import RecentRecords
from dashboards.server.live.schedule import Cue, Schedule
from dashboards.server.site import Site
from passerby.messages.packets import Packet
from passerby.messages.records import Record
from passerby.pipeline.pacing import MAX_INTERVAL_S, QUICK_SHARE

LINGER_S = 3.0
"""A stream outlasts its last viewer by this, so a reload or a scroll finds it running."""
SLACK_S = 0.05
"""Beyond a batch and a frame, for the pools' answers and the way to the hub."""
RECENT_S = 4.0
"""Beyond the video's delay, how far back a joiner's records go."""

Lines = Callable[[bool], list[str]]
"""Records as lines, with or without their layers."""


class Subscriber(Protocol):
    @property
    def layers(self) -> bool: ...

    def play(self, cues: Sequence[Cue], afresh: bool) -> None: ...

    def annotate(self, lines: Lines) -> None: ...


@dataclass
class _Broadcast:
    schedule: Schedule = field(default_factory=Schedule)
    subscribers: list[Subscriber] = field(default_factory=list)
    ending: asyncio.TimerHandle | None = None


class Broadcasts:
    """Hands packets and records to subscribers, and tells the site which streams are wanted."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._running: dict[tuple[str, str], _Broadcast] = {}
        self._recent: dict[str, RecentRecords] = defaultdict(RecentRecords)
        self._demand: dict[str, frozenset[str]] = {}

    def require(self, camera: str) -> None:
        if camera not in self._site.topology.cameras:
            raise web.HTTPNotFound(text="The site has no such camera.")

    def subscribe(self, camera: str, stream: str, subscriber: Subscriber) -> Callable[[], None]:
        """Starts with the cached GOP and recent records. Returns what ends the subscription."""
        settings = self._site.topology.cameras.get(camera)
        key = camera, stream if settings and settings.detect_source else "main"
        if not any(watched == camera for watched, _ in self._running):
            self._recent[camera].forget_lag()  # A camera hurries once it is watched.
        broadcast = self._running.setdefault(key, _Broadcast())
        if broadcast.ending:
            broadcast.ending.cancel()
        broadcast.subscribers.append(subscriber)
        self.announce()
        subscriber.annotate(_lines(self._recent[camera].records))
        subscriber.play(broadcast.schedule.from_keyframe(time.monotonic()), afresh=True)

        def leave() -> None:
            broadcast.subscribers.remove(subscriber)
            if not broadcast.subscribers:
                broadcast.ending = asyncio.get_running_loop().call_later(LINGER_S, self._end, key)
            self.announce()

        return leave

    def add_packets(self, camera: str, stream: str, packets: Sequence[Packet]) -> None:
        broadcast = self._running.get((camera, stream))
        if not (broadcast and packets):
            return
        schedule, now_s = broadcast.schedule, time.monotonic()
        if camera in self._site.events.paused:
            schedule.clear()
            return
        if afresh := schedule.restarts(packets):
            schedule.clear()
        cues = schedule.add(packets, self._delay_s(camera), now_s, self._recent[camera].lag_s)
        for subscriber in broadcast.subscribers:
            subscriber.play(cues, afresh)

    def add_records(self, camera: str, records: Sequence[Record]) -> None:
        if not records:
            return
        self._recent[camera].add(records, self._delay_s(camera) + RECENT_S, time.monotonic())
        watched = [self._running.get((camera, stream)) for stream in ("main", "sub")]
        if subscribers := [s for broadcast in watched if broadcast for s in broadcast.subscribers]:
            lines = _lines(records)
            for subscriber in subscribers:
                subscriber.annotate(lines)

    def announce(self) -> None:
        """Tells the site what is wanted, if that has changed."""
        demand: dict[str, frozenset[str]] = {}
        for (camera, stream), broadcast in self._running.items():
            layers = {"layers"} if any(s.layers for s in broadcast.subscribers) else set()
            demand[camera] = demand.get(camera, frozenset()) | {stream} | layers
        if demand != self._demand:
            self._demand = demand
            self._site.watch(demand)

    def close(self) -> None:
        for broadcast in self._running.values():
            if broadcast.ending:
                broadcast.ending.cancel()
        self._running.clear()
        self.announce()

    def _end(self, key: tuple[str, str]) -> None:
        self._running.pop(key, None)
        self.announce()

    def _delay_s(self, camera: str) -> float:
        """Returns a delay in which a frame's record, and the next one, get to the page first."""
        topology = self._site.topology
        settings = topology.cameras.get(camera)
        interval_s = min(1 / settings.detect_fps, 1) if settings else 0
        return min(QUICK_SHARE * topology.latency_s, MAX_INTERVAL_S) + interval_s + SLACK_S


def _lines(records: Sequence[Record]) -> Lines:
    """Encodes once for all subscribers."""
    return cache(lambda layers: [record_line(record, layers) for record in records])
