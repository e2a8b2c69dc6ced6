import shutil

import pytest

from passerby.config.detectors import Detector, Segmentation
from passerby.errors import InputError
from passerby.experts.model_files import packed, stamps, unpacked


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_a_model_arrives_with_its_weights_and_settings_and_nothing_else(tmp_path):
    own = {"onnx/model.onnx": "graph", "onnx/model.onnx_data": "weights", "config.json": "{}"}
    write(tmp_path / "head", own | {"onnx/secrets.json": "no", "scores.json": "votes"})
    path, calibration = tmp_path / "head/onnx/model.onnx", tmp_path / "head/scores.json"
    spec = Detector(model="yolox-nano", path=path, calibration=calibration)
    files = packed(spec)
    shutil.rmtree(tmp_path / "head")
    there = unpacked(spec, files)
    assert {each.name: each.read_text() for each in there.path.parent.iterdir()} == {
        name.removeprefix("onnx/"): text for name, text in own.items()
    }
    assert (there.model, there.calibration.read_text()) == ("yolox-nano", "votes")


def test_a_class_arrives_with_the_modules_beside_it(tmp_path):
    write(tmp_path, {"mine.py": "import other", "other.py": "x = 1"})
    spec = Detector(model=f"{tmp_path}/mine.py:Mine")
    assert unpacked(spec, packed(spec)).model.endswith("/model/mine.py:Mine")
    assert packed(spec).keys() == {"model/mine.py", "model/other.py"}


def test_a_rewritten_model_is_another_model(tmp_path):
    write(tmp_path, {"net.onnx": "one"})
    spec = Detector(model="builtin", path=tmp_path / "net.onnx")
    before, first = stamps(spec), unpacked(spec, packed(spec))
    write(tmp_path, {"net.onnx": "another"})
    assert stamps(spec) != before
    assert unpacked(spec, packed(spec)).path.read_text() == "another"
    assert first.path.read_text() == "one"


def test_included_models_need_nothing_and_a_missing_file_is_named(tmp_path):
    assert packed(Detector(model="builtin")) == packed(Segmentation()) == {}
    with pytest.raises(InputError, match=r"gone\.onnx"):
        packed(Detector(model="builtin", path=tmp_path / "gone.onnx"))
