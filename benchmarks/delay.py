"""How far the watched picture is behind its stream, by a frame number that is burnt into it.

python -m benchmarks.delay
"""

import asyncio
import json
import shutil
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from passerby.config.cameras import Camera
from passerby.detections import as_boxes, iou
from passerby.video.recording import Recording
from passerby.video.simulated import FPS, HEIGHT, WIDTH, truth
from tests.actors.sites import TOKEN, RunningSite
from tests.dashboards.browser import chromium, open_page, own_network, painted
from tests.dashboards.numbered import draw

SOURCE = "sim://plaza?seconds=60"
SETTLING_FRAMES, FRAMES = 3 * FPS, 8 * FPS


def write_clip(path: Path) -> Path:
    with av.open(path, "w") as file:
        options = {"preset": "superfast", "tune": "zerolatency", "g": str(2 * FPS)}
        stream = file.add_stream("libx264", FPS, options)
        stream.width, stream.height = WIDTH, HEIGHT
        for frame in Recording(Camera(source=SOURCE, detect_fps=FPS)):
            image = frame.picture.bgr()
            image[: HEIGHT // 8] = draw(frame.index, (WIDTH, HEIGHT))[: HEIGHT // 8]
            picture = av.VideoFrame.from_ndarray(image, format="bgr24")
            picture.pts, picture.time_base = frame.index, Fraction(1, FPS)
            file.mux(stream.encode(picture))
        file.mux(stream.encode())
    return path


async def watch(site: RunningSite, transport: str) -> None:
    async with chromium(shutil.which("chromium")) as browser:
        page = await open_page(browser, f"{site.url}/?token={TOKEN}&transport={transport}")
        await painted(page, "plaza", SETTLING_FRAMES)
        seen = await painted(page, "plaza", FRAMES)
        claimed = await page.locator(".delay").inner_text()
    record = site.records()[-1]
    zero_s = datetime.fromisoformat(record["time"]).timestamp() - record["frame"] / FPS
    behind_s = [frame["time"] / 1000 - zero_s - frame["number"] / FPS for frame in seen]
    boxed = []
    for frame in seen:
        boxes = as_boxes(frame["boxes"]) * (WIDTH, HEIGHT, WIDTH, HEIGHT)
        boxed += list(iou(truth(SOURCE, frame["number"]), boxes).max(axis=1, initial=0) > 0.5)
    print(
        f"{transport}: {np.median(behind_s):.2f} s behind, and the page says {claimed}; "
        f"{np.mean(boxed):.0%} of figures have their box"
    )


async def main(folder: Path) -> None:
    topology = {"cameras": {"plaza": str(write_clip(folder / "plaza.mp4"))}, "data_dir": "data"}
    with RunningSite(folder, json.dumps(topology), echo=False) as site:
        site.await_live()
        for transport in ("webrtc", "http"):
            await watch(site, transport)


if __name__ == "__main__":
    with own_network(), TemporaryDirectory() as name:
        asyncio.run(main(Path(name)))
