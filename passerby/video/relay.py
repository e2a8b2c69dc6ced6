"""Lets FFmpeg use a TLS connection that was made and checked here.

FFmpeg cannot be told to accept one certificate whatever its names and dates, and those of a camera
are seldom right.
"""

import select
import socket
import ssl
import threading
from contextlib import suppress

_CHUNK_BYTES = 1 << 16  # more than a TLS record, so that no part of one is left unread
_BURST_BYTES = 1 << 20  # A frame comes as many small records, and each send wakes the player.


def relay(camera: ssl.SSLSocket) -> int:
    """Returns a port on loopback that joins its first caller to the camera, until one hangs up."""
    listener = socket.create_server(("127.0.0.1", 0))
    port: int = listener.getsockname()[1]
    threading.Thread(target=_serve, args=(listener, camera), name="relay", daemon=True).start()
    return port


def _serve(listener: socket.socket, camera: ssl.SSLSocket) -> None:
    timeout_s = camera.gettimeout()
    with camera, suppress(OSError):
        with listener:
            listener.settimeout(timeout_s)
            player = listener.accept()[0]
        with player:
            player.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            poll = select.poll()
            for side in (player, camera):
                poll.register(side, select.POLLIN)
            while True:
                # The player goes first, so that its last words reach the camera.
                asks = player.fileno() in dict(poll.poll())
                sender, receiver = (player, camera) if asks else (camera, player)
                if not _pass_on(sender, receiver, timeout_s):
                    return


def _pass_on(sender: socket.socket, receiver: socket.socket, timeout_s: float | None) -> bool:
    """Passes on what has come. Returns whether the sender is still there."""
    sender.setblocking(False)
    data, is_there = bytearray(), True
    try:
        while is_there and len(data) < _BURST_BYTES:
            chunk = sender.recv(_CHUNK_BYTES)
            data += chunk
            is_there = bool(chunk)
    except OSError as error:
        is_there = isinstance(error, BlockingIOError | ssl.SSLWantReadError)
    receiver.settimeout(timeout_s)
    receiver.sendall(data)
    return is_there
