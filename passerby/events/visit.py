"""One person's time in front of one camera, and the events that it makes."""

from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import TYPE_CHECKING

from passerby.events.geometry import Sighting
from passerby.events.places import Passage, Stay, armed
from passerby.events.trail import Trail
from passerby.messages.events import Cut, Event, EventChanges, event_id

if TYPE_CHECKING:
    from passerby.config.cameras import Camera
    from passerby.config.events import Kind

BEFORE_S = 3.0
AFTER_S = 3.0
"""A clip's lead-in and lead-out."""
LONGEST_CLIP_S = 60.0
BETTER = 1.3
"""A snapshot is taken again only for this much more quality, so a visit takes a few at most."""
RETAKE_S = 1.0


@dataclass
class VisitContext:
    """What the visits of one camera share: its settings, and what they have to report."""

    name: str
    camera: "Camera"
    time_zone: tzinfo | None
    events: dict[str, Event] = field(default_factory=dict)
    cuts: dict[tuple[str, str], Cut] = field(default_factory=dict)

    def report(self, event: Event) -> Event:
        self.events[event.id] = event
        return event

    def snapshot(self, event: Event, sighting: Sighting) -> None:
        cut = Cut(event.id, "snapshot", sighting.pts_s, box=sighting.box)
        self.cuts[event.id, cut.kind] = cut

    def clip(self, event: Event, start_s: float, end_s: float) -> None:
        start_s -= BEFORE_S
        cut = Cut(event.id, "clip", start_s, min(end_s + AFTER_S, start_s + LONGEST_CLIP_S))
        self.cuts[event.id, cut.kind] = cut

    def take(self) -> EventChanges:
        changes = EventChanges(tuple(self.events.values()), tuple(self.cuts.values()))
        self.events.clear()
        self.cuts.clear()
        return changes


def quality(sighting: Sighting) -> float:
    """Returns how well a snapshot would show the person: sure, large, upright and whole."""
    _, _, width, height = sighting.box
    upright = min(1, height / max(2 * width * sighting.aspect, 1e-6))
    return float(sighting.score * min(1, 2 * height) ** 0.5 * upright * 0.65**sighting.edges)


class Visit:
    """Follows a person through zones and over lines. It reports nothing before `announce`."""

    def __init__(self, context: VisitContext, first: Sighting) -> None:
        self.trail = Trail(first)
        self.event: Event | None = None
        self.stays: dict[str, Stay] = {}
        self._context = context
        self._passages: dict[str, Passage] = {}
        self._entered: dict[str, Sighting] = {}
        self._dwells: dict[str, Event] = {}
        self._score = first.score
        self._shot_quality = 0.0
        self._shot_s = float("-inf")
        self.configure()

    def configure(self) -> None:
        """Takes up the camera's zones and lines, keeping its state for the unchanged ones."""
        camera = self._context.camera
        period_s = 1 / camera.detect_fps
        for name, stay in list(self.stays.items()):
            if camera.zones.get(name) != stay.zone:
                self._leave(name)
                del self.stays[name]
        self._passages = {n: p for n, p in self._passages.items() if camera.lines.get(n) == p.line}
        for name, zone in camera.zones.items():
            self.stays.setdefault(name, Stay(zone, period_s))
        for name, line in camera.lines.items():
            self._passages.setdefault(name, Passage(line, period_s))

    def announce(self, first: Sighting) -> None:
        self.event = self._context.report(self._begin("visit", first))
        self._context.clip(self.event, first.pts_s, float("inf"))

    def step(self, sighting: Sighting) -> None:
        self.trail.step(sighting)
        self._score = max(self._score, sighting.score)
        if self.event and self.event.closed:
            self.event = self._update(self.event, closed=False)
            for name, dwell in self._dwells.items():
                self._dwells[name] = self._update(dwell, closed=False)
        for name, stay in self.stays.items():
            stay.step(sighting)
            if stay.within and armed(stay.zone, sighting.time_s, self._context.time_zone):
                self._stay_in(name, stay, sighting)
            elif name in self._entered:
                self._leave(name)
        for name, passage in self._passages.items():
            self._cross(name, passage.step(sighting))

    def photograph(self) -> None:
        """Asks for a snapshot of the last sighting if it is clearly the best so far."""
        sighting = self.trail.last
        if self.event and sighting.pts_s - self._shot_s >= RETAKE_S:
            worth = quality(sighting)
            if worth >= BETTER * self._shot_quality:
                self._shot_quality, self._shot_s = worth, sighting.pts_s
                self._context.snapshot(self.event, sighting)

    def close(self) -> None:
        """Ends the visit at its last sighting. Another `step` opens it again."""
        for name, passage in self._passages.items():
            self._cross(name, passage.finish())
        for name, dwell in self._dwells.items():
            self._dwells[name] = self._update(dwell, closed=True)
        if self.event:
            self.event = self._update(self.event, closed=True)
            self._context.clip(self.event, self.event.pts_s or 0.0, self.trail.last.pts_s)

    def _stay_in(self, name: str, stay: Stay, sighting: Sighting) -> None:
        if not self.event:
            return
        entered = self._entered.setdefault(name, sighting)
        if name not in self.event.zones:
            self.event = self._update(replace(self.event, zones=(*self.event.zones, name)), False)
        dwell_s = stay.zone.dwell_s
        due = dwell_s and sighting.pts_s - entered.pts_s >= dwell_s
        if due and not stay.leaving and name not in self._dwells:
            dwell = self._dwells[name] = self._context.report(self._begin("dwell", entered, name))
            self._illustrate(dwell, sighting.pts_s)

    def _leave(self, name: str) -> None:
        self._entered.pop(name, None)
        if dwell := self._dwells.pop(name, None):
            self._update(dwell, closed=True)

    def _cross(self, name: str, crossing: tuple[Sighting, str] | None) -> None:
        if crossing and self.event:
            at, direction = crossing
            event = self._begin("crossing", at, name)
            event = replace(event, seen_s=at.time_s, closed=True, direction=direction)
            self._illustrate(self._context.report(event), at.pts_s)

    def _illustrate(self, event: Event, pts_s: float) -> None:
        self._context.snapshot(event, self.trail.last)
        self._context.clip(event, pts_s, pts_s)

    def _begin(self, kind: "Kind", first: Sighting, *zones: str) -> Event:
        camera, last = self._context.name, self.trail.last
        return Event(
            event_id(first.time_s, camera, kind, first.track, first.pts_s, zones),
            kind,
            camera,
            first.time_s,
            max(last.time_s, first.time_s),
            zones=zones,
            track=first.track,
            score=self._score,
            pts_s=first.pts_s,
        )

    def _update(self, event: Event, closed: bool) -> Event:
        seen_s = max(self.trail.last.time_s, event.seen_s)  # the wall clock may have been set back
        return self._context.report(replace(event, seen_s=seen_s, closed=closed, score=self._score))
