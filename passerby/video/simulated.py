"""`sim://` sources: drawn scenes, sent as the H.264 that a camera would send.

Their exact truth serves the tests. They are no evidence of accuracy on real footage.
"""

import itertools
import threading
from collections.abc import Iterator
from fractions import Fraction
from functools import cache

import av
import cv2

from passerby.config import address
from passerby.detections import Boxes
from passerby.messages.packets import Format, Packet
from passerby.simulation import scenery
from passerby.simulation.scenery import HEIGHT, WIDTH
from passerby.simulation.scenes import LOOP_S, SCENES
from passerby.video import annexb
from passerby.video.timeline import Timeline

FPS = 15
_LOOP_FRAMES = LOOP_S * FPS
_GOP_FRAMES = 2 * FPS


def truth(source: str, frame_index: int) -> Boxes:
    """Returns where the people are in a frame of a `sim://` source."""
    return SCENES[address.simulation(source)[0]].boxes(frame_index % _LOOP_FRAMES / FPS)


class Simulation:
    """A source that goes on for ever, unless its address has `?seconds=N`."""

    paced, truncated, damaged = False, False, 0

    def __init__(self, source: str, rotate: int = 0) -> None:
        scene, seconds = address.simulation(source)
        self._film, self._rotate = _film(scene), rotate
        self._length = max(1, round(seconds * FPS)) if seconds else None
        self.fps: float | None = FPS
        self.frames: int | None = self._length or _LOOP_FRAMES
        self.ends = self._length is not None

    def packets(self, timeline: Timeline) -> Iterator[Packet]:
        timeline.restart(1 / FPS)
        sets = annexb.parameter_sets("h264", self._film.frame(0))
        format = Format("h264", sets, WIDTH, HEIGHT, playable=True).turned(self._rotate)
        for index in itertools.islice(itertools.count(), self._length):
            key = index % _GOP_FRAMES == 0
            pts_s, dts_s = timeline.place(index / FPS, key=key)
            yield Packet(self._film.frame(index), pts_s, dts_s, 0.0, key, format, index)

    def close(self) -> None:
        """The film is kept for the next reader."""


class _Film:
    """One turn of a scene's loop, drawn and encoded as it is first needed."""

    def __init__(self, name: str) -> None:
        self._unmade = _encode(name)
        self._frames: list[bytes] = []
        self._length = _LOOP_FRAMES if SCENES[name].walkers else _GOP_FRAMES
        self._lock = threading.Lock()

    def frame(self, index: int) -> bytes:
        index %= self._length
        with self._lock:
            while len(self._frames) <= index:
                self._frames.append(next(self._unmade))
                if len(self._frames) == self._length:
                    self._unmade = iter(())  # frees the encoder
            return self._frames[index]


_film = cache(_Film)


def _encode(name: str) -> Iterator[bytes]:
    scene = SCENES[name]
    background = scene.place()
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = WIDTH, HEIGHT, "yuv420p"
    encoder.time_base, encoder.framerate = Fraction(1, FPS), Fraction(FPS)
    encoder.thread_count = 1
    encoder.options = {
        "preset": "superfast",
        "tune": "zerolatency",  # one packet for each frame, at once
        "profile": "baseline",
        "crf": "23",
        "x264-params": f"keyint={_GOP_FRAMES}:scenecut=0",
    }
    for index in itertools.count():
        image = scene.draw(background, index / FPS)
        scenery.label(image, f"SIMULATED  {name}")
        planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")  # type: ignore[arg-type]
        frame.pts = index
        yield b"".join(bytes(packet) for packet in encoder.encode(frame))
