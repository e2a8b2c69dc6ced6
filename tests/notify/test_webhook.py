import asyncio
import hmac
import json
import re
from base64 import b64decode, b64encode
from contextlib import AsyncExitStack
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


@pytest.mark.parametrize("restart", [False, True])
async def test_a_corrected_address_gets_the_backlog_and_no_other_receiver_does(
    folder, hooks, restart
):
    hook, other = [await each.up() for each in hooks]
    events = [event(second) for second in range(4)]
    corrected = [{"webhook": other.url}, {"webhook": hook.url}]
    async with AsyncExitStack() as running:
        mistyped = events_of(folder, notify=[{"webhook": f"{hook.url}-mistyped"}])
        hub = await running.enter_async_context(mistyped)
        await hand_in(hub, pictured(*events[:3]))
        await until(lambda: hub.problems)
        if restart:
            await running.aclose()
            hub = await running.enter_async_context(events_of(folder, notify=corrected))
        else:
            await hub.take_up(site(folder, notify=corrected))
        await hand_in(hub, pictured(events[3]))
        await until(lambda: events[3].id in hook.ids and other.ids)
        assert not hub.problems
    assert (hook.ids, other.ids) == ([added.id for added in events], [events[3].id])
    assert [body["late"] for body in hook.taken] == [True, True, True, False]
    assert "secret-path" not in (folder / "receivers.json").read_text()


async def test_a_removed_receivers_backlog_is_counted_and_goes_to_nobody_else(folder, hooks):
    dead, hook = hooks[0], await hooks[1].up()
    both = [{"webhook": dead.url}, {"webhook": hook.url}]
    async with events_of(folder, notify=both) as hub:
        await hand_in(hub, pictured(first := event(0)))
        await until(lambda: hook.ids)
    async with events_of(folder, notify=both[1:]) as hub:
        await until(lambda: "1 events were waiting" in "".join(hub.problems))
        await hand_in(hub, pictured(second := event(1)))
        await until(lambda: second.id in hook.ids)
        await dead.up()
        await hub.take_up(site(folder, notify=both))
        await until(lambda: dead.ids == [first.id])
    assert hook.ids == [first.id, second.id]


async def test_a_successor_gets_only_the_backlog_that_its_filters_let_through(folder, hooks):
    dead, hook = hooks[0], await hooks[1].up()
    async with events_of(folder, notify=[{"webhook": dead.url}]) as hub:
        await hand_in(hub, pictured(event(0), wanted := event(1, zones=("porch",))))
        await hub.take_up(site(folder, notify=[{"webhook": hook.url, "zones": "porch"}]))
        await until(lambda: hook.ids)
    assert hook.ids == [wanted.id]


async def test_turning_notify_off_drops_that_cameras_queued_events_for_good(folder, hook):
    await hook.down()
    async with events_of(folder, notify=[{"webhook": hook.url}]) as hub:
        await hand_in(hub, pictured(event(0), other := event(1, camera="yard")))
        await until(lambda: hub.problems)
        await hub.switch("door", notify=False)
        await hub.switch("door", notify=True)
        await hook.up()
        await until(lambda: other.id in hook.ids)
    assert hook.ids == [other.id]


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("https://127.0.0.1:{port}/secret-path", 0, "does not speak TLS. .* write http://"),
        ("http://127.0.0.1:{closed}/secret-path", 0, r"\(Connection refused\). Check the address"),
        ("http://127.0.0.1:{port}/secret-path/x", 0, "answered 404. Check the address's path"),
        ("http://127.0.0.1:{port}/secret-path", 401, "answered 401. Check `headers`"),
        ("http://127.0.0.1:{port}/secret-path", 308, "answered 308. Redirects are not followed"),
        ("mqtt://127.0.0.1:{closed}", 0, r"\(Connection refused\). Check the address"),
        ("mqtts://127.0.0.1:{port}", 0, "does not speak TLS. .* write mqtt://"),
    ],
)
async def test_a_failure_names_its_entry_its_cause_and_the_next_step(
    folder, hook, address, status, words
):
    hook.answer = lambda _: asyncio.sleep(0, status)
    address = address.format(port=hook.port, closed=free_port())
    quiet = {"webhook": f"{hook.url}?quiet", "kinds": "dwell"}
    notify = [quiet, {"mqtt" if address.startswith("mqtt") else "webhook": address}]
    async with events_of(folder, notify=notify) as hub:
        await hand_in(hub, pictured(event()))
        await until(lambda: hub.problems)
        assert re.match(rf"notify\[1\]: \w+://127.0.0.1:\d+ .*{words}", hub.problems[0])
        assert "secret-path" not in hub.problems[0]
        await hub.take_up(site(folder, notify=notify[::-1]))
        assert hub.problems[0].startswith("notify[0]: ")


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
