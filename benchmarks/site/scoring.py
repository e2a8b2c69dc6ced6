"""Runs the site tracker on cached records, and scores what it says."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.site.footage import CUTS
from passerby import Camera, Record, Topology
from passerby.messages.site import Learnt
from passerby.site.census import Census
from passerby.site.layout import Layout
from passerby.site.replay import SiteReplay, identify_site
from passerby.site.roster import setup_for

WALKER_M = 1.5  # someone whose feet range over less is sitting
SAME_M = 1.0


def topology_of(names: Iterable[str], floors: dict | None = None) -> Topology:
    floors = floors or {}
    return Topology(
        cameras={n: Camera(source="sim://empty", floor=floors.get(n, ())) for n in names}
    )


def in_order(views: Sequence[list[Record]]) -> list[Record]:
    return sorted((r for view in views for r in view), key=lambda r: (r.pts_s, r.camera))


def identify(views: Sequence[list[Record]], floors: dict | None, *, live: bool) -> list[Record]:
    """Live, it starts knowing nothing and no record is corrected. Otherwise, it is `detect`."""
    topology, records = topology_of((view[0].camera for view in views), floors), in_order(views)
    if live:
        return list(SiteReplay(topology, str, Learnt()).identify(records, hindsight_s=0))
    return list(identify_site(topology, str, lambda: records))


def delayed(view: list[Record], lag_s: float, name: str | None = None) -> list[Record]:
    later = (replace(r, pts_s=r.pts_s + lag_s, camera=name or r.camera) for r in view)
    return [record for record in later if record.pts_s >= 0]


def lab_floors(calibration: Path) -> dict[str, list[tuple[float, ...]]]:
    """Returns four `floor` points for each camera, as someone with a tape measure would give."""
    floors = {}
    picture = np.array([(0.2, 0.9), (0.8, 0.9), (0.7, 0.45), (0.3, 0.45)])
    for name, camera in json.loads(calibration.read_text()).items():
        lens = np.array(camera["camera_matrix"]), np.array(camera["distortion"])
        rays = cv2.undistortPoints((picture * (1280, 720))[:, None], *lens)
        to_camera = np.array(camera["world_to_camera"])[:3, [0, 1, 3]]
        metres = cv2.perspectiveTransform(rays, np.linalg.inv(to_camera))[:, 0]
        floors[name] = [tuple(point) for point in np.hstack([picture, metres]).tolist()]
    return floors


def lab_walkers(placed: list[Record]) -> dict[tuple[str, int], int]:
    """Returns which walker each track is, by its distance from cam1's two, which never break."""
    paths = defaultdict(dict)
    for record in placed:
        for person in record.people:
            paths[record.camera, person.track][record.frame] = np.array(person.at)
    walkers = sorted((key for key in paths if key[0] == "cam1"), key=lambda k: -len(paths[k]))[:2]
    truth = {}
    for key, path in paths.items():
        apart = [
            np.median(
                [np.linalg.norm(at - paths[w].get(frame, np.inf)) for frame, at in path.items()]
            )
            for w in walkers
        ]
        if min(apart) < SAME_M and np.ptp(list(path.values()), axis=0).max() > WALKER_M:
            truth[key] = int(np.argmin(apart))
    return truth


def one_id_share(records: list[Record], truth: dict, since_s: float = 0) -> float:
    """Returns, for the worse walker, the share of frames in which every view that shows them gives
    them their usual id."""
    frames = defaultdict(lambda: defaultdict(set))
    for record in records:
        for person in record.people:
            if record.pts_s >= since_s and (record.camera, person.track) in truth:
                frames[truth[record.camera, person.track]][record.frame].add(person.person)
    usual = {
        walker: Counter(each for ids in seen.values() for each in ids).most_common(1)[0][0]
        for walker, seen in frames.items()
    }
    if len(set(usual.values())) < 2:
        return 0.0
    return min(np.mean([ids == {usual[w]} for ids in seen.values()]) for w, seen in frames.items())


