"""Notices when a stream that keeps coming has stopped showing the scene."""

import math
import zlib

import cv2
import numpy as np

from passerby.detections import Image
from passerby.messages.status import Health
from passerby.video.frames import Frame

OBSCURED_S = 5.0
FROZEN_S = 5.0
_LOOK_EVERY_S = 1.0
_THUMBNAIL = (128, 72)
_SCENE_ROWS = slice(9, 63)
"""Leaves out the top and bottom eighths, where cameras write the time and their name."""
_MIN_CONTRAST = 12
"""Grey levels between the scene's darkest and lightest parts, with the noise averaged out."""
_DARK = 40
_MOVEMENT = 12
"""Grey levels of change in one place that the encoder's own refinement does not reach."""
_FINGERPRINT = (480, 270)


class PictureWatch:
    """Tells a frozen or covered camera from a quiet room.

    An encoder repeats a quiet room's picture exactly until the next keyframe, so equal frames
    prove nothing. A keyframe is made afresh from the sensor, whose noise never repeats.
    """

    def __init__(self, can_freeze: bool) -> None:
        self._can_freeze = can_freeze
        self._thumbnail: Image | None = None
        self._seen_s = self._key_s = -math.inf
        self._flat_since_s = self._same_since_s = math.inf
        self._dark = False
        self._fingerprint: int | None = None

    def see(self, frame: Frame) -> None:
        if frame.pts_s < self._seen_s + _LOOK_EVERY_S:
            return
        thumbnail = cv2.blur(frame.picture.grey(_THUMBNAIL), (3, 3))
        darkest, lightest, *_ = cv2.minMaxLoc(thumbnail[_SCENE_ROWS])
        flat = lightest - darkest < _MIN_CONTRAST
        self._flat_since_s = min(self._flat_since_s, frame.pts_s) if flat else math.inf
        self._dark = lightest < _DARK
        last, self._thumbnail, self._seen_s = self._thumbnail, thumbnail, frame.pts_s
        if last is not None and cv2.norm(last, thumbnail, cv2.NORM_INF) > _MOVEMENT:
            self._same_since_s = math.inf
            self._fingerprint = None

    def see_keyframe(self, frame: Frame) -> None:
        if not self._can_freeze or frame.pts_s < self._key_s + _LOOK_EVERY_S / 2:
            return
        fingerprint = zlib.crc32(np.ascontiguousarray(frame.picture.grey(_FINGERPRINT)).data)
        same = fingerprint == self._fingerprint
        self._same_since_s = min(self._same_since_s, self._key_s) if same else math.inf
        self._fingerprint, self._key_s = fingerprint, frame.pts_s

    @property
    def featureless(self) -> bool:
        """Whether the last picture seen had nothing in it."""
        return self._flat_since_s < math.inf

    @property
    def trouble(self) -> Health | None:
        if self._seen_s - self._flat_since_s >= OBSCURED_S:
            if self._dark:
                return Health("obscured", "the picture is black. Check the lens and the light.")
            return Health("obscured", "the picture is blank. Check for a cover, fog or glare.")
        if self._key_s - self._same_since_s >= FROZEN_S and not self.featureless:
            return Health("frozen", "the camera keeps sending the same picture. Restart it.")
        return None
