import cv2
import numpy as np
import pytest

from passerby.config.cameras import Camera
from passerby.simulation import scenery
from passerby.video.picture_watch import PictureWatch
from passerby.video.recording import Recording
from tests.video.clips import GOP, write

FPS = 5
ROOM = cv2.resize(scenery.lobby(), (320, 180), interpolation=cv2.INTER_AREA)


def filmed(image, noise, seconds=10):
    random = np.random.default_rng(0)
    grain = (random.normal(0, noise, (*image.shape[:2], 1)) for _ in range(seconds * FPS))
    return [np.clip(image + specks, 0, 255).round().astype(np.uint8) for specks in grain]


def covered(level):
    image = np.full_like(ROOM, level)
    cv2.putText(image, "2027-01-02 09:15", (4, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255,) * 3)
    return image


def trouble_after(images, folder, can_freeze=True):
    """At a rate so low that the encoder skips all but the keyframes of a still scene."""
    watch = PictureWatch(can_freeze)
    path = write(folder / "a.mp4", images, FPS, options={"qmin": "32", "qmax": "32"})
    for frame in Recording(Camera(source=str(path))):
        watch.see(frame)
        if frame.index % GOP == 0:
            watch.see_keyframe(frame)
    return watch.trouble


@pytest.mark.parametrize("brightness", [1, 0.15])
def test_a_quiet_room_is_no_trouble_even_when_dim(tmp_path, brightness):
    assert trouble_after(filmed(ROOM * brightness, noise=1), tmp_path) is None


def test_a_picture_that_repeats_is_frozen_unless_it_is_a_file(tmp_path):
    images = filmed(ROOM, noise=1, seconds=2) + [ROOM] * 12 * FPS
    assert trouble_after(images, tmp_path).state == "frozen"
    assert trouble_after(images, tmp_path, can_freeze=False) is None


@pytest.mark.parametrize(
    ("level", "noise", "word"), [(8, 3, "black"), (8, 0, "black"), (200, 3, "blank")]
)
def test_a_covered_lens_is_obscured_despite_the_cameras_caption(tmp_path, level, noise, word):
    trouble = trouble_after(filmed(covered(level), noise), tmp_path)
    assert trouble.state == "obscured"
    assert word in trouble.reason


def test_a_moment_of_darkness_is_no_trouble_and_trouble_clears(tmp_path):
    room, dark = filmed(ROOM, noise=1, seconds=2), filmed(covered(8), noise=3, seconds=3)
    assert trouble_after(room + dark, tmp_path) is None
    assert trouble_after(dark * 3 + room, tmp_path) is None
