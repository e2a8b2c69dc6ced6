import cv2
import numpy as np
import pytest

from passerby.config import address
from passerby.config.cameras import Camera
from passerby.config.detectors import Detector
from passerby.detections import iou
from passerby.experts.loading import load_expert
from passerby.simulation.scenes import LOOP_S, SCENES
from passerby.video.recording import Recording
from passerby.video.simulated import FPS, truth

PEOPLED = ("plaza", "lobby", "street")


def test_every_scene_that_can_be_named_exists():
    assert set(address.SCENES) == set(SCENES)


@pytest.mark.parametrize("scene", PEOPLED)
def test_someone_is_always_there_and_nobody_leaps_even_where_the_loop_joins(scene):
    for index in range(LOOP_S * FPS):
        now, after = truth(f"sim://{scene}", index), truth(f"sim://{scene}", index + 1)
        inside = now[(now[:, 0] > 20) & (now[:, 0] + now[:, 2] < 748)]
        assert len(now)
        assert (iou(inside, after).max(axis=1) > 0.3).all()


@pytest.mark.parametrize("scene", PEOPLED)
def test_the_truth_covers_what_is_drawn(scene):
    background = SCENES[scene].place()
    changed = cv2.absdiff(SCENES[scene].draw(background, 0), background).max(axis=2) > 75
    for x, y, width, height in truth(f"sim://{scene}", 0).astype(int):
        assert changed[y : y + height, x : x + width].mean() > 0.15
        changed[y : y + height, x : x + width] = False
    assert not changed.any()


@pytest.mark.parametrize("scene", [*PEOPLED, "empty"])
def test_the_built_in_net_finds_the_figures_and_nothing_else(scene):
    expert, source = load_expert(Detector(model="builtin")), f"sim://{scene}?seconds=2"
    for frame in Recording(Camera(source=source, detect_fps=1)):
        found = expert.detect(frame.picture.bgr(size=(480, 270)))
        sure = found.boxes[expert.traits.calibration(found.scores) > 0.5] * 1.6
        people = truth(source, frame.index)
        assert len(sure) == len(people)
        assert np.all(iou(people, sure).max(axis=1, initial=0) > 0.5)


def test_a_scene_with_no_length_is_recorded_for_one_loop():
    clip = Recording(Camera(source="sim://empty", detect_fps=1))
    assert len(list(clip)) == clip.expected == LOOP_S
