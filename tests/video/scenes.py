"""A drawn lobby as a real camera would send it: with sensor noise, a clock and perhaps rain."""

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import av
import cv2
import numpy as np

from passerby.simulation import scenery
from passerby.simulation.figures import POSES, Outfit, sprite
from passerby.simulation.scenes import Figure, Scene

FPS, SECONDS = 15, 24
WIDTH, HEIGHT = scenery.WIDTH, scenery.HEIGHT


class Crossing(NamedTuple):
    start_s: float
    end_s: float
    height_px: float
    xs: tuple[float, float]
    y: float

    def figure(self, time_s):
        if not self.start_s <= time_s < self.end_s:
            return None
        x = np.interp(time_s, (self.start_s, self.end_s), self.xs)
        drawn = sprite(Outfit((92, 56, 36), (62, 60, 60)), 15, round(time_s * FPS) % POSES)
        return Figure(drawn, (x, self.y), self.height_px)


DASH = Crossing(12.4, 13.6, 110, (200, 520), 380)
"""Between two keyframes."""
FAR = Crossing(19.0, 23.0, 42, (300, 380), 215)

X264 = {"preset": "superfast", "g": "30", "sc_threshold": "0", "bf": "0"}
X265 = "log-level=none:pools=none:keyint=30:min-keyint=30:scenecut=0"
CAPPED = {"b": "900k", "maxrate": "900k", "bufsize": "900k"}
ENCODINGS = {
    "h264": ("libx264", X264 | {"crf": "28"}),
    "h264, B-frames": ("libx264", X264 | {"crf": "30", "bf": "2", "b_strategy": "0"}),
    "h264, long GOP": ("libx264", X264 | {"crf": "33", "g": "40"}),
    "h264, constant": ("libx264", X264 | CAPPED | {"tune": "zerolatency", "nal-hrd": "cbr"}),
    "h265, open GOP": ("libx265", {"preset": "ultrafast", "crf": "26", "x265-params": X265}),
    "h265, constant": (
        "libx265",
        CAPPED | {"preset": "ultrafast", "x265-params": f"{X265}:bframes=0:strict-cbr=1"},
    ),
}


@lru_cache(maxsize=1)
def _pictures(rain, people):
    scene, chance = Scene(scenery.lobby, people), np.random.default_rng(1)
    background = scene.place()
    noise = chance.normal(0, 1.5, (2 * HEIGHT, 2 * WIDTH)).round().astype(np.int16)
    pictures = []
    for number in range(SECONDS * FPS):
        planes = cv2.cvtColor(scene.draw(background, number / FPS), cv2.COLOR_BGR2YUV_I420)
        top, left = chance.integers(HEIGHT), chance.integers(WIDTH)
        grain = noise[top : top + HEIGHT, left : left + WIDTH]
        planes[:HEIGHT] = cv2.add(planes[:HEIGHT], grain, dtype=cv2.CV_8U)
        for x, y in chance.integers((WIDTH, HEIGHT - 25), size=(20 * rain, 2)).tolist():
            cv2.line(planes, (x, y), (x + 3, y + 24), 210)
        cv2.putText(planes, f"2027-01-04 12:00:{number // FPS:02}", (12, 24), 0, 0.6, 20, 2)
        pictures.append(planes)
    return pictures


def film(path, encoding, rain=False, people=(DASH, FAR)):
    codec, options = ENCODINGS[encoding]
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, FPS, options)
        stream.width, stream.height, stream.thread_count = WIDTH, HEIGHT, 1
        for number, planes in enumerate(_pictures(rain, people)):
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts, frame.time_base = number, Fraction(1, FPS)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return str(path)
