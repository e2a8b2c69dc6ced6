"""What goes wrong in real scenes, played with drawn figures through the default topology.

These show that the mechanisms work. Drawn figures say nothing about accuracy on real people.
"""

import cv2
import numpy as np
import pytest

import passerby
from passerby.attention.attention import Attention
from passerby.attention.crops import cost
from passerby.config.topology import Topology
from passerby.detections import as_boxes, iou
from passerby.messages.looks import Steering
from passerby.pipeline.fuser import Fuser
from passerby.pipeline.in_process import analyse
from passerby.simulation.figures import Outfit, sprite
from passerby.simulation.scenes import SCENES, Figure, Scene, Walker
from passerby.video.frames import Frame
from passerby.video.picture import StillPicture
from passerby.video.simulated import truth
from tests.pipeline.answers import tracks

FPS = 5
RED, NAVY = Outfit((52, 50, 176), (84, 58, 42)), Outfit((92, 56, 36), (62, 60, 60))
TOPOLOGY = Topology(cameras={"test": {"source": "sim://empty"}})
PLACE = SCENES["plaza"].place()


class Standing:
    def __init__(self, feet, height_px):
        self._figure = Figure(sprite(NAVY, 90, None), feet, height_px)

    def figure(self, _time_s):
        return self._figure


def film(scene, seconds, alter=lambda image, _time_s: image, place=PLACE):
    for n in range(seconds * FPS):
        yield Frame(n, n / FPS, n / FPS, StillPicture(alter(scene.draw(place, n / FPS), n / FPS)))


def watch(*arguments, **options):
    return [r.above(0.5) for r in analyse(film(*arguments, **options), "test", TOPOLOGY)]


def costs_of(frames):
    attention = Attention()
    attention.steer(Steering())
    return [sum(map(cost, choice.crops)) for choice in attention.choose(list(frames))]


def holds(record, box):
    return (iou(as_boxes(box), as_boxes([p.box for p in record.people])) > 0.5).any()


@pytest.mark.parametrize("height_px", [48, 110, 380])
def test_someone_already_there_near_or_far_is_found_whole_in_the_first_second(height_px):
    person = Standing((560, 420), height_px)
    record = watch(Scene(None, (person,)), 2)[FPS]
    assert len(record.people) == 1
    assert holds(record, person.figure(0).box)


def test_a_statue_and_someone_who_stops_beside_it_are_one_track_each():
    walker = Walker(RED, ((0, -40, 380), (4, 300, 380), (19, 300, 380), (23, -60, 380)))
    statue = Standing((600, 330), 110)
    records = watch(Scene(None, (walker, statue)), 23)

    assert len(tracks(records)) == 2
    assert all(holds(r, walker.figure(r.pts_s).box) for r in records[2 * FPS : 21 * FPS])


def test_people_in_single_file_are_not_taken_for_one_giant():
    class InFile:
        def __init__(self, place):
            self._feet_y = 70 + 58 * place

        def figure(self, time_s):
            feet = (-40 + 40 * (time_s - 1), self._feet_y)
            return Figure(sprite(NAVY, 50, round(time_s * 10) % 14), feet, 56)

    floor = np.full_like(PLACE, 170)
    records = watch(Scene(None, tuple(map(InFile, range(7)))), 5, place=floor)
    assert len(records[-1].people) >= 6


def test_a_masked_place_reports_nobody():
    everywhere = {"all": {"points": [[0, 0], [1, 0], [1, 1], [0, 1]]}}
    assert tracks(passerby.find_people("sim://plaza?seconds=2"))
    assert not tracks(passerby.find_people("sim://plaza?seconds=2", masks=everywhere))


def rain(image, time_s):
    chance = np.random.default_rng(round(time_s * FPS))
    for x, y in chance.integers(0, (768, 432), (500, 2)).tolist():
        cv2.line(image, (x, y), (x + 3, y + 18), (235, 235, 235))
    return image


def headlights(image, time_s):
    return cv2.convertScaleAbs(image, alpha=(0.6, 1.1)[round(time_s * FPS) % 2])


def infrared(image, time_s):
    grey = cv2.convertScaleAbs(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), alpha=0.7)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR) if time_s >= 2 else image


def turning(image, time_s):
    return np.roll(image, round(time_s * 60), axis=1)


@pytest.mark.parametrize("flood", [rain, headlights, infrared, turning])
def test_a_flood_of_change_costs_no_more_than_a_whole_frame_and_people_are_still_found(flood):
    scene = Scene(None, (Walker(RED, ((0, 100, 390), (5, 400, 390))),))
    costs = costs_of(film(scene, 4, flood))
    assert max(costs[FPS:]) <= costs[0]

    records = watch(scene, 4, flood)[FPS:]
    assert np.mean([len(record.people) == 1 for record in records]) >= 0.85


