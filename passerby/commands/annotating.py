"""Draws the records of a recording onto a copy of it."""

import json
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2

from passerby.config.cameras import Camera
from passerby.detections import Image
from passerby.errors import PasserbyError
from passerby.video.recording import Recording

_COLOURS = ((80, 220, 100), (255, 180, 60), (60, 170, 255), (230, 120, 240), (70, 230, 240))
_TICK = Fraction(1, 90_000)


def annotate_video(camera: Camera, records: Path, target: Path) -> None:
    """Writes the analysed frames, with their people, as H.264 at their own times."""
    recording = Recording(camera)
    size = (recording.size[0] // 2 * 2, recording.size[1] // 2 * 2)  # H.264 needs even sides
    rate = Fraction(min(recording.fps, camera.detect_fps)).limit_denominator(1001)
    try:
        with records.open(encoding="utf-8") as lines, av.open(target, "w", format="mp4") as movie:
            stream = movie.add_stream("libx264", rate, options={"preset": "veryfast"})
            stream.width, stream.height = size
            stream.codec_context.time_base = _TICK
            for frame, record in zip(recording, map(json.loads, lines), strict=True):
                image = frame.picture.bgr(size=size).copy()
                _draw(image, record)
                drawn = av.VideoFrame.from_ndarray(image, format="bgr24")
                drawn.pts, drawn.time_base = round(frame.pts_s / _TICK), _TICK
                movie.mux(stream.encode(drawn))
            movie.mux(stream.encode(None))
    except (OSError, av.FFmpegError) as error:
        raise PasserbyError(f"--annotate: cannot write {target} ({error.strerror}).") from None


def _draw(image: Image, record: dict[str, Any]) -> None:
    across, down = image.shape[1] / record["width"], image.shape[0] / record["height"]
    weight = max(1, round(image.shape[0] / 360))
    for person in record["people"]:
        x, y, width, height = person["box"]
        left, top = round(x * across), round(y * down)
        colour = _COLOURS[person["track"] % len(_COLOURS)]
        corner = (round((x + width) * across), round((y + height) * down))
        cv2.rectangle(image, (left, top), corner, colour, weight)
        label, at = f"{person['track']}  {person['score']:.2f}", (left, max(12 * weight, top - 4))
        cv2.putText(
            image, label, at, cv2.FONT_HERSHEY_SIMPLEX, 0.3 + weight / 10, colour, 1, cv2.LINE_AA
        )
