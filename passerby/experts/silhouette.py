"""The `silhouette` expert: three evidences from a blob's shape, fused adaptively.

Fernández-Carbajales, García and Martínez (2008), section 3.
"""

import math
from typing import Annotated, Any, NamedTuple

from pydantic import Field, ValidationError

from passerby.config.section import Fraction, Section
from passerby.detections import Detections, Image
from passerby.errors import InputError
from passerby.experts.silhouette_features import Features, find_blobs, measure
from passerby.messages.traits import Calibration, Traits

Normal = tuple[float, Annotated[float, Field(gt=0)]]
"""A feature's mean and standard deviation over people."""

# Neither is fitted. A blob that the paper would call a person is just reported, but groups,
# occlusion and people who keep still defeat blobs, so a net should be able to outvote them.
_VOTE_AT_TAU, _TOP_VOTE = 0.6, 0.9
_WEIGHT = 0.03


class Parameters(Section):
    """The paper's values are the defaults."""

    aspect: Normal = (0.3, 0.2)
    iterations: Normal = (0.8, 0.15)
    outside: Normal = (0.07, 0.12)
    narrow_ellipse: Normal = (0.28, 0.04)
    wide_ellipse: Normal = (0.6, 0.1)
    vertices: Normal = (27, 12)
    convexity: Normal = (1, 0.5)
    head: Normal = (0.82, 1.2)
    rho: Fraction = 0.6
    """An optional evidence counts only above this."""
    tau: float = Field(0.75, ge=0, lt=1)
    """A blob is a person if its fused evidence is above this."""


class BlobEvidence(NamedTuple):
    """Ea, Ee, Eg and E, each between 0 and 1."""

    aspect: float
    ellipse: float
    ghost: float
    fused: float


def weigh(features: Features, parameters: Parameters) -> BlobEvidence:
    p = parameters
    aspect = _evidence(features.aspect, p.aspect)
    modes = (_evidence(features.ellipse_aspect, m) for m in (p.narrow_ellipse, p.wide_ellipse))
    ellipse = (
        _evidence(features.iterations, p.iterations)
        + _evidence(features.outside, p.outside)
        + min(sum(modes), 1)
    ) / 3
    ghost = _adaptive_mean(
        _evidence(features.vertices, p.vertices),
        [_evidence(features.convexity, p.convexity), _evidence(features.head, p.head)],
        p.rho,
    )
    if math.isinf(features.head):  # t is undefined, and Ghost places every part from the head
        ghost = 0.0
    return BlobEvidence(aspect, ellipse, ghost, _adaptive_mean(ghost, [aspect, ellipse], p.rho))


def _evidence(feature: float, normal: Normal) -> float:
    deviations = (feature - normal[0]) / normal[1]
    return math.exp(-deviations * deviations / 2)


def _adaptive_mean(always: float, optional: list[float], rho: float) -> float:
    """Returns Eg or E: a mean that leaves out optional evidence of ρ or less."""
    counted = [always, *(evidence for evidence in optional if evidence > rho)]
    return sum(counted) / len(counted)


class Silhouette:
    """Finds people in a foreground mask. Its options are the fields of `Parameters`."""

    def __init__(self, **options: Any) -> None:
        try:
            self.parameters = Parameters(**options)
        except ValidationError as error:
            fault = error.errors()[0]
            normals = ", ".join(n for n in Parameters.model_fields if n not in ("rho", "tau"))
            raise InputError(
                f"silhouette: options.{fault['loc'][0]}: {fault['msg']}. The options are rho and "
                f"tau, between 0 and 1, and [mean, deviation] for {normals}."
            ) from None
        calibration = Calibration((self.parameters.tau, 1.0), (_VOTE_AT_TAU, _TOP_VOTE))
        self.traits = Traits(
            sees="foreground", calibration=calibration, weight=_WEIGHT, upright_only=True
        )

    def detect(self, image: Image) -> Detections:
        """Returns the blobs whose evidence is above τ, with that evidence as their score."""
        if image.ndim != 2:
            raise InputError("silhouette: it takes a mask, not a picture. See `Foreground`.")
        blobs = find_blobs(image)
        scores = [weigh(measure(blob), self.parameters).fused for blob in blobs]
        found = Detections.of([blob.region for blob in blobs], scores)
        return found[found.scores > self.parameters.tau]
