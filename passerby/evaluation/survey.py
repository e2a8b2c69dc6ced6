"""Shows experts whole frames of a recording directly, with no crops, tracking or Ray."""

from collections.abc import Container, Iterator, Mapping
from pathlib import Path

import numpy as np

from passerby.attention.foreground import Foreground
from passerby.config.cameras import Camera
from passerby.detections import Detections, Image
from passerby.experts.expert import Expert
from passerby.fusion.box_table import BoxTable
from passerby.messages.traits import Traits
from passerby.pairs import Integers
from passerby.video.frames import Picture
from passerby.video.recording import Recording

_LONGEST_PX = 1920
_PEOPLE_IN_HEIGHT = 5  # how many would stand on each other in a picture, if nothing is known


def every_frame(source: str | Path) -> Recording:
    return Recording(Camera(source=str(source), detect_fps=240))


def spread(frames: Integers, count: int) -> Integers:
    """Returns up to `count` of the distinct frames, evenly spaced."""
    frames = np.unique(frames)
    return frames[np.linspace(0, len(frames) - 1, min(count, len(frames))).round().astype(np.intp)]


def scaled_for(traits: Traits, picture: Picture, person_px: float | None) -> Image:
    """Returns the picture at the size that makes a person `person_px` tall as tall as the expert
    likes."""
    width, height = picture.width, picture.height
    scale = traits.person_px / (person_px or height / _PEOPLE_IN_HEIGHT)
    scale = min(scale if traits.sees == "crops" else 1, _LONGEST_PX / max(width, height))
    return picture.bgr(size=(max(round(width * scale), 1), max(round(height * scale), 1)))


def survey(
    recording: Recording,
    experts: Mapping[str, Expert],
    frames: Container[int],
    person_px: float | None = None,
) -> Iterator[tuple[int, dict[str, Detections]]]:
    """Yields each of `frames`, with what each expert finds: in its pixels, and with their own
    scores."""
    masked = any(expert.traits.sees == "foreground" for expert in experts.values())
    foreground = Foreground()
    for frame in recording:
        picture = frame.picture
        mask = foreground.update(picture, frame.pts_s) if masked else None
        if frame.index not in frames:
            continue
        answers = {}
        for name, expert in experts.items():
            if mask is not None and expert.traits.sees == "foreground":
                image = mask
            else:
                image = scaled_for(expert.traits, picture, person_px)
            found = expert.detect(image)
            back = [picture.width / image.shape[1], picture.height / image.shape[0]]
            answers[name] = Detections.of(found.boxes * np.tile(back, 2), found.scores)
        yield frame.index, answers


def by_expert(answers: Mapping[int, Mapping[str, Detections]]) -> dict[str, BoxTable]:
    return {
        name: BoxTable.from_frames({frame: found[name] for frame, found in answers.items()})
        for name in next(iter(answers.values()), {})
    }
