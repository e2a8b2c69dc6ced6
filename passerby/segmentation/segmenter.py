"""What a segmentation replica runs."""

from passerby.detections import Image
from passerby.experts.body_parts import BodyParts
from passerby.experts.expert import Traits
from passerby.experts.shipped import PERSON_PX
from passerby.sections.detectors import Segmentation
from passerby.segmentation.debp import debp_map, debp_mask


class Segmenter:
    """Tells people from background in a single picture, with no use of motion."""

    def __init__(self, spec: Segmentation | None = None) -> None:
        spec = spec or Segmentation()
        self._body_parts = BodyParts(spec)
        self._binary = spec.use == "mask"
        self.traits = Traits(person_px=PERSON_PX, provider=self._body_parts.provider)

    def segment(self, image: Image) -> Image:
        """The DEBP map or DEBP-P mask of the picture, 0–255, at a quarter of its size."""
        confidence = debp_map(self._body_parts.maps(image))
        return debp_mask(confidence) if self._binary else confidence
