import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from passerby.config.cameras import Camera
from passerby.config.places import Line, Zone
from passerby.events.places import armed
from tests.events.scripted import CENTRE_LINE, LEFT_HALF, NOON, Stage, person


def directions(stage):
    return [crossing.direction for crossing in stage.of("crossing")]


@pytest.mark.parametrize("detect_fps", [1, 5, 25])
def test_crossings_are_counted_by_direction(detect_fps):
    stage = Stage(lines={"gate": CENTRE_LINE}, detect_fps=detect_fps)
    stage.walk(0.2, 0.8, 4)
    stage.walk(0.8, 0.2, 4)
    assert directions(stage) == ["in", "out"]
    first = stage.of("crossing")[0]
    assert (first.zones, first.closed, first.start_s) == (
        ("gate",),
        True,
        pytest.approx(NOON + 2, abs=0.1),
    )


def test_swapping_a_lines_ends_swaps_its_directions():
    stage = Stage(lines={"gate": {"points": CENTRE_LINE["points"][::-1]}})
    stage.walk(0.2, 0.8, 4)
    assert directions(stage) == ["out"]


def test_a_line_is_judged_at_the_feet_and_only_between_its_ends():
    stage = Stage(lines={"gate": {"points": [[0.5, 0.3], [0.5, 0.6]]}})
    stage.walk(0.2, 0.8, 4, y=0.7)  # the body passes over it, the feet below
    assert directions(stage) == []


def test_lingering_on_a_line_and_a_flickering_box_are_no_crossing():
    stage, chance = Stage(lines={"gate": CENTRE_LINE}), random.Random(1)
    stage.walk(0.2, 0.5, 3)
    for step in range(600):
        stage.show(person(0.58 if step % 20 == 0 else 0.5 + chance.uniform(-0.025, 0.025)))
    stage.walk(0.5, 0.2, 3)
    stage.note(stage.watcher.close())
    assert directions(stage) == []


