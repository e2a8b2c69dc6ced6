import asyncio
import re
import time

import pytest

from dashboards.server import cookie as cookies
from dashboards.server.throttle import FORGET_AFTER_S, MAX_PENALTY_S, Throttle
from passerby.messages.events import Event, Media, event_id
from tests.dashboards.small_site import TOKEN, bearer
from tests.events.scripted import hand_in

DOOR_TOKEN = "only-for-the-door-0123456789"
GUEST_TOKEN = "for-every-camera-0123456789"
CAMERAS = {"door": {"source": "sim://lobby"}, "vault": {"source": "sim://plaza"}}
TOKENS = {"porter": {"token": DOOR_TOKEN, "cameras": ["door"]}, "guest": {"token": GUEST_TOKEN}}

PUBLIC = {"/healthz", "/login"}
NO_CAMERA_IN_THEM = {"/", "/logout", "/static"}
CUT_DOWN_TO_THE_TOKEN = {"/api/site", "/api/status", "/api/switches", "/api/history"}
# A route that is in none of these must refuse, so a new one cannot be forgotten.


@pytest.fixture
async def site(start_site):
    return await start_site(CAMERAS, viewer={"tokens": TOKENS}, play=False)


async def requests_about_the_vault(site, client):
    """For every route, its name and a request that the owner would get an answer to."""
    now_s = time.time()
    event = Event(event_id(now_s), "visit", "vault", now_s, now_s, closed=True, track=1)
    media = [Media(event.id, kind, b"a picture of the vault", 0) for kind in ("snapshot", "clip")]
    await hand_in(site.events, [event, *media])
    body = {"cameras": ["vault"], "wishes": {"vault": {}}}
    stream = await client.post(f"{site.url}/api/live/http", json=body, headers=bearer())
    session = re.search(rb'"session":"(.+?)"', await stream.content.readuntil(b'"}'))[1].decode()
    parts = {"camera": "vault", "id": event.id, "format": "csv", "session": session}
    found = []
    for route in site.viewer.app.router.routes():
        name = route.resource.canonical
        path = "/static/app.js" if name == "/static" else name.format(**parts)
        reads = route.method in ("GET", "HEAD")
        is_list = name.startswith("/api/") and not re.search("{(camera|id)}", name)
        query = {"camera": "vault"} if is_list and name not in CUT_DOWN_TO_THE_TOKEN else {}
        options = {"params": query} if reads else {"json": body}
        found.append((name, route.method, site.url + path, options))
    assert len(found) > 25
    return found, stream


async def test_every_route_refuses_without_a_token(site, client):
    requests, _stream = await requests_about_the_vault(site, client)
    for name, method, url, options in requests:
        async with client.request(method, url, **options) as reply:
            assert name in PUBLIC or reply.status == 401, (method, name)
            assert "vault" not in await reply.text()


async def test_every_route_refuses_a_token_for_another_camera(site, client):
    requests, _stream = await requests_about_the_vault(site, client)
    for name, method, url, options in requests:
        async with client.request(method, url, headers=bearer(DOOR_TOKEN), **options) as reply:
            if name not in PUBLIC | NO_CAMERA_IN_THEM | CUT_DOWN_TO_THE_TOKEN:
                assert reply.status in (403, 404), (method, name)
            assert "vault" not in await reply.text(), (method, name)


async def test_no_list_shows_a_limited_token_another_camera(site, client):
    requests, _stream = await requests_about_the_vault(site, client)
    shown_to_owner = set()
    for name, method, url, _ in requests:
        if method == "GET" and "{camera}" not in name:
            limited = await client.get(url, headers=bearer(DOOR_TOKEN))
            assert "vault" not in await limited.text(), name
            if "vault" in await (await client.get(url, headers=bearer())).text():
                shown_to_owner.add(name)
    assert shown_to_owner >= {"/api/status", "/metrics", "/api/events", "/api/events/{id}/clip.mp4"}
    status = await (await client.get(f"{site.url}/api/status", headers=bearer(DOOR_TOKEN))).json()
    assert list(status["cameras"]) == ["door"]
    assert status["nodes"] == []


async def test_a_named_token_changes_nothing(site, client):
    requests, _stream = await requests_about_the_vault(site, client)
    for name, method, url, options in requests:
        if method not in ("GET", "HEAD") and not name.startswith(("/log", "/api/live/")):
            reply = await client.request(method, url, headers=bearer(GUEST_TOKEN), **options)
            assert (reply.status, await reply.json()) == (
                403,
                {"error": "This token is read-only."},
            )


