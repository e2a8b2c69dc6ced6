"""What may lie between a browser and the site: nginx, another host, a link that goes silent."""

import asyncio
import subprocess
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from tests.actors.sites import until
from tests.dashboards.browser import OWN_ADDRESS


@contextmanager
def nginx(program, folder, path, upstream):
    """Serves `upstream` under that path, with the headers that the manual gives."""
    temporary = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{each}_temp_path {each};" for each in temporary)}
            server {{
                listen {OWN_ADDRESS}:80;
                location {path} {{
                    proxy_pass {upstream};
                    proxy_set_header Host $http_host;
                    proxy_set_header X-Forwarded-Proto $scheme;
                }}
            }}
        }}""")
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            until((folder / "nginx.pid").exists, 30)
            yield f"http://{OWN_ADDRESS}{path}"
        finally:
            server.terminate()


@contextmanager
def on_another_host(program, folder):
    """Yields a command that runs the program on a host that reaches only `own_network`."""
    with subprocess.Popen(["unshare", "--net", "sleep", "600"]) as host:
        try:
            own = Path("/proc/thread-self/ns/net").readlink()
            until(lambda: Path(f"/proc/{host.pid}/ns/net").readlink() != own)
            enter = ["nsenter", "--target", str(host.pid), "--net"]
            here = f"link add here type veth peer name there netns {host.pid}\nlink set here up"
            here += "\nroute add 198.51.100.2 dev here"
            there = "link set lo up\naddress add 198.51.100.2/32 dev there\nlink set there up"
            there += f"\nroute add {OWN_ADDRESS} dev there"
            for prefix, commands in (([], here), (enter, there)):
                subprocess.run(
                    [*prefix, "ip", "-batch", "-"], input=commands, text=True, check=True
                )
            (script := folder / "far.sh").write_text(
                f'#!/bin/sh\nexec {" ".join(enter)} {program} "$@"\n'
            )
            script.chmod(0o700)
            yield script
        finally:
            host.kill()


@asynccontextmanager
async def cable(url):
    """Yields another address of the site, and an event. While that is clear, nothing passes."""
    plugged, relays = asyncio.Event(), set()
    plugged.set()

    async def pump(reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                await plugged.wait()
                writer.write(data)
        await plugged.wait()
        writer.close()

    async def relay(reader, writer):
        far = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        relays.update(map(asyncio.create_task, (pump(reader, far[1]), pump(far[0], writer))))

    server = await asyncio.start_server(relay, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", plugged
    finally:
        server.close()
        for task in relays:
            task.cancel()
