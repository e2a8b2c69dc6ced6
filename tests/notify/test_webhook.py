import asyncio
import hmac
import json
from base64 import b64decode, b64encode
from dataclasses import replace

import pytest
from aiohttp import web
from pydantic import ValidationError

from passerby.config.events import Receiver
from passerby.messages.events import Media
from passerby.messages.mode import REPLAY
from passerby.notify.webhook import sign
from tests.events.scripted import event, events_of, hand_in, site, until
from tests.video.servers import free_port


class Hook:
    """A receiver on loopback. `answer` gives each event's status."""

    def __init__(self):
        self.port, self.requests, self.taken = free_port(), [], []
        self.url = f"http://127.0.0.1:{self.port}/secret-path"
        self.answer = lambda _: asyncio.sleep(0, 204)
        self._runner = None

    @property
    def ids(self):
        return [body["id"] for body in self.taken]

    async def up(self):
        app = web.Application()
        app.router.add_post("/secret-path", self._take)
        self._runner = web.AppRunner(app, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        return self

    async def down(self):
        if self._runner:
            await self._runner.cleanup()
        self._runner = None

    async def _take(self, request):
        self.requests.append((request.headers, await request.read()))
        body = await request.json()
        if (status := await self.answer(body)) == 204:
            self.taken.append(body)
        return web.Response(status=status)


@pytest.fixture
async def hooks():
    made = Hook(), Hook()
    yield made
    for hook in made:
        await hook.down()


@pytest.fixture
async def hook(hooks):
    return await hooks[0].up()


def pictured(*events):
    return [*events, *(Media(added.id, "snapshot", b"jpeg", 1) for added in events)]


async def test_one_visit_is_one_signed_notification_with_its_snapshot(folder, hook):
    visit, receiver = event(closed=False), {"webhook": hook.url, "attach_snapshot": True}
    async with events_of(folder, notify=[receiver | {"headers": {"X-Key": "k"}}]) as hub:
        await hand_in(hub, pictured(visit))
        await until(lambda: hook.taken)
        for update in (visit, replace(visit, zones=("porch",)), replace(visit, closed=True)):
            await hand_in(hub, [update])
        await hand_in(hub, pictured(last := event(9)))
        await until(lambda: last.id in hook.ids)
    assert hook.ids == [visit.id, last.id]
    headers, body = hook.requests[0]
    key = b64decode((folder / "webhook-secret").read_text().removeprefix("whsec_"))
    signed = f"{visit.id}.{headers['webhook-timestamp']}.".encode() + body
    assert (
        headers["webhook-signature"]
        == "v1," + b64encode(hmac.digest(key, signed, "sha256")).decode()
    )
    assert (headers["webhook-id"], headers["x-key"]) == (visit.id, "k")
    assert b64decode(json.loads(body)["snapshot_base64"]) == b"jpeg"


def test_a_plain_secret_is_the_key_itself():
    digest = b64encode(hmac.digest(b"words", b"id.1.{}", "sha256")).decode()
    assert sign("words", "id", "1", b"{}") == f"v1,{digest}"


async def test_a_receiver_that_was_down_gets_every_event_late_and_in_order(folder, hook):
    notify, events = [{"webhook": hook.url}], [event(second) for second in range(21)]
    await hook.down()
    async with events_of(folder, notify=notify) as hub:
        await hand_in(hub, pictured(*events[:10]))
        await until(lambda: hub.problems)
        assert f"127.0.0.1:{hook.port} cannot be reached" in hub.problems[0]
        assert "secret-path" not in hub.problems[0]
    async with events_of(folder, notify=notify) as hub:  # the site restarts meanwhile
        await until(lambda: hub.problems)
        hook.answer = lambda _: asyncio.sleep(0, 503 if len(hook.requests) < 3 else 204)
        await hand_in(hub, pictured(*events[10:20]))
        await hook.up()
        await until(lambda: len(hook.taken) == 20 and not hub.problems)
        await hand_in(hub, pictured(events[20]))
        await until(lambda: len(hook.taken) == 21)
    assert hook.ids == [added.id for added in events]
    assert [body["late"] for body in hook.taken] == [True] * 20 + [False]


async def test_a_receiver_that_hangs_delays_neither_the_store_nor_another(folder, hooks):
    slow, quick = [await hook.up() for hook in hooks]
    release = asyncio.Future()
    slow.answer = lambda _: asyncio.shield(release)
    async with events_of(folder, notify=[{"webhook": h.url} for h in hooks]) as hub:
        for second in range(5):
            await hand_in(hub, pictured(event(second)))
        await until(lambda: len(quick.taken) == 5)
        assert not slow.taken
        release.set_result(204)
        await until(lambda: set(slow.ids) == set(quick.ids))


async def test_an_event_that_is_refused_holds_up_no_other_and_is_not_lost(folder, hook):
    disliked, *others = [event(second) for second in range(4)]
    hook.answer = lambda body: asyncio.sleep(0, 400 if body["id"] == disliked.id else 204)
    async with events_of(folder, notify=[{"webhook": hook.url}]) as hub:
        await hand_in(hub, pictured(disliked, *others))
        await until(lambda: len(hook.taken) == 3)
        hook.answer = lambda _: asyncio.sleep(0, 204)
        await until(lambda: disliked.id in hook.ids)


async def test_filters_the_notify_switch_and_detect_hold_events_back(folder, hook):
    notify = [{"webhook": hook.url, "zones": "porch", "kinds": ["visit", "camera"]}]
    async with events_of(folder, REPLAY, notify=notify) as hub:
        await hand_in(hub, pictured(event(0, zones=("porch",))))
    async with events_of(folder) as hub:
        await hub.take_up(site(folder, notify=notify))
        await hub.switch("door", notify=False)
        await hand_in(hub, pictured(event(1, zones=("porch",))))
        await hub.switch("door", notify=True)
        comer = event(4, closed=False)
        await hand_in(hub, pictured(event(2), event(3, "dwell", zones=("porch",)), comer))
        await hand_in(hub, [replace(comer, zones=("path", "porch")), fault := event(5, "camera")])
        await until(lambda: fault.id in hook.ids)
    assert hook.ids == [comer.id, fault.id]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "either `webhook` or `mqtt`"),
        ({"webhook": "127.0.0.1/hunter2"}, "http://HOST:PORT"),
        ({"mqtt": "mqtt://user:hunter2/x@127.0.0.1"}, "mqtt://HOST:PORT"),
        ({"mqtt": "mqtt://127.0.0.1", "secret": "hunter2"}, "belongs with `webhook`"),
        ({"webhook": "http://127.0.0.1", "headers": {"Key": "hunter2\nX: y"}}, "one-line"),
    ],
)
def test_a_receiver_that_cannot_work_is_refused_without_showing_its_secret(settings, message):
    with pytest.raises(ValidationError, match=message) as caught:
        Receiver(**settings)
    assert "hunter2" not in str(caught.value)
