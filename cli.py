"""The `passerby` command. Each command imports its own code, so that `--help` is instant."""

import io
import math
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from passerby.errors import PasserbyError

app = typer.Typer(
    help="Find the people in many cameras at once.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
models_app = typer.Typer()
app.add_typer(models_app, name="models")


def _number(value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise typer.BadParameter("it must be a number.")
    return value


Sources = Annotated[
    list[str] | None,
    Argument(metavar="TOPOLOGY | SOURCE", help="By default, topology.yaml in this folder."),
]
Site = Annotated[
    str | None, Argument(metavar="[TOPOLOGY | NAME]", help="Needed if several are running.")
]
Address = Annotated[str | None, Option(help="An existing Ray cluster, or `auto`.")]
Rule = Literal["weighted", "average", "product", "minimum", "maximum", "median"]
Models = Annotated[
    list[str] | None,
    Option(
        "--model",
        metavar="NAME_OR_PATH",
        help="A name from `passerby models`, or a file. Repeatable.",
    ),
]


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"passerby {version('passerby')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None: ...


@app.command()
def run(
    sources: Sources = None,
    out: Annotated[Path | None, Option(help="Append records to this JSON Lines file.")] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="The viewer's port.")] = None,
    duration: Annotated[
        float | None,
        Option(min=0.1, callback=_number, metavar="SECONDS", help="Stop after this long."),
    ] = None,
    address: Address = None,
    detach: Annotated[bool, Option("--detach", help="Go on in the background.")] = False,
) -> None:
    """Watch cameras live, with the viewer. Files play at their own pace."""
    from actors import launcher
    from passerby.commands.run import run

    run(
        launcher,
        sources or (),
        out=out,
        port=port,
        duration_s=duration,
        address=address,
        detach=detach,
    )


