"""`passerby check`: tries every source, model and receiver, and says what the site will need."""

import asyncio
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
from rich.console import Console
from rich.table import Table
from rich.text import Text

from passerby.commands import sizing
from passerby.config import address
from passerby.config.cameras import Camera
from passerby.config.catalogue import VERIFIER
from passerby.config.detectors import Detector
from passerby.config.topology import Topology
from passerby.errors import InputError, PasserbyError
from passerby.experts.loading import load_expert
from passerby.experts.store import fetch
from passerby.experts.verifier import Verifier
from passerby.messages.status import Health
from passerby.notify.failures import problem
from passerby.notify.probe import probe_receivers
from passerby.segmentation.segmenter import Segmenter
from passerby.video.advice import advise
from passerby.video.probe import Findings, probe
from passerby.video.sleep_policy import LEARNING


class _Stream(NamedTuple):
    name: str
    key: str
    """`source` or `detect_source`."""
    camera: Camera

    @property
    def source(self) -> str:
        return (self.key != "source" and self.camera.detect_source) or self.camera.source

    @property
    def label(self) -> str:
        return self.name if self.key == "source" else f"{self.name} (sub)"


def check(topology: Topology, *, snapshots: Path | None = None, timeout_s: float = 15) -> None:
    """Raises InputError if a file or model is unusable, or PasserbyError if a camera or a
    receiver is down."""
    cv2.setNumThreads(1)
    console = Console(markup=False, highlight=False)
    streams = [
        _Stream(name, key, camera)
        for name, camera in topology.cameras.items()
        for key in ("source", "detect_source")
        if getattr(camera, key)
    ]
    with console.status(f"Watching the sources for up to {timeout_s:g} s"):
        results = probe([(stream.source, stream.camera) for stream in streams], timeout_s)
    tried = list(zip(streams, results, strict=True))
    working = [(stream, found) for stream, found in tried if isinstance(found, Findings)]
    _show(console, _sources_table(tried))
    pools, look_s, faults = _try_pools(topology)
    _show(console, pools)
    faults += _try_certificate(topology)
    receivers, unreached = _try_receivers(topology, timeout_s)
    if topology.notify:
        _show(console, receivers)

    for advice in _advice(working):
        console.print(advice)
    if snapshots:
        _save_snapshots(working, snapshots)
        console.print(f"Saved {len(working)} snapshots in {snapshots}", soft_wrap=True)
    if working:
        console.print(_estimate(topology, working, look_s))

    down = [(stream, found) for stream, found in tried if isinstance(found, Health)]
    bad_input = faults or any(address.kind(stream.source) == "file" for stream, _ in down)
    faults += [f"cameras.{stream.name}.{stream.key}: {health.reason}" for stream, health in down]
    faults += [
        f"cameras.{stream.name}.hardware: {found.decoder_warning}"
        for stream, found in working
        if found.decoder_warning
    ]
    faults += unreached
    if faults:
        raise (InputError if bad_input else PasserbyError)("\n".join(faults))
    reached = " Every receiver can be reached." if topology.notify else ""
    console.print(f"Every source and model works.{reached}", style="green")


def _sources_table(tried: list[tuple[_Stream, Findings | Health]]) -> Table:
    table = _table(
        "Camera", "Reachable", "Login", "Codec", "Size", "Rate", "Keyframes", "Browser", "Sleeps"
    )
    for stream, found in tried:
        if isinstance(found, Health):
            refused = found.state == "unauthorised"
            cells = ["yes", Text("refused", "red")] if refused else [Text("no", "red")]
            table.add_row(stream.label, *cells)
            continue
        logs_in = address.kind(stream.source) == "network" and (
            stream.camera.password or "@" in stream.source
        )
        table.add_row(
            stream.label,
            Text("yes", "green"),
            "accepted" if logs_in else "none",
            found.format.codec,
            "{}×{}".format(*found.format.size),
            f"{found.fps:.3g} fps" if found.fps else "?",
            f"{found.keyframe_s:.1f} s" if found.keyframe_s else f"over {found.watched_s:.0f} s",
            "untouched" if found.format.playable else Text("re-encoded", "yellow"),
            {"": "yes", LEARNING: "?"}.get(found.awake_reason, Text("no", "yellow")),
        )
    return table


