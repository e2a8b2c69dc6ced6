import json
import resource
import signal

import pytest

from passerby.errors import PasserbyError
from passerby.hub.outputs import RecordFile
from passerby.messages.plan import Output
from passerby.messages.records import Person, Record

RECORD = Record("door", 0, 0, 0, 64, 48, (Person((1, 2, 3, 4), 0.4, 1, {}, None),))


@pytest.mark.parametrize(("replace", "lines"), [(False, 2), (True, 1)])
def test_an_earlier_file_is_untouched_until_there_is_a_record(tmp_path, replace, lines):
    path = tmp_path / "out.jsonl"
    path.write_text("{}\n")
    file = RecordFile(Output(path), replace=replace)
    assert path.read_text() == "{}\n"
    file.write([RECORD], 0.5)
    assert len([json.loads(line) for line in path.read_text().splitlines()]) == lines


@pytest.mark.parametrize(("own", "people"), [(None, 0), (0.0, 1)])
def test_an_outputs_own_threshold_replaces_the_cameras(tmp_path, own, people):
    path = tmp_path / "out.jsonl"
    RecordFile(Output(path, min_score=own), replace=True).write([RECORD], 0.5)
    assert len(json.loads(path.read_text())["people"]) == people


def test_a_full_disk_leaves_no_half_written_record(tmp_path):
    path = tmp_path / "out.jsonl"
    file = RecordFile(Output(path), replace=False)
    file.write([RECORD], 0)
    whole, limits = path.read_text(), resource.getrlimit(resource.RLIMIT_FSIZE)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) + 20, limits[1]))
    try:
        with pytest.raises(PasserbyError, match="cannot write"):
            file.write([RECORD], 0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == whole
