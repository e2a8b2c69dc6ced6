import os
import subprocess
import sys

import pytest

from actors.runtime import isolation
from tests.actors.sites import RunningSite, is_running, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are forks only on Linux")

SITE = """
cameras: {one: 'sim://plaza', two: 'sim://plaza'}
detectors: {builtin: {model: builtin}}
segmentation: {use: none}
"""
PRELOADING = """
import sys, psutil, actors.preloaded
print(psutil.Process().num_threads(), "onnxruntime" in sys.modules)
"""


def test_what_is_preloaded_starts_no_thread(tmp_path):
    environment = os.environ | isolation.local_environment(tmp_path)
    said = subprocess.check_output([sys.executable, "-c", PRELOADING], env=environment, text=True)
    assert said.split() == ["1", "False"]


def replace_a_camera(site):
    """Kills a camera actor, checks that the other lives on, and returns the one that comes."""
    killed, spared = site.processes("CameraActor")
    killed.kill()
    (new,) = until(lambda: set(site.processes("CameraActor")) - {killed, spared})
    assert is_running(spared)
    return new


def test_actors_are_forks_that_die_alone_and_end_with_a_killed_command(tmp_path):
    with RunningSite(tmp_path, SITE) as site:
        site.await_live()
        server = replace_a_camera(site).parent()
        assert "actors.runtime.fork_server" in server.cmdline()
        assert set(site.processes("Actor")) <= set(server.children())
        everyone, agents = [server, *server.children()], site.processes("Agent")
        site.process.kill()
        until(lambda: not any(map(is_running, everyone)))
        for agent in filter(is_running, agents):  # Ray's own would stay for a minute.
            agent.kill()


def test_without_the_fork_server_actors_live_on_and_are_still_replaced(tmp_path):
    with RunningSite(tmp_path, SITE) as site:
        site.await_live()
        (server,) = site.processes("actors.runtime.fork_server")
        forks, (killed, spared) = server.children(), site.processes("CameraActor")
        server.kill()
        killed.kill()
        until(lambda: site.processes("CameraActor"))  # The forks are no longer its descendants.
        site.await_records("one")
        site.await_records("two")
        assert is_running(spared)
    until(lambda: not any(map(is_running, forks)))
