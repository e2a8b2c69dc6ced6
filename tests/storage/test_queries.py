import csv
import io
import itertools
import random
import time
from contextlib import closing
from zoneinfo import ZoneInfo

import pytest

from passerby.errors import InputError
from passerby.storage.export import export
from passerby.storage.queries import KINDS, EventLog, Filter
from passerby.storage.times import read_time
from tests.events.scripted import NOON, event, stored


@pytest.fixture
def log(store, folder):
    with closing(EventLog(folder)) as log:
        yield log


def test_every_mix_of_filters_pages_through_exactly_the_matching_events(store, log):
    chance = random.Random(3)
    events = [
        event(
            chance.randrange(20),  # many start in the same millisecond
            chance.choice(KINDS),
            chance.choice(["door", "yard", "it's"]),
            track=track,
            zones=tuple(chance.sample(["porch", "path"], chance.randrange(3))),
        )
        for track in range(200)
    ]
    store.add_events(events)
    stars = {chosen.id for chosen in events[::3]}
    for key in stars:
        store.star(key, True)
    choices = [None, ["it's", "door"], []], [(), ["dwell"]], [None, "path"], [None, NOON + 5]
    for *mix, oldest_first in itertools.product(*choices, [None, NOON + 15], *[[False, True]] * 2):
        cameras, kinds, zone, since_s, until_s, starred = mix
        expected = [
            e.id
            for e in sorted(events, key=lambda e: e.start_s)
            if (cameras is None or e.camera in cameras)
            and (e.kind in kinds or not kinds)
            and zone in (None, *e.zones)
            and (since_s or 0) <= e.start_s < (until_s or 2 * NOON)
            and (e.id in stars or not starred)
        ]
        found, cursor = [], None
        while not found or cursor:
            page = log.page(Filter(*mix), 7, cursor, oldest_first)
            found, cursor = [*found, page.events], page.next
        ids = [e["id"] for page in found for e in page]
        assert ids == (expected if oldest_first else expected[::-1])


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
