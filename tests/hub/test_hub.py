import asyncio
import json
import os
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from passerby.errors import PasserbyError
from passerby.hub.hub import Hub
from passerby.messages.mode import LIVE, REPLAY
from passerby.messages.plan import Output, Plan
from passerby.messages.supervision import SupervisorNews
from passerby.tasks import Notices, keep_running
from tests.events.scripted import event, site, stored, until
from tests.pipeline.reports import report


@asynccontextmanager
async def hub_of(folder, out, mode=LIVE):
    hub = Hub(Plan(site(folder), (Output(out),), mode), apply=None)
    await hub.start(None)
    try:
        yield hub
    finally:
        await hub.stop()


def problems(hub):
    return " ".join(hub.status().problems)


async def test_an_output_that_nobody_reads_costs_no_camera_and_no_event(
    folder, tmp_path, monkeypatch
):
    monkeypatch.setattr("passerby.hub.outputs.SLOW_S", 0.1)
    monkeypatch.setattr("passerby.hub.outputs.MAX_WAITING", 900)
    os.mkfifo(out := tmp_path / "out")
    async with hub_of(folder, out) as hub:
        for number in range(1000):
            await hub.report(report(events=(event(number),)), 0)
        await until(lambda: "900 wait in memory, and 100 are lost" in problems(hub))
        assert hub.status().cameras["door"].state == "live"
        await until(lambda: len(stored(folder)) == 1000)
        with out.open() as reader:
            lines = await asyncio.to_thread(lambda: [reader.readline() for _ in range(900)])
            await until(
                lambda: problems(hub) == "--out works again. It lost 100 records while it did not."
            )
    assert {json.loads(line)["camera"] for line in lines} == {"door"}


async def test_an_output_that_cannot_be_written_is_a_problem_live_and_ends_a_replay(
    folder, tmp_path
):
    out = tmp_path / "gone" / "out"
    async with hub_of(folder, out) as hub:
        await hub.report(report(), 5)
        assert "cannot write" in problems(hub)
        out.parent.mkdir()
        await hub.report(report(), 5)
        assert ("works again" in problems(hub), len(out.read_text().splitlines())) == (True, 1)
    with pytest.raises(PasserbyError, match="cannot write"):
        async with hub_of(folder, tmp_path / "absent" / "out", REPLAY) as hub:
            await hub.report(report(), REPLAY.write_wait_s)


async def test_a_store_that_cannot_be_written_ends_a_replay(folder, tmp_path):
    async with hub_of(folder, tmp_path / "out", REPLAY) as hub:
        await hub.events.archive.write(lambda s: s.db.execute("PRAGMA max_page_count = 1").close())
        with pytest.raises(PasserbyError, match="is full"):
            await hub.report(report(events=(event(reason="x" * 9000),)), REPLAY.write_wait_s)


async def test_a_silent_supervisor_and_lost_events_are_problems(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("passerby.hub.hub.UNSUPERVISED_S", 0.2)
    async with hub_of(folder, tmp_path / "out") as hub:
        await until(lambda: "The supervisor is not answering" in problems(hub))
        await hub.report(replace(report(), lost=3), 0)
        hub.hear(SupervisorNews())
        (problem,) = hub.status().problems
        assert ("of door were lost" in problem, hub.status().cameras["door"].lost) == (True, 3)


async def test_a_task_that_fails_is_started_again_and_named(monkeypatch):
    monkeypatch.setattr("passerby.tasks.RESTART_S", 0)
    notices, divisors = Notices(), [1, 0]

    async def divide():
        return 1 / divisors.pop()

    assert await keep_running(divide, notices) == 1
    (notice,) = notices
    assert "divide failed (ZeroDivisionError)" in notice
