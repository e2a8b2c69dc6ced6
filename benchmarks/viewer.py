"""What watching costs a running site: time to the first picture, CPU, and detection delay.

    python benchmarks/viewer.py [--cameras 4] [--height 720]

Runs `passerby run` on looping cameras. Chromium times the first picture. The other
viewers are WebRTC peers that receive without decoding, since real ones bring their own machines.
Needs the `test` extra and Chromium, and takes under two minutes.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import sys
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime
from fractions import Fraction
from pathlib import Path

import aiohttp
import av
import numpy as np
import psutil
from aiortc import RTCBundlePolicy, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.codecs.base import EncoderConfig
from aiortc.codecs.h264 import H264Encoder

from dashboards.server.live import ice
from dashboards.server.live.broadcast import LINGER_S
from passerby.config.cameras import Camera
from passerby.config.viewer import ViewerSettings
from passerby.video.recording import Recording

sys.path.append(str(Path(__file__).parents[1]))
from tests.dashboards.browser import chromium, open_page, own_network

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--cameras", type=int, default=4)
parser.add_argument("--height", type=int, default=720)
OPTIONS = parser.parse_args()
CAMERAS = [f"camera{n}" for n in range(OPTIONS.cameras)]
SIZE, FPS = (OPTIONS.height * 16 // 9, OPTIONS.height), 15
BITS_PER_S = round(2_000_000 * (OPTIONS.height / 720) ** 2)
CLIP_S = 6
WINDOW_S = 2 * CLIP_S  # whole loops, so that each window gives the detectors the same work
SCREEN = {"width": 1920, "height": 1200}  # tiles that are out of view do not play
TOKEN = "a-token-for-the-benchmark"


def write_clip(path):
    """The simulated plaza with sensor noise, which makes the encoder use its bitrate."""
    noise = np.random.default_rng(0).integers(0, 9, (8, SIZE[1], SIZE[0], 1), np.uint8)
    rate = {"b": str(BITS_PER_S), "maxrate": str(BITS_PER_S), "bufsize": str(BITS_PER_S)}
    with av.open(path, "w") as file:
        options = {"preset": "superfast", "tune": "zerolatency", "g": str(2 * FPS), **rate}
        stream = file.add_stream("libx264", FPS, options)
        stream.width, stream.height = SIZE
        for frame in Recording(Camera(source=f"sim://plaza?seconds={CLIP_S}", detect_fps=FPS)):
            image = np.minimum(frame.picture.bgr(size=SIZE), 246) + noise[frame.index % 8]
            picture = av.VideoFrame.from_ndarray(image, format="bgr24")
            picture.pts, picture.time_base = frame.index, Fraction(1, FPS)
            file.mux(stream.encode(picture))
        file.mux(stream.encode())


def reencoding_cores(path):
    """What aiortc spends on each viewer when it is given frames, as peers do."""
    encoder, config = H264Encoder(), EncoderConfig(max_payload_size=1200, target_bitrate=BITS_PER_S)
    spent_s = 0
    with av.open(path) as file:
        for frame in file.decode():
            start_s = time.process_time()
            encoder.encode(frame, config=config)
            spent_s += time.process_time() - start_s
    return spent_s / CLIP_S


class Site:
    def __init__(self, process, url, out):
        self.url = url
        self._process, self._out = psutil.Process(process.pid), out

    def cpu_s(self):
        family = [self._process, *self._process.children(recursive=True)]
        return {process.pid: sum(process.cpu_times()[:2]) for process in family}

    async def measure(self):
        """The cores that the whole site uses, and the delays from arrival to written record."""
        before, start_s, delays_s = self.cpu_s(), time.monotonic(), []
        with self._out.open() as records:
            records.readlines()
            while time.monotonic() < start_s + WINDOW_S:
                await asyncio.sleep(0.02)
                for line in records.readlines():
                    if line.startswith("{") and line.endswith("\n"):
                        arrival = datetime.fromisoformat(json.loads(line)["time"])
                        delays_s.append(time.time() - arrival.timestamp())
        spent_s = sum(cpu_s - before.get(pid, 0) for pid, cpu_s in self.cpu_s().items())
        return spent_s / (time.monotonic() - start_s), delays_s


@asynccontextmanager
async def running_site(folder, clip):
    topology, out = folder / "topology.yaml", folder / "records.jsonl"
    # Nobody scores 1, which leaves detection running but makes no event: clips are written in
    # bursts, minutes apart, which would land in one measurement and not the others.
    cameras = {name: {"source": str(clip), "loop": True, "min_score": 1} for name in CAMERAS}
    topology.write_text(json.dumps({"name": "benchmark", "cameras": cameras, "data_dir": "data"}))
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("passerby"), "run", topology, "--port", "0", "--out", out),
        env=os.environ | {"PASSERBY_TOKEN": TOKEN},
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        link = re.search(r"http://[\d.:]+", (await process.stdout.readline()).decode())
        yield Site(process, link[0], out)
    finally:
        process.terminate()
        await process.wait()


@asynccontextmanager
async def viewer(client, site, cameras):
    """Yields a list whose one item is the number of video bytes received."""
    peer = RTCPeerConnection(RTCConfiguration([], bundlePolicy=RTCBundlePolicy.MAX_BUNDLE))
    for _ in cameras:
        peer.addTransceiver("video", "recvonly")
    channel = peer.createDataChannel("overlay", negotiated=True, id=0)
    transport, received = channel.transport.transport, [0]
    ice.confine(transport.transport._connection, ["127.0.0.1"], ViewerSettings())

    async def count(data, arrival_time_ms):
        received[0] += len(data)

    transport._handle_rtp_data = count
    await peer.setLocalDescription(await peer.createOffer())
    wishes = {camera: {} for camera in cameras}
    body = {"cameras": cameras, "wishes": wishes, "offer": peer.localDescription.sdp}
    reply = await (await client.post(f"{site.url}/api/live/webrtc", json=body)).json()
    await peer.setRemoteDescription(RTCSessionDescription(reply["answer"], "answer"))
    try:
        yield received
    finally:
        await client.delete(f"{site.url}/api/live/sessions/{reply['session']}")
        await peer.close()


async def measure_watched(site, pages):
    """`pages` lists the cameras of each viewer. Also gives the mean bitrate of a stream."""
    async with AsyncExitStack() as stack:
        client = aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"})
        await stack.enter_async_context(client)
        counts = [await stack.enter_async_context(viewer(client, site, page)) for page in pages]
        await asyncio.sleep(2)
        before = sum(count[0] for count in counts)
        cores, delays_s = await site.measure()
        received = sum(count[0] for count in counts) - before
    return cores, delays_s, 8 * received / WINDOW_S / sum(map(len, pages))


async def first_pictures_s(site):
    """From opening the link: the site's first visit ever, on idle streams, and on running ones."""
    async with chromium(shutil.which("chromium")) as browser:
        times_s = []
        for pause_s in (0, LINGER_S + 1, 0, LINGER_S + 1, 0):
            await asyncio.sleep(pause_s)
            link = f"{site.url}/?token={TOKEN}&transport=webrtc"
            page = await open_page(browser, link, viewport=SCREEN)
            count = f"Object.keys(spy.firstPictureMs).length === {len(CAMERAS)}"
            await page.wait_for_function(f"() => {count}", polling=200)
            times_s.append(max((await page.evaluate("spy.firstPictureMs")).values()) / 1000)
            await page.goto("about:blank")
            await page.context.close()
    return times_s[0], max(times_s[1::2]), max(times_s[2::2])


