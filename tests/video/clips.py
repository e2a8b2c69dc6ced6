"""Writes pictures as video files, cleanly and in the awkward ways that cameras do."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

GOP = 10
_OPTIONS = {
    "libx264": {"preset": "superfast", "crf": "18", "bf": "0", "g": str(GOP), "sc_threshold": "0"},
    "libx265": {
        "preset": "ultrafast",
        "crf": "18",
        "x265-params": f"log-level=none:pools=none:frame-threads=1:keyint={GOP}",
    },
    "libvpx": {"deadline": "realtime", "cpu-used": "8", "b": "4M", "g": str(GOP)},
    "mjpeg": {"qmin": "2", "qmax": "2"},
    "mpeg4": {"qmin": "2", "qmax": "2", "bf": "2", "g": str(GOP)},
}


def write(path, images, fps=10, codec="libx264", pixels="yuv420p", options=None, **quirks):
    """Quirks: `audio`, `rotation`, `aspect`, `muxer` options, and `alter(number, packet)`."""
    with av.open(str(path), "w", options=quirks.get("muxer", {})) as container:
        audio = quirks.get("audio") and container.add_stream(quirks["audio"], 8000, layout="mono")
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream(codec, rate, _OPTIONS.get(codec, {}) | (options or {}))
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt, stream.thread_count = pixels, 1
        if pixels == "gray":
            stream.codec_context.color_range = ColorRange.JPEG
        if "rotation" in quirks:
            stream.set_display_rotation(quirks["rotation"])
        if "aspect" in quirks:
            stream.codec_context.sample_aspect_ratio = quirks["aspect"]
        if audio:
            samples = np.zeros((1, int(8000 * len(images) / fps)), np.int16)
            silence = av.AudioFrame.from_ndarray(samples, "s16", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(audio.encode(silence) + audio.encode(None))
        packets = []
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame = frame.reformat(format=pixels, threads=1)
            frame.pts = number
            packets += stream.encode(frame)
        alter = quirks.get("alter", lambda _number, packet: packet)
        for number, packet in enumerate(packets + stream.encode(None)):
            if (altered := alter(number, packet)) is not None:
                container.mux(altered)
    return path


def write_playlist(folder, images, prefix="", encrypted=False, **options):
    """HLS with a segment for each GOP. Returns each file's bytes by the path to serve it at."""
    muxer = {"hls_time": "1", "hls_playlist_type": "vod", **options}
    if encrypted:
        (folder / "a.key").write_bytes(bytes(range(16)))
        (folder / "key-info").write_text(f"a.key\n{folder / 'a.key'}\n")
        muxer["hls_key_info_file"] = str(folder / "key-info")
    write(folder / "list.m3u8", images, muxer=muxer)
    return {f"{prefix}/{path.name}": path.read_bytes() for path in folder.glob("*.*")}


def moving_square(count, size=(160, 96)):
    """A white square that moves a pixel in each frame, over a gradient."""
    images = []
    for number in range(count):
        image = np.zeros((size[1], size[0], 3), np.uint8)
        image[:] = np.linspace(30, 150, size[0])[:, None]
        left = number % (size[0] - 16)
        image[40:56, left : left + 16] = 255
        images.append(image)
    return images


def _resized(images, width, height):
    return [cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA) for image in images]


