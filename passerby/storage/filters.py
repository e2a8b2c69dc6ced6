"""Which events a search means, and the SQL that selects them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from passerby.config.events import Kind
from passerby.errors import InputError
from passerby.storage.schema import QUARTER_MS
from passerby.storage.store import milliseconds

KINDS: tuple[str, ...] = get_args(Kind)
FOREVER_MS = 1 << 53
OF_CAMERAS = "camera IN (SELECT value FROM json_each(:cameras))"
_CHOSEN = f"{OF_CAMERAS} AND kind IN (SELECT value FROM json_each(:kinds))"
_IN_ZONE = "(:zone = '' OR :zone IN (SELECT value FROM json_each(zones)))"


@dataclass(frozen=True)
class Filter:
    """Which events are meant: those that overlap a span. `until_s` itself is left out."""

    cameras: Sequence[str] | None = None
    kinds: Sequence[str] = ()
    zone: str | None = None
    """A zone or a line."""
    since_s: float | None = None
    until_s: float | None = None
    starred: bool = False

    def __post_init__(self) -> None:
        for kind in self.kinds:
            if kind not in KINDS:
                raise InputError(f"kind: {kind!r} is not a kind of event. Use {', '.join(KINDS)}.")
        first, last = self.span_ms
        if first > last:
            raise InputError("since is after until, so nothing can match. Swap them.")

    @property
    def span_ms(self) -> tuple[int, int]:
        return (
            -FOREVER_MS if self.since_s is None else milliseconds(self.since_s),
            FOREVER_MS if self.until_s is None else milliseconds(self.until_s),
        )


def starting(wanted: Filter) -> str:
    """Returns a query for the `seq` and `start_ms` of events that start from :first until :last."""
    source = "timeline WHERE zone = :zone"
    if wanted.starred:
        source = f"events INDEXED BY events_starred WHERE starred AND {_IN_ZONE}"
    span = "start_ms >= :first AND start_ms < :last"
    return f"SELECT seq, start_ms FROM {source} AND {_CHOSEN} AND {span}"


def carried_over(wanted: Filter) -> str:
    """Returns the like for events that began before :since and were still going on.

    Such an event began just before, or is long, or is open, and each of these has an index.
    """
    return f"""SELECT seq, start_ms FROM events WHERE seq IN (
            SELECT seq FROM timeline WHERE zone = :zone AND {_CHOSEN}
            AND start_ms >= :since - {QUARTER_MS} AND start_ms < :since
            UNION SELECT seq FROM events WHERE seen_ms - start_ms > {QUARTER_MS}
            AND seen_ms >= :since AND start_ms < :since
            UNION SELECT seq FROM events WHERE NOT closed
        ) AND +start_ms < :since AND max(seen_ms, iif(closed, 0, :now)) >= :since
        AND {_CHOSEN} AND {_IN_ZONE} AND starred >= {wanted.starred:d}"""
