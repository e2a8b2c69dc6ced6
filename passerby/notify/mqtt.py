"""Keeps an MQTT broker up to date with the cameras, and carries events and switches over it."""

import asyncio
import json
import ssl
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import aiomqtt
import structlog

from passerby.config.events import Receiver
from passerby.config.topology import Topology
from passerby.errors import PasserbyError
from passerby.messages.status import SiteCount
from passerby.notify.camera_state import CameraState
from passerby.notify.failures import Undelivered, from_error
from passerby.notify.home_assistant import HomeAssistant
from passerby.notify.outbox import Notification, retry_s
from passerby.notify.topics import Topics
from passerby.storage.queries import Stored

KEEPALIVE_S = 15
"""The broker publishes the last will within one and a half times this."""
TIMEOUT_S = 10.0
LONGEST_RETRY_S = 5.0
MAX_INCOMING = 10_000
SITE = ""
"""Stands for the whole site among the cameras' names, none of which is empty."""
BAD_LOGIN = (4, 5, 134, 135)
"""The codes with which brokers refuse a login, in MQTT 3 and in MQTT 5."""

Switch = Callable[..., Awaitable[object]]
"""Takes a camera, and `paused=` or `notify=`."""

log = structlog.get_logger()


def broker_client(
    receiver: Receiver, identifier: str | None = None, will: aiomqtt.Will | None = None
) -> aiomqtt.Client:
    address = urlsplit(receiver.address)
    password = receiver.password.get_secret_value() if receiver.password else None
    return aiomqtt.Client(
        *receiver.host_and_port,
        username=receiver.username or unquote(address.username or "") or None,
        password=password or unquote(address.password or "") or None,
        identifier=identifier,
        will=will,
        tls_context=ssl.create_default_context() if receiver.uses_tls else None,
        keepalive=KEEPALIVE_S,
        timeout=TIMEOUT_S,
        max_queued_incoming_messages=MAX_INCOMING,
    )


def broker_failure(error: BaseException, receiver: Receiver) -> Undelivered:
    if isinstance(error, aiomqtt.MqttCodeError) and error.rc in BAD_LOGIN:
        return Undelivered("refused the username or password. Check `username` and `password`")
    return from_error(error, receiver)


