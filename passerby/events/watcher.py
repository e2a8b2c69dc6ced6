"""Turns one camera's records into events: decides which tracks are visits, and when they end.

A track is one person. Who is the same, and what is a statue, is the tracker's decision.
"""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from passerby.events.geometry import Sighting
from passerby.events.visit import Visit, VisitContext
from passerby.messages.events import EventChanges
from passerby.messages.records import Person, Record

if TYPE_CHECKING:
    from passerby.config.cameras import Camera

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
LEAD_IN_S = 3.0
"""A visit includes this much of the time before its track was sure, with any line crossed then."""
OCCUPIED_S = 2.0
"""Someone hidden for less than this still occupies their zone."""
IDLE_S = 10.0
"""Visits end when the camera has given nothing for this long, and a frame is well overdue."""
REMEMBERED = 64
"""How many ended visits can be opened again, if their track comes back."""

NOTHING = EventChanges()


@dataclass
class _Newcomer:
    """A track that is not yet a visit."""

    seen_s: float
    sightings: deque[Sighting] = field(default_factory=lambda: deque(maxlen=200))
    sure_s: float | None = None
    """The pts from which it has had the score of a person."""
    earned: bool = False
    """It has all that a visit needs but its verdict."""
    statue: bool = False


class Watcher:
    """Takes each of a camera's records in order, masked but not filtered by score."""

    def __init__(
        self, name: str, camera: "Camera", time_zone: str | None, min_score: float = 0.0
    ) -> None:
        self._context = VisitContext(name, camera, None)
        self._newcomers: dict[int, _Newcomer] = {}
        self._visits: dict[int, Visit] = {}
        self._seen_s: dict[int, float] = {}
        self._ended: dict[int, Visit] = {}
        self._pts_s = 0.0
        self._now_s = 0.0
        """Runs with the records' pts, but stands still while no expert answers."""
        self.configure(camera, time_zone, min_score)

    def configure(self, camera: "Camera", time_zone: str | None, min_score: float = 0.0) -> None:
        """Applies edited settings. Open visits carry on."""
        self._context.camera = camera
        self._context.time_zone = ZoneInfo(time_zone) if time_zone else None
        self._min_score = min_score
        for visit in self._visits.values():
            visit.configure()

    @property
    def occupancy(self) -> dict[str, int]:
        """How many people are in each zone, whatever its hours."""
        if not self._context.camera.zones:
            return {}
        counts = Counter(
            zone
            for track, visit in self._visits.items()
            if self._now_s - self._seen_s[track] < OCCUPIED_S
            for zone, stay in visit.stays.items()
            if stay.within
        )
        return {zone: counts[zone] for zone in self._context.camera.zones}

    def update(self, record: Record) -> EventChanges:
        elapsed_s, self._pts_s = record.pts_s - self._pts_s, record.pts_s
        if record.unknown or not (record.people or self._visits or self._newcomers):
            return NOTHING
        self._now_s += max(elapsed_s, 0)
        for person in record.people:
            track, sure = person.track, person.score >= self._min_score
            if track not in self._visits and track not in self._ended:
                self._greet(Sighting.of(person, record), person, sure)
            elif sure:
                visit = self._visits.get(track) or self._resume(track)
                self._follow(visit, [Sighting.of(person, record)], person.statue)
        self._expire()
        return self._context.take() if self._context.events or self._context.cuts else NOTHING

    def idle(self, seconds: float) -> EventChanges:
        """The camera has given no frame for this long in all."""
        limit_s = max(IDLE_S, 2 / self._context.camera.detect_fps)
        return self.close() if seconds >= limit_s else NOTHING

    def close(self) -> EventChanges:
        """Ends every visit at its last sighting."""
        for track in list(self._newcomers):
            self._dismiss(track)
        for track in list(self._visits):
            self._end(track)
        return self._context.take()

    def _greet(self, sighting: Sighting, person: Person, sure: bool) -> None:
        newcomer = self._newcomers.setdefault(sighting.track, _Newcomer(self._now_s))
        newcomer.sightings.append(sighting)
        if not sure:
            newcomer.earned &= person.pending or _is_approved(person)
            if newcomer.sure_s is None:
                newcomer.seen_s = self._now_s
            return
        newcomer.seen_s, newcomer.statue = self._now_s, person.statue
        if newcomer.sure_s is None:
            newcomer.sure_s = sighting.pts_s
        known_s = sighting.pts_s - newcomer.sure_s
        newcomer.earned = known_s + 1 / self._context.camera.detect_fps >= CONFIRM_S
        if newcomer.earned and (not person.pending or known_s >= VERDICT_S):
            self._admit(sighting.track)

    def _admit(self, track: int) -> None:
        newcomer = self._newcomers.pop(track)
        since_s = (newcomer.sure_s or 0) - LEAD_IN_S
        sightings = [each for each in newcomer.sightings if each.pts_s >= since_s]
        self._visits[track] = Visit(self._context, sightings[0])
        self._follow(self._visits[track], sightings, newcomer.statue)
        self._seen_s[track] = newcomer.seen_s

    def _follow(self, visit: Visit, sightings: list[Sighting], statue: bool) -> None:
        if not visit.event and not statue:
            visit.announce(sightings[0])
        for sighting in sightings:
            visit.step(sighting)
        self._seen_s[sightings[-1].track] = self._now_s
        visit.photograph()

    def _resume(self, track: int) -> Visit:
        visit = self._visits[track] = self._ended.pop(track)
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
        if len(self._ended) > REMEMBERED:
            del self._ended[next(iter(self._ended))]


def _is_approved(person: Person) -> bool:
    """Whether all who have looked say yes, so that a low score is only that of someone who left."""
    checked = () if person.segmentation is None else (person.segmentation,)
    return min((*person.votes.values(), *checked), default=0) >= 0.5
