import json

import numpy as np
import onnxruntime
import pytest
from pydantic import ValidationError

from passerby.config.catalogue import expert_name
from passerby.config.detectors import Detector
from passerby.errors import InputError
from passerby.experts.loading import load_expert
from tests.experts import graphs

PICTURE = np.zeros((100, 100, 3), np.uint8)
OWN_CLASS = """
from passerby.messages.traits import Traits

class Mine:
    traits = Traits(person_px=33)

    def __init__(self, answer):
        self.answer = answer

    def detect(self, image):
        return self.answer
"""


def beside(folder, **settings):
    return Detector.model_validate(settings, context={"folder": folder})


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("builtin", "builtin"),
        ("YOLOX_nano", "yolox-nano"),
        ("facebook/detr-resnet-50", "detr-resnet-50"),
        ("/models/yolo11n.v2.onnx", "yolo11n.v2"),
        ("/models/dfine/onnx/model.onnx", "dfine"),
        ("someone/rtdetr_r18vd", "rtdetr_r18vd"),
        ("experts/thermal.py:Warm", "Warm"),
    ],
)
def test_a_model_has_a_short_name(model, name):
    assert expert_name(model) == name


@pytest.mark.parametrize(
    ("model", "message"),
    [("biultin", "Did you mean builtin"), ("", "Give one of"), ("http://a/b", "give its path")],
)
def test_a_name_that_means_nothing_is_refused_with_the_topology(model, message):
    with pytest.raises(ValidationError, match=message):
        Detector(model=model)


@pytest.mark.parametrize("model", ["a.onnx", "models/a.onnx", "models/misspelt", "models"])
def test_files_are_relative_to_the_topology(tmp_path, model):
    (tmp_path / "models").mkdir()
    assert beside(tmp_path, model=model).model == str(tmp_path / model)


@pytest.mark.parametrize("model", ["json.py:Mine", "json:Mine"])
def test_a_users_class_beside_the_topology_is_an_expert(tmp_path, model):
    (tmp_path / "json.py").write_text(OWN_CLASS)
    expert = load_expert(beside(tmp_path, model=model, options={"answer": [[90, 0, 30, 50, 0.7]]}))
    found = expert.detect(PICTURE)
    assert found.boxes.tolist() == [[90, 0, 10, 50]]
    assert found.scores == pytest.approx([0.7])
    assert expert.traits.person_px == 33


def test_a_users_class_may_find_nobody(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_CLASS)
    expert = load_expert(beside(tmp_path, model="mine.py:Mine", options={"answer": []}))
    assert len(expert.detect(PICTURE)) == 0


@pytest.mark.parametrize("answer", [None, [[1, 2, 3, 4]] * 5, "x", [[0, 0, 9, 9, float("nan")]]])
def test_a_users_class_is_told_what_to_return(tmp_path, answer):
    (tmp_path / "mine.py").write_text(OWN_CLASS)
    expert = load_expert(beside(tmp_path, model="mine.py:Mine", options={"answer": answer}))
    with pytest.raises(InputError, match="rows of x, y, width, height and score"):
        expert.detect(PICTURE)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "absent.py:Mine"}, "there is no file"),
        ({"model": "mine.py:Other"}, "no attribute 'Other'"),
        ({"model": "mine.py:Mine"}, "missing 1 required"),
        ({"model": "best.pt"}, "Export it to ONNX"),
        ({"model": "."}, "holds a.onnx, b.onnx"),
        ({"model": "parts", "options": {"size": 3}}, "takes no options"),
        ({"model": "builtin", "options": {"size": 3}}, "options.size: .* It takes batch"),
        ({"model": "builtin", "options": {"batch": 0}}, "options.batch: "),
        ({"model": "builtin", "provider": "tensorrt", "options": {"batch": 2}}, "one picture"),
        ({"model": "builtin", "path": "a.onnx"}, "not a detector net"),
        ({"model": "hog", "provider": "cuda"}, "Remove its `provider:`"),
        ({"model": "yolox-nano"}, "passerby models download yolox-nano"),
    ],
)
def test_what_cannot_be_loaded_says_why(tmp_path, monkeypatch, settings, message):
    monkeypatch.setenv("PASSERBY_MODELS", str(tmp_path / "store"))
    (tmp_path / "mine.py").write_text(OWN_CLASS)
    graphs.yolov8(tmp_path / "a.onnx")
    graphs.yolov8(tmp_path / "b.onnx")
    with pytest.raises(InputError, match=message):
        load_expert(beside(tmp_path, **settings))


def test_a_missing_provider_is_an_error_that_names_its_package(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(InputError, match="Install onnxruntime-gpu"):
        load_expert(Detector(model="builtin", provider="cuda"))


def test_a_silent_fall_back_to_the_cpu_is_an_error(monkeypatch):
    real = onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(
        onnxruntime,
        "InferenceSession",
        lambda model, options, *_, **__: real(model, options, ["CPUExecutionProvider"]),
    )
    with pytest.raises(InputError, match="would run on CPUExecutionProvider"):
        load_expert(Detector(model="builtin", provider="cuda"))


def calibration_file(folder, **experts):
    path = folder / "calibration.json"
    path.write_text(json.dumps({"format": 1, "experts": experts}), "utf-8-sig")
    return path


def test_own_calibration_replaces_the_shipped_one_and_weight_replaces_both(tmp_path):
    curve = {"scores": [0, 2], "votes": [0, 1]}
    shipped = load_expert(Detector(model="hog")).traits
    path = calibration_file(tmp_path, hog=curve)
    own = load_expert(Detector(model="hog", calibration=path)).traits
    assert own.calibration(np.array([1.0])) == 0.5
    assert own.weight == shipped.weight < 1
    calibration_file(tmp_path, hog={**curve, "weight": 3})
    assert load_expert(Detector(model="hog", calibration=path)).traits.weight == 3
    assert load_expert(Detector(model="hog", calibration=path, weight=2)).traits.weight == 2


@pytest.mark.parametrize(
    ("experts", "message"),
    [
        ({"parts": {"scores": [0, 1], "votes": [0, 1]}}, "calibrates parts, but not hog"),
        ({"hog": {"scores": [1, 0], "votes": [0, 1]}}, "must be rising"),
        ({"hog": {"scores": [0, 1], "votes": [0, 7]}}, "experts.hog.votes"),
    ],
)
def test_an_unusable_calibration_is_an_error(tmp_path, experts, message):
    with pytest.raises(InputError, match=message):
        load_expert(Detector(model="hog", calibration=calibration_file(tmp_path, **experts)))