class Mqtt:
    def __init__(
        self,
        receiver: Receiver,
        topology: Topology,
        cameras: Mapping[str, CameraState],
        switch: Switch,
    ) -> None:
        self.problem: str | None = None
        self._receiver, self._topology = receiver, topology
        self._cameras, self._switch = cameras, switch
        self._topics = Topics(receiver, topology.name)
        self._client: aiomqtt.Client | None = None
        self._tried = asyncio.Event()
        self._home_assistant = HomeAssistant()
        self._pictures: dict[str, bytes] = {}
        """By camera: a snapshot that is yet to be published."""
        self._published: dict[str, dict[str, str]] = {}
        """By camera: what the broker has been sent over this connection."""
        self._count = SiteCount()
        self._stale: set[str] = set()
        self._changed = asyncio.Event()

    def apply(self, topology: Topology) -> None:
        self._topology = topology
        self.refresh({SITE, *self._published, *topology.cameras})

    def refresh(self, cameras: Iterable[str]) -> None:
        self._stale.update(cameras)
        self._changed.set()

    def count(self, count: SiteCount) -> None:
        if count != self._count:
            self._count = count
            self.refresh([SITE])

    def show(self, camera: str, picture: bytes) -> None:
        """Publishes a snapshot once only, since Home Assistant dates it by its arrival."""
        self._pictures[camera] = picture
        self._changed.set()

    async def send(self, notification: Notification) -> None:
        await self._tried.wait()
        if not self._client:
            raise Undelivered(self.problem or "is being connected to again. Wait")
        if self._home_assistant.is_away:
            raise Undelivered(
                "says that Home Assistant is offline. "
                "Start it, or set `discovery: false` if it is no longer used"
            )
        try:
            await self._publish_event(self._client, notification.body)
        except aiomqtt.MqttError as error:
            raise broker_failure(error, self._receiver) from None
        self._home_assistant.note_published(notification.body)

    async def run(self) -> None:
        down_since_s = time.monotonic()
        while True:
            try:
                async with self._connect() as client:
                    try:
                        await self._serve(client)
                    finally:
                        down_since_s = time.monotonic()
            except* (aiomqtt.MqttError, UnicodeError) as errors:
                self._report(errors.exceptions[0])
            self._tried.set()
            await asyncio.sleep(min(retry_s(time.monotonic() - down_since_s), LONGEST_RETRY_S))

    async def leave(self) -> None:
        """Says that the site is going. After a clean goodbye the broker would not."""
        if self._client:
            with suppress(aiomqtt.MqttError):
                topic = self._topics.availability
                await self._client.publish(topic, "offline", qos=1, retain=True, timeout=1)

    def _connect(self) -> aiomqtt.Client:
        # With a lasting id, a new connection ends the old one first, whose will would otherwise
        # say `offline` after this one has said `online`.
        will = aiomqtt.Will(self._topics.availability, "offline", qos=1, retain=True)
        return broker_client(self._receiver, f"passerby-{self._topics.root}", will)

    def _report(self, error: BaseException) -> None:
        if not self.problem:
            log.warning("no MQTT connection", receiver=self._receiver.label, reason=str(error))
        self.problem = str(broker_failure(error, self._receiver))
        # A picture would arrive as if it were new. The removal of one is still due.
        self._pictures = {name: picture for name, picture in self._pictures.items() if not picture}

    async def _serve(self, client: aiomqtt.Client) -> None:
        topics = self._topics
        self._home_assistant.forget_state()
        await client.subscribe(
            [(topics.home_assistant, 1), (topics.commands, 1), (topics.announced, 0)]
        )
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._listen(client))
                await self._publish(client)
        finally:
            self._client = None

    def _forget_published(self) -> None:
        for payloads in self._published.values():
            payloads.update(dict.fromkeys(payloads, ""))
        self.apply(self._topology)

    async def _publish(self, client: aiomqtt.Client) -> None:
        self._forget_published()
        await self._publish_stale(client)  # before `online`, so that no old state is believed
        self._client, self.problem = client, None
        await client.publish(self._topics.availability, "online", qos=1, retain=True)
        self._tried.set()  # By now the broker has sent any retained status of Home Assistant.
        while True:
            await self._publish_pictures(client)
            await self._changed.wait()
            await self._publish_stale(client)

    async def _publish_event(self, client: aiomqtt.Client, event: Stored) -> None:
        await client.publish(self._topics.events, json.dumps(event), qos=1)

    async def _publish_pictures(self, client: aiomqtt.Client) -> None:
        """They are not retained: a picture of someone must not outlive its event on the broker."""
        while self._pictures:
            camera, picture = self._pictures.popitem()
            await client.publish(self._topics.snapshot(camera), picture)

    async def _publish_stale(self, client: aiomqtt.Client) -> None:
        self._changed.clear()
        stale, self._stale = self._stale, set()
        for name in stale:
            before, after = self._published.get(name, {}), self._payloads(name)
            for topic, payload in (dict.fromkeys(before, "") | after).items():
                if topic not in after or payload != before.get(topic):
                    await client.publish(topic, payload, retain=True)
            self._published[name] = after

    def _payloads(self, name: str) -> dict[str, str]:
        if name == SITE:
            return self._topics.site(self._count) if self._topology.reidentify else {}
        if not (camera := self._topology.cameras.get(name)):
            return {}
        state = self._topics.state(name, camera.zones, self._cameras[name])
        return {**self._topics.announcements(name, camera.zones), **state}

    async def _listen(self, client: aiomqtt.Client) -> None:
        topics = self._topics
        async for message in client.messages:
            topic, payload = message.topic.value, message.payload.strip().lower()
            if message.topic.matches(topics.announced):
                if message.retain:
                    await self._retract_if_gone(client, topic, message.payload)
            elif topic == topics.home_assistant:
                if payload in (b"online", b"offline"):
                    await self._follow_home_assistant(client, payload == b"online", message.retain)
            elif not message.retain and payload in (b"on", b"off"):  # a retained command is old
                await self._obey(topic, payload == b"on")

    async def _follow_home_assistant(
        self, client: aiomqtt.Client, online: bool, retained: bool
    ) -> None:
        if online:
            self._forget_published()
        if self._receiver.discovery:
            for event in self._home_assistant.hear(online, retained):
                if self._cameras[event["camera"]].switches.notify:
                    await self._publish_event(client, event)

    async def _obey(self, topic: str, on: bool) -> None:
        for name in self._topology.cameras:
            for level, switch in (("pause", "paused"), ("notify", "notify")):
                if topic == f"{self._topics.camera(name)}/{level}/set":
                    with suppress(PasserbyError):  # the state topic shows that nothing changed
                        await self._switch(name, **{switch: on})

    async def _retract_if_gone(self, client: aiomqtt.Client, topic: str, config: bytes) -> None:
        """Removes the entity of a camera or zone that left the topology while the site was down."""
        with suppress(ValueError, KeyError, TypeError):
            entity = json.loads(config)
            name, state = entity["device"]["name"], entity.get("state_topic", "")
            current = self._payloads(name) | self._payloads(SITE)
            if topic not in current:
                await client.publish(topic, retain=True)
                if state.startswith(f"{self._topics.root}/") and state not in current:
                    await client.publish(state, retain=True)
