"""Finds the other events that would still hold an event's video if it were deleted."""

from contextlib import suppress
from datetime import datetime

from passerby.events.visit import AFTER_S, BEFORE_S
from passerby.storage.filters import Filter
from passerby.storage.queries import EventLog, Stored

NEARBY_S = 600.0
"""Events that share a file are much closer together than this."""


def sharing_video(log: EventLog, event: Stored) -> list[Stored]:
    """Returns the events that were filmed at the same time, or whose clip is the same file."""
    start_s = datetime.fromisoformat(event["start"]).timestamp()

    def around(before_s: float, after_s: float) -> list[Stored]:
        span = start_s - before_s, start_s + event["duration_s"] + after_s
        return list(log.find(Filter([event["camera"]], (), None, *span)))

    simultaneous = {other["id"] for other in around(AFTER_S, BEFORE_S)}
    return [
        other
        for other in around(NEARBY_S, NEARBY_S)
        if other["id"] != event["id"]
        and (other["id"] in simultaneous or _have_one_file(log, event, other))
    ]


def _have_one_file(log: EventLog, event: Stored, other: Stored) -> bool:
    with suppress(FileNotFoundError):
        return log.folder.media(event["id"], "clip").samefile(log.folder.media(other["id"], "clip"))
    return False
