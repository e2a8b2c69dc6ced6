import asyncio
import datetime
import socket
import ssl
from ipaddress import ip_address
from urllib.parse import quote

import cv2
import numpy as np
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import ValidationError

from dashboards.server import snapshots
from passerby.config.viewer import ViewerSettings
from passerby.errors import InputError
from tests.dashboards.numbered import SIZE, write_clip
from tests.dashboards.small_site import TOKEN, bearer

CAMERAS = {"door": {"source": "sim://lobby"}}


async def test_the_fixed_paths_answer(start_site, client):
    site = await start_site(CAMERAS, play=False)
    assert (await client.get(f"{site.url}/healthz")).status == 200
    assert (await client.get(f"{site.url}/login")).status == 200
    status = await (await client.get(f"{site.url}/api/status", headers=bearer())).json()
    assert status["cameras"]["door"].keys() >= {"state", "reason", "fps", "latency_s", "shed"}
    assert status["cameras"]["door"]["people"] is None
    assert status["pools"]["builtin"].keys() >= {"replicas", "queue", "provider"}
    assert (
        await (await client.get(f"{site.url}/metrics", headers=bearer())).read() == site.metrics()
    )
    assert site.watched == {}


async def test_the_page_is_not_told_a_source_or_password(start_site, client):
    camera = {"source": "rtsp://127.0.0.1:1/secret", "username": "secret", "password": "secret"}
    site = await start_site({"door": camera, "demo": CAMERAS["door"]}, play=False)
    reply = await client.get(f"{site.url}/api/site", headers=bearer())
    assert "secret" not in await reply.text()
    assert [camera["simulated"] for camera in (await reply.json())["cameras"]] == [False, True]


@pytest.mark.parametrize("prefix", ["/site/cams", "site/cams/"])
async def test_a_prefix_moves_everything(start_site, client, prefix):
    site = await start_site(CAMERAS, viewer={"prefix": prefix}, play=False)
    root = site.url.removesuffix("/site/cams")
    assert root != site.url
    assert (await client.get(f"{root}/healthz")).status == 200
    assert (await client.get(f"{root}/api/status", headers=bearer())).status == 404
    assert (await client.get(f"{site.url}/api/status")).status == 401
    assert (await client.get(f"{site.url}/api/status", headers=bearer())).status == 200
    reply = await client.get(f"{site.url}?token={TOKEN}")
    assert str(reply.url) == f"{site.url}/"
    assert reply.history[-1].cookies
    assert "under /site/cams/" in await (await client.get(root)).text()


def write_certificate(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "cert.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(private)
    return {"certificate": folder / "cert.pem", "key": folder / "key.pem"}


async def test_tls_serves_https_with_a_secure_cookie(start_site, client, tmp_path):
    tls = write_certificate(tmp_path)
    site = await start_site(CAMERAS, viewer={"tls": tls}, play=False)
    trust = ssl.create_default_context(cafile=tls["certificate"])
    reply = await client.get(site.link, ssl=trust, allow_redirects=False)
    assert site.url.startswith("https://")
    assert [cookie["secure"] for cookie in reply.cookies.values()] == [True]


async def test_a_renewed_certificate_is_served_and_a_broken_one_is_reported(
    start_site, client, tmp_path
):
    tls = write_certificate(tmp_path)
    site = await start_site(CAMERAS, viewer={"tls": tls}, play=False)
    write_certificate(tmp_path)
    for broken in (False, True):
        trust = ssl.create_default_context(cafile=tls["certificate"])
        if broken:
            tls["key"].write_text("")
        assert (await client.get(f"{site.url}/healthz", ssl=trust)).status == 200
        assert ("cannot use" in str(site.viewer.problem)) == broken


async def test_what_stops_the_server_from_starting_is_named(start_site, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"viewer.port: port {port} is in use"):
            await start_site(CAMERAS, viewer={"port": port})
    with pytest.raises(InputError, match=r"viewer\.host: 192\.0\.2\.99 is not an address"):
        await start_site(CAMERAS, viewer={"host": "192.0.2.99"})
    tls = write_certificate(tmp_path)
    with pytest.raises(InputError, match=r"viewer\.tls: cannot use"):
        await start_site(CAMERAS, viewer={"tls": tls | {"key": tls["certificate"]}})


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"udp_ports": [9, 1]}, "lower port comes first"),
        ({"ice_servers": [{"url": "stun:192.0.2.1:3478"}]}, "host is loopback"),
        ({"tokens": {"a": {"token": "short"}}}, "at least 16"),
        ({"tokens": {name: {"token": TOKEN} for name in "ab"}}, "same token"),
        ({"prefix": "/a b"}, "a path such as"),
        ({"prefix": "/" + "a" * 5000 + "?"}, "a path such as"),
        ({"origins": ["example.org"]}, "scheme and host"),
        ({"host": "::", "ice_servers": [{"url": "example.org"}]}, "stun:"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, words):
    with pytest.raises(ValidationError, match=words) as refusal:
        ViewerSettings.model_validate(settings)
    assert TOKEN not in str(refusal.value)


async def test_a_snapshot_is_the_live_picture_and_never_a_dead_cameras(
    start_site, client, tmp_path, monkeypatch
):
    name = "gate {1}/ñ?"
    site = await start_site(
        {name: {"source": str(write_clip(tmp_path / "a.mp4", 2)), "loop": True}}
    )
    url = f"{site.url}/api/cameras/{quote(name, safe='')}/snapshot.jpg"
    monkeypatch.setattr(snapshots, "WAIT_S", 60)
    jpeg = await (await client.get(url, headers=bearer())).read()
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1::-1] == SIZE

    await site.stop_camera(name)
    await asyncio.sleep(1.5)  # what had arrived is played out
    monkeypatch.setattr(snapshots, "WAIT_S", 0.1)
    assert (await client.get(url, headers=bearer())).status == 503
    unknown = await client.get(f"{site.url}/api/cameras/x/snapshot.jpg", headers=bearer())
    assert unknown.status == 404
