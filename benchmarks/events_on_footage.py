"""Visits, crossings and tracks on real footage, from `passerby detect` as a user runs it.

    python benchmarks/events_on_footage.py FOOTAGE yolox_nano.onnx [--only office|pets] [--keep DIR]

FOOTAGE holds office/video.mp4, and pets-s2l1/video.mp4 with its gt.txt. The peers need
`pip install --no-deps trackeval 'supervision<0.28' defusedxml pydeprecate`: with its dependencies,
supervision would overwrite Passerby's OpenCV. Exits with 1 if a target is missed.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from plain_script import PlainScript

from passerby.detections import as_boxes, iou
from passerby.storage.filters import Filter
from passerby.storage.queries import EventLog

OFFICE_VISITS = 6
CROSSING_TOLERANCE = 0.1
LEAST_IDF1 = 0.8
PETS_FPS = 7
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

Tracks = dict[int, tuple[np.ndarray, np.ndarray]]
"""For each frame from 0: ids and boxes."""


def detect(folder: Path, video: Path, **camera: object) -> tuple[list[dict], EventLog]:
    folder.mkdir(parents=True, exist_ok=True)
    site = {"cameras": {video.parent.name: {"source": str(video), **camera}}, "data_dir": "data"}
    (folder / "topology.yaml").write_text(json.dumps(site))
    command = [Path(sys.executable).with_name("passerby"), "detect", "topology.yaml"]
    subprocess.run([*command, "--out", "records.jsonl"], cwd=folder, check=True)
    records = [json.loads(line) for line in (folder / "records.jsonl").read_text().splitlines()]
    return records, EventLog(folder / "data")


def report(name: str, value: object, target: object, met: bool) -> bool:
    print(f"{name:<52}{value!s:>8}   target {target!s:<12}{'met' if met else 'MISSED'}")
    return met


def office(footage: Path, model: Path, folder: Path) -> list[bool]:
    _, log = detect(folder / "office", footage / "office" / "video.mp4")
    visits = list(log.find(Filter(kinds=["visit"])))
    for visit in visits:
        print(
            f"  track {visit['track']} from {visit['pts_s']:.1f} s for {visit['duration_s']:.1f} s"
        )
    peer = PlainScript(model)
    snapshots = [log.folder.media(v["id"], "snapshot") for v in visits if v["snapshot"]]
    shown = sum(peer.detect(cv2.imread(str(path)))[1].max(initial=0) > 0.5 for path in snapshots)
    played = count_playable([log.folder.media(v["id"], "clip") for v in visits if v["clip"]])
    figures = {
        "office: visits": len(visits),
        "office: snapshots in which YOLOX finds a person": shown,
        "office: clips that Chromium plays to the end": played,
    }
    return [report(name, n, OFFICE_VISITS, n == OFFICE_VISITS) for name, n in figures.items()]


def count_playable(clips: list[Path]) -> int:
    from playwright.sync_api import sync_playwright

    play = """async (video) => {
        video.muted = true;
        video.playbackRate = 16;
        const over = new Promise((done) => (video.onended = video.onerror = done));
        await video.play().then(() => over, () => {});
        return video.ended && !video.error && video.videoWidth > 0;
    }"""
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS).new_page()
        played = 0
        for clip in clips:
            page.goto(clip.as_uri())
            played += page.locator("video").evaluate(play)
        return played


def pets(footage: Path, model: Path, folder: Path) -> list[bool]:
    video = footage / "pets-s2l1" / "video.mp4"
    rows = np.loadtxt(video.with_name("gt.txt"), delimiter=",")
    results = []
    for fps in (5, PETS_FPS):
        lines = {"centre": {"points": [[0.5, 0], [0.5, 1]]}}
        records, log = detect(folder / f"pets-{fps}", video, detect_fps=fps, lines=lines)
        found = Counter(event["direction"] for event in log.find(Filter(kinds=["crossing"])))
        for way, true in true_crossings(rows, records[0]["width"] / 2).items():
            met = abs(found[way] - true) <= CROSSING_TOLERANCE * true
            results.append(
                report(f"pets at {fps} fps: crossings {way}", found[way], f"{true} ± 10%", met)
            )
        ours = {
            record["frame"]: (
                np.array([person["track"] for person in record["people"]], int),
                as_boxes([person["box"] for person in record["people"]]),
            )
            for record in records
        }
        seen = list(PlainScript(model).watch(video, fps))
        # The peer gets the better of the true frame rate and its default, which remembers longer.
        score, peer = idf1(ours, rows), max(idf1(byte_track(seen, r), rows) for r in (fps, 30))
        name, shown = f"pets at {fps} fps: IDF1", f"{score:.3f}"
        results.append(report(name, shown, f"≥ {LEAST_IDF1}", score >= LEAST_IDF1))
        results.append(report(f"{name} against ByteTrack's", shown, f"≥ {peer:.3f}", score >= peer))
        visits = len(list(log.find(Filter(kinds=["visit"]))))
        print(f"  {visits} visits, for {len(set(rows[:, 1]))} true tracks")
    return results


def true_crossings(rows: np.ndarray, line_x: float) -> dict[str, int]:
    """Every change of side by the middle of a true box."""
    steps = []
    for track in np.unique(rows[:, 1]):
        own = rows[rows[:, 1] == track]
        own = own[own[:, 0].argsort()]
        steps += np.diff((own[:, 2] + own[:, 4] / 2 > line_x).astype(int)).tolist()
    return {"in": steps.count(1), "out": steps.count(-1)}


def byte_track(seen: list[tuple[int, np.ndarray, np.ndarray]], fps: int) -> Tracks:
    import supervision

    tracker, tracks = supervision.ByteTrack(frame_rate=fps), {}
    for index, boxes, scores in seen:
        corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        given = supervision.Detections(
            corners, confidence=scores, class_id=np.zeros(len(scores), int)
        )
        found = tracker.update_with_detections(given)
        near, far = found.xyxy[:, :2], found.xyxy[:, 2:]
        tracks[index] = found.tracker_id, as_boxes(np.hstack([near, far - near]))
    return tracks


def idf1(tracks: Tracks, rows: np.ndarray) -> float:
    """TrackEval's, on the analysed frames. As in its MOT15 rules, unmarked truth is left out."""
    from trackeval.metrics import Identity

    truth = [rows[(rows[:, 0] == frame + 1) & (rows[:, 6] != 0)] for frame in tracks]
    pairs = zip(truth, tracks.values(), strict=True)
    data = {"similarity_scores": [iou(as_boxes(t[:, 2:6]), boxes) for t, (_, boxes) in pairs]}
    for side, ids in ("gt", [t[:, 1] for t in truth]), ("tracker", [i for i, _ in tracks.values()]):
        known = np.unique(np.concatenate(ids))
        data[f"{side}_ids"] = [np.searchsorted(known, frame) for frame in ids]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(known), sum(map(len, ids))
    return float(Identity({"PRINT_CONFIG": False}).eval_sequence(data)["IDF1"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("footage", type=Path)
    parser.add_argument("model", type=Path, help="YOLOX-nano, for the peers")
    parser.add_argument("--only", choices=["office", "pets"])
    parser.add_argument("--keep", type=Path, help="a folder in which to leave records and events")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(given.keep or scratch).absolute()
        checks = [check for check in (office, pets) if given.only in (None, check.__name__)]
        met = [m for check in checks for m in check(given.footage.absolute(), given.model, folder)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
