import asyncio

import pytest
from playwright.async_api import expect

from dashboards.server.live import broadcast
from dashboards.server.viewer import Viewer
from passerby.messages.records import Person
from passerby.messages.status import CameraStatus
from tests.dashboards.browser import PATIENCE_MS, painted
from tests.dashboards.numbered import write_clip
from tests.dashboards.small_site import TOKEN, until

MARKUP = '<img src=x onerror="throw 1">'
PHONE = {"viewport": {"width": 390, "height": 700}, "is_mobile": True, "has_touch": True}
BOX = 760, 340, 400, 400  # the middle of the picture

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {
        width: str(write_clip(folder / f"{width}.mp4", 4, (width, width * 9 // 16)))
        for width in (192, 384)
    }


@pytest.fixture(autouse=True)
def no_lingering(monkeypatch):
    monkeypatch.setattr(broadcast, "LINGER_S", 0.1)


def one_person(frame):
    return (Person(BOX, 0.9, 7, {"builtin": 0.81}, 0.77, fused=0.62),)


async def shows_width(page, camera, width):
    async with asyncio.timeout(60):
        while (await painted(page, camera, 2))[-1]["width"] != width:
            pass


@pytest.mark.parametrize("transport", ["webrtc", "http"])
async def test_the_large_view_plays_the_main_stream_with_layers_and_votes(
    start_site, visit, clips, transport
):
    zones = {MARKUP: {"points": [[0, 0], [1, 0], [1, 1]]}}
    door = {"source": clips[384], "detect_source": clips[192], "loop": True, "zones": zones}
    cameras = {MARKUP: door, "yard": {"source": clips[192], "loop": True}}
    site = await start_site(cameras, find=one_person, viewer={"prefix": "/cams"})
    page = await visit(f"{site.link}&transport={transport}")
    await shows_width(page, MARKUP, 192)
    assert site.watched == {MARKUP: {"sub"}, "yard": {"main"}}
    assert await page.locator("video").count() == 2

    await page.keyboard.press("ArrowRight")
    await expect(page.get_by_role("link", name=MARKUP)).to_be_focused()
    await page.keyboard.press("Enter")
    await shows_width(page, MARKUP, 384)
    for layer in ("Segmentation", "Crops", "Tracks", "builtin"):
        await page.get_by_label(layer).check()
    await until(lambda: site.watched == {MARKUP: {"main", "layers"}})
    tinted = """() => {
        const canvas = document.querySelector("canvas");
        const middle = [canvas.width * 0.45, canvas.height * 0.6, 1, 1];
        return canvas.getContext("2d").getImageData(...middle).data[3] > 0;
    }"""
    await page.wait_for_function(tinted)

    await expect(page.get_by_role("button", name="Person 7")).to_be_visible()
    await page.locator("canvas").first.click()
    await expect(page.locator(".vote")).to_have_text(
        [
            "builtin81%",
            "verifierno vote",
            "Segmentation77%",
            "Together (weighted)62%",
            "Other frames, movement and size+28",
            "Score90%",
        ]
    )
    await page.keyboard.press("Escape")
    await shows_width(page, MARKUP, 192)
    await painted(page, "yard", 5)

    await page.get_by_role("link", name="System").click()
    await expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    await until(lambda: site.watched == {})
    assert await page.locator("main img").count() == 0


async def test_a_phone_signs_in_plays_what_is_on_screen_and_shows_what_is_dead(
    start_site, visit, clips
):
    site = await start_site({f"cam{n}": {"source": clips[192], "loop": True} for n in range(5)})
    page = await visit(site.url, **PHONE)
    await page.get_by_label("Token").fill(TOKEN)
    await page.get_by_role("button", name="Sign in").tap()
    await page.locator("video").first.wait_for()
    await painted(page, "cam0", 2)
    assert site.watched.keys() == {"cam0", "cam1", "cam2"}
    assert await page.evaluate("live.scrollWidth <= innerWidth")

    last = page.locator("[data-camera=cam4]")
    await last.scroll_into_view_if_needed()
    await expect(last.locator(".cover")).to_be_hidden()
    await until(lambda: "cam0" not in site.watched)

    site.overrides["cam4"] = CameraStatus("offline", MARKUP)
    await expect(last.locator(".cover")).to_have_text(f"Offline{MARKUP}")
    await expect(last.locator(".cover")).to_be_visible()
    await expect(last.locator(".people")).to_have_text("Count unknown")

    await page.get_by_role("button", name="Sign out").tap()
    await page.wait_for_url("**/login")
    await page.goto(site.url)
    await expect(page.get_by_label("Token")).to_be_visible()


async def test_the_page_outlives_the_server_and_follows_an_edit(start_site, visit, clips):
    camera = {"source": clips[192], "loop": True}
    site = await start_site({"door": camera})
    page = await visit(site.link)
    await painted(page, "door", 2)

    await site.viewer.stop()
    await expect(page.locator(".cover")).to_have_text("No connection")
    site.edit(viewer={"port": int(site.url.rpartition(":")[2])})
    site.viewer = Viewer(site, TOKEN)
    await site.viewer.start()
    await until(lambda: site.watched)
    await painted(page, "door", 10)
    await expect(page.locator(".cover")).to_be_hidden()

    site.edit(cameras={"door": camera, "yard": camera})
    site.start_camera("yard")
    await painted(page, "yard", 2)


async def test_video_plays_while_no_detector_answers_and_a_dead_camera_has_no_snapshot(
    start_site, visit, clips
):
    site = await start_site({"door": {"source": clips[192], "loop": True}})
    site.overrides["door"] = CameraStatus("stalled", "no detector is answering.", blind=True)
    page = await visit(f"{site.link}#camera/door")
    await expect(page.locator(".tile .state")).to_have_text("Not analysed")
    await expect(page.locator(".cover")).to_be_hidden()
    await expect(page.locator(".people")).to_have_text("Count unknown")

    await site.stop_camera("door")
    site.overrides["door"] = CameraStatus("live", people=0)
    await expect(page.locator(".tile .state")).to_have_text("Waiting for video")
    await page.get_by_role("button", name="Snapshot").click()
    await expect(page.locator("#notice")).to_have_text("door has no live picture to save.")

    later = await visit(f"{site.link}&transport=http#camera/door")  # It is sent the last GOP.
    await later.wait_for_function("() => spy.firstPictureMs.door")
    await expect(later.locator(".tile .state")).to_have_text("Waiting for video")


async def test_arrow_keys_change_the_camera_in_full_screen(start_site, visit, clips):
    site = await start_site({name: {"source": clips[192], "loop": True} for name in "ab"})
    page = await visit(f"{site.link}#camera/a")
    await page.get_by_role("button", name="Full screen").click()
    await page.wait_for_function("() => document.fullscreenElement")
    await page.keyboard.press("ArrowRight")
    await page.wait_for_function("() => document.fullscreenElement?.innerText.startsWith('b')")
    await page.evaluate("location.hash = ''")
    await page.wait_for_function("() => !document.fullscreenElement")


async def test_a_small_phone_fits_the_header_and_keeps_its_people_when_scrolled(
    start_site, visit, clips
):
    site = await start_site({"door": {"source": clips[192], "loop": True}}, find=one_person)
    small = PHONE | {"viewport": {"width": 320, "height": 400}}
    page = await visit(f"{site.link}#camera/door", **small)
    await page.get_by_role("button", name="Person 7").tap()
    assert await page.evaluate("document.querySelector('.top').scrollWidth") == 320
    await page.get_by_label("Pause door").scroll_into_view_if_needed()
    await expect(page.locator("video")).not_to_be_in_viewport()
    await page.wait_for_timeout(3000)
    assert site.watched and await page.locator(".votes strong").inner_text() == "Person #7"


async def test_boxes_move_over_http_in_a_browser_that_gives_no_media_time(start_site, visit, clips):
    site = await start_site({"door": {"source": clips[192], "loop": True}})
    page = await visit(f"{site.link}&transport=http")
    await page.add_init_script("""{
        const request = HTMLVideoElement.prototype.requestVideoFrameCallback;
        HTMLVideoElement.prototype.requestVideoFrameCallback = function (callback) {
            return request.call(this, (now, frame) => callback(now, {...frame, mediaTime: 0}));
        };
    }""")
    await page.reload()
    places = set()
    for _ in range(10):
        places |= {box[0] for frame in await painted(page, "door", 10) for box in frame["boxes"]}
        if len(places) > 10:
            return
    pytest.fail("the boxes stuck")


async def test_a_sign_in_under_a_new_prefix_replaces_the_one_before(start_site, visit):
    guest = "a-guests-token-0123456789"
    site = await start_site({"door": {"source": "sim://empty"}}, play=False)
    page = await visit(site.link)
    await site.viewer.stop()
    port = int(site.url.rpartition(":")[2])
    site.edit(viewer={"port": port, "prefix": "/cams", "tokens": {"guest": {"token": guest}}})
    site.viewer = Viewer(site, TOKEN)
    url = await site.viewer.start()
    await page.goto(f"{url}/?token={guest}")
    assert (
        await page.evaluate("fetch('api/site').then((r) => r.json()).then((s) => s.user)")
        == "guest"
    )
    assert [cookie["path"] for cookie in await page.context.cookies()] == ["/cams"]
    await page.get_by_role("button", name="Sign out").click()
    await page.wait_for_url("**/login")
    assert (await page.goto(f"{url}/")).status == 401
