import pickle
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.config.loading import MAX_FILE_BYTES, load_topology, topology_for
from passerby.config.topology import MAX_CAMERAS
from passerby.errors import InputError

DOOR = "cameras:\n  door:\n    source: sim://plaza\n"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def load(text):
        load.path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_topology(load.path)

    load.path = tmp_path_factory.mktemp("site") / "topology.yaml"
    return load


def refusal(load, text):
    with pytest.raises(InputError) as error:
        load(text)
    return str(error.value).removeprefix(f"{load.path}:")


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "  \n\n"),
        lambda text: f"---\n{text}...\n",
        lambda text: text.rstrip(),
        lambda text: text.replace("sim://plaza", "\xa0sim://plaza\xa0") + "    loop: no\u202f\n",
        lambda text: text + "    zones: \xa0\n",
        lambda text: text + "    zones:\nviewer:\nnotify:\n",
        lambda _: "cameras: {door: 'sim://plaza'}",
        lambda _: '{"cameras": {"door": {"source": "sim://plaza"}}}',
    ],
)
def test_a_file_means_the_same_however_it_was_saved(load, retype):
    assert load(retype(DOOR)) == load(DOOR)


def test_names_stay_as_written(load):
    names = ["no", "01", "1", "1e3", "null", "on", "12:30", "2027-01-02", "Café entrée", "門"]
    site = load("cameras:\n" + "".join(f"  {name}: sim://empty\n" for name in names))
    assert list(site.cameras) == names


@pytest.mark.parametrize("typed", ["0123", "1e5", "yes", "null", "a@#:/%$b", "pa$$word", "0x1F"])
def test_a_password_stays_as_written(load, typed):
    camera = load(f"{DOOR}    password: {typed}\n").cameras["door"]
    assert camera.password.get_secret_value() == typed


def test_variables_are_filled_in_anywhere_and_their_values_are_never_yaml(load, monkeypatch):
    monkeypatch.setenv("SECRET", "a: b #{}@/${RATE}")
    monkeypatch.setenv("RATE", "2")
    camera = load(
        "# ${NOT_SET}\n"
        "cameras:\n"
        "  door: {source: 'rtsp://me:${SECRET}@localhost/${RATE}', password: ${SECRET},\n"
        "         detect_fps: ${RATE}, username: $${RATE}, node: ${NOT_SET:-edge}}\n"
    ).cameras["door"]
    assert camera.password.get_secret_value() == "a: b #{}@/${RATE}"
    assert camera.source == "rtsp://me:a:%20b%20%23%7B%7D%40%2F%24%7BRATE%7D@localhost/2"
    assert (camera.detect_fps, camera.username, camera.node) == (2, "${RATE}", "edge")


def test_cameras_take_the_defaults_that_they_do_not_replace(load):
    site = load(
        "camera_defaults: {detect_fps: 2, min_score: 0.7, loop: yes}\n"
        "cameras:\n"
        "  a: a.mp4\n"
        "  b: &fast {source: b.mp4, detect_fps: 9, min_score: null}\n"
        "  c: {<<: *fast, source: c.mp4}\n"
    )
    assert [(c.detect_fps, c.loop) for c in site.cameras.values()] == [(2, 1), (9, 1), (9, 1)]
    assert [site.min_score(name) for name in "ab"] == [0.7, site.fusion.min_score]


def test_paths_are_relative_to_the_file_and_survive_pickling(load):
    site = pickle.loads(pickle.dumps(load("cameras: {a: clips/a.mp4}\ndata_dir: data")))
    assert site.cameras["a"].source == str(load.path.parent / "clips/a.mp4")
    assert site.data_dir == load.path.parent / "data"


def test_an_experts_options_keep_their_types(load):
    site = load(DOOR + "detectors: {a: {model: hog, options: {n: 3, x: [.5], b: true, s: '7'}}}")
    assert site.detectors["a"].options == {"n": 3, "x": [0.5], "b": True, "s": "7"}


