"""The machine's time zone by name, so that other nodes and browsers can keep the same time."""

import os
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

DAY_S = 86_400


def machine_time_zone() -> str:
    """Returns the name of a zone whose clock has agreed with this machine's for the last year.

    The name that the machine gives is only tried first: a container that mounts its host's
    /etc/localtime still says UTC, and TZ may hold a rule such as `JST-9`.
    """
    moments = range(int(time.time()), int(time.time()) - 366 * DAY_S, -DAY_S)
    offsets = {
        moment: datetime.fromtimestamp(moment).astimezone().utcoffset() for moment in moments
    }
    said = os.environ.get("TZ", "").lstrip(":") or str(Path("/etc/localtime").resolve())
    said = said.rpartition("zoneinfo/")[2]

    def agrees(name: str) -> bool:
        with suppress(KeyError, ValueError, OSError):
            zone = ZoneInfo(name)
            return all(datetime.fromtimestamp(s, zone).utcoffset() == o for s, o in offsets.items())
        return False

    if agrees(said):
        return said
    return next(
        (name for name in sorted(available_timezones()) if "/" in name and agrees(name)), "UTC"
    )
