"""format-1 is a data folder that version 0.1.0 wrote, and format-1.json is what it read there."""

import json
import shutil
from pathlib import Path

from passerby.storage.filters import Filter
from passerby.storage.heat import read_heat
from tests.events.scripted import event, events_of, hand_in, stored

RELEASED = Path(__file__).with_name("format-1")


async def test_a_released_data_folder_opens_whole_and_takes_new_events(folder):
    shutil.copytree(RELEASED, folder)
    released = json.loads(RELEASED.with_suffix(".json").read_text())
    expected = [each | {"person": None} for each in released]
    visit, dwell = (each["id"] for each in expected[:2])
    assert stored(folder) == expected

    async with events_of(folder, retention={"days": 3650}) as hub:
        read, media = hub.archive.read, hub.archive.folder.media
        assert (hub.paused, await hub.last_track("door")) == ({"yard"}, 41)
        assert media(visit, "snapshot").read_bytes() == b"a snapshot"
        assert media(dwell, "clip").read_bytes() == b"a clip"
        assert await read(lambda log: log.clip_span(dwell)) == (2, 7)
        assert (await read(lambda log: read_heat(log.db, "door", Filter().span_ms))).sum() == 3
        assert len(await read(lambda log: log.db.execute("SELECT * FROM outbox").fetchall())) == 4
        await hand_in(hub, [event(60)])
    assert stored(folder)[:-1] == expected


def test_it_is_read_without_being_changed_in_a_read_only_folder(folder):
    shutil.copytree(RELEASED, folder)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for path in (*before, folder):
        path.chmod(0o500)
    assert [event["person"] for event in stored(folder)] == [None] * len(
        json.loads(RELEASED.with_suffix(".json").read_text())
    )
    assert {path: path.read_bytes() for path in before} == before
    folder.chmod(0o700)
