"""Runs `ray up` with deploy/ssh.yaml on three hosts made of namespaces, and does it harm.

    sudo python -m benchmarks.cluster

Run it in the project's folder. It needs sshd, rsync, iproute2, Chromium and hatchling, takes about
eight minutes, and reaches nothing outside its namespaces.
"""

import asyncio
import json
import os
import shutil
import subprocess
import time
import urllib.request
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from actors.runtime import isolation
from benchmarks.cluster import namespaces
from benchmarks.cluster.namespaces import HOME, Host, shell
from benchmarks.cluster.sampling import arrival_s, machine_load
from passerby.experts.shipped import WEIGHTS
from passerby.simulation.scenes import LOOP_S
from passerby.storage.times import read_time
from tests.actors.sites import TOKEN, read_records, until
from tests.dashboards.browser import chromium

URL = "http://192.0.2.1:8080"
CONFIG = HOME / "cluster.yaml"
CUT_S = 20
CAMERAS = ("a", "b", "c", "d")
# The model's file is on the head alone, so the workers must be sent it.
TOPOLOGY = f"""
name: rack
camera_defaults:
  lines:
    left: {{points: [[0.3, 0], [0.3, 1]]}}
    middle: {{points: [[0.5, 0], [0.5, 1]]}}
    right: {{points: [[0.7, 0], [0.7, 1]]}}
cameras: {json.dumps(dict.fromkeys(CAMERAS, "sim://plaza"))}
detectors:
  net: {{model: builtin, path: {HOME}/head-only.onnx}}
segmentation: {{use: none}}
viewer: {{host: 0.0.0.0}}
"""

failures = []


def verdict(passed: object, finding: str) -> None:
    print(f"{'ok  ' if passed else 'FAIL'} {finding} ({machine_load()})", flush=True)
    if not passed:
        failures.append(finding)


def get(path: str) -> Any:
    request = urllib.request.Request(URL + path, headers={"Authorization": f"Bearer {TOKEN}"})
    with urllib.request.urlopen(request, timeout=20) as reply:
        return json.load(reply)


def live_nodes() -> dict[str, str]:
    """Where each live camera runs."""
    with suppress(OSError):
        cameras = get("/api/status")["cameras"]
        return {name: c["node"] for name, c in cameras.items() if c["state"] == "live"}
    return {}


def await_balance() -> dict[str, str]:
    until(lambda: sorted(Counter(live_nodes().values()).values()) == [2, 2], 600)
    return live_nodes()


