"""From a pool's settings to the expert that its replicas run."""

from dataclasses import replace
from typing import TypeVar

from pydantic import ValidationError

from passerby.config.catalogue import CATALOGUE, VERIFIER, canonical, expert_name, kind_of
from passerby.config.detectors import Detector
from passerby.errors import InputError
from passerby.experts.batching import BatchOptions
from passerby.experts.calibration_file import SHIPPED, read_calibrations
from passerby.experts.expert import Expert
from passerby.experts.store import model_file

Options = TypeVar("Options", bound=BatchOptions)

CALIBRATED_LIKE = {"yolox": "yolox-nano", "detr": "detr-resnet-50"}
"""A user's export takes the shipped calibration of its family's member in the catalogue."""


def _options(kind: type[Options], spec: Detector, subject: str) -> Options:
    try:
        return kind.model_validate(spec.options)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{spec.model}: options.{first['loc'][0]}: {first['msg']}. "
            f"{subject} takes {', '.join(kind.model_fields)}."
        ) from error


def _included(name: str, spec: Detector) -> Expert:
    # Each import is left until it is needed, since every replica is a process.
    if name == VERIFIER:
        raise InputError(
            "verifier finds nobody by itself: it judges the boxes of other detectors. "
            "Name it in a topology, beside one of them."
        )
    if name in ("hog", "silhouette") and (spec.provider != "cpu" or spec.path):
        raise InputError(f"{name} is no ONNX model. Remove its `provider:` and `path:`.")
    if name == "silhouette":
        from passerby.experts.silhouette import Silhouette

        try:
            return Silhouette(**spec.options)
        except (TypeError, ValueError) as error:
            raise InputError(f"silhouette: its options cannot be used ({error}).") from error
    if name == "builtin":
        from passerby.experts.builtin import Builtin

        batch = _options(BatchOptions, spec, "It").batch_on(spec.provider)
        return Builtin(spec, spec.path and model_file(spec), batch)
    if spec.options:
        raise InputError(f"{name} takes no options. Remove {', '.join(spec.options)}.")
    if name == "hog":
        from passerby.experts.hog import Hog

        return Hog(spec)
    from passerby.experts.parts import Parts

    return Parts(spec, spec.path and model_file(spec))


def _uncalibrated(spec: Detector) -> tuple[Expert, str | None]:
    """Returns the expert, and the name of the shipped calibration that suits it."""
    kind, name = kind_of(spec.model), canonical(spec.model)
    if kind == "class":
        from passerby.experts.custom import Custom

        return Custom(spec.model, spec.options), None
    if kind == "catalogue" and CATALOGUE[name].included:
        return _included(name, spec), name
    from passerby.experts.onnx_detector import OnnxDetector, OnnxOptions

    options = _options(OnnxOptions, spec, "An ONNX model")
    expert = OnnxDetector(model_file(spec), spec, options)
    return expert, CALIBRATED_LIKE.get(expert.family.name)


def load_expert(spec: Detector) -> Expert:
    """Returns the expert, with traits that carry its calibration and weight. Never downloads."""
    expert, shipped = _uncalibrated(spec)
    layers = [read_calibrations(SHIPPED).get(shipped or "")]
    if spec.calibration:
        own, name = read_calibrations(spec.calibration), expert_name(spec.model)
        if name not in own:
            raise InputError(
                f"{spec.calibration} calibrates {', '.join(own) or 'nothing'}, but not {name}. "
                "Run `passerby calibrate` with this model too."
            )
        layers.append(own[name])
    traits = expert.traits
    for layer in filter(None, layers):
        traits = replace(
            traits, calibration=layer.calibration, weight=layer.weight or traits.weight
        )
    expert.traits = replace(traits, weight=spec.weight or traits.weight)
    return expert
