import os
import pickle
import struct
import zlib
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest

from passerby.config.cameras import Camera
from passerby.config.detectors import Detector
from passerby.detections import Detections
from passerby.errors import InputError
from passerby.evaluation.accuracy import evaluate
from passerby.evaluation.mot import read_mot
from passerby.experts.loading import load_expert
from passerby.messages.packets import Format
from passerby.video import decoder, opening
from passerby.video.decoder import Decoder
from passerby.video.recording import Recording
from passerby.video.ring import PacketRing
from passerby.video.sampler import Selector
from passerby.video.simulated import truth
from tests.video.clips import GOP, VARIANTS, moving_square, write, write_variant

FPS = 10
SIZE = (480, 270)
SCENE = "sim://plaza?seconds=3"
AWKWARD = sorted(VARIANTS.keys() - {"clean"})


def recording(path, ring=None, **keys):
    return Recording(Camera(source=str(path), **keys), ring)


@pytest.fixture(scope="module")
def scene():
    return list(recording(SCENE, detect_fps=FPS))


@pytest.fixture(scope="module")
def images(scene):
    return [frame.picture.bgr(size=SIZE) for frame in scene]


@pytest.fixture(scope="module")
def variants(images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("variants")
    return {name: write_variant(name, folder, images, FPS) for name in VARIANTS}


@pytest.fixture(scope="module")
def f1_of(scene, variants, tmp_path_factory):
    labels = tmp_path_factory.mktemp("truth") / "gt.txt"
    labels.write_text(
        "".join(
            f"{number},{person},{x},{y},{width},{height},1\n"
            for number, frame in enumerate(scene, 1)
            for person, (x, y, width, height) in enumerate(truth(SCENE, frame.index), 1)
        )
    )
    expert = load_expert(Detector(model="builtin"))

    def score(name):
        found = {}
        for frame in recording(variants[name], fps=FPS, detect_fps=2.5):
            people = expert.detect(frame.picture.bgr(size=SIZE))
            found[frame.index] = Detections(people.boxes * 768 / SIZE[0], people.scores)
        return evaluate(found, read_mot(labels)).f1

    return score


@pytest.mark.parametrize("name", [name for name in VARIANTS if VARIANTS[name].intact])
def test_each_variant_gives_the_same_frames_as_a_player_shows(name, variants, images):
    clip = recording(variants[name], fps=FPS if name == "images" else None)
    frames = list(clip)

    assert [frame.index for frame in frames] == list(range(0, 30, 2))
    assert [frame.pts_s for frame in frames] == pytest.approx(np.arange(15) / 5)
    assert clip.warning is None
    for frame in frames[::3]:
        assert frame.picture.width / frame.picture.height == pytest.approx(16 / 9, abs=0.02)
        shown, near = frame.picture.bgr(size=SIZE), range(max(frame.index - 1, 0), frame.index + 2)
        originals = {index: images[index] for index in near}
        if not VARIANTS[name].colour:
            shown = cv2.cvtColor(shown, cv2.COLOR_BGR2GRAY)
            originals = {
                i: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for i, image in originals.items()
            }
        errors = {index: cv2.norm(shown, image) for index, image in originals.items()}
        assert min(errors, key=errors.get) == frame.index
        assert cv2.absdiff(shown, originals[frame.index]).mean() < 5


def test_awkward_variants_show_the_same_people(f1_of):
    clean = f1_of("clean")
    assert clean > 0.9
    worse = {name: f1_of(name) for name in AWKWARD if VARIANTS[name].intact}
    assert {name: f1 for name, f1 in worse.items() if abs(f1 - clean) > 0.05} == {}


@pytest.mark.parametrize("name", ["clean", "b-frames", "h265", "mpeg4", "intra-refresh", "mjpeg"])
@pytest.mark.parametrize("detect_fps", [1, 3, 7])
def test_the_decoding_that_is_left_out_changes_no_selected_frame(name, detect_fps, variants):
    selector = Selector(detect_fps)
    every = recording(variants[name], detect_fps=FPS)
    expected = [frame for frame in every if selector.selects(frame.pts_s)]
    for frame, whole in zip(
        recording(variants[name], detect_fps=detect_fps), expected, strict=True
    ):
        assert (frame.index, frame.pts_s) == (whole.index, whole.pts_s)
        assert (frame.picture.grey(SIZE) == whole.picture.grey(SIZE)).all()


@pytest.mark.parametrize("name", sorted(VARIANTS.keys() - {"intra-refresh"}))
def test_the_ring_decodes_from_any_keyframe_on_its_own(name, variants):
    ring = PacketRing()
    list(recording(variants[name], ring, fps=FPS))
    everything, _ = ring.since(0)
    assert all(a.dts_s < b.dts_s <= b.pts_s for a, b in pairwise(everything))

    latest, _ = ring.since(None)
    decoder = Decoder()
    frames = [frame for packet in latest for frame in decoder.decode(packet)] + decoder.flush()
    assert decoder.damaged == 0
    assert len(frames) >= max(1, len(latest) - 2)  # an open GOP's first B-frames need the last
    assert (frames[-1].picture.width, frames[-1].picture.height) == latest[-1].format.size


def test_only_what_a_browser_can_show_untouched_is_playable(variants):
    playable = set()
    for name in ("clean", "raw-h264", "h265", "mjpeg", "b-frames", "10-bit", "rotated-180"):
        ring = PacketRing()
        list(recording(variants[name], ring))
        playable |= {name} if ring.since(None)[0][0].format.playable else set()
    assert playable == {"clean", "raw-h264"}


def test_a_stream_with_intra_refresh_can_be_joined_on_the_way(tmp_path):
    def join_late(number, packet):
        return packet if number > 4 else None

    images = moving_square(50)
    path = write(tmp_path / "a.ts", images, options={"intra-refresh": "1"}, alter=join_late)
    frames = list(recording(path))
    assert len(frames) >= 10
    for frame in frames:
        assert cv2.absdiff(frame.picture.bgr(), images[frame.index + GOP]).mean() < 2


def test_a_video_has_exactly_the_same_times_in_any_container(tmp_path):
    paths = [
        write(tmp_path / f"a.{kind}", moving_square(30), 7) for kind in ("mp4", "mkv", "ts", "h264")
    ]
    assert len({tuple(frame.pts_s for frame in recording(path)) for path in paths}) == 1


def test_damage_is_counted_and_the_other_frames_keep_their_numbers(variants):
    clip = recording(variants["damaged"], detect_fps=FPS)
    indices = [frame.index for frame in clip]
    assert set(range(30)) - set(indices) <= {17}
    assert clip.damaged >= 1
    assert "damaged" in clip.warning


@pytest.mark.parametrize(
    ("fps", "detect_fps", "indices"),
    [
        (7, 5, [0, 2, 3, 5, 6, 7, 9, 10, 12, 13]),
        (25, 5, [0, 5, 10]),
        (30000 / 1001, 30, list(range(14))),
        (3, 5, list(range(14))),
    ],
)
def test_frames_are_selected_evenly(tmp_path, fps, detect_fps, indices):
    clip = recording(write(tmp_path / "a.mkv", moving_square(14), fps), detect_fps=detect_fps)
    assert [frame.index for frame in clip] == indices
    assert clip.expected == len(indices)


@pytest.mark.parametrize(
    ("name", "quirks"),
    [
        ("a.mp4", {"muxer": {"movflags": "faststart"}}),
        ("a.mkv", {}),
        ("a.mkv", {"audio": "aac"}),
        ("a.avi", {}),
    ],
)
def test_a_truncated_file_gives_the_frames_it_has_and_says_so(tmp_path, images, name, quirks):
    path = write(tmp_path / name, images, **quirks)
    os.truncate(path, path.stat().st_size // 2)
    clip = recording(path, detect_fps=FPS)
    indices = [frame.index for frame in clip]
    assert 5 < len(indices) < 25
    assert indices == list(range(len(indices)))
    assert "truncated" in clip.warning


def sound_only(path):
    with av.open(str(path), "w", format="wav") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame))


