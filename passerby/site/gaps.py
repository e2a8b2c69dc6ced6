"""Recognises someone who comes back into view, after an occlusion or from another camera."""

from collections import defaultdict, deque
from collections.abc import Iterable

import numpy as np

from passerby.detections import Floats
from passerby.messages.site import Transits
from passerby.site.likeness import as_array, likeness
from passerby.site.people import People
from passerby.site.trails import Trail

GALLERY = 2048  # the latest trails, among which a newcomer is looked for
CANDIDATES = 12
# The likeness that makes sure of someone who appears where and when they were expected, and of
# anyone else. On a campus scene, different people reach them in 1 pair of 20, and in none of 2,600.
EXPECTED, BY_LOOKS_ALONE = 0.33, 0.7
MARGIN = 0.1  # of likeness, over anyone else who might have come
EARLY_S = 1.0  # A lagging camera may show someone for this long after the next one does.
OCCLUSION_S, PACE, REACH = 6.0, 0.6, 0.5  # the pace is in body heights a second, the reach in them
RESTING_S, RESTING_REACH = 60.0, 0.25  # for someone who is found again just where they were
LONGEST_TRANSIT_S = 120.0
LEAVING_S = 3.0  # within which overlapping cameras all see someone go
TRANSITS, USUAL_TRANSITS = 20, 3  # those kept for each way, and how many must agree
TRANSIT_SPREAD, LEAST_SLACK_S, MOST_SLACK_S = 0.25, 1.5, 6.0  # Longer walks vary more.


class Gaps:
    def __init__(self, people: People, transits: Iterable[Transits]) -> None:
        self._people = people
        self._times_s: dict[tuple[str, str], deque[float]] = defaultdict(
            lambda: deque(maxlen=TRANSITS)
        )
        for each in transits:
            self._times_s[each.start, each.end] += each.times_s
        self._rows: dict[Trail, int] = {}
        self._trails: list[Trail] = []
        self._gallery: Floats | None = None

    @property
    def transits(self) -> tuple[Transits, ...]:
        return tuple(Transits(*way, tuple(times_s)) for way, times_s in self._times_s.items())

    def remember(self, trail: Trail) -> None:
        """Keeps a trail's latest appearance, in place of the oldest if there is no room."""
        if not trail.appearances:
            return
        (appearance,) = as_array(trail.appearances[-1])
        if self._gallery is None:
            self._gallery = np.zeros((GALLERY, len(appearance)), np.float32)
        if trail not in self._rows:
            if len(self._rows) == GALLERY:
                self.forget(next(iter(self._rows)))
            self._rows[trail] = len(self._trails)
            self._trails.append(trail)
        self._gallery[self._rows[trail]] = appearance

    def forget(self, trail: Trail) -> None:
        if self._gallery is not None and (row := self._rows.pop(trail, None)) is not None:
            last = self._trails.pop()
            if last is not trail:
                self._trails[row], self._rows[last] = last, row
                self._gallery[row] = self._gallery[len(self._trails)]

    def lookalikes(self, trail: Trail) -> list[tuple[Trail, float]]:
        """Returns the trails that look most like a remembered one, the likest first."""
        assert self._gallery is not None
        gallery = self._gallery[: len(self._trails)]
        alike = likeness(gallery[self._rows[trail]], gallery)
        best = np.argsort(-alike, kind="stable")[: CANDIDATES + 1].tolist()
        return [(self._trails[row], float(alike[row])) for row in best if row != self._rows[trail]]

    def bridge(self, trail: Trail, lookalikes: list[tuple[Trail, float]], aspect: float) -> None:
        """Merges a newcomer with someone who has gone, if only one fits, and fits well."""
        people = self._people
        if any(each.since_s < trail.first_s - EARLY_S for each in people.trails(trail.person)):
            return
        gone: dict[Trail, float] = {}
        for other, alike in lookalikes:
            last = max(people.trails(other.person), key=lambda each: each.last_s)
            if last.last_s <= trail.first_s + EARLY_S and not people.present(other.person):
                gone.setdefault(last, alike)
        expected = {last: gone[last] for last in gone if self._is_expected(last, trail, aspect)}
        found = self._sure(expected, EXPECTED), self._sure(gone, BY_LOOKS_ALONE)
        self._note_transit(trail, gone)
        for last in filter(None, found):
            if last.person != trail.person and people.can_merge(last.person, trail.person):
                people.merge(last.person, trail.person)

    def _sure(self, gone: dict[Trail, float], needed: float) -> Trail | None:
        """Returns the likest, unless someone else comes close.

        One who is just as sure a match and was never seen beside them is taken for the same human.
        """
        if not gone or gone[best := next(iter(gone))] < needed:
            return None
        for rival, alike in gone.items():
            is_close = rival is not best and alike > gone[best] - MARGIN
            is_double = alike >= BY_LOOKS_ALONE - MARGIN
            if is_close and not (is_double and self._people.can_merge(rival.person, best.person)):
                return None
        return best

    def _is_expected(self, last: Trail, trail: Trail, aspect: float) -> bool:
        """Whether a trail begins where and when someone who has gone might well appear."""
        if last.camera == trail.camera:
            gap_s, distance = trail.first_s - last.last_s, last.last.distance(trail.first, aspect)
            walked_on = gap_s < OCCLUSION_S and distance < REACH + PACE * gap_s
            stayed = gap_s < RESTING_S and distance < RESTING_REACH
            # At the picture's edge, one person leaves just where the next comes in.
            return (walked_on or stayed) and (last.last.are_seen or trail.first.are_seen)
        for way, gap_s in self._ways(last, trail).items():
            times_s = self._times_s.get(way, ())
            slack_s = min(LEAST_SLACK_S + TRANSIT_SPREAD * gap_s, MOST_SLACK_S)
            usual = sum(abs(time_s - gap_s) <= slack_s for time_s in times_s)
            usual -= trail.searches > 1  # Its own time may be among them by now.
            if usual >= max(USUAL_TRANSITS, len(times_s) / 2):
                return True
        return False

    def _ways(self, last: Trail, trail: Trail) -> dict[tuple[str, str], float]:
        """Returns the time to a trail's start from each other camera that saw someone go."""
        return {
            (each.camera, trail.camera): trail.first_s - each.last_s
            for each in self._people.trails(last.person)
            if each.last_s > last.last_s - LEAVING_S and each.camera != trail.camera
        }

    def _note_transit(self, trail: Trail, gone: dict[Trail, float]) -> None:
        """A single match may be wrong, but wrong ones agree on no time."""
        likest = next((last for last in gone if last.camera != trail.camera), None)
        if likest and gone[likest] >= EXPECTED and trail.searches == 1:
            for way, gap_s in self._ways(likest, trail).items():
                if gap_s < LONGEST_TRANSIT_S:
                    self._times_s[way].append(round(gap_s, 1))
