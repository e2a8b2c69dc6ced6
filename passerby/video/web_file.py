"""One reply of a web server, as a file that FFmpeg can read and seek in."""

import io
import math
import re
import threading
import time
from contextlib import suppress

from urllib3.exceptions import HTTPError, ReadTimeoutError

from passerby.video.faults import HUNG_UP, SourceError, silence
from passerby.video.web_client import WebClient

MAX_BYTES = 64 << 20
"""The most that is read in one piece: an image, a playlist or an encrypted segment."""
_CHUNK_BYTES = 1 << 16
_WATCHES = 4
"""How often in each timeout a read is checked for having waited too long."""
_IMAGES = (b"\xff\xd8", b"\x89PNG")
_NEXT_JPEG = re.compile(rb"\xff\xd9[\0\r\n]{0,64}\xff\xd8")


class WebFile:
    """Only `read` does not raise SourceError. It ends the file instead, and sets `fault`."""

    def __init__(self, client: WebClient, url: str, byte_range: str | None = None) -> None:
        self._client = client
        self._reply = reply = client.get(url, byte_range or "0-")
        self.name = reply.url
        self.fault: SourceError | None = None
        self._type = reply.headers.get("Content-Type", "").lower()
        self.is_multipart = self._type.startswith("multipart/x-mixed-replace")
        length = reply.headers.get("Content-Length", "")
        self._size = int(length) if length.isdecimal() else None
        self._seekable = reply.status_code == 206 and self._size is not None and not byte_range
        self._ahead = bytearray()
        self._position = self._received = 0
        self._closed, self._waiting_since_s = threading.Event(), math.inf

    def image(self) -> bytes | None:
        """Returns the whole file if it is one image. Otherwise it can still be read."""
        if self.is_multipart or not self.starts_with(*_IMAGES):
            return None
        may_be_stream = self._size is None or not self._type.startswith("image/")
        while not (may_be_stream and _NEXT_JPEG.search(self._ahead[-2 * _CHUNK_BYTES :])):
            if not self._read_ahead():
                return bytes(self._ahead)
        return None

    def whole(self) -> bytes:
        while self._read_ahead():
            pass
        return bytes(self._ahead)

    def starts_with(self, *starts: bytes) -> bool:
        while len(self._ahead) < max(map(len, starts)) and self._read_ahead():
            pass
        return self._ahead.startswith(starts)

    def shorten_timeout(self, timeout_s: float) -> None:
        """Ends the file once a read has waited that long. A reply's own timeout is fixed."""

        def watch() -> None:
            while not self._closed.wait(timeout_s / _WATCHES):
                if time.monotonic() - self._waiting_since_s >= timeout_s:
                    self.fault = silence(self._client.source, timeout_s)
                    with suppress(OSError, ValueError, RuntimeError):  # It has just ended anyway.
                        self._reply.raw.shutdown()
                    return

        threading.Thread(target=watch, name="timeout", daemon=True).start()

    def read(self, size: int) -> bytes:
        try:
            if not self._ahead and not self.fault:
                self._read_ahead()
        except SourceError as error:
            self.fault = self.fault or error
        data = bytes(self._ahead[:size])
        del self._ahead[:size]
        self._position += len(data)
        return data

    def seekable(self) -> bool:
        return self._seekable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size or 0)[whence]
        self._ahead.clear()
        return self._position

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        self._closed.set()
        self._reply.close()

    def _read_ahead(self) -> bool:
        """Takes in what has come, without waiting for a whole chunk. Returns False at the end."""
        client, wanted = self._client, self._position + len(self._ahead)
        if len(self._ahead) > MAX_BYTES:
            reason = f"it sent over {MAX_BYTES >> 20} MB as one image or list. Check the path"
            raise SourceError(client.source, reason)
        if wanted != self._received:
            if wanted >= (self._size or 0):
                return False
            self._reply.close()
            self._reply, self._received = client.get(self.name, f"{wanted}-"), wanted
        self._waiting_since_s = time.monotonic()
        try:
            data = self._reply.raw.read1(_CHUNK_BYTES, decode_content=True) or b""
        except ReadTimeoutError:
            raise silence(client.source, client.timeout_s) from None
        except (HTTPError, OSError):
            raise SourceError(client.source, HUNG_UP) from None
        finally:
            self._waiting_since_s = math.inf
        self._received += len(data)
        self._ahead += data
        return bool(data)
