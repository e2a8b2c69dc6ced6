import asyncio
import os
import re
import select
from contextlib import contextmanager

import numpy as np

from passerby.config.cameras import Camera
from passerby.detections import as_boxes, iou
from passerby.video.recording import Recording
from passerby.video.simulated import FPS, HEIGHT, WIDTH, truth
from tests.actors.sites import DEMO, RunningSite, until
from tests.dashboards.browser import painted

THUMBNAIL = 96, 54  # as spy.js takes it


def frame_numbers(source, seen):
    """Which frame of the simulation each picture on the screen was."""
    frames = Recording(Camera(source=source, detect_fps=FPS))
    known = np.array([frame.picture.bgr(size=THUMBNAIL)[..., 1].ravel() for frame in frames], float)
    shown = np.array([frame["grey"] for frame in seen], float)
    known -= known.mean(axis=0)  # leaves the figures, so the browser's scaling matters little
    shown -= shown.mean(axis=0)
    return (shown @ (known / np.linalg.norm(known, axis=1, keepdims=True)).T).argmax(axis=1)


@contextmanager
def demo_on_a_terminal(folder):
    """Yields the link that it prints, with the token that it made up."""
    screen, terminal = os.openpty()
    redirect = "sh", "-c", f'exec "$@" > {os.ttyname(terminal)}', "sh"
    with (
        os.fdopen(screen) as printed,
        os.fdopen(terminal),
        RunningSite(folder, DEMO.read_text(), prefix=redirect, env={"PASSERBY_TOKEN": ""}) as site,
    ):
        until(lambda: select.select([screen], [], [], 0)[0] or site.process.poll() is not None)
        assert site.process.poll() is None
        yield next(link[0] for line in printed if (link := re.search(r"http://[!-~]+", line)))


async def test_the_demos_link_shows_moving_video_with_boxes_on_the_figures(visit, tmp_path):
    with demo_on_a_terminal(tmp_path) as link:
        page = await visit(link)
        await page.get_by_text("4 of 4 cameras live").wait_for()
        await page.locator(".people.some").nth(2).wait_for()
        assert await page.locator("video").count() == 4
        assert await page.get_by_text("Simulated").filter(visible=True).count() == 4
        await page.evaluate("spy.pictures = true")
        scenes = {
            "south": "court-south",
            "east": "court-east",
            "west": "court-west",
            "hall": "hall",
        }
        seen = await asyncio.gather(*(painted(page, name, 90) for name in scenes))
        await page.get_by_role("link", name="Map").click()
        await page.locator(".floor-plan .dot").first.wait_for()
        await page.close()

    for name, frames in zip(scenes.values(), seen, strict=True):
        numbers = frame_numbers(f"sim://{name}", frames)
        assert len(set(numbers)) > 45, f"{name} is not moving"
        on_a_figure, figures = [], 0
        for number, frame in zip(numbers, frames, strict=True):
            people = truth(f"sim://{name}", number)
            boxes = as_boxes(frame["boxes"]) * (WIDTH, HEIGHT, WIDTH, HEIGHT)
            on_a_figure += list(iou(boxes, people).max(axis=1, initial=0) > 0.4)
            figures += len(people)
        print(f"{name}: {sum(on_a_figure)} of {len(on_a_figure)} boxes on {figures} figures")
        assert np.mean(on_a_figure) >= 0.85, name
        assert sum(on_a_figure) >= 0.5 * figures, name
