"""The thread that keeps one stream's packets flowing into a ring."""

import math
import threading
import time
import traceback
from collections import Counter, deque
from contextlib import closing
from dataclasses import replace

import structlog

from passerby.config import address
from passerby.config.cameras import Camera
from passerby.messages.packets import Format, Packet
from passerby.messages.status import Health, State
from passerby.video.backoff import retry_after_s
from passerby.video.faults import SourceError
from passerby.video.known_certificates import Remember
from passerby.video.ring import PacketRing
from passerby.video.sources import Source, open_source
from passerby.video.timeline import Timeline

STALLED_S = 3.0
"""Silence for this long is reported. A camera that is slow anyway gets two and a half frames."""
_READ_AHEAD_S = 1.0
"""A recording is read this far ahead in one go, since every wake-up costs CPU."""
_STEADY_S = 10.0
"""A connection that lasted this long clears the count of failures."""

log = structlog.get_logger()


class Reader:
    """Opens, reads and reopens a source. Only its own thread ever touches the source."""

    def __init__(self, source: str, camera: Camera, origin_s: float, remember: Remember) -> None:
        self.ring = PacketRing()
        self.format: Format | None = None
        self.reconnects = 0
        self.damaged = 0
        self._source, self._camera, self._remember = source, camera, remember
        self._timeline = Timeline(origin_s)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="reader", daemon=True)
        self._reopen = False
        self._trouble: Health | None = Health("starting", "waiting for the first picture.")
        self._heard_s = self._gap_s = 0.0
        self._failures = Counter[State]()
        # A recording's packets, each with the moment at which a camera would have sent it.
        self._ahead: deque[tuple[float, Packet]] = deque()
        self._ahead_lock = threading.Lock()
        self._start_s: float | None = None

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def join(self, timeout_s: float) -> None:
        if self._thread.is_alive():
            self._thread.join(timeout_s)

    def reopen(self) -> None:
        """Makes a new connection after the next packet. A recording plays on instead."""
        self._reopen = True

    @property
    def health(self) -> Health:
        trouble = self._trouble
        if trouble and not self._ahead:
            return trouble
        if time.monotonic() - self._heard_s > max(STALLED_S, 2.5 * self._gap_s):
            reason = "the video has stopped coming. Check the network and the camera."
            return Health("stalled", f"{address.shown(self._source)}: {reason}")
        return Health("live")

    def release(self) -> None:
        """Moves the packets whose time has come into the ring. Any thread may call it."""
        now_s = time.monotonic()
        with self._ahead_lock:
            while self._ahead and self._ahead[0][0] <= now_s:
                self.ring.append(self._ahead.popleft()[1])

    def _run(self) -> None:
        while not self._stopping.is_set():
            opened_s = time.monotonic()
            try:
                source = open_source(self._source, self._camera, remember=self._remember)
                with closing(source):
                    self._read(source)
            except SourceError as error:
                self._recover(error.health, opened_s)
            except Exception as error:  # the thread must outlive any bug; the text may be secret
                name, where = type(error).__name__, traceback.format_tb(error.__traceback__)
                log.error("reader failed", error=name, where="".join(where))
                unexpected = SourceError(self._source, f"reading failed ({name}). See the log")
                self._recover(unexpected.health, opened_s)
            else:
                if source.ends and not self._camera.loop:
                    cause = "is truncated, and ends early" if source.truncated else "has ended"
                    self._trouble = Health("ended", f"{address.shown(self._source)} {cause}.")
                    return

    def _read(self, source: Source) -> None:
        damaged_before, self._reopen = self.damaged, False
        for packet in source.packets(self._timeline):
            if source.paced:
                now_s = time.monotonic()
                self._gap_s = (
                    1 / (source.fps or math.inf) if self._trouble else now_s - self._heard_s
                )
                self._heard_s = now_s
                self.ring.append(packet)
            else:
                self._schedule(packet)
            self._trouble = None
            if packet.key:
                self.format = packet.format
                self.damaged = damaged_before + source.damaged
            if self._stopping.is_set():
                return
            if self._reopen and not source.ends:
                self.reconnects += 1
                return
        self.damaged = damaged_before + source.damaged
        if not source.ends:
            raise SourceError(self._source, "the camera ended the stream. It may be restarting")

    def _schedule(self, packet: Packet) -> None:
        """Plays a source that could be read faster than real time at its own pace."""
        now_s = time.monotonic()
        if self._start_s is None or self._start_s + packet.dts_s < now_s - _READ_AHEAD_S:
            self._start_s = now_s - packet.dts_s
        self._heard_s = due_s = self._start_s + packet.dts_s
        time_s = time.time() - now_s + self._start_s + packet.pts_s
        self._ahead.append((due_s, replace(packet, time_s=time_s)))
        if due_s > now_s + _READ_AHEAD_S:
            self._stopping.wait(due_s - now_s - _READ_AHEAD_S / 2)
            self.release()

    def _recover(self, trouble: Health, opened_s: float) -> None:
        self._trouble = trouble
        if self._heard_s - opened_s > _STEADY_S:
            self._failures.clear()
        self._failures[trouble.state] += 1
        if not self._stopping.wait(retry_after_s(self._failures[trouble.state], trouble.state)):
            self.reconnects += 1
            self._timeline.pause_until(time.monotonic() - self._timeline.origin_s)
