"""Chromium, kept away from the network, and a way to see what a page paints."""

import ctypes
import os
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from playwright.async_api import async_playwright

CLONE_NEWNET = 0x40000000
OWN_ADDRESS = "192.0.2.1"
PATIENCE_MS = 60_000
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE {OWN_ADDRESS}",
]
SPY = Path(__file__).with_name("spy.js")


@contextmanager
def own_network():
    """Moves this thread, and what it starts, into a network with no route out.

    Yields False, having done nothing, where that is not allowed. Chromium gathers no ICE candidate
    on loopback alone, hence the veth pair. A late IPv6 address would abort its requests.
    """
    libc = ctypes.CDLL(None)
    if sys.platform != "linux" or not shutil.which("ip"):
        yield False
        return
    with Path("/proc/thread-self/ns/net").open() as outside:
        if libc.unshare(CLONE_NEWNET):
            yield False
            return
        try:
            commands = f"""link set lo up
                link add near type veth peer name far
                link set near addrgenmode none
                link set far addrgenmode none
                address add {OWN_ADDRESS}/24 dev near
                link set near up
                link set far up
            """.strip()
            subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)
            yield True
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


@asynccontextmanager
async def chromium(path, *flags):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=os.fspath(path), args=[*FLAGS, *flags]
        )
        try:
            yield browser
        finally:
            await browser.close()


async def open_page(browser, url, **options):
    """A page that keeps its uncaught errors in `errors`, with spy.js installed."""
    context = await browser.new_context(**{"viewport": {"width": 1000, "height": 620}, **options})
    context.set_default_timeout(PATIENCE_MS)
    await context.add_init_script(path=SPY)
    page = await context.new_page()
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(error))
    await page.goto(url)
    return page


async def painted(page, camera, count):
    """What the spy saw of the next `count` frames of a camera."""
    return await page.evaluate("([camera, count]) => spy.next(camera, count)", [camera, count])