def without_index(path):
    os.truncate(write(path, moving_square(30)), 1500)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.mp4", lambda path: None, "does not exist"),
        ("a.mp4", lambda path: path.touch(), "is empty"),
        ("a.mp4", lambda path: path.write_text("<html>Not found</html>"), "not a video"),
        ("a.txt", lambda path: path.write_text("1,2,3,4\n" * 500), "not a video"),
        ("a.h264", lambda path: path.write_bytes(bytes(range(256)) * 99), "not a video"),
        ("a.jpg", lambda path: path.write_text("no picture"), "not a video"),
        ("a.mp4", without_index, "cut off"),
        ("a.mp4", sound_only, "no video"),
        ("a", lambda path: path.mkdir(), "no images"),
        ("a", lambda path: (path.mkdir(), (path / "1.jpg").touch()), "none of its images"),
    ],
)
def test_what_is_no_video_is_refused_in_one_line(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=cause) as refusal:
        recording(tmp_path / name)
    message = str(pickle.loads(pickle.dumps(refusal.value)))
    assert message.startswith(f"{tmp_path / name}: ")
    assert "\n" not in message


def test_an_enormous_picture_is_refused_before_it_is_decoded(tmp_path):
    path = tmp_path / "a.y4m"
    path.write_bytes(b"YUV4MPEG2 W12000 H9000 F25:1 C420\nFRAME\n" + bytes(1000))
    with pytest.raises(InputError, match="over the limit"):
        recording(path)


