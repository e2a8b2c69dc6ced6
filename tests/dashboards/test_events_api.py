import asyncio
import io
import threading

import aiohttp
import av
import pytest

from dashboards.server.history.media import MAX_WAITING_CONVERSIONS
from passerby.config.loading import load_topology
from passerby.config.time_zone import machine_time_zone
from passerby.media import excerpts
from passerby.messages.events import Media
from tests.dashboards.small_site import TOKEN
from tests.events.scripted import LEFT_HALF, event, hand_in, person, record, until
from tests.video.clips import moving_square, write

GUEST = "a-guests-token-for-the-yard-only"
AT_DOOR, IN_YARD = event(0, zones=("porch",)), event(60, camera="yard", closed=False)


@pytest.fixture
async def site(start_site):
    tokens = {"guest": {"token": GUEST, "cameras": ["yard"]}}
    cameras = {name: {"source": "sim://empty"} for name in ("door", "yard")}
    site = await start_site(cameras, viewer={"tokens": tokens}, play=False)
    await hand_in(site.events, [AT_DOOR, IN_YARD, Media(AT_DOOR.id, "clip", b"0123456789", 1)])
    return site


@pytest.fixture
async def call(site):
    async with aiohttp.ClientSession() as session:

        async def call(path, method="GET", token=TOKEN, status=200, headers=(), **options):
            headers = {"Authorization": f"Bearer {token}", **dict(headers)}
            async with session.request(
                method, f"{site.url}/api/{path}", headers=headers, **options
            ) as reply:
                assert reply.status == status
                return await (
                    reply.json() if reply.content_type == "application/json" else reply.read()
                )

        yield call


async def test_events_come_newest_first_in_pages(call):
    first = await call("events?limit=1")
    assert [(e["id"], e["end"]) for e in first["events"]] == [(IN_YARD.id, None)]
    second = await call(f"events?limit=1&cursor={first['next']}")
    assert second["next"] is None
    assert {
        "id": AT_DOOR.id,
        "kind": "visit",
        "camera": "door",
        "zone": "porch",
        "track": 1,
        "start": "2027-01-04T12:00:00.000Z",
        "end": "2027-01-04T12:00:05.000Z",
    }.items() <= second["events"][0].items()


@pytest.mark.parametrize(
    "query", ["kind=x", "limit=0", "limit=x", "cursor=x", "since=x", "camra=door", "starred=no"]
)
async def test_a_bad_filter_is_named(call, query):
    assert (await call(f"events?{query}", status=400))["error"].startswith(query.split("=")[0])


async def test_a_clip_can_be_read_in_parts_and_goes_with_its_event(call):
    path = f"events/{AT_DOOR.id}"
    assert await call(f"{path}/clip.mp4", headers={"Range": "bytes=2-4"}, status=206) == b"234"
    await call(f"{path}/snapshot.jpg", status=404)
    await call(path, "PATCH", json={"starred": True})
    assert [e["id"] for e in (await call("events?starred=true"))["events"]] == [AT_DOOR.id]
    await call(path, "DELETE", status=204)
    await call(f"{path}/clip.mp4", status=404)
    assert len((await call("events"))["events"]) == 1


async def test_a_shared_clip_is_cut_down_to_its_event(site, call, tmp_path):
    video = write(tmp_path / "shared.mp4", moving_square(60)).read_bytes()
    await hand_in(site.events, [Media(IN_YARD.id, "clip", video, 1, {IN_YARD.id: (2.2, 3.05)})])
    path = f"events/{IN_YARD.id}/clip.mp4"
    own = await call(path)
    with av.open(io.BytesIO(own)) as clip:
        assert len(list(clip.decode())) == 11
    assert await call(path, headers={"Range": "bytes=-9"}, status=206) == own[-9:]
    await call(path, headers={"Range": f"bytes={len(own)}-"}, status=416)


async def test_an_event_names_the_others_that_hold_its_video(site, call):
    dwell, later, apart = event(2, "dwell"), event(30, track=2), event(50, track=3)
    one_file = Media(dwell.id, "clip", b"video", 1, {dwell.id: (0, 9), later.id: (27, 38)})
    await hand_in(site.events, [dwell, later, apart, event(2, camera="yard"), one_file])
    shared = await call(f"events/{dwell.id}/shared")
    assert [other["id"] for other in shared["events"]] == [AT_DOOR.id, later.id]


