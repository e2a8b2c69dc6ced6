"""Starts a local Ray's workers as forks of one process that has imported what they need.

Imports are most of the time that an actor takes to start, and most of its memory. A fork has them
already, and shares their pages with every other. Ray runs `fork_request.py` in place of a worker,
and accepts the fork that then registers under that worker's id.
"""

import gc
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from actors.runtime import fork_request

PRELOADED = "actors.preloaded"


def start(folder: Path) -> "subprocess.Popen[bytes]":
    """Starts the server, which ends when its input closes, as it does if this process is killed.

    Requests wait until it is ready. The folder must be private, as whoever can reach the
    socket in it can start a worker.
    """
    path = os.environ[fork_request.SOCKET_VARIABLE] = str(folder / "forks")
    with socket.create_server(path, family=socket.AF_UNIX) as listener:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            process_group=0,  # Ctrl-C is for the command, which stops the site in order.
        )


def _fork_on_request(listener: socket.socket) -> socket.socket:
    """Returns in each fork, with the connection that asked for it. The server never returns."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then clears away forks that end.
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        with suppress(OSError):  # Left unanswered, the request becomes a worker itself.
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.setpgid(0, 0)  # When a worker dies, Ray kills its whole process group.
                return connection
        connection.close()
    sys.exit()


def _serve(descriptor: int) -> None:
    gc.disable()  # A collection would leave holes, and a fork that fills one copies its page.
    import_module(PRELOADED)
    gc.freeze()  # Otherwise each fork's collector would write to every page that they share.
    gc.enable()
    with socket.socket(fileno=descriptor) as listener, _fork_on_request(listener) as connection:
        fork_request.take_over(connection)
    fork_request.run_worker()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
