import subprocess

import pytest

from tests.dashboards.browser import chromium, open_page, painted
from tests.dashboards.numbered import STEP, NetworkCamera, write_clip
from tests.dashboards.small_site import until

ROOMY_S = 5
"""A `latency_s` that the small site keeps even on a busy machine."""
STRAYS = 2
"""On a busy machine, the picture can change between the page's look at it and the spy's."""


@pytest.fixture
async def camera(network):
    async with NetworkCamera().serving() as camera:
        yield camera


async def overlays(page, count, after=-1):
    """The frame on screen and the frame that its box is for, for the next frames with a box."""
    pairs, frames = [], 0
    while len(pairs) < count:
        seen = [frame for frame in await painted(page, "door", 15) if frame["number"] > after]
        pairs += [(f["number"], round(box[0] / STEP)) for f in seen for box in f["boxes"]]
        frames += len(seen)
        assert frames < 3 * count + 150, "most frames have no box"
    return pairs


def wrong(pairs):
    return [(shown, drawn) for shown, drawn in pairs if shown != drawn]


async def test_boxes_are_on_their_frame_from_the_start_for_a_late_joiner_and_after_reconnecting(
    camera, start_site, visit
):
    site = await start_site({"door": {"source": camera.url}}, latency_s=ROOMY_S)
    first = await visit(f"{site.link}&transport=webrtc")
    phases = {"first": await overlays(first, 60)}

    late = await visit(f"{site.link}&transport=webrtc")
    phases["late"] = await overlays(late, 60)
    await first.close()

    camera.cut()
    phases["cut"] = await overlays(late, 15)
    await until(lambda: site.cameras["door"].reconnects)
    phases["reconnected"] = await overlays(late, 60)

    await site.stop_camera("door")  # as when its actor dies: the pts start again from zero
    last = camera.number
    site.start_camera("door")
    phases["restarted"] = await overlays(late, 60, after=last)

    everything = [pair for pairs in phases.values() for pair in pairs]
    print(f"{len(wrong(everything))} of {len(everything)} overlays were for another frame")
    assert len(wrong(everything)) <= 0.01 * len(everything), {
        phase: wrong(pairs) for phase, pairs in phases.items()
    }
    assert len({shown % 5 for shown, _ in everything}) == 5, "frames between records have boxes"


async def test_with_udp_blocked_the_page_falls_back_to_http_with_boxes(
    network, camera, start_site, program
):
    flags = []
    if network:
        rules = """add table inet wall
            add chain inet wall in { type filter hook input priority 0; }
            add rule inet wall in meta l4proto udp drop"""
        subprocess.run([program("nft"), "-f", "-"], input=rules, text=True, check=True)
    else:
        flags = ["--webrtc-ip-handling-policy=disable_non_proxied_udp"]
    site = await start_site({"door": {"source": camera.url}}, latency_s=ROOMY_S)
    async with chromium(program("chromium"), *flags) as browser:
        page = await open_page(browser, site.link)
        pairs = await overlays(page, 100)
        assert len(wrong(pairs)) <= STRAYS, wrong(pairs)
        assert pairs[-1][0] - pairs[0][0] >= 99
        await page.get_by_role("link", name="door").click()
        await page.get_by_text("HTTP", exact=True).wait_for()
        assert page.errors == []


async def test_transcoded_video_keeps_boxes_on_their_frame(start_site, visit, tmp_path):
    clip = write_clip(tmp_path / "b-frames.mp4", 90, preset="superfast", bf="3", g="30")
    site = await start_site({"door": {"source": str(clip)}}, latency_s=ROOMY_S)
    pairs = await overlays(await visit(site.link), 45)
    assert len(wrong(pairs)) <= STRAYS, wrong(pairs)
