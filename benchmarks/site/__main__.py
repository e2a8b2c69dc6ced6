"""How well, and at what cost, people are followed across cameras.

    python -m benchmarks.site FOOTAGE [--cameras 12 48 200]

Each camera's records are cached in build/site: delete that after a change to the cameras' stages.
Exits with 1 if a figure of `detect`, or a cost, misses its target.
"""

import argparse
import random
import sys
from pathlib import Path

import numpy as np

from benchmarks.site import costs, scoring
from benchmarks.site.footage import CUTS, records
from benchmarks.site.scoring import delayed, identify
from passerby import Record
from passerby.messages.site import Learnt
from passerby.site.replay import SiteReplay

LAST_S = 10
CHANCE_PAIRS, CHANCE_S, OUT_OF_STEP_S = 300, 40, 4


def accuracy(footage: Path, lab: list, cuts: list, uncut: list[Record], lags_s: tuple, live: bool):
    """Returns the figures of the lab with and without `floor` points, and those of the cuts."""
    floors = scoring.lab_floors(footage / "lab" / "calibration.json")
    walkers = scoring.lab_walkers(identify(lab, floors, live=True))
    last_s, half_s = lab[0][-1].pts_s - LAST_S, uncut[-1].pts_s / 2
    lab, cuts = ([*map(delayed, views, lags_s)] for views in (lab, cuts))
    given, learnt = identify(lab, floors, live=live), identify(lab, None, live=live)
    campus = identify(cuts, None, live=live)
    truth = np.loadtxt(footage / "pets-s2l1" / "gt.txt", delimiter=",")
    return (
        scoring.one_id_share(given, walkers),
        scoring.disagreement_m(given, walkers),
        scoring.one_id_share(learnt, walkers, last_s),
        scoring.count_error(scoring.counts(cuts, live=live), uncut, half_s),
        scoring.idf1(campus, truth, half_s),
    )


def overlaps(views: list[list[Record]]) -> int:
    """Returns the most overlaps that were believed at any moment."""
    replay = SiteReplay(scoring.topology_of(view[0].camera for view in views), str, Learnt())
    found = (
        len(replay.tracker.learnt.overlaps) for _ in replay.identify(scoring.in_order(views), 0)
    )
    return max(found)


def chance_links(views: list[list[Record]]) -> int:
    """Sets random stretches side by side, always out of step, and counts the pairs that link."""
    chance, links, tried = random.Random(0), 0, 0
    while tried < CHANCE_PAIRS:
        pair = chance.choices(views, k=2)
        starts_s = [chance.uniform(0, max(view[-1].pts_s - CHANCE_S / 2, 0)) for view in pair]
        if abs(starts_s[0] - starts_s[1]) > OUT_OF_STEP_S:
            moved = map(delayed, pair, np.negative(starts_s).tolist(), "ab")
            links += overlaps([[r for r in view if r.pts_s < CHANCE_S] for view in moved])
            tried += 1
    return links


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--cameras", type=int, nargs="+", default=[12, 48, 200])
    options = parser.parse_args()
    footage = options.footage
    lab = [records(footage / "lab" / f"cam{n}.mp4", f"cam{n}") for n in range(4)]
    cuts = [records(footage / "pets-s2l1" / "video.mp4", *each) for each in CUTS.items()]
    uncut, office = (
        records(footage / name / "video.mp4", name) for name in ("pets-s2l1", "office")
    )

    runs = {
        "detect": ((0, 0, 0, 0), False),
        "detect, lagging": ((0, 1, 0.4, 0), False),
        "live": ((0, 0, 0, 0), True),
        "live, lagging": ((0, 1, 0.4, 0), True),
    }
    figures = [accuracy(footage, lab, cuts, uncut, *run) for run in runs.values()]
    rows = (
        ("1. lab with floor: one id", 0.95, 1),
        ("1. lab with floor: metres apart", 0, 0.4),
        ("2. lab with no floor: one id, last 10 s", 0.9, 1),
        ("3. campus cuts: count error", 0, 0.5),
        ("3. campus cuts: IDF1", 0.8, 1),
    )
    print(f"{'':42}", *(f"{name:>16}" for name in runs))
    met = []
    for (name, low, high), row in zip(rows, zip(*figures, strict=True), strict=True):
        print(f"{name:42}", *(f"{figure:16.3f}" for figure in row))
        met.append(low <= row[0] <= high)

    apart = [[office, uncut, view] for view in lab]
    linked = sum(map(overlaps, apart))
    shared = sum(scoring.shared_ids(identify(views, None, live=False)) for views in apart)
    by_chance = chance_links([*lab, *cuts, uncut, office])
    print(f"4. office, campus and each lab view: {linked} overlaps, {shared} shared ids")
    print(f"4. stretches out of step: {by_chance} of {CHANCE_PAIRS} pairs linked")
    met.append(not (linked or shared or by_chance))

    for name, views in (("lab", lab), ("campus cuts", cuts)):
        print(f"5. {name}: {(cost := costs.live_cost(views)[0]):.2f} ms a busy camera-second")
        met.append(cost <= 2)
    for cameras in options.cameras:
        cost, learnt = costs.live_cost(costs.rooms(cameras))
        wrong = sum(o.first.split("/")[0] != o.second.split("/")[0] for o in learnt.overlaps)
        print(
            f"5. {cameras} simulated cameras: {cost:.2f} ms a busy camera-second; "
            f"{len(learnt.overlaps) - wrong} of {cameras * 3 // 2} overlaps found, {wrong} false"
        )
        met.append(cost <= 2 and not wrong)
    print(
        f"5. Find similar over 100,000 visits: {(taken_s := costs.find_similar_s(100_000)):.2f} s"
    )
    return int(not all(met) or taken_s > 0.5)


if __name__ == "__main__":
    sys.exit(main())