async def sign_in(site, client, token=TOKEN):
    reply = await client.get(site.url, params={"token": token}, allow_redirects=False)
    assert (reply.status, reply.headers["Location"]) == (303, "./")
    [cookie] = reply.cookies.values()
    return cookie, {"Cookie": f"{cookie.key}={cookie.value}"}


async def status_with(site, client, headers):
    return (await client.get(f"{site.url}/api/status", headers=headers)).status


async def test_the_link_sets_a_guarded_cookie_that_is_not_the_token(site, client):
    cookie, headers = await sign_in(site, client)
    assert cookie["httponly"] and cookie["samesite"] == "Lax"
    assert TOKEN not in cookie.value
    assert await status_with(site, client, headers) == 200
    assert await status_with(site, client, {"Cookie": f"{cookie.key}=9{cookie.value}"}) == 401


async def test_a_cookie_ends_with_its_token_or_its_time(site, client, monkeypatch):
    _, headers = await sign_in(site, client, DOOR_TOKEN)
    assert await status_with(site, client, headers) == 200
    site.edit(viewer={})
    assert await status_with(site, client, headers) == 401
    monkeypatch.setattr(cookies, "LIFE_S", -1)
    _, headers = await sign_in(site, client)
    assert await status_with(site, client, headers) == 401


@pytest.mark.parametrize("newest_first", [True, False])
async def test_the_newest_sign_in_or_out_decides_whatever_other_cookies_come(
    site, client, newest_first
):
    async def rights_with(*oldest_first):
        sent = [f"{each.key}={each.value}" for each in oldest_first]
        headers = {"Cookie": "; ".join(sent[::-1] if newest_first else sent)}
        return (await (await client.get(f"{site.url}/api/site", headers=headers)).json()).get(
            "user"
        )

    owners, headers = await sign_in(site, client)
    guests, _ = await sign_in(site, client, GUEST_TOKEN)
    assert await rights_with(owners, guests) == "guest"
    reply = await client.post(f"{site.url}/logout", headers=headers, allow_redirects=False)
    assert await rights_with(owners, guests, *reply.cookies.values()) is None


async def test_the_form_takes_a_token_pasted_with_spaces_and_says_when_it_is_wrong(site, client):
    login = f"{site.url}/login"
    wrong = await client.post(login, data={"token": "contraseña"})
    assert wrong.status == 401 and "not valid" in await wrong.text()
    right = await client.post(login, data={"token": f" {TOKEN}\n"}, allow_redirects=False)
    assert right.status == 303 and right.cookies


@pytest.mark.parametrize("origin", ["https://elsewhere.example", "http://127.0.0.1:1", "null"])
async def test_a_request_from_another_origin_is_refused(site, client, origin):
    _, cookie = await sign_in(site, client)
    assert await status_with(site, client, cookie | {"Origin": site.url}) == 200
    assert await status_with(site, client, cookie | {"Origin": origin}) == 403


async def test_a_listed_origin_is_accepted(site, client):
    site.edit(viewer={"origins": ["https://cameras.example/"]})
    assert await status_with(site, client, bearer() | {"Origin": "https://cameras.example"}) == 200


async def test_many_wrong_tokens_are_turned_away_while_a_signed_in_page_carries_on(site, client):
    _, cookie = await sign_in(site, client)
    attempts = [asyncio.create_task(status_with(site, client, bearer(n))) for n in range(30)]
    for attempt in asyncio.as_completed(attempts):
        if await attempt == 429:
            break
    else:
        pytest.fail("every attempt was checked")
    assert await status_with(site, client, cookie) == 200
    for attempt in attempts:
        attempt.cancel()


def test_penalties_grow_add_up_and_are_forgotten():
    throttle = Throttle()
    for _ in range(20):
        throttle.fail("a", 0)
    assert throttle.wait_s("a", 0) > 15 * MAX_PENALTY_S
    assert throttle.wait_s("b", 0) == 0
    later_s = 20 * MAX_PENALTY_S + FORGET_AFTER_S
    throttle.fail("a", later_s)
    assert 0 < throttle.wait_s("a", later_s) < 0.1


async def test_a_large_body_is_refused_whether_or_not_it_states_its_length(site, client):
    async def chunks():
        for _ in range(8):
            yield b"x" * 65536

    for data in (b"x" * 300_000, chunks()):
        reply = await client.post(f"{site.url}/api/live/http", data=data, headers=bearer())
        assert reply.status == 413
