import numpy as np
import pytest

from passerby.detections import Detections
from passerby.messages.records import Layers, Person, Record
from passerby.messages.wire import pack, unpack


def test_nested_messages_and_arrays_come_back_equal():
    layers = Layers({"hog": Detections.of([1, 2, 3, 4], [0.5])}, np.zeros((0, 4), np.float32), ())
    person = Person((1.0, 2.0, 3.0, 4.0), 0.5, 7, {"hog": 0.5}, None)
    record = Record("café", 3, 0.6, 1e9, 640, 480, (person,), ("parts",), layers=layers)

    back = unpack(pack(record), Record)

    assert back.as_json() == record.as_json()
    assert back.people == (person,)
    assert back.layers.experts["hog"].boxes.tolist() == [[1, 2, 3, 4]]
    assert back.layers.crops.shape == (0, 4)


def test_a_slice_of_a_picture_keeps_its_pixels():
    picture = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)[1:3, ::2]
    assert np.array_equal(unpack(pack(picture), np.ndarray), picture)


def test_what_is_no_message_is_refused_by_name():
    with pytest.raises(TypeError, match="complex is not a message"):
        pack(1j)


def test_a_message_of_another_type_is_refused():
    with pytest.raises(ValueError, match="missing required field `camera`"):
        unpack(pack(Person((1, 2, 3, 4), 0.5, 7, {}, None)), Record)
