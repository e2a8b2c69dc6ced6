"""Each screen against one real site, with the default detectors and no `time_zone`."""

import csv
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import cv2
import pytest
from playwright.async_api import expect

from tests.actors.sites import TOKEN, RunningSite, until
from tests.dashboards.browser import (
    OWN_ADDRESS,
    PATIENCE_MS,
    chromium,
    open_page,
    own_network,
    painted,
)
from tests.dashboards.firefox import firefox
from tests.dashboards.networks import cable, nginx, on_another_host

SITE_ZONE = "Asia/Kolkata"
TOPOLOGY = """\
cameras:
  plaza:
    source: sim://plaza
    lines:
      # across the square
      middle: {points: [[0.5, 0], [0.5, 1]]}
"""
COUNT_PAINT = """() => {
    window.drawn = {patches: 0, boxes: 0};
    for (const [name, method] of [["patches", "drawImage"], ["boxes", "strokeRect"]]) {
        const original = CanvasRenderingContext2D.prototype[method];
        CanvasRenderingContext2D.prototype[method] = function (...given) {
            drawn[name]++;
            return original.apply(this, given);
        };
    }
}"""

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def network():
    with own_network() as own:
        yield own


@pytest.fixture(scope="module")
def site(network, tmp_path_factory):
    with RunningSite(tmp_path_factory.mktemp("site"), TOPOLOGY, env={"TZ": SITE_ZONE}) as site:
        site.await_live()
        site.link = f"{site.url}/?token={TOKEN}"
        yield site


@pytest.fixture
def isolated(network):
    if not network:
        pytest.skip("network namespaces cannot be made here")


async def test_the_large_view_draws_second_opinions_explains_a_score_and_saves_its_picture(
    site, visit
):
    page = await visit(f"{site.link}#camera/plaza", timezone_id="America/Los_Angeles")
    await page.get_by_label("Segmentation").check()
    await page.get_by_label("verifier").check()
    await page.evaluate(COUNT_PAINT)
    await page.wait_for_function("() => drawn.patches > 0 && drawn.boxes > 0")

    await page.locator(".chips button").last.click()
    await expect(page.locator(".vote").last).to_be_in_viewport()
    rows = await page.locator(".vote").all_inner_texts()
    together, change, score = (int(re.search(r"[+-]?\d+", row)[0]) for row in rows[-3:])
    assert together + change == score

    async with page.expect_download() as saving:
        await page.get_by_role("button", name="Snapshot").click()
    saved = await saving.value
    taken = datetime.strptime(saved.suggested_filename, "plaza %Y-%m-%d %H-%M-%S.jpg")
    now = datetime.now(ZoneInfo(SITE_ZONE)).replace(tzinfo=None)
    assert abs((now - taken).total_seconds()) < 600
    assert cv2.imread(str(await saved.path())).std() > 10


async def test_a_link_that_goes_silent_leaves_nothing_shown_as_live(site, visit):
    async with cable(site.url) as (url, plugged):
        page = await visit(f"{url}/?token={TOKEN}&transport=http")
        await expect(page.locator(".cover")).to_be_hidden()
        await expect(page.locator(".tile .state")).to_have_text("Live")
        plugged.clear()
        # The page's own clock says when, so a busy machine does not matter.
        await page.evaluate("new Promise((resolve) => setTimeout(resolve, 5500))")
        assert await page.locator(".cover").is_visible()
        assert await page.locator(".tile .state").inner_text() == "No connection"
        await page.get_by_role("link", name="System").click()
        await expect(page.locator("#system")).to_contain_text("No connection")
        assert "Live" not in await page.locator("#system").inner_text()
        plugged.set()
        await expect(page.locator("#system .state")).to_have_text("Live")
        await page.get_by_role("link", name="Live").click()
        await expect(page.locator(".cover")).to_be_hidden()


