import tracemalloc

import pytest

from passerby.errors import InputError
from passerby.evaluation.mot import mot_lines, read_experts, read_mot
from passerby.messages.records import Person, Record

CLEAN = "1,-1,10.5,20,30,80,0.9,-1,-1,-1\n2,-1,-4,21,31,81,0.25,-1,-1,-1\n"
HEADER = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "found.txt").write_bytes(text.encode() if isinstance(text, str) else text)
        found = read_mot(tmp_path / "found.txt")
        return found.frames.tolist(), found.boxes.tolist(), found.scores.tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        HEADER + CLEAN,
        "\ufeff" + (HEADER + CLEAN).replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Detections of 2027-01-02, camera 4\n\n" + HEADER + CLEAN,
        "# " + HEADER + CLEAN + "# the end\n",
        HEADER + CLEAN.replace("\n", "\n" + HEADER, 1),
        "\n \n" + CLEAN.replace("\n", "\n\n,,,,,,,,,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ",\t"),
        CLEAN.replace(",", "  "),
        (HEADER + CLEAN).replace(",", " "),
        CLEAN.replace(",", "\t"),
        (HEADER + CLEAN).replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        '"1","-1","10.5","20","30","80","0.9"\n"2","-1","-4","21","31","81","0.25"',
        "1.0e+00,-1,1.05e1,20,30,80,.9\n2.0,-1,-4,21,31,81,0.25\n",
        "Score,Frame,Height,Width,X,Y\n0.9,1,80,30,10.5,20\n0.25,2,81,31,-4,21\n",
        ",frame,id,x,y,w,h,conf\n0,1,-1,10.5,20,30,80,0.9\n1,2,-1,-4,21,31,81,0.25\n",
        "Bild;Spur;Links;Oben;Breite;Höhe;Wert\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text):
    assert read(text) == ([0, 1], [[10.5, 20, 30, 80], [-4, 21, 31, 81]], [0.9, 0.25])


@pytest.mark.parametrize("text", ["", "\n\n", "\ufeff", HEADER])
def test_an_empty_file_has_nobody(read, text):
    assert read(text) == ([], [], [])


def test_with_no_score_column_every_score_is_one(read):
    assert read("3,7,1,2,3,4\n") == ([2], [[1, 2, 3, 4]], [1])


@pytest.mark.parametrize(
    "row",
    [
        "3,-1,ten,20,30,80,0.9,-1,-1,-1",
        "three,-1,10,20,30,80,0.9,-1,-1,-1",
        "3,-1,10,20",
        "3,-1,20,30,80,0.9,-1,-1,-1",
        "3,-1,10,20,30,80",
        "3,-1,10,,30,80,0.9,-1,-1,-1",
        "3,-1,10,20,30,80,nan,-1,-1,-1",
        "3,-1,10,20,-30,80,0.9,-1,-1,-1",
        "3,-1,1e39,20,30,80,0.9,-1,-1,-1",
        "3,-1,10,5,20,5,30,80,0,9,-1,-1,-1",
        "0,-1,10,20,30,80,0.9,-1,-1,-1",
        "2.5,-1,10,20,30,80,0.9,-1,-1,-1",
    ],
)
@pytest.mark.parametrize(
    ("before", "line"), [("", 1), (HEADER + "\n" + CLEAN * 20, 43)], ids=["first", "later"]
)
def test_an_unreadable_row_is_reported_with_its_line(read, row, before, line):
    with pytest.raises(InputError, match=rf"found\.txt, line {line} "):
        read(f"{before}{row}\n{CLEAN}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("not a table\n", "line 1"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("frame,id,x1,y1,x2,y2,score\n1,1,10,20,40,100,0.9\n", "corners"),
    ],
)
def test_another_kind_of_file_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_record_is_written_with_frames_from_one(read):
    record = Record("door", 0, 0, 0, 640, 480, (Person((1.5, 2, 3, 4), 0.75, 17, {}, None),))
    assert mot_lines(record) == "1,17,1.50,2.00,3.00,4.00,0.75,-1,-1,-1\n"
    assert read(mot_lines(record)) == ([0], [[1.5, 2, 3, 4]], [0.75])


def test_files_of_the_same_name_stay_separate_experts(tmp_path):
    paths = [tmp_path / folder / "det.txt" for folder in "ab"]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text(CLEAN)
    assert len(read_experts(paths)) == 2
    with pytest.raises(InputError, match="given twice"):
        read_experts([*paths, tmp_path / "b" / ".." / "a" / "det.txt"])


def test_an_endless_line_is_refused_without_being_read_whole(tmp_path):
    with (tmp_path / "a.txt").open("w") as file:
        file.write("1,-1,10,20,30,80,0.8\n")
        file.truncate(64 << 20)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="line 2: it is over the limit"):
            read_mot(tmp_path / "a.txt")
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
