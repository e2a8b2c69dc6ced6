"""A camera's stream in the form that browsers play."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, takewhile
from typing import TYPE_CHECKING, Protocol

from passerby.messages.packets import Packet
from passerby.video.ring import PacketRing

if TYPE_CHECKING:
    from passerby.video.transcode import Transcoder

BEHIND_S = 1.5
"""The page plays about this far behind live, so a feed starts no later than that."""


class PacketSink(Protocol):
    def has_room(self) -> bool: ...

    def send(self, streams: Mapping[str, Sequence[Packet]]) -> None: ...


class Feeds:
    """Sends the streams that are watched. While the sink is behind, they wait in their rings."""

    def __init__(self, rings: Mapping[str, PacketRing], sink: PacketSink) -> None:
        self._rings, self._sink = rings, sink
        self._feeds: dict[str, Feed] = {}

    def watch(self, streams: Collection[str]) -> None:
        for stream in self._feeds.keys() - streams:
            self._feeds.pop(stream).close()
        if fresh := (self._rings.keys() & streams) - self._feeds.keys():
            self._feeds |= {stream: Feed(self._rings[stream]) for stream in fresh}
            self.send()

    def send(self) -> None:
        if self._feeds and self._sink.has_room():
            taken = {stream: feed.take() for stream, feed in self._feeds.items()}
            if any(taken.values()):
                self._sink.send(taken)


class Feed:
    """Gives Annex B H.264 without B-frames: the camera's own packets wherever they will do."""

    def __init__(self, ring: PacketRing) -> None:
        self._ring = ring
        self._cursor: int | None = None
        self._transcoder: Transcoder | None = None

    def take(self) -> list[Packet]:
        """Returns what has come since the last call, starting at a keyframe. Never blocks."""
        taken: list[Packet] = []
        for playable, packets in groupby(self._arrived(), lambda packet: packet.format.playable):
            if playable:
                self.close()
                taken += packets
            else:
                self._transcode(list(packets))
        if self._transcoder:
            taken += self._transcoder.take()
        return taken

    def close(self) -> None:
        if self._transcoder:
            self._transcoder.close()
            self._transcoder = None

    def _arrived(self) -> list[Packet]:
        packets, cursor = self._ring.since(self._cursor)
        if not packets:
            return []
        if self._cursor is None:
            key, newest = packets[0], packets[-1]
            earlier = self._ring.between(min(newest.pts_s - BEHIND_S, key.pts_s), key.pts_s)
            packets = [*takewhile(lambda packet: packet.dts_s < key.dts_s, earlier), *packets]
        self._cursor = cursor
        return packets

    def _transcode(self, packets: list[Packet]) -> None:
        if self._transcoder is None:
            from passerby.video.transcode import Transcoder

            self._transcoder = Transcoder(from_pts_s=packets[-1].pts_s - BEHIND_S)
        self._transcoder.add(packets)
