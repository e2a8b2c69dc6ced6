import math

import numpy as np

from passerby.detections import share_inside
from passerby.messages.assignment import Route
from passerby.messages.looks import Steering
from passerby.messages.traits import Traits
from passerby.pipeline.look_planner import LookPlanner
from passerby.video.frames import Frame
from passerby.video.picture import StillPicture

NEWCOMERS = [(x, 200, 30, 80) for x in (60, 300, 540)]


def test_crops_that_a_budget_left_out_are_shown_later_though_nothing_moves_again():
    planner, shown = LookPlanner(), []
    planner.steer(Steering(), [])
    for number in range(20):
        image = np.full((480, 640, 3), 90, np.uint8)
        for x, y, width, height in NEWCOMERS if number >= 10 else ():
            image[y : y + height, x : x + width] = 220
        planner.routes = {"net": Route("always", Traits(56), (), 0.25 if number >= 10 else None)}
        frame = Frame(number, number / 5, 0, StillPicture(image))
        _, looks = planner.prepare([frame], lambda _: math.inf)
        tiles = [tile for look in looks for mosaic in look.mosaics for tile in mosaic.tiles]
        shown.append([tile.crop.region for tile in tiles])
    assert [len(regions) for regions in shown[10:]] == [1, 1, 1] + [0] * 7
    assert all(any(share_inside(box, r[0]) == 1 for r in shown[10:13]) for box in NEWCOMERS)
