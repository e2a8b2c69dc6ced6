"""Pictures of simulated people, with their true boxes."""

from functools import cache

import cv2
import numpy as np

from passerby.config.cameras import Camera
from passerby.fusion.mhsc import matches
from passerby.video.recording import Recording
from passerby.video.simulated import truth


@cache
def _first_frame(source):
    return next(iter(Recording(Camera(source=source)))).picture.bgr()


def plaza(person_px):
    """The plaza, scaled so that its middling person is that tall."""
    boxes = truth("sim://plaza", 0)
    scale = person_px / float(np.median(boxes[:, 3]))
    return cv2.resize(_first_frame("sim://plaza"), None, fx=scale, fy=scale), boxes * scale


def nobody():
    return _first_frame("sim://empty")


def share_found(truth_boxes, found):
    return matches(truth_boxes, found.boxes).any(axis=1).mean()
