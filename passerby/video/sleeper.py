"""A decoder that sleeps while nothing moves, and catches up when something does."""

import math
from itertools import dropwhile

from passerby.config.cameras import Camera
from passerby.messages.packets import Packet
from passerby.video.decoder import Decoder
from passerby.video.frames import Frame, Picture
from passerby.video.sampler import Sampler
from passerby.video.size_watch import MAX_GOP_FRAMES
from passerby.video.sleep_policy import BEAT_S, SleepPolicy

PEEK_S = 7.5  # between keyframes that are decoded, while the sizes rule everyone out


class Sleeper:
    """Packets in, selected frames out, as for a `Sampler`. Asleep, they repeat the last picture.

    It never sleeps unless `policy` hears from fusion.
    """

    def __init__(self, camera: Camera, fps: float, *, every_frame: bool) -> None:
        """Without `every_frame`, frames that show nothing new are left out of what sleep gives."""
        self.policy = SleepPolicy(camera.sleep)
        self.is_asleep = False
        self.keyframe: Frame | None = None
        """The latest keyframe that was decoded."""
        self.spared = 0
        """Selected frames that were left out because they showed nothing new."""
        self._sampler, self._peeker = Sampler(fps, camera.hardware), Decoder(camera.hardware)
        self._every_frame = every_frame
        self._held: list[Packet] = []
        """What a wake would decode, from a keyframe on."""
        self._unreported: list[Packet] = []
        """The packets that have come since a sleeping decoder last gave a frame."""
        self._picture: Picture | None = None
        self._newest_s = -math.inf

    @property
    def decoder(self) -> Decoder:
        return self._sampler.decoder

    def feed(self, packet: Packet) -> list[Frame]:
        self.policy.add(packet)
        # No B-frame is still to come before such a packet, so sleep can begin or give frames here.
        is_boundary = packet.pts_s > self._newest_s
        self._newest_s = max(self._newest_s, packet.pts_s)
        follows_on = self._hold(packet)
        if self.is_asleep:
            if not follows_on or self.policy.must_wake(packet.pts_s):
                return self._wake()
            frames = self._beat(packet) if is_boundary and self._is_beat_due(packet) else []
        elif is_boundary and follows_on and self._picture and self.policy.may_sleep:
            frames = self._fall_asleep(packet)
        else:
            return self._noted(self._sampler.feed(packet))
        self._unreported += [packet] * self.is_asleep
        return frames

    def skip(self, packets: list[Packet]) -> int:
        """Passes over packets, up to a keyframe. Returns how many selected frames that cost."""
        packets, self._unreported, self._held = [*self._unreported, *packets], [], []
        self.is_asleep = False
        self.policy.woke(packets[-1].pts_s)
        return self._sampler.skip(packets)

    def flush(self) -> list[Frame]:
        return [*(self._wake() if self.is_asleep else ()), *self._sampler.flush()]

    def _hold(self, packet: Packet) -> bool:
        """Keeps the packet. Returns whether it continues the stream of those before it."""
        held = self._held
        follows_on = bool(held) and len(held) < MAX_GOP_FRAMES
        follows_on = follows_on and packet.format is held[-1].format
        follows_on = follows_on and packet.index == held[-1].index + 1
        if packet.key and held:
            del held[: self._first_needed()]
        if self.is_asleep or packet.key or follows_on:
            held.append(packet)
        else:
            held.clear()
        return follows_on

    def _first_needed(self) -> int:
        """Returns where in the held packets decoding must start, to give the unreported frames."""
        from_s = min(packet.pts_s for packet in self._unreported or self._held[-1:])
        keys = [n for n, packet in enumerate(self._held) if packet.key and packet.pts_s <= from_s]
        return max(keys, default=0)

    def _fall_asleep(self, packet: Packet) -> list[Frame]:
        frames = self._noted(self._sampler.flush())
        assert self._picture is not None
        self.policy.changes.compare_with(self._picture)
        self.policy.sizes.reset_peak()
        self.policy.fell_asleep(packet.pts_s)
        self.is_asleep = True
        return frames

    def _is_beat_due(self, packet: Packet) -> bool:
        """A beat waits for a keyframe, if one will come in time."""
        waited_s, gop_s = packet.pts_s - self._unreported[0].pts_s, self.policy.sizes.gop_s
        if packet.key:
            return waited_s + gop_s > BEAT_S
        return waited_s > (BEAT_S if gop_s > BEAT_S else 2 * BEAT_S)

    def _beat(self, packet: Packet) -> list[Frame]:
        """Gives the frames before the packet as unchanged, or wakes if that is not sure."""
        sizes, peeked_s = self.policy.sizes, self.keyframe.pts_s if self.keyframe else -math.inf
        if packet.key and (packet.pts_s - peeked_s > PEEK_S or not sizes.rules_out_far_people):
            if self._peek_differs(packet):
                return self._wake()
        elif not sizes.rules_out_far_people:
            return self._wake()
        if self.policy.awake_reason:
            return self._wake()
        sizes.reset_peak()
        assert self._picture is not None
        frames, self._unreported = self._sampler.pass_over(self._unreported, self._picture), []
        return self._spare(frames, len(frames) - 1)

    def _peek_differs(self, packet: Packet) -> bool:
        peeked = self._peeker.decode(packet) + self._peeker.flush()
        if not peeked:
            return True
        if self.policy.changes.differs(peeked[0].picture):
            return True
        self.keyframe, self._picture = peeked[0], peeked[0].picture
        self.policy.changes.follow(self._picture, learn=True)
        return False

    def _wake(self) -> list[Frame]:
        packets = self._held[self._first_needed() :]
        self.is_asleep, self._unreported = False, []
        self.policy.woke(self._newest_s)
        frames = [frame for packet in packets for frame in self._sampler.feed(packet)]
        if not self._every_frame:
            changed = dropwhile(lambda f: not self.policy.changes.differs(f.picture), frames[:-1])
            frames = self._spare(frames, len(frames) - 1 - len(list(changed)))
        return self._noted(frames)

    def _spare(self, frames: list[Frame], count: int) -> list[Frame]:
        if self._every_frame or count <= 0:
            return frames
        self.spared += count
        return frames[count:]

    def _noted(self, frames: list[Frame]) -> list[Frame]:
        """Notes the newest picture, and learns from a new keyframe what never keeps still."""
        self._picture = frames[-1].picture if frames else self._picture
        key, before = self._sampler.keyframe, self.keyframe
        if key and (not before or key.pts_s > before.pts_s):
            self.keyframe = key
            if self.policy.is_possible:
                quiet = bool(before and self.policy.was_quiet_since(before.pts_s))
                self.policy.changes.follow(key.picture, learn=quiet)
        return frames
