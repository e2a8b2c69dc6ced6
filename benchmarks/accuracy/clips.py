"""The clips to score: the footage as it is, variants of it made by ffmpeg, and drawn ants."""

import hashlib
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from passerby import Camera, Frame, Recording, StillPicture

FPS = 5
HELD_S = 25
CACHE = Path(__file__).parents[2] / "build" / "accuracy"
_ENCODING = "-c:v libx264 -preset ultrafast -crf 23 -pix_fmt yuv420p -g 20 -threads 1 -an"

_DARK = (
    "fps=5,lutyuv=y='16+(val-16)*0.15':u='128+(val-128)*0.15':v='128+(val-128)*0.15',"
    "noise=c0s=4:c0f=t"
)
_NIGHT = "enable='lt(mod(t,18),9)'"
_STRETCHES = (0, 4.99), (10, 16), (45.5, 50), (70.5, 74), (55, 65), (87.5, 91.5), (97, 115)
FILTERS = {
    "doorbell": "fps=5,crop=150:200:370:0,scale=480:640",
    "infrared": (
        f"fps=5,hue=s=0:{_NIGHT},lutyuv=y='16+(val-16)*0.45':{_NIGHT},"
        "drawbox=c=black:t=fill:enable='lt(mod(t,9),0.4)'"
    ),
    "slow": "fps=1",
    "appearing": "select='{}',setpts=N/10/TB".format(
        "+".join(f"between(t,{start},{end})" for start, end in (*_STRETCHES, (120.5, 123)))
    ),
    "dark": _DARK,
    "fast": "setpts=PTS/3,fps=21",
    "held": f"tpad=stop_mode=clone:stop_duration={HELD_S}",
}


@dataclass(frozen=True)
class Clip:
    """A video of the footage, optionally through one of `FILTERS`."""

    video: Path
    variant: str = ""
    snow: bool = False

    def frames(self, fps: float = FPS) -> Iterator[Frame]:
        frames = iter(Recording(Camera(source=str(self._file()), detect_fps=fps)))
        return map(_snowed, frames) if self.snow else frames

    def _file(self) -> Path:
        if not self.variant:
            return self.video
        recipe = f"{self.video} {self.video.stat().st_size} {FILTERS[self.variant]} {_ENCODING}"
        path = CACHE / f"{self.variant}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}.mp4"
        if not path.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}.mp4")
            source = ["-v", "error", "-i", self.video, "-vf", FILTERS[self.variant]]
            subprocess.run(["ffmpeg", *source, *_ENCODING.split(), partial], check=True)
            partial.rename(path)
        return path


def _snowed(frame: Frame) -> Frame:
    """Adds 60 bright streaks, as snow makes in a camera's own infrared light."""
    image, chance = frame.picture.bgr(), np.random.default_rng(frame.index)
    for x, y, slant in chance.integers((0, 0, -8), (*image.shape[1::-1], 8), (60, 3)).tolist():
        cv2.line(image, (x, y), (x + slant, y + 22), (200, 200, 200), 2, cv2.LINE_AA)
    return Frame(frame.index, frame.pts_s, frame.time_s, StillPicture(image))


def ants(seconds: int = 20) -> Iterator[Frame]:
    """Yields a drawn film of eight ants that wander over a pale dish."""
    chance = np.random.default_rng(0)
    dish = np.full((480, 640, 3), 150, np.uint8)
    cv2.circle(dish, (320, 240), 235, (222, 228, 230), -1, cv2.LINE_AA)
    places, headings = chance.uniform((200, 120), (440, 360), (8, 2)), chance.uniform(0, 7, 8)
    for index in range(seconds * FPS):
        image = dish.copy()
        headings += chance.normal(0, 0.25, len(places))
        headings[np.hypot(*(places - (320, 240)).T) > 195] += np.pi
        ahead = np.c_[np.cos(headings), np.sin(headings)]
        places += 6 * ahead
        for place, way, heading in zip(places, ahead, np.degrees(headings), strict=True):
            for along, axes in ((19, (6, 5)), (5, (9, 3)), (-15, (11, 7))):
                centre = (place + along * way).astype(int).tolist()
                cv2.ellipse(image, centre, axes, heading, 0, 360, (25, 30, 45), -1, cv2.LINE_AA)
            for along, side in ((a, s) for a in (-14, 4, 20) for s in (-15, 15)):
                foot = place + (along + chance.normal(0, 3)) * way + side * way[::-1] * (1, -1)
                ends = np.array([place + 4 * way, foot]).astype(int).tolist()
                cv2.line(image, *ends, (40, 45, 60), 1, cv2.LINE_AA)
        yield Frame(index, index / FPS, index / FPS, StillPicture(cv2.blur(image, (2, 2))))