@given(st.lists(st.floats(0.1, 0.9), min_size=1, max_size=60))
def test_crossings_alternate_and_add_up_to_where_the_person_went(path):
    stage = Stage(lines={"gate": CENTRE_LINE})
    stage.show(person(0.2), seconds=1)
    for x in path:
        stage.show(person(x))
    stage.show(person(0.8), seconds=1)
    assert directions(stage) == ["in", "out"] * (len(directions(stage)) // 2) + ["in"]


def test_vanishing_just_past_a_line_is_a_crossing():
    stage = Stage(lines={"door": CENTRE_LINE})
    stage.walk(0.2, 0.48, 2)
    stage.show(person(0.52))
    stage.show(person(0.55))
    stage.show(seconds=10)
    assert directions(stage) == ["in"]


def test_a_line_along_the_bottom_edge_counts_those_who_leave_over_it():
    stage = Stage(lines={"exit": {"points": [[1, 0.97], [0, 0.97]]}})
    for y in (0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1, 1, 1):
        stage.show(person(0.5, y, height=0.6))
    assert directions(stage) == ["in"]


@pytest.mark.parametrize("edge", [1, 0.99])
def test_feet_at_the_pictures_edge_are_in_a_zone_drawn_to_that_edge(edge):
    stage = Stage(zones={"step": {"points": [[0, 0.8], [edge, 0.8], [edge, edge], [0, edge]]}})
    stage.show(person(0.5, 1.0), person(1.0, 1.02, track=2), seconds=2)
    assert stage.watcher.occupancy == {"step": 2}


def test_a_visit_lists_its_zones_and_occupancy_follows_it():
    right = [[x + 0.5, y] for x, y in LEFT_HALF]
    stage = Stage(zones={"left": {"points": LEFT_HALF}, "right": {"points": right}})
    stage.walk(0.1, 0.3, 2)
    assert stage.watcher.occupancy == {"left": 1, "right": 0}
    stage.walk(0.3, 0.9, 5)
    assert stage.watcher.occupancy == {"left": 0, "right": 1}
    stage.show(seconds=3)
    assert stage.watcher.occupancy == {"left": 0, "right": 0}
    assert [visit.zones for visit in stage.events.values()] == [("left", "right")]


def test_someone_wavering_on_a_zones_edge_dwells_once_and_occupies_it_throughout():
    stage, chance = Stage(zones={"porch": {"points": LEFT_HALF, "dwell_s": 30}}), random.Random(2)
    stage.walk(0.3, 0.5, 2)
    for step in range(500):
        stage.show(person(0.6 if step % 25 == 0 else 0.5 + chance.uniform(-0.025, 0.025)))
        assert stage.watcher.occupancy == {"porch": 1}
        assert len(stage.of("dwell")) == (stage.pts_s > 30.5) or 30 < stage.pts_s < 31
    stage.walk(0.5, 0.9, 3)
    (dwell,) = stage.of("dwell")
    assert dwell.closed
    assert (dwell.start_s, dwell.seen_s) == pytest.approx((NOON, NOON + 103), abs=0.5)


def test_passing_through_a_zone_twice_is_no_dwell():
    stage = Stage(zones={"porch": {"points": LEFT_HALF, "dwell_s": 6}})
    for _ in range(2):
        stage.walk(0.9, 0.2, 4)
        stage.walk(0.2, 0.9, 4)
    assert not stage.of("dwell")


def test_zones_stay_where_they_were_when_the_resolution_changes():
    stage = Stage(zones={"porch": {"points": LEFT_HALF}}, lines={"gate": CENTRE_LINE})
    stage.show(person(0.8), seconds=2)
    stage.show(person(0.8, size=400), seconds=2, size=400)
    assert (stage.watcher.occupancy, len(stage.events)) == ({"porch": 0}, 1)


def test_edited_zones_apply_to_a_visit_that_is_under_way():
    stage = Stage(zones={"old": {"points": LEFT_HALF, "dwell_s": 1}})
    stage.show(person(0.2), seconds=3)
    edited = Camera(source="sim://empty", zones={"new": {"points": LEFT_HALF}})
    stage.watcher.configure(edited, None, 0.5)
    stage.show(person(0.2), seconds=1)
    assert stage.watcher.occupancy == {"new": 1}
    found = [(event.kind, event.zones, event.closed) for event in stage.events.values()]
    assert found == [("visit", ("old", "new"), False), ("dwell", ("old",), True)]


@pytest.mark.parametrize(("time_zone", "zones"), [("Asia/Tokyo", ("porch",)), ("Europe/Paris", ())])
def test_outside_its_hours_a_zone_makes_no_events_but_is_still_occupied(time_zone, zones):
    porch = {"points": LEFT_HALF, "dwell_s": 2, "hours": "20:00-06:00"}
    stage = Stage(time_zone, zones={"porch": porch})
    stage.show(person(0.2), seconds=4)
    assert (stage.of("visit")[0].zones, len(stage.of("dwell"))) == (zones, len(zones))
    assert stage.watcher.occupancy == {"porch": 1}


@pytest.mark.parametrize(
    ("hours", "moment", "expected"),
    [
        ("mon-fri 18:00-08:00", "2027-01-04 18:00", True),
        ("mon-fri 18:00-08:00", "2027-01-04 07:00", False),  # Sunday night is not in it
        ("mon-fri 18:00-08:00", "2027-01-09 07:59", True),  # Friday night is
        ("mon-fri 18:00-08:00", "2027-01-09 08:00", False),
        ("Sunday 22:00 – 6:00", "2027-01-04 05:00", True),
        ("Sat, Sun", "2027-01-10 23:59", True),
        ("fri-mon", "2027-01-05 00:00", False),
        ("09:00-24:00", "2027-07-01 09:00", True),  # by the wall clock in summer too
        ("09:00-24:00", "2027-07-01 08:59", False),
    ],
)
def test_hours_of_the_week(hours, moment, expected):
    madrid = ZoneInfo("Europe/Madrid")
    time_s = datetime.fromisoformat(moment).replace(tzinfo=madrid).timestamp()
    assert armed(Zone(points=LEFT_HALF, hours=hours), time_s, madrid) == expected


@pytest.mark.parametrize(
    ("section", "settings", "message"),
    [
        (Zone, {"points": LEFT_HALF, "hours": "9am-5pm"}, "mon-fri 18:00-08:00"),
        (Zone, {"points": LEFT_HALF, "hours": "weekdays"}, "'weekdays' is not a day"),
        (Zone, {"points": LEFT_HALF, "hours": "22:00-25:00"}, "25:00 is not a time"),
        (Zone, {"points": [[0, 0], [0.5, 0.5], [1, 1]]}, "enclose nothing"),
        (Line, {"points": [[0.5, 0.5], [0.5, 0.5]]}, "the same point"),
    ],
)
def test_places_that_could_never_work_are_refused(section, settings, message):
    with pytest.raises(ValidationError, match=message):
        section(**settings)
