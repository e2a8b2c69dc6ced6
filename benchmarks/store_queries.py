"""How fast the events API answers, over HTTP, with a million events stored.

    python benchmarks/store_queries.py [--events N] [--cameras N] [--keep DIR]

The events are spread over 30 days. One camera, zone and kind are rare, since a filter that matches
almost nothing is the hardest for a store. Exits with 1 if an answer takes 100 ms or more.
"""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import aiohttp

from dashboards.server.viewer import Viewer
from passerby.config.topology import Topology
from passerby.hub.events import SiteEvents
from passerby.messages.events import Event, event_id
from passerby.messages.mode import LIVE
from passerby.storage.folder import Folder
from passerby.storage.heat import COLUMNS, HOUR_S, ROWS, save_heat
from passerby.storage.schema import DATABASE
from passerby.storage.store import Store

LIMIT_MS = 100
SPAN_S = 30 * 86_400
TOKEN = "a-token-for-this-benchmark"
PATHS = [
    "events",
    "events?limit=1000",
    "events?since=24h&limit=60",
    "events?until=29d",
    "events?camera=camera-3&kind=crossing",
    "events?camera=rare",
    "events?kind=camera",
    "events?zone=porch",
    "events?zone=rare&kind=dwell",
    "events?camera=rare&zone=gate&kind=visit",
    "events?starred=true&zone=rare",
    "counts?since=24h",
    "counts?since=7d",
    "counts?since=30d",
    "counts?since=30d&camera=camera-3&zone=gate",
    "cameras/camera-0/heat?since=30d",
    "history",
]


def made_up(count: int, cameras: int, now_s: float) -> Iterator[Event]:
    chance = random.Random(0)
    for number in range(count):
        start_s = now_s - SPAN_S * (1 - number / count)
        camera = "rare" if number < 5 else f"camera-{chance.randrange(cameras)}"
        kind = chance.choices(["visit", "crossing", "dwell", "camera"], [60, 35, 5, 0.01])[0]
        zones = {
            "visit": ("porch", "path")[: number % 3],
            "crossing": ("gate",),
            "dwell": ("porch",),
        }
        yield Event(
            event_id(start_s, number),
            kind,
            camera,
            start_s,
            start_s + 8,
            closed=True,
            zones=("rare",) if 5 <= number < 10 else zones.get(kind, ()),
            track=number,
            direction=chance.choice(["in", "out"]) if kind == "crossing" else None,
        )


def fill(path: Path, count: int, cameras: int) -> None:
    folder, now_s, started_s = Folder(path), time.time(), time.process_time()
    folder.lock()
    with closing(Store(folder)) as store:
        store.add_events(made_up(count, cameras, now_s))
        with store.db:
            store.db.execute("UPDATE events SET starred = 1 WHERE seq % 1000 = 0")
        hours = range(int(now_s - SPAN_S) // HOUR_S, int(now_s) // HOUR_S + 1)
        cells = Counter(random.Random(0).choices(range(ROWS * COLUMNS), k=2000))
        save_heat(store, {("camera-0", hour): cells for hour in hours}, {})
    folder.unlock()
    each_us, size = (
        (time.process_time() - started_s) / count * 1e6,
        (path / DATABASE).stat().st_size,
    )
    print(f"{count:,} events: {each_us:.0f} µs of CPU and {size / count:.0f} bytes each")


async def measure(path: Path) -> float:
    topology = Topology(cameras={"camera-0": "sim://empty"}, data_dir=path, viewer={"port": 0})
    events = SiteEvents(topology, LIVE)
    await events.start()
    viewer = Viewer(SimpleNamespace(topology=topology, events=events, watch=lambda _: None), TOKEN)
    url, slowest_ms = await viewer.start(), 0.0
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
        print(f"{'GET /api/…':<46}{'first':>9}{'median':>9}{'CPU':>9}")
        for path_and_query in PATHS:
            times_ms, cpu_s = [], time.process_time()
            for _ in range(9):
                started_s = time.perf_counter()
                async with session.get(f"{url}/api/{path_and_query}") as reply:
                    await reply.read()
                times_ms.append((time.perf_counter() - started_s) * 1000)
            cpu_ms = (time.process_time() - cpu_s) / len(times_ms) * 1000
            figures = times_ms[0], statistics.median(times_ms), cpu_ms
            print(f"{path_and_query:<46}" + "".join(f"{ms:6.1f} ms" for ms in figures))
            slowest_ms = max(slowest_ms, figures[1])
    await viewer.stop()
    await events.stop()
    return slowest_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--cameras", type=int, default=16)
    parser.add_argument("--keep", type=Path, help="a folder for the store, filled only once")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = given.keep or Path(scratch)
        if not (path / DATABASE).exists():
            fill(path, given.events, given.cameras)
        slowest_ms = asyncio.run(measure(path))
    print(f"The slowest median is {slowest_ms:.0f} ms; the limit is {LIMIT_MS} ms.")
    sys.exit(slowest_ms >= LIMIT_MS)


if __name__ == "__main__":
    main()
