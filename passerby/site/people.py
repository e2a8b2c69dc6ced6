"""Groups trails into people, by the evidence that they stand in the same place."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from passerby.messages.site import Change
from passerby.site.likeness import as_array, colour_difference, likeness
from passerby.site.link import Evidence
from passerby.site.trails import Trail

JOIN, LEAVE = 1.5, -2.0  # sums of evidence, to which a moment adds about 1
MOST, LEAST = 3.0, -3.0  # bound the sum, so that two tracks that swap their people soon part
PARTING_S = 2.0  # about how long it takes for that to show
TOGETHER_S = 1.0  # tracks that one camera has shown together for longer are different people
OTHER_CLOTHES = 0.7  # the difference of colours that one camera all but never shows in one person
PASSING_S = 3.0  # between one person going and another coming, for a track to slip between them


class People:
    def __init__(self, is_present: Callable[[Trail], bool], new_id: Callable[[Trail], int]) -> None:
        self._is_present, self._new_id = is_present, new_id
        self._trails: dict[int, list[Trail]] = {}
        self._scores: dict[Trail, dict[Trail, float]] = defaultdict(dict)
        self._changes: list[Change] = []

    def trails(self, person: int) -> list[Trail]:
        return self._trails[person]

    def present(self, person: int) -> list[Trail]:
        return list(filter(self._is_present, self._trails[person]))

    def add(self, trail: Trail) -> None:
        self._trails.setdefault(trail.person, []).append(trail)

    def forget(self, trail: Trail) -> None:
        self._remove(trail)
        for other in self._scores.pop(trail, ()):
            del self._scores[other][trail]

    def take_changes(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes

    def weigh(self, evidence: Iterable[Evidence]) -> None:
        """Parts the trails that have gone different ways, and joins those that keep together."""
        scores, touched = self._scores, {}
        for one, other, weight in evidence:
            score = max(min(scores[one].get(other, 0) + weight, MOST), LEAST)
            scores[one][other] = scores[other][one] = touched[one, other] = score
        for (one, other), score in touched.items():
            if score <= LEAVE and one.person == other.person:
                self._part(one, other)
        for one, other in sorted(
            (p for p in touched if touched[p] >= JOIN), key=touched.__getitem__
        )[::-1]:
            if one.person != other.person:
                self._join(one, other)

    def part_doubles(self, present: Iterable[Trail]) -> None:
        """Nobody is in one picture twice, as happens when a lost track comes back."""
        seen: dict[int, Trail] = {}
        for trail in present:
            if (other := seen.setdefault(trail.person, trail)) is not trail:
                leaver = min(trail, other, key=lambda t: (self._support(t, t.person), -t.since_s))
                self._move(leaver, self._new_id(leaver), leaver.last_s)

    def can_merge(self, one: int, other: int) -> bool:
        return not any(self._are_two(a, b) for a in self._trails[one] for b in self._trails[other])

    def merge(self, one: int, other: int) -> None:
        """The person who was seen first keeps their id."""
        kept, gone = sorted((one, other), key=lambda p: min(t.since_s for t in self._trails[p]))
        for trail in list(self._trails[gone]):
            self._move(trail, kept, trail.since_s)

    def _are_two(self, one: Trail, other: Trail) -> bool:
        if one.camera != other.camera:
            return False
        together_s = min(one.last_s, other.last_s) - max(one.since_s, other.since_s)
        return together_s > TOGETHER_S or (self._is_present(one) and self._is_present(other))

    def _is_unlike(self, trail: Trail, person: int) -> bool:
        """Whether the trail's camera saw that person go just as it began, in other colours."""
        own = [t for t in self._trails[person] if t.camera == trail.camera and t.appearances]
        if (
            not any(abs(t.last_s - trail.first_s) < PASSING_S for t in own)
            or len(trail.appearances) < 2
        ):
            return False
        rows = as_array(b"".join(t.appearances[-1] for t in (trail, *own)), len(own) + 1)
        return bool(colour_difference(rows[0], rows[1:]).min() > OTHER_CLOTHES)

    def _support(self, trail: Trail, person: int) -> float:
        scores = self._scores[trail]
        return sum(scores.get(other, 0) for other in self.present(person))

    def _join(self, one: Trail, other: Trail) -> None:
        """Where the two people cannot be one, a track has passed from one of them to the other."""
        agreement = sum(self._support(trail, other.person) for trail in self.present(one.person))
        is_unlike = self._is_unlike(one, other.person) or self._is_unlike(other, one.person)
        if agreement >= JOIN and not is_unlike and self.can_merge(one.person, other.person):
            self.merge(one.person, other.person)
            return
        for trail, host in sorted([(one, other), (other, one)], key=lambda p: -p[0].since_s):
            has_room = all(each.camera != trail.camera for each in self.present(host.person))
            ties = (self._scores[trail].get(each, 0) for each in self.present(trail.person))
            is_drawn = self._support(trail, host.person) >= JOIN + max(ties, default=0)
            if has_room and is_drawn and not self._is_unlike(trail, host.person):
                self._move(trail, host.person, trail.last_s - PARTING_S)
                return

    def _part(self, one: Trail, other: Trail) -> None:
        """The one with less support leaves, or else the one whose clothes have changed more."""
        leaver = min(one, other, key=lambda t: (self._support(t, t.person), _constancy(t)))
        if self._support(leaver, leaver.person) <= LEAVE:
            self._move(leaver, self._new_id(leaver), leaver.last_s - PARTING_S)

    def _move(self, trail: Trail, person: int, since_s: float) -> None:
        since_s = max(since_s, trail.since_s)
        self._changes.append(Change(trail.camera, trail.track, trail.person, person, since_s))
        self._remove(trail)
        trail.person, trail.since_s = person, since_s
        self.add(trail)

    def _remove(self, trail: Trail) -> None:
        self._trails[trail.person].remove(trail)
        if not self._trails[trail.person]:
            del self._trails[trail.person]


def _constancy(trail: Trail) -> float:
    """Returns how much a trail still looks as it did a few seconds ago."""
    if not trail.appearances:
        return 0.0
    return float(likeness(*as_array(trail.appearances[0] + trail.appearances[-1], 2)))
