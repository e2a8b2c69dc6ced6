"""What `run`, `status` and `stop` do without Ray."""

import io
import socket
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

import jsonschema
import pytest
from rich.console import Console
from ruamel.yaml import YAML

from passerby.commands.control import ControlSocket, find_running
from passerby.commands.remote import require_reachable
from passerby.commands.state import site_token, state_folder
from passerby.commands.status import show
from passerby.config.loading import load_topology
from passerby.errors import InputError, PasserbyError
from passerby.messages.status import CameraStatus, NodeStatus, PoolStatus, SiteStatus
from tests.video.servers import free_port

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ("deep" * 40)))
    monkeypatch.delenv("PASSERBY_TOKEN", raising=False)
    monkeypatch.chdir(tmp_path)


def test_a_generated_token_is_the_sites_own_and_is_kept(monkeypatch):
    token, path = site_token("../home")
    assert (token, path) == site_token("../home")
    assert path.parent == state_folder("tokens")
    assert len(token) >= 32
    assert site_token("office")[0] != token
    monkeypatch.setenv("PASSERBY_TOKEN", "chosen")
    assert site_token("../home") == ("chosen", None)


def test_a_site_is_found_by_name_by_topology_or_by_the_current_folder(tmp_path):
    with ControlSocket("home", tmp_path / "a" / "topology.yaml").open():
        assert find_running(None).name == "home"
        with ControlSocket("office", None).open():
            assert find_running("office").name == "office"
            assert find_running("a/topology.yaml").name == "home"
            with pytest.raises(InputError, match="Several sites"):
                find_running(None)
            (tmp_path / "a").mkdir()
            with chdir("a"):
                assert find_running(None).name == "home"
        with pytest.raises(PasserbyError, match="no such site"):
            find_running("office")
        with pytest.raises(PasserbyError, match="is starting"):
            find_running("home").status()


def test_what_a_killed_command_left_is_cleared_away():
    with chdir(state_folder("running")), socket.socket(socket.AF_UNIX) as dead:
        dead.bind("dead.socket")
    with pytest.raises(PasserbyError, match="No site is running"):
        find_running(None)
    assert not list(state_folder("running").iterdir())


def test_a_cluster_that_is_not_there_is_reported_at_once():
    with pytest.raises(PasserbyError, match="nothing answers"):
        require_reachable(f"127.0.0.1:{free_port()}")
    for mistyped in ("127.0.0.1", "ray://127.0.0.1:10001", ":6379", "127.0.0.1:99999"):
        with pytest.raises(InputError, match="HOST:PORT"):
            require_reachable(mistyped)


def test_the_table_keeps_names_as_text_and_says_why_a_count_is_unknown():
    cameras = {
        "[red]door": CameraStatus("offline", "it refused the connection.", node="192.0.2.2"),
        "yard": CameraStatus("live", people=0, fps=5.0, latency_s=0.6123, awake_reason="It rains."),
    }
    nodes = NodeStatus("192.0.2.1", 0.0, 0, 0), NodeStatus("192.0.2.2", 8.0, 2, 1)
    status = SiteStatus(cameras, {"net": PoolStatus(1, provider="cpu")}, nodes, ("Overloaded.",))
    show(asdict(status), Console(file=(printed := io.StringIO()), width=100))
    lines = [" ".join(line.split()) for line in printed.getvalue().splitlines()]
    assert {"[red]door offline unknown 0 0 0 no 192.0.2.2", "yard live 0 5 0.61 0 0 no"} < set(
        lines
    )
    assert {"192.0.2.2 8 2 1", "yard: cannot sleep. It rains."} < set(lines)
    assert lines[-2:] == ["[red]door: it refused the connection.", "Overloaded."]


@pytest.mark.parametrize("name", ["ssh.yaml", "aws.yaml"])
def test_the_cluster_files_fit_rays_schema_and_start_a_valid_site(name):
    from importlib.metadata import distribution

    schema = distribution("ray").locate_file("ray/autoscaler/ray-schema.json")
    config = YAML(typ="safe").load(DEPLOY / name)
    jsonschema.validate(config, YAML(typ="safe").load(schema))
    assert load_topology(DEPLOY.parent / config["file_mounts"]["~/site"] / "topology.yaml").cameras
