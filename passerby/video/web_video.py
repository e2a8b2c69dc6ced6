"""A video on a web server, which FFmpeg reads through connections that are made here.

FFmpeg's own client checks no certificate for a playlist's segments, and has only MD5 digests.
"""

import io
import re
from contextlib import closing
from typing import IO, cast
from urllib.parse import urljoin
from urllib.request import urlopen

from passerby.video.faults import SourceError, UnavailableError, explain
from passerby.video.web_client import WebClient
from passerby.video.web_file import WebFile

_PLAYLIST = b"#EXTM3U"
_NAMED_IN_PLAYLIST = re.compile(r'(?m)^[^#\s].*?(?=\r?$)|(?<=URI=")[^"]+')


class WebVideo:
    """FFmpeg cannot pass on an exception, so a fault ends the video, and `check` raises it."""

    def __init__(self, client: WebClient, file: WebFile) -> None:
        self.file = cast(IO[bytes], file)
        self.layout = (
            "mpjpeg" if file.is_multipart else "hls" if file.starts_with(_PLAYLIST) else None
        )
        """FFmpeg's name for the kind of video, where it would need the headers to tell."""
        self._client, self._first = client, file

    def allow_silence(self, timeout_s: float) -> None:
        """Changes how long each read may wait from now on."""
        self._client.timeout_s = timeout_s
        self._first.shorten_timeout(timeout_s)

    def check(self) -> None:
        if self._first.fault:
            raise self._first.fault

    def close(self) -> None:
        self._first.close()
        self._client.close()

    def open_named(self, url: str, _flags: int, options: dict[str, str]) -> IO[bytes]:
        """Returns what a playlist names. A segment that is missing is empty, and so is skipped."""
        try:
            self.check()
            return self._open(url, options)
        except SourceError as error:
            self._first.fault = None if isinstance(error, UnavailableError) else error
        except (OSError, ValueError) as error:
            self._first.fault = explain(self._client.source, error)
        return io.BytesIO()

    def _open(self, url: str, options: dict[str, str]) -> IO[bytes]:
        if url.startswith("data:"):
            return cast(IO[bytes], urlopen(url))
        first, end = options.get("offset"), options.get("end_offset")
        plain_url = url.removeprefix("crypto+")
        file = WebFile(self._client, plain_url, f"{first}-{int(end) - 1}" if end else None)
        if url == plain_url and not (file.name != url and file.starts_with(_PLAYLIST)):
            return cast(IO[bytes], file)
        with closing(file):
            data = file.whole()
        if url != plain_url:
            return io.BytesIO(_decrypted(data, options["key"], options["iv"]))
        # FFmpeg does not hear that a playlist was redirected, so its names are completed here.
        text = _NAMED_IN_PLAYLIST.sub(lambda name: urljoin(file.name, name[0]), data.decode())
        return io.BytesIO(text.encode())


def _decrypted(data: bytes, key: str, iv: str) -> bytes:
    """Returns a segment that was encrypted with HLS's AES-128, without its padding."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    cipher = Cipher(algorithms.AES(bytes.fromhex(key)), modes.CBC(bytes.fromhex(iv)))
    plain = cipher.decryptor().update(data)
    return plain and plain[: -plain[-1]]
