"""Runs one topology on the clips, and scores it."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np

from benchmarks.accuracy.clips import FPS, HELD_S, Clip, ants
from benchmarks.plain_script import PlainScript
from passerby import (
    Camera,
    Detections,
    Frame,
    Person,
    Record,
    StillPicture,
    Topology,
    analyse,
    evaluate,
    read_mot,
)
from passerby.detections import share_inside
from passerby.events.watcher import Watcher
from passerby.messages.events import Event
from passerby.tracking.tuning import Tuning

TUNED_ON = (
    *("daily-2-23", "daily-3-15", "daily-3-18"),
    *("fall-2-12", "fall-2-14", "fall-3-15", "fall-3-19"),
)
"""The home clips on which constants are chosen. The others are only reported."""
SEATED = {"cam2": (0.07, 0.2, 0.17, 0.42), "cam3": (0.72, 0.7, 0.28, 0.3)}
"""Where the lab's third man sits, in fractions of the picture. Model-labelled."""
OFFICE_EMPTY = (0, 5.5), (20.6, 22.2), (46.2, 50), (71, 74), (88.2, 92), (120.6, 123), (137, 140)
"""When nobody is in the office, in seconds. Model-labelled."""
EMPTY = ("cars", "highway1", "foliage")
ANIMALS = {"bird", "cat", "cow", "dog", "horse", "sheep"}
MIN_SCORE, SHOWN = 0.05, 0.5
NOISE = 0.015
"""Another processor rounds differently, and moves a share by up to this, or a count by one."""


@dataclass(frozen=True)
class Result:
    """One figure. `merit` is 1 if all is right, and falls to 0. CI fails below `floor`."""

    name: str
    group: str
    figure: str
    merit: float
    met: bool = True
    target: str = ""
    floor: float = 0.0


