"""The private names of libraries that Passerby uses. If one has changed, mend its one user."""

import importlib.util
import inspect
import re
from pathlib import Path

import onnxruntime
import ray
from aioice import ice
from aiortc import RTCConfiguration, RTCPeerConnection, rtcrtpsender
from ray._common import constants
from ray._private.node import Node
from ray.experimental import internal_kv

from actors.runtime import private

ROOT = Path(__file__).parents[1]


def parameters(function):
    return list(inspect.signature(function).parameters)


def test_rays_private_names_are_as_they_were():
    assert private.HEAD_RESOURCE == constants.HEAD_NODE_RESOURCE_NAME
    starting = inspect.getsource(Node.start_head_processes)
    assert all(f"self.{starter}(" in starting for starter in private.LEFT_OUT)
    assert "self._ray_params.worker_path" in inspect.getsource(Node.start_raylet)
    assert importlib.util.find_spec(private.WORKER_MODULE)
    assert parameters(Node.get_logs_dir_path) == ["self"]
    assert hasattr(ray._private.worker.global_worker, "node")
    listening = inspect.getsource(ray._private.worker.listen_error_messages)
    assert re.search(r'print_to_stdstream\(\s*\{\s*"lines": .*ignore_prefix=', listening, re.S)
    for verb in ("put", "get", "del"):
        assert {"key", "namespace"} <= {*parameters(getattr(internal_kv, f"_internal_kv_{verb}"))}


async def test_the_private_names_of_aiortc_and_aioice_are_as_they_were():
    assert "RtpTimeline(" in inspect.getsource(rtcrtpsender.RTCRtpSender)
    assert parameters(rtcrtpsender.RtpTimeline.timestamp) == ["self", "encoder_timestamp"]
    peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
    connection = peer.createDataChannel("any").transport.transport.transport._connection
    assert (type(connection), connection._protocols) == (ice.Connection, [])
    assert parameters(connection.get_component_candidates) == ["component", "addresses", "timeout"]
    assert "self.get_component_candidates(" in inspect.getsource(connection.gather_candidates)
    await peer.close()


def test_onnx_runtimes_module_that_lists_openvinos_devices_is_where_it_was():
    """The function itself is only in the OpenVINO build."""
    assert onnxruntime.capi._pybind_state.get_available_providers()


def test_no_other_module_touches_a_private_name():
    users = {
        str(path.relative_to(ROOT))
        for package in ("actors", "dashboards", "passerby")
        for path in (ROOT / package).rglob("*.py")
        if re.search(r"(?<!self)(?<!cls)\._(?!_|fields)[a-z]|__ray_", path.read_text())
    }
    live = {f"dashboards/server/live/{name}.py" for name in ("ice", "webrtc_link")}
    assert users == {"actors/runtime/private.py", "passerby/experts/providers.py", *live}
