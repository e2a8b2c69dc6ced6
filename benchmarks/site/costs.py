"""What following people costs, and how long "Find similar" takes."""

import tempfile
import time
from contextlib import closing
from itertools import groupby
from pathlib import Path

from benchmarks.site.scoring import in_order, topology_of
from benchmarks.site.simulated import Pinhole, clothes, wanderer
from passerby import EventLog, Record
from passerby.hub.people import BATCH_S
from passerby.messages.events import Event, event_id
from passerby.messages.site import Learnt, SiteReply, SiteRequest
from passerby.messages.wire import pack, unpack
from passerby.site.census import Census
from passerby.site.layout import Layout
from passerby.site.roster import Roster, setup_for
from passerby.site.tracker import SiteTracker
from passerby.storage.folder import Folder
from passerby.storage.people import similar
from passerby.storage.store import Store

SECONDS, STAY_S, PEOPLE = 120, 30, 3
ANGLES = (0, 80, 170, 260)


def rooms(cameras: int) -> list[list[Record]]:
    """Four cameras see each room, in which three people are always walking, and come and go."""
    views = []
    for room in range(cameras // len(ANGLES)):
        starts_s = range(-STAY_S, SECONDS, STAY_S // PEOPLE)
        walkers = [wanderer(room * 100 + n, s, s + STAY_S) for n, s in enumerate(starts_s)]
        views += [list(Pinhole(f"{room}/{a}", a).film(walkers, SECONDS)) for a in ANGLES]
    return views


def live_cost(views: list[list[Record]]) -> tuple[float, Learnt]:
    """Returns the milliseconds for each busy camera-second, from a cold start, and what was learnt.

    It covers the hub's work, the messages and the tracker, and leaves out only Ray's own.
    """
    topology, records = topology_of(view[0].camera for view in views), in_order(views)
    setup, roster = setup_for(topology, Learnt()), Roster(str)
    census, layout, tracker = Census(roster), Layout(setup), SiteTracker(setup)
    started_s = time.process_time()
    for _, batch in groupby(records, lambda record: record.pts_s // BATCH_S):
        labelled = [roster.label(record, layout) for record in batch]
        frames = tuple(roster.frame(each, each.pts_s) for each in labelled if census.observe(each))
        request = unpack(pack(SiteRequest(frames)), SiteRequest)
        reply = unpack(pack(tracker.update(request.frames)), SiteReply)
        roster.apply(reply.changes)
        layout = Layout(setup_for(topology, reply.learnt)) if reply.learnt else layout
    busy_s = sum(v[-1].pts_s * sum(bool(r.people) for r in v) / len(v) for v in views)
    return 1000 * (time.process_time() - started_s) / busy_s, tracker.learnt


def find_similar_s(visits: int) -> float:
    """Returns the time of the first search in a store of that many visits."""
    looks = [clothes(seed) for seed in range(1000)]
    events = [
        Event(
            event_id(n, n), "visit", f"camera-{n % 20}", n, n + 5, True, appearance=looks[n % 1000]
        )
        for n in range(visits)
    ]
    with tempfile.TemporaryDirectory() as name:
        (folder := Folder(Path(name))).lock()
        with closing(Store(folder)) as store:
            store.add_events(events)
        with closing(EventLog(folder.path)) as log:
            started_s = time.perf_counter()
            found = similar(log, log.get(events[0].id), None, 24)
            taken_s = time.perf_counter() - started_s
        folder.unlock()
    assert all(visit["likeness"] > 0.99 for visit in found)
    return taken_s
