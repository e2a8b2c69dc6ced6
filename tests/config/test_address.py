from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.config import address


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://me:hunter2@127.0.0.1:554/a?key=b", "rtsp://127.0.0.1:554"),
        ("rtsps://[::1]:7441/hunter2?enableSrtp", "rtsps://[::1]:7441"),
        ("http://localhost?password=hunter2", "http://localhost"),
        ("rtsp://me:hun@ter2@localhost/", "rtsp://localhost"),
        ("rtsp://me:123/hunter2@localhost/", "rtsp://…"),
        ("/videos/a.mp4", "/videos/a.mp4"),
        ("sim://plaza", "sim://plaza"),
    ],
)
def test_only_scheme_host_and_port_are_shown(source, shown):
    assert address.shown(source) == shown


@given(st.text("@:/?#%$&[]x1", max_size=6), st.text("@:/?#%$&[]x1", max_size=6))
def test_no_password_typed_into_an_address_is_shown(before, after):
    source = f"rtsp://me:{before}hunter2{after}@localhost/stream"
    assert "hunter2" not in address.redact(f"could not open '{source}'.")
    try:
        address.normalise(source, Path())
    except ValueError as refusal:
        assert "hunter2" not in str(refusal)


@pytest.mark.parametrize(
    ("typed", "source"),
    [
        (" RTSP://localhost/Main ", "rtsp://localhost/Main"),
        ("0", "webcam://0"),
        ("/dev/video2", "/dev/video2"),
        ("clips/a.mp4", "/site/clips/a.mp4"),
        ("file:///a.mp4", "/a.mp4"),
    ],
)
def test_sources_are_read_as_typed(typed, source):
    assert address.normalise(typed, Path("/site")) == source


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("rstp://localhost/a", "not a kind of source"),
        ("rtsp:/me:hunter2@localhost/a", "looks like an address"),
        ("me:hunter2@localhost/a", "looks like an address"),
        ("rtsp://me:hun#ter2@localhost/a", "`password:`"),
        ("rtsp:///a", "host name"),
        ("rtsp://localhost:99999/a", "port"),
        ("sim://plaza?secs=3", "seconds=10"),
    ],
)
def test_a_mistyped_address_is_refused_with_the_cause(typed, cause):
    with pytest.raises(ValueError, match=cause):
        address.normalise(typed, Path("/site"))


def test_a_password_beside_the_source_joins_the_user_in_it():
    assert address.with_login("rtsp://me@localhost/a", None, "a/b") == "rtsp://me:a%2Fb@localhost/a"
