"""Faults and edits on a real site. Most tests share one, which each leaves as it found it."""

import json
import os
import re
import signal
import time
from contextlib import contextmanager

import cv2
import pytest

from passerby.events.faults import FAULT_S
from tests.actors.sites import (
    TOKEN,
    RunningSite,
    all_that_others_see,
    is_running,
    passerby,
    ray_folder,
    until,
)
from tests.video import clips
from tests.video.servers import USER, RtspServer, free_port, write_certificate
from tests.video.web_camera import WebCamera

PASSWORD = "correct-horse-42"
SLOW_TO_LOAD = """
import time
from pathlib import Path

class Expert:
    def __init__(self, gate):
        Path(gate + ".loading").touch()
        while not Path(gate).exists():
            time.sleep(0.1)

    def detect(self, image):
        return []
"""


def topology(cameras="", model="builtin", plaza=""):
    return f"""
name: shared
data_dir: data
segmentation: {{use: none}}
detectors:
  net: {{replicas: 1, model: {model}}}
cameras:
  plaza: {{source: "sim://plaza", {plaza}}}
  {cameras}
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with RunningSite(folder, topology(), env={"DOOR_PASSWORD": PASSWORD}) as site:
        site.await_live()
        yield site


@pytest.fixture
def site(shared):
    yield shared
    print(shared.log.read_text())
    if shared.process.poll() is None:
        if shared.topology.read_text() != topology():
            edit(shared, topology())
        until(lambda: list(shared.status()["cameras"]) == ["plaza"])
        for role in ("CameraActor", "DetectorActor"):
            until(lambda role=role: len(shared.processes(role)) == 1)
        shared.await_live()


def edit(site, text, outcome="the edit was taken up"):
    before = site.log.read_text().count(outcome)
    site.edit(text)
    until(lambda: site.log.read_text().count(outcome) > before)


@contextmanager
def starting_nothing(site):
    """Holds back new actors, which otherwise may replace a dead one before anyone sees the gap."""
    (server,) = site.processes("actors.runtime.fork_server")
    server.suspend()
    try:
        yield
    finally:
        server.resume()


def plaza(site):
    return site.status()["cameras"].get("plaza", {})


def workers(site):
    return {
        p.pid for role in ("Camera", "Fusion", "Detector") for p in site.processes(f"{role}Actor")
    }


def with_people(record):
    return record["people"] and not record["unknown"]


def problems(site):
    return " ".join(site.status().get("problems", ()))


def visits(site, camera):
    return site.get(f"/api/events?camera={camera}&kind=visit")["events"]


def test_a_recording_is_analysed_from_its_first_frame(site):
    first = site.records()[0]
    assert (first["frame"], first["missing"]) == (0, [])


def test_status_shows_the_site_as_a_table_and_as_json(site):
    until(lambda: site.status()["pools"]["net"]["replicas"])
    found = json.loads(passerby("status", "--json", site.topology).stdout)
    assert found.keys() == site.status().keys()
    assert found["pools"]["net"]["replicas"] == found["nodes"][0]["cameras"] == 1
    assert "plaza" in passerby("status", "shared").stdout
    unknown = passerby("status", "elsewhere")
    assert (unknown.returncode, "shared" in unknown.stderr) == (1, True)


def test_a_cameras_first_certificate_outlives_its_actors_and_another_must_be_accepted(
    site, tmp_path
):
    def door(keys):
        edit(site, topology(f'door: {{source: "{server.url}", {keys}}}'))

    def reason():
        return site.status()["cameras"].get("door", {}).get("reason", "")

    jpeg = bytes(cv2.imencode(".jpg", clips.moving_square(1)[0])[1])
    with WebCamera({"/": jpeg}, certificates=[write_certificate(tmp_path)]) as server:
        door("detect_fps: 5")
        site.await_records("door")
        write_certificate(tmp_path)
        door("detect_fps: 4")
        fingerprint = until(lambda: re.findall(r"`(fingerprint: \w+)`", reason()))[0]
        door(fingerprint)
        site.await_records("door")


def test_a_killed_replica_costs_only_frames_that_say_so(site):
    site.await_records("plaza")
    known, shed = len(site.records()) - 1, plaza(site)["shed"]
    restarts = until(lambda: site.status()["pools"].get("net"))["restarts"]
    with starting_nothing(site):
        site.processes("DetectorActor")[0].kill()
        blind = until(lambda: (now := plaza(site))["people"] is None and now)
    assert "no detector is answering (net)" in blind["reason"]
    site.await_records("plaza", with_people)
    site.await_live()
    records = site.records()[known:]
    assert any(record["unknown"] for record in records)
    assert all(record["missing"] == ["net"] * record["unknown"] for record in records)
    due = round((records[-1]["pts_s"] - records[0]["pts_s"]) * 5) + 1
    assert len(records) + plaza(site)["shed"] - shed >= due
    until(lambda: site.status()["pools"]["net"]["restarts"] == restarts + 1)


@pytest.mark.parametrize("roles", [["Camera"], ["Fusion"], ["Hub", "Fusion"]])
def test_killed_actors_are_replaced_and_no_track_id_is_used_again(site, roles):
    site.await_records("plaza", with_people)
    for role in roles:
        site.processes(f"{role}Actor")[0].kill()
    known = len(site.records())
    site.await_records("plaza", lambda record: record["pts_s"] < 1)
    site.await_records("plaza", with_people)
    records = site.records()
    restart = next(n for n in range(known, len(records)) if records[n]["frame"] == 0)
    before, after = (
        {person["track"] for record in part for person in record["people"]}
        for part in (records[:restart], records[restart:])
    )
    assert min(after) > max(before)


def test_an_edit_changes_only_what_it_names_and_outlives_hub_and_supervisor(site):
    untouched = workers(site)
    zone = "zones: {all: {points: [[0, 0], [1, 0], [1, 1], [0, 1]]}}"
    edit(site, topology('lobby: "sim://lobby"', plaza=zone))
    site.await_records("lobby")
    until(lambda: any(visit["zone"] == "all" for visit in visits(site, "plaza")))
    running = workers(site)
    assert untouched < running

    for role in ("Supervisor", "Hub"):
        site.processes(f"{role}Actor")[0].kill()
    site.await_records("lobby")
    until(lambda: site.status()["pools"].get("net", {}).get("replicas") == 1)
    site.await_live()
    assert list(site.status()["cameras"]) == ["plaza", "lobby"]
    assert workers(site) == running

    until(lambda: any(visit["end"] is None for visit in visits(site, "lobby")))
    edit(site, topology(plaza=zone))
    until(lambda: workers(site) == untouched)
    assert all(visit["end"] for visit in visits(site, "lobby"))


def test_a_broken_edit_is_reported_and_changes_nothing(site):
    running = workers(site)
    edit(site, topology(plaza="detect_fsp: 2"), "the edit was refused")
    until(lambda: "Did you mean `detect_fps`?" in problems(site))
    (site.topology.parent / "broken.onnx").write_text("no model")
    edit(site, topology('lobby: "sim://lobby"', "broken.onnx"), "the edit was refused")
    until(lambda: "broken.onnx" in problems(site))
    edit(site, topology(model="builtin, provider: cuda, gpu: 1"), "the edit was refused")
    until(lambda: "`provider: cpu`" in problems(site))
    assert list(site.status()["cameras"]) == ["plaza"]
    edit(site, topology().replace("data_dir: data", "data_dir: other"))
    until(lambda: "Restart the site to take up the new data_dir." in problems(site))
    assert "refused" not in problems(site)
    until(lambda: workers(site) == running)


def test_a_changed_pool_serves_until_its_replacement_has_loaded(site):
    folder, (old,) = site.topology.parent, site.processes("DetectorActor")
    (folder / "slow.py").write_text(SLOW_TO_LOAD)
    site.edit(topology(model=f'"slow.py:Expert", options: {{gate: {folder / "gate"}}}'))
    until((folder / "gate.loading").exists)
    site.await_records("plaza", with_people)
    until(lambda: site.status()["pools"]["net"]["replicas"] == 1)
    (folder / "gate").touch()
    until(lambda: not is_running(old))
    site.await_records("plaza")


def test_hung_actors_are_replaced(site):
    until(lambda: len(site.processes("DetectorActor")) == 1)
    first = site.processes("CameraActor") + site.processes("FusionActor")
    edit(site, topology('lobby: "sim://lobby"\n  street: "sim://street"'))
    for camera in ("lobby", "street"):
        site.await_records(camera)
    second = next(each for each in site.processes("CameraActor") if each not in first)
    hung = [first[1], second, *site.processes("DetectorActor")]
    for process in hung:
        process.suspend()
    until(lambda: not any(map(is_running, hung)))
    for camera in ("plaza", "lobby", "street"):
        site.await_records(camera)


def test_a_camera_comes_back_with_its_server_and_no_secret_shows(site, program, tmp_path):
    clip = clips.write(tmp_path / "door.mp4", clips.moving_square(60), 15)
    with RtspServer(program("mediamtx"), tmp_path, PASSWORD) as server:
        url = server.publish("door", clip).url
        login = f'username: {USER}, password: "${{DOOR_PASSWORD}}"'
        edit(site, topology(f'door: {{source: "{url}", {login}}}'))
        site.await_records("door")
        running, known = workers(site), len(site.records())
        server.kill()
        until(lambda: site.status()["cameras"]["door"]["state"] == "offline")
        assert site.status()["cameras"]["door"]["people"] is None
        replies = json.dumps([site.status(), site.get("/api/site"), site.get("/api/events")])
        server.start()
        site.await_live()
        assert workers(site) == running
        assert any(record["camera"] == "plaza" for record in site.records()[known:])
        seen = all_that_others_see(site.process.pid) + site.log.read_text() + replies
    assert "door" in seen
    assert PASSWORD not in seen
    assert TOKEN not in seen


def test_a_zone_that_the_page_saves_is_running_at_once_in_a_topology_with_a_variable(site):
    edit(site, topology(plaza='password: "${DOOR_PASSWORD}"'))
    whole = {"points": [[0, 0], [1, 0], [1, 1], [0, 1]]}
    assert "saved" in site.get("/api/cameras/plaza/places", {"zones": {"saved": whole}})["zones"]
    assert "saved" in site.get("/api/site")["cameras"][0]["zones"]
    assert "${DOOR_PASSWORD}" in site.topology.read_text()
    until(lambda: any(visit["zone"] == "saved" for visit in visits(site, "plaza")))


def test_a_killed_hub_closes_no_visit_and_announces_no_fault_again(site):
    def faults():
        return site.get("/api/events?camera=gone&kind=camera")["events"]

    edit(site, topology(f'gone: "rtsp://127.0.0.1:{free_port()}/main"'))
    (fault,) = until(faults)
    for path in ray_folder(site.process.pid).parent.glob("*"):  # as a cleaner of /tmp would
        if path.is_file():
            path.unlink()
    site.processes("HubActor")[0].kill()
    until(lambda: site.status()["cameras"].get("gone", {}).get("state") == "offline")
    assert any(v["end"] is None and v["start"] < fault["start"] for v in visits(site, "plaza"))
    time.sleep(FAULT_S + 2)
    assert [(each["id"], each["end"]) for each in faults()] == [(fault["id"], None)]


@pytest.fixture
def own_site(tmp_path):
    with RunningSite(tmp_path, topology()) as site:
        site.await_live()
        yield site


def test_ctrl_c_ends_every_process_and_leaves_whole_records(own_site):
    site = own_site
    until(lambda: any(visit["end"] is None for visit in visits(site, "plaza")))
    started, stopped_s = site.processes(), time.time()
    folder = ray_folder(site.process.pid).parent
    os.killpg(site.process.pid, signal.SIGINT)
    assert site.process.wait(60) == 0
    print(f"ended in {time.time() - stopped_s:.1f} s")
    assert not any(map(is_running, started))
    assert site.out.read_text().endswith("}\n")
    assert site.records()
    assert not folder.exists()
    stored = passerby("events", site.topology, "--format", "jsonl").stdout.splitlines()
    assert stored
    assert all(json.loads(line)["end"] for line in stored)
    assert "Traceback" not in site.log.read_text()


def test_a_pool_that_gathers_looks_serves_several_cameras(tmp_path):
    text = topology('other: {source: "sim://plaza"}', model="builtin, options: {batch: 4}")
    with RunningSite(tmp_path, text) as site:
        for camera in ("plaza", "other"):
            site.await_records(camera, with_people)
        assert "failed together" not in site.log.read_text()