async def test_a_flood_of_conversions_is_bounded_and_ends_when_its_clients_leave(
    site, call, monkeypatch
):
    events = [event(100 + second, camera="yard") for second in range(20)]
    await hand_in(site.events, [*events, *(Media(e.id, "clip", b"video", 1) for e in events)])
    converted, may_finish = [], threading.Event()

    def convert(path, span, h264):
        converted.append(path.stem)
        assert may_finish.wait(60)
        return b"converted"

    monkeypatch.setattr(excerpts, "excerpt", convert)
    flood = [
        asyncio.create_task(call(f"events/{e.id}/clip.mp4?codec=h264", token=GUEST, status=429))
        for e in events
    ]
    await until(lambda: sum(each.done() for each in flood) == 20 - MAX_WAITING_CONVERSIONS)
    await asyncio.gather(*(each for each in flood if not each.cancel()))
    owners = asyncio.create_task(call(f"events/{AT_DOOR.id}/clip.mp4?codec=h264"))
    assert await call(f"events/{AT_DOOR.id}/clip.mp4") == b"0123456789"
    may_finish.set()
    assert await owners == b"converted"
    await call(f"events/{events[0].id}/clip.mp4?codec=h264", token=GUEST)
    assert converted[1:] == [AT_DOOR.id, events[0].id]


async def test_a_token_for_one_camera_learns_nothing_of_another(call):
    assert [e["camera"] for e in (await call("events", token=GUEST))["events"]] == ["yard"]
    assert b"door" not in await call("events.csv?camera=", token=GUEST)
    assert [h["visit"] for h in (await call("counts?since=2027-01-04", token=GUEST))["hours"]] == [
        1
    ]
    assert list(await call("switches", token=GUEST)) == ["yard"]
    assert await call("history", token=GUEST) == {
        "cameras": ["yard"],
        "zones": [],
        "time_zone": machine_time_zone(),
    }
    for path in (f"events/{AT_DOOR.id}", f"events/{AT_DOOR.id}/clip.mp4"):
        await call(path, token=GUEST, status=404)
    await call("cameras/door/heat", token=GUEST, status=403)
    await call(f"events/{IN_YARD.id}", "DELETE", token=GUEST, status=403)


async def test_an_export_runs_past_one_page(site, call):
    await hand_in(site.events, [event(100 + second) for second in range(1100)])
    assert len((await call("events.csv")).splitlines()) == 1 + 1102
    assert len((await call("events.jsonl?camera=door")).splitlines()) == 1101


async def test_one_switch_changes_at_a_time(site, call):
    await call("cameras/door/switches", "PATCH", json={"notify": False})
    found = await call("cameras/door/switches", "PATCH", json={"paused": True})
    assert (found, site.events.paused) == ({"paused": True, "notify": False}, {"door"})
    await call("cameras/door/switches", "PATCH", json={"pause": True}, status=400)
    await call("cameras/cellar/switches", "PATCH", json={"paused": True}, status=404)


async def test_the_heat_map_includes_the_last_moments(site, call):
    site.events.observe("door", [record(second, person(0.26, 0.51)) for second in range(4)], {})
    assert (await call("cameras/door/heat"))["seconds"][18][16] == 3


async def test_places_are_checked_and_saved_in_the_topology(site, call, tmp_path):
    def save(zone, status):
        return call("cameras/door/places", "PATCH", json={"zones": {"porch": zone}}, status=status)

    assert "passerby init" in (await save({"points": LEFT_HALF}, 409))["error"]
    site.topology_path = tmp_path / "topology.yaml"
    site.topology_path.write_text("cameras:\n  door: sim://empty\n")
    refusal = await save({"points": LEFT_HALF, "hours": "weekdays"}, 400)
    assert refusal["error"].startswith("zones.porch.hours.0: 'weekdays' is not a day")
    refusal = await save({"points": LEFT_HALF, "dwell_s": "30 s"}, 400)
    assert "a number such as 2 or 0.5" in refusal["error"]
    await save({"points": LEFT_HALF, "dwell_s": 30}, 200)
    assert load_topology(site.topology_path).cameras["door"].zones["porch"].dwell_s == 30
