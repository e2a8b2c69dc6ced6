import time

import cv2
import numpy as np
import pytest

from benchmarks.site.simulated import Pinhole, clothes, wanderer
from passerby.config.loading import load_topology
from passerby.messages.status import CameraStatus
from passerby.storage.people import people_since
from tests.dashboards.small_site import bearer
from tests.events.scripted import NOON, event, hand_in

DOOR, VAULT = Pinhole("door"), Pinhole("vault", 100)
GUEST = "a-token-for-the-door-only"


@pytest.fixture
async def site(start_site, tmp_path):
    """One person is at the door and two are in the vault, where the first has been too."""
    cv2.imwrite(str(tmp_path / "plan.png"), np.full((100, 200, 3), 200, np.uint8))
    site = await start_site(
        {each.name: {"source": "sim://empty", "floor": each.floor} for each in (DOOR, VAULT)},
        play=False,
        viewer={"tokens": {"guest": {"token": GUEST, "cameras": ["door"]}}},
        map={"image": tmp_path / "plan.png", "width_m": 20},
    )
    for camera, seeds in ((DOOR, [1]), (VAULT, [2, 3])):
        site.people.observe(list(camera.film([wanderer(seed, 0, 9) for seed in seeds], 3)))
        site.overrides[camera.name] = CameraStatus("live", people=len(seeds))
    ago_s = time.time() - NOON - 100
    site.visits = [
        event(ago_s, camera="vault", person=7, appearance=clothes(1, 0.8, 1)),
        event(ago_s + 10, camera="door", person=8, appearance=clothes(2)),
        event(ago_s + 20, camera="door", person=7, appearance=clothes(1, 0.8, 2)),
    ]
    await hand_in(site.events, site.visits)
    return site


async def test_a_token_for_some_cameras_learns_nothing_of_the_others(site, client):
    async def seen(*token):
        visit = f"events/{site.visits[2].id}"
        paths = "status", "map", f"{visit}/journey", f"{visit}/similar"
        replies = [await client.get(f"{site.url}/api/{p}", headers=bearer(*token)) for p in paths]
        status, map_, journey, similar = replies = [await reply.json() for reply in replies]
        cameras = ([visit["camera"] for visit in each["events"]] for each in (journey, similar))
        return status["people"], len(map_["people"]), *cameras, "vault" in str(replies)

    assert await seen() == (3, 3, ["vault", "door"], ["vault", "door"], True)
    assert await seen(GUEST) == (1, 1, ["door"], ["door"], False)


async def test_an_appearance_is_gone_from_the_disk_with_its_event(site, client, tmp_path):
    gone, _, kept = site.visits
    await client.delete(f"{site.url}/api/events/{gone.id}", headers=bearer())
    await site.events.archive.write(lambda store: store.db.execute("PRAGMA wal_checkpoint").close())
    database = (tmp_path / "data" / "events.sqlite3").read_bytes()
    assert (gone.appearance in database, kept.appearance in database) == (False, True)
    assert await site.events.archive.read(lambda log: people_since(log, 0)) == {"door": {7, 8}}


async def test_with_reidentify_off_the_map_and_the_searches_say_so(site, client):
    site.edit(reidentify=False)
    for path in ("map", f"events/{site.visits[0].id}/similar"):
        reply = await client.get(f"{site.url}/api/{path}", headers=bearer())
        assert (reply.status, "reidentify" in await reply.text()) == (409, True)


@pytest.mark.parametrize(
    ("floor", "cause"),
    [
        ([[0, 0, 0, 0]], "1 of the 4"),
        ([[n / 4, n / 4, n, n * n] for n in range(4)], "one line"),
        ([[0, 0, 0, 0], [1, 0, 4, 0], [1, 1, 0, 4], [0, 1, 4, 4]], "swapped"),
    ],
)
async def test_floor_points_that_no_camera_could_have_are_refused(site, client, floor, cause):
    address = f"{site.url}/api/cameras/door/places"
    reply = await client.patch(address, json={"floor": floor}, headers=bearer())
    assert (reply.status, cause in await reply.text()) == (400, True)


async def test_the_page_shows_dots_a_lower_bound_and_a_journey_and_saves_clicks(
    site, visit, tmp_path
):
    site.topology_path = tmp_path / "topology.yaml"
    site.topology_path.write_text(
        "cameras:\n  door: sim://empty  # the front\n  vault: sim://empty\n"
        "map: {image: plan.png, width_m: 20}\n"
    )
    site.start_camera("door")
    page = await visit(f"{site.link}#map")
    await page.locator(".floor-plan .dot").nth(2).wait_for(state="attached")
    site.overrides["vault"] = CameraStatus("offline")
    await page.get_by_text("vault cannot see, so there may be more.").wait_for()
    assert await page.locator("#count").text_content() == "At least 1 person"

    await page.get_by_label("Floor points of door").click()
    await page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth)")
    for _ in range(4):
        await page.get_by_label("Remove point 1").click()
    for corner in ((0.2, 0.2), (0.8, 0.2), (0.8, 0.8), (0.2, 0.8)):
        for name in ("The picture of door", "The plan"):
            box = await (image := page.get_by_alt_text(name)).bounding_box()
            await image.click(
                position={"x": corner[0] * box["width"], "y": corner[1] * box["height"]}
            )
    await page.get_by_role("button", name="Save").click()
    await page.get_by_text("Saved the floor points of door.").wait_for()
    floor = load_topology(site.topology_path).cameras["door"].floor
    assert floor[2] == pytest.approx((0.8, 0.8, 16, 8), abs=0.1)
    assert "# the front" in site.topology_path.read_text()

    await page.goto(f"{site.url}/#history?event={site.visits[2].id}")
    await page.get_by_text("Journey: 2 visits, 2 cameras").wait_for()
    await page.get_by_role("button", name="Find similar").click()
    await page.get_by_text("Most alike first").wait_for()
    assert "vault" in await page.locator(".person .thumb").first.text_content()
