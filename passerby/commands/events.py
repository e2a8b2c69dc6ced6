"""`passerby events`."""

import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta, tzinfo
from itertools import islice
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from rich.console import Console
from rich.table import Table
from rich.text import Text

from passerby.config.loading import DEFAULT_PATH, load_outline
from passerby.config.topology import Topology
from passerby.errors import InputError, PasserbyError
from passerby.storage.export import export
from passerby.storage.filters import Filter
from passerby.storage.queries import EventLog, Stored
from passerby.storage.schema import DATABASE
from passerby.storage.store import data_dir_for
from passerby.storage.times import read_time

TABLE_ROWS = 50


def events(
    topology: Path | None = None,
    *,
    cameras: Sequence[str] = (),
    zone: str | None = None,
    kinds: Sequence[str] = (),
    since: str | None = None,
    until: str | None = None,
    starred: bool = False,
    limit: int | None = None,
    format: Literal["table", "jsonl", "csv"] = "table",
) -> None:
    """Lists stored events, oldest first, whether or not the site is running.

    `topology` may also be its folder, or a data folder. With `limit`, the newest are listed.
    """
    if limit is not None and limit < 1:
        raise InputError("--limit: it must be at least 1. Leave it out to export everything.")
    if not topology or not (topology / DATABASE).exists():
        inside = (topology or Path()) / DEFAULT_PATH
        topology = inside if inside.exists() else topology
    site = _site(topology)
    time_zone = ZoneInfo(site.time_zone)
    span = read_time("--since", since, time_zone), read_time("--until", until, time_zone, end=True)
    wanted = Filter(list(cameras) or None, kinds, zone, *span, starred)
    with _opened(data_dir_for(site, topology)) as log:
        places = [
            name for camera in site.cameras.values() for name in (*camera.zones, *camera.lines)
        ]
        _require_known("--camera", cameras, {*site.cameras, *log.cameras()})
        _require_known("--zone", [zone] if zone else [], {*places, *log.zones()})
        if format == "table":
            page = log.page(wanted, limit or TABLE_ROWS)
            _print_table(page.events[::-1], bool(page.next), time_zone, log.folder.path)
            return
        found = reversed(log.page(wanted, limit).events) if limit else log.find(wanted)
        rows = _with_files(found, log)
        sys.stdout.buffer.write(export([], format, time_zone).encode())
        while batch := list(islice(rows, 1000)):
            sys.stdout.buffer.write(export(batch, format, time_zone, header=False).encode())
        sys.stdout.buffer.flush()


@contextmanager
def _opened(folder: Path) -> Iterator[EventLog]:
    try:
        with closing(EventLog(folder)) as log:
            yield log
    except sqlite3.DatabaseError as error:
        raise PasserbyError(
            f"{folder}: the events cannot be read ({error}). If the database is damaged, run the "
            "site and open its history, which repairs it, or restore a backup."
        ) from None


def _site(path: Path | None) -> Topology:
    if path and path.is_dir():
        if not (path / DATABASE).exists():
            raise InputError(
                f"{path}: it holds no {DEFAULT_PATH} or {DATABASE}. Give a topology or data_dir."
            )
        return Topology.model_construct(cameras={}, data_dir=path.absolute())
    if path:
        return load_outline(path)
    site = Topology.model_construct(cameras={})  # as `passerby run SOURCE` stores them
    if not (data_dir_for(site) / DATABASE).exists():
        raise InputError(f"This folder has no {DEFAULT_PATH}. Give a topology or its data_dir.")
    return site


def _require_known(option: str, names: Sequence[str], known: set[str]) -> None:
    for name in names:
        if name not in known:
            choices = f"Choose from: {', '.join(sorted(known))}" if known else "There are none"
            raise InputError(f"{option}: the site has no {name!r}. {choices}.")


def _with_files(found: Iterator[Stored], log: EventLog) -> Iterator[Stored]:
    """Gives media as files on this machine, which exist while the site is down too."""
    for event in found:
        for kind in ("snapshot", "clip"):
            event[kind] = event[kind] and str(log.folder.media(event["id"], kind))
        span = event["clip"] and log.clip_span(event["id"])
        event["clip_start_s"] = round(span[0], 3) if span else event["clip"] and 0
        yield event


def _print_table(found: list[Stored], more: bool, time_zone: tzinfo, folder: Path) -> None:
    note = Console(stderr=True, style="dim", highlight=False, soft_wrap=True)
    if not found:
        note.print(Text(f"No events match in {folder}."))
        return
    table = Table("Start", "Kind", "Camera", "Lasted", "Details", box=None, header_style="bold")
    table.columns[0].no_wrap, table.columns[3].justify = True, "right"
    for event in found:
        start = datetime.fromisoformat(event["start"]).astimezone(time_zone)
        cells = event["kind"], event["camera"], _lasted(event), _details(event)
        table.add_row(f"{start:%Y-%m-%d %H:%M:%S}", *map(Text, cells))
    Console().print(table)
    if more:
        note.print(f"These are the newest {len(found)}. For more, use --limit or --format jsonl.")


def _lasted(event: Stored) -> str:
    if not event["end"]:
        return "ongoing"
    if event["kind"] == "crossing" or event["state"] == "live":
        return ""
    seconds = round(event["duration_s"])
    return f"{seconds} s" if seconds < 60 else str(timedelta(seconds=seconds))


def _details(event: Stored) -> str:
    if event["kind"] == "camera":
        return f"{event['state']}: {event['reason']}"
    place = " ".join(filter(None, (", ".join(event["zones"]), event["direction"])))
    parts = place, f"track {event['track']}", "starred" if event["starred"] else ""
    return " · ".join(filter(None, parts))
