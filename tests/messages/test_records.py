import json

from passerby.messages.records import Person, Record


def test_a_record_is_one_line_in_the_documented_form():
    person = Person(
        (251.04, 220.5, 32.0, 88.0), 0.93, 17, {"builtin": 0.9104}, 0.88, person=5, at=(1.234, 0.0)
    )
    line = Record("do\nor", 412, 27.4667, 1798881304.12, 768, 576, (person,)).as_json()

    assert "\n" not in line
    assert json.loads(line) == {
        "camera": "do\nor",
        "frame": 412,
        "pts_s": 27.467,
        "time": "2027-01-02T09:15:04.120Z",
        "width": 768,
        "height": 576,
        "missing": [],
        "unknown": False,
        "people": [
            {
                "box": [251.0, 220.5, 32.0, 88.0],
                "score": 0.93,
                "track": 17,
                "person": 5,
                "at": [1.23, 0.0],
                "votes": {"builtin": 0.91},
                "segmentation": 0.88,
            }
        ],
    }