def test_a_token_with_an_emptied_list_sees_no_camera(load):
    site = load(f"{DOOR}viewer:\n  tokens:\n    guest:\n      token: {'x' * 16}\n      cameras:\n")
    assert site.viewer.tokens["guest"].cameras == ()


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        (
            "    detect_fsp: 2",
            "4: cameras.door.detect_fsp: is not a key. Did you mean `detect_fps`",
        ),
        ("    Loop: true", "4: cameras.door.Loop: is not a key. Did you mean `loop`"),
        ("    latency_s: 2", "4: cameras.door.latency_s: is not a key here. Indent it less"),
        ("  yard: {sorce: a.mp4}", "4: cameras.yard.sorce: is not a key. Did you mean `source`"),
        ("  yard: {loop: true}", "4: cameras.yard.source: is missing"),
        ("  yard:", "4: cameras.yard: is empty"),
        ("  door: a.mp4", "4: cameras.door: is given twice, first on line 2"),
        ("\tloop: true", "4: has a tab"),
        ("\xa0\xa0\xa0\xa0loop: true", "4: has a no-break space"),
        ("    loop:\xa0true", "4: has a no-break space"),
        ("   loop: true", "4: does not fit with the line above"),
        ("    loop: maybe", "4: cameras.door.loop: should be true or false"),
        ("    detect_fps: 2,5", "4: cameras.door.detect_fps: should be a number"),
        ("    detect_fps: nan", "4: cameras.door.detect_fps: should be a finite number"),
        ("    transport: UDP", "4: cameras.door.transport: should be 'tcp' or 'udp'. Did you mean"),
        ("    password: ${NOT_SET}", "4: cameras.door.password: the environment variable NOT_SET"),
        ("    password: ${NOT-A-NAME}", "4: cameras.door.password: has a ${…} that is no"),
        ("    password: “hunter2”", "4: cameras.door.password: is in curly quotes"),
        ('  yard: "C:\\clips\\yard.mp4"', "4: has a backslash"),
        ("    zones: {a: {points: [[0, 0], [9, 0], [1, 1]]}}", "4: cameras.door.zones.a.points[1]"),
        ("camera_defaults:\n  detect_fps: 0", "5: camera_defaults.detect_fps: should be greater"),
        (
            "notify:\n  - mqt: mqtt://localhost",
            "5: notify[0].mqt: is not a key. Did you mean `mqtt`",
        ),
        ("notify: [{mqtt: 'mqtt://localhost', cameras: dor}]", "4: notify[0].cameras: there is no"),
        ("notify: [{mqtt: 'mqtt://localhost', zones: gate}]", "4: notify[0].zones: there is no"),
        (
            f"viewer: {{tokens: {{guest: {{token: {'x' * 16}, cameras: [Door]}}}}}}",
            "4: viewer.tokens.guest.cameras: there is no camera called `Door`. Did you mean `door`",
        ),
        (
            "notify: [{webhook: 'http://localhost', secret: a}, {webhook: 'http://localhost'}]",
            "4: notify[0].secret: differs in notify[1], which has the same address",
        ),
        ("time_zone: Madrid", "4: time_zone: is not a time zone"),
        ("detectors: {segmentation: {model: hog}}", "4: detectors.segmentation: that name belongs"),
        ("detectors: {a: {model: hog, when: doubt}}", "4: detectors: none has `when: always`"),
        ("detectors: {a: {model: hog, replicas: {min: 0}}}", "4: detectors.a.replicas.min: a pool"),
        (
            "fusion:\n  min_matches: 9",
            "5: fusion.min_matches: is more than the number of detectors",
        ),
        ("name:\xa0b\nlatency_s: 1", "4: has a no-break space"),
        ("```", "4: is a Markdown fence"),
        ("---\nname: b", "4: starts a second document"),
        ("a: &a [*a]", "4: the file holds over"),
        ("a: &a {<<: *a}", "4: a: `<<` must name another"),
    ],
)
def test_a_mistake_gets_one_line_with_its_place_and_cause(load, addition, message):
    said = refusal(load, f"{DOOR}{addition}\n")
    assert said.startswith(message)
    assert "\n" not in said


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no `cameras:` section"),
        ("cameras:", "cameras: is missing"),
        ("cameras:\n  - source: a.mp4", "with no dashes"),
        (DOOR.encode("utf-16"), "not UTF-8"),
        (DOOR + "#" * MAX_FILE_BYTES, "over the limit"),
        ("cameras: " + "[" * 5000, "nests too deeply"),
        (
            "cameras:\n" + "".join(f"  {n}: a\n" for n in range(MAX_CAMERAS + 1)),
            "cameras: is over the limit of 1,000 entries",
        ),
        (f"a: &a {'x' * 9000}\nb: [{'*a, ' * 300}]", "characters, with aliases"),
        (f"{DOOR}name: {'x' * 30_000}", "name: is over the limit of 10,000 characters"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "holds over",
        ),
    ],
    ids=[
        "empty",
        "no cameras",
        "list",
        "utf-16",
        "huge",
        "deep",
        "many cameras",
        "long alias",
        "long value",
        "alias bomb",
    ],
)
def test_a_file_that_cannot_be_a_site_is_refused(load, content, message):
    assert message in refusal(load, content)