def test_a_still_scene_needs_no_look_and_a_walker_a_fraction_of_the_frame():
    scene = Scene(None, (Walker(RED, ((3, -40, 380), (6, 300, 380))),))
    costs = costs_of(film(scene, 6))
    assert not any(costs[FPS : 3 * FPS])
    assert all(0 < each < costs[0] / 8 for each in costs[4 * FPS :])


def test_until_fusion_has_answered_whatever_moves_gets_a_whole_frame():
    scene = Scene(None, (Walker(RED, ((0, 100, 390), (5, 400, 390))),))
    first, *later = (choice.crops for choice in Attention().choose(list(film(scene, 2))))
    assert later[FPS:] == [first] * len(later[FPS:])


def looked_at(monkeypatch, scene, every=1, **fusion):
    """The records of a scene, and whether each frame of its second half got a look."""
    asked, expect = set(), Fuser.expect

    def noting(fuser, batch, now_s):
        asked.update(pts_s for question in batch.questions for pts_s in question.frames)
        expect(fuser, batch, now_s)

    monkeypatch.setattr(Fuser, "expect", noting)
    topology = Topology(cameras=TOPOLOGY.cameras, fusion=fusion)
    records = list(analyse(list(film(scene, 8 * every))[::every], "test", topology))[4 * FPS :]
    return [record.above(0.5) for record in records], [record.pts_s in asked for record in records]


def test_a_lone_walker_is_looked_at_in_every_other_frame_and_placed_in_all(monkeypatch):
    walker = Walker(RED, ((0, 60, 390), (8, 700, 390)))
    records, looks = looked_at(monkeypatch, Scene(None, (walker,)))
    assert looks == [False, True] * (2 * FPS)
    for record in records:
        found, true = as_boxes([record.people[0].box, walker.figure(record.pts_s).box]).tolist()
        assert holds(record, true)
        assert found[0] + found[2] / 2 == pytest.approx(true[0] + true[2] / 2, abs=0.05 * true[3])
    assert len(tracks(records)) == 1


@pytest.mark.parametrize("options", [{"every": 2}, {"memory_s": 0}])
def test_no_frame_is_spared_where_tracks_could_not_fill_it(monkeypatch, options):
    walker = Walker(RED, ((0, 60, 390), (16, 700, 390)))
    assert all(looked_at(monkeypatch, Scene(None, (walker,)), **options)[1])


def test_tracking_carries_on_when_the_picture_changes_size():
    def halved(image, time_s):
        return cv2.resize(image, None, fx=0.5, fy=0.5) if time_s >= 2 else image

    walker = Walker(RED, ((0, 400, 390), (5, 700, 390)))
    *earlier, last = watch(Scene(None, (walker,)), 4, halved)
    assert all(record.people for record in earlier[FPS:])
    assert (last.width, last.height) == (384, 216)
    assert holds(last, np.array(walker.figure(last.pts_s).box) / 2)


@pytest.mark.parametrize("name", ["plaza", "lobby", "street", "hall"])
def test_the_demos_figures_are_found(name):
    source = f"sim://{name}"
    found = [
        holds(record, box)
        for record in passerby.find_people(f"{source}?seconds=6")
        for box in truth(source, record.frame)
    ]
    assert np.mean(found) >= 0.85


def photograph(path, place, feet, height_px):
    person = Standing(feet, height_px)
    cv2.imwrite(str(path), Scene(None, (person,)).draw(SCENES[place].place(), 0))
    return person.figure(0).box


def test_one_photograph_or_an_album_is_judged_without_motion_or_memory(tmp_path):
    shots = [("plaza", (560, 420), 110), ("lobby", (200, 400), 240), ("street", (560, 420), 60)]
    boxes = [photograph(tmp_path / f"{n}.png", *shot) for n, shot in enumerate(shots)]
    records = [*passerby.find_people(tmp_path), *passerby.find_people(tmp_path / "0.png")]
    assert all(holds(record, box) for record, box in zip(records, [*boxes, boxes[0]], strict=True))
    assert len(tracks(records[:3])) == sum(len(record.people) for record in records[:3])


def test_a_folder_from_one_camera_is_followed_like_a_video(tmp_path):
    for n in range(6):
        photograph(tmp_path / f"{n}.png", "plaza", (400 + 12 * n, 420), 110)
    assert len(tracks(passerby.find_people(tmp_path))) == 1
