import asyncio
import json
import re
import socket
import time

import pytest
from aioice import stun

from dashboards.server.live import api, broadcast, playout
from dashboards.server.live.http_link import HEADER, KEYFRAME, TEXT
from dashboards.server.live.ice import without_candidates
from passerby.messages.packets import Format, Packet
from tests.dashboards.browser import OWN_ADDRESS
from tests.dashboards.small_site import TOKEN, bearer, until

CAMERAS = {
    "door": {"source": "sim://lobby", "detect_source": "sim://lobby"},
    "yard": {"source": "sim://plaza"},
}
GUEST_TOKEN = "for-every-camera-0123456789"
FORMAT = Format("h264", b"", 64, 48, playable=True)


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(api, "HEARTBEAT_S", 0.05)
    monkeypatch.setattr(broadcast, "LINGER_S", 0.05)


async def open_stream(site, client, wishes, token=TOKEN):
    body = {"cameras": list(CAMERAS), "wishes": wishes}
    return await client.post(f"{site.url}/api/live/http", json=body, headers=bearer(token))


async def read_part(stream):
    length, kind, *_ = HEADER.unpack(await stream.content.readexactly(HEADER.size))
    return kind, await stream.content.readexactly(length)


async def test_only_what_is_wished_for_is_watched(start_site, client):
    site = await start_site(CAMERAS, play=False)
    grid = await open_stream(site, client, {"door": {"stream": "sub"}, "yard": {"stream": "sub"}})
    assert site.watched == {"door": {"sub"}, "yard": {"main"}}

    session = json.loads((await read_part(grid))[1])["session"]
    wishes = {"wishes": {"door": {"stream": "main", "layers": True}}}
    await client.put(f"{site.url}/api/live/sessions/{session}", json=wishes, headers=bearer())
    await until(lambda: site.watched == {"door": {"main", "layers"}})

    grid.close()
    await until(lambda: site.watched == {})


async def test_viewers_are_limited_and_one_who_leaves_makes_room(start_site, client):
    site = await start_site(CAMERAS, viewer={"max_viewers": 1}, play=False)
    first = await open_stream(site, client, {"yard": {}})
    refused = await open_stream(site, client, {})
    assert refused.status == 503 and "max_viewers" in (await refused.json())["error"]
    first.close()
    await until(lambda: site.watched == {})
    assert (await open_stream(site, client, {})).status == 200


async def test_one_token_cannot_keep_the_others_from_watching(start_site, client):
    guest = "a-guests-token-0123456789"
    viewer = {"max_viewers": 2, "tokens": {"guest": {"token": guest}}}
    site = await start_site(CAMERAS, viewer=viewer, play=False)
    streams = [await open_stream(site, client, {}, each) for each in (guest, guest, TOKEN, guest)]
    assert [stream.status for stream in streams] == [200, 200, 200, 503]


async def test_removing_a_token_ends_its_stream(start_site, client):
    site = await start_site(CAMERAS, viewer={"tokens": {"g": {"token": GUEST_TOKEN}}}, play=False)
    stream = await open_stream(site, client, {"yard": {}}, GUEST_TOKEN)
    assert site.watched
    site.edit(viewer={})
    await asyncio.wait_for(stream.read(), 60)
    await until(lambda: site.watched == {})


async def test_a_paused_camera_sends_no_video(start_site, client):
    site = await start_site(CAMERAS, play=False)
    stream = await open_stream(site, client, {"yard": {}})
    for pts_s, paused in enumerate((True, False)):
        await site.events.switch("yard", paused=paused)
        packet = Packet(f"{paused=}".encode(), pts_s, pts_s, time.time(), True, FORMAT)
        site.viewer.show_packets("yard", "main", [packet])
    while (part := await read_part(stream))[0] == TEXT:
        pass
    assert part == (KEYFRAME, b"paused=False")


async def test_a_viewer_who_stops_reading_holds_nobody_up_and_resumes_at_a_keyframe(
    start_site, client, monkeypatch
):
    monkeypatch.setattr(playout, "MAX_LATE_S", 0.5)
    site = await start_site(CAMERAS, latency_s=0.1, play=False)
    slow, quick = [await open_stream(site, client, {"yard": {}}) for _ in range(2)]

    async def send():
        for n in range(10_000):
            data = n.to_bytes(4) + bytes(100_000)
            packet = Packet(data, n / 50, n / 50, time.time(), n % 10 == 0, FORMAT)
            site.viewer.show_packets("yard", "main", [packet])
            await asyncio.sleep(1 / 50)

    async def frames_up_to(stream, last):
        frames = []
        while not frames or frames[-1][0] < last:
            kind, data = await read_part(stream)
            frames += [] if kind == TEXT else [(int.from_bytes(data[:4]), kind)]
        return frames

    camera = asyncio.create_task(send())
    all_frames = await frames_up_to(quick, 120)
    some_frames = await frames_up_to(slow, 120)
    camera.cancel()
    assert len(some_frames) < len(all_frames)
    numbers = {number for number, _ in some_frames}
    assert all(kind == KEYFRAME or number - 1 in numbers for number, kind in some_frames)


