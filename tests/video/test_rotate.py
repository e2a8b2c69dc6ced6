"""A camera's `rotate` makes the picture upright wherever it goes."""

import struct

import cv2
import numpy as np
import pytest

from passerby.config.cameras import Camera
from passerby.config.loading import load_topology
from passerby.errors import InputError
from passerby.media.clips import write_clip
from passerby.media.excerpts import excerpt
from passerby.video.decoder import Decoder
from passerby.video.feed import Feed
from passerby.video.probe import probe
from passerby.video.recording import Recording
from passerby.video.ring import PacketRing
from tests.video.clips import moving_square, write
from tests.video.servers import wait_for

IMAGES = moving_square(6)


def askew(degrees):
    """The images as a camera sends them that needs turning clockwise by that much."""
    return [np.ascontiguousarray(np.rot90(image, degrees // 90)) for image in IMAGES]


def first_picture(source, ring=None, **keys):
    recording = Recording(Camera(source=str(source), **keys), ring)
    first, *_ = (frame.picture for frame in recording)
    assert recording.size == (first.width, first.height)
    return first


def is_upright(picture, upright=IMAGES[0]):
    image = picture.bgr()
    return image.shape == upright.shape and cv2.absdiff(image, upright).mean() < 4


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_analysis_check_and_viewers_get_the_picture_upright(tmp_path, degrees):
    source, ring = str(write(tmp_path / "a.mp4", askew(degrees))), PacketRing()
    assert is_upright(first_picture(source, ring, rotate=degrees))

    (found,) = probe([(source, Camera(source=source, rotate=degrees))], 30)
    assert is_upright(found.picture)

    feed = Feed(ring)
    packet = wait_for(feed.take)[0]
    feed.close()
    assert packet.format.playable
    assert is_upright(Decoder().decode(packet)[0].picture)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "rawvideo")])
def test_a_clip_and_its_excerpts_are_upright(tmp_path, name, codec):
    ring, clip, part = PacketRing(), tmp_path / "clip.mp4", tmp_path / "part.mp4"
    first_picture(write(tmp_path / name, askew(90), codec=codec), ring, rotate=90)
    clip.write_bytes(write_clip(ring.between(0, 9)))
    for h264 in (False, True):
        part.write_bytes(excerpt(clip, None, h264))
        assert is_upright(first_picture(part))


@pytest.mark.parametrize(("stated", "degrees"), [(90, 90), (270, 90), (180, 270)])
def test_it_adds_to_the_rotation_that_a_file_states(tmp_path, stated, degrees):
    source = write(tmp_path / "a.mp4", askew(degrees - stated), rotation=stated)
    assert is_upright(first_picture(source, rotate=degrees))


@pytest.mark.parametrize("degrees", [90, 270])
@pytest.mark.parametrize("name", ["1.jpg", "."], ids=["alone", "in a folder"])
def test_it_adds_to_a_photographs_own_orientation(tmp_path, name, degrees):
    quarter_clockwise = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    marker = b"\xff\xe1" + struct.pack(">H", len(quarter_clockwise) + 2) + quarter_clockwise
    jpeg = cv2.imencode(".jpg", askew(degrees + 90)[0])[1].tobytes()
    (tmp_path / "1.jpg").write_bytes(jpeg[:2] + marker + jpeg[2:])
    assert is_upright(first_picture(tmp_path / name, rotate=degrees))


def test_a_simulated_scene_is_turned_too():
    source = "sim://plaza?seconds=0.1"
    assert is_upright(first_picture(source, rotate=90), np.rot90(first_picture(source).bgr(), -1))


@pytest.mark.parametrize("written", ["90", "${TURN}"])
def test_a_topology_gives_it_in_right_angles(tmp_path, monkeypatch, written):
    path = tmp_path / "topology.yaml"
    monkeypatch.setenv("TURN", "90")
    path.write_text(f"cameras:\n  door:\n    source: sim://empty\n    rotate: {written}")
    assert load_topology(path).cameras["door"].rotate == 90
    path.write_text("cameras: {door: {source: 'sim://empty', rotate: 45}}")
    with pytest.raises(InputError, match=r"door\.rotate: .*0, 90, 180 or 270"):
        load_topology(path)
