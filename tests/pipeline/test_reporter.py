from hypothesis import given
from hypothesis import strategies as st

from passerby.messages.events import MAX_HELD_EVENTS, Media
from passerby.messages.reports import Receipt
from passerby.pipeline.reporter import MAX_RECORDS, Reporter
from tests.events.scripted import event
from tests.pipeline.reports import WELL, record

PICTURE = Media("visit", "snapshot", b"picture", 0)


def send(reporter, receipt, numbers=(), events=(), media=()):
    reporter.add([record(number) for number in numbers], events, media)
    report = reporter.take_report(WELL, 0)
    reporter.acknowledge(report, receipt)
    return report


def test_what_a_hub_that_was_away_did_not_take_is_sent_again_in_order():
    reporter = Reporter("door", "worker")
    first = send(reporter, None, range(20), [event()], [PICTURE])
    again = send(reporter, None, [20])
    assert [each.frame for each in again.records] == list(range(21))
    assert (again.events, again.media, again.dropped) == (first.events, first.media, 0)


def test_records_that_a_dead_hub_may_have_written_or_that_do_not_fit_are_counted_as_dropped():
    reporter = Reporter("door", "worker")
    send(reporter, Receipt("hub", 0, 0))
    send(reporter, None, range(20))
    second = send(reporter, None, range(20, 30))
    assert (len(second.records), second.dropped) == (10, 20)
    assert send(reporter, None, range(30, 30 + MAX_RECORDS)).dropped == 30


@given(st.lists(st.sampled_from(["holds", "stores", "dies", "restarts unseen"]), max_size=30))
def test_however_the_hub_dies_every_event_is_stored_in_the_end(story):
    reporter, held, disk, hub = Reporter("door", "worker"), [], set(), 0
    for number, step in enumerate([*story, "stores", "stores"]):
        reporter.add([], [event(number)] if number < len(story) else [], [])
        report = reporter.take_report(WELL, 0)
        if step in ("dies", "restarts unseen"):
            held, hub, stored = [], hub + 1, 0
        held += [] if step == "dies" else [report.events]
        if step == "stores":
            disk.update(each.id for events in held for each in events)
        stored = len(held) if step == "stores" else 0
        reporter.acknowledge(
            report, None if step == "dies" else Receipt(str(hub), len(held), stored)
        )
    assert disk == {event(number).id for number in range(len(story))}
    assert send(reporter, None).events == ()


def test_events_that_only_a_hub_with_a_full_disk_held_are_counted_when_it_dies():
    reporter = Reporter("door", "worker")
    for number, count in enumerate((7, MAX_HELD_EVENTS), 1):
        send(
            reporter,
            Receipt("hub", number, 0),
            events=[event(n, track=count) for n in range(count)],
        )
    assert send(reporter, None).lost == 0
    again = send(reporter, None)
    assert (len(again.events), again.lost) == (MAX_HELD_EVENTS, 7)
