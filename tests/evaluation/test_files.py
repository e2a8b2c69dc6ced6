import pytest

from passerby.errors import InputError
from passerby.evaluation.files import evaluate_file
from passerby.messages.records import Person, Record


def record(frame, camera="door", *, x=10, unknown=False):
    people = (Person((x, 20, 30, 80), 0.9, 1, {}, None),)
    return Record(camera, frame, 0, 0, 640, 480, people, unknown=unknown).as_json()


def row(frame):
    return f"{frame},1,10,20,30,80,1"


@pytest.fixture
def score(tmp_path):
    """Against one person who stands still in frames 1 to 21."""
    (tmp_path / "gt.txt").write_text("\n".join(map(row, range(1, 22))))

    def score(lines, camera=None):
        (tmp_path / "found").write_text("\n".join(lines))
        return evaluate_file(tmp_path / "found", tmp_path / "gt.txt", camera)

    return score


def test_records_are_scored_on_the_frames_that_they_cover(score):
    report = score(record(frame) for frame in range(0, 21, 5))
    assert (report.accuracy.auc, report.frames, report.truth_frames) == (1, 5, 21)
    assert report.notes == ()


def test_a_mot_file_is_scored_on_every_frame(score):
    report = score(map(row, range(1, 22, 5)))
    assert (report.accuracy.auc, report.frames) == (pytest.approx(5 / 21), 21)
    assert "different frames" in report.notes[0]


@pytest.mark.parametrize("line", [row, record])
def test_files_of_different_frames_are_said_to_be(score, line):
    report = score(map(line, range(101, 122)))
    assert report.accuracy.auc == 0
    assert "different frames" in report.notes[0]
    assert "frames 1 to 21" in report.notes[0]


def test_every_pass_of_a_loop_is_scored(score):
    report = score([record(0), record(20), record(0), record(20, x=300)])
    assert (report.accuracy.people, report.accuracy.f1, report.frames) == (4, 0.75, 2)
    assert "loops" in report.notes[0]


def test_a_frame_that_no_expert_answered_is_left_out(score):
    report = score([record(0), record(9, x=300, unknown=True), record(20)])
    assert (report.accuracy.auc, report.frames) == (1, 2)
    assert "no expert answered" in report.notes[0]


def test_one_of_several_cameras_must_be_chosen(score):
    lines = [record(0), record(0, "yard", x=300)]
    assert [score(lines, camera).accuracy.auc for camera in ("door", "yard")] == [1, 0]
    for camera in (None, "roof"):
        with pytest.raises(InputError, match="--camera: door, yard"):
            score(lines, camera)


def test_an_empty_file_scores_zero(score):
    report = score([])
    assert (report.accuracy.auc, report.accuracy.ap50, report.accuracy.f1) == (0, 0, 0)


@pytest.mark.parametrize(
    "line",
    [
        record(1)[:-9],
        "[1]",
        '{"frame": 1}',
        record(-1),
        record(1).replace("0.9", '"high"'),
        record(1).replace("0.9", "NaN"),
        record(1).replace("0.9", "9" * 400),
        record(1).replace("20, ", ""),
    ],
    ids=range(8),
)
def test_a_damaged_record_is_reported_with_its_line(score, line):
    with pytest.raises(InputError, match="line 3: not a record"):
        score([record(0), "", line, record(2)])
