import json
import subprocess

import av
import pytest

import passerby
from tests.actors.sites import PASSERBY, read_records
from tests.video.clips import moving_square, write

SOURCES = {"plaza": "sim://plaza?seconds=8", "lobby": "sim://lobby?seconds=5"}


def detect(folder, *arguments):
    return subprocess.run(
        [PASSERBY, "detect", *arguments], cwd=folder, capture_output=True, text=True
    )


def people(records):
    return [(record["frame"], record["people"]) for record in records]


def test_three_replicas_give_the_boxes_of_one_process_whatever_is_in_the_folder(tmp_path):
    for decoy in ("cli.py", "actors/__init__.py", "passerby/__init__.py"):
        (tmp_path / decoy).parent.mkdir(exist_ok=True)
        (tmp_path / decoy).write_text("raise SystemExit('the wrong module')")
    cameras = {name: {"source": source} for name, source in SOURCES.items()}
    detectors = {
        "builtin": {"model": "builtin", "replicas": 3},
        "verifier": {"model": "verifier"},
    }
    site = {"cameras": cameras, "detectors": detectors, "data_dir": "data"}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    (tmp_path / "out.jsonl").write_text("from an earlier run\n")

    done = detect(tmp_path, "site.yaml", "--out", "out.jsonl")

    assert done.returncode == 0, done.stderr
    assert "Most at once" in done.stderr
    records = read_records(tmp_path / "out.jsonl")
    for name, source in SOURCES.items():
        expected = [json.loads(record.as_json()) for record in passerby.find_people(source)]
        assert people(r for r in records if r["camera"] == name) == people(expected)
    assert {"builtin", "verifier"} in [set(p["votes"]) for r in records for p in r["people"]]
    listing = [PASSERBY, "events", "site.yaml", "--format", "jsonl", "--kind", "visit"]
    visits = subprocess.check_output(listing, cwd=tmp_path).splitlines()
    assert {json.loads(visit)["camera"] for visit in visits} == set(SOURCES)
    ids = {(r["camera"], p["track"], p["person"]) for r in records for p in r["people"]}
    assert {(v["camera"], v["track"], v["person"]) for v in map(json.loads, visits)} <= ids
    assert min(person for *_, person in ids) > 0


def test_mot_output_covers_every_frame_and_the_annotated_video_plays(tmp_path):
    options = ("--model", "builtin", "--format", "mot", "--annotate", "drawn.mp4")
    done = detect(tmp_path, "sim://plaza?seconds=2", "--out", "found.txt", *options)

    assert done.returncode == 0, done.stderr
    rows = (tmp_path / "found.txt").read_text().splitlines()
    assert {int(row.split(",")[0]) for row in rows} == set(range(1, 31))
    with av.open(tmp_path / "drawn.mp4") as drawn:
        assert len(list(drawn.decode(video=0))) == 30


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.mp4"], "absent.mp4"),
        (["empty.mp4"], "empty"),
        (["notes.mp4"], "video"),
        (["clip.mp4", "--model", "bulitin"], "builtin"),
        (["clip.mp4", "--model", "notes.mp4"], "notes.mp4"),
        (["clip.mp4", "--out", "clip.mp4"], "one of the inputs"),
        (["clip.mp4", "--out", "."], "folder"),
        (["clip.mp4", "sim://plaza", "--format", "mot"], "one video"),
    ],
)
def test_bad_input_gets_one_line_and_status_2_and_destroys_nothing(tmp_path, arguments, cause):
    clip = write(tmp_path / "clip.mp4", moving_square(5)).read_bytes()
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.mp4").write_text("not a film\n" * 20)
    (tmp_path / "out.jsonl").write_text("precious")

    done = detect(tmp_path, "--out", "out.jsonl", *arguments)

    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert cause in line
    assert (tmp_path / "clip.mp4").read_bytes() == clip
    assert (tmp_path / "out.jsonl").read_text() == "precious"
