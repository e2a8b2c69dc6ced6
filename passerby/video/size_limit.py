"""Says that a picture is too large. To FFmpeg, such a picture is as good as a broken one."""

import io
import warnings

from passerby.video.decoder import MAX_PIXELS
from passerby.video.faults import SourceError

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "PPM")
_OVER = f"is over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down"


def check_size(source: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SourceError(source, f"its picture, {width}×{height}, {_OVER}")


def check_image_size(source: str, data: bytes) -> None:
    """Checks the size in an image's header, without decoding it. Other data passes."""
    from PIL import Image  # Only a picture that FFmpeg has refused pays for this import.

    file = io.BytesIO(data)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            check_size(source, *image.size)
    except Image.DecompressionBombError:
        raise SourceError(source, f"its picture {_OVER}") from None
    except (OSError, ValueError):
        return