@pytest.mark.parametrize("space", ["\xa0", "\u202f"])
def test_a_no_break_space_anywhere_changes_nothing_or_is_named_with_its_line(load, space):
    text = (
        "name: home # ours\ncameras:\n  # first\n\n  door:\n    source: 'sim://plaza'\n"
        "    password: hunter2\n    lines: {gate: {points: [[0, 0], [1, 1]]}}\n"
        "notify:\n  - mqtt: mqtt://localhost\n"
    )
    clean = load(text)
    for place in re.finditer(r" |(?=:\s)|$", text, re.M):
        pasted = text[: place.start()] + space + text[place.end() :]
        try:
            assert load(pasted) == clean, pasted
        except InputError as error:
            line = text.count("\n", 0, place.start()) + 1
            assert f":{line}: has a no-break space" in str(error), pasted


def test_a_no_break_space_inside_a_name_or_quotes_is_kept_and_blamed_for_nothing(load):
    text = "cameras:\n  front\xa0door: {source: a.mp4, password: 'a:\xa0'}\n"
    assert load(text).cameras["front\xa0door"].password.get_secret_value() == "a:\xa0"
    assert "a quote is not closed" in refusal(load, f"{text}name: 'b")


def test_an_unset_variable_is_not_promised_to_reach_a_running_site(load):
    assert "only after a restart" in refusal(load, DOOR + "    password: ${NOT_SET}")


@given(
    place=st.sampled_from(
        [
            DOOR + "    password: SECRET\n",
            DOOR + "    password:SECRET\n",
            DOOR + "    pasword: SECRET\n",
            "cameras: {door: {source: a.mp4, password: SECRET}}",
            "cameras:\n  door:\n    source: rtsp://me:SECRET@localhost/\n    loop: 7",
            "cameras:\n  door:\n    source:rtsp://me:SECRET@localhost/\n",
            "cameras:\n  rtsp://me:SECRET@localhost/:\n",
        ]
    ),
    before=st.text("@#:/%$*&!{}[],'\"|>`?\\", max_size=2),
    after=st.text("@#:/%$*&!{}[],'\"|>`?\\", max_size=2),
)
def test_no_message_repeats_a_password(load, place, before, after):
    try:
        camera = load(place.replace("SECRET", f"{before}hunter2{after}")).cameras["door"]
    except InputError as error:
        assert "hunter2" not in str(error)
    else:
        assert "hunter2" in camera.password.get_secret_value()
        assert "hunter2" not in repr(camera)


def test_bare_sources_are_named_after_their_stems_or_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = ["a/video.mp4", "b/video.mp4", "b/video.avi", "door.mp4"]
    for name in files:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    site = topology_for([*files, "a", "sim://lobby", "rtsp://me:hunter2@localhost:554/key"])
    names = ["a-video", "b-video", "b-video-2", "door", "a", "lobby", "localhost"]
    assert list(site.cameras) == names
    assert site.cameras["door"].source == str(tmp_path / "door.mp4")


def test_a_folder_with_a_topology_stands_for_it_and_a_long_address_is_no_folder(tmp_path):
    (tmp_path / "topology.yaml").write_text(DOOR)
    assert list(topology_for([str(tmp_path)]).cameras) == ["door"]
    assert list(topology_for([f"rtsp://localhost/{'key' * 2000}"]).cameras) == ["localhost"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.mp4"], "nothing.mp4: it does not exist"),
        (["a.yaml", "b.mp4"], "not both"),
        (["127.0.0.1:8554/front"], "must start with rtsp://"),
        (["127.0.0.1/front"], "must start with rtsp://"),
        (["localhost:8554"], "must start with rtsp://"),
        (["2027.01.02.mp4"], "it does not exist"),
        ([], "topology.yaml: it does not exist. `passerby init`"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=re.escape(message)):
        topology_for(arguments)
