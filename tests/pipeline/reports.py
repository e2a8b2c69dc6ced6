"""Records and reports made to order."""

from passerby.messages.records import Person, Record
from passerby.messages.reports import CameraStats, Report
from passerby.messages.status import Health

WELL = CameraStats(Health("live"))


def record(number, **keys):
    someone = Person((10 + number, 10, 20, 50), 0.9, 1, {}, None)
    return Record("door", number, number / 5, 1000 + number / 5, 640, 480, (someone,), **keys)


def report(worker="first", stats=WELL, age_s=0.5, events=(), **keys):
    return Report(
        "door", worker, stats, (record(0, **keys),), (age_s,), events, (), {}, {}, 0, 0, 0
    )


def hear(overview, sent, now_s):
    return overview.add(sent, sent.records, 1.0, now_s)
