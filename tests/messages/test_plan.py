import pickle
from pathlib import Path

from passerby.config.topology import Topology
from passerby.messages.plan import Plan


def topology(**keys):
    return Topology.model_validate({"cameras": {"door": "sim://empty"}} | keys)


def test_an_edit_keeps_what_the_command_line_and_the_defaults_settled():
    running = Plan(topology(viewer={"port": 9000}, data_dir="/events"), written=topology())
    edited = running.edited(topology(latency_s=2, viewer={"max_viewers": 3}), None)
    assert (edited.topology.viewer.port, edited.topology.data_dir) == (9000, Path("/events"))
    assert (edited.topology.latency_s, edited.topology.viewer.max_viewers) == (2, 3)
    assert edited.notice is None


def test_keys_that_need_a_restart_are_named_and_the_rest_is_taken_up():
    edited = Plan(topology()).edited(topology(name="b", viewer={"port": 1}, latency_s=2), None)
    assert edited.notice == "Restart the site to take up the new name and viewer.port."
    assert edited.topology == topology(latency_s=2)


def test_a_cameras_actors_get_no_secret_but_their_own():
    site = topology(
        cameras={name: {"source": "sim://empty", "password": f"{name}-secret"} for name in "ab"},
        viewer={"tokens": {"guard": {"token": "the-guards-own-secret"}}},
        camera_defaults={"password": "usual-secret"},
        notify=[{"webhook": "http://127.0.0.1/hook-secret"}],
    )
    sent = pickle.dumps(Plan(site, token="site-secret").for_camera("a"))
    assert sent.count(b"-secret") == sent.count(b"a-secret") == 1
