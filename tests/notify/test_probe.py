import asyncio
import ssl

import pytest

from passerby.commands.check import check
from passerby.config.events import Receiver
from passerby.errors import PasserbyError
from passerby.notify.probe import probe_receivers
from tests.commands.test_check import ONE_POOL
from tests.events.scripted import events_of, site, until
from tests.notify.test_mqtt import broker, tell  # noqa: F401
from tests.video.servers import free_port, write_certificate


async def test_check_tries_each_receiver_and_sends_no_request(folder, capsys):
    received = []

    async def note(reader, writer):
        received.append(await reader.read(1000))
        writer.close()

    async with await asyncio.start_server(note, "127.0.0.1", 0) as server:
        ports = server.sockets[0].getsockname()[1], free_port()
        notify = [{"webhook": f"http://127.0.0.1:{port}/hunter2"} for port in ports]
        with pytest.raises(PasserbyError, match=r"^notify\[1\]: .*refused.*Check") as fault:
            await asyncio.to_thread(check, site(folder, notify=notify, **ONE_POOL), timeout_s=60)
        await until(lambda: received)
    output = capsys.readouterr().out
    assert (received, fault.value.status) == ([b""], 1)
    assert "connected" in output
    assert "hunter2" not in output + str(fault.value)


async def test_trying_a_broker_publishes_nothing_and_leaves_a_running_site_online(folder, broker):  # noqa: F811
    await broker.up()
    client = await broker.listen()
    async with events_of(folder, notify=broker.notify):
        await broker.shows(availability="online")
        broker.heard.clear()
        assert await probe_receivers([Receiver(**broker.notify[0])], 60) == [None]
        await tell(broker, client, "", "ON")
        topics = ["homeassistant/status", "passerby/door/pause/set", "passerby/door/pause"]
        assert [topic for topic, _ in broker.heard] == topics


async def test_a_refused_login_and_a_mute_port_are_found(broker):  # noqa: F811
    await broker.up("allow_anonymous false")
    (refused,) = await probe_receivers([Receiver(**broker.notify[0])], 60)
    assert "refused the username or password" in str(refused)
    async with await asyncio.start_server(lambda r, _: r.read(), "127.0.0.1", 0) as mute:
        address = f"https://127.0.0.1:{mute.sockets[0].getsockname()[1]}"
        assert "did not answer" in str(await probe_receivers([Receiver(webhook=address)], 0.1))


async def test_a_certificate_is_blamed_only_when_it_is_at_fault(tmp_path, monkeypatch):
    certificate, key = write_certificate(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    async with await asyncio.start_server(lambda *_: None, "127.0.0.1", 0, ssl=context) as server:
        receivers = [Receiver(webhook=f"https://localhost:{server.sockets[0].getsockname()[1]}")]
        assert "cannot be trusted" in str(await probe_receivers(receivers, 60))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert await probe_receivers(receivers, 60) == [None]
