import json
import re

import jsonschema
import pytest
from ruamel.yaml import YAML

from passerby.commands.init import SCHEMA_NAME, init
from passerby.config.loading import load_topology
from passerby.config.schema import topology_schema
from passerby.errors import InputError

DOOR = "cameras: {door: {source: a.mp4}}\n"


def complaints(text, schema):
    jsonschema.Draft202012Validator.check_schema(schema)
    return list(jsonschema.Draft202012Validator(schema).iter_errors(YAML(typ="safe").load(text)))


def test_the_topology_needs_nothing_else_and_names_its_schema(tmp_path):
    init(tmp_path / "site")
    path = tmp_path / "site/topology.yaml"
    assert [camera.source for camera in load_topology(path).cameras.values()] == ["sim://plaza"]
    assert f"$schema={SCHEMA_NAME}" in path.read_text()


def test_every_commented_key_is_valid_and_shows_the_default(tmp_path, monkeypatch):
    monkeypatch.setenv("DOOR_PASSWORD", "x")
    init(path := tmp_path / "a.yaml")
    plain = load_topology(path)
    path.write_text(re.sub(r"^#(?=\w|  [\w-]|    )", "", path.read_text(), flags=re.MULTILINE))
    full = load_topology(path)
    assert list(full.cameras) == ["plaza", "door", "yard"]
    for section in (
        "camera_defaults",
        "detectors",
        "segmentation",
        "fusion",
        "viewer",
        "retention",
    ):
        assert getattr(full, section) == getattr(plain, section)
    assert not complaints(path.read_text(), json.loads((tmp_path / SCHEMA_NAME).read_text()))


def test_it_never_replaces_a_topology(tmp_path):
    (tmp_path / "topology.yaml").write_text(DOOR)
    with pytest.raises(InputError, match="already exists"):
        init(tmp_path)
    assert (tmp_path / "topology.yaml").read_text() == DOOR


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("cameras: {door: a.mp4}", True),
        ("cameras: {door: {source: 0, password: 123, loop: yes, detect_fps: '${RATE}'}}", True),
        (DOOR + "detectors: {a: {model: hog, replicas: 3}}", True),
        (DOOR + "notify: [{mqtt: 'mqtt://localhost', kinds: visit}]", True),
        ("cameras: {door: {sorce: a.mp4}}", False),
        (DOOR + "fusion: {rule: best}", False),
        (DOOR + "latency_s: -1", False),
    ],
)
def test_the_schema_takes_the_short_forms_and_marks_mistakes(text, valid):
    assert (not complaints(text, topology_schema())) == valid
