"""`python -m training STILLS`: trains, exports and calibrates the built-in nets."""

import tempfile
from pathlib import Path
from typing import Annotated

import cv2
import torch
import typer

from passerby.config.detectors import Detector
from passerby.experts.expert import Expert
from passerby.experts.loading import load_expert
from passerby.experts.shipped import WEIGHTS
from passerby.experts.store import fetch, model_file
from training.calibrate import calibrate
from training.distil import Distiller
from training.export import export
from training.fit import fit
from training.losses import collate
from training.mosaics import Mosaics
from training.net import PersonNet
from training.resume import resume
from training.stills import read_stills
from training.teachers import ask_teacher, correct_labels

LEARNING_RATE = 2e-3


def train(
    stills: Annotated[Path, typer.Argument(exists=True, help="A folder with labels.jsonl.")],
    minutes: Annotated[float, typer.Option(min=0, help="0 exports the checkpoint in --work.")] = 75,
    start: Annotated[
        Path | None, typer.Option(help="A folder of exported nets to go on from.")
    ] = None,
    yolox: Annotated[Path | None, typer.Option(help="yolox_nano.onnx, to save a download.")] = None,
    out: Annotated[Path, typer.Option(help="Where the nets and calibration go.")] = WEIGHTS,
    work: Annotated[
        Path | None, typer.Option(help="Keeps the checkpoint and teacher's boxes.")
    ] = None,
    threads: int = 1,
    seed: int = 0,
) -> None:
    """Trains, exports and calibrates the built-in nets. Downloads the backbone, YOLOX and DETR."""
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    cv2.setNumThreads(0)
    work = work or Path(tempfile.mkdtemp(prefix="passerby-training-"))
    work.mkdir(parents=True, exist_ok=True)

    def expert(model: str, path: Path | None = None) -> Expert:
        return load_expert(fetch(Detector(model=model, path=path, threads=threads)))

    teacher, photographs = expert("yolox-nano", yolox), read_stills(stills, held_out=False)
    edits = correct_labels(photographs, ask_teacher(photographs, teacher, work / "teacher.json"))
    print(f"{len(photographs)} photographs; labels corrected: {dict(edits)}")

    mosaics, net, checkpoint = Mosaics(photographs, seed), PersonNet(), work / "net.pt"
    if minutes:
        distiller = Distiller(model_file(Detector(model="yolox-nano", path=yolox)))
        if start:
            resume(net, start, collate([mosaics.draw()[0] for _ in range(48)]).pictures)
        fit(net, mosaics, distiller, minutes, LEARNING_RATE / (2 if start else 1), checkpoint)
    net.load_state_dict(torch.load(checkpoint))
    export(net, mosaics, out)

    experts = {
        "builtin": expert("builtin", out / "detector-int8.onnx"),
        "parts": expert("parts", out / "parts-int8.onnx"),
        "hog": expert("hog"),
        "yolox-nano": teacher,
        "detr-resnet-50": expert("detr-resnet-50"),
    }
    held_out = read_stills(stills, held_out=True)
    for name, auc in calibrate(experts, held_out, out / "calibration.json").items():
        print(
            f"{name}: AUC-PR {auc:.3f} on the upright people of {len(held_out)} other photographs"
        )


if __name__ == "__main__":
    typer.run(train)
