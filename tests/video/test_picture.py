import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.video.picture import StillPicture, VideoPicture

SMOOTH = cv2.resize(
    np.random.default_rng(0).integers(30, 225, (4, 6, 3), np.uint8),
    (144, 96),
    interpolation=cv2.INTER_LINEAR,
)


def frame_of(image, pixels="yuv420p", **conversion):
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
    return frame.reformat(format=pixels, **conversion)


@st.composite
def regions(draw):
    x, y = draw(st.integers(0, 143)), draw(st.integers(0, 95))
    return x, y, draw(st.integers(1, 144 - x)), draw(st.integers(1, 96 - y))


@given(
    region=regions(),
    size=st.none() | st.tuples(st.integers(1, 200), st.integers(1, 200)),
    rotation=st.sampled_from([0, 90, 180, 270]),
    pixels=st.sampled_from(["yuv420p", "yuvj422p", "yuv444p", "nv12", "yuv420p10le", "rgb24"]),
)
def test_any_region_matches_that_region_of_the_upright_picture(region, size, rotation, pixels):
    picture = VideoPicture(frame_of(np.rot90(SMOOTH, -rotation // 90), pixels), rotation)
    expected, cut = StillPicture(SMOOTH).bgr(region, size), picture.bgr(region, size)
    assert (picture.width, picture.height) == (144, 96)
    assert cut.shape == expected.shape == (*(size or region[2:])[::-1], 3)
    # Two pixels share their colour, so a very thin region may take its neighbour's.
    assert cv2.absdiff(cut, expected).mean() < (6 if min(region[2:]) > 4 else 12)


def test_a_region_of_a_picture_with_wide_pixels_is_where_a_player_shows_it():
    picture = VideoPicture(frame_of(cv2.resize(SMOOTH, (72, 96))), pixel_aspect=2)
    assert (picture.width, picture.height) == (144, 96)
    assert cv2.absdiff(picture.bgr((90, 10, 40, 60)), SMOOTH[10:70, 90:130]).mean() < 4


@pytest.mark.parametrize("colour_range", ["MPEG", "JPEG"])
@pytest.mark.parametrize("colours", ["ITU601", "ITU709"])
def test_colours_follow_the_frames_own_standard(colours, colour_range):
    image = np.full((16, 16, 3), (30, 220, 60), np.uint8)
    frame = frame_of(image, dst_colorspace=colours, dst_color_range=colour_range)
    assert cv2.absdiff(VideoPicture(frame).bgr(), image).max() <= 3


def test_grey_is_upright():
    grey = VideoPicture(frame_of(np.rot90(SMOOTH, -1), "yuvj420p"), 90).grey((36, 24))
    assert cv2.absdiff(grey, StillPicture(SMOOTH).grey((36, 24))).mean() < 2


def test_drawing_on_a_result_leaves_the_picture_alone():
    picture = StillPicture(SMOOTH.copy())
    picture.bgr()[:] = 0
    assert (picture.bgr() == SMOOTH).all()
