from dataclasses import replace

import numpy as np
import pytest

from benchmarks.site.scoring import identify, in_order, topology_of
from benchmarks.site.simulated import Pinhole, Walker, clothes, wanderer
from passerby.messages.site import Learnt
from passerby.messages.wire import pack, unpack
from passerby.site.layout import Layout
from passerby.site.replay import SiteReplay
from passerby.site.roster import setup_for

NORTH, EAST = Pinhole("north"), Pinhole("east", 100)
FLOORS = {"north": NORTH.floor, "east": EAST.floor}


def three(seed=0, end_s=100):
    return [wanderer(seed + number, 0, end_s) for number in range(3)]


def play(*films, learnt=None, floors=None):
    """Returns the records as a live site gives them, and the tracker."""
    records = in_order([list(film) for film in films])
    topology = topology_of({record.camera: None for record in records}, floors)
    replay = SiteReplay(topology, str, learnt or Learnt())
    return list(replay.identify(records, hindsight_s=0)), replay.tracker


def last_ids(records):
    return {(r.camera, p.track): p.person for r in records for p in r.people}


def are_paired(records):
    ids = last_ids(records)
    return len(set(ids.values())) == 3 and all(ids["north", n] == ids["east", n] for n in (1, 2, 3))


@pytest.mark.parametrize("lag_s", [0, 1, -1])
def test_an_overlap_and_its_lag_are_learnt_from_walkers(lag_s):
    records, tracker = play(NORTH.film(three(), 30), replace(EAST, lag_s=lag_s).film(three(), 30))
    (overlap,) = tracker.learnt.overlaps
    assert overlap.lag_s == pytest.approx(-lag_s, abs=0.1)
    assert are_paired(records)
    assert {person.at for record in records for person in record.people} == {None}


def test_cameras_at_different_rates_are_linked():
    assert are_paired(play(NORTH.film(three(), 30, fps=2), EAST.film(three(), 30, fps=12))[0])


def test_an_overlap_is_learnt_from_single_people_who_come_minutes_apart():
    starts_s = range(0, 2000, 400)
    walkers = [wanderer(start_s, start_s, start_s + 5) for start_s in starts_s]
    films = ([r for s in starts_s for r in c.film(walkers, s + 12, s)] for c in (NORTH, EAST))
    assert len(play(*films)[1].learnt.overlaps) == 1


def test_what_was_learnt_links_people_at_once_after_a_restart():
    _, tracker = play(NORTH.film(three(), 30), EAST.film(three(), 30))
    films = [list(camera.film(three(7), 3)) for camera in (NORTH, EAST)]
    assert are_paired(play(*films, learnt=unpack(pack(tracker.learnt), Learnt))[0])
    assert not are_paired(play(*films)[0])


def test_a_camera_that_is_moved_is_noticed_and_learnt_again():
    moved = replace(EAST, degrees=190)
    east = [*EAST.film(three(), 30), *moved.film(three(), 100, 30)]
    before = play(NORTH.film(three(), 30), east[:150])[1].learnt
    assert not play(NORTH.film(three(), 40, 30), east[150:200], learnt=before)[1].learnt.overlaps
    assert are_paired(play(NORTH.film(three(), 100), east)[0])


def test_different_rooms_are_never_linked():
    records, tracker = play(NORTH.film(three(), 90), EAST.film(three(10), 90))
    assert not tracker.learnt.overlaps
    assert len(set(last_ids(records).values())) == 6


def test_straight_walks_that_keep_time_in_two_corridors_are_a_coincidence():
    def corridor(seed, start, end):
        return [Walker((s, s + 6), (start, end), clothes(seed + s)) for s in range(0, 90, 8)]

    films = NORTH.film(corridor(0, -3, 3), 90), EAST.film(corridor(100, -3j, 3j), 90)
    assert not play(*films)[1].learnt.overlaps


def test_floor_points_give_metres_and_link_at_once():
    walkers = three()
    records, _ = play(NORTH.film(walkers, 3), EAST.film(walkers, 3), floors=FLOORS)
    assert are_paired(records)
    errors_m = [
        abs(complex(*person.at).conjugate() - walkers[person.track - 1].at(record.pts_s))
        for record in records
        for person in record.people
    ]
    assert np.median(errors_m) < 0.15


def test_floor_points_that_disagree_are_named_and_link_nobody():
    records, tracker = play(NORTH.film(three(), 40), EAST.film(three(10), 40), floors=FLOORS)
    assert tracker.update([]).disagreeing == (("east", "north"),)
    assert len(set(last_ids(records).values())) == 6


