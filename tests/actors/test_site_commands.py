"""`run --detach`, `status` and `stop`, on one machine and with `--address`."""

import json
import os
import re
import shutil
import stat
import subprocess
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from actors.runtime import isolation
from passerby.experts.shipped import WEIGHTS
from tests.actors.sites import (
    PASSERBY,
    RunningSite,
    all_that_others_see,
    descendants,
    is_running,
    passerby,
    until,
)
from tests.video import clips
from tests.video.servers import USER, MjpegServer, free_port

PASSWORD = "typed-on-the-command-line"
SMALL = """
name: rack
data_dir: data
segmentation: {use: none}
detectors: {net: {model: builtin, path: net.onnx, replicas: 1}}
cameras:
  near: {source: "sim://empty", node: garage}
  far: {source: "sim://empty", node: attic}
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    for kind in ("DATA", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind))
    monkeypatch.delenv("PASSERBY_TOKEN", raising=False)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    for command in commands_under(tmp_path):
        end(command.pid)


def commands_under(home):
    """The `passerby run` processes that this test started, wherever they have got to."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            own = process.environ().get("XDG_STATE_HOME") == str(home / "STATE")
            if own and "passerby run" in " ".join(process.cmdline()):
                found.append(process)
    return found


def end(pid):
    with suppress(psutil.NoSuchProcess):
        for process in (*descendants(pid), psutil.Process(pid)):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def status(*options):
    done = passerby("status", "--json", *options)
    return json.loads(done.stdout) if done.returncode == 0 else {"cameras": {}}


def states(*options):
    return [camera["state"] for camera in status(*options)["cameras"].values()]


def test_a_detached_site_hides_its_secrets_and_stops_when_told(home):
    pictures = clips.moving_square(100)
    with MjpegServer(lambda number: pictures[number % 100], PASSWORD) as camera:
        source = camera.url.replace("//", f"//{USER}:{PASSWORD}@")
        started = passerby("run", source, "--port", "0", "--detach", "--out", "records.jsonl")
        assert started.returncode == 0, started.stderr
        until(lambda: states() == ["live"])

        url, token_file, log = re.findall(r"http://\S+|/\S+\.(?:txt|log)", started.stdout)
        token = Path(token_file).read_text().strip()
        assert stat.S_IMODE(Path(token_file).stat().st_mode) == 0o600
        request = urllib.request.Request(
            url + "metrics", None, {"Authorization": f"Bearer {token}"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            seen = reply.read().decode() + started.stdout + passerby("status").stdout
        (command,) = commands_under(home)
        seen += all_that_others_see(command.pid) + Path(log).read_text()
        assert f"passerby run http://127.0.0.1:{camera.server_port} " in seen
        assert not any(secret in seen for secret in (PASSWORD, "hunter2", token))

        processes = [command, *descendants(command.pid)]
        assert passerby("stop").stdout == "Stopped passerby.\n"  # by way of SIGTERM
    until(lambda: not is_running(command))
    assert not any(map(is_running, processes))
    assert (home / "records.jsonl").read_text().endswith("}\n")
    assert "No site is running" in passerby("stop").stderr


@contextmanager
def head_node(monkeypatch):
    """A cluster of one node, on loopback. Gives its process and the option that reaches it."""
    with tempfile.TemporaryDirectory(prefix="pby-", dir="/tmp") as folder:
        for name, value in isolation.local_environment(Path(folder)).items():
            monkeypatch.setenv(name, value)
        port = free_port()
        options = f"--port={port} --temp-dir={folder} --object-store-memory={100 << 20}"
        options += (
            " --head --block --labels=passerby=garage --min-worker-port=0 --max-worker-port=0"
        )
        head = subprocess.Popen([PASSERBY, "node", *options.split()], stdout=subprocess.PIPE)
        try:
            assert any(b"--block" in line for line in head.stdout)
            yield head, ("--address", f"127.0.0.1:{port}")
        finally:
            end(head.pid)
            head.wait()
            head.stdout.close()


def test_on_a_cluster_a_site_outlives_its_command_only_if_detached(home, monkeypatch):
    shutil.copy(WEIGHTS / "detector-int8.onnx", home / "net.onnx")
    with head_node(monkeypatch) as (head, address):
        with RunningSite(home, SMALL, *address) as site:
            site.await_records("near")
            assert "passerby=attic" in site.status()["cameras"]["far"]["reason"]
            assert list((home / "CACHE").glob("passerby/shipped/*/path/net.onnx"))
            site.process.kill()
            until(lambda: not descendants(head.pid, "Actor"))

        started = passerby("run", "--port", "0", "--detach", *address)
        assert started.returncode == 0, started.stderr
        os.kill(commands_under(home)[0].pid, 9)
        until(lambda: states(*address) == ["live", "offline"])
        assert passerby("stop", "rack", *address).stdout == "Stopped rack.\n"
        until(lambda: not descendants(head.pid, "Actor"))
