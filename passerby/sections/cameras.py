"""The `cameras` section."""

from typing import Literal

from pydantic import Field, SecretStr

from passerby.sections.places import Line, Mask, Zone
from passerby.sections.section import Fraction, Name, Section


class Camera(Section):
    source: str = Field(repr=False)
    """An rtsp://, http(s):// or sim:// address, a file, a folder of images or a webcam."""
    detect_source: str | None = Field(None, repr=False)
    """A smaller stream of the same view, analysed in place of `source`."""
    username: str | None = None
    password: SecretStr | None = None
    transport: Literal["tcp", "udp"] = "tcp"
    """How RTSP carries the video."""
    loop: bool = False
    """Start a file again when it ends."""
    detect_fps: float = Field(5, gt=0, le=240)
    """Frames analysed each second."""
    min_score: Fraction | None = None
    """Replaces `fusion.min_score` for this camera."""
    priority: float = Field(1, gt=0, le=100)
    """The camera's share of frames when the detectors cannot keep up."""
    node: str | None = None
    """Run only on cluster nodes with this `passerby` label."""
    zones: dict[Name, Zone] = Field({})
    lines: dict[Name, Line] = Field({})
    masks: dict[Name, Mask] = Field({})
