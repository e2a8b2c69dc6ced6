import json
from functools import partial

import numpy as np
import pytest
from onnx import TensorProto

from passerby.config.detectors import Detector
from passerby.errors import InputError
from passerby.experts import trial
from passerby.experts.loading import load_expert
from tests.experts import graphs

BLUE, RED = 153, 204
PICTURE = np.full((128, 160, 3), (BLUE, 0, RED), np.uint8)
NORMALISED_RED = (RED / 255 - 0.485) / 0.229


def sigmoid(logit):
    return 1 / (1 + np.exp(-logit))


def load(path, **options):
    return load_expert(Detector(model=str(path), options=options))


def assert_finds_the_person(expert, score, picture=PICTURE, box=graphs.PERSON):
    found = expert.detect(picture)
    np.testing.assert_allclose(found.boxes, [box], atol=0.1)
    np.testing.assert_allclose(found.scores, [score], atol=0.002)


detr = partial(graphs.hub_queries, no_object=True, person=1)
dfine = partial(graphs.hub_queries, no_object=False, person=0)


@pytest.mark.parametrize(
    ("export", "score"),
    [
        (graphs.yolox, BLUE / 255),
        (partial(graphs.yolox, decoded=True), BLUE / 255),
        (graphs.yolov5, RED / 255),
        (graphs.yolov6, RED / 255),
        (partial(graphs.yolov6, objectness=True), RED / 255),
        (graphs.yolov8, RED / 255),
        (partial(graphs.yolov8, kind=TensorProto.FLOAT16), RED / 255),
        (partial(graphs.yolov8, shape=("batch", 3, 128, 160)), RED / 255),
        (graphs.yolov10, RED / 255),
        (graphs.ultralytics_rtdetr, RED / 255),
        (graphs.newer_ultralytics_rtdetr, RED / 255),
        (graphs.authors_dfine, RED / 255),
        (detr, sigmoid(NORMALISED_RED)),
        (partial(detr, inputs={"pixel_mask": ["batch", 64, 64]}), sigmoid(NORMALISED_RED)),
        (dfine, sigmoid(RED / 255)),
    ],
)
def test_each_family_is_recognised_fed_and_decoded(tmp_path, export, score):
    expert = load(export(tmp_path / "any.onnx"))
    assert_finds_the_person(expert, score)
    assert expert.traits.size_px == (160, 128)


def test_a_fixed_model_gets_a_large_picture_shrunk_and_a_small_one_as_it_is(tmp_path):
    expert = load(graphs.yolov8(tmp_path / "any.onnx"))
    large = np.tile(PICTURE, (1, 3, 1)).repeat(3, axis=0)
    assert_finds_the_person(expert, RED / 255, large, graphs.PERSON * 3)
    assert_finds_the_person(expert, RED / 255, PICTURE[:100, :90], [40, 24, 32, 76])


@pytest.mark.parametrize(("width", "height"), [(64, 64), (200, 70), (100, 333)])
def test_yolox_exported_at_one_size_takes_any(tmp_path, width, height):
    expert = load(graphs.convolutional_yolox(tmp_path / "yolox.onnx"))
    picture = np.zeros((height, width, 3), np.uint8)
    x, y = (side // 32 * 32 - 32 for side in (width, height))
    picture[y : y + 32, x : x + 32] = 255
    assert expert.traits.size_px is None
    assert_finds_the_person(expert, 1, picture, [x, y, 32, 32])


def test_a_dynamic_model_that_needs_one_size_can_be_given_it(tmp_path):
    path = graphs.yolov8(tmp_path / "any.onnx", shape=("n", 3, "h", "w"))
    assert_finds_the_person(load(path, size=[160, 128]), RED / 255)


def test_the_person_class_comes_from_the_models_names_or_an_option(tmp_path):
    names = {"names": "{0: 'car', 3: 'Person'}"}
    assert_finds_the_person(load(graphs.yolov8(tmp_path / "a.onnx", 3, metadata=names)), RED / 255)
    assert_finds_the_person(load(graphs.yolov8(tmp_path / "b.onnx", 3), person_class=3), RED / 255)


def test_a_model_for_other_views_can_be_spared_the_trial(tmp_path):
    path = graphs.yolov8(tmp_path / "thermal.onnx", gain=0.1)
    with pytest.raises(InputError, match="trial: false"):
        load(path)
    assert_finds_the_person(load(path, trial=False), 0.1 * RED / 255)


def test_a_real_detector_passes_the_trial_and_one_that_is_shown_too_little_light_does_not():
    detect = load_expert(Detector(model="builtin")).detect
    assert trial.finds_somebody(detect)
    assert trial.merit(detect) > 0.2
    assert not trial.finds_somebody(lambda image: detect(image // 255))


def test_a_hub_folder_gives_the_class_and_the_normalisation(tmp_path):
    dfine(tmp_path / "onnx/model.onnx", person=7)
    dfine(tmp_path / "onnx/model_fp16.onnx")
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"0": "bus", "7": "person"}}))
    (tmp_path / "preprocessor_config.json").write_text('{"do_normalize": true}')
    assert_finds_the_person(load(tmp_path), sigmoid(NORMALISED_RED))


@pytest.mark.parametrize(
    ("export", "options", "message"),
    [
        (lambda path: path.write_bytes(b"<html>"), {}, "cannot load it"),
        (lambda path: path.write_bytes(b""), {}, "cannot load it"),
        (lambda path: None, {}, "no such model file"),
        (partial(graphs.save, outputs={"classes": (np.zeros((1, 9)), 0)}), {}, r"classes \[1, 9\]"),
        (partial(graphs.yolov8, shape=(8, 3, 128, 160)), {}, "batches of 8"),
        (partial(graphs.yolov8, shape=(1, 128, 160, 3)), {}, "no input takes a picture"),
        (partial(graphs.yolov8, metadata={"names": "['cat']"}), {}, "person_class"),
        (graphs.yolov5_in_fractions, {}, "finds nobody.*read as yolov5"),
        (partial(graphs.yolov8, person=3), {}, "finds nobody.*class 0.*person_class"),
        (graphs.yolox, {"pixels": "rgb"}, "finds nobody.*rgb pixels"),
        (graphs.yolov8, {"person_class": 80}, "from 0 to 79"),
        (graphs.yolov8, {"person": 1}, "options.person.*person_class"),
        (graphs.yolov8, {"size": [0, -1]}, "options.size"),
    ],
)
def test_an_unusable_model_is_an_error_that_names_it(tmp_path, export, options, message):
    export(tmp_path / "mine.onnx")
    with pytest.raises(InputError, match=f"mine.onnx.*{message}"):
        load(tmp_path / "mine.onnx", **options)
