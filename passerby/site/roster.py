"""Which person each track is. A new track is a new person until the site tracker says more."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from passerby.config.topology import Topology
from passerby.detections import Box
from passerby.messages.records import Person, Record
from passerby.messages.site import Change, Learnt, Sighting, SiteFrame, SiteSetup
from passerby.site.feet import Feet, feet_of
from passerby.site.homography import project
from passerby.site.ids import person_id
from passerby.site.layout import Layout

MAX_TRACKS = 20_000  # the latest seen; a hundred for each of 200 cameras


@dataclass(slots=True)
class Entry:
    person: int
    shown_s: float | None = None
    """When the track first had a score that is reported."""
    appearance: bytes = b""


class Roster:
    def __init__(self, salt: Callable[[str], str]) -> None:
        """`salt` gives what a camera's ids are made from, along with its track ids."""
        self._salt = salt
        self._entries: dict[tuple[str, int], Entry] = {}

    def get(self, camera: str, track: int) -> Entry:
        key = camera, track
        entry = self._entries.pop(key, None) or Entry(person_id(self._salt(camera), track))
        self._entries[key] = entry
        if len(self._entries) > MAX_TRACKS:
            del self._entries[next(iter(self._entries))]
        return entry

    def apply(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self.get(change.camera, change.track).person = change.new

    def label(self, record: Record, layout: Layout) -> Record:
        """Returns the record with each person's id, and their place in metres if that is known."""
        to_metres, people = layout.metres.get(record.camera), []
        for person in record.people:
            at = project(to_metres, *feet_in(person, record)[:2]) if to_metres else None
            entry = self.get(record.camera, person.track)
            people.append(replace(person, person=entry.person, at=at))
        return replace(record, people=tuple(people)) if people else record

    def frame(self, record: Record, time_s: float) -> SiteFrame:
        """Returns what the site tracker needs of a record that is filtered by score."""
        sightings = tuple(
            Sighting(
                each.track,
                self.get(record.camera, each.track).person,
                _in_fractions(each.box, record),
                each.appearance,
            )
            for each in record.people
        )
        return SiteFrame(record.camera, time_s, record.width / record.height, sightings)


def feet_in(person: Person, record: Record) -> Feet:
    return feet_of(_in_fractions(person.box, record), record.width / record.height)


def setup_for(topology: Topology, learnt: Learnt) -> SiteSetup:
    return SiteSetup({name: camera.floor for name, camera in topology.cameras.items()}, learnt)


def _in_fractions(box: Box, record: Record) -> Box:
    left, top, width, height = box
    return left / record.width, top / record.height, width / record.width, height / record.height
