import time
from dataclasses import replace

import pytest
from playwright.async_api import expect

from passerby.config.loading import load_topology
from passerby.messages.events import Cut
from tests.events.scripted import NOON, event, hand_in, stored, until
from tests.media.test_cutter import FPS, cut_from
from tests.video.clips import moving_square, write_variant

MARKUP = "<img src=x onerror=alert(1)>"
PLAYS = "() => document.querySelector('dialog video')?.currentTime > 0.3"

expect.set_options(timeout=60_000)


def ago(seconds, *arguments, **more):
    return event(time.time() - NOON - seconds, *arguments, **more)


@pytest.fixture
async def site(start_site):
    return await start_site({"door": {"source": "sim://empty"}})


async def test_clips_play_in_any_codec_and_can_be_starred_and_deleted(site, visit, tmp_path):
    for number, variant in enumerate(["b-frames", "mjpeg", "h265"]):
        source = write_variant(variant, tmp_path, moving_square(30), FPS)
        media = cut_from(source, {0: [Cut("", "snapshot", 0.0), Cut("", "clip", 0, 3)]})
        added = ago(60 * number + 60)
        await hand_in(site.events, [added, *(replace(each, event=added.id) for each in media)])
    page = await visit(f"{site.link}#history")
    await page.wait_for_function("() => document.querySelector('.thumb img')?.naturalWidth > 0")
    await page.locator(".thumb").first.click()
    for _ in range(2):
        await page.wait_for_function(PLAYS)
        await page.get_by_label("Older event").click()
    await page.wait_for_function(PLAYS)
    await page.get_by_role("button", name="★ Star", exact=True).click()
    await expect(page.locator(".thumb .star")).to_have_count(1)
    await page.get_by_label("Newer event").click()
    page.on("dialog", lambda question: question.accept())
    await page.get_by_role("button", name="Delete").click()
    await expect(page.locator(".thumb")).to_have_count(2)
    assert [e["starred"] for e in stored(site.topology.data_dir)] == [True, False]


async def test_the_timeline_follows_filters_the_chart_and_new_events(site, visit):
    crossing = ago(5 * 3600, "crossing", MARKUP, zones=(MARKUP,), direction="out")
    await hand_in(site.events, [crossing, *(ago(10 + second) for second in range(70))])
    page = await visit(f"{site.link}#history")
    thumbs = page.locator(".thumb")
    await expect(page.locator(".counts .key")).to_have_text(["Visits 70", "Out 1"])
    await thumbs.nth(59).scroll_into_view_if_needed()
    await expect(thumbs).to_have_count(71)
    await page.locator(".bars button:enabled").first.click()
    await expect(thumbs.locator(".what")).to_have_text([f"Crossed {MARKUP}, out"])
    await page.get_by_label("Kind").select_option("dwell")
    await expect(page.get_by_text("No events match")).to_be_visible()
    await hand_in(site.events, [ago(1, "dwell", zones=("porch",))])
    await expect(thumbs.locator(".what")).to_have_text(["Stayed in porch"])
    await page.locator("#history").get_by_label("Pause door").check()
    await until(lambda: site.events.paused == {"door"})


async def test_places_drawn_on_the_picture_are_saved(site, visit, tmp_path):
    site.topology_path = tmp_path / "topology.yaml"
    site.topology_path.write_text("cameras:\n  door: sim://empty  # the front\n")
    page = await visit(f"{site.link}#camera/door")
    await page.wait_for_function("() => document.querySelector('video')?.videoWidth > 0")
    await page.get_by_role("button", name="Edit zones").click()
    box = await page.locator(".drawing").bounding_box()

    def at(x, y):
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    await page.get_by_label("Add a zone").click()
    for corner in ((0.2, 0.5), (0.6, 0.5), (0.4, 0.995), (0.2, 0.5)):
        await page.mouse.click(*at(*corner))
    await page.get_by_label("Name").fill("porch")
    await page.get_by_label("Report a stay").fill("30")
    await page.mouse.move(*at(0.6, 0.5))
    await page.mouse.down()
    await page.mouse.move(*at(0.7, 0.4))
    await page.mouse.up()
    await page.get_by_label("Hours").fill("weekends")
    await page.get_by_label("Add a line").click()
    for end in ((0.8, 0.2), (0.8, 0.9)):
        await page.mouse.click(*at(*end))
    await page.get_by_role("button", name="Swap in and out").click()
    await page.get_by_role("button", name="Save").click()
    await expect(page.locator(".places .problem")).to_contain_text("'weekends' is not a day")
    await page.get_by_role("button", name="porch").click()
    await page.get_by_label("Hours").fill("sat; sun")
    await page.get_by_role("button", name="Save").click()
    await expect(page.locator(".drawing")).to_have_count(0)

    door = load_topology(site.topology_path).cameras["door"]
    porch, line = door.zones["porch"], door.lines["line-1"]
    assert (porch.dwell_s, porch.hours, porch.points[2][1]) == (30, ("sat", "sun"), 1)
    expected = [0.2, 0.5, 0.7, 0.4, 0.4, 1, 0.8, 0.9, 0.8, 0.2]
    assert [v for point in porch.points + line.points for v in point] == pytest.approx(
        expected, abs=0.01
    )
    assert "# the front" in site.topology_path.read_text()