def disagreement_m(records: list[Record], truth: dict) -> float:
    """Returns the median distance between two views' own `at` for one walker."""
    places = defaultdict(list)
    for record in records:
        for person in record.people:
            if (record.camera, person.track) in truth:
                places[truth[record.camera, person.track], record.frame].append(person.at)
    pairs = [pair for seen in places.values() for pair in combinations(seen, 2)]
    return float(np.median([np.linalg.norm(np.subtract(*pair)) for pair in pairs]))


def counts(views: Sequence[list[Record]], *, live: bool) -> dict[int, int]:
    """Returns the count at each frame: that of /api/status, or of the ids in `detect`'s records.

    Cameras that lag are counted as they come, against the first one's frames.
    """
    if not live:
        ids = defaultdict(set)
        for record in identify(views, None, live=False):
            ids[record.frame] |= {person.person for person in record.people}
        return {frame: len(people) for frame, people in ids.items()}
    topology, found = topology_of(view[0].camera for view in views), {}
    replay = SiteReplay(topology, str, Learnt())
    census = Census(replay.roster)
    for record in replay.identify(in_order(views), hindsight_s=0):
        census.observe(record)
        if record.camera == views[0][0].camera:
            frame = record.frame
        layout = Layout(setup_for(topology, replay.tracker.learnt))
        found[frame] = census.count(topology.cameras, layout)
    return found


def count_error(counted: dict[int, int], uncut: list[Record], since_s: float) -> float:
    """Returns the mean absolute difference from the uncut picture's count."""
    late = (record for record in uncut if record.pts_s >= since_s)
    return float(np.mean([abs(counted[record.frame] - len(record.people)) for record in late]))


def idf1(records: list[Record], truth: np.ndarray, since_s: float) -> float:
    """Returns IDF1 over all the cuts, with one mapping of ids. Boxes match at an IoU of 0.5.

    Someone with less than half of their box in a cut counts neither way.
    """
    hits, boxes = Counter(), 0
    for record in (each for each in records if each.pts_s >= since_s):
        rows = truth[truth[:, 0] == record.frame + 1]
        ends = np.stack([rows[:, 2:4] + rows[:, 4:6] * (0.5, y) for y in (0, 1)], axis=1)
        sides = np.stack([rows[:, 2:4] + rows[:, 4:6] * (x, 0.5) for x in (0, 1)], axis=1)
        marks = cv2.perspectiveTransform(np.hstack([ends, sides]), CUTS[record.camera].warp)
        whole = np.hstack([marks.min(axis=1), marks.max(axis=1)])
        inside = np.clip(whole, 0, (record.width, record.height) * 2)
        counted = (_area(inside) >= _area(whole) / 2) & (rows[:, 6] != 0)
        boxes += counted.sum()
        for person in record.people:
            box = np.array([*person.box[:2], *np.add(person.box[:2], person.box[2:])])
            low, high = np.maximum(inside[:, :2], box[:2]), np.minimum(inside[:, 2:], box[2:])
            shared = _area(np.hstack([low, high]))
            matched = shared / (_area(inside) + _area(box[None]) - shared) >= 0.5
            boxes += not matched.any() or (matched & counted).any()
            hits.update((who, person.person) for who in rows[matched & counted, 1])
    true, found = (sorted(set(side)) for side in zip(*hits, strict=True))
    table = np.array([[hits[a, b] for b in found] for a in true])
    return float(2 * table[linear_sum_assignment(table, maximize=True)].sum() / boxes)


def _area(corners: np.ndarray) -> np.ndarray:
    return np.maximum(corners[:, 2:] - corners[:, :2], 0).prod(axis=1)


def shared_ids(records: list[Record]) -> int:
    """Counts the ids that more than one camera has."""
    cameras = defaultdict(set)
    for record in records:
        for person in record.people:
            cameras[person.person].add(record.camera)
    return sum(len(each) > 1 for each in cameras.values())
