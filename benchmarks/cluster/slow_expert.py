"""The built-in net, held back to a set speed, so that a pool's capacity is the same anywhere."""

import time

from passerby.config.detectors import Detector
from passerby.detections import Detections, Image
from passerby.experts.loading import load_expert


class Slow:
    megapixels = 0.0
    """Shown to it in this process."""

    def __init__(self, s_per_megapixel: float) -> None:
        self._expert, self._s_per_pixel = (
            load_expert(Detector(model="builtin")),
            s_per_megapixel / 1e6,
        )
        self.traits = self._expert.traits

    def detect(self, image: Image) -> Detections:
        done_s = time.monotonic() + image.shape[0] * image.shape[1] * self._s_per_pixel
        Slow.megapixels += image.shape[0] * image.shape[1] / 1e6
        found = self._expert.detect(image)
        time.sleep(max(0.0, done_s - time.monotonic()))
        return found
