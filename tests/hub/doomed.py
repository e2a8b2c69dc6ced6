"""A hub that stores visits as fast as it can and says which, until it is killed."""

import asyncio
import itertools
import sys
import time
from dataclasses import replace

from passerby.messages.events import Media
from tests.events.scripted import NOON, event, events_of, hand_in, person, record


async def main(folder):
    async with events_of(folder) as hub:
        for track in itertools.count(await hub.last_track("door") + 1):
            visit = event(time.time() - NOON, lasted_s=0, closed=False, track=track)
            await hand_in(hub, [visit])
            hub.observe("door", [record(2, person(0.5, track=track), start_s=visit.start_s)], {})
            await hand_in(hub, [Media(visit.id, "clip", visit.id.encode() * 5000, 1)])
            print(visit.id, track, flush=True)
            if track % 2:
                await hand_in(hub, [replace(visit, seen_s=visit.start_s + 2, closed=True)])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