def _rotated(degrees, path, images, fps):
    return write(path, [np.rot90(i, -degrees // 90) for i in images], fps, rotation=degrees)


def _odd_size(path, images, fps):
    height, width = images[0].shape[:2]
    return write(path, _resized(images, width - 1, height - 1), fps, "mjpeg", "yuvj420p")


def _anamorphic(path, images, fps):
    height, width = images[0].shape[:2]
    return write(path, _resized(images, width * 3 // 4, height), fps, aspect=Fraction(4, 3))


def _unknown_audio(path, images, fps):
    data = write(path, images, fps, audio="aac").read_bytes()
    assert b"A_AAC" in data
    path.write_bytes(data.replace(b"A_AAC", b"A_XYZ"))
    return path


def _mid_gop(path, images, fps):
    """Begins with the last few frames of a GOP whose keyframe is missing."""

    def drop_start(number, packet):
        return packet if number >= GOP - 4 else None

    return write(path, images[:GOP][::-1] + images, fps, alter=drop_start)


def _lead_in(path, images, fps):
    """As cut without re-encoding: the frames before the cut are there, but not to be shown."""
    return write(path, images[:4][::-1] + images, fps, alter=partial(_shift, -4 / fps, 0))


def _shift(seconds, first, number, packet):
    if number >= first:
        packet.pts += round(seconds / packet.time_base)
        packet.dts += round(seconds / packet.time_base)
    return packet


def _wrapping(path, images, fps):
    """MPEG-TS counts 90 kHz in 33 bits."""
    return write(path, images, fps, alter=partial(_shift, 2**33 / 90_000 - 1, 0))


def _joined(scale, path, images, fps):
    """Two recordings end to end, so that the timestamps start again."""
    height, width = images[0].shape[:2]
    half = len(images) // 2
    first = write(path, images[:half], fps).read_bytes()
    rest = _resized(images[half:], int(width * scale) // 2 * 2, int(height * scale) // 2 * 2)
    path.write_bytes(first + write(path, rest, fps).read_bytes())
    return path


def _folder(path, images, _fps):
    path.mkdir()
    for number, image in enumerate(images):
        cv2.imwrite(str(path / f"frame{number + 1}.{'jpg' if number % 9 else 'png'}"), image)
    (path / "notes.txt").write_text("not an image")
    return path


def _damaged(path, images, fps):
    """One packet in each 25 has its second half overwritten."""
    noise = np.random.default_rng(0)

    def scramble(number, packet):
        if number % 25 == 17:
            kept = bytes(packet)[: packet.size // 2]
            packet.update(kept + noise.bytes(packet.size - len(kept)))
        return packet

    return write(path, images, fps, alter=scramble)


@dataclass(frozen=True)
class Variant:
    suffix: str
    make: Callable = write
    colour: bool = True
    intact: bool = True


_B_FRAMES = {"options": {"bf": "3", "b_strategy": "0"}}
VARIANTS = {
    "clean": Variant(".mp4"),
    "h265": Variant(".mp4", partial(write, codec="libx265")),
    "mjpeg": Variant(".avi", partial(write, codec="mjpeg", pixels="yuvj422p")),
    "vp8": Variant(".webm", partial(write, codec="libvpx")),
    "mpeg4": Variant(".avi", partial(write, codec="mpeg4")),
    "uncompressed": Variant(".avi", partial(write, codec="rawvideo", pixels="yuyv422")),
    "b-frames": Variant(".mkv", partial(write, **_B_FRAMES)),
    "b-frames-avi": Variant(".avi", partial(write, **_B_FRAMES)),
    "intra-refresh": Variant(".ts", partial(write, options={"intra-refresh": "1"})),
    "raw-h264": Variant(".h264"),
    "raw-h264-b-frames": Variant(".h264", partial(write, **_B_FRAMES)),
    "raw-h265": Variant(".hevc", partial(write, codec="libx265")),
    "audio-first": Variant(".mov", partial(write, audio="pcm_alaw")),
    "unknown-audio": Variant(".mkv", _unknown_audio),
    "odd-size": Variant(".mkv", _odd_size),
    "rotated-90": Variant(".mp4", partial(_rotated, 90)),
    "rotated-180": Variant(".mp4", partial(_rotated, 180)),
    "rotated-270": Variant(".mov", partial(_rotated, 270)),
    "non-square-pixels": Variant(".mp4", _anamorphic),
    "full-range": Variant(".mp4", partial(write, pixels="yuvj420p")),
    "10-bit": Variant(".mp4", partial(write, pixels="yuv420p10le")),
    "grey": Variant(".mp4", partial(write, pixels="gray"), colour=False),
    "mid-gop": Variant(".ts", _mid_gop),
    "lead-in": Variant(".mp4", _lead_in),
    "clock-jump": Variant(".mkv", partial(write, alter=partial(_shift, 3 * 3600, GOP + 3))),
    "clock-jump-mp4": Variant(".mp4", partial(write, alter=partial(_shift, 3600, GOP + 3))),
    "late-start": Variant(".mkv", partial(write, alter=partial(_shift, 600, 0))),
    "clock-wrap": Variant(".ts", _wrapping),
    "clock-restart": Variant(".ts", partial(_joined, 1)),
    "size-change": Variant(".ts", partial(_joined, 1.25)),
    "images": Variant("", _folder),
    "damaged": Variant(".ts", _damaged, intact=False),
}


def write_variant(name, folder, images, fps):
    variant = VARIANTS[name]
    return variant.make(folder / f"{name}{variant.suffix}", images, fps)
