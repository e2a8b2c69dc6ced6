"""Decides whether a decoder may sleep, and says why not."""

import math
from enum import Enum, auto

from passerby.messages.packets import Packet
from passerby.video import annexb
from passerby.video.change_watch import ChangeWatch
from passerby.video.size_watch import SizeWatch

BEAT_S = 2.2
"""A sleeping decoder gives a frame at least this often, and cannot go back beyond it."""
MAX_GOP_S = 11.0  # Waking means decoding from the last keyframe.
CALM_S = 0.5  # that fusion must have seen since anyone moved, or since the decoder woke
SETTLING_S = 20.0  # that someone must keep still before they count as part of a quiet scene
AUDIT_S = 120.0  # of sleep, after which a stretch is decoded anyway
AUDITED_S = 2.0
WORTHWHILE_S, MAX_AWAKE_S = 6.0, 60.0  # After a shorter sleep it stays awake for longer each time.
UNANNOUNCED_S = 3.0  # Someone who walks with no alarm for this long has not been given away.
DISTRUST_S = 600.0

TURNED_OFF = "It has `sleep: false`."
CODEC = "Only H.264 and H.265 with whole keyframes can sleep. Set the camera to one of them."
LEARNING = "It can sleep only once it has seen a few seconds with nobody moving."
SIZES = (
    "The sizes of its packets would not give a person away. Set the camera to a variable bit "
    "rate, and lower its quality or raise its noise reduction."
)
KEYFRAMES = "Its keyframes are too far apart. Set the camera to send one every 2 s."
RESTLESS = "Too much of its picture never keeps still."
MISSED = "Someone lately walked by whom the sizes of its packets did not give away."


class Activity(Enum):
    NOBODY = auto()
    STILL = auto()
    """Everyone keeps still."""
    BUSY = auto()
    """Someone is moving or new, or it is not known."""
    WALKING = auto()


class SleepPolicy:
    """Its times are those of the stream, so a recording sleeps at the same frames in each run."""

    def __init__(self, allowed: bool) -> None:
        self.sizes, self.changes = SizeWatch(), ChangeWatch()
        self._allowed, self._has_codec = allowed, True
        self._heard_s = self._busy_s = self._missed_s = self._awake_until_s = -math.inf
        self._quiet_from_s = -math.inf
        """Packets and pictures from this time on are examples of a quiet scene."""
        self._slept_s = math.inf
        self._awake_s = CALM_S

    @property
    def awake_reason(self) -> str:
        """Why it would stay awake even in an empty scene. It is empty if it would not."""
        if not self._allowed:
            return TURNED_OFF
        if not self._has_codec:
            return CODEC
        sizes = self.sizes
        if sizes.gop_s > MAX_GOP_S:
            return KEYFRAMES
        if not sizes.has_learnt:
            return LEARNING
        if not sizes.shows_people:
            return SIZES
        # Where the sizes would miss someone far away, each beat needs a keyframe.
        if sizes.gop_s > BEAT_S and not sizes.shows_far_people:
            return KEYFRAMES
        if self.changes.is_restless:
            return RESTLESS
        return MISSED if self._heard_s < self._missed_s + DISTRUST_S else ""

    @property
    def is_possible(self) -> bool:
        return self._allowed and self._has_codec

    def add(self, packet: Packet) -> None:
        if packet.key:
            codec = packet.format.codec
            self._has_codec = codec in annexb.CODECS and annexb.starts_afresh(codec, packet.data)
        if self.is_possible:
            self.sizes.add(packet)

    def hear(self, pts_s: float, activity: Activity) -> None:
        """Takes in what was going on at that time."""
        self._heard_s = max(self._heard_s, pts_s)
        is_silent = self.sizes.shows_people and self.sizes.alarm_s < pts_s - UNANNOUNCED_S
        if activity is Activity.WALKING and is_silent:
            self._missed_s = pts_s
        if activity in (Activity.BUSY, Activity.WALKING):
            self._busy_s, self._awake_s = self._heard_s, CALM_S
        if activity is not Activity.NOBODY and self._heard_s < self._busy_s + SETTLING_S:
            self._quiet_from_s = self._heard_s
        self.sizes.learn(self._quiet_from_s, self._heard_s)

    def was_quiet_since(self, pts_s: float) -> bool:
        return self._quiet_from_s < min(pts_s, self._heard_s)

    @property
    def may_sleep(self) -> bool:
        """Whether it may fall asleep now. It may not before fusion has seen what woke it."""
        is_calm = self._heard_s > max(
            self._busy_s + CALM_S, self._awake_until_s, self.sizes.alarm_s
        )
        return is_calm and not self.awake_reason

    def must_wake(self, pts_s: float) -> bool:
        is_alarmed = self.sizes.alarm_s >= self._slept_s
        return is_alarmed or self._busy_s == self._heard_s or self._is_audit_due(pts_s)

    def fell_asleep(self, pts_s: float) -> None:
        self._slept_s = pts_s

    def woke(self, pts_s: float) -> None:
        was_short = pts_s - self._slept_s < WORTHWHILE_S
        self._awake_s = min(2 * self._awake_s, MAX_AWAKE_S) if was_short else CALM_S
        self._awake_until_s = pts_s + (AUDITED_S if self._is_audit_due(pts_s) else self._awake_s)

    def _is_audit_due(self, pts_s: float) -> bool:
        return pts_s > self._slept_s + AUDIT_S
