import asyncio
import json
import socket
import subprocess
from contextlib import AsyncExitStack, suppress

import aiomqtt
import pytest

from passerby.messages.events import Media
from passerby.messages.status import CameraStatus, SiteStatus
from passerby.notify.topics import slug
from tests.events.scripted import event, events_of, hand_in, person, record, site, stored, until
from tests.video.servers import free_port


class Broker:
    """Mosquitto on loopback. It remembers nothing across a restart, unless it is `lasting`."""

    def __init__(self, program, folder):
        self.port, self.process = free_port(), None
        self.notify = [{"mqtt": f"mqtt://127.0.0.1:{self.port}"}]
        self.heard = []
        self._program, self._folder, self._clients = program, folder, AsyncExitStack()

    @property
    def latest(self):
        return dict(self.heard)

    async def up(self, *settings):
        config = self._folder / "mosquitto.conf"
        lines = f"listener {self.port} 127.0.0.1", "allow_anonymous true", "user root", *settings
        config.write_text("\n".join(lines))
        self.process = subprocess.Popen([self._program, "-c", config], stderr=subprocess.DEVNULL)
        await until(self._listening)

    async def down(self):
        with suppress(aiomqtt.MqttError):
            await self._clients.aclose()
        if self.process:
            self.process.terminate()
            self.process.wait()

    async def listen(self, **options):
        """A client that notes in `heard` everything that is or will be on the broker."""
        self.heard.clear()
        client = aiomqtt.Client("127.0.0.1", self.port, **options)
        await self._clients.enter_async_context(client)
        await client.subscribe("#", qos=1)
        self._clients.callback(asyncio.create_task(self._note(client)).cancel)
        return client

    async def shows(self, **payloads):
        wanted = {f"passerby/{topic.replace('_', '/')}": text for topic, text in payloads.items()}
        await until(lambda: wanted.items() <= self.latest.items())

    def payloads(self, topic):
        return [text for heard, text in self.heard if heard == f"passerby/{topic}"]

    def events(self):
        return [(body["id"], body["late"]) for body in map(json.loads, self.payloads("events"))]

    def entities(self):
        found = self.latest.items()
        return [json.loads(text) for topic, text in found if topic.endswith("/config") and text]

    async def _note(self, client):
        async for message in client.messages:
            self.heard.append((message.topic.value, message.payload.decode()))

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
async def broker(program, tmp_path):
    broker = Broker(program("mosquitto"), tmp_path)
    yield broker
    await broker.down()


def see(hub, pts_s, people, state="live"):
    """`people` stand in the porch; None is a camera that cannot tell."""
    if people is not None:
        seen = record(pts_s, *(person(0.2, track=track) for track in range(people)))
        hub.observe("door", [seen], {"porch": people})
    hub.observe_status(SiteStatus({"door": CameraStatus(state, people=people)}, {}, people=people))


async def test_home_assistant_is_told_of_every_topic_and_each_has_a_state(folder, broker):
    await broker.up()
    await broker.listen()
    async with events_of(folder, notify=broker.notify) as hub:
        see(hub, 0, 2)
        await hand_in(hub, [visit := event(), Media(visit.id, "snapshot", b"jpeg", 1)])
        await broker.shows(availability="online", door_snapshot="jpeg", door_zones_porch_count="2")
        await broker.shows(people="2")
        entities = {e["name"]: e.get("state_topic") or e["image_topic"] for e in broker.entities()}
        assert {name: broker.latest[topic] for name, topic in entities.items()} == {
            "Occupancy": "ON",
            "People": "2",
            "Occupancy in porch": "ON",
            "People in porch": "2",
            "Last person": "jpeg",
            "State": "live",
            "Pause": "OFF",
            "Notify": "ON",
            "People on site": "2",
            "People today": "None",
            "Count is a lower bound": "OFF",
        }
        assert len({entity["unique_id"] for entity in broker.entities()}) == 11
    await broker.shows(availability="offline")


