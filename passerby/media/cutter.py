"""Makes the snapshots and clips that a camera's events ask for."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import av
import structlog

from passerby.media.clips import playable_run, write_clip
from passerby.media.snapshots import take_snapshot
from passerby.messages.events import Cut, Media
from passerby.messages.packets import Packet
from passerby.video.decoder import Decoder
from passerby.video.frames import Frame
from passerby.video.ring import PacketRing

SLACK_S = 0.5
"""A main stream's packets may trail the analysed stream's frames by this much."""
GATHER_S = 5.0
"""A pending clip takes its packets from the ring this often, before they can fall out."""
SILENCE_S = 5.0
"""When the camera has given no frame for this long, pending clips are cut as they are."""
LAST_S = 6.0
"""The length of a clip of the last that a camera sent."""
MAX_CLIP_BYTES = 32 << 20
SHARED_S, SHARED_BYTES = 40.0, 16 << 20
"""A clip's file may start this much earlier, to hold the clips of events that overlap it. Else a
crowd of fifty would have the same video muxed, sent and stored fifty times."""
MAX_PENDING = 256
"""A crowd beyond this gets shorter clips."""

log = structlog.get_logger()


@dataclass
class _Clip:
    start_s: float
    end_s: float
    gathered_s: float
    packets: list[Packet] = field(default_factory=list)
    size: int = 0
    riders: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Finished clips that will be stored in this one's file, with their starts and ends."""
    ridden: dict[float, Packet] = field(default_factory=dict)
    """Their packets, by dts."""


class Cutter:
    def __init__(self, ring: PacketRing) -> None:
        self.failed = 0
        """Snapshots and clips that could not be made."""
        self.shape: tuple[int, int] | None = None
        """The size of the main picture, whose proportions a snapshot is given."""
        self._ring = ring
        self._pending: dict[str, _Clip] = {}
        self._written: dict[str, None] = {}
        self._last: Frame | None = None
        self._heard_s = -math.inf

    def cut(self, cuts: Iterable[Cut], frames: Sequence[Frame], clock_s: float) -> list[Media]:
        """Call for every batch, with its frames, and now and then while there are none."""
        if frames and (not self._last or frames[-1].pts_s > self._last.pts_s):
            self._last, self._heard_s = frames[-1], clock_s
        now_s = self._last.pts_s if self._last else 0.0
        snapshots = {}
        for cut in cuts:
            if cut.kind == "snapshot":
                snapshots[cut.event] = cut
            elif cut.event in self._pending:
                self._pending[cut.event].end_s = cut.end_s
            elif cut.event not in self._written:
                span = (now_s - LAST_S, now_s) if cut.pts_s is None else (cut.pts_s, cut.end_s)
                self._pending[cut.event] = _Clip(*span, gathered_s=-math.inf)
        made = [self._snapshot(cut, frames) for cut in snapshots.values()]
        silent = not frames and clock_s - self._heard_s >= SILENCE_S
        for event, clip in list(self._pending.items()):
            full = clip.size >= MAX_CLIP_BYTES or len(self._pending) > MAX_PENDING
            if silent or full or now_s >= clip.end_s + SLACK_S:
                made.append(self._write(event))
            elif now_s - clip.gathered_s >= GATHER_S:
                self._gather(clip)
                clip.gathered_s = now_s
        return [media for media in made if media]

    def close(self) -> list[Media]:
        """Cuts the pending clips with the packets that there are."""
        return [media for event in list(self._pending) if (media := self._write(event))]

    def _snapshot(self, cut: Cut, frames: Sequence[Frame]) -> Media | None:
        if cut.pts_s is None:
            frame = self._last
        else:
            frame = next((f for f in frames if f.pts_s == cut.pts_s), None) or self._find(cut.pts_s)
        if not frame:
            self.failed += 1
            return None
        jpeg = take_snapshot(frame.picture, cut.box, self.shape)
        return Media(cut.event, "snapshot", jpeg, frame.pts_s)

    def _find(self, pts_s: float) -> Frame | None:
        """Decodes a frame of an earlier batch again, for an event that became certain later."""
        decoder, nearest = Decoder(), None
        for packet in (*self._ring.between(pts_s, pts_s + SLACK_S), None):
            for frame in decoder.decode(packet) if packet else decoder.flush():
                if abs(frame.pts_s - pts_s) <= (abs(nearest.pts_s - pts_s) if nearest else SLACK_S):
                    nearest = frame
        return nearest

    def _gather(self, clip: _Clip) -> None:
        held = clip.packets[-1].dts_s if clip.packets else -math.inf
        for packet in self._ring.between(max(clip.start_s, held), math.inf):
            if packet.dts_s > held and clip.size < MAX_CLIP_BYTES:
                clip.packets.append(packet)
                clip.size += len(packet.data)

    def _write(self, event: str) -> Media | None:
        clip = self._pending.pop(event)
        self._written[event] = None  # a long visit asks again when it ends
        if len(self._written) > 16 * MAX_PENDING:
            del self._written[next(iter(self._written))]
        self._gather(clip)
        spans = clip.riders | {event: (clip.start_s, clip.end_s)}
        end_s = max(end_s for _, end_s in spans.values())
        own = {packet.dts_s: packet for packet in clip.packets if packet.dts_s <= end_s}
        if not own and not clip.riders:
            self.failed += 1
            return None
        packets = [packet for _, packet in sorted((clip.ridden | own).items())]
        if host := self._host(packets):
            host.riders |= spans
            host.ridden |= {packet.dts_s: packet for packet in packets}
            return None
        try:
            data, zero_s = write_clip(packets), playable_run(packets)[0].pts_s
        except (av.FFmpegError, ValueError) as error:
            log.warning("cannot store a clip", codec=packets[0].format.codec, error=str(error))
            self.failed += 1
            return None
        within = {key: (max(a - zero_s, 0), b - zero_s) for key, (a, b) in spans.items()}
        return Media(event, "clip", data, packets[-1].dts_s, within if clip.riders else None)

    def _host(self, packets: list[Packet]) -> _Clip | None:
        """Returns the pending clip that already has most of these packets, if one has."""
        first, last = packets[0], packets[-1]
        for clip in sorted(self._pending.values(), key=lambda clip: clip.start_s):
            shared_s = min(clip.end_s, last.dts_s) - max(clip.start_s, first.dts_s)
            if (
                shared_s >= (last.dts_s - first.dts_s) / 3
                and clip.start_s - first.dts_s <= SHARED_S
            ):
                self._gather(clip)
                earlier = sum(len(p.data) for p in packets if p.dts_s < clip.start_s)
                formats = [packet.format for packet in (first, *clip.packets[-1:])]
                fits = earlier <= SHARED_BYTES and clip.size < MAX_CLIP_BYTES
                if fits and formats == [last.format] * 2:
                    return clip
        return None
