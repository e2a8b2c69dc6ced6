"""What the records carry for the page's layers."""

import numpy as np
import pytest

from passerby.config.topology import SEGMENTATION
from passerby.messages.records import Record
from passerby.messages.wire import pack, unpack
from tests.pipeline.answers import Script, person_at, segmentation_says, verifier_says, view


def doubting():
    script = Script(doubt=("parts", "verifier"), use="mask")
    script.opinions = {
        "parts": lambda doubt: view(doubt.pts_s, [(doubt.box, 0.7), (person_at(500), 0.9)]),
        "verifier": verifier_says(0.8),
        SEGMENTATION: segmentation_says(1),
    }
    return script


def test_second_opinions_follow_their_person_for_a_viewer_who_comes_later():
    script = doubting()
    assert script.walk(range(100, 200, 10))[-1].layers is None
    script.layers = True
    for record in (script.walk([200, 210])[-1], script.frame()):
        layers, (person,) = unpack(pack(record), Record).layers, record.people
        assert layers.experts["parts"].scores == pytest.approx([0.7])
        assert layers.experts["verifier"].scores == pytest.approx([0.8])
        for pool in ("parts", "verifier"):
            assert layers.experts[pool].boxes[0] == pytest.approx(person.box, abs=3)
        (patch,) = layers.segmentation
        (asked,) = (doubt for doubt in script.asked if doubt.pool == SEGMENTATION)
        assert patch.region[0] == pytest.approx(person.box[0] - asked.box[0], abs=3)
        assert np.all(patch.confidence == 255)


def test_second_opinions_go_with_their_person():
    script = doubting()
    script.layers = True
    assert script.walk(range(100, 200, 10))[-1].layers.segmentation
    layers = [script.frame(a=[], moving=[(100, 150, 200, 200)]) for _ in range(40)][-1].layers
    assert (list(layers.experts), layers.segmentation) == (["a"], ())
