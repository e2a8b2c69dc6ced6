"""The labelled clips, and what the experts and the segmentation make of a sample of frames."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.papers.cache import cached, sources
from passerby.config.detectors import Segmentation
from passerby.detections import Detections, Image
from passerby.evaluation.mot import read_mot
from passerby.evaluation.survey import by_expert, every_frame, scaled_for, spread, survey
from passerby.experts.expert import Expert
from passerby.fusion.box_table import BoxTable
from passerby.segmentation.confidence import post_process
from passerby.segmentation.debp import debp_mask
from passerby.segmentation.segmenter import Segmenter
from passerby.video.frames import Frame

LABELLED = {"pets-s2l1": 100, "tud-stadtmitte": 60}
"""How many frames of each are used."""
MASKED = ("hall-monitor", "caviar1")
EMPTY = ("highway1", "foliage", "cars")

_PARTS = ("experts/weights/parts*.onnx", "experts/body_parts.py", "experts/shipped.py")
_MADE_FROM = {
    "builtin": ("experts/weights/detector*.onnx", "experts/builtin.py", "experts/shipped.py"),
    "parts": (*_PARTS, "experts/parts.py", "experts/suppression.py"),
    "hog": ("experts/hog.py", "experts/suppression.py"),
    "silhouette": ("experts/silhouette*.py", "attention/foreground.py"),
    "yolox-nano": ("experts/onnx_detector.py", "experts/decoders.py"),
    "segmentation": (
        "experts/weights/dino-lower.onnx",
        "experts/weights/segmentation.npz",
        "experts/dino.py",
        "segmentation/*.py",
    ),
}


@dataclass(frozen=True)
class Clip:
    name: str
    video: Path
    frames: tuple[int, ...]
    person_px: float
    """People's median height, by which each expert's pictures are scaled."""
    truth: BoxTable

    @classmethod
    def labelled(cls, footage: Path, name: str) -> "Clip":
        truth = read_mot(footage / name / "gt.txt")
        frames = spread(truth.frames, LABELLED[name])
        truth = truth[np.isin(truth.frames, frames)]
        height = float(np.median(truth.boxes[:, 3]))
        return cls(name, footage / name / "video.mp4", tuple(frames.tolist()), height, truth)

    def sample(self) -> Iterator[Frame]:
        return (frame for frame in every_frame(self.video) if frame.index in self.frames)

    def found_by(self, name: str, expert: Expert, *files: Path) -> BoxTable:
        def look() -> BoxTable:
            looks = survey(every_frame(self.video), {name: expert}, self.frames, self.person_px)
            return by_expert(dict(looks))[name]

        return cached(self._key(name), [*self._made_from(name), *files], look)

    def segmented(self) -> "Segmented":
        return cached(
            self._key("segmentation"), self._made_from("segmentation"), partial(_segment, self)
        )

    def _key(self, name: str) -> str:
        return f"{self.name}-{len(self.frames)}-{name}"

    def _made_from(self, name: str) -> list[Path]:
        patterns = (f"passerby/{pattern}" for pattern in _MADE_FROM[name])
        return [self.video, *sources(*patterns, "passerby/evaluation/survey.py")]


@dataclass(frozen=True)
class Segmented:
    size: tuple[int, int]
    images: dict[str, dict[int, Image]]
    """The `map` and the `mask` of each frame."""

    def apply(self, use: str, votes: BoxTable) -> BoxTable:
        """PSC = PC · SC."""
        region = (0, 0, *self.size)
        processed: dict[int, Detections] = {
            frame: post_process(found, self.images[use][frame], region)
            for frame, found in votes.by_frame().items()
        }
        return BoxTable.from_frames(processed)


def whole_frame_segmenter(use: str) -> Segmenter:
    """Returns the default segmentation, set to take whole frames as the paper's does."""
    return Segmenter(Segmentation(use=use, when="always", model="dinov2"))


def _segment(clip: Clip) -> Segmented:
    segmenter = whole_frame_segmenter("map")
    maps, size = {}, (0, 0)
    for frame in clip.sample():
        size = frame.picture.width, frame.picture.height
        image = scaled_for(segmenter.traits, frame.picture, clip.person_px)
        maps[frame.index] = segmenter.segment(image)
    return Segmented(size, {"map": maps, "mask": {k: debp_mask(m) for k, m in maps.items()}})


def shipped_votes(expert: Expert, found: BoxTable) -> BoxTable:
    return replace(found, scores=expert.traits.calibration(found.scores))
