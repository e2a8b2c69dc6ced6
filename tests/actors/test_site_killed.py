import asyncio
import json
import random
import subprocess
from contextlib import suppress
from datetime import datetime

import psutil

from tests.actors.sites import PASSERBY, RunningSite
from tests.events.scripted import until
from tests.notify.test_webhook import Hook

SITE = """
cameras:
  plaza: {source: 'sim://plaza', lines: {gate: {points: [[0.5, 0], [0.5, 1]]}}}
notify: [{webhook: 'HOOK'}]
data_dir: data
"""


async def run_and_kill(folder, hook, delay_s):
    """Returns the records and the stored events of a site that was killed some time after its
    first notification."""
    with RunningSite(folder, SITE.replace("HOOK", hook.url)) as site:
        await until(lambda: any(not body["late"] for body in hook.taken), 200)
        await asyncio.sleep(delay_s)
        processes = [psutil.Process(site.process.pid), *site.processes()]
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, 5)
    listed = subprocess.check_output([PASSERBY, "events", site.topology, "--format", "jsonl"])
    return site.records(), {e["id"]: e for e in map(json.loads, listed.splitlines())}


def ends_before_last_sighting_s(records, visit):
    last = max(r["time"] for r in records if visit["track"] in [p["track"] for p in r["people"]])
    return (datetime.fromisoformat(last) - datetime.fromisoformat(visit["end"])).total_seconds()


async def test_after_kill_9_of_the_whole_site_every_announced_event_is_stored_and_closed(tmp_path):
    hook = await Hook().up()
    try:
        records, stored = await run_and_kill(tmp_path, hook, random.Random(5).uniform(1, 4))
    finally:
        await hook.down()
    assert set(hook.ids) <= set(stored)
    assert all(event["end"] for event in stored.values())
    visits = [event for event in stored.values() if event["kind"] == "visit"]
    assert any(visit["snapshot"] for visit in visits)
    # A record is written to --out just before the store sees it, so one report may be missing.
    assert all(ends_before_last_sighting_s(records, visit) < 5 for visit in visits)
