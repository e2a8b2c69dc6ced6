"""Puts a camera's own packets in a file, without encoding them again."""

import io
from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby
from typing import cast

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

from passerby.messages.packets import Format, Packet
from passerby.video.decoder import padded
from passerby.video.demuxer import ROTATION_TAG

TICKS = 90_000
"""Per second."""
_TICK = Fraction(1, TICKS)
MP4_CODECS = frozenset({"h264", "hevc", "av1", "vp9", "mpeg4", "mpeg2video", "mjpeg", "png"})


def playable_run(packets: Sequence[Packet]) -> list[Packet]:
    """A file has one format, so where the camera changed its own, this is the longest run."""
    run = max((list(run) for _, run in groupby(packets, lambda p: p.format)), key=len)
    return run[next((i for i, packet in enumerate(run) if packet.key), 0) :]


def write_clip(packets: Sequence[Packet]) -> bytes:
    """Returns an MP4 file, or NUT for a codec that MP4 cannot hold. Its time starts at 0."""
    run = playable_run(packets)
    file = io.BytesIO()
    container = "mp4" if run[0].format.codec in MP4_CODECS else "nut"
    with av.open(file, "w", format=container) as output:
        stream = _add_stream(output, run[0].format)
        last_dts, step = None, TICKS // 25
        for packet in run:
            out = padded(packet.data)
            dts = round((packet.dts_s - run[0].pts_s) * TICKS)
            if last_dts is not None:
                step = max(dts - last_dts, 1)  # the muxer refuses a time that does not rise
                dts = last_dts + step
            out.dts = last_dts = dts
            out.pts = max(round((packet.pts_s - run[0].pts_s) * TICKS), dts)
            out.duration, out.time_base = step, _TICK
            out.is_keyframe, out.stream = packet.key, stream
            output.mux(out)
    return file.getvalue()


def _add_stream(output: OutputContainer, format: Format) -> VideoStream:
    # Only a stream made from a template takes extradata without starting an encoder.
    with av.open(io.BytesIO(), "w", format="nut") as scratch:
        template = cast(VideoStream, scratch.add_stream(format.codec))
        stream = output.add_stream_from_template(template)
    stream.width, stream.height, stream.time_base = format.width, format.height, _TICK
    stream.codec_context.extradata = format.extradata or None
    stream.codec_context.sample_aspect_ratio = Fraction(format.pixel_aspect).limit_denominator(999)
    if format.codec == "rawvideo":
        stream.pix_fmt = format.pixel_format
        stream.codec_context.codec_tag = format.tag or "I420"
    if format.codec == "hevc":
        stream.codec_context.codec_tag = "hvc1"  # the only tag that Apple's players take
    if format.rotation:
        stream.set_display_rotation(format.rotation)
        stream.metadata[ROTATION_TAG] = str(format.rotation)
    return stream