def ray(*arguments: str) -> str:
    done = subprocess.run(["ray", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout


def bring_up(head: Host, key: Path) -> None:
    """The shipped file is changed only in its login, its site, and by `--out`."""
    config = YAML().load(Path("deploy/ssh.yaml"))
    config["auth"] = {"ssh_user": "root", "ssh_private_key": str(key)}
    config["file_mounts"]["~/site"] = str(HOME / "site")
    config["head_start_ray_commands"][-1] += " --out ~/records.jsonl"
    YAML().dump(config, CONFIG)
    (HOME / "site").mkdir()
    (HOME / "site" / "topology.yaml").write_text(TOPOLOGY)
    (head.home / "secrets.env").write_text(f"PASSERBY_TOKEN={TOKEN}\n")
    shutil.copy(WEIGHTS / "detector-int8.onnx", head.home / "head-only.onnx")
    started_s = time.time()
    ray("get-auth-token", "--generate")
    ray("up", "--yes", str(CONFIG))
    up_s, placed = time.time() - started_s, await_balance()
    print(f"`ray up` took {up_s:.0f} s; after {time.time() - started_s:.0f} s: {placed}")
    print(ray("exec", str(CONFIG), "passerby status --address auto"))


def edit() -> None:
    (HOME / "site" / "topology.yaml").write_text(TOPOLOGY + "fusion: {rule: average}\n")
    ray("rsync-up", str(CONFIG), str(HOME / "site" / "topology.yaml"), "~/site/")
    with suppress(AssertionError):
        until(lambda: get("/api/site")["rule"] == "average", 20)
    verdict(get("/api/site")["rule"] == "average", "an edit by `ray rsync-up` is taken up")


async def count_playing() -> int:
    async with chromium(shutil.which("chromium")) as browser:
        page = await browser.new_page()
        await page.goto(f"{URL}/?token={TOKEN}")
        playing = "[...document.querySelectorAll('video')].filter(v => v.currentTime > 2).length"
        for _ in range(60):
            if (count := int(await page.evaluate(playing))) == len(CAMERAS):
                break
            await asyncio.sleep(1)
        return count


def check_events(what: str, cameras: list[str], start_s: float, end_s: float) -> None:
    """The scene repeats, so each crossing of one loop earlier must be in the store again."""
    events = get("/api/events?kind=crossing&limit=1000")["events"]
    times = [(e["camera"], e["zone"], read_time("", e["start"], None) or 0) for e in events]
    due = [
        (camera, line, at_s + LOOP_S)
        for camera, line, at_s in times
        if camera in cameras and start_s <= at_s + LOOP_S <= end_s
    ]
    found = sum(any(e[:2] == d[:2] and abs(e[2] - d[2]) < 1 for e in times) for d in due)
    verdict(due and found == len(due), f"{what}: {found} of {len(due)} crossings stored")


def check_once_each(workers: list[Host]) -> None:
    def running() -> int:
        return sum(len(worker.processes("CameraActor")) for worker in workers)

    with suppress(AssertionError):
        until(lambda: running() == len(CAMERAS), 60)
    verdict(running() == len(CAMERAS), f"{running()} camera actors for {len(CAMERAS)} cameras")


def check_no_gap(head: Host, cameras: list[str], start_s: float, end_s: float) -> None:
    records = [r for r in read_records(head.home / "records.jsonl") if not r["unknown"]]
    gaps = [
        later - earlier
        for camera in cameras
        for earlier, later in pairwise(arrival_s(r) for r in records if r["camera"] == camera)
        if start_s < later < end_s
    ]
    verdict(max(gaps) < 1, f"the other cameras' longest gap between records: {max(gaps):.1f} s")


def kill_hub(head: Host, workers: list[Host]) -> None:
    """Twice over, so that it is away for long enough to miss something."""
    time.sleep(LOOP_S + 5)
    killed_s = time.time()
    while time.time() < killed_s + 10:
        for hub in head.processes("HubActor"):
            hub.kill()
        time.sleep(0.2)
    await_balance()
    back_s = time.time()
    time.sleep(8)
    check_events(f"hub away for {back_s - killed_s:.0f} s", list(CAMERAS), killed_s, back_s)
    check_once_each(workers)


def cut_off(head: Host, workers: list[Host]) -> None:
    time.sleep(LOOP_S)
    placed, cut_s = live_nodes(), time.time()
    workers[0].plug(False)
    time.sleep(CUT_S)
    workers[0].plug(True)
    time.sleep(15)
    own = [name for name, node in placed.items() if node == workers[0].address]
    await_balance()
    check_once_each(workers)
    check_events(f"worker cut off for {CUT_S} s", own, cut_s, cut_s + CUT_S - 1)
    check_no_gap(head, [name for name in placed if name not in own], cut_s, cut_s + CUT_S)


def power_off(head: Host, workers: list[Host]) -> None:
    time.sleep(10)
    placed, killed_s = await_balance(), time.time()
    workers[1].power_off()
    until(lambda: list(live_nodes().values()) == [workers[0].address] * len(CAMERAS))
    taken_s = time.time() - killed_s
    verdict(taken_s <= 30, f"worker powered off: its cameras were live again in {taken_s:.0f} s")
    others = [name for name, node in placed.items() if node == workers[0].address]
    check_no_gap(head, others, killed_s, time.time())


def take_down(hosts: list[Host]) -> None:
    def left() -> list[str]:
        return [
            " ".join(p.cmdline())[:120]
            for host in hosts
            for p in host.processes()
            if p.name() != "sshd"
        ]

    started_s = time.time()
    ray("down", "--yes", str(CONFIG))
    with suppress(AssertionError):
        until(lambda: not left(), 150)
    verdict(not left(), f"{time.time() - started_s:.0f} s after `ray down`, left: {left()}")


def main() -> None:
    namespaces.enter("benchmarks.cluster")
    os.environ.update(isolation.EVERYWHERE)
    key = HOME / "key"
    shell(f"ssh-keygen -q -t ed25519 -N '' -f {key}")
    head, *workers = (
        Host(name, f"192.0.2.{n}", key) for n, name in enumerate(("head", "one", "two"), 1)
    )
    try:
        bring_up(head, key)
        playing = asyncio.run(count_playing())
        verdict(playing == len(CAMERAS), f"the page plays {playing} of {len(CAMERAS)} cameras")
        for harm in (kill_hub, cut_off, power_off):
            harm(head, workers)
        edit()
        take_down([head, workers[0]])
    except BaseException:
        failures.append("it did not finish")
        raise
    finally:
        logs = [*head.home.glob(".local/state/passerby/logs/*")]
        logs += head.home.parents[1].glob("tmp/ray/session_2*/logs/monitor.err")
        for log in logs if failures else ():
            print(log.name, log.read_text()[-4000:], sep="\n")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
