"""What the pipeline needs from a detection method."""

from typing import Protocol

from passerby.detections import Detections, Image
from passerby.messages.traits import Traits


class Expert(Protocol):
    traits: Traits

    def detect(self, image: Image) -> Detections:
        """Returns the people in a picture of any size, in its pixels, with uncalibrated scores."""
        ...
