"""What to change in a camera's settings, given what it was found to send."""

from collections.abc import Iterator

from passerby.config.cameras import Camera
from passerby.messages.packets import Format
from passerby.video.probe import Findings
from passerby.video.sleep_policy import LEARNING

_LONG_GOP_S = 4.5
_LARGE_PIXELS = 1920 * 1080
_SPARE_FRAMES = 4
"""A camera this many times faster than `detect_fps` mostly sends frames that go unseen."""
_SHAPE_TOLERANCE = 0.05


def advise(camera: Camera, main: Findings, analysed: Findings) -> Iterator[str]:
    """Returns advice for a live camera. Without `detect_source`, both findings are the same."""
    if not main.format.playable:
        turn = "Turn the picture in the camera's own settings, if it can, in place of `rotate`"
        remedy = turn if camera.rotate else "Set the camera to H.264 with no B-frames"
        yield (
            f"A browser cannot play it untouched ({why_unplayable(main.format)}), so watching "
            f"costs CPU. {remedy}."
        )
    if max(found.keyframe_s or found.watched_s for found in (main, analysed)) > _LONG_GOP_S:
        yield (
            "Its keyframes are far apart, which delays the first picture and recovery from loss. "
            "Set one every 2 s, and turn off smart codecs such as H.264+."
        )
    if analysed.format.width * analysed.format.height >= _LARGE_PIXELS:
        yield "Decoding is most of its cost. Name a smaller stream as `detect_source`."
    if camera.sleep and analysed.awake_reason not in ("", LEARNING):
        yield f"If nobody was moving just now, its decoder cannot sleep. {analysed.awake_reason}"
    if analysed.fps and analysed.fps < 0.9 * camera.detect_fps:
        yield f"It sends {analysed.fps:.3g} frames a second, fewer than `detect_fps` asks for."
    elif (
        analysed.fps or 0
    ) > _SPARE_FRAMES * camera.detect_fps and analysed.format.codec != "mjpeg":
        yield "Every frame must be decoded, but few are analysed. A lower frame rate saves CPU."
    if abs(_shape(main.format) / _shape(analysed.format) - 1) > _SHAPE_TOLERANCE:
        yield "Its two streams differ in shape. Boxes fit only if both show the whole view."
    if analysed.damaged:
        remedy = "Use `transport: tcp`" if camera.transport == "udp" else "Check the network"
        yield f"{analysed.damaged} frames came damaged. {remedy}."
    if analysed.featureless:
        yield "Its picture is black or blank. Check the lens and the light."


def why_unplayable(format: Format) -> str:
    if format.codec != "h264":
        return f"it is {format.codec}"
    if format.rotation or format.pixel_aspect != 1:
        return "it must be turned or stretched"
    return "it has B-frames or a rare profile"


def _shape(format: Format) -> float:
    return format.size[0] / format.size[1]
