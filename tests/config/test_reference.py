import re
from pathlib import Path

from passerby.config.loading import load_topology
from passerby.config.topology import Topology

MANUAL = (Path(__file__).parents[2] / "docs/topology.md").read_text(encoding="utf-8")
SCHEMA = Topology.model_json_schema()


def keys_of(node, path=""):
    """Each key under a part of the schema, with its field and whether it is required."""
    for form in node.get("anyOf", [node]):
        if "$ref" in form:
            form = SCHEMA["$defs"][form["$ref"].rpartition("/")[2]]
        for key, field in form.get("properties", {}).items():
            full = f"{path}.{key}".lstrip(".")
            yield full, field, key in form.get("required", ())
            if full != "camera_defaults":  # its keys are a camera's
                yield from keys_of(field, full)
        for inner in (*form.get("patternProperties", {}).values(), form.get("items")):
            if isinstance(inner, dict):
                yield from keys_of(inner, f"{path}.*")


def documented():
    """The default and meaning in each row, by its key. A heading's key goes before its rows'."""
    rows, prefix = {}, ""
    for line in MANUAL.splitlines():
        if line.startswith("##"):
            prefix = "".join(f"{key}." for key in re.findall("`(.+)`", line))
        elif row := re.fullmatch(r"\| `([\w.*]+)` \|(.*?)\| (.+) \|", line):
            rows[prefix + row[1]] = row[2].strip(), row[3]
    return rows


def test_the_reference_has_every_key_and_no_other():
    assert set(documented()) == {key for key, _, _ in keys_of(SCHEMA)}


def test_it_gives_each_default_and_choice_as_the_schema_has_it():
    rows = documented()
    for key, field, required in keys_of(SCHEMA):
        default, (stated, meaning) = field.get("default"), rows[key]
        assert (stated == "required") == required, key
        if isinstance(default, bool | str) and default != "":
            assert stated == f"`{str(default).lower()}`", key
        elif isinstance(default, int | float):
            assert float(stated.strip("`")) == default, key
        for choice in field.get("enum", ()):
            assert f"`{choice}`" in meaning, key


def test_its_examples_load(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", "x")
    examples = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "topology.yaml").write_text(example, encoding="utf-8")
        assert load_topology(tmp_path / "topology.yaml").cameras
