"""A mask applies before the detectors are asked, and before anyone is tracked."""

import numpy as np
import pytest

from passerby.attention.attention import Attention
from passerby.attention.crops import cost
from passerby.attention.masks import Masks
from passerby.config.topology import SEGMENTATION, Topology
from passerby.messages.looks import Crop, Steering
from passerby.pipeline.in_process import LocalReplicas, analyse
from passerby.simulation.scenes import Scene, Walker
from tests.pipeline.answers import SIZE, Script, counts, person_at, segmentation_says, tracks, view
from tests.pipeline.test_live import TOPOLOGY, Site
from tests.pipeline.test_scenes import FPS, NAVY, RED, Standing, film, holds


def band(top, bottom, left=0, right=1):
    return {"mask": {"points": [[left, top], [right, top], [right, bottom], [left, bottom]]}}


def masked(masks):
    return Topology(cameras={"door": {"source": "sim://empty", "masks": masks}})


def test_a_walker_in_a_mask_costs_no_look_though_their_body_stands_out_above_it():
    frames = list(film(Scene(None, (Walker(RED, ((2, -40, 380), (6, 300, 380))),)), 6))

    def costs(masks):
        attention = Attention()
        attention.steer(Steering(masks=masked(masks).cameras["door"].mask_outlines))
        return [sum(map(cost, choice.crops)) for choice in attention.choose(frames)]

    street, plain = costs(band(0.62, 1)), costs({})
    assert all(plain[4 * FPS :])
    assert not any(street[4 * FPS :])
    assert costs(band(0, 0.9))[0] < plain[0] * 0.8


def test_a_picture_that_is_all_mask_is_never_shown_to_a_pool(monkeypatch):
    monkeypatch.delattr(LocalReplicas, "send")
    frames = film(Scene(None, (Walker(RED, ((0, 100, 390), (5, 400, 390))),)), 3)
    records = list(analyse(frames, "door", masked(band(0.01, 0.99, 0.01, 0.99))))
    assert [(r.people, r.unknown) for r in records] == [((), False)] * 3 * FPS


def test_those_who_stand_or_walk_just_below_a_mask_are_found_whole():
    walker, still = Walker(RED, ((2, -40, 380), (6, 300, 380))), Standing((600, 380), 110)
    hidden = Walker(NAVY, ((0, 500, 300), (6, 400, 300)))
    frames = film(Scene(None, (walker, still, hidden)), 6)
    for record in list(analyse(frames, "door", masked(band(0, 0.83))))[4 * FPS :]:
        assert len(record.above(0.5).people) == 2
        assert all(holds(record, each.figure(record.pts_s).box) for each in (walker, still))


def test_an_edited_mask_reaches_a_running_camera():
    site = Site()
    site.run(3)
    for masks, is_looking in ((band(0, 1), False), ({}, True)):
        site.fusion.configure(TOPOLOGY.model_copy(update={"cameras": masked(masks).cameras}))
        site.run(3)
        looks = len(site.looks)
        assert not any(record.unknown for record in site.run(3))
        assert (len(site.looks) > looks) == is_looking


def test_a_mask_hides_those_who_stand_in_it_but_not_those_who_pass_in_front():
    script, passer = Script(masks=band(0.3, 0.65)), (110, 240, 40, 100)
    records = [script.frame(a=[(person_at(100), 0.9), (passer, 0.9)]) for _ in range(5)]
    assert [person.box for person in records[-1].people] == [pytest.approx(passer)]


def test_someone_in_a_mask_is_in_no_layer_and_raises_no_doubt():
    def segmented(pts_s):
        return view(pts_s, patches=segmentation_says(1)(view(pts_s)).patches)

    script = Script(doubt=("second",), masks=band(0.55, 0.7))
    script.layers = True
    for x in range(100, 200, 10):
        record = script.frame(a=[(person_at(x), 0.9)], **{SEGMENTATION: segmented})
        assert not len(record.layers.experts["a"])
        assert not script.fuser.steering().doubts
    confidence = record.layers.segmentation[0].confidence  # A cell is 40 pixels.
    assert not confidence[5:7, 5].any()
    assert np.all(confidence[:, 8:] == 255)


@pytest.mark.parametrize("walks_in", [False, True])
def test_a_box_that_loses_its_legs_does_not_leave_the_mask(walks_in):
    script = Script(masks=band(0.55, 0.7, left=0.3))
    script.walk(range(100 if walks_in else 200, 250, 10))
    upper_half = (250, 200, 40, 55)
    assert not any(counts([script.frame(a=[(upper_half, 0.9)]) for _ in range(50)]))


def test_feet_that_waver_over_a_masks_edge_stay_in_it():
    script = Script(masks=band(0.61, 0.7))
    boxes = [(100, 200, 40, height) for height in (100, 90, 88, 91) * 5]
    assert not any(script.frame(a=[(box, 0.9)]).people for box in boxes)


def test_someone_who_walks_away_out_of_a_mask_is_found():
    script = Script(masks=band(0.55, 0.7))
    heights = range(100, 40, -3)
    records = [script.frame(a=[((220 - 0.2 * h, 200, 0.4 * h, h), 0.9)]) for h in heights]
    assert all(counts(records[-4:]))


def test_someone_who_crosses_a_small_mask_keeps_their_track():
    records = Script(masks=band(0.55, 0.7, 0.3, 0.38)).walk(range(60, 330, 10))
    assert counts(records)[-1] == 1
    assert 0 in counts(records[5:])
    assert len(tracks(records)) == 1


def test_someone_who_stops_in_a_mask_is_not_held_there():
    script = Script(masks=band(0.55, 0.7, left=0.3))
    script.walk([*range(60, 200, 10), *[200] * 30])
    assert not script.fuser.steering().known


def test_the_head_of_someone_who_keeps_still_in_a_mask_is_nobody():
    script, head = Script(masks=band(0.55, 0.7)), (110, 200, 18, 20)
    script.walk([100] * 3)
    for _ in range(50):
        script.frame()
    assert not script.frame(a=[(head, 0.9)], moving=[]).people


def test_a_crop_of_arms_that_move_above_a_mask_reaches_down_into_it():
    masks = Masks(masked(band(0.55, 0.7)).cameras["door"].mask_outlines)
    arms, far_above = Crop((100, 180, 60, 60), 50), Crop((100, 20, 60, 60), 50)
    _, top, _, height = masks.down_to_feet(arms, SIZE).region
    assert 0.58 < (top + height) / SIZE[1] < 0.7
    assert masks.down_to_feet(far_above, SIZE) == far_above


def test_the_arms_of_someone_just_found_in_a_mask_get_no_look():
    def waving(image, time_s):
        image[205:245, 105:125] = 255 * (round(time_s * FPS) % 2)
        return image

    def last_crops(found):
        script, attention = Script(masks=band(0.55, 0.7)), Attention()
        script.frame(a=found)
        room = np.full((SIZE[1], SIZE[0], 3), 120, np.uint8)
        first, *later = film(Scene(None, ()), 2, waving, room)
        attention.choose([first])
        attention.steer(script.fuser.steering())
        return attention.choose(later)[-1].crops

    assert last_crops([])
    assert not last_crops([(person_at(100), 0.9)])
