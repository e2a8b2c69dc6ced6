"""What the pipeline needs from a detection method."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from passerby.detections import Detections, Image
from passerby.messages.traits import Traits


class Expert(Protocol):
    traits: Traits

    def detect(self, image: Image) -> Detections:
        """Returns the people in a picture of any size, in its pixels, with uncalibrated scores."""
        ...


@runtime_checkable
class BatchingExpert(Protocol):
    def detect_all(self, images: Sequence[Image]) -> list[Detections]:
        """Returns what `detect` would for each picture, from as few inferences as it can."""
        ...
