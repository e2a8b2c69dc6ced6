"""No GPU is needed: the model runs on the CPU, and what the provider would be told is noted."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from passerby.config.detectors import Detector, Pool
from passerby.errors import InputError
from passerby.experts import shipped
from passerby.experts.loading import load_expert
from passerby.experts.providers import PROVIDERS
from passerby.experts.verifier import Verifier
from tests.experts import graphs


@pytest.fixture
def sessions(monkeypatch):
    made = []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, model, options, providers, **_):
            super().__init__(model, options, ["CPUExecutionProvider"])
            (self.provider, self.options), self.shapes = providers[0], set()
            made.append(self)

        def get_providers(self):
            return [self.provider]

        def run(self, outputs, feeds):
            self.shapes.update(value.shape for value in feeds.values())
            return super().run(outputs, feeds)

    names = [name for name, _ in PROVIDERS.values()]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: names)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    return made


@pytest.mark.parametrize(
    ("devices", "chosen"), [(["CPU", "GPU.0", "GPU.1", "NPU"], "GPU.0"), (["CPU"], "CPU")]
)
def test_openvino_takes_a_gpu_if_there_is_one_and_says_which(
    sessions, monkeypatch, devices, chosen
):
    listing = "onnxruntime.capi._pybind_state.get_available_openvino_device_ids"
    monkeypatch.setattr(listing, lambda: devices, raising=False)
    expert = load_expert(Detector(model="builtin", provider="openvino", threads=3))
    assert expert.traits.provider == f"openvino on {chosen}"
    assert {"device_type": chosen, "num_of_threads": "3"}.items() <= sessions[0].options.items()


@pytest.mark.parametrize(("head", "size"), [("detector", (48, 4500)), ("parts", (2100, 32))])
def test_tensorrt_is_shown_only_shapes_of_its_profile_with_the_same_result(sessions, head, size):
    picture = np.random.default_rng(0).integers(0, 255, (*size, 3), np.uint8)
    pieced = shipped.ShippedNet(head, Pool(provider="tensorrt"), None)(picture)
    whole = shipped.ShippedNet(head, Pool(provider="cuda"), None)(picture)
    np.testing.assert_allclose(pieced, whole, atol=0.01)
    least, most = (
        np.array(sessions[0].options[f"trt_profile_{end}_shapes"].split(":")[1].split("x"), int)
        for end in ("min", "max")
    )
    assert all(((least <= shape) & (shape <= most)).all() for shape in sessions[0].shapes)


def test_tensorrt_runs_a_dynamic_export_at_one_size(sessions, tmp_path):
    path = graphs.hub_queries(tmp_path / "a.onnx", no_object=True, person=1, shape=(1, 3, "h", "w"))
    load_expert(Detector(model=str(path), provider="tensorrt")).detect(np.zeros((9, 900, 3), "B"))
    assert sessions[0].shapes == {(1, 3, 640, 640)}


def test_tensorrt_keeps_its_engines_until_the_weights_change(sessions, tmp_path):
    for gain in (1, 1, 0.9):
        path = graphs.yolov8(tmp_path / "a.onnx", gain=gain)
        load_expert(Detector(model=str(path), provider="tensorrt"))
    first, again, retrained = (Path(each.options["trt_engine_cache_path"]) for each in sessions)
    assert first == again != retrained
    assert first.is_dir()
    assert sessions[0].options["trt_engine_cache_enable"] == "True"


def test_the_verifier_refuses_tensorrt(sessions):
    with pytest.raises(InputError, match="provider: cuda"):
        Verifier(Detector(model="verifier", provider="tensorrt"))
