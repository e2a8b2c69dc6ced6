"""A site, as topology.yaml describes it."""

from pydantic import Field

from passerby.sections.cameras import Camera
from passerby.sections.detectors import Detector, Pool, Segmentation
from passerby.sections.events import Receiver, Retention
from passerby.sections.fusion import Fusion
from passerby.sections.section import LocalPath, Name, Section
from passerby.sections.viewer import Viewer

SEGMENTATION = "segmentation"
"""The name of the segmentation's pool."""


def _default_detectors() -> dict[str, Detector]:
    return {"builtin": Detector(model="builtin"), "parts": Detector(model="parts", when="doubt")}


class Topology(Section):
    name: Name = "passerby"
    """Tells this site from others on the same machine, cluster or MQTT broker."""
    cameras: dict[Name, Camera] = Field(min_length=1)
    detectors: dict[Name, Detector] = Field(default_factory=_default_detectors, min_length=1)
    segmentation: Segmentation = Field(default_factory=Segmentation)
    fusion: Fusion = Field(default_factory=Fusion)
    latency_s: float = Field(1.0, ge=0.1, le=60)
    """From a frame's arrival to its record."""
    viewer: Viewer = Field(default_factory=Viewer)
    notify: tuple[Receiver, ...] = ()
    data_dir: LocalPath | None = None
    """Where events are stored. A live site without one uses the user's data folder."""
    retention: Retention = Field(default_factory=Retention)
    time_zone: str | None = None
    """An IANA name, such as Europe/Madrid; by default, the machine's."""

    @property
    def pools(self) -> dict[str, Pool]:
        """Every pool that runs: the detectors, and the segmentation if it is used."""
        used = {} if self.segmentation.use == "none" else {SEGMENTATION: self.segmentation}
        return {**self.detectors, **used}

    def min_score(self, camera: str) -> float:
        own = self.cameras[camera].min_score
        return self.fusion.min_score if own is None else own
