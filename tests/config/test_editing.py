import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.config.editing import PlaceEdits, save_places
from passerby.config.loading import load_topology
from passerby.errors import InputError

TRIANGLE = [[0, 0], [1, 0], [0.25, 1]]
SITE = """\
# The house
cameras:
  door:   # by the steps
    source: rtsp://127.0.0.1/main
    password: ${DOOR_PASSWORD}
    zones:
      # where parcels go
      porch:
        points:
          - [0.1, 0.5]  # the mat
          - [0.6, 0.5]
          - [0.6, 1]
        dwell_s: ${DWELL:-30}  # long enough to ring
      path: {points: [[0, 0], [1, 0], [1, 1]], dwell_s: 5}

  # Out at the back
  yard: {source: 'sim://empty', password: ${DOOR_PASSWORD}}
latency_s:    1.0
"""


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setenv("DOOR_PASSWORD", "hunter2")
    path = tmp_path / "topology.yaml"

    def save(text, camera, **edits):
        path.write_bytes(text.encode())
        save_places(path, camera, PlaceEdits(**edits))
        assert list(tmp_path.iterdir()) == [path]
        return path.read_bytes().decode()

    save.path = path
    return save


def test_moving_a_corner_changes_only_its_numbers(save):
    porch = {"points": [[0.15, 0.5], [0.6, 0.5], [0.6, 1]], "dwell_s": 30}
    assert save(SITE, "door", zones={"porch": porch}) == SITE.replace("[0.1,", "[0.15,")


def test_renaming_and_adding_a_corner_change_only_the_name_and_one_line(save):
    stoop = {"points": [[0.1, 0.5], [0.3, 0.4], [0.6, 0.5], [0.6, 1]], "dwell_s": 30}
    assert save(SITE, "door", zones={"porch": None, "stoop": stoop}) == SITE.replace(
        "porch:", "stoop:"
    ).replace("# the mat\n", "# the mat\n          - [0.3, 0.4]\n")


def test_a_removed_zones_comments_stay_with_it_and_not_with_the_next(save):
    text = save(SITE, "door", zones={"porch": None})
    assert "      # where parcels go\n      # porch:\n      #   points:\n" in text
    assert list(load_topology(save.path).cameras["door"].zones) == ["path"]


COMMENTED = """\
cameras:  # c1
  door:
    source: 'sim://empty'  # c2
    zones:  # c3
      # c4
      block:  # c5
        points:  # c6
        - [0, 0]  # c7
        # c8
        - - 1  # c9
          - 0
        - [1, 1]  # c10
        hours: sat  # c11
        dwell_s: 3  # c12
      "flow #": {points: [  # c13
          [0, 0],  # c14
          [1, 0],  # c15
          [1, 1]],  # c16
        dwell_s: 3}  # c17
"""
CORNERS = st.sampled_from([[0, 0], [1, 0], [1, 1], [0, 1], [0.3, 0.6], [0.8, 0.1]])
ZONES = st.fixed_dictionaries(
    {"points": st.lists(CORNERS, min_size=3, unique_by=tuple)},
    optional={"dwell_s": st.sampled_from([3, 4]), "hours": st.sampled_from([["sat"], ["mon"] * 2])},
)


@given(st.lists(st.dictionaries(st.sampled_from(["block", "flow #", "new"]), st.none() | ZONES)))
def test_no_series_of_edits_loses_a_comment(tmp_path_factory, edits):
    path = tmp_path_factory.mktemp("edits") / "topology.yaml"
    path.write_text(COMMENTED)
    for zones in edits[:3]:
        save_places(path, "door", PlaceEdits(zones=zones))
        assert sorted(map(int, re.findall(r"# c(\d+)", path.read_text()))) == list(range(1, 18))


@pytest.mark.parametrize(("name", "seen"), [("path", None), ("path", {"points": TRIANGLE})])
def test_an_editor_does_not_overwrite_what_it_has_not_seen(save, name, seen):
    with pytest.raises(InputError, match=f"Someone else has (added|changed) {name}"):
        save(SITE, "door", zones={name: {"points": TRIANGLE}}, was={"zones": {name: seen}})
    assert save.path.read_text() == SITE


def test_adding_and_removing_keep_the_rest_byte_for_byte(save):
    windows = "\ufeff" + SITE.replace("\n", "\r\n")
    edits = {"zones": {"path": None}, "lines": {"gate": {"points": [[0.5, 0], [0.5, 1]]}}}
    assert save(windows, "door", **edits) == windows.replace(
        "      path: {points: [[0, 0], [1, 0], [1, 1]], dwell_s: 5}",
        "    lines:\r\n      gate: {points: [[0.5, 0], [0.5, 1]]}",
    )


@pytest.mark.parametrize("name", ["new", "no", "null", "01", "a: b # c", "${HOME}", 'é"\\{', "<<"])
@pytest.mark.parametrize(
    "cameras",
    [
        "  door: sim://empty  # keep",
        "  door: {source: 'sim://empty'}  # keep\n",
        "  {door: 'sim://empty'}  # keep\n",
        "  door:\n    source: sim://empty\n    zones:\n    # keep\n  yard: sim://empty\n",
        "  door:\n    zones: {}  # keep\n    source: sim://empty\n",
        "  door:\n    source: sim://empty\n    zones:  # keep\n      old: ZONE\n",
        "  door: {source: 'sim://empty', zones: {old: ZONE, other: ZONE}}  # keep\n",
        "  yard: &all {source: 'sim://empty', zones: {old: ZONE}}\n  door: *all  # keep\n",
        "  yard: {source: 'sim://empty', zones: &z {old: ZONE}}\n  door:\n    zones: *z  # keep\n"
        "    source: sim://empty\n",
        "  door: sim://empty  # keep\ncamera_defaults: {detect_fps: 2}\n",
    ],
)
def test_any_name_can_be_saved_and_removed_in_any_layout(save, cameras, name):
    text = "cameras:\n" + cameras.replace("ZONE", f"{{points: {TRIANGLE}}}")
    zone = {"points": TRIANGLE, "hours": ["sat, sun 18:00-08:00"]}
    text = save(text, "door", zones={"old": None, name: zone})
    zones = load_topology(save.path).cameras["door"].zones
    assert "old" not in zones
    assert zones[name].hours == ("sat, sun 18:00-08:00",)
    assert "# keep" in save(text, "door", zones=dict.fromkeys(zones))
    assert not load_topology(save.path).cameras["door"].zones


def test_an_edit_that_would_change_another_camera_is_refused_and_the_file_kept(save):
    text = "cameras:\n  door: &all {source: 'sim://empty'}\n  yard: *all\n"
    with pytest.raises(InputError, match="Edit it by hand"):
        save(text, "door", masks={"tree": {"points": TRIANGLE}})
    assert save.path.read_text() == text
    assert list(save.path.parent.iterdir()) == [save.path]


def test_a_zone_that_a_receiver_names_cannot_be_removed(save):
    text = f"{SITE}notify:\n  - {{webhook: 'http://127.0.0.1', zones: path}}\n"
    with pytest.raises(InputError, match=r"Not saved. topology.yaml:\d+: notify"):
        save(text, "door", zones={"path": None})
    assert save.path.read_text() == text


def test_a_linked_file_stays_linked_and_keeps_its_mode(tmp_path):
    real, link = tmp_path / "real.yaml", tmp_path / "topology.yaml"
    real.write_text("cameras:\n  door: sim://empty\n")
    real.chmod(0o640)
    link.symlink_to(real)
    save_places(link, "door", PlaceEdits(masks={"tree": {"points": TRIANGLE}}))
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert "tree" in real.read_text()
