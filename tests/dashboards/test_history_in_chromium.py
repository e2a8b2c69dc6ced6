import time
from dataclasses import replace

import pytest
from playwright.async_api import expect

from passerby.config.loading import load_topology
from passerby.messages.events import Cut, Media
from passerby.messages.status import CameraStatus
from tests.dashboards.browser import PATIENCE_MS
from tests.events.scripted import NOON, event, hand_in, stored, until
from tests.media.test_cutter import FPS, cut_from
from tests.video.clips import moving_square, write_variant

MARKUP = "<img src=x onerror=alert(1)>"
PLAYS = "() => document.querySelector('dialog video')?.currentTime > 0.3"

expect.set_options(timeout=PATIENCE_MS)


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
    await page.get_by_role("button", name="Delete").click()
    await page.get_by_role("button", name="Delete for good").click()
    await expect(page.locator(".thumb")).to_have_count(2)
    assert [e["starred"] for e in stored(site.topology.data_dir)] == [True, False]


async def test_the_timeline_follows_filters_the_chart_and_new_events(site, visit):
    crossing = ago(5 * 3600, "crossing", MARKUP, zones=(MARKUP,), direction="out")
    await hand_in(site.events, [crossing, *(ago(10 + second) for second in range(70))])
    page = await visit(f"{site.link}#history")
    thumbs = page.locator(".thumb")
    await expect(page.locator(".counts .key")).to_have_text(["Visits 70", "Out 1"])
    await expect(page.locator(".counts .net")).to_have_text("In minus out -1")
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


async def test_deleting_a_visit_offers_to_delete_what_else_holds_its_video(site, visit):
    events = ago(50), ago(48, "dwell", zones=("porch",)), ago(500)
    await hand_in(site.events, events)
    page = await visit(f"{site.link}#history?event={events[0].id}")
    await page.get_by_role("button", name="Delete").click()
    await expect(page.locator(".question li")).to_contain_text(["Stayed in porch"])
    await page.get_by_role("button", name="Delete all 2").click()
    await expect(page.locator("#notice")).to_have_text("Deleted 2 events.")
    assert [e["id"] for e in stored(site.topology.data_dir)] == [events[2].id]


async def test_the_player_follows_a_running_visit_and_a_day_can_be_typed(site, visit):
    running = ago(5, closed=False)
    await hand_in(site.events, [running])
    page = await visit(f"{site.link}#history")
    await page.locator(".thumb").click()
    await expect(page.locator("dialog")).to_contain_text("still going on")
    await hand_in(site.events, [replace(running, closed=True), Media(running.id, "clip", b"x", 0)])
    await expect(page.get_by_role("button", name="Download")).to_be_visible()
    await expect(page.locator("dialog .words")).to_contain_text("5 s")
    await page.keyboard.press("Escape")
    await page.get_by_label("Period").select_option("day")
    await page.get_by_label("Day", exact=True).press_sequentially("01012027", delay=60)
    await page.wait_for_url("**day=2027-01-01")
    await page.reload()
    await expect(page.get_by_label("Day", exact=True)).to_have_value("2027-01-01")


async def test_with_the_site_down_no_old_card_stays_under_a_new_filter(site, visit):
    await hand_in(site.events, [ago(50)])
    page = await visit(f"{site.link}#history")
    await expect(page.locator(".thumb")).to_have_count(1)
    await site.viewer.stop()
    await page.get_by_label("Kind").select_option("dwell")
    await expect(page.locator(".history > .problem")).to_contain_text("not answering")
    assert await page.locator(".thumb, .counts .key").count() == 0
    await page.get_by_role("button", name="Export CSV").click()
    await expect(page.locator(".history > .problem")).to_contain_text("Nothing was exported")


async def test_a_camera_that_is_taken_off_a_token_leaves_its_open_page(start_site, visit):
    def tokens(*cameras):
        return {"tokens": {"guest": {"token": "a-guests-token-0123456789", "cameras": cameras}}}

    cameras = {name: {"source": "sim://empty"} for name in ("vault", "door")}
    site = await start_site(cameras, viewer=tokens("vault", "door"), play=False)
    await hand_in(site.events, [ago(50, camera="vault"), ago(60)])
    page = await visit(f"{site.url}/?token=a-guests-token-0123456789#history")
    await page.locator(".thumb").first.click()
    await expect(page.locator("dialog")).to_contain_text("vault")
    site.edit(viewer=tokens("door"))
    await expect(page.locator("#history")).not_to_contain_text("vault")


async def test_editors_work_on_a_paused_camera_and_lose_nothing(site, visit, tmp_path):
    site.topology_path = tmp_path / "topology.yaml"
    site.topology_path.write_text("cameras:\n  door: sim://empty\n")
    site.overrides["door"] = CameraStatus("paused")
    first, second = pages = [await visit(f"{site.link}#camera/door") for _ in range(2)]
    for number, page in enumerate(pages, 1):
        await expect(page.locator(".cover")).to_have_text("Paused")
        await page.get_by_role("button", name="Edit zones").click()
        await page.get_by_label("Add a line").click()
        await page.get_by_role("button", name="Save").click()
        await expect(page.locator(".places .problem")).to_contain_text("needs 2 points")
        for y in (50, 200):
            await page.locator(".drawing").click(position={"x": 100 * number, "y": y})
    await first.get_by_role("button", name="Save").click()
    await expect(first.locator("#notice")).to_have_text("Saved.")
    await second.get_by_role("button", name="Save").click()
    await expect(second.locator(".places .problem")).to_contain_text("Someone else has added")

    asked = []
    second.on("dialog", lambda question: asked.append(question.message) or question.dismiss())
    await second.get_by_role("link", name="System").click()
    await until(lambda: asked)
    await second.get_by_label("Name").fill("other")
    await second.get_by_role("button", name="Save").click()
    await expect(second.locator("#notice")).to_have_text("Saved.")
    assert second.url.endswith("#camera/door")
    assert list(load_topology(site.topology_path).cameras["door"].lines) == ["line-1", "other"]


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
    await expect(page.locator(".places .problem")).to_contain_text("porch, the hours: 'weekends'")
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
