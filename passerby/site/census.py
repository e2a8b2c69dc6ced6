"""Who is in view now, with each person counted once."""

from collections import defaultdict
from collections.abc import Collection

from passerby.messages.records import Record
from passerby.messages.site import Point
from passerby.site.layout import Layout
from passerby.site.roster import Roster, feet_in

SETTLING_S = 2.0  # within which the tracker has found out whether another camera has a newcomer


class Census:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._latest: dict[str, Record] = {}

    def observe(self, record: Record) -> bool:
        """Takes a record that is filtered by score. Returns whether it or the last has anyone."""
        before, self._latest[record.camera] = self._latest.get(record.camera), record
        for person in record.people:
            entry = self._roster.get(record.camera, person.track)
            if person.appearance and (not entry.appearance or feet_in(person, record).are_seen):
                entry.appearance = person.appearance
            entry.shown_s = record.pts_s if entry.shown_s is None else entry.shown_s
        return bool(record.people or (before and before.people))

    def count(self, cameras: Collection[str], layout: Layout) -> int:
        """A newcomer who may not count yet still cannot make the site emptier than one camera."""
        fullest = max(
            (len(self._latest[n].people) for n in cameras if n in self._latest), default=0
        )
        return max(len(self.feet(cameras, layout)), fullest)

    def feet(self, cameras: Collection[str], layout: Layout) -> dict[int, dict[str, Point]]:
        """Returns where each person stands in each picture.

        A newcomer is left out for a moment if another camera may be showing them already.
        """
        found: dict[int, dict[str, Point]] = defaultdict(dict)
        settled = set()
        records = [r for name in cameras if (r := self._latest.get(name)) and r.people]
        for record in records:
            is_apart = len(records) == 1 or not layout.may_overlap(record.camera)
            for person in record.people:
                entry = self._roster.get(record.camera, person.track)
                found[entry.person][record.camera] = feet_in(person, record)[:2]
                if is_apart or abs(record.pts_s - (entry.shown_s or 0)) >= SETTLING_S:
                    settled.add(entry.person)
        return {person: at for person, at in found.items() if person in settled or len(at) > 1}