async def test_a_dead_camera_is_unknown_and_not_empty(folder, broker):
    await broker.up()
    await broker.listen()
    async with events_of(folder, notify=broker.notify) as hub:
        see(hub, 0, 1)
        await broker.shows(door_count="1", door_availability="online")
        see(hub, 1, None, "offline")
        await broker.shows(door_count="None", door_availability="offline", door_state="offline")
    assert ("passerby/door/count", "0") not in broker.heard


async def test_after_either_side_restarts_the_present_is_published_and_not_the_past(folder, broker):
    await broker.up()
    async with events_of(folder, notify=broker.notify) as hub:
        await broker.listen()
        see(hub, 0, 1)
        await broker.shows(door_occupancy="ON")
        await broker.down()
        await until(lambda: hub.problems)
        for pts_s, people in ((10, 3), (20, 0), (30, 2)):
            see(hub, pts_s, people)
        await broker.up()
        client = await broker.listen()
        await broker.shows(availability="online", door_count="2")
        assert {text for topic, text in broker.heard if topic == "passerby/door/count"} == {"2"}

        broker.heard.clear()
        await client.publish("homeassistant/status", "online")
        await until(lambda: len(broker.entities()) == 11)
        await broker.shows(door_count="2")
    async with events_of(folder, notify=broker.notify) as hub:
        await broker.shows(door_occupancy="None")
        see(hub, 0, 0)
        await broker.shows(availability="online", door_occupancy="OFF")


async def test_no_event_is_lost_while_the_broker_is_down(folder, broker, tmp_path):
    lasting = "persistence true", f"persistence_location {tmp_path}/"
    subscriber = {"identifier": "automation", "clean_session": False}
    await broker.up(*lasting)
    await broker.listen(**subscriber)
    events = [event(second, "camera") for second in range(30)]
    async with events_of(folder, notify=broker.notify) as hub:
        await broker.shows(availability="online")
        await broker.down()
        await hand_in(hub, events)
        await until(lambda: hub.problems)
        await broker.up(*lasting)
        await broker.listen(**subscriber)
        await until(lambda: events[-1].id in broker.latest.get("passerby/events", ""))
    bodies = [json.loads(text) for topic, text in broker.heard if topic == "passerby/events"]
    assert {body["id"]: body["late"] for body in bodies} == {added.id: True for added in events}


async def tell(broker, client, status, pause):
    """Speaks as Home Assistant, and returns once the site has obeyed a later message."""
    await client.publish("homeassistant/status", status, qos=1)
    await client.publish("passerby/door/pause/set", pause, qos=1)
    await broker.shows(door_pause=pause)


@pytest.mark.parametrize("retained", [False, True])
async def test_events_wait_while_home_assistant_is_offline(folder, broker, retained):
    await broker.up()
    client = await broker.listen()
    events = [event(second, "camera") for second in range(3)]
    if retained:
        await client.publish("homeassistant/status", "offline", qos=1, retain=True)
    async with events_of(folder, notify=broker.notify) as hub:
        await broker.shows(availability="online")
        await tell(broker, client, "" if retained else "offline", "ON")
        await hand_in(hub, events)
        await until(lambda: hub.problems or broker.events())
        assert not broker.events()
        assert "Home Assistant is offline. Start it" in hub.problems[0]
        await client.publish("homeassistant/status", "online")
        await until(lambda: len(broker.events()) >= 3 and not hub.problems)
    assert broker.events() == [(added.id, True) for added in events]


async def test_without_discovery_home_assistants_absence_holds_nothing_back(folder, broker):
    await broker.up()
    client = await broker.listen()
    async with events_of(folder, notify=[broker.notify[0] | {"discovery": False}]) as hub:
        await broker.shows(availability="online")
        await tell(broker, client, "offline", "ON")
        await hand_in(hub, [event(0, "camera")])
        await until(broker.events)


