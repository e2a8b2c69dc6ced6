import pytest

from passerby.events.faults import FaultWatch
from passerby.hub.overview import CameraOverview
from passerby.messages.status import CameraStatus, SiteStatus
from tests.events.scripted import NOON
from tests.pipeline.reports import hear, report


def unanswered():
    """The status that the hub gives a camera whose last frame no detector answered."""
    overview = CameraOverview()
    hear(overview, report(missing=("net",), unknown=True), 0)
    return overview.status(0)


WELL = CameraStatus("live", people=0)
OFFLINE = CameraStatus("offline", "The connection was refused.")
BLIND = unanswered()


def play(*spells):
    """Each event's state, start and end, after spells of a status and its seconds."""
    watch, events = FaultWatch(), {}
    statuses = [status for status, seconds in spells for _ in range(seconds)]
    for second, status in enumerate(statuses):
        found = watch.observe(
            SiteStatus({"door": status} if status else {}, {}), second, NOON + second
        )
        events |= {event.id: event for event in found}
    return [(e.state, e.start_s - NOON, e.closed and e.seen_s - NOON) for e in events.values()]


@pytest.mark.parametrize(("fault", "state"), [(OFFLINE, "offline"), (BLIND, "blind")])
def test_a_fault_and_its_recovery_are_one_event_each(fault, state):
    assert play((WELL, 10), (fault, 30), (WELL, 10)) == [(state, 10, 40), ("live", 40, 40)]


def test_a_replica_that_restarts_is_no_fault_but_video_that_stalls_as_long_is():
    assert play((WELL, 10), (BLIND, 9), (WELL, 10)) == []
    stalled = CameraStatus("stalled", "the video has stopped coming.")
    assert play((WELL, 10), (stalled, 9)) == [("stalled", 10, False)]


def test_a_camera_that_flaps_is_one_fault():
    assert play((OFFLINE, 10), *[(WELL, 1), (OFFLINE, 10)] * 20) == [("offline", 0, False)]


def test_starting_pausing_ending_and_one_reconnection_are_no_fault():
    starting, paused, ended = (CameraStatus(state) for state in ("starting", "paused", "ended"))
    start = (starting, 40), (BLIND, 20), (WELL, 5)
    assert play(*start, (OFFLINE, 2), (WELL, 5), (paused, 500), *start, (ended, 500)) == []


def test_a_camera_that_never_starts_is_a_fault_that_ends_when_it_is_removed():
    assert play((CameraStatus(), 200), (None, 1)) == [("starting", 0, 200)]
