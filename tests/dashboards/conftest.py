from contextlib import AsyncExitStack

import aiohttp
import pytest

from tests.dashboards.browser import chromium, open_page, own_network
from tests.dashboards.small_site import running


@pytest.fixture
def network():
    """Whether the test has a network of its own. List it before fixtures that open sockets."""
    with own_network() as own:
        yield own


@pytest.fixture
async def start_site(network, tmp_path):
    """`await start_site({NAME: camera settings}, viewer={...}, play=False)`."""
    async with AsyncExitStack() as stack:

        async def start(cameras, **options):
            return await stack.enter_async_context(running(tmp_path / "data", cameras, **options))

        yield start


@pytest.fixture
async def browser(network, program):
    # On the machine's own network, Chromium must not announce its candidates by multicast.
    flags = [] if network else ["--disable-features=WebRtcHideLocalIpsWithMdns"]
    async with chromium(program("chromium"), *flags) as browser:
        yield browser


@pytest.fixture
async def visit(browser):
    """`await visit(url)` opens a page. Any uncaught error in it fails the test."""
    pages = []

    async def visit(url, **options):
        pages.append(await open_page(browser, url, **options))
        return pages[-1]

    yield visit
    assert [error for page in pages for error in page.errors] == []


@pytest.fixture
async def client(network):
    """An HTTP client that keeps no cookies."""
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as client:
        yield client
