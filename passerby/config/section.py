"""What all sections share: unknown keys are errors, and paths are relative to the file."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def locate(path: Path, info: ValidationInfo) -> Path:
    """The absolute form of a path, taken from the validation context's `folder`."""
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


LocalPath = Annotated[Path, AfterValidator(locate)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f]+$")]
