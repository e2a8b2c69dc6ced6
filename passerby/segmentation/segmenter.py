"""What a segmentation replica runs."""

from dataclasses import replace

from passerby.config.detectors import Segmentation
from passerby.detections import Image
from passerby.experts.body_parts import BodyParts
from passerby.experts.dino import CLOSE_UP_PX
from passerby.experts.shipped import PERSON_PX
from passerby.messages.traits import Traits
from passerby.segmentation import dino_parts
from passerby.segmentation.debp import debp_map, debp_mask


class Segmenter:
    """Tells people from background in a single picture, with no use of motion."""

    def __init__(self, spec: Segmentation | None = None) -> None:
        spec = spec or Segmentation()
        self._binary = spec.use == "mask"
        self._body_parts: BodyParts | dino_parts.DinoParts
        if spec.features == "parts":
            self._body_parts, traits = BodyParts(spec), Traits(PERSON_PX)
        elif spec.when == "doubt":
            self._body_parts, traits = dino_parts.DinoParts(spec), Traits(CLOSE_UP_PX, "boxes")
        else:
            self._body_parts, traits = dino_parts.DinoParts(spec), Traits(dino_parts.PERSON_PX)
        self.traits = replace(traits, provider=self._body_parts.provider)

    def segment(self, image: Image) -> Image:
        """Returns the DEBP map or DEBP-P mask of the picture, 0–255, at a quarter of its size."""
        confidence = debp_map(self._body_parts.maps(image))
        return debp_mask(confidence) if self._binary else confidence
