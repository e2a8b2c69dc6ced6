"""Runs the real `passerby` command, as a user would."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil

PASSERBY = str(Path(sys.executable).with_name("passerby"))
DEMO = Path(__file__).parents[2] / "topology.yaml"
TOKEN = "a-token-for-the-tests-only"


def until(condition, timeout_s=120):
    """The condition's first true value. The limit is generous, for a loaded machine."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "the condition did not come about"
        time.sleep(0.2)
    return value


def read_records(path):
    """Leaves out a last line that is being written."""
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def passerby(*arguments, **options):
    command = [PASSERBY, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


def descendants(pid, title=""):
    """The processes under that one whose title has that text, such as DetectorActor."""
    found = []
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                if is_running(child) and title in " ".join(child.cmdline()):
                    found.append(child)
    return found


def ray_folder(pid):
    """Where the Ray under that process keeps its logs."""
    arguments = descendants(pid, "raylet")[0].cmdline()
    return Path(next(a for a in arguments if a.startswith("--session_dir=")).partition("=")[2])


def all_that_others_see(pid):
    """The titles of a command's processes, and all of its Ray's logs."""
    titles = []
    for process in (psutil.Process(pid), *descendants(pid)):
        with suppress(psutil.Error):
            titles += process.cmdline()
    logs = [path for path in (ray_folder(pid) / "logs").rglob("*") if path.is_file()]
    assert any(path.name.startswith("gcs_server") for path in logs)
    return "\n".join([*titles, *(path.read_text(errors="replace") for path in logs)])


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class RunningSite:
    """`passerby run` on a topology's text, in a folder of its own. Use it in a `with`."""

    def __init__(self, folder, topology, *options, prefix=(), env=None, echo=True):
        self._echo = echo
        self.topology = folder / "topology.yaml"
        self.topology.write_text(topology)
        self.out, self.log = folder / "records.jsonl", folder / "log.txt"
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.env = {**os.environ, "PASSERBY_TOKEN": TOKEN, **(env or {})}
        command = [PASSERBY, "run", self.topology, "--out", self.out, "--port", str(port), *options]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, *command],
                cwd=folder,
                env=self.env,
                stdout=log,
                stderr=log,
                process_group=0,
            )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        started = self.processes()
        self.process.send_signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        for process in started:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.kill()
        self.process.wait()
        if self._echo or failure:
            print(self.log.read_text())  # pytest shows it if the test failed

    def get(self, path, patch=None):
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        body = patch and json.dumps(patch).encode()
        request = urllib.request.Request(self.url + path, body, headers, method=body and "PATCH")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=30) as reply:
            return json.load(reply)

    def status(self):
        """/api/status, or nothing while the hub is not listening."""
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError):
            return self.get("/api/status")
        return {"cameras": {}, "pools": {}}

    def await_live(self, timeout_s=120):
        def live():
            cameras = self.status()["cameras"].values()
            return cameras and all(camera["state"] == "live" for camera in cameras)

        until(live, timeout_s)

    def await_records(self, camera, accept=lambda record: not record["unknown"]):
        """The first record of that camera from now on that `accept` takes."""
        known = len(self.records())
        return until(
            lambda: next(
                (r for r in self.records()[known:] if r["camera"] == camera and accept(r)), None
            )
        )

    def edit(self, topology):
        self.topology.with_suffix(".new").write_text(topology)
        self.topology.with_suffix(".new").replace(self.topology)

    def records(self):
        return read_records(self.out)

    def processes(self, title=""):
        return descendants(self.process.pid, title)
