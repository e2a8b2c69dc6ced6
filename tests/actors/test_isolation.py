"""A local run, traced in a network namespace of its own that has no route out."""

import ipaddress
import os
import re
import subprocess

import pytest

from tests.actors.sites import DEMO, PASSERBY, read_records

# An interface with an address gives Ray and the viewer somewhere to listen, were they to try.
SET_UP = """
ip link set lo up
ip link add near type veth peer name far
ip address add 192.0.2.1/24 dev near
ip link set near up
ip link set far up
exec "$@"
"""
ADDRESS = re.compile(r'inet_addr\("([^"]+)"\)|inet_pton\(AF_INET6, "([^"]+)"')


@pytest.fixture
def traced(program, tmp_path):
    """Runs a command, and gives the system calls in which it named an address beyond loopback."""
    alone = [program("unshare"), "--net", "--map-root-user"]
    if subprocess.run([*alone, program("ip"), "link"], capture_output=True).returncode:
        pytest.skip("this user may not make a network namespace")
    trace = tmp_path / "trace.txt"
    strace = [program("strace"), "-f", "--seccomp-bpf", "-qq", "-s0", "-o", trace]
    strace += ["-e", "trace=connect,bind,sendto,sendmmsg", "-e", "signal=none"]

    def run(*command):
        own = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
        subprocess.run(
            [*alone, "sh", "-ec", SET_UP, "sh", *strace, *command],
            cwd=tmp_path,
            env=own,
            check=True,
        )
        calls = [
            (line, found)
            for line in trace.read_text().splitlines()
            if (found := ADDRESS.search(line))
        ]
        assert calls, "the trace saw no address at all"
        return [line for line, found in calls if not is_loopback(found[1] or found[2])]

    return run


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_the_trace_notices_a_connection_beyond_loopback(traced):
    assert traced("bash", "-c", ": <>/dev/udp/192.0.2.1/9")


def test_a_local_run_neither_contacts_nor_listens_on_anything_but_loopback(traced, tmp_path):
    (tmp_path / "topology.yaml").write_text(DEMO.read_text())
    # Long enough for ONNX Runtime, which would make its first report after about ten seconds.
    assert traced(PASSERBY, "run", "--duration", "15", "--out", "records.jsonl") == []
    assert read_records(tmp_path / "records.jsonl")
