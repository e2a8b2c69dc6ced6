import io
import json
import re
import socket
import sys

import cv2
import pytest

import cli
from passerby.commands import sizing
from passerby.commands.check import check
from passerby.config.topology import Topology
from passerby.errors import InputError, PasserbyError
from tests.video.clips import moving_square, write
from tests.video.servers import USER, RtspServer, free_port, write_certificate

ONE_POOL = {"detectors": {"builtin": {"model": "builtin"}}, "segmentation": {"use": "none"}}


def rows(output):
    """The cells of each line of a table, by its first."""
    lines = (re.split(r"\s{2,}", line.strip()) for line in output.splitlines())
    return {cells[0]: cells[1:] for cells in lines}


def test_a_working_site_is_described_and_photographed(tmp_path, capsys):
    clip = write(tmp_path / "a.mp4", moving_square(30), 10, "libx265")
    cameras = {"[red]../yard": str(clip), "plaza": "sim://plaza"}
    check(Topology(cameras=cameras), snapshots=tmp_path / "shots", timeout_s=60)
    output = capsys.readouterr().out
    table = rows(output)
    assert table["[red]../yard"] == [
        "yes",
        "none",
        "hevc",
        "160×96",
        "10 fps",
        "1.0 s",
        "re-encoded",
        "?",
    ]
    assert table["plaza"] == [
        "yes",
        "none",
        "h264",
        "768×432",
        "15 fps",
        "2.0 s",
        "untouched",
        "no",
    ]
    assert table["builtin"][:3] == ["builtin", "always", "cpu"]
    assert re.search(r"The site needs about \d+\.\d cores", output)
    shots = {path.name: cv2.imread(str(path)).shape for path in (tmp_path / "shots").iterdir()}
    assert shots == {"red-yard.jpg": (96, 160, 3), "plaza.jpg": (432, 768, 3)}


def test_each_cameras_fault_is_named_and_no_secret_is(program, tmp_path, capsys):
    with RtspServer(program("mediamtx"), tmp_path, "hunter2") as server:
        server.publish("main", write(tmp_path / "a.mp4", moving_square(50), 25, "libx265"))
        server.publish("sub", write(tmp_path / "b.mp4", moving_square(50, (96, 96)), 25))
        cameras = {
            "door": {"source": server.url("main"), "detect_source": server.url("sub")},
            "locked": {"source": server.url("main?key=hunter2"), "password": "wrong"},
            "lost": server.url("hunter2"),
            "dead": f"rtsp://127.0.0.1:{free_port()}/",
        }
        login = {"username": USER, "password": "hunter2"}
        site = Topology.model_validate({"cameras": cameras, "camera_defaults": login, **ONE_POOL})
        with pytest.raises(PasserbyError) as fault:
            check(site, timeout_s=60)
    output = capsys.readouterr().out
    table, advice = rows(output), " ".join(output.split())
    assert table["door (sub)"][:5] == ["yes", "accepted", "h264", "96×96", "25 fps"]
    assert (table["locked"], table["lost"], table["dead"]) == (["yes", "refused"], ["no"], ["no"])
    for words in ("it is hevc", "differ in shape", "lower frame rate", "What works needs"):
        assert words in advice
    assert fault.value.status == 1
    assert re.fullmatch(
        r"cameras.locked.source: .*401.*\ncameras.lost.source: .*404.*\ncameras.dead.*refused.*",
        str(fault.value),
    )
    assert "hunter2" not in output + str(fault.value)


def test_mute_cameras_are_all_tried_within_one_time_limit():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        source = f"rtsp://127.0.0.1:{mute.getsockname()[1]}/"
        with pytest.raises(PasserbyError) as fault:
            check(Topology(cameras=dict.fromkeys("abc", source), **ONE_POOL), timeout_s=0.3)
        mute.settimeout(30)
        for _ in "abc":
            mute.accept()[0].close()
    assert len(re.findall("no picture came|did not answer", str(fault.value))) == 3


def test_a_missing_file_or_model_is_bad_input(tmp_path):
    detectors = {"mine": {"model": str(tmp_path / "a.onnx")}}
    with pytest.raises(InputError, match=r"detectors.mine: .*\ncameras.a.source: .*does not exist"):
        check(Topology(cameras={"a": str(tmp_path / "a.mp4")}, detectors=detectors))


def test_a_missing_or_mismatched_certificate_is_bad_input(tmp_path):
    certificate, key = write_certificate(tmp_path)

    def check_with(**tls):
        check(Topology(cameras={"a": "sim://empty"}, viewer={"tls": tls}, **ONE_POOL))

    check_with(certificate=certificate, key=key)
    with pytest.raises(InputError, match=r"viewer\.tls: .*absent\.pem"):
        check_with(certificate=tmp_path / "absent.pem", key=key)
    with pytest.raises(InputError, match=r"viewer\.tls"):
        check_with(certificate=certificate, key=certificate)


def test_a_locale_that_lacks_a_character_does_not_end_the_command(tmp_path, monkeypatch):
    path = tmp_path / "topology.yaml"
    path.write_text(json.dumps({"cameras": {"entrée": "sim://empty"}, **ONE_POOL}))
    monkeypatch.setattr(sys, "argv", ["passerby", "check", str(path)])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "ascii"))
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    assert b"Every source and model works" in printed.getvalue()


def test_the_estimate_charges_always_pools_by_the_frame_and_only_when_busy():
    def cores(when, look_s):
        detectors = {"first": {"model": "builtin"}, "second": {"model": "hog", "when": when}}
        site = Topology(cameras={"a": "sim://plaza", "b": "sim://plaza"}, detectors=detectors)
        return sizing.cores_needed(site, {"a": 0.5, "b": 0.5}, {"second": look_s})

    free, always, doubt = cores("always", 0), cores("always", 0.1), cores("doubt", 0.1)
    assert 1 < free.quiet == always.quiet < 1.5
    assert always.busy - free.busy == pytest.approx(2 * 5 * 0.1)
    assert free.busy < doubt.busy < always.busy