@pytest.mark.parametrize("was_listening", [False, True])
async def test_a_backlog_is_repeated_only_if_it_went_out_before_home_assistant_was_back(
    folder, broker, was_listening
):
    async with events_of(folder, notify=broker.notify) as hub:
        await hand_in(hub, [fault := event(0, "camera")])
    await broker.up()
    client = await broker.listen()
    async with events_of(folder, notify=broker.notify) as hub:
        await until(broker.events)
        await hand_in(hub, [event(1, "camera")])
        await until(lambda: len(broker.events()) == 2)
        broker.heard.clear()
        if was_listening:
            await client.publish("homeassistant/status", "offline", qos=1)
        await tell(broker, client, "online", "ON")
        await tell(broker, client, "online", "OFF")
    assert broker.events() == ([] if was_listening else [(fault.id, True)])


async def test_a_snapshot_is_published_once_and_withdrawn_only_with_its_own_event(folder, broker):
    await broker.up()
    client = await broker.listen()
    async with events_of(folder, notify=broker.notify) as hub:
        for second in range(2):
            visit = event(second)
            await hand_in(hub, [visit, Media(visit.id, "snapshot", b"%d" % second, 1)])
            await broker.shows(door_snapshot=str(second))
        older, shown = stored(folder)
        await hub.delete(older)
        await tell(broker, client, "online", "ON")
        await tell(broker, client, "online", "OFF")
        assert broker.payloads("door/snapshot") == ["0", "1"]
        await hub.delete(shown)
        await broker.shows(door_snapshot="")


async def test_a_site_that_vanishes_leaves_its_will(folder, broker, monkeypatch):
    await broker.up()
    await broker.listen()
    async with events_of(folder, notify=broker.notify) as hub:
        await broker.shows(availability="online")
        (route,) = hub._notifier._routes.values()
        route.mqtt._client._client.socket().shutdown(socket.SHUT_RDWR)  # with no goodbye
        await until(lambda: ("passerby/availability", "offline") in broker.heard)
        await broker.shows(availability="online")


async def test_switches_obey_commands_but_not_old_retained_ones(folder, broker):
    await broker.up()
    client = await broker.listen()
    await client.publish("passerby/door/notify/set", "OFF", qos=1, retain=True)
    async with events_of(folder, notify=broker.notify) as hub:
        await broker.shows(availability="online")
        await client.publish("passerby/door/pause/set", "ON", qos=1)
        await broker.shows(door_pause="ON")
        assert (hub.paused, hub.switches("door").notify) == ({"door"}, True)


@pytest.mark.parametrize("restart", [False, True])
async def test_a_renamed_camera_leaves_no_entity_behind(folder, broker, restart):
    await broker.up()
    await broker.listen()
    renamed = {"notify": broker.notify, "cameras": {"gate #1/+": "sim://empty"}}
    async with AsyncExitStack() as running:
        hub = await running.enter_async_context(events_of(folder, notify=broker.notify))
        await until(lambda: len(broker.entities()) == 11)
        if restart:
            await running.aclose()
            await running.enter_async_context(events_of(folder, **renamed))
        else:
            await hub.take_up(site(folder, **renamed))
        devices = ["gate #1/+"] * 6 + ["passerby"] * 3
        await until(lambda: sorted(e["device"]["name"] for e in broker.entities()) == devices)
        await broker.shows(door_occupancy="")


async def test_a_refused_login_is_named_without_the_password(folder, broker):
    await broker.up("allow_anonymous false")
    notify = [{"mqtt": f"mqtt://user:hunter2@127.0.0.1:{broker.port}"}]
    async with events_of(folder, notify=notify) as hub:
        await until(lambda: hub.problems)
        assert f"mqtt://127.0.0.1:{broker.port} refused the username" in hub.problems[0]


def test_names_that_differ_keep_different_topics():
    assert len({slug(name) for name in ("a b", "a/b", "a_b", "门", "院")}) == 5