def print_table(rows):
    unwatched = (rows["nobody"][1] + rows["nobody again"][1]) / 2
    print("watching                   site CPU  per stream  Mbit/s  records  delay p50    p95")
    for label, (streams, cores, delays_s, bitrate) in rows.items():
        each = f"{(cores - unwatched) / streams:10.1%} {bitrate / 1e6:7.2f}" if streams else ""
        p50, p95 = np.percentile(delays_s, [50, 95])
        print(f"{label:26} {cores:8.1%}  {each:18} {len(delays_s):8} {p50:8.2f} s {p95:4.2f} s")


async def main(folder):
    write_clip(clip := folder / "plaza.mp4")
    reencoding = reencoding_cores(clip)
    async with running_site(folder, clip) as site:
        await asyncio.sleep(CLIP_S + 1.5 * len(CAMERAS))
        rows = {"nobody": (0, *await site.measure(), 0)}
        rows["1 viewer, all cameras"] = len(CAMERAS), *await measure_watched(site, [CAMERAS])
        crowd = [[CAMERAS[n % len(CAMERAS)]] for n in range(20)]
        rows["20 viewers, 1 camera each"] = 20, *await measure_watched(site, crowd)
        await asyncio.sleep(LINGER_S + 1)
        rows["nobody again"] = 0, *await site.measure(), 0
        print_table(rows)
        first_s, idle_s, running_s = await first_pictures_s(site)

    print(f"re-encoding one stream for one viewer: {reencoding:.1%} of a core")
    print(f"all pictures, first visit ever: {first_s:.2f} s")
    print(f"all pictures, nobody else watching: {idle_s:.2f} s")
    print(f"all pictures, streams already running: {running_s:.2f} s")
    print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    with own_network(), tempfile.TemporaryDirectory() as name:
        asyncio.run(main(Path(name)))
