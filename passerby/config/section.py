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


def resolve(path: str | Path, folder: Path) -> Path:
    """Returns a path as typed, from that folder. Raises ValueError if no file can have it."""
    try:
        found = folder / Path(path).expanduser()
        found.exists()
    except RuntimeError:
        raise ValueError("starts with ~ and a name that is no user's. Write ~/ or ./~") from None
    except PermissionError:  # Whoever opens it says so, and knows what it is for.
        pass
    except OSError as error:
        raise ValueError(f"cannot be a file's path ({error.strerror}). Check it") from None
    return found


def locate(path: Path, info: ValidationInfo) -> Path:
    """Returns the absolute form of a path, taken from the validation context's `folder`."""
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return resolve(path, folder)


LocalPath = Annotated[Path, AfterValidator(locate)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f]+$")]