def test_metres_reach_a_camera_that_overlaps_one_with_floor_points():
    walkers = three()
    films = [list(camera.film(walkers, 30)) for camera in (NORTH, EAST)]
    record = identify(films, {"north": NORTH.floor}, live=False)[-2]
    assert record.camera == "east"
    assert abs(complex(*record.people[0].at).conjugate() - walkers[0].at(record.pts_s)) < 0.4


def test_two_tracks_that_swap_their_people_swap_their_ids():
    def swapped(record):
        people = tuple(replace(p, track={1: 2, 2: 1}.get(p.track, 3)) for p in record.people)
        return replace(record, people=people) if record.pts_s > 10 else record

    films = NORTH.film(three(), 20), map(swapped, EAST.film(three(), 20))
    records, _ = play(*films, floors=FLOORS)
    early, late = last_ids(records[:90]), last_ids(records)
    assert [late["east", n] for n in (2, 1)] == [late["north", n] for n in (1, 2)]
    assert [late["north", n] for n in (1, 2)] == [early["north", n] for n in (1, 2)]


def test_hindsight_gives_the_first_frame_its_final_ids_and_every_run_the_same():
    films = [list(camera.film(three(), 30)) for camera in (NORTH, EAST)]
    records = identify(films, None, live=False)
    assert are_paired(records[:2])
    assert identify(films, None, live=False) == records


def test_the_learnt_layout_has_about_the_true_scale():
    learnt = play(NORTH.film(three(), 30), EAST.film(three(), 30))[1].learnt
    placed = Layout(setup_for(topology_of(FLOORS), learnt)).placements()
    corners = {
        name: [np.reshape(placed[name].homography, (3, 3)) @ (x, y, 1) for x, y, *_ in floor]
        for name, floor in FLOORS.items()
    }
    north, east = (np.array([at[:2] / at[2] for at in corners[name]]) for name in FLOORS)
    assert np.abs(north - east).max() < 0.3
    assert np.linalg.norm(north[0] - north[2]) == pytest.approx(32**0.5, rel=0.2)


def crossing(start_s, appearance, start=-2.5, end=2.5):
    return Walker((start_s, start_s + 4), (start, end), appearance)


@pytest.mark.parametrize(
    ("again", "place", "is_same"),
    [(clothes(1, 0.55, 2), 0.5, True), (clothes(2), 0.5, False), (clothes(1, 0.55, 2), 3.5, False)],
    ids=["the same clothes", "other clothes", "too far away"],
)
def test_someone_is_recognised_after_an_occlusion(again, place, is_same):
    walkers = [crossing(0, clothes(1, 0.55, 1), end=-0.5), crossing(5, again, place)]
    ids = last_ids(play(NORTH.film(walkers, 10))[0])
    assert (ids["north", 1] == ids["north", 2]) == is_same


def test_a_fair_likeness_links_two_cameras_only_at_the_usual_transit_time():
    transits_s = [10, 11, 10, 10, 10.5, 30]
    leaving = [crossing(50 * n, clothes(n, 0.55, 1)) for n in range(6)]
    coming = [crossing(50 * n + 4 + s, clothes(n, 0.55, 2)) for n, s in enumerate(transits_s)]
    ids = last_ids(play(NORTH.film(leaving, 300), EAST.film(coming, 300))[0])
    linked = [ids["north", n] == ids["east", n] for n in range(1, 7)]
    assert linked == [False, False, False, True, True, False]


@pytest.mark.parametrize(("uniforms", "people"), [(1, 1), (2, 3)])
def test_nobody_is_merged_with_one_of_two_who_dress_alike(uniforms, people):
    leaving = [crossing(0, clothes(1), -2 + 2j * n, 2 + 2j * n) for n in range(uniforms)]
    records, _ = play(NORTH.film(leaving, 20), EAST.film([crossing(10, clothes(1))], 20))
    assert len(set(last_ids(records).values())) == people


def test_a_track_that_passes_to_someone_else_in_a_doorway_does_not_merge_the_two():
    leaving, coming = crossing(0, clothes(1)), crossing(4.01, clothes(2), 2.5, -2.5)
    as_one = (
        replace(record, people=tuple(replace(person, track=1) for person in record.people))
        for record in EAST.film([leaving, coming], 8)
    )
    ids = last_ids(play(NORTH.film([leaving, coming], 8), as_one, floors=FLOORS)[0])
    assert ids["north", 1] != ids["north", 2] == ids["east", 1]
