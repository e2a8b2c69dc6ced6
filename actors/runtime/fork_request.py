"""The script that a local Ray runs to start a worker. It asks the fork server for one, and ends.

It runs twice for each camera, so it imports little.
"""

import json
import os
import socket
import sys

SOCKET_VARIABLE = "PASSERBY_FORK_SERVER"
_STANDARD_STREAMS = (0, 1, 2)
_MARK = b"."


def hand_over() -> bool:
    """Returns whether a fork has taken this process's streams, arguments and environment."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(os.environ[SOCKET_VARIABLE])
            socket.send_fds(connection, [_MARK], _STANDARD_STREAMS)
            connection.sendall(json.dumps([sys.argv, dict(os.environ)]).encode() + b"\n")
            return connection.recv(len(_MARK)) == _MARK
    except OSError:
        return False


def take_over(connection: socket.socket) -> None:
    """Gives this process what the one at the other end offers."""
    _, streams, _, _ = socket.recv_fds(connection, len(_MARK), len(_STANDARD_STREAMS))
    for given, standard in zip(streams, _STANDARD_STREAMS, strict=True):
        os.dup2(given, standard)
        os.close(given)
    with connection.makefile("rb") as lines:
        sys.argv, environment = json.loads(lines.readline())
    # Ray finds the place of a process's title by the variables that it started with.
    os.environ.update(environment.items() - os.environ.items())
    connection.sendall(_MARK)


def run_worker() -> None:
    from actors.runtime import private

    private.run_worker()


if __name__ == "__main__" and not hand_over():
    run_worker()  # The server has died, so workers start the slow way.
