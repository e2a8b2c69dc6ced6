"""A camera as it runs: its connections, its frames and its health."""

import math
import time

import structlog

from passerby.config import address
from passerby.config.cameras import Camera
from passerby.messages.packets import Packet
from passerby.messages.status import Health
from passerby.video.frames import Frame
from passerby.video.known_certificates import Remember, remember
from passerby.video.picture_watch import PictureWatch
from passerby.video.reader import Reader
from passerby.video.sleeper import Sleeper

BACKLOG_S = 3.0
"""A caller that is further behind than this loses frames rather than gains delay."""
_UNDECODABLE_S = 10.0
"""Packets that give no picture for this long are as bad as no packets."""
_REOPEN_EVERY_S = 30.0
"""While a connection stays frozen or undecodable."""
_CLOSE_S = 0.5


class LiveCamera:
    """One connection for each stream, on a thread that only demuxes. `take` does the decoding."""

    def __init__(
        self,
        camera: Camera,
        name: str = "",
        backlog_s: float = BACKLOG_S,
        remember: Remember = remember,
    ) -> None:
        origin_s = time.monotonic()
        sources = {"main": camera.source, "sub": camera.detect_source}
        self._readers = {k: Reader(s, camera, origin_s, remember) for k, s in sources.items() if s}
        self._analysed = self._readers["sub" if camera.detect_source else "main"]
        self.rings = {stream: reader.ring for stream, reader in self._readers.items()}
        self.shed = 0
        """Selected frames that were dropped because the caller was too slow."""
        self._fps, self._backlog_s = camera.detect_fps, backlog_s
        self.sleeper = Sleeper(camera, camera.detect_fps, every_frame=False)
        kind = address.kind(camera.detect_source or camera.source)
        self._watch = PictureWatch(can_freeze=kind in ("network", "webcam"))
        self._cursor = 0
        self._packet_s = 0.0
        self._undecoded_since_s = math.inf
        self._latest_size: tuple[int, int] | None = None
        self._finished = False
        self._reopened_s = -math.inf
        self._logged = self._analysed.health
        self._log = structlog.get_logger(camera=name or address.shown(camera.source))

    def start(self) -> None:
        for reader in self._readers.values():
            reader.start()

    def close(self) -> None:
        """Returns promptly. A thread that is waiting on its camera ends when that wait does."""
        for reader in self._readers.values():
            reader.stop()
        for reader in self._readers.values():
            reader.join(_CLOSE_S)

    def take(self) -> list[Frame]:
        """Decodes what has come since the last call, and returns the selected frames."""
        for reader in self._readers.values():
            reader.release()
        ended = self._analysed.health.state == "ended"
        packets = self._new_packets()
        frames = []
        for packet in packets:
            for frame in self.sleeper.feed(packet):
                # A decoder that wakes goes back a little, which is no fault of the caller's.
                if packet.dts_s < packets[-1].dts_s - self._backlog_s:
                    self.shed += 1
                else:
                    frames.append(frame)
        if ended and not self._finished:
            frames += self.sleeper.flush()
            self._finished = True
        self._examine(packets, frames)
        return frames

    def age_s(self, frame: Frame) -> float:
        return time.time() - frame.time_s

    @property
    def health(self) -> Health:
        health = self._analysed.health
        if health.state == "ended" and not self._finished:
            health = Health("live")  # its last frames are still to be taken
        if health.state != "live":
            return health
        if self._packet_s - self._undecoded_since_s > _UNDECODABLE_S + 1 / self._fps:
            return Health("stalled", "what the camera sends cannot be decoded. Check the network.")
        if trouble := self._watch.trouble:
            return trouble
        main = self._readers["main"].health
        if main.state not in ("live", "starting"):
            return Health("live", f"only `detect_source` is working. {main.reason}")
        return Health("live", self.sleeper.decoder.warning)

    @property
    def size(self) -> tuple[int, int] | None:
        """The main stream's picture as shown; None until it has given one."""
        main = self._readers["main"]
        if main is self._analysed and self._latest_size:
            return self._latest_size
        return main.format.size if main.format else None

    @property
    def damaged(self) -> int:
        return self.sleeper.decoder.damaged + sum(r.damaged for r in self._readers.values())

    @property
    def reconnects(self) -> int:
        return sum(reader.reconnects for reader in self._readers.values())

    @property
    def decoder(self) -> str:
        return self.sleeper.decoder.name

    def _new_packets(self) -> list[Packet]:
        """Returns what has come, from the latest keyframe if there is too much of it."""
        packets, cursor = self._analysed.ring.since(self._cursor)
        lost, self._cursor = cursor - self._cursor - len(packets), cursor
        if not packets:
            return packets
        if lost:  # they left the ring unseen
            self.shed += min(lost, round((packets[0].pts_s - self._packet_s) * self._fps))
        self._packet_s = packets[-1].pts_s
        if packets[-1].pts_s - packets[0].pts_s > self._backlog_s:
            start = max((i for i, packet in enumerate(packets) if packet.key), default=0)
            if start:
                self.shed += self.sleeper.skip(packets[:start])
                return packets[start:]
        return packets

    def _examine(self, packets: list[Packet], frames: list[Frame]) -> None:
        if frames:
            self._undecoded_since_s = math.inf
            self._latest_size = frames[-1].picture.width, frames[-1].picture.height
            self._watch.see(frames[-1])
        elif packets:
            self._undecoded_since_s = min(self._undecoded_since_s, packets[0].pts_s)
        if keyframe := self.sleeper.keyframe:
            self._watch.see_keyframe(keyframe)
        health, now_s = self.health, time.monotonic()
        hung = packets and health.state in ("frozen", "stalled")
        if hung and now_s > self._reopened_s + _REOPEN_EVERY_S:
            self._analysed.reopen()
            self._reopened_s = now_s
        if health != self._logged:
            self._logged = health
            say = self._log.info if health.state in ("live", "ended") else self._log.warning
            say(f"camera is {health.state}", **({"reason": health.reason} if health.reason else {}))
