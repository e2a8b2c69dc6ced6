"""Scores the records of the run that was timed, since speed that loses a visit does not count."""

from itertools import takewhile
from pathlib import Path
from statistics import fmean, median

from benchmarks.speed import everyday, peers
from benchmarks.speed.running import Measured
from benchmarks.speed.stretches import Stretch
from passerby import Detections, evaluate, find_people, read_mot

SCRIPT_S = 70  # of each clip, which is more than a run plays
ENTERED_FRAMES = 5 * everyday.FPS  # By this far into the visit, it must have been reported.


def f1s(ours: Measured, clips: list[Stretch], yolox: Path) -> dict[str, float]:
    """Returns F1 by default, with shed frames as misses, and the script's at its best threshold."""
    scores = []
    for n, clip in enumerate(clips):
        if clip.truth:
            own, theirs = _first_turn(ours, n), peers.found_by_script(yolox, clip.path, SCRIPT_S)
            found = {record["frame"]: _detections(record) for record in own}
            due = [frame for frame in theirs if own[0]["frame"] <= frame <= own[-1]["frame"]]
            truth, shift = read_mot(clip.truth), clip.first_frame
            mine = evaluate({f + shift: found.get(f, Detections.of()) for f in due}, truth)
            scores.append((mine.f1_at(0), evaluate({f + shift: theirs[f] for f in due}, truth).f1))
    return dict(zip(("F1", "script's F1"), map(fmean, zip(*scores, strict=True)), strict=False))


def first_sight(encoded: Path) -> int:
    """Returns how many frames into the visit a decoder that never sleeps first has the visitor."""
    first = next(record for record in find_people(encoded, sleep=False) if record.people)
    return first.frame - everyday.EMPTY_GOPS * everyday.GOP


def visits(ours: Measured, clips: list[Stretch], first_frame: int) -> dict[str, float]:
    """Counts the visits that began within the run, and times each one's first record."""
    delays_s, due, stored = [], 0, 0
    for n, clip in enumerate(clips):
        own = _first_turn(ours, n)
        for start in clip.visits:
            if own[0]["frame"] <= start <= own[-1]["frame"] - ENTERED_FRAMES:
                due += 1
                starts = [v["pts_s"] * everyday.FPS for v in ours.visits if v["camera"] == str(n)]
                stored += sum(0 <= each - start <= ENTERED_FRAMES for each in starts)
                seen = (r for r in own if r["frame"] >= start and r["people"])
                if record := next(seen, None):
                    late_s = max(record["frame"] - start - first_frame, 0) / everyday.FPS
                    delays_s.append(late_s + record["delay_s"])
    return {"visits": stored, "of": due, "newcomer, s": median(delays_s)}


def _first_turn(ours: Measured, camera: int) -> list[dict]:
    own = [record for record in ours.records if record["camera"] == str(camera)]
    return list(takewhile(lambda record: record["frame"] >= own[0]["frame"], own))


def _detections(record: dict) -> Detections:
    people = record["people"]
    return Detections.of([p["box"] for p in people], [p["score"] for p in people])
