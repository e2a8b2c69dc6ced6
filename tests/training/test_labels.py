"""The parts of training that need no PyTorch: labels must stay on the people."""

import numpy as np

from training import mosaics
from training.stills import Still, corners
from training.teachers import correct_labels

PERSON = [100, 40, 30, 90]


def still(name, people):
    picture, mask = np.zeros((200, 300, 3), np.uint8), np.zeros((200, 300), np.uint8)
    for x, y, width, height in people:
        picture[y : y + height, x : x + width] = mask[y : y + height, x : x + width] = 255
    return Still(name, picture, corners(people), corners([]), mask)


def test_boxes_and_masks_follow_the_pixels_through_a_mosaic(monkeypatch):
    monkeypatch.setattr(mosaics, "OBSTACLE_SHARE", 0)
    monkeypatch.setattr(mosaics, "CROWD_SHARE", 0)
    monkeypatch.setattr(mosaics, "FALLEN_SHARE", 0)
    for change in ("recolour", "degrade"):
        monkeypatch.setattr(mosaics, change, lambda picture, _: picture)
    source, checked = (
        mosaics.Mosaics([still("a", [PERSON]), still("b", [])], seed=0, turned_share=0),
        0,
    )
    for _ in range(20):
        scene, _ = source.draw()
        white = scene.picture[..., 0] > 200
        assert (white != (scene.mask == 255)).mean() < 0.02
        unboxed = white.copy()
        for left, top, right, bottom in np.r_[scene.people, scene.ignore].round().astype(int):
            unboxed[top:bottom, left:right] = False
        assert unboxed.sum() <= 0.15 * white.sum()
        for left, top, right, bottom in scene.people.round().astype(int):
            assert white[top:bottom, left:right].mean() > 0.7
            checked += 1
    assert checked > 20


def test_the_teacher_sets_aside_smudges_and_unlabelled_people_but_not_someone_in_bed():
    smudge, in_bed, missed, dog = (
        [10, 10, 9, 20],
        [0, 150, 140, 40],
        [200, 40, 30, 90],
        [250, 40, 30, 90],
    )
    photograph = still("a", [PERSON, smudge, in_bed])
    photograph.others = corners([dog])
    correct_labels([photograph], {"a": [[*PERSON, 0.8], [*missed, 0.7], [*dog, 0.7]]})
    assert photograph.people.tolist() == corners([PERSON, in_bed]).tolist()
    assert photograph.ignore.tolist() == corners([smudge, missed]).tolist()
