import csv
import io
import json
from pathlib import Path

import pytest

from passerby.commands.events import events
from passerby.errors import InputError
from passerby.messages.events import Media
from tests.events.scripted import event, events_of, hand_in


@pytest.fixture
async def topology(tmp_path):
    path = tmp_path / "topology.yaml"
    path.write_text("cameras: {door: 'sim://empty'}\ndata_dir: data\ntime_zone: Europe/Madrid\n")
    async with events_of(tmp_path / "data") as hub:
        visit = event(0, zones=("porch",), track=1)
        crossing = event(60, "crossing", "[red]old", zones=("gate",), direction="in", track=2)
        await hand_in(
            hub, [visit, crossing, event(120, track=3), Media(visit.id, "clip", b"video", 1)]
        )
    return path


@pytest.mark.parametrize(
    ("options", "tracks"),
    [
        ({}, [1, 2, 3]),
        ({"limit": 2}, [2, 3]),
        ({"cameras": ["[red]old"]}, [2]),
        ({"zone": "porch"}, [1]),
        ({"kinds": ["visit"], "since": "2027-01-04 13:01"}, [3]),
        ({"since": "2027-01-04", "until": "2027-01-04"}, [1, 2, 3]),
    ],
)
def test_filters_give_the_same_events_in_both_exports(topology, capsys, options, tracks):
    events(topology, format="jsonl", **options)
    assert [json.loads(line)["track"] for line in capsys.readouterr().out.splitlines()] == tracks
    events(
        topology.parent / "data" if "since" not in options else topology, format="csv", **options
    )
    assert [int(r["track"]) for r in csv.DictReader(io.StringIO(capsys.readouterr().out))] == tracks


def test_an_export_names_the_files(topology, capsys):
    events(topology, format="jsonl", zone="porch")
    assert Path(json.loads(capsys.readouterr().out)["clip"]).read_bytes() == b"video"


def test_the_table_is_in_the_sites_time_and_names_stay_text(topology, capsys):
    events(topology)
    row = capsys.readouterr().out.splitlines()[2]
    assert row.split()[:6] == ["2027-01-04", "13:01:00", "crossing", "[red]old", "gate", "in"]


def test_csv_has_the_sites_local_times_beside_utc(topology, capsys):
    events(topology, format="csv", zone="porch")
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert (row["start"], row["local_start"]) == (
        "2027-01-04T12:00:00.000Z",
        "2027-01-04 13:00:00+01:00",
    )
    assert row["local_end"] == "2027-01-04 13:00:05+01:00"


def test_it_needs_no_secret_but_does_need_to_know_the_folder(topology, capsys):
    secrets = """
        camera_defaults: {password: ${UNSET}, lines: {step: {points: [[0, 0], [1, 1]]}}}
        cameras: {door: '${UNSET}', yard: {source: 'rtsp://me:${UNSET}@localhost/'}}
        notify: [{webhook: ${UNSET}}]
        viewer: {tokens: {guest: {token: ${UNSET}}}}
        data_dir: """
    topology.write_text(secrets + "data")
    events(topology, format="jsonl", cameras=["door", "yard"])
    events(topology, format="jsonl", zone="step")
    assert len(capsys.readouterr().out.splitlines()) == 2
    topology.write_text(secrets + "${UNSET}")
    with pytest.raises(InputError, match="data_dir: the environment variable UNSET"):
        events(topology)


def test_a_topologys_folder_stands_for_it(topology, capsys):
    events(topology.parent, format="jsonl")
    assert len(capsys.readouterr().out.splitlines()) == 3


async def test_the_wrong_folder_is_an_error_unless_bare_sources_have_run(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_data_path", lambda _: tmp_path)
    with pytest.raises(InputError, match=r"This folder has no topology\.yaml"):
        events()
    async with events_of(tmp_path / "sites" / "passerby") as hub:
        await hand_in(hub, [event()])
    events(format="jsonl")
    assert json.loads(capsys.readouterr().out)["kind"] == "visit"


def test_a_site_that_never_ran_has_no_events_and_gets_no_folder(tmp_path, capsys):
    (tmp_path / "site.yaml").write_text("cameras: {door: 'sim://empty'}\ndata_dir: data\n")
    events(tmp_path / "site.yaml")
    assert "No events" in capsys.readouterr().err
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cameras": ["dor"]}, "--camera: the site has no 'dor'. Choose from"),
        ({"zone": "prch"}, "gate, porch"),
        ({"kinds": ["visits"]}, "Use visit, dwell"),
        ({"since": "1h", "until": "2h"}, "Swap"),
    ],
)
def test_a_mistyped_filter_is_an_error_and_not_an_empty_list(topology, options, message):
    with pytest.raises(InputError, match=message):
        events(topology, **options)
