"""`passerby status`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from passerby.commands.control import find_running
from passerby.commands.launcher import Launcher

_STYLES = {"live": "green", "starting": "yellow", "paused": "dim", "ended": "dim"}
_WORDS = {"Camera", "State", "Asleep", "Decoder", "Node", "Pool", "Provider"}


def status(
    launcher: Launcher,
    site: str | None = None,
    *,
    address: str | None = None,
    as_json: bool = False,
) -> None:
    """Prints what /api/status gives."""
    found = _on_cluster(launcher, address, site) if address else find_running(site).status()
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show(found, Console(highlight=False))


def _on_cluster(launcher: Launcher, address: str, site: str | None) -> dict[str, Any]:
    from passerby.commands.remote import site_on

    with site_on(launcher, address, site) as (cluster, namespace):
        return asdict(cluster.status(namespace))


def show(found: dict[str, Any], console: Console) -> None:
    cameras, several = found["cameras"], len(found["nodes"]) > 1
    columns = [
        "Camera",
        "State",
        "People",
        "fps",
        "Delay s",
        "Shed",
        "Restarts",
        "Decoder",
        "Asleep",
    ]
    rows = [
        [
            name,
            Text(camera["state"], _STYLES.get(camera["state"], "red")),
            "unknown" if camera["people"] is None else camera["people"],
            *(camera[key] for key in ("fps", "latency_s", "shed", "restarts", "decoder")),
            "yes" if camera["asleep"] else "no",
            *[camera["node"]] * several,
        ]
        for name, camera in cameras.items()
    ]
    console.print(_table(columns + ["Node"] * several, rows))
    if (people := found.get("people")) is not None:
        now = f"at least {people}" if found["unseen"] else people
        today = "unknown" if found["people_today"] is None else found["people_today"]
        console.print(f"\nPeople on the site: {now}. Different people today: {today}.")
    keys = ("replicas", "wanted", "load", "queue", "restarts", "provider")
    pools = [[name, *(pool[key] for key in keys)] for name, pool in found["pools"].items()]
    console.print("", _table(["Pool", *map(str.capitalize, keys)], pools))
    if several:
        nodes = [list(node.values()) for node in found["nodes"]]
        console.print("", _table(["Node", "CPUs", "Cameras", "Replicas"], nodes))
    awake: dict[str, list[str]] = {}
    for name, camera in cameras.items():
        if camera["awake_reason"]:
            awake.setdefault(camera["awake_reason"], []).append(name)
    for reason, names in awake.items():
        console.print(Text(f"\n{', '.join(names)}: cannot sleep. {reason}", "dim"), soft_wrap=True)
    reasons = [
        f"{name}: {camera['reason']}" for name, camera in cameras.items() if camera["reason"]
    ]
    if notes := [*reasons, *found["problems"]]:
        console.print(Text("\n".join(["", *notes]), "yellow"), soft_wrap=True)


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, justify="left" if column in _WORDS else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    return table


def _cell(value: object) -> Text:
    if isinstance(value, Text):
        return value
    if isinstance(value, float):
        return Text(f"{round(value, 2):g}")
    return Text("" if value is None else str(value))
