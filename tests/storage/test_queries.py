import csv
import io
import itertools
import random
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from passerby.errors import InputError
from passerby.storage.counts import SERIES
from passerby.storage.export import export
from passerby.storage.filters import KINDS, Filter
from passerby.storage.queries import EventLog
from passerby.storage.times import read_time
from tests.events.scripted import NOON, event, stored


@pytest.fixture
def log(store, folder):
    with closing(EventLog(folder)) as log:
        yield log


def test_every_mix_of_filters_lists_and_counts_exactly_the_overlapping_events(store, log):
    chance = random.Random(3)
    events = [
        event(
            400 * chance.randrange(20),  # many start in the same millisecond
            kind := chance.choice(KINDS),
            chance.choice(["door", "yard", "it's"]),
            lasted_s=chance.choice([0, 5, 500, 5000]),
            track=track,
            zones=tuple(chance.sample(["porch", "path"], chance.randrange(3))),
            direction=chance.choice(["in", "out"]) if kind == "crossing" else None,
            state=chance.choice(["offline", "live"]) if kind == "camera" else None,
        )
        for track in range(200)
    ]
    store.add_events(events)
    stars = {chosen.id for chosen in events[::3]}
    for key in stars:
        store.star(key, True)
    choices = [None, ["it's", "door"], []], [(), ["dwell"]], [None, "path"], [None, NOON + 2100]
    untils = [None, NOON + 2500, NOON + 6000]
    for *mix, oldest_first in itertools.product(*choices, untils, *[[False, True]] * 2):
        cameras, kinds, zone, since_s, until_s, starred = mix
        expected = [
            e
            for e in sorted(events, key=lambda e: e.start_s)
            if (cameras is None or e.camera in cameras)
            and (e.kind in kinds or not kinds)
            and zone in (None, *e.zones)
            and (since_s or 0) <= e.seen_s
            and e.start_s < (until_s or 2 * NOON)
            and (e.id in stars or not starred)
        ]
        found, cursor = [], None
        while not found or cursor:
            page = log.page(Filter(*mix), 7, cursor, oldest_first)
            found, cursor = [*found, page.events], page.next
        ids = [e["id"] for page in found for e in page]
        assert ids == [e.id for e in (expected if oldest_first else expected[::-1])]

        within = [e for e in expected if e.start_s >= (since_s or 0)]
        counted = Counter()
        for hour in log.counts(Filter(*mix), UTC):
            counted += Counter({series: hour[series] for series in SERIES})
        assert counted == Counter(
            "recovered" if e.state == "live" else e.direction or e.kind for e in within
        )
        assert log.count_earlier(Filter(*mix)) == len(expected) - len(within)


def test_an_open_event_overlaps_everything_up_to_now(store, log):
    now_s = time.time()
    store.add_events([event(now_s - NOON - 5000, closed=False)])
    assert len(log.page(Filter(since_s=now_s - 10)).events) == 1
    assert not log.page(Filter(since_s=now_s + 3600)).events


def test_local_times_in_the_repeated_hour_differ_by_their_offsets(store, folder):
    change_s = datetime(2026, 10, 25, 1, tzinfo=UTC).timestamp() - NOON
    store.add_events([event(change_s - 1800), event(change_s + 1800)])
    rows = csv.DictReader(io.StringIO(export(stored(folder), "csv", ZoneInfo("Europe/Madrid"))))
    assert [(row["local_start"], row["day"], row["time"]) for row in rows] == [
        (f"2026-10-25 02:30:00+0{hours}:00", "2026-10-25", "02:30:00") for hours in (2, 1)
    ]


def test_counts_follow_local_hours_and_split_crossings_by_direction(store, log):
    crossings = [
        event(60 * m, "crossing", zones=("gate",), direction=d)
        for m, d in ((10, "in"), (20, "out"), (25, "in"), (40, "in"))
    ]
    store.add_events([*crossings, event(0, zones=("porch", "path"))])
    hours = log.counts(Filter(), ZoneInfo("Asia/Kolkata"))
    assert [(h["hour"][11:16], h["visit"], h["in"], h["out"]) for h in hours] == [
        ("11:30", 1, 2, 1),
        ("12:30", 0, 1, 0),
    ]
    assert [(h["visit"], h["crossing"]) for h in log.counts(Filter(zone="path"), None)] == [(1, 0)]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "a;=1", '"=1', "\uff1d1"])
def test_no_name_becomes_a_formula(store, folder, name):
    store.add_events([event(camera=name, zones=(name, "porch"), reason=name)])
    text = export(stored(folder), "csv")
    for separator in ",;":
        for row in csv.reader(io.StringIO(text), delimiter=separator):
            assert not [cell for cell in row if cell.strip().startswith((*"=+-@", "\uff1d"))]
    assert next(csv.DictReader(io.StringIO(text)))["camera"].replace("'", "") == name


@pytest.mark.parametrize(
    ("text", "end", "hours_from_noon"),
    [
        ("2027-01-04T12:00:00.000Z", False, 0),
        ("2027-01-04 13:00", True, 0),
        ("2027-01-04t14:00:00+02:00", False, 0),
        ("2027-01-04T14:00:00 02:00", False, 0),
        (" 2027-01-04 ", False, -13),
        ("2027-01-04", True, 11),
    ],
)
def test_times_are_read_in_the_sites_zone(text, end, hours_from_noon):
    found = read_time("since", text, ZoneInfo("Europe/Madrid"), end=end)
    assert found == NOON + 3600 * hours_from_noon


def test_times_may_be_relative():
    assert read_time("since", "2h", None) == pytest.approx(time.time() - 7200, abs=600)
    assert read_time("since", "Yesterday", None, end=True) == read_time("since", "today", None)


@pytest.mark.parametrize("text", ["01/02/2027", "2027-13-01", "20270104", "soon", "9999-12-31"])
def test_a_time_that_could_mean_several_things_is_refused(text):
    with pytest.raises(InputError, match="until: cannot read"):
        read_time("until", text, None, end=True)