async def test_a_browser_on_another_host_signs_in_through_nginx_and_falls_back_to_http(
    isolated, site, program, tmp_path
):
    with (
        nginx(program("nginx"), tmp_path, "/cameras/", f"{site.url}/") as url,
        on_another_host(program("chromium"), tmp_path) as far_chromium,
    ):
        async with chromium(far_chromium) as browser:
            page = await open_page(browser, f"{url}#camera/plaza")
            await page.get_by_label("Token").fill(f"Watching 1 camera: {site.link}")
            await page.get_by_role("button", name="Sign in").click()
            await page.get_by_text("HTTP", exact=True).wait_for()
            assert page.url == f"{url}#camera/plaza"
            while not any(frame["boxes"] for frame in await painted(page, "plaza", 10)):
                pass
            assert page.errors == []


@pytest.fixture
def link_on_the_lan(isolated, tmp_path):
    """Firefox never tries WebRTC on loopback."""
    with RunningSite(tmp_path, TOPOLOGY + "viewer: {host: 0.0.0.0}\n") as site:
        site.await_live()
        yield f"{site.url.replace('127.0.0.1', OWN_ADDRESS)}/?token={TOKEN}"


async def test_firefox_plays_webrtc_with_boxes(link_on_the_lan, program, tmp_path):
    async with firefox(program("firefox-esr"), tmp_path / "profile") as tab:
        await tab.open(link_on_the_lan)
        while not any(frame["boxes"] for frame in await tab.evaluate("spy.next('plaza', 20)")):
            pass
        assert await tab.evaluate("document.querySelector('video').srcObject !== null")
        assert await tab.evaluate("document.querySelector('.cover').hidden")


async def test_adding_a_camera_leaves_the_other_tiles_playing(site, visit):
    page = await visit(site.link)
    await painted(page, "plaza", 2)
    await page.evaluate("window.first = document.querySelector('video').srcObject")
    before = site.topology.read_text()
    site.edit(before + "  lobby: sim://lobby\n")
    await painted(page, "lobby", 2)
    site.edit(before)
    await expect(page.locator(".tile")).to_have_count(1)
    await painted(page, "plaza", 2)
    assert await page.evaluate("first === document.querySelector('video').srcObject")


async def test_chart_list_and_export_agree_in_a_browser_in_another_time_zone(site, visit):
    until(lambda: any(event["clip"] for event in site.get("/api/events")["events"]))
    site.get("/api/cameras/plaza/switches", {"paused": True})
    until(lambda: all(event["end"] for event in site.get("/api/events")["events"]))
    first = next(event for event in site.get("/api/events?limit=50")["events"] if event["clip"])
    site.get(f"/api/events/{first['id']}", {"starred": True})
    local = datetime.fromisoformat(first["start"]).astimezone(ZoneInfo(SITE_ZONE))

    page = await visit(f"{site.link}#history", timezone_id="America/Los_Angeles", locale="en-GB")
    await expect(page.locator(".filters")).to_contain_text(SITE_ZONE)
    for filters in ("period=24h", "period=all", f"day={local.date()}", "starred=true"):
        await page.goto(f"{site.url}/#history?{filters}")
        await page.locator(".counts .key").first.wait_for()
        totals = page.locator(".counts .key b")
        counted = sum(map(int, await totals.all_inner_texts()))
        while await page.locator(".thumb").count() < counted:
            await page.locator(".thumb").last.scroll_into_view_if_needed()
        async with page.expect_download() as saving:
            await page.get_by_role("button", name="Export CSV").click()
        with (await (await saving.value).path()).open() as file:
            exported = len(list(csv.DictReader(file)))
        assert await page.locator(".thumb").count() == counted == exported > 0, filters

    await page.locator(".thumb").click()
    await page.reload()
    await expect(page.locator("dialog .words")).to_contain_text(f"{local:%H:%M:%S}")
    await page.wait_for_function("() => document.querySelector('dialog video')?.currentTime > 0.3")

    site.get("/api/cameras/plaza/switches", {"paused": False})
    states = set()
    until(lambda: states.add(site.status()["cameras"]["plaza"]["state"]) or "live" in states)
    assert states <= {"paused", "starting", "live"}
