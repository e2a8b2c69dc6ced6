import numpy as np

from passerby.attention.foreground import Foreground
from passerby.video.picture import StillPicture

GROUND = np.random.default_rng(0).integers(0, 20, (120, 160, 1), np.uint8) + np.uint8(
    [90, 150, 170]
)
PERSON, SHADOW = np.s_[20:80, 40:60], np.s_[80:100, 40:120]


def watch(foreground, image, start_s, seconds, fps=5):
    times = start_s + np.arange(seconds * fps) / fps
    return [foreground.update(StillPicture(image), pts_s) for pts_s in times][-1]


def visited():
    image = GROUND.copy()
    image[PERSON] = (160, 40, 40)
    image[SHADOW] = GROUND[SHADOW] * 0.7
    return image


def test_a_person_is_foreground_and_their_shadow_is_not():
    foreground = Foreground()
    assert not watch(foreground, GROUND, 0, 3).any()
    mask = watch(foreground, visited(), 3, 1)
    assert set(np.unique(mask)) == {0, 255}
    assert mask[PERSON].mean() > 250
    assert np.count_nonzero(mask) <= mask[PERSON].size


def test_what_stays_becomes_background_after_the_same_time_at_any_rate():
    for fps in (1, 10):
        foreground = Foreground()
        watch(foreground, GROUND, 0, 30, 1)
        assert watch(foreground, visited(), 30, 8, fps).any()
        assert not watch(foreground, visited(), 38, 10, fps).any()


def test_a_new_size_starts_again_and_a_large_picture_is_reduced():
    foreground = Foreground()
    watch(foreground, GROUND, 0, 1)
    mask = foreground.update(StillPicture(np.full((720, 1280, 3), 9, np.uint8)), 1)
    assert mask.shape == (216, 384)
    assert not mask.any()
