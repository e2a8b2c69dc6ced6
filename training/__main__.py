"""`python -m training STILLS`: trains, exports and calibrates the built-in nets."""

import tempfile
from pathlib import Path
from typing import Annotated

import cv2
import torch
import typer

from passerby.experts.expert import Expert
from passerby.experts.loading import load_expert
from passerby.experts.shipped import WEIGHTS
from passerby.experts.store import fetch, model_file
from passerby.sections.detectors import Detector
from training.calibrate import calibrate
from training.distil import Distiller
from training.export import export
from training.fit import fit
from training.mosaics import Mosaics
from training.net import PersonNet
from training.stills import read_stills
from training.teachers import ask_teachers, correct_labels


def train(
    stills: Annotated[Path, typer.Argument(exists=True, help="A folder with labels.jsonl.")],
    minutes: Annotated[float, typer.Option(min=0, help="0 exports the checkpoint in --work.")] = 74,
    yolox: Annotated[Path | None, typer.Option(help="yolox_nano.onnx, to save a download.")] = None,
    out: Annotated[Path, typer.Option(help="Where the nets and calibration go.")] = WEIGHTS,
    work: Annotated[
        Path | None, typer.Option(help="Keeps the checkpoint and teachers' boxes.")
    ] = None,
    threads: int = 1,
    seed: int = 0,
) -> None:
    """Trains, exports and calibrates the built-in nets. Downloads the backbone and the teachers."""
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    cv2.setNumThreads(0)
    work = work or Path(tempfile.mkdtemp(prefix="passerby-training-"))
    work.mkdir(parents=True, exist_ok=True)

    def expert(model: str, path: Path | None = None) -> Expert:
        return load_expert(fetch(Detector(model=model, path=path, threads=threads)))

    teachers = {"yolox": expert("yolox-nano", yolox), "detr": expert("detr-resnet-50")}
    photographs = read_stills(stills, held_out=False)
    edits = correct_labels(
        photographs, ask_teachers(photographs, teachers, work / "teachers.jsonl")
    )
    print(f"{len(photographs)} photographs; labels corrected: {dict(edits)}")

    mosaics, net, checkpoint = Mosaics(photographs, seed), PersonNet(), work / "net.pt"
    if minutes:
        distiller = Distiller(model_file(Detector(model="yolox-nano", path=yolox)))
        fit(net, mosaics, distiller, minutes, checkpoint)
    net.load_state_dict(torch.load(checkpoint))
    export(net, mosaics, out)

    experts = {
        "builtin": expert("builtin", out / "detector-int8.onnx"),
        "parts": expert("parts", out / "parts-int8.onnx"),
        "hog": expert("hog"),
        "yolox-nano": teachers["yolox"],
        "detr-resnet-50": teachers["detr"],
    }
    held_out = read_stills(stills, held_out=True)
    for name, auc in calibrate(experts, held_out, out / "calibration.json").items():
        print(
            f"{name}: AUC-PR {auc:.3f} on the upright people of {len(held_out)} other photographs"
        )


if __name__ == "__main__":
    typer.run(train)
