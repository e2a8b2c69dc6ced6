"""Hosts made of Linux namespaces, on a network with no route out. They need root."""

import os
import subprocess
import sys
from pathlib import Path

import psutil

from tests.actors.sites import descendants, until

INSIDE = "PASSERBY_IN_NAMESPACES"
UNSHARE = [
    "unshare",
    "--pid",
    "--net",
    "--mount",
    "--uts",
    "--fork",
    "--mount-proc",
    "--kill-child",
]
OPERATOR = "192.0.2.100"
HOME = Path("/home/site")

# Ray learns its own address by aiming a socket at a public DNS server. This aims it at ourselves.
SITECUSTOMIZE = """
import sys

class Finder:
    def find_spec(self, name, path, target=None):
        if name == "ray._private.services":
            import ray._common.network_utils as module

            probe = module.node_ip_address_from_perspective
            module.node_ip_address_from_perspective = lambda address=None: probe(address or "{}:1")

sys.meta_path.insert(0, Finder())
"""


def enter(module: str) -> None:
    """Runs the calling module again in namespaces of its own, which end all it starts with it."""
    if not os.environ.get(INSIDE):
        # A shell as the first process reaps the daemons that Ray leaves.
        command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-m", module, *sys.argv[1:]]
        os.execvpe(UNSHARE[0], [*UNSHARE, *command], {**os.environ, INSIDE: "1"})
    shell(f"""
        mount -t tmpfs tmpfs /tmp; mount -t tmpfs tmpfs /home; mount -t tmpfs tmpfs /dev/shm
        mkdir {HOME}; ip link set lo up
        ip link add switch type bridge; ip address add {OPERATOR}/24 dev switch
        ip link set switch up
    """)
    for name in [name for name in os.environ if "proxy" in name.lower()]:
        del os.environ[name]
    (HOME / "ray_bootstrap_config.yaml").write_text("{}\n")
    (HOME / "sitecustomize.py").write_text(SITECUSTOMIZE.format(OPERATOR))
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    os.environ.update(HOME=str(HOME), PATH=path, PYTHONPATH=f"{HOME}:{Path.cwd()}")
    os.environ.pop("TMPDIR", None)


def shell(script: str) -> None:
    subprocess.run(["sh", "-ec", script], check=True)


class Host:
    """A machine with its own sshd, processes, /tmp and home.

    Its venv borrows the libraries of this Python, so that pip has only Passerby to install.
    """

    def __init__(self, name: str, address: str, key: Path) -> None:
        self.name, self.address = name, address
        libraries = Path(psutil.__file__).parents[1]
        script = f"""
            key=$(cat {key}.pub)
            for folder in /tmp /home /run /dev/shm; do mount -t tmpfs tmpfs $folder; done
            hostname {name}; mkdir -p /run/sshd {HOME}/.ssh; cd {HOME}
            sed 's|^root:.*|root:x:0:0::{HOME}:/bin/bash|' /etc/passwd > /run/passwd
            mount --bind /run/passwd /etc/passwd
            echo "$key" > .ssh/authorized_keys; ssh-keygen -q -t ed25519 -N '' -f /run/host-key
            {sys.executable} -m venv --without-pip venv
            packages=$(echo venv/lib/*/site-packages)
            echo {libraries} > $packages/borrowed.pth
            echo '{SITECUSTOMIZE.format(address)}' > $packages/sitecustomize.py
            echo 'exec ~/venv/bin/python -m ray.scripts.scripts "$@"' > venv/bin/ray
            echo 'exec ~/venv/bin/python -m pip "$@" --no-index --no-build-isolation' > venv/bin/pip
            sed -i '1i #!/bin/sh' venv/bin/ray venv/bin/pip; chmod +x venv/bin/ray venv/bin/pip
            until ip link show wire > /dev/null 2>&1; do sleep 0.1; done
            ip address add {address}/24 dev wire; ip link set lo up; ip link set wire up
            /usr/sbin/sshd -D -f /dev/null -h /run/host-key -o StrictModes=no \\
                -o PasswordAuthentication=no -o ListenAddress={address}
            exit
        """
        self._unshare = subprocess.Popen(
            [*UNSHARE, "sh", "-ec", script], env={"PATH": os.defpath + ":/usr/sbin"}
        )
        self._first = until(lambda: psutil.Process(self._unshare.pid).children())[0]
        shell(f"""
            ip link add {name} type veth peer name wire netns {self._first.pid}
            ip link set {name} master switch up
        """)
        until(lambda: self.processes("sshd:"))
        self.home = Path(f"/proc/{self._first.pid}/root{HOME}")

    def processes(self, title: str = "") -> list[psutil.Process]:
        return list(descendants(self._first.pid, title))

    def plug(self, connected: bool) -> None:
        """Unplugged at the switch, it sees no error: its packets just vanish."""
        shell(f"ip link set {self.name} {'master switch' if connected else 'nomaster'}")

    def power_off(self) -> None:
        self.plug(False)
        self._unshare.kill()
        self._unshare.wait()
