"""Packets in, frames out, whatever is wrong with the packets."""

import heapq
import math
from fractions import Fraction

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.video.codeccontext import VideoCodecContext

from passerby.messages.packets import Format, Packet
from passerby.video.frames import Frame
from passerby.video.picture import VideoPicture

MAX_PIXELS = 8192 * 8192
"""The largest picture accepted. 8K is half of this."""
_MAX_DELAY = 32
"""No decoder holds back more frames than this."""
_MICROSECOND = Fraction(1, 1_000_000)
_DECODERS = {"av1": "libdav1d"}  # FFmpeg's own works only on hardware
_WHEEL_DEVICES = ("cuda", "videotoolbox")
"""The FFmpeg in PyAV's wheels can decode on no other."""


class Decoder:
    """Follows the packets' format, starts at a keyframe, and counts damage instead of raising."""

    def __init__(self, hardware: str = "none") -> None:
        self.damaged = 0
        self.name = ""
        """The codec and what decodes it, such as "h264 on cpu"."""
        self.warning = ""
        """Why the CPU decodes, though a device was named."""
        self._named = "" if hardware in ("none", "auto") else hardware
        self._hardware = hardware
        self._context: VideoCodecContext | None = None
        self._format: Format | None = None
        # Heaps of what went in and has not come out. Each frame takes the least of each.
        self._indices: list[int] = []
        self._pts: list[float] = []
        self._times: list[float] = []
        self._last_pts_s = self._shown_s = -math.inf
        self._pts_reordered = False

    @property
    def held_pts_s(self) -> list[float]:
        """The rising times of the frames that have gone in and not come out."""
        return sorted(self._pts)

    def decode(self, packet: Packet, wanted: bool = True) -> list[Frame]:
        """Returns the frames that this packet completes, in the order in which they are shown.

        A frame that is not wanted may be left out, if no other depends on it.
        """
        frames = []
        if packet.key and packet.format is not self._format:
            frames = self.flush()
            self._open(packet.format)
        if self._context is None:
            return frames
        self._pts_reordered |= packet.pts_s < self._last_pts_s
        self._last_pts_s = packet.pts_s
        heapq.heappush(self._indices, packet.index)
        heapq.heappush(self._pts, packet.pts_s)
        heapq.heappush(self._times, packet.time_s)
        if len(self._pts) > _MAX_DELAY:
            self._pop()
        if self._pts_reordered:
            # A frame that has missed its turn teaches FFmpeg to hold back more, so it must see it.
            missed = packet.pts_s < self._shown_s
            self._context.skip_frame = "DEFAULT" if wanted or missed else "NONREF"
        coded = padded(packet.data)
        coded.pts, coded.time_base = round(packet.pts_s * 1e6), _MICROSECOND
        coded.is_keyframe = packet.key
        return frames + self._run(coded)

    def flush(self) -> list[Frame]:
        """Returns the frames still held back. Decoding starts again at the next keyframe."""
        frames = self._run(None)
        self._context = self._format = None
        self._indices, self._pts, self._times = [], [], []
        return frames

    def _open(self, format: Format) -> None:
        named = [] if self._hardware == "none" else [self._hardware]
        for device in hwdevices_available() if self._hardware == "auto" else named:
            try:
                context = decoding_context(format, device)
            except (av.FFmpegError, ValueError, RuntimeError):
                continue
            if context.is_hwaccel:
                self._hardware = device
                self.name, self.warning = f"{format.codec} on {device}", ""
                break
        else:
            context = decoding_context(format)
            self._note_cpu(format.codec, f"no {named[0]} decoder" if named else "")
        self._context, self._format = context, format
        self._last_pts_s, self._pts_reordered = -math.inf, False

    def _note_cpu(self, codec: str, why: str) -> None:
        self.name = f"{codec} on cpu" + (f" ({why})" if why else "")
        if device := self._named:
            needs = "its driver" if device in _WHEEL_DEVICES else "PyAV built on an FFmpeg with it"
            self.warning = (
                f"`hardware: {device}` cannot decode this {codec} stream here, so the CPU does. "
                f"It needs the device and {needs}. Provide them, or remove the key."
            )

    def _run(self, coded: "av.Packet[av.VideoStream] | None") -> list[Frame]:
        context, format = self._context, self._format
        if context is None or format is None:
            return []
        try:
            decoded = context.decode(coded)
        except av.FFmpegError:
            if context.is_hwaccel and coded is not None and coded.is_keyframe:
                # The device is there but cannot do this profile or size.
                self._context, self._hardware = decoding_context(format), "none"
                self._note_cpu(format.codec, "the hardware refused the stream")
                return self._run(coded)
            self.damaged += 1
            return []
        # A raw stream with B-frames is stamped in the order sent, so take its times in turn.
        own_pts = self._pts_reordered or not context.has_b_frames
        frames = []
        for frame in decoded:
            if not self._pts:
                break
            self.damaged += frame.is_corrupt
            if own_pts and frame.pts is not None:
                while len(self._pts) > 1 and round(self._pts[0] * 1e6) < frame.pts:
                    self._pop()  # a frame that was lost
            index, pts_s, time_s = self._pop()
            self._shown_s = pts_s
            if index >= 0:
                rotation = format.rotation_of(quarter_turns(frame))
                picture = VideoPicture(frame, rotation, format.pixel_aspect)
                frames.append(Frame(index, pts_s, time_s, picture))
        return frames

    def _pop(self) -> tuple[int, float, float]:
        return heapq.heappop(self._indices), heapq.heappop(self._pts), heapq.heappop(self._times)


def decoding_context(format: Format, device: str | None = None) -> VideoCodecContext:
    hardware = HWAccel(device, allow_software_fallback=False) if device else None
    name = format.codec if device else _DECODERS.get(format.codec, format.codec)
    # Quick Sync speeds up none of the usual decoders, and has its own.
    context = av.CodecContext.create(f"{name}_qsv" if device == "qsv" else name, "r", hardware)
    assert isinstance(context, VideoCodecContext)
    context.thread_count = 1
    context.options = {"max_pixels": str(MAX_PIXELS)}
    context.extradata = format.extradata or None
    # A JPEG that is much lower than its format says is taken for half of an interlaced picture.
    if format.codec != "mjpeg" or format.pixel_format:
        context.width, context.height = format.width, format.height
    context.bits_per_coded_sample = format.bits
    if len(format.tag) == 4:
        context.codec_tag = format.tag
    if format.pixel_format and not hardware:
        context.pix_fmt = format.pixel_format
    return context


def padded(data: bytes) -> "av.Packet[av.VideoStream]":
    """Returns a copy with the spare bytes that decoders read past the end; `av.Packet(data)` has
    none."""
    packet: av.Packet[av.VideoStream] = av.Packet(len(data))  # type: ignore[assignment]
    packet.update(data)
    return packet


def quarter_turns(frame: av.VideoFrame) -> int:
    """Returns the frame's own rotation, to the nearest right angle, in degrees counter-
    clockwise."""
    return round(frame.rotation / 90) % 4 * 90
