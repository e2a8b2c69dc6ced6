"""Reads the calibration and the weight of an expert, as `passerby calibrate` writes them."""

from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator

from passerby.config.section import Fraction, Section
from passerby.errors import InputError
from passerby.messages.traits import Calibration

SHIPPED = Path(__file__).with_name("weights") / "calibration.json"


class Calibrated(Section):
    scores: tuple[float, ...] = Field(min_length=2)
    votes: tuple[Fraction, ...]
    weight: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _rising(self) -> Self:
        steps = [*pairwise(self.scores), *pairwise(self.votes)]
        if len(self.scores) != len(self.votes) or any(a > b for a, b in steps):
            raise ValueError("scores and votes must be rising lists of the same length")
        return self

    @property
    def calibration(self) -> Calibration:
        return Calibration(self.scores, self.votes)


class _File(Section):
    format: Literal[1]
    experts: dict[str, Calibrated]


def read_calibrations(path: Path) -> dict[str, Calibrated]:
    try:
        return _File.model_validate_json(path.read_text("utf-8-sig")).experts
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".lstrip(": ")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not text")
    raise InputError(
        f"{path}: not a usable calibration ({cause}). Write it with `passerby calibrate`."
    )
