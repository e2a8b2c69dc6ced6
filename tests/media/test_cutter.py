import cv2
import numpy as np
import pytest

from passerby.config.cameras import Camera
from passerby.media.cutter import Cutter
from passerby.media.excerpts import excerpt
from passerby.messages.events import Cut
from passerby.video.recording import Recording
from passerby.video.ring import PacketRing
from tests.video.clips import moving_square, write, write_variant

FPS = 10


def frames_of(path, ring=None):
    return Recording(Camera(source=str(path), detect_fps=FPS), ring)


def cut_from(path, cuts, ring=None):
    """Plays a file to a cutter, giving it `cuts[n]` with frame n."""
    ring = ring or PacketRing()
    cutter, media = Cutter(ring), []
    for number, frame in enumerate(frames_of(path, ring)):
        media += cutter.cut(cuts.get(number, ()), [frame], 0)
    return media + cutter.close()


def save(media, folder):
    path = folder / "cut.mp4"
    path.write_bytes(media.data)
    return path


def square_at(image):
    return int(np.argmax(image[image.shape[0] // 2, :, 0] > 200))


@pytest.mark.parametrize(
    "variant",
    [
        *("clean", "b-frames", "h265", "mjpeg", "mpeg4", "vp8", "uncompressed", "rotated-90"),
        *("non-square-pixels", "10-bit", "clock-jump", "clock-restart"),
    ],
)
def test_a_clip_holds_the_cameras_own_pictures_from_a_keyframe(tmp_path, variant):
    source = write_variant(variant, tmp_path, moving_square(50), FPS)
    (clip,) = cut_from(source, {25: [Cut("e", "clip", 1.25, 3.0)]})
    original = [frame.picture.bgr() for frame in frames_of(source)]
    found = [frame.picture.bgr() for frame in frames_of(save(clip, tmp_path))]
    first = next(n for n, image in enumerate(original) if np.array_equal(image, found[0]))
    assert 8 <= first <= 12
    assert 30 <= first + len(found) <= 36
    assert all(np.array_equal(found[n - first], original[n]) for n in range(first, 30))


def test_a_clip_longer_than_the_ring_is_whole_and_ends_where_a_later_cut_says(tmp_path):
    source = write(tmp_path / "long.mp4", moving_square(300), FPS)
    cuts = {
        10: [Cut("e", "clip", 0, 60)],
        220: [Cut("e", "clip", 0, 20)],
        290: [Cut("e", "clip", 0, 28)],
    }
    (clip,) = cut_from(source, cuts, PacketRing(max_s=8))
    assert len(list(frames_of(save(clip, tmp_path)))) == 201


@pytest.mark.parametrize("variant", ["clean", "b-frames"])
def test_a_crowd_shares_its_video_and_each_event_still_has_its_own_part(tmp_path, variant):
    source = write_variant(variant, tmp_path, moving_square(140), FPS)
    cuts = {10 * n + 5: [Cut(f"e{n}", "clip", n + 0.25, n + 4.05)] for n in range(1, 6)}
    shared, alone = cut_from(source, cuts | {105: [Cut("later", "clip", 8.5, 13)]})
    assert (sorted(shared.spans), alone.event, alone.spans) == (
        [f"e{n}" for n in range(1, 6)],
        "later",
        None,
    )
    for n in range(1, 6):
        (tmp_path / "own.mp4").write_bytes(
            excerpt(save(shared, tmp_path), shared.spans[f"e{n}"], False)
        )
        seen = [square_at(frame.picture.bgr()) for frame in frames_of(tmp_path / "own.mp4")]
        assert seen[:41] == list(range(10 * n, 10 * n + 41))
        assert len(seen) <= 44


def test_a_clip_that_a_browser_cannot_play_can_be_converted(tmp_path):
    source = write_variant("h265", tmp_path, moving_square(20), FPS)
    (clip,) = cut_from(source, {0: [Cut("e", "clip", 0, 9)]})
    (tmp_path / "converted.mp4").write_bytes(excerpt(save(clip, tmp_path), None, h264=True))
    converted = frames_of(tmp_path / "converted.mp4")
    assert [square_at(frame.picture.bgr()) for frame in converted] == list(range(20))
    assert converted.decoder.startswith("h264")


def test_when_the_camera_falls_silent_its_last_seconds_are_cut(tmp_path):
    cutter = Cutter(ring := PacketRing())
    frames = list(frames_of(write(tmp_path / "a.mp4", moving_square(20), FPS), ring))
    assert not cutter.cut([Cut("visit", "clip", 0, 60)], frames, 0)
    media = cutter.cut([Cut("fault", "snapshot", None), Cut("fault", "clip", None)], [], 10)
    found = {(event, m.kind) for m in media for event in m.spans or [m.event]}
    assert found == {("fault", "snapshot"), ("visit", "clip"), ("fault", "clip")}


@pytest.mark.parametrize("asked_at", [20, 45])
def test_a_snapshot_is_of_its_own_frame_even_if_that_has_passed(tmp_path, asked_at):
    source = write(tmp_path / "a.mp4", moving_square(50), FPS)
    (snapshot,) = cut_from(source, {asked_at: [Cut("e", "snapshot", 2.0)]})
    assert square_at(cv2.imdecode(np.frombuffer(snapshot.data, np.uint8), cv2.IMREAD_COLOR)) == 20


@pytest.mark.parametrize(("left", "top"), [(0, 0), (600, 300), (1240, 620)])
def test_a_snapshot_is_a_close_view_with_all_of_its_person(tmp_path, left, top):
    image = np.zeros((720, 1280, 3), np.uint8)
    image[top : top + 100, left : left + 40] = 255
    box = (left / 1280, top / 720, 40 / 1280, 100 / 720)
    source = write(tmp_path / "a.mp4", [image], FPS)
    (snapshot,) = cut_from(source, {0: [Cut("e", "snapshot", 0.0, box=box)]})
    found = cv2.imdecode(np.frombuffer(snapshot.data, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert found.shape == (180, 240)
    assert (found > 200).sum() == pytest.approx(4000, rel=0.04)
