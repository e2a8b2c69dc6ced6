"""Reads a file, a network stream or a webcam through FFmpeg."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import av
from av.bitstream import BitStreamFilterContext
from av.codec.context import Flags2
from av.container import InputContainer
from av.stream import Discard
from av.video.codeccontext import VideoCodecContext

from passerby.config import address
from passerby.config.cameras import Camera
from passerby.messages.packets import Format, Packet
from passerby.video import annexb
from passerby.video.b_frames import BFrames
from passerby.video.decoder import MAX_PIXELS, padded, quarter_turns
from passerby.video.faults import NOT_VIDEO, SourceError, explain, silence
from passerby.video.opening import video_stream
from passerby.video.size_limit import check_image_size, check_size
from passerby.video.timeline import Timeline

if TYPE_CHECKING:
    from passerby.video.web_video import WebVideo

FIRST_PICTURE_S = 90.0
"""How long each step up to a stream's first picture may take. Battery cameras need 40 s."""
ROTATION_TAG = "passerby_rotation"
"""A clip's rotation is kept under this name too, since NUT files have no place of their own."""
_USUAL_FPS = 25.0
_MAX_FPS = 1000
"""A stated rate above this is a time base, not a frame rate."""
_MAX_BAD_READS = 100
"""In a row. A file's damage is stepped over, but not for ever."""
_NO_TIMESTAMPS = 0x80  # AVFMT_NOTIMESTAMPS
_BROWSER_PROFILES = ("Constrained Baseline", "Baseline", "Main", "High")