def _try_pools(topology: Topology) -> tuple[Table, dict[str, float], list[str]]:
    """Returns a table of the pools, the CPU seconds of each one's look, and what is wrong."""
    table = _table("Pool", "Model", "When", "Provider", "CPU for a look")
    look_s, faults = {}, []
    for name, pool in topology.pools.items():
        model = (
            Path(pool.model).name if isinstance(pool, Detector) else topology.segmentation.features
        )
        try:
            if isinstance(pool, Detector) and pool.model == VERIFIER:
                verifier = Verifier(pool)
                traits = verifier.traits
                look_s[name] = sizing.time_look(
                    partial(verifier.judge, box=(14, 14, 40, 112)), traits
                )
            elif isinstance(pool, Detector):
                expert = load_expert(fetch(pool))
                traits, look_s[name] = expert.traits, sizing.time_look(expert.detect, expert.traits)
            else:
                segmenter = Segmenter(topology.segmentation)
                traits = segmenter.traits
                look_s[name] = sizing.time_look(segmenter.segment, traits)
        except PasserbyError as error:
            faults.append(f"{'detectors.' * isinstance(pool, Detector)}{name}: {error}")
            table.add_row(name, model, pool.when, Text("failed", "red"))
        else:
            table.add_row(name, model, pool.when, traits.provider, f"{look_s[name] * 1e3:.1f} ms")
    return table, look_s, faults


def _try_certificate(topology: Topology) -> list[str]:
    try:
        if topology.viewer.tls:
            topology.viewer.tls.context()
    except InputError as error:
        return [str(error)]
    return []


def _try_receivers(topology: Topology, timeout_s: float) -> tuple[Table, list[str]]:
    """Returns a table of the receivers, and what is wrong."""
    table, faults = _table("Receiver", "Address", "Result"), []
    failures = asyncio.run(probe_receivers(topology.notify, timeout_s))
    for number, (receiver, failure) in enumerate(zip(topology.notify, failures, strict=True)):
        if failure:
            faults.append(problem(number, receiver, failure))
        result = "logged in" if receiver.mqtt else "connected; its path and keys were not tried"
        cell = Text("failed", "red") if failure else Text(result, "green")
        table.add_row(f"notify[{number}]", receiver.label, cell)
    return table, faults


def _advice(working: list[tuple[_Stream, Findings]]) -> Iterator[Text]:
    """Yields each piece once, with all the cameras that it is for."""
    analysed = {stream.name: found for stream, found in working}
    cameras: dict[str, list[str]] = {}
    for stream, main in working:
        if stream.key != "source":
            continue
        live = address.kind(stream.source) in ("network", "webcam")
        pieces = list(advise(stream.camera, main, analysed[stream.name])) if live else []
        if stream.camera.hardware != "none":
            pieces.append(f"It is decoded as {analysed[stream.name].decoder}.")
        for piece in pieces:
            cameras.setdefault(piece, []).append(stream.name)
    for piece, names in cameras.items():
        yield Text.assemble((", ".join(names), "yellow"), ": ", piece)


def _estimate(
    topology: Topology, working: list[tuple[_Stream, Findings]], look_s: dict[str, float]
) -> str:
    decode_cores = {stream.name: found.decode_cores for stream, found in working}
    cores, here = sizing.cores_needed(topology, decode_cores, look_s), os.cpu_count() or 1
    whole = len(decode_cores) == len(topology.cameras) and len(look_s) == len(topology.pools)
    short = " Busy cameras will be analysed less often than `detect_fps`." * (cores.busy > here)
    return (
        f"{'The site' if whole else 'What works'} needs about {cores.quiet:.1f} cores when quiet, "
        f"and {cores.busy:.1f} with people in every view. This machine has {here}.{short}"
    )


def _save_snapshots(working: list[tuple[_Stream, Findings]], folder: Path) -> None:
    taken: set[str] = set()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for stream, found in working:
            stem = re.sub(r"[^\w-]+", "-", stream.label).strip("-")[:60] or "camera"
            while stem.lower() in taken:
                stem += "_"
            taken.add(stem.lower())
            jpeg = cv2.imencode(".jpg", found.picture.bgr())[1]
            (folder / f"{stem}.jpg").write_bytes(jpeg.tobytes())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Choose another folder.") from None


def _table(*headings: str) -> Table:
    table = Table(*headings, box=None, pad_edge=False)
    table.columns[0].overflow = "fold"
    return table


def _show(console: Console, table: Table) -> None:
    """A table that goes to a file or pipe keeps its rows whole."""
    wide = console if console.is_terminal else Console(width=300, markup=False, highlight=False)
    wide.print(table, end="")
    wide.print()
