"""Each camera's records of the footage. They are cached, as only the site tracker is measured."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from passerby import Camera, Frame, Record, Recording, StillPicture, Topology, analyse

CACHE = Path(__file__).parents[2] / "build" / "site"


@dataclass(frozen=True)
class Cut:
    """A part of a picture, as another camera with another white balance might see it."""

    corners: tuple[tuple[int, int], ...]
    """Clockwise from the top left, in the whole picture."""
    size: tuple[int, int]
    tint: tuple[float, float, float]

    @property
    def warp(self) -> np.ndarray:
        width, height = self.size
        own = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
        return cv2.getPerspectiveTransform(np.float32(self.corners), own)

    def of(self, frame: Frame) -> Frame:
        image = cv2.warpPerspective(frame.picture.bgr(), self.warp, self.size)
        return replace(frame, picture=StillPicture(cv2.multiply(image, (*self.tint, 0))))


def records(video: Path, name: str, cut: Cut | None = None) -> list[Record]:
    """Returns the records of a video, or of a cut of it, with the default settings."""
    cached = CACHE / f"{name}.pickle"
    if not cached.exists():
        topology = Topology(cameras={name: Camera(source=str(video))})
        frames: Iterator[Frame] = iter(Recording(topology.cameras[name]))
        found = analyse(map(cut.of, frames) if cut else frames, name, topology)
        CACHE.mkdir(parents=True, exist_ok=True)
        cached.write_bytes(pickle.dumps([each.above(topology.min_score(name)) for each in found]))
    return pickle.loads(cached.read_bytes())


CUTS = {
    "left": Cut(((0, 60), (470, 30), (440, 576), (0, 540)), (560, 576), (1.15, 1.0, 0.85)),
    "middle": Cut(((200, 20), (620, 60), (660, 560), (160, 576)), (512, 544), (0.8, 0.85, 0.9)),
    "right": Cut(((370, 70), (768, 40), (768, 576), (330, 520)), (480, 608), (0.9, 1.1, 1.2)),
}
