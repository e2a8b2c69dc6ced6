"""A site, as topology.yaml describes it."""

import difflib
from collections.abc import Collection
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from passerby.config.cameras import Camera, CameraDefaults
from passerby.config.detectors import Detector, Pool, Segmentation
from passerby.config.events import Receiver, Retention
from passerby.config.floor import Map
from passerby.config.fusion import Fusion
from passerby.config.section import LocalPath, Name, Section
from passerby.config.time_zone import machine_time_zone
from passerby.config.viewer import ViewerSettings

SEGMENTATION = "segmentation"
"""The name of the segmentation's pool."""
MAX_CAMERAS = 1000
_LONGEST_WORD = 100  # characters of a name, beyond which comparing it only costs time


class Conflict(ValueError):
    """A key whose value does not agree with the rest of the topology."""

    def __init__(self, cause: str, *location: str | int) -> None:
        super().__init__(cause)
        self.location = location


def suggestion(word: str, known: Collection[str]) -> str:
    """Returns a sentence that offers the nearest spelling, if there is one."""
    by_lower_case = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word[:_LONGEST_WORD].lower(), by_lower_case, 1)
    return f". Did you mean `{by_lower_case[near[0]]}`?" if near else ""


def _require(names: Collection[str], known: Collection[str], what: str, *at: str | int) -> None:
    for name in names:
        if name not in known:
            advice = suggestion(name, known) or ". Add it, or remove the name"
            raise Conflict(f"there is no {what} called `{name}`{advice}", *at)


def _default_detectors() -> dict[str, Detector]:
    return {"builtin": Detector(model="builtin"), "verifier": Detector(model="verifier")}


class Topology(Section):
    name: Name = "passerby"
    """Tells this site from others on the same machine, cluster or MQTT broker."""
    camera_defaults: CameraDefaults = Field(default_factory=CameraDefaults)
    """Keys for every camera that does not set them itself."""
    cameras: dict[Name, Camera] = Field(min_length=1, max_length=MAX_CAMERAS)
    """The cameras, by name."""
    detectors: dict[Name, Detector] = Field(default_factory=_default_detectors, min_length=1)
    """The detector pools, by name."""
    segmentation: Segmentation = Field(default_factory=Segmentation)
    """The pool that checks each box against a people-background segmentation."""
    fusion: Fusion = Field(default_factory=Fusion)
    """How the experts' votes become one score."""
    reidentify: bool = True
    """Follow people across cameras, by clothes and position. `false` keeps no appearance."""
    map: Map | None = None
    """A plan on which the Map screen shows people."""
    latency_s: float = Field(1.0, ge=0.1, le=60)
    """The time from a frame's arrival to its record."""
    viewer: ViewerSettings = Field(default_factory=ViewerSettings)
    """The page and the HTTP API."""
    notify: tuple[Receiver, ...] = ()
    """The webhooks and MQTT brokers that are told of events."""
    data_dir: LocalPath | None = None
    """Where events are stored. A live site without one uses the user's data folder."""
    retention: Retention = Field(default_factory=Retention)
    """How long events are kept, and in how much space."""
    time_zone: str = Field(default_factory=machine_time_zone)
    """An IANA name, such as Europe/Madrid; by default, the machine's."""

    @model_validator(mode="before")
    @classmethod
    def _apply_camera_defaults(cls, site: Any) -> Any:
        if not isinstance(site, dict):
            return site
        defaults, cameras = site.get("camera_defaults"), site.get("cameras")
        if not isinstance(defaults, dict) or not isinstance(cameras, dict):
            return site
        own = {name: {"source": c} if isinstance(c, str) else c for name, c in cameras.items()}
        merged = {name: defaults | c if isinstance(c, dict) else c for name, c in own.items()}
        return site | {"cameras": merged}

    @field_validator("time_zone", mode="before")
    @classmethod
    def _known_time_zone(cls, name: object) -> str:
        try:
            return ZoneInfo(str(name)).key if name else machine_time_zone()
        except (KeyError, ValueError, OSError):
            raise ValueError("is not a time zone. Use a name such as Europe/Madrid") from None

    @model_validator(mode="after")
    def _pools_agree(self) -> Self:
        if SEGMENTATION in self.detectors:
            cause = "that name belongs to the segmentation's own pool. Choose another"
            raise Conflict(cause, "detectors", SEGMENTATION)
        if all(detector.when != "always" for detector in self.detectors.values()):
            cause = "none has `when: always`, so nobody would ever be found. Give it to one"
            raise Conflict(cause, "detectors")
        if self.fusion.min_matches > len(self.detectors):
            cause = f"is more than the number of detectors, {len(self.detectors)}. Lower it"
            raise Conflict(cause, "fusion", "min_matches")
        for name, pool in self.pools.items():
            if pool.when == "always" and pool.replicas.min == 0:
                section = (SEGMENTATION,) if name == SEGMENTATION else ("detectors", name)
                cause = "a pool with `when: always` is never idle, so it needs at least 1"
                raise Conflict(cause, *section, "replicas", "min")
        return self

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        """A misspelt filter would silently hide a camera or stop its alerts."""
        for name, token in self.viewer.tokens.items():
            at = ("viewer", "tokens", name, "cameras")
            _require(token.cameras or (), self.cameras, "camera", *at)
        places = {name for c in self.cameras.values() for name in (*c.zones, *c.lines)}
        for number, receiver in enumerate(self.notify):
            _require(receiver.cameras, self.cameras, "camera", "notify", number, "cameras")
            _require(receiver.zones, places, "zone or line", "notify", number, "zones")
        return self

    @model_validator(mode="after")
    def _receivers_agree(self) -> Self:
        """Entries with one address share a connection, which has the last one's settings."""
        last = {receiver.destination: number for number, receiver in enumerate(self.notify)}
        for number, receiver in enumerate(self.notify):
            other = last[receiver.destination]
            if keys := receiver.settings_unlike(self.notify[other]):
                cause = f"differs in notify[{other}], which has the same address. Make them alike"
                raise Conflict(cause, "notify", number, keys[0])
        return self

    @property
    def pools(self) -> dict[str, Pool]:
        """Every pool that runs: the detectors, and the segmentation if it is used."""
        used = {} if self.segmentation.use == "none" else {SEGMENTATION: self.segmentation}
        return {**self.detectors, **used}

    def min_score(self, camera: str) -> float:
        own = self.cameras[camera].min_score
        return self.fusion.min_score if own is None else own
