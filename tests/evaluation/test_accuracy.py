import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from passerby.detections import Detections
from passerby.evaluation.accuracy import evaluate
from passerby.fusion.box_table import BoxTable
from tests.evaluation.crowds import crowd, detect

A, B, C, NOBODY = ((x, 0, 40, 100) for x in (0, 100, 200, 300))


def coco_ap50(found, truth):
    def rows(boxes):
        return [
            {"id": k + 1, "image_id": int(frame), "category_id": 1, "bbox": box.tolist()}
            | {"area": float(box[2] * box[3]), "iscrowd": 0, "score": float(score)}
            for k, (frame, box, score) in enumerate(
                zip(boxes.frames, boxes.boxes, boxes.scores, strict=True)
            )
        ]

    labels = COCO()
    images = [{"id": int(frame)} for frame in np.unique(truth.frames)]
    labels.dataset = {
        "info": {},
        "images": images,
        "categories": [{"id": 1}],
        "annotations": rows(truth),
    }
    labels.createIndex()
    scoring = COCOeval(labels, labels.loadRes(rows(found)), "bbox")
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    return scoring.stats[1]


@pytest.mark.parametrize(("each", "jitter_px"), [(2, 2), (5, 6), (25, 8)])
def test_ap50_is_that_of_pycocotools(each, jitter_px):
    truth = crowd(20, each)
    found = detect(truth, seed=1, jitter_px=jitter_px)
    assert evaluate(found, truth).ap50 == pytest.approx(coco_ap50(found, truth), abs=1e-9)


def test_a_second_box_on_a_person_is_a_false_alarm():
    truth = BoxTable.of([0] * 3, [A, B, C], [1] * 3)
    accuracy = evaluate({0: Detections.of([A, A, B, NOBODY], [0.875, 0.75, 0.5, 0.25])}, truth)
    assert accuracy.auc == pytest.approx((1 + 2 / 3) / 3)
    assert (accuracy.f1, accuracy.threshold) == pytest.approx((2 / 3, 0.5))
    assert [accuracy.f1_at(s) for s in (0.9, 0.75, 0)] == pytest.approx([0, 0.4, 4 / 7])


def test_a_person_marked_zero_counts_neither_way():
    truth = BoxTable.of([0] * 3, [A, B, C], [1, 0, 0])
    accuracy = evaluate({0: Detections.of([B, A], [0.9, 0.8])}, truth)
    assert (accuracy.auc, accuracy.ap50, accuracy.f1, accuracy.people) == (1, 1, 1, 1)


def test_a_counted_person_is_preferred_to_an_ignored_one_in_the_same_place():
    truth = BoxTable.of([0, 0], [A, (4, 0, 40, 100)], [0, 1])
    assert evaluate({0: Detections.of(A, 0.9)}, truth).auc == 1


def test_the_order_of_equal_scores_does_not_change_auc():
    truth = BoxTable.of([0], [A], [1])
    aucs = [evaluate({0: Detections.of(b, [1, 1])}, truth).auc for b in ([A, B], [B, A])]
    assert aucs == [0.5, 0.5]


def test_a_mapping_is_scored_on_its_keys_and_sightings_on_every_frame():
    truth = BoxTable.of([0, 1], [A, A], [1, 1])
    found = {0: Detections.of(A, 1)}
    assert evaluate(found, truth).auc == 1
    assert evaluate(BoxTable.from_frames(found), truth).auc == 0.5


@pytest.mark.parametrize(("found", "truth"), [(BoxTable.of(), crowd()), (crowd(), BoxTable.of())])
def test_nothing_scores_zero(found, truth):
    accuracy = evaluate(found, truth)
    assert (accuracy.auc, accuracy.ap50, accuracy.f1, accuracy.threshold) == (0, 0, 0, None)