@app.command()
def status(
    site: Site = None,
    address: Address = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how a running site's cameras, pools and nodes are doing."""
    from actors import launcher
    from passerby.commands.status import status

    status(launcher, site, address=address, as_json=as_json)


@app.command()
def stop(site: Site = None, address: Address = None) -> None:
    """End a running site."""
    from actors import launcher
    from passerby.commands.stop import stop

    stop(launcher, site, address=address)


@app.command(context_settings={"ignore_unknown_options": True})
def node(options: Annotated[list[str], Argument(metavar="RAY_START_OPTION...")]) -> None:
    """Start a cluster's machine.

    Give --head for the head, or --address HEAD:6379 for a worker.
    """
    from actors import launcher
    from passerby.commands.node import node

    node(launcher, options)


@app.command()
def detect(
    sources: Annotated[
        list[str], Argument(metavar="TOPOLOGY | VIDEO", help="Files, or folders of images.")
    ],
    out: Annotated[Path, Option(help="Where the records go.")],
    min_score: Annotated[
        float | None, Option(min=0, max=1, callback=_number, help="Filters the output only.")
    ] = None,
    detect_fps: Annotated[
        float | None, Option(min=0.001, max=240, callback=_number, help="Frames analysed a second.")
    ] = None,
    model: Models = None,
    replicas: Annotated[int | None, Option(min=1, max=64, help="For each detector.")] = None,
    format: Annotated[
        Literal["jsonl", "mot"], Option(help="MOT defaults to every frame and a low score floor.")
    ] = "jsonl",
    annotate: Annotated[Path | None, Option(metavar="OUT.mp4", help="Also draw the boxes.")] = None,
) -> None:
    """Find the people in recorded video.

    It runs as fast as possible, and gives the same result each time.
    """
    from actors import launcher
    from passerby.commands.detect import detect

    detect(
        launcher,
        sources,
        out,
        min_score=min_score,
        detect_fps=detect_fps,
        models=model or (),
        replicas=replicas,
        format=format,
        annotate=annotate,
    )


@app.command()
def check(
    sources: Sources = None,
    snapshots: Annotated[Path | None, Option(help="Save a picture of each camera here.")] = None,
    timeout: Annotated[
        float, Option(min=1, callback=_number, metavar="SECONDS", help="For each source.")
    ] = 15,
) -> None:
    """Try a topology's sources, models and receivers.

    Also estimates the cores that the site needs.
    """
    from passerby.config.loading import topology_for

    topology = topology_for(sources or ())
    from passerby.commands.check import check

    check(topology, snapshots=snapshots, timeout_s=timeout)


@app.command()
def init(path: Annotated[Path, Argument(help="A file or folder.")] = Path("topology.yaml")) -> None:
    """Write a topology.yaml that runs as it is."""
    from passerby.commands.init import init

    init(path)


@app.command()
def events(
    topology: Annotated[Path | None, Argument(help="A topology, or a data folder.")] = None,
    camera: Annotated[list[str] | None, Option(help="Repeatable.")] = None,
    zone: Annotated[str | None, Option(help="A zone or line.")] = None,
    kind: Annotated[list[str] | None, Option(help="visit, dwell, crossing or camera.")] = None,
    since: Annotated[str | None, Option(help="A date, a time, or an age such as 7d.")] = None,
    until: Annotated[str | None, Option(help="As --since.")] = None,
    starred: Annotated[bool, Option("--starred", help="Only starred events.")] = False,
    limit: Annotated[int | None, Option(min=1, help="Only the newest so many.")] = None,
    format: Annotated[Literal["table", "jsonl", "csv"], Option()] = "table",
) -> None:
    """List stored events, whether or not the site is running."""
    from passerby.commands.events import events

    events(
        topology,
        cameras=camera or (),
        zone=zone,
        kinds=kind or (),
        since=since,
        until=until,
        starred=starred,
        limit=limit,
        format=format,
    )


@app.command()
def fuse(
    files: Annotated[list[Path], Argument(help="One MOTChallenge file for each detector.")],
    out: Annotated[Path, Option(help="The fused MOTChallenge file.")],
    rule: Annotated[Rule, Option()] = "weighted",
    min_matches: Annotated[int, Option(help="How many detectors must agree.")] = 1,
    calibrate: Annotated[bool, Option(help="Turn scores on another scale into chances.")] = True,
    ranks: Annotated[bool, Option("--ranks", help="Replace every score by its rank.")] = False,
    calibration: Annotated[Path | None, Option(help="A file from `passerby calibrate`.")] = None,
) -> None:
    """Fuse several detectors' results for one video."""
    from passerby.commands.fuse import fuse

    fuse(
        files,
        out,
        rule=rule,
        min_matches=min_matches,
        calibrate=calibrate,
        calibration=calibration,
        ranks=ranks,
    )


@app.command()
def evaluate(
    found: Annotated[list[Path], Argument(help="Records, or MOTChallenge detections.")],
    truth: Annotated[Path, Option(help="MOTChallenge ground truth.")],
    camera: Annotated[str | None, Option(help="Whose records, if there are several.")] = None,
    min_score: Annotated[
        float, Option(callback=_number, help="Also give F1 at this threshold.")
    ] = 0.5,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each.")] = False,
    plot: Annotated[Path | None, Option(help="Draw the precision-recall curves here.")] = None,
) -> None:
    """Score detections against ground truth: AUC-PR, AP50 and F1."""
    from passerby.commands.evaluate import evaluate

    evaluate(found, truth, camera=camera, min_score=min_score, as_json=as_json, plot=plot)


@app.command()
def calibrate(
    inputs: Annotated[list[str], Argument(help="Videos, or MOTChallenge detections.")],
    out: Annotated[Path, Option(help="The calibration file.")],
    truth: Annotated[list[Path] | None, Option(help="Ground truth, for each video.")] = None,
    model: Models = None,
    frames: Annotated[int, Option(min=1, help="How many of each video to use.")] = 100,
    masks: Annotated[bool, Option("--masks", help="Fit `silhouette` to masks of people.")] = False,
) -> None:
    """Learn experts' calibrations and weights.

    Weights need ground truth.
    """
    from passerby.commands.calibrate import calibrate

    calibrate(inputs, out, truth=truth or (), models=model or (), frames=frames, masks=masks)


@models_app.callback(invoke_without_command=True)
def _models(context: typer.Context) -> None:
    """List, download and remove models."""
    if context.invoked_subcommand is None:
        list_models()


@models_app.command("list")
def list_models() -> None:
    """Show the catalogue, and what is downloaded."""
    from passerby.commands.models import list_models

    list_models()


@models_app.command()
def download(names: list[str]) -> None:
    """Download catalogue models or Hugging Face repositories."""
    from passerby.commands.models import download_models

    download_models(names)


@models_app.command()
def remove(names: list[str]) -> None:
    """Delete downloaded models."""
    from passerby.commands.models import remove_models

    remove_models(names)


def _hide_addresses() -> None:
    """A source may hold a password. Others can read a process's title, and Ray logs it."""
    if any("://" in argument for argument in sys.argv):
        from passerby.config.address import shown

        os.environ["SPT_NOENV"] = "1"  # or the title would overwrite /proc/PID/environ
        from setproctitle import setproctitle

        setproctitle(" ".join(["passerby", *(shown(each.strip()) for each in sys.argv[1:])]))
        del os.environ["SPT_NOENV"]


def main() -> None:
    _hide_addresses()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for a locale that lacks a sign or a letter
    try:
        app()
    except PasserbyError as error:
        print(error, file=sys.stderr)
        sys.exit(error.status)


if __name__ == "__main__":
    main()