@pytest.mark.parametrize("size", [(16320, 12240), (9000, 8000)])
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "folder/a.jpg"])
def test_an_enormous_image_is_called_too_large(tmp_path, name, size):
    """Only the header of a small image is changed."""
    data = bytearray(cv2.imencode(name[-4:], moving_square(1)[0])[1])
    if name.endswith(".jpg"):
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, *size[::-1])
    else:
        struct.pack_into(">II", data, 16, *size)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    (tmp_path / "folder").mkdir()
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match="over the limit of 67 megapixels"):
        recording(tmp_path / name.partition("/")[0])


def test_a_live_source_is_refused_without_being_opened(monkeypatch):
    monkeypatch.delattr(opening, "_open")
    with pytest.raises(InputError, match=r"^rtsp://127.0.0.1:9: .*`passerby run`"):
        recording("rtsp://me:hunter2@127.0.0.1:9/key")


@pytest.mark.parametrize("name", ["12:30 café #1?.mp4", "%03d.png", "-y.mkv"])
def test_a_file_name_is_never_read_as_a_protocol_or_pattern(tmp_path, name):
    plain = tmp_path / f"plain{name[-4:]}"
    cv2.imwrite(str(plain), moving_square(1)[0]) if "png" in name else write(
        plain, moving_square(1)
    )
    assert len(list(recording(plain.rename(tmp_path / name)))) == 1


def test_every_image_of_a_folder_is_analysed_and_a_broken_one_is_counted(tmp_path):
    for number, image in enumerate(moving_square(12)):
        cv2.imwrite(str(tmp_path / f"{number}.PNG"), image)
    (tmp_path / "3.PNG").write_bytes(b"\x89PNG and no more")
    clip = recording(tmp_path)
    lefts = {frame.index: np.argmax(frame.picture.bgr()[48, :, 0]) for frame in clip}
    assert lefts == {number: number for number in range(12) if number != 3}
    assert clip.damaged == 1


def test_hardware_that_is_absent_falls_back_to_the_cpu_and_says_so(variants):
    clip = recording(variants["clean"], hardware="drm")  # no build decodes H.264 through DRM
    assert len(list(clip)) == 15
    assert clip.decoder == "h264 on cpu (no drm decoder)"
    assert "`hardware: drm` cannot decode this h264 stream" in clip.warning


def test_a_stream_that_the_hardware_refuses_loses_no_frame(variants, monkeypatch):
    class Refusing:
        is_hwaccel = True

        def decode(self, _packet):
            raise av.ArgumentError(22, "Invalid argument")

    def context(format, device=None, real=decoder.decoding_context):
        return Refusing() if device else real(format)

    monkeypatch.setattr(decoder, "decoding_context", context)
    clip = recording(variants["clean"], hardware="cuda")
    assert (len(list(clip)), clip.damaged) == (15, 0)
    assert "`hardware: cuda` cannot decode" in clip.warning


def test_quick_sync_is_tried_with_its_own_decoder(monkeypatch):
    monkeypatch.setattr(decoder, "HWAccel", lambda *_, **__: None)
    if "h264_qsv" not in av.codecs_available:
        pytest.skip("this FFmpeg has no Quick Sync")
    assert decoder.decoding_context(Format("h264", b"", 64, 64), "qsv").name == "h264_qsv"