@dataclass
class Scorer:
    PARTS: ClassVar[tuple[str, ...]] = ("visits", "homes", "streets", "lab", "nobody")
    """The methods that give results, the slowest first."""

    footage: Path
    settings: dict = field(default_factory=dict)
    tuning: Tuning = field(default_factory=Tuning)

    def records(self, frames: Iterable[Frame]) -> list[Record]:
        topology = Topology(cameras={"clip": {"source": "sim://empty"}}, **self.settings)
        return list(analyse(frames, "clip", topology, self.tuning))

    def streets(self) -> Iterator[Result]:
        """A short clip is sampled in each of the ways that there are, and the mean is taken."""
        for name, rate, floor in (("pets-s2l1", FPS, 0.891), ("tud-stadtmitte", 25, 0.884)):
            frames, truth = (
                list(self._clip(name).frames(rate)),
                read_mot(self.footage / name / "gt.txt"),
            )
            scored = []
            for phase in range(rate // FPS):
                records = [r.above(MIN_SCORE) for r in self.records(frames[phase :: rate // FPS])]
                scored.append(evaluate({r.frame: _detections(r) for r in records}, truth))
            auc, f1 = np.mean([(each.auc, each.f1_at(SHOWN)) for each in scored], axis=0)
            yield _at_least(f"{name}: AUC-PR", "streets", auc, floor, ".3f")
            yield Result(f"{name}: F1", "streets", f"{f1:.3f}", f1)

    def homes(self) -> Iterator[Result]:
        """The share of frames with exactly one person, from 30% of each clip on."""
        right: dict[str, dict[str, list[bool]]] = {"daily": {}, "fall": {}, "held": {}}
        for video in sorted((self.footage / "home").glob("*.mp4")):
            kind, records = video.stem.partition("-")[0], self.records(Clip(video).frames())
            counts = [
                len(r.above(SHOWN).people) for r in records if r.pts_s >= 0.3 * records[-1].pts_s
            ]
            right[kind][video.stem] = [count == 1 for count in counts]
            if kind == "fall":
                held = self.records(Clip(video, "held").frames())[-HELD_S * FPS :]
                right["held"][video.stem] = [len(r.above(SHOWN).people) == 1 for r in held]
        for kind, name, floor in (
            ("daily", "Daily life", 0.92),
            ("fall", "Falls", 0.8),
            ("held", f"Falls, {HELD_S} s more", 0.8),
        ):
            share, tuned, others = (
                np.concatenate(
                    [v for clip, v in right[kind].items() if (clip in TUNED_ON) in wanted]
                ).mean()
                for wanted in ({True, False}, {True}, {False})
            )
            result = _at_least(f"{name}: frames right", "home", share, floor)
            yield replace(result, figure=f"{share:.0%} ({tuned:.0%}, {others:.0%})")

    def lab(self) -> Iterator[Result]:
        """Whether the seated man is found, and that nothing but the three people is."""
        crowded = []
        for video in sorted((self.footage / "lab").glob("cam*.mp4")):
            records = [r.above(SHOWN) for r in self.records(Clip(video).frames())]
            crowded += [len(record.people) > 3 for record in records]
            if seat := SEATED.get(video.stem):
                share = np.mean([any(_sits(r, p.box, seat) for p in r.people) for r in records])
                name = f"lab, {video.stem}: frames with the seated man"
                # The smallest change moves this share widely, so it has no floor.
                yield replace(_at_least(name, "awkward", share, 0.5), floor=0)
        yield _never("lab: frames with too many", crowded)

    def visits(self) -> Iterator[Result]:
        office, gate = self._clip("office"), _line(0.55)
        ghosts: list[bool] = []
        for name, clip, true in (
            ("office", office, 6),
            ("A doorbell", replace(office, variant="doorbell"), 6),
            ("Infrared switching", replace(office, variant="infrared"), 6),
            ("One frame a second", replace(office, variant="slow"), 6),
            ("Three who appear at one spot", replace(office, variant="appearing"), 3),
            ("Near darkness", replace(office, variant="dark"), 6),
            ("Near darkness and snow", replace(office, variant="dark", snow=True), 6),
        ):
            records = self.records(clip.frames())
            events = watch(records, lines=gate)
            if clip.variant != "appearing":
                ghosts += [
                    bool(record.above(SHOWN).people)
                    for record in records
                    if any(start <= record.pts_s <= end for start, end in OFFICE_EMPTY)
                ]
            yield _count(f"{name}: visits", sum(each.kind == "visit" for each in events), true)
            if clip == office:
                yield _count("office: crossings in", _ways(events)["in"], 6, slack=1)
        yield _rarely("Those clips between visits: frames with a person", ghosts)
        fast = replace(self._clip("pets-s2l1"), variant="fast")
        ways = _ways(watch(self.records(fast.frames()), lines=_line(0.5)))
        for way, true in (("in", 14), ("out", 18)):
            yield _count(f"pets-s2l1 at three times its speed: {way}", ways[way], true, slack=1)

    def nobody(self) -> Iterator[Result]:
        films = {name: self._clip(name).frames() for name in EMPTY} | {"Drawn ants": ants()}
        for name, frames in films.items():
            shown = [bool(record.above(SHOWN).people) for record in self.records(frames)]
            yield _never(f"{name}: frames with a person", shown)
        if photographs := list(_animals(self.footage.with_name("stills"))):
            wrong = [bool(record.above(SHOWN).people) for record in self.records(photographs)]
            yield _rarely("Animals: photographs with a person", wrong)

    def _clip(self, name: str) -> Clip:
        return Clip(self.footage / name / "video.mp4")


@dataclass
class PlainScorer(Scorer):
    """Scores the plain script, which has no tracks, and so no visits."""

    PARTS: ClassVar[tuple[str, ...]] = ("homes", "streets", "nobody")

    model: Path = Path("yolox_nano.onnx")

    def records(self, frames: Iterable[Frame]) -> list[Record]:
        script, records = PlainScript(self.model), []
        for frame in frames:
            found = zip(*script.detect(frame.picture.bgr()), strict=True)
            people = tuple(Person(tuple(box), score, 0, {}, None) for box, score in found)
            size = frame.picture.width, frame.picture.height
            records.append(Record("clip", frame.index, frame.pts_s, frame.time_s, *size, people))
        return records


def watch(records: Iterable[Record], **places: object) -> list[Event]:
    """Returns the last form of each event that the records make."""
    watcher = Watcher("clip", Camera(source="sim://empty", **places), None, SHOWN)
    changes = [*map(watcher.update, records), watcher.close()]
    return list({event.id: event for each in changes for event in each.events}.values())


def _animals(stills: Path) -> Iterator[Frame]:
    """Yields the photographs with an animal and nobody, among those that training holds out."""
    labels = stills / "labels.jsonl"
    lines = labels.read_text("utf-8-sig").splitlines() if labels.exists() else ()
    for index, label in enumerate(map(json.loads, lines)):
        names = {other["name"] for other in label.get("others", ())}
        held_out = zlib.crc32(label["image"].encode()) % 16 == 0
        if held_out and names & ANIMALS and not label["people"] + label["ignore"]:
            picture = cv2.resize(cv2.imread(stills / label["image"]), None, fx=2, fy=2)
            yield Frame(index, index, index, StillPicture(picture), alone=True)


def _detections(record: Record) -> Detections:
    return Detections.of([p.box for p in record.people], [p.score for p in record.people])


def _sits(record: Record, box: tuple, seat: tuple) -> bool:
    return share_inside(box, tuple(np.multiply(seat, (record.width, record.height) * 2))) > 0.7


def _line(x: float) -> dict:
    return {"line": {"points": [[x, 0], [x, 1]]}}


def _ways(events: Iterable[Event]) -> Counter:
    return Counter(event.direction for event in events)


def _at_least(name: str, group: str, value: float, least: float, form: str = ".0%") -> Result:
    target = f"≥ {least:{form}}"
    return Result(name, group, f"{value:{form}}", value, value >= least, target, least - NOISE)


def _rarely(name: str, wrong: list[bool]) -> Result:
    return Result(name, "nobody", f"{sum(wrong)} of {len(wrong)}", 1 - np.mean(wrong), floor=0.95)


def _never(name: str, wrong: list[bool]) -> Result:
    return replace(_rarely(name, wrong), met=not any(wrong), target="0", floor=1 - NOISE)


def _count(name: str, found: int, true: int, slack: int = 0) -> Result:
    off, target = abs(found - true), f"{true} ± {slack}" if slack else str(true)
    merit, floor = (max(1 - each / true, 0) for each in (off, 2 * slack + 1))
    return Result(name, "awkward", str(found), merit, off <= slack, target, floor)
