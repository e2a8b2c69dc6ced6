"""`passerby detect`: recorded video through the actors, as fast as it will go."""

import secrets
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from rich import progress as bars
from rich.console import Console

from passerby.commands.detecting import MOT_MIN_SCORE, expected_frames, summary, with_options
from passerby.commands.identifying import identify
from passerby.commands.launcher import Launcher
from passerby.commands.preparing import writable
from passerby.config.loading import topology_for, topology_path
from passerby.errors import InputError
from passerby.experts.store import with_model_files
from passerby.logs import configure_logs
from passerby.messages.mode import REPLAY
from passerby.messages.plan import Output, Plan
from passerby.scratch import scratch_folder


def detect(
    launcher: Launcher,
    arguments: Sequence[str],
    out: Path,
    *,
    min_score: float | None = None,
    detect_fps: float | None = None,
    models: Sequence[str] = (),
    replicas: int | None = None,
    format: Literal["jsonl", "mot"] = "jsonl",
    annotate: Path | None = None,
) -> None:
    started_s, console = time.monotonic(), Console(stderr=True, highlight=False, soft_wrap=True)
    topology, path = topology_for(arguments), topology_path(arguments)
    if len(topology.cameras) > 1 and (format == "mot" or annotate):
        option = "--annotate" if annotate else "--format mot"
        raise InputError(f"{option} takes one video, not {len(topology.cameras)}. Run it for each.")
    if format == "mot":
        min_score = MOT_MIN_SCORE if min_score is None else min_score
    topology = with_options(topology, detect_fps, models, replicas, every_frame=format == "mot")
    total = expected_frames(topology)
    topology = with_model_files(topology)
    out = writable(out, "--out", topology, path)
    annotate = annotate and writable(annotate, "--annotate", topology, path)
    if annotate == out:
        raise InputError("--annotate and --out name the same file. Give each its own.")
    configure_logs()
    with scratch_folder() as scratch:
        # The summary and the drawing need tracks and cameras, whatever the format of --out.
        shown = Output(scratch / "records.jsonl", "jsonl", None if format == "mot" else min_score)
        wanted, spool = Output(out, format, min_score), Output(scratch / "packed", "packed", 0)
        first: tuple[Output, ...] = wanted, shown
        last: tuple[Output, ...] = ()
        if topology.reidentify and format == "jsonl":
            # A file also gets each record as it comes. What a pipe has had cannot be corrected.
            early = (wanted,) if out.is_file() or not out.exists() else ()
            first, last = (*early, spool), first
        warnings = _replay(launcher, Plan(topology, first, REPLAY), total, console)
        if last:
            identify(topology, spool.path, last)
        if annotate:
            from passerby.commands.annotating import annotate_video

            annotate_video(next(iter(topology.cameras.values())), shown.path, annotate)
        for warning in warnings:
            console.print(warning, style="yellow", markup=False)
        console.print(summary(shown.path, time.monotonic() - started_s, out))


def _replay(launcher: Launcher, plan: Plan, total: int | None, console: Console) -> tuple[str, ...]:
    columns = (*bars.Progress.get_default_columns(), bars.MofNCompleteColumn())
    bar = bars.Progress(
        *columns,
        console=console,
        transient=True,
        auto_refresh=False,
        disable=not console.is_terminal,
    )
    with bar:
        task = bar.add_task("Starting", total=total)
        bar.refresh()
        with launcher.running(plan, f"passerby/detect/{secrets.token_hex(4)}") as site:
            while progress := site.progress(0.5):
                if progress.failure:
                    raise progress.failure
                if progress.finished:
                    return progress.warnings
                stage = "Detecting" if progress.ready else "Starting"
                bar.update(task, completed=progress.records, description=stage, refresh=True)
    return ()
