"""Turns one camera's records into events: decides which tracks are visits, and when they end."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from passerby.detections import Box, share_inside
from passerby.events.event import Happenings
from passerby.events.geometry import Sighting
from passerby.events.trail import same_place
from passerby.events.visit import Scene, Visit
from passerby.records import Record

if TYPE_CHECKING:
    from passerby.sections.cameras import Camera

CONFIRM_S = 0.75
"""A track that is seen for less than this is not a visit."""
VERDICT_S = 2.0
"""The longest that a visit waits for a second opinion."""
FORGET_S = 1.5
"""A track that is not yet a visit starts afresh after a gap this long."""
LOST_S = 5.0
"""A visit ends when its person has been out of sight this long..."""
RESTING_S, LOST_RESTING_S = 10.0, 60.0
"""...or far longer if they had been keeping still, since nobody leaves without moving."""
HANDOVER_S, HANDOVER_AT_EDGE_S = 2.0, 0.7
"""A new track that starts this soon where another ended is the same person. At the picture's
edge it may well be the next person coming in."""
OCCUPIED_S = 2.0
"""Someone hidden for less than this still occupies their zone."""
IDLE_S = 10.0
"""Visits end when the camera has given nothing for this long, and a frame is well overdue."""
REMEMBERED = 64
"""How many ended visits, and how many places of things that never moved, are kept in mind."""

NOTHING = Happenings()


@dataclass
class _Newcomer:
    """A track that is not yet a visit."""

    seen_s: float
    sightings: deque[Sighting] = field(default_factory=lambda: deque(maxlen=200))
    earned: bool = False
    """It has all that a visit needs but its verdict."""


class Watcher:
    """Takes each of a camera's records in order, masked but not filtered by score."""

    def __init__(
        self, name: str, camera: "Camera", time_zone: str | None, min_score: float = 0.0
    ) -> None:
        self._scene = Scene(name, camera, None)
        self._newcomers: dict[int, _Newcomer] = {}
        self._visits: dict[int, Visit] = {}
        self._seen_s: dict[int, float] = {}
        self._ended: dict[int, Visit] = {}
        self._fixtures: deque[Box] = deque(maxlen=REMEMBERED)
        self._pts_s = 0.0
        self._now_s = 0.0
        """Runs with the records' pts, but stands still while no expert answers."""
        self.configure(camera, time_zone, min_score)

    def configure(self, camera: "Camera", time_zone: str | None, min_score: float = 0.0) -> None:
        """Applies edited settings. Open visits carry on."""
        self._scene.camera = camera
        self._scene.time_zone = ZoneInfo(time_zone) if time_zone else None
        self._min_score = min_score
        for visit in self._visits.values():
            visit.configure()

    @property
    def occupancy(self) -> dict[str, int]:
        """How many people are in each zone, whatever its hours."""
        if not self._scene.camera.zones:
            return {}
        counts = Counter(
            zone
            for track, visit in self._visits.items()
            if self._now_s - self._seen_s[track] < OCCUPIED_S
            for zone, stay in visit.stays.items()
            if stay.within
        )
        return {zone: counts[zone] for zone in self._scene.camera.zones}

    def update(self, record: Record) -> Happenings:
        elapsed_s, self._pts_s = record.pts_s - self._pts_s, record.pts_s
        if record.unknown or not (record.people or self._visits or self._newcomers):
            return NOTHING
        self._now_s += max(elapsed_s, 0)
        arrivals = []
        for person in record.people:
            track = person.track
            if person.score < self._min_score:
                if track in self._newcomers and not person.pending:
                    self._newcomers[track].earned = False
                continue
            sighting = Sighting.of(person, record)
            if visit := self._visits.get(track) or self._resume(track):
                self._follow(visit, [sighting])
            else:
                arrivals.append((sighting, person.pending))
        for sighting, pending in arrivals:  # last, when it is known who else is in this record
            self._greet(sighting, pending)
        self._expire()
        return self._scene.take() if self._scene.events or self._scene.cuts else NOTHING

    def idle(self, seconds: float) -> Happenings:
        """The camera has given no frame for this long in all."""
        limit_s = max(IDLE_S, 2 / self._scene.camera.detect_fps)
        return self.close() if seconds >= limit_s else NOTHING

    def close(self) -> Happenings:
        """Ends every visit at its last sighting."""
        for track in list(self._newcomers):
            self._dismiss(track)
        for track in list(self._visits):
            self._end(track)
        return self._scene.take()

    def _greet(self, sighting: Sighting, pending: bool) -> None:
        newcomer = self._newcomers.setdefault(sighting.track, _Newcomer(self._now_s))
        newcomer.seen_s = self._now_s
        newcomer.sightings.append(sighting)
        known_s = sighting.pts_s - newcomer.sightings[0].pts_s
        if known_s + 1 / self._scene.camera.detect_fps < CONFIRM_S:
            return
        # A second box on someone's legs or head is not a second visit until the two part.
        newcomer.earned = not any(
            self._seen_s[track] == self._now_s
            and share_inside(sighting.box, visit.trail.last.box) > 0.8
            for track, visit in self._visits.items()
        )
        if newcomer.earned and (not pending or known_s >= VERDICT_S):
            self._admit(sighting.track)

    def _admit(self, track: int) -> None:
        newcomer = self._newcomers.pop(track)
        first = newcomer.sightings[0]
        visit = self._take_over(first)
        if not visit:
            visit = Visit(self._scene, first)
            if not any(same_place(first.box, place) for place in self._fixtures):
                visit.announce(first)
        self._visits[track] = visit
        self._follow(visit, [s for s in newcomer.sightings if s.pts_s >= visit.trail.last.pts_s])
        self._seen_s[track] = newcomer.seen_s

    def _follow(self, visit: Visit, sightings: list[Sighting]) -> None:
        for sighting in sightings:
            visit.step(sighting)
            if not visit.event and visit.trail.moved:  # what stood in a fixture's place is alive
                visit.announce(sighting)
            self._seen_s[sighting.track] = self._now_s
        visit.photograph()

    def _take_over(self, first: Sighting) -> Visit | None:
        """Removes and returns the visit that a new track carries on, if there is one."""
        overlaps = {
            track: overlap
            for track, visit in self._visits.items()
            if self._seen_s[track] < self._now_s and (overlap := _continues(visit, first))
        }
        if not overlaps:
            return None
        track = max(overlaps, key=overlaps.__getitem__)
        del self._seen_s[track]
        return self._visits.pop(track)

    def _resume(self, track: int) -> Visit | None:
        if visit := self._ended.pop(track, None):
            self._visits[track] = visit
            visit.configure()
        return visit

    def _expire(self) -> None:
        for track in [t for t, n in self._newcomers.items() if self._now_s - n.seen_s > FORGET_S]:
            self._dismiss(track)
        for track in [t for t, seen_s in self._seen_s.items() if self._now_s - seen_s > LOST_S]:
            resting = self._visits[track].trail.still_s >= RESTING_S
            if not resting or self._now_s - self._seen_s[track] > LOST_RESTING_S:
                self._end(track)

    def _dismiss(self, track: int) -> None:
        if self._newcomers[track].earned:  # they hurried past before the verdict came
            self._admit(track)
        else:
            del self._newcomers[track]

    def _end(self, track: int) -> None:
        del self._seen_s[track]
        visit = self._ended[track] = self._visits.pop(track)
        visit.close()
        if visit.event and not visit.trail.moved:
            self._fixtures.append(visit.trail.first.box)
        if len(self._ended) > REMEMBERED:
            del self._ended[next(iter(self._ended))]


def _continues(visit: Visit, first: Sighting) -> float:
    """How well a new track's first sighting follows on from a visit's last; 0 if it does not."""
    last = visit.trail.last
    if visit.trail.still_s >= RESTING_S and same_place(first.box, last.box):
        return 1.0
    if first.pts_s - last.pts_s > (HANDOVER_AT_EDGE_S if last.edges else HANDOVER_S):
        return 0.0
    overlap = max(share_inside(first.box, last.box), share_inside(last.box, first.box))
    return overlap if overlap > 0.3 else 0.0
