"""Places where nobody is reported."""

from dataclasses import replace
from typing import TYPE_CHECKING

from passerby.events.geometry import Sighting, inside
from passerby.messages.records import Person, Record

if TYPE_CHECKING:
    from passerby.config.cameras import Camera


def apply_masks(record: Record, camera: "Camera") -> Record:
    """Returns the record without the people whose feet are in one of the camera's masks."""
    if not camera.masks or not record.people:
        return record

    def shown(person: Person) -> bool:
        feet = Sighting.of(person, record).feet
        return not any(inside(feet, mask.points) for mask in camera.masks.values())

    return replace(record, people=tuple(filter(shown, record.people)))
