"""Removes what is too old or does not fit. Starred events are never removed."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress

from passerby.config.events import Retention
from passerby.storage.schema import ROW_BYTES
from passerby.storage.store import Store

DAY_S = 86_400
GB = 10**9
BATCH = 500
"""Events removed in one step, so that new ones never wait long."""
BELIEVABLE_GAP = 0.1
"""Of the retention period. A longer gap between runs may be a wrong clock, and is not counted."""

_CLIPS = "INDEXED BY events_with_clips WHERE camera = ? AND clip_bytes > 0 AND NOT starred"
_EVENTS = "INDEXED BY events_expendable WHERE camera = ? AND NOT starred"


class Sweeper:
    """Ages events by the store's own clock: the time for which the site ran, and short stops."""

    def __init__(
        self,
        store: Store,
        retention: Retention,
        wall: Callable[[], float] = time.time,
        steady: Callable[[], float] = time.monotonic,
    ) -> None:
        self.retention = retention
        self.problem: str | None = None
        self.store, self._wall, self._steady = store, wall, steady
        self._ticked_s = steady()
        age_s, time_s = store.db.execute("SELECT age_s, time_s FROM clock").fetchone()
        gap_s = wall() - time_s
        if 0 < gap_s <= BELIEVABLE_GAP * retention.days * DAY_S:
            store.age_s = age_s + gap_s
        with suppress(sqlite3.OperationalError):  # on a full disk, a sweep must still be possible
            self._save_clock()

    def _save_clock(self) -> None:
        store = self.store
        with store.db:
            store.db.execute("UPDATE clock SET age_s = ?, time_s = ?", (store.age_s, self._wall()))

    def sweep(self) -> bool:
        """Does one bounded step of removal; true if there may be more to do."""
        now_s = self._steady()
        self.store.age_s += now_s - self._ticked_s
        self._ticked_s = now_s
        more = self._expire() or self._fit() or self._spare_disk()
        self._save_clock()
        return more

    def _expire(self) -> bool:
        store, keep = self.store, self.retention
        with store.db:
            oldest_s = store.age_s - keep.days * DAY_S
            store.db.execute("DELETE FROM heat WHERE stored_s < ?", (oldest_s,))
        for where, days, remove in (
            (_EVENTS, keep.days, store.remove),
            (_CLIPS, keep.clip_days or keep.days, store.remove_clips),
        ):
            oldest_s = store.age_s - days * DAY_S
            old: list[sqlite3.Row] = []
            for camera in self._expendable_bytes():
                for row in self._oldest(where, camera):
                    if row["stored_s"] >= oldest_s or len(old) == BATCH:
                        break
                    old.append(row)
            if old:
                remove(old)
                return True
        return False

    def _fit(self) -> bool:
        store = self.store
        used = store.db.execute("SELECT total(bytes) FROM cameras").fetchone()[0]
        starred = store.db.execute("SELECT total(starred_bytes) FROM cameras").fetchone()[0]
        limit = self.retention.max_gb * GB
        self.problem = None
        if starred > limit / 2:
            self.problem = (
                f"Starred events take {starred / GB:.3g} GB of retention.max_gb. "
                "Unstar some, or raise the limit."
            )
        # However much is starred, new events keep room.
        excess = used - starred - max(limit - starred, limit / 10)
        sizes = self._expendable_bytes()
        if excess <= 0:
            return False
        camera, *others = sizes
        lead = sizes[camera] - max(map(sizes.__getitem__, others), default=0)
        excess = min(excess, max(lead, sizes[camera] / 100))  # then it is the next one's turn
        if clips := self._take(_CLIPS, camera, excess):
            store.remove_clips(clips)
        else:
            store.remove(self._take(_EVENTS, camera, excess))
        return True

    def _spare_disk(self) -> bool:
        """On a disk that is short of room the store stops growing, but gives up nothing more: the
        room may have gone to something else, which would take whatever was freed."""
        store = self.store
        short = self.retention.min_free_gb * GB - store.folder.free_bytes()
        if short > 0:
            self.problem = (
                f"The disk that holds {store.folder.path} has less free space than "
                "retention.min_free_gb, so each new clip takes the place of older ones, or is not "
                "kept. Free some space, or lower that limit."
            )
        owed = min(store.media_bytes_added, short)
        store.media_bytes_added = 0
        if owed > 0:
            for camera in self._expendable_bytes():
                if clips := self._take(_CLIPS, camera, owed):
                    store.remove_clips(clips)
                    store.media_bytes_added = int(owed) - sum(row["clip_bytes"] for row in clips)
                    return store.media_bytes_added > 0
        return False

    def _expendable_bytes(self) -> dict[str, int]:
        """Returns the unstarred bytes of each camera that has events, the most first."""
        return dict(
            self.store.db.execute(
                "SELECT camera, bytes - starred_bytes AS size FROM cameras WHERE size > 0"
                " ORDER BY size DESC"
            )
        )

    def _oldest(self, where: str, camera: str) -> sqlite3.Cursor:
        query = f"SELECT * FROM events {where} ORDER BY seq LIMIT {BATCH}"
        return self.store.db.execute(query, (camera,))

    def _take(self, where: str, camera: str, size: float) -> list[sqlite3.Row]:
        """Returns the camera's oldest clips or events that add up to a size."""
        rows = []
        for row in self._oldest(where, camera).fetchall():
            if size <= 0:
                break
            rows.append(row)
            size -= row["clip_bytes"] or ROW_BYTES + row["snapshot_bytes"]
        return rows
