"""The `detectors` and `segmentation` sections: the pools that cameras share."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from passerby.config.catalogue import VERIFIER, canonical, kind_of
from passerby.config.section import LocalPath, Section, locate
from passerby.errors import InputError

When = Literal["always", "doubt"]
_NOT_FOR_VERIFIER = ("path", "calibration", "budget_ms", "options")


class Replicas(Section):
    min: int = Field(1, ge=0, le=1000)
    max: int = Field(8, ge=1, le=1000)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        """`replicas: 3` is exactly three, and a lone `min` lifts the default `max`."""
        if isinstance(value, int | str):
            return {"min": value, "max": value}
        if isinstance(value, dict) and "max" not in value and str(value.get("min")).isdigit():
            return {**value, "max": max(int(value["min"]), cls.model_fields["max"].default)}
        return value

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self


class Pool(Section):
    when: When = "always"
    """`doubt` shows the pool only new and uncertain tracks."""
    replicas: Replicas = Replicas()
    provider: Literal["cpu", "cuda", "tensorrt", "openvino", "coreml"] = "cpu"
    gpu: float = Field(0.25, gt=0, le=1)
    """The share of a GPU that each CUDA or TensorRT replica reserves."""
    threads: int = Field(1, ge=1, le=64)
    """The threads of each replica."""


class Detector(Pool):
    model: str
    """A catalogue name, a Hugging Face repository, a file or folder, or `module:Class`."""
    path: LocalPath | None = None
    """The model's file, where it should not come from the model store."""
    weight: float | None = Field(None, gt=0)
    """Replaces the expert's own share in the `weighted` rule."""
    calibration: LocalPath | None = None
    """A file written by `passerby calibrate`."""
    budget_ms: float | None = Field(None, gt=0)
    """Time for each frame. Crops that do not fit are left out, the least person-like first."""
    options: dict[str, Any] = Field({})
    """Passed to the expert."""

    @model_validator(mode="before")
    @classmethod
    def _verify_on_doubt(cls, pool: Any) -> Any:
        if not isinstance(pool, dict) or canonical(str(pool.get("model"))) != VERIFIER:
            return pool
        if pool.get("when") == "always":
            raise ValueError(
                "verifier judges the boxes of other detectors, so it runs on doubt only. "
                "Name another model, or give it `when: doubt` beside one"
            )
        if unused := [key for key in _NOT_FOR_VERIFIER if pool.get(key)]:
            raise ValueError(f"verifier takes no `{unused[0]}`. Remove it")
        return {"when": "doubt", **pool}

    @field_validator("model")
    @classmethod
    def _resolve(cls, model: str, info: ValidationInfo) -> str:
        """Makes files absolute, so that the name means the same in every process."""
        try:
            kind = kind_of(model, locate(Path(), info))
        except InputError as error:
            raise ValueError(str(error)) from None
        if kind == "class":
            source, _, name = model.rpartition(":")
            file = locate(Path(source.removesuffix(".py") + ".py"), info)
            return f"{file}:{name}" if source.endswith(".py") or file.is_file() else model
        return str(locate(Path(model), info)) if kind == "path" else canonical(model)


class Segmentation(Pool):
    use: Literal["map", "mask", "none"] = "mask"
    when: When = "doubt"
    model: Literal["dinov2", "parts"] | None = None
    """Whose features it reads. By default `dinov2` on doubt, and with `when: always` the far
    cheaper `parts`."""

    @property
    def features(self) -> str:
        return self.model or ("dinov2" if self.when == "doubt" else "parts")
