"""Which certificate a camera must show before it is sent a password."""

import re

import certifi
import cv2
import pytest

from passerby.config.cameras import Camera
from passerby.video import tls
from passerby.video.faults import SourceError
from passerby.video.recording import Recording
from passerby.video.sources import open_source
from tests.video.clips import moving_square, write_playlist
from tests.video.servers import USER, write_certificate
from tests.video.web_camera import WebCamera

IMAGES = moving_square(20)
FILES = {"/": cv2.imencode(".jpg", IMAGES[0])[1].tobytes()}
LOGIN = {"username": USER, "password": "secret"}
either_scheme = pytest.mark.parametrize("scheme", ["https", "rtsps"])


@pytest.fixture(autouse=True)
def _nothing_remembered(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """As cameras have them: out of date, and for no address."""
    return write_certificate(tmp_path_factory.mktemp("own"), "IP Camera", days_left=-1)


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("other"))


def opened(server, scheme, **keys):
    """Returns whether the server was sent a password, and the fault if there was one."""
    source, fault = server.url.replace("https", scheme), ""
    server.requests.clear()
    try:
        open_source(source, Camera(source=source, **LOGIN, **keys), 10).close()
    except SourceError as error:
        fault = str(error)
    assert any(login for _, login in server.requests) or not server.requests
    return bool(server.requests), fault


@either_scheme
def test_a_changed_certificate_gets_no_password_until_it_is_accepted(scheme, own, other):
    with WebCamera(FILES, "secret", certificates=[own]) as server:
        assert opened(server, scheme)[0]
        server.certificates = [other]
        sent, fault = opened(server, scheme)
        assert not sent
        assert "has changed since it was first seen" in fault
        assert opened(server, scheme, verify_tls=False)[0]

        (fingerprint,) = re.findall(r"`fingerprint: (\w+)`", fault)
        assert opened(server, scheme, fingerprint=fingerprint)[0]
        assert opened(server, scheme)[0]
        server.certificates = [own]
        assert not opened(server, scheme)[0]
        assert not opened(server, scheme, fingerprint=fingerprint)[0]


@either_scheme
def test_the_connection_that_carries_the_password_is_the_one_that_is_checked(scheme, own, other):
    with WebCamera(FILES, "secret", certificates=[own, other]) as server:
        sent, fault = opened(server, scheme)
    assert not sent
    assert "could not be trusted" in fault


@either_scheme
def test_ca_file_may_be_the_cameras_own_certificate_whatever_it_names(scheme, own, other):
    with WebCamera(FILES, "secret", certificates=[own]) as server:
        assert opened(server, scheme, ca_file=own[0])[0]
        for keys in ({"ca_file": other[0]}, {"verify_tls": True}, {"ca_file": own[1]}):
            sent, fault = opened(server, scheme, **keys)
            assert not sent
            assert "`ca_file`" in fault


@either_scheme
def test_ca_file_may_be_an_authority_which_signs_for_a_name(scheme, tmp_path):
    authority = write_certificate(tmp_path, "Our authority")
    for name, is_trusted in (("localhost", True), ("another", False)):
        (tmp_path / name).mkdir()
        signed = write_certificate(tmp_path / name, name, signer=authority)
        with WebCamera(FILES, "secret", certificates=[signed], host="localhost") as server:
            assert opened(server, scheme, ca_file=authority[0])[0] == is_trusted


def test_a_playlists_segments_are_checked_too(own, other, tmp_path, capfd):
    files = write_playlist(tmp_path, IMAGES)
    with WebCamera(files, certificates=[other]) as stranger:
        listed = files["/list.m3u8"].replace(b"list1.ts", f"{stranger.url}/list1.ts".encode())
        with WebCamera(files | {"/mixed.m3u8": listed}, certificates=[own]) as server:
            camera = Camera(source=f"{server.url}/list.m3u8", ca_file=own[0], detect_fps=10)
            assert len(list(Recording(camera))) == 20
            with pytest.raises(SourceError, match="could not be trusted"):
                list(Recording(Camera(source=f"{server.url}/mixed.m3u8", ca_file=own[0])))
    assert not stranger.requests
    assert not capfd.readouterr().err


@either_scheme
def test_a_certificate_that_cannot_be_remembered_is_not_trusted(scheme, own, tmp_path):
    (tmp_path / "state").touch()
    with WebCamera(FILES, "secret", certificates=[own]) as server:
        sent, fault = opened(server, scheme)
    assert not sent
    assert "cannot be remembered" in fault


@pytest.mark.parametrize(
    ("host", "is_public"),
    [
        *((host, False) for host in ("10.0.0.7", "u:p@10.1.1.9:322", "[fd00::1]", "nvr", "A.Lan.")),
        *((host, True) for host in ("camera.example", "lan@x.local.example", "[64:ff9b::1]")),
    ],
)
def test_outside_a_private_network_a_public_authority_is_needed(host, is_public, monkeypatch):
    """Nothing is opened."""
    monkeypatch.setattr(tls, "_shown_by", lambda *_: "seen")
    source = f"rtsps://{host}/main"

    def trust(**keys):
        return tls.trust_for(source, Camera(source=source, **keys), lambda *_: "seen", 1)

    assert trust() == (tls.Trust(authorities=certifi.where()) if is_public else tls.Trust("seen"))
    assert trust(verify_tls=False) == tls.Trust()


def test_a_fingerprint_may_be_written_as_browsers_show_it():
    assert Camera(source="sim://empty", fingerprint="AB:" * 31 + "AB").fingerprint == ("ab" * 32,)
    with pytest.raises(ValueError, match="64 hex digits"):
        Camera(source="sim://empty", fingerprint="ab" * 20)
