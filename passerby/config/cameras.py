"""The `cameras` and `camera_defaults` sections."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from passerby.config import address
from passerby.config.floor import Floor
from passerby.config.places import Line, Mask, Point, Zone, one_or_more
from passerby.config.section import Fraction, LocalPath, Name, Section, locate

Hardware = Literal["none", "auto", "cuda", "qsv", "vaapi", "videotoolbox", "drm"]


def _normalise(source: str, info: ValidationInfo) -> str:
    return address.normalise(source, locate(Path(), info))


def _as_number(value: Any) -> Any:
    """The file's values come as text, which pydantic does not convert for a choice of numbers."""
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _hex_digits(fingerprint: str) -> str:
    digits = re.sub(r"[:\s]", "", fingerprint.lower())
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise ValueError("is not a SHA-256 of 64 hex digits. Copy it from the camera's reason")
    return digits


Fingerprint = Annotated[str, AfterValidator(_hex_digits)]
Source = Annotated[str, AfterValidator(_normalise)]
Rotation = Annotated[Literal[0, 90, 180, 270], BeforeValidator(_as_number)]


class CameraDefaults(Section):
    username: str | None = None
    """The user name, for a camera that asks for a login, basic or digest."""
    password: SecretStr | None = None
    """Any characters. Write `${VARIABLE}` to keep it out of the file."""
    transport: Literal["tcp", "udp"] = "tcp"
    """How RTSP carries the video."""
    ca_file: LocalPath | None = None
    """A PEM file with an rtsps:// or https:// camera's own certificate, or one that signed it."""
    fingerprint: Annotated[tuple[Fingerprint, ...], BeforeValidator(one_or_more)] = ()
    """The SHA-256 of the only certificate that is accepted, or a list of them."""
    verify_tls: bool | None = None
    """`true` needs an authority's signature even on a private network. `false` checks nothing."""
    hardware: Hardware = "none"
    """The device that decodes. Where it cannot, the CPU does, and the status says so."""
    sleep: bool = True
    """Stop decoding while nothing moves, if the stream would give a person away."""
    rotate: Rotation = 0
    """Degrees clockwise that turn the picture upright, for a camera that is not mounted so."""
    loop: bool = False
    """Start a file again when it ends."""
    fps: float | None = Field(None, gt=0, le=240)
    """The frame rate of a source that states none: a folder of images or a raw stream."""
    detect_fps: float = Field(5, gt=0, le=240)
    """Frames analysed each second."""
    min_score: Fraction | None = None
    """Replaces `fusion.min_score` for this camera."""
    priority: float = Field(1, gt=0, le=100)
    """The camera's share of frames when the detectors cannot keep up."""
    node: str | None = None
    """Run only on cluster nodes with this `passerby` label."""
    zones: dict[Name, Zone] = Field({})
    """Areas in which visits are reported, by name."""
    lines: dict[Name, Line] = Field({})
    """Lines whose crossings are counted, by name."""
    masks: dict[Name, Mask] = Field({})
    """Areas in which nobody is looked for or reported, by name."""

    @property
    def mask_outlines(self) -> tuple[tuple[Point, ...], ...]:
        return tuple(mask.points for mask in self.masks.values())

    def with_login(self, source: str) -> str:
        """Returns one of the camera's addresses with its login in it, which must not be shown."""
        password = self.password.get_secret_value() if self.password else None
        return address.with_login(source, self.username, password)


class Camera(CameraDefaults):
    source: Source = Field(repr=False)
    """An rtsp://, http(s):// or sim:// address, a file, a folder of images or a webcam."""
    detect_source: Source | None = Field(None, repr=False)
    """A smaller stream of the same view, analysed in place of `source`."""
    floor: Floor = ()
    """Four or more places on the floor: x and y in the picture, and then x and y in metres."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        """`door: rtsp://…` is a camera with only a source."""
        return {"source": value} if isinstance(value, str) else value
