"""Debian's Firefox, driven by WebDriver BiDi. Start it only in a network of the test's own."""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from itertools import count

import aiohttp

from tests.dashboards.browser import SPY

# Firefox offers H.264 over WebRTC only once it has downloaded the OpenH264 plug-in, though it then
# decodes with FFmpeg. With no network, the plug-in's manifest alone stands in for the download.
MANIFEST = """\
Name: fakeopenh264
Description: A manifest with no code
Version: 1.0
APIs: encode-video[h264], decode-video[h264]
"""


class Tab:
    def __init__(self, socket):
        self._socket, self._ids, self._context = socket, count(), None

    async def open(self, url):
        await self._call("session.new", capabilities={})
        spy = f"() => {{{SPY.read_text()}}}"
        await self._call("script.addPreloadScript", functionDeclaration=spy)
        self._context = (await self._call("browsingContext.create", type="tab"))["context"]
        await self._call(
            "browsingContext.navigate", context=self._context, url=url, wait="complete"
        )

    async def evaluate(self, expression):
        reply = await self._call(
            "script.evaluate",
            expression=f"(async () => JSON.stringify(await ({expression})))()",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    async def _call(self, method, **params):
        await self._socket.send_json({"id": next(self._ids), "method": method, "params": params})
        reply = await self._socket.receive_json()
        assert reply["type"] == "success", reply
        return reply["result"]


@asynccontextmanager
async def firefox(path, folder):
    (plug_in := folder / "gmp-fakeopenh264" / "1.0").mkdir(parents=True)
    (plug_in / "fakeopenh264.info").write_text(MANIFEST)
    environment = {"HOME": str(folder), "MOZ_GMP_PATH": str(plug_in)}
    options = "--headless", "--profile", folder, "--remote-debugging-port=0"
    with (log := folder / "log.txt").open("w") as output:
        process = await asyncio.create_subprocess_exec(
            path, *options, stdout=output, stderr=output, env=environment
        )
    try:
        while not (address := re.search(r"ws://\S+", log.read_text())):
            assert process.returncode is None, log.read_text()
            await asyncio.sleep(0.1)
        async with (
            aiohttp.ClientSession() as client,
            client.ws_connect(f"{address[0]}/session") as socket,
        ):
            yield Tab(socket)
    finally:
        process.terminate()
        await process.wait()