class Demuxer:
    def __init__(
        self,
        source: str,
        camera: Camera,
        patience_s: float,
        container: InputContainer,
        web: "WebVideo | None" = None,
    ) -> None:
        """Takes over an open container, and what it reads from if that is on a web server."""
        self._source, self._patience_s, self._rotate = source, patience_s, camera.rotate
        self._container, self._web = container, web
        try:
            self._stream = stream = video_stream(source, container)
            self._codec = stream.codec_context.codec.canonical_name
            self._to_annex_b = self._annex_b_filter()
        except SourceError:
            container.close()
            raise
        for other in container.streams:
            if other.index != stream.index:
                other.discard = Discard.all
        layout = container.format.name
        self._local = address.kind(source) == "file"
        self._rtsp = layout == "rtsp"
        self.ends = self._local or (bool(container.duration) and not self._rtsp)
        self.paced = not self.ends and layout != "hls"
        # FFmpeg invents timestamps at 25 a second for these, whatever their real rate.
        raw = bool(container.format.flags & _NO_TIMESTAMPS)
        self._untimed = raw or layout in ("mpjpeg", "jpeg_pipe")
        self.fps = self._stated_rate(camera)
        self.frames = self._stated_frames()
        self.damaged = 0
        self.truncated = False
        self._format: Format | None = None
        self._reorder_depth = 0
        self._b_frames, self._undeclared = BFrames(), False
        self._sets = annexb.parameter_sets(self._codec, stream.codec_context.extradata or b"")

    def packets(self, timeline: Timeline) -> Iterator[Packet]:
        timeline.restart(1 / (self.fps or _USUAL_FPS))
        tick_s = float(self._stream.time_base or 0)
        index, give_up_s = 0, time.monotonic() + self._patience_s
        for coded in self._read():
            key, data = coded.is_keyframe, bytes(coded)
            if key:
                data = self._follow_format(data)
            if self._format is None:
                if self.ends or time.monotonic() < give_up_s:
                    continue
                reason = "no keyframe has come. Set the camera to send one every 2 s"
                raise SourceError(self._source, reason)
            pts, dts = (None, None) if self._untimed else (coded.pts, coded.dts)
            if self._codec == "h264" and pts is not None and self._b_frames.see(data, pts):
                if not self._format.reorders:
                    self._format = replace(self._format, reorders=True, playable=False)
                    self._reorder_depth, self._undeclared = BFrames.DEPTH, True
                dts = self._b_frames.dts if self._undeclared else dts
            if pts is None and not index and self._rtsp and self._reorder_depth:
                pts = 0  # FFmpeg counts from this packet; its B-frames must not land before it
            if hidden := coded.is_discard and pts is not None and pts < 0:
                timeline.lead_in()
            pts_s, dts_s = timeline.place(
                None if pts is None else pts * tick_s,
                None if dts is None else dts * tick_s,
                key=key,
                reorder_depth=self._reorder_depth,
                arrival_s=time.monotonic() - timeline.origin_s if self.paced else None,
            )
            yield Packet(data, pts_s, dts_s, time.time(), key, self._format, -hidden or index)
            index += not hidden
            if key:
                give_up_s = time.monotonic() + self._patience_s
        if self._format is None and self.ends:
            raise SourceError(self._source, NOT_VIDEO)

    def close(self) -> None:
        self._container.close()
        if self._web:
            self._web.close()

    def _read(self) -> Iterator["av.Packet[av.VideoStream]"]:
        """Yields every packet with something in it.

        Bad data ends `demux`, so it is called again.
        """
        bad_reads, count, end, cut_off = 0, 0, 0, False
        while True:
            waiting_since_s = time.monotonic()
            try:
                for coded in self._container.demux(self._stream):
                    self._check_silence(waiting_since_s)
                    if not coded.size:
                        continue
                    count, cut_off = count + 1, coded.is_corrupt
                    end = max(end, (coded.pts or 0) + (coded.duration or 0))
                    yield from self._to_annex_b.filter(coded) if self._to_annex_b else (coded,)
                    bad_reads, waiting_since_s = 0, time.monotonic()
            except av.FFmpegError as error:
                self._check_silence(waiting_since_s)
                bad_reads += 1
                if isinstance(error, av.InvalidDataError) and bad_reads < _MAX_BAD_READS:
                    self.damaged += 1
                    continue
                if not self._local:
                    raise explain(self._source, error) from None
                cut_off = True
            except IndexError:  # PyAV trips at the very end if a stream appeared on the way
                pass
            self._check_silence(waiting_since_s)
            self.truncated = cut_off or self._ends_early(count, end)
            return

    def _check_silence(self, since_s: float) -> None:
        """FFmpeg reports a timeout as an exit, bad data, the end, or one last stale packet."""
        if self._web:
            self._web.check()
        limit_s = self._container.read_timeout
        if limit_s and time.monotonic() - since_s >= limit_s:
            raise silence(self._source, float(limit_s)) from None

    def _follow_format(self, data: bytes) -> bytes:
        """Notes a keyframe's format if it is new, and returns the keyframe made self-contained."""
        if self._codec in annexb.CODECS:
            sets = annexb.parameter_sets(self._codec, data)
            self._sets = sets or self._sets
            data = data if sets else self._sets + data
        if self._format is None or (self._sets and self._sets != self._format.extradata):
            format = self._examine(data)
            self._format = format and format.turned(self._rotate)
            self.damaged += self._format is None
        return data

    def _examine(self, keyframe: bytes) -> Format | None:
        """Decodes one picture: nothing less tells its size, rotation and profile for certain."""
        context = self._stream.codec_context
        if not context.is_open:
            context.thread_count = 1
            context.flags2 |= Flags2.show_all  # with intra refresh, no one picture is whole
            context.options = {"max_pixels": str(MAX_PIXELS)}
        try:
            frames = context.decode(padded(keyframe)) + context.decode(None)
        except av.FFmpegError:
            frames = []
        if context.is_open:
            context.flush_buffers()
        check_size(self._source, context.width, context.height)
        if not frames:
            check_image_size(self._source, keyframe)
            return None
        frame = frames[0]
        self._reorder_depth = context.reorder_depth
        aspect = self._stream.sample_aspect_ratio if self._format is None else None
        format = Format(
            self._codec,
            self._sets or context.extradata or b"",
            frame.width,
            frame.height,
            quarter_turns(frame) or self._tagged_rotation(),
            min(max(float(aspect or context.sample_aspect_ratio or 1), 1 / 4), 4),
            reorders=bool(context.reorder_depth),
        )
        if self._codec not in annexb.CODECS:
            tag, bits = _codec_tag(context), context.bits_per_coded_sample
            return replace(format, pixel_format=frame.format.name, tag=tag, bits=bits)
        playable = (
            self._codec == "h264"
            and context.profile in _BROWSER_PROFILES
            and not self._reorder_depth
            and format.size == (frame.width, frame.height)
            and not format.rotation
        )
        return replace(format, playable=playable)

    def _tagged_rotation(self) -> int:
        tag = self._stream.metadata.get(ROTATION_TAG)
        return int(tag) if tag in ("90", "180", "270") else 0

    def _annex_b_filter(self) -> BitStreamFilterContext | None:
        extradata = self._stream.codec_context.extradata or b"\0"
        if self._codec not in annexb.CODECS or extradata.startswith((b"\0\0\1", b"\0\0\0\1")):
            return None
        try:  # naming the stream as the output rewrites its extradata too
            return BitStreamFilterContext(f"{self._codec}_mp4toannexb", self._stream, self._stream)
        except av.FFmpegError as error:
            raise explain(self._source, error) from None

    def _stated_rate(self, camera: Camera) -> float | None:
        stream = self._stream
        if self._untimed:
            return camera.fps or float(stream.codec_context.framerate or 0) or None
        average, usual = float(stream.average_rate or 0), float(stream.guessed_rate or 0)
        # Pauses, or a leap of the clock, drag the average far below the rate at which it plays.
        rates = (usual, average) if usual > 2.5 * average else (average, usual)
        return next((rate for rate in rates if 0 < rate <= _MAX_FPS), camera.fps)

    def _stated_frames(self) -> int | None:
        duration_s = (self._container.duration or 0) / av.time_base
        return self._stream.frames or round(duration_s * (self.fps or 0)) or None

    def _ends_early(self, count: int, end: int) -> bool:
        """Whether the header promised more than there was. Only some containers have one."""
        stream, layout = self._stream, self._container.format.name
        tick_s = float(stream.time_base or 0)
        if "mp4" in layout and count < stream.frames:
            promised_s = ((stream.start_time or 0) + (stream.duration or 0)) * tick_s
        elif layout == "avi" and count < stream.frames:
            promised_s = stream.frames * tick_s
        elif "matroska" in layout:  # the container's length may be that of its sound
            clock = re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", ""))
            alone_s = (self._container.duration or 0) / av.time_base
            own_s = clock and int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
            promised_s = own_s or alone_s * (len(self._container.streams) == 1)
        else:
            return False
        return end * tick_s < promised_s - max(0.25, 3 / (self.fps or _USUAL_FPS))


def _codec_tag(context: VideoCodecContext) -> str:
    try:
        return context.codec_tag if context.codec_tag.strip("\0") else ""
    except UnicodeDecodeError:  # PyAV insists that the four bytes are ASCII
        return ""
