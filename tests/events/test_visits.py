from dataclasses import replace

import pytest

from passerby.messages.events import Event
from passerby.messages.wire import pack, unpack
from tests.events.scripted import CENTRE_LINE, LEFT_HALF, NOON, Stage, person


@pytest.mark.parametrize("detect_fps", [1, 2, 5, 25])
def test_one_visit_is_one_event_from_first_to_last_sighting(detect_fps):
    stage = Stage(detect_fps=detect_fps)
    stage.show(seconds=2)
    stage.walk(0.1, 0.9, 8)
    stage.show(seconds=10)
    (visit,) = stage.events.values()
    assert (visit.kind, visit.closed, visit.track) == ("visit", True, 1)
    assert visit.start_s == NOON + 2
    assert visit.seen_s == pytest.approx(NOON + 10 - 1 / detect_fps, abs=1e-3)
    assert len(stage.updates) == 2
    assert unpack(pack(visit), Event) == visit


def test_someone_there_at_start_up_is_a_visit_in_the_first_second():
    stage = Stage()
    stage.show(person(0.5), seconds=1)
    assert [visit.start_s for visit in stage.of("visit")] == [NOON]


def test_a_flash_of_a_box_is_no_visit():
    stage = Stage()
    for track in range(10):
        stage.show(person(0.5, track=track), seconds=0.4)
        stage.show(seconds=3)
    assert not stage.events


def test_two_people_are_two_visits_even_one_after_the_other_through_one_door():
    stage = Stage()
    stage.walk(0.5, 0.95, 3, track=1)
    stage.show(seconds=1)
    stage.walk(0.95, 0.5, 3, track=2, beside=[person(0.2, track=3)])
    assert sorted(visit.track for visit in stage.of("visit")) == [1, 2, 3]


@pytest.mark.parametrize("gap_s", [1, 4, 40])
def test_a_visit_goes_on_when_its_track_comes_back(gap_s):
    stage = Stage()
    stage.walk(0.1, 0.5, 3)
    stage.show(seconds=gap_s)
    stage.walk(0.53, 0.9, 3)
    stage.show(seconds=10)
    (visit,) = stage.events.values()
    assert (visit.track, visit.closed) == (1, True)
    assert visit.seen_s == pytest.approx(NOON + 5.8 + gap_s)


def test_what_the_tracker_takes_for_a_statue_is_a_visit_only_once_it_moves():
    stage = Stage()
    stage.show(replace(person(0.2), statue=True), seconds=20)
    assert not stage.events
    stage.walk(0.2, 0.5, 3)
    assert [visit.start_s for visit in stage.of("visit")] == [NOON + 20]


def test_a_line_crossed_just_before_a_track_is_sure_counts():
    stage = Stage(lines={"gate": CENTRE_LINE})
    stage.walk(0.3, 0.6, 2, score=0.3)
    stage.walk(0.62, 0.9, 2)
    assert [crossing.direction for crossing in stage.of("crossing")] == ["in"]


def test_frames_that_no_expert_answered_end_no_visit():
    stage = Stage()
    stage.walk(0.1, 0.5, 2)
    stage.show(seconds=300, step_s=2, unknown=True)
    stage.show(seconds=2)
    assert [visit.closed for visit in stage.of("visit")] == [False]


def test_a_silent_camera_ends_visits_at_their_last_sighting():
    stage = Stage(zones={"porch": {"points": LEFT_HALF}})
    stage.walk(0.1, 0.4, 2)
    assert not stage.watcher.idle(3).events
    stage.note(stage.watcher.idle(30))
    assert [(visit.closed, visit.seen_s) for visit in stage.of("visit")] == [(True, NOON + 1.8)]
    assert stage.watcher.occupancy == {"porch": 0}


def test_the_wait_for_a_slow_cameras_next_frame_ends_no_visit():
    stage = Stage(detect_fps=0.05)
    stage.show(person(0.3), seconds=60)
    assert not stage.watcher.idle(19).events
    assert [visit.closed for visit in stage.watcher.idle(60).events] == [True]


def test_a_visit_waits_for_its_verdict_but_not_for_ever():
    stage = Stage()
    stage.show(person(0.5, pending=True), seconds=1.6)
    assert not stage.events
    stage.show(person(0.5, pending=True), seconds=1)
    assert [visit.start_s for visit in stage.of("visit")] == [NOON]


@pytest.mark.parametrize(("verdict", "visits"), [(0.1, 0), (0.9, 1), (None, 1)])
def test_leaving_before_the_verdict_is_a_visit_and_being_rejected_is_not(verdict, visits):
    stage = Stage()
    stage.walk(0.1, 0.9, 1.4, pending=True)
    if verdict:
        stage.show(replace(person(0.9, score=0.2), votes={"builtin": 0.9, "verifier": verdict}))
    stage.show(seconds=10)
    assert [visit.closed for visit in stage.of("visit")] == [True] * visits


def test_the_last_snapshot_is_of_the_whole_person_and_few_are_taken():
    stage = Stage()
    stage.show(person(0.5, 1.0, height=0.6, score=0.6), seconds=2)  # cut off by the bottom edge
    stage.walk(0.5, 0.6, 60, y=0.9, height=0.6)
    snapshots = [cut for cut in stage.cuts if cut.kind == "snapshot"]
    assert len(snapshots) == 2
    assert snapshots[-1].box == pytest.approx((0.4, 0.3, 0.2, 0.6))


def test_a_clip_covers_the_visit_and_a_few_seconds_around_it():
    stage = Stage()
    stage.show(seconds=20)
    stage.walk(0.1, 0.9, 8)
    stage.show(seconds=10)
    clips = [(cut.pts_s, round(cut.end_s, 1)) for cut in stage.cuts if cut.kind == "clip"]
    assert clips == [(17, 77), (17, 30.8)]
