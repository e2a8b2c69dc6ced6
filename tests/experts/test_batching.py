from dataclasses import replace

import numpy as np
import pytest

from passerby.config.detectors import Detector, Segmentation
from passerby.errors import InputError
from passerby.experts.batching import GPU_BATCH, may_batch
from passerby.experts.loading import load_expert
from passerby.experts.runtime import OnnxSession
from passerby.messages.looks import Crop, Look, Mosaic, Question, Tile
from passerby.messages.wire import pack
from passerby.pipeline.replica import load_replica
from tests.experts import graphs
from tests.experts.simulated_people import plaza
from tests.experts.test_providers import sessions  # noqa: F401


@pytest.fixture
def batches(monkeypatch):
    """The number of pictures in each inference."""
    counts, run = [], OnnxSession.run

    def counted(session, feeds):
        counts.append(len(next(iter(feeds.values()))))
        return run(session, feeds)

    monkeypatch.setattr(OnnxSession, "run", counted)
    return counts


def look_at(*images):
    mosaics = []
    for number, image in enumerate(images):
        whole = (0, 0, *image.shape[1::-1])
        mosaics.append(Mosaic(image, (Tile(number, Crop(whole, 68), whole, (False,) * 4),)))
    return Look(Question("pool"), tuple(mosaics))


def looks_of_builtin(_folder):
    picture = plaza(68)[0]
    first, second, third = (np.roll(picture, shift, axis=1) for shift in (0, 30, 70))
    return "builtin", [look_at(first, picture[:, :-40]), look_at(), look_at(second, third, picture)]


def looks_of_an_export(folder):
    pictures = np.zeros((4, 64, 96, 3), np.uint8)
    for number, picture in enumerate(pictures):
        picture[32 * (number // 3) :, 32 * (number % 3) :][:32, :32] = 255
    path = graphs.convolutional_yolox(folder / "a.onnx", batch="batch")
    return str(path), [look_at(pictures[0], pictures[1, :32]), look_at(), look_at(*pictures[1:])]


@pytest.mark.parametrize("make", [looks_of_builtin, looks_of_an_export])
def test_looks_share_inferences_and_get_the_answers_that_they_get_alone(make, batches, tmp_path):
    model, looks = make(tmp_path)
    plain, batching = (load_replica(Detector(model=model, options=o)) for o in ({}, {"batch": 3}))
    batches.clear()
    alone = [plain.answer(look) for look in looks]
    together = batching.answer_all(looks)
    assert batches == [1, 1, 1, 1, 1, 3, 1, 1]
    assert all(len(view.found) for answer in alone for view in answer.views)
    for one, other in zip(alone, together, strict=True):
        assert pack(replace(one, service_s=0)) == pack(replace(other, service_s=0))
    first, empty, last = together
    assert first.service_s / first.pixels == pytest.approx(last.service_s / last.pixels)
    assert empty.service_s == 0


@pytest.mark.usefixtures("sessions")
def test_cuda_batches_by_default(batches):
    expert = load_expert(Detector(model="builtin", provider="cuda"))
    expert.detect_all(np.zeros((GPU_BATCH + 1, 32, 32, 3), np.uint8))
    assert batches == [GPU_BATCH, 1]


@pytest.mark.usefixtures("sessions")
@pytest.mark.parametrize("declared", [1, "batch"])
def test_an_export_that_answers_one_picture_runs_singly_and_refuses_a_batch(declared, tmp_path):
    path = str(graphs.yolov8(tmp_path / "a.onnx", shape=(declared, 3, 128, 160)))
    expert = load_expert(Detector(model=path, provider="cuda"))
    found = expert.detect_all([np.full((128, 160, 3), level, np.uint8) for level in (255, 102)])
    assert [each.scores[0] for each in found] == pytest.approx([1, 0.4])
    with pytest.raises(InputError, match="dynamic batch"):
        load_expert(Detector(model=path, options={"batch": 2}))


@pytest.mark.parametrize(
    ("pool", "gathers"),
    [
        (Detector(model="builtin"), False),
        (Detector(model="builtin", options={"batch": 4}), True),
        (Detector(model="builtin", provider="cuda"), True),
        (Detector(model="builtin", provider="cuda", options={"batch": 1}), False),
        (Detector(model="a.onnx", provider="cuda"), True),
        (Detector(model="a.onnx", provider="tensorrt"), False),
        (Detector(model="own.py:Expert", options={"batch": 4}), False),
        (Detector(model="verifier", provider="cuda"), False),
        (Segmentation(provider="cuda"), False),
    ],
)
def test_only_pools_that_may_batch_gather_looks(pool, gathers):
    assert may_batch(pool) == gathers
