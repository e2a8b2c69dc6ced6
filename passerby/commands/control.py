"""How `status` and `stop` reach a running `passerby run`: a socket in the user's state folder."""

import json
import secrets
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from passerby.commands.state import state_folder
from passerby.errors import InputError, PasserbyError

ANSWER_S = 15.0
STOP_S = 30.0


class ControlSocket:
    """Answers for a site while its command runs."""

    def __init__(self, name: str, topology_path: Path | None) -> None:
        self.status: Callable[[], Any] | None = None
        """Gives the SiteStatus, once there is a site to ask."""
        self._who = {"name": name, "topology": topology_path and str(topology_path.resolve())}
        self._waiting: list[int] = []

    @contextmanager
    def open(self) -> Iterator[None]:
        path = state_folder("running") / f"{secrets.token_hex(8)}.socket"
        server = socket.socket(socket.AF_UNIX)
        with chdir(path.parent):  # a socket's address is too short for a whole path
            server.bind(path.name)
        server.listen()
        threading.Thread(target=self._serve, args=(server,), daemon=True).start()
        try:
            yield
        finally:
            path.unlink(missing_ok=True)

    def _serve(self, server: socket.socket) -> None:
        while True:
            caller, _ = server.accept()
            with suppress(OSError), caller:
                caller.settimeout(ANSWER_S)
                if (request := caller.recv(16)) == b"stop":
                    self._waiting.append(caller.detach())  # it closes when this process ends
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
                else:
                    reply = self._status() if request == b"status" else self._who
                    caller.sendall(json.dumps(reply).encode())

    def _status(self) -> dict[str, Any]:
        try:
            if self.status:
                return asdict(self.status())
        except Exception as error:  # This thread must stay, or the site could not be stopped.
            return {"error": str(error)}
        return {"error": "The site is starting. Try again in a few seconds."}


@dataclass(frozen=True)
class Running:
    name: str
    topology: str | None
    socket: Path

    def status(self) -> dict[str, Any]:
        reply: dict[str, Any] = json.loads(self._ask("status", ANSWER_S))
        if "error" in reply:
            raise PasserbyError(reply["error"])
        return reply

    def stop(self) -> None:
        """Returns when the command has ended."""
        self._ask("stop", STOP_S)

    def _ask(self, request: str, timeout_s: float) -> bytes:
        try:
            return _ask(self.socket, request, timeout_s)
        except OSError as error:
            raise PasserbyError(f"The site {self.name} does not answer ({error}).") from None


def find_running(wanted: str | None) -> Running:
    """Returns the site with that name or topology; otherwise the only one, or this folder's."""
    sites = list(_running())
    path = str(Path(wanted or "topology.yaml").resolve())
    chosen = [site for site in sites if site.topology == path or site.name == wanted]
    chosen = chosen or ([] if wanted else sites)
    if len(chosen) == 1:
        return chosen[0]
    if not sites:
        raise PasserbyError("No site is running. `passerby run` starts one.")
    listed = ", ".join(f"{site.name} ({site.topology or 'no topology'})" for site in sites)
    if chosen:
        raise InputError(f"Several sites are running: {listed}. Give one's name or topology.")
    raise PasserbyError(f"{wanted}: no such site is running. These are: {listed}.")


def _running() -> Iterator[Running]:
    for path in sorted(state_folder("running").glob("*.socket")):
        try:
            yield Running(**json.loads(_ask(path, "who", ANSWER_S)), socket=path)
        except ConnectionRefusedError:  # its command was killed
            path.unlink(missing_ok=True)
        except (OSError, ValueError):  # it is ending, or suspended
            continue


def _ask(path: Path, request: str, timeout_s: float) -> bytes:
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(timeout_s)
        with chdir(path.parent):
            link.connect(path.name)
        link.sendall(request.encode())
        return b"".join(iter(lambda: link.recv(1 << 16), b""))