def offer(*candidates, bundle="a=group:BUNDLE 0 1"):
    """As a browser makes it for one camera."""
    transport = [
        "c=IN IP4 0.0.0.0",
        *candidates,
        "a=ice-ufrag:abcd",
        "a=ice-pwd:0123456789012345678901",
        "a=fingerprint:sha-256 " + ":".join(["AB"] * 32),
        "a=setup:actpass",
    ]
    lines = [
        *("v=0", "o=- 1 2 IN IP4 127.0.0.1", "s=-", "t=0 0", bundle),
        *("m=video 9 UDP/TLS/RTP/SAVPF 102", *transport, "a=mid:0", "a=recvonly", "a=rtcp-mux"),
        "a=rtpmap:102 H264/90000",
        "a=fmtp:102 packetization-mode=1;profile-level-id=42e01f",
        *("m=application 9 UDP/DTLS/SCTP webrtc-datachannel", *transport, "a=mid:1"),
        "a=sctp-port:5000",
    ]
    return "\r\n".join(filter(None, lines)) + "\r\n"


async def post_offer(site, client, sdp):
    body = {"cameras": ["yard"], "offer": sdp}
    return await client.post(f"{site.url}/api/live/webrtc", json=body, headers=bearer())


async def candidates(site, client, **options):
    answer = (await (await post_offer(site, client, offer(**options))).json())["answer"]
    found = re.findall(r"a=candidate:\S+ 1 udp \d+ (\S+) (\d+) typ (\w+)", answer)
    return {(host, int(port), kind) for host, port, kind in found}


async def test_on_loopback_only_loopback_is_offered_within_the_port_range(start_site, client):
    site = await start_site(CAMERAS, viewer={"udp_ports": [23400, 23401]}, play=False)
    assert await candidates(site, client) == {("127.0.0.1", 23400, "host")}
    assert await candidates(site, client, bundle="") == {("127.0.0.1", 23401, "host")}
    assert await candidates(site, client) == set()  # and so the page falls back to HTTP


async def test_an_offers_candidates_are_not_contacted(start_site, client):
    site = await start_site(CAMERAS, play=False)
    with socket.socket(type=socket.SOCK_DGRAM) as named:
        named.bind(("127.0.0.1", 0))
        named.setblocking(False)
        candidate = f"a=candidate:1 1 udp 1 127.0.0.1 {named.getsockname()[1]} typ host"
        assert (await post_offer(site, client, offer(candidate))).status == 200
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.get_running_loop().sock_recv(named, 1500), 0.3)


def test_mdns_names_are_never_kept_and_public_candidates_only_on_request():
    mdns = "a=candidate:1 1 udp 1 0a1b.local 9 typ host"
    public = "a=candidate:2 1 udp 1 192.0.2.7 9 typ srflx raddr 0.0.0.0 rport 0"
    sdp = offer(mdns, public, "a=end-of-candidates")
    assert without_candidates(sdp, keep_public=False) == offer()
    assert without_candidates(sdp, keep_public=True) == offer(public)


@pytest.mark.parametrize("sdp", ["", "v=0\r\nm=video", offer().replace("H264", "X")])
async def test_an_unusable_offer_is_refused_and_takes_no_place(start_site, client, sdp):
    site = await start_site(CAMERAS, viewer={"max_viewers": 1}, play=False)
    reply = await post_offer(site, client, sdp)
    assert reply.status == 400 and (await reply.json())["error"].startswith("offer:")
    assert (await post_offer(site, client, offer())).status == 200


class StunServer(asyncio.DatagramProtocol):
    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, address):
        transaction = stun.parse_message(data).transaction_id
        reply = stun.Message(stun.Method.BINDING, stun.Class.RESPONSE, transaction)
        reply.attributes["XOR-MAPPED-ADDRESS"] = "198.51.100.7", 4000
        self.transport.sendto(bytes(reply), address)


async def test_an_open_site_offers_its_addresses_and_what_its_stun_server_sees(
    network, start_site, client
):
    if not network:
        pytest.skip("listening beyond loopback needs a network namespace: root, and iproute2")
    loop = asyncio.get_running_loop()
    server, _ = await loop.create_datagram_endpoint(StunServer, (OWN_ADDRESS, 3478))
    viewer = {
        "host": "0.0.0.0",
        "udp_ports": [23400, 23409],
        "public_address": "203.0.113.5",
        "ice_servers": [{"url": f"stun:{OWN_ADDRESS}:3478"}],
    }
    site = await start_site(CAMERAS, viewer=viewer, play=False)
    hosts = {(host, 23400, "host") for host in ("127.0.0.1", OWN_ADDRESS, "203.0.113.5")}
    assert await candidates(site, client) == {*hosts, ("198.51.100.7", 4000, "srflx")}
    server.close()
