"""An expert made of someone else's ONNX export: YOLOX, the YOLO line, or the DETR line."""

import ast
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import onnx
from pydantic import Field

from passerby.config.catalogue import settings_folder
from passerby.config.detectors import Pool
from passerby.detections import Detections, Image, areas, clip
from passerby.errors import InputError
from passerby.experts import trial
from passerby.experts.batching import BatchOptions, in_batches
from passerby.experts.families import Family, Pixels, recognise
from passerby.experts.runtime import OnnxSession, Tensor, pad, pad_to_multiple
from passerby.messages.traits import GREY, Traits

PERSON_PX = {"yolox": 64, "detr": 160}
OTHER_PERSON_PX = 80
USUAL_SIDE_PX = 640
MAX_IOU = 0.5
DETR_CONTEXT_PX = 384
"""DETR was trained on large pictures and loses accuracy on small ones, so those are padded."""
PERSON_NAMES = ("person", "pedestrian", "people", "human")
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)
TYPES = {"tensor(float16)": np.float16, "tensor(int64)": np.int64, "tensor(int32)": np.int32}

Side = Annotated[int, Field(ge=32, le=4096)]


class OnnxOptions(BatchOptions):
    person_class: int | None = Field(None, ge=0)
    """The index of the person class, where the model does not name its classes."""
    size: tuple[Side, Side] | None = None
    """A width and height to pad every picture to, for a dynamic model that needs one size."""
    pixels: Pixels | None = None
    """What the model takes, where that is not what its family takes."""
    file: str | None = None
    """Which ONNX file of a folder or repository to use."""
    trial: bool = True
    """Refuse the model if it finds nobody in ordinary photographs of people."""


def _settings(model: Path, name: str) -> dict[str, Any]:
    folder = settings_folder(model)
    try:
        return dict(json.loads((folder / name).read_text("utf-8-sig")))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{folder / name}: not a JSON object ({error}). Fix or remove it."
        ) from error


def _with_free_size(path: Path) -> bytes:
    """Returns the model with its height and width made symbolic."""
    model = onnx.load(path)
    del model.graph.value_info[:]
    for axis, name in ((2, "height"), (3, "width")):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return bytes(model.SerializeToString())


def _blanks(count: int, size: tuple[int, int]) -> Image:
    return np.full((count, size[1], size[0], 3), GREY, np.uint8)


class OnnxDetector:
    def __init__(self, path: Path, pool: Pool, options: OnnxOptions) -> None:
        self._session = OnnxSession(path, pool)
        self._input, fixed = self._picture_input()
        self._size = fixed or options.size
        self._pixels: Pixels = "rgb"
        self._batch = 1
        families = self._recognise(self._size or (USUAL_SIDE_PX, USUAL_SIDE_PX))
        self.family = families[0]
        self._person = self._person_class(options.person_class)
        # The first two pick a fixed number of cells, and RT-DETR's anchors are made for one size.
        if self.family.name in ("rt-detr", "yolov10") or pool.provider == "tensorrt":
            self._size = self._size or (USUAL_SIDE_PX, USUAL_SIDE_PX)
        self._choose(families, options.pixels or self._stated_pixels())
        if options.trial:
            self._require_a_person()
        # TensorRT and Core ML compile a model again for each size, so they keep the fixed one.
        if self.family.name == "yolox" and fixed and pool.provider not in ("tensorrt", "coreml"):
            self._free_size(pool, fixed)
        self._batch = self._usable_batch(options, pool.provider)
        self.traits = Traits(
            person_px=PERSON_PX.get(self.family.name, OTHER_PERSON_PX),
            size_px=self._size,
            provider=self._session.provider,
        )

    def detect(self, image: Image) -> Detections:
        return self.detect_all([image])[0]

    def detect_all(self, images: Sequence[Image]) -> list[Detections]:
        fitted = [self._fit(image) for image in images]
        candidates = in_batches([shown for shown, _ in fitted], self._batch, self._candidates)
        people = []
        for image, (_, scale), found in zip(images, fitted, candidates, strict=True):
            height, width = image.shape[:2]
            inside = Detections.of(clip(found.boxes / scale, width, height), found.scores)
            people.append(inside[areas(inside.boxes) > 0].suppress(MAX_IOU))
        return people

    def _candidates(self, stack: Image) -> list[Detections]:
        count, height, width = stack.shape[:3]
        outputs = self._run(stack)
        answers = ([outputs[name][n : n + 1] for name in self.family.outputs] for n in range(count))
        return [self.family.decode(answer, (width, height), self._person) for answer in answers]

    def _fit(self, image: Image) -> tuple[Image, float]:
        """Pads a picture, and shrinks it only if it must: crops come at the scale that suits."""
        height, width = image.shape[:2]
        if self._size is None:
            if self.family.name == "detr":
                image = pad(image, max(width, DETR_CONTEXT_PX), max(height, DETR_CONTEXT_PX))
            return pad_to_multiple(image, self.family.side_step_px), 1.0
        scale = min(1.0, self._size[0] / width, self._size[1] / height)
        if scale < 1:
            smaller = (max(1, round(width * scale)), max(1, round(height * scale)))
            image = cv2.resize(image, smaller, interpolation=cv2.INTER_AREA)
        return pad(image, *self._size), scale

    def _run(self, stack: Image) -> dict[str, Tensor]:
        count, height, width = stack.shape[:3]
        planes = stack.transpose(0, 3, 1, 2)
        picture: Tensor = np.ascontiguousarray(
            planes if self._pixels == "bgr" else planes[:, ::-1], np.float32
        )
        if self._pixels != "bgr":
            picture /= 255
        if self._pixels == "imagenet":
            picture -= IMAGENET_MEAN
            picture /= IMAGENET_DEVIATION
        feeds: dict[str, Tensor] = {self._input: picture}
        if mask := self._session.inputs.get("pixel_mask"):
            sides = zip(mask.shape, (count, height, width), strict=True)
            feeds["pixel_mask"] = np.ones([d if isinstance(d, int) else ours for d, ours in sides])
        if "orig_target_sizes" in self._session.inputs:
            feeds["orig_target_sizes"] = np.array([[width, height]] * count)
        for name, value in feeds.items():
            kind = TYPES.get(self._session.inputs[name].type, np.float32)
            feeds[name] = value.astype(kind, copy=False)
        return dict(zip(self._session.outputs, self._session.run(feeds), strict=True))

    def _refuse(self, cause: str) -> InputError:
        return InputError(
            f"{self._session.path}: {cause}. Passerby reads exports of YOLOX, YOLOv5, v6, v8, "
            "v10, v11, DETR, RT-DETR and D-FINE; wrap any other model in a class (docs/models.md)."
        )

    def _picture_input(self) -> tuple[str, tuple[int, int] | None]:
        """Returns the input that takes the picture, and its width and height if they are fixed."""
        for name, declared in self._session.inputs.items():
            if len(declared.shape) == 4:
                batch, channels, height, width = (
                    side if isinstance(side, int) and side > 0 else None for side in declared.shape
                )
                if batch not in (1, None):
                    raise self._refuse(f"it takes batches of {batch}; export it with a batch of 1")
                if channels in (3, None):
                    return name, (width, height) if width and height else None
        raise self._refuse("no input takes a picture as batch × 3 × height × width")

    def _recognise(self, size: tuple[int, int]) -> list[Family]:
        try:
            outputs = self._run(_blanks(1, size))
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise self._refuse(
                f"it fails on a {size[0]}×{size[1]} picture ({error}); "
                "if it needs another size, set `options: {size: [WIDTH, HEIGHT]}`"
            ) from error
        families = recognise(outputs, size)
        if not families:
            shapes = ", ".join(f"{name} {list(each.shape)}" for name, each in outputs.items())
            raise self._refuse(f"its outputs ({shapes}) are not those of a known detector")
        return families

    def _choose(self, families: list[Family], pixels: Pixels | None) -> None:
        """Of families that answer a blank picture alike, takes the one that finds people best."""

        def adopt(family: Family) -> None:
            self.family, self._pixels = family, pixels or family.pixels

        def merit(family: Family) -> float:
            adopt(family)
            return trial.merit(self.detect)

        families = [family for family in families if family.pixels == pixels] or families
        adopt(max(families, key=merit) if len(families) > 1 else families[0])

    def _require_a_person(self) -> None:
        if not trial.finds_somebody(self.detect):
            raise InputError(
                f"{self._session.path}: it finds nobody in photographs of people, when read as "
                f"{self.family.name} with {self._pixels} pixels and class {self._person}. "
                "Correct that with `options: {pixels: …, person_class: …}`, or wrap it in a class "
                "(docs/models.md). If it is for thermal or overhead views, set "
                "`options: {trial: false}`."
            )

    def _free_size(self, pool: Pool, fixed: tuple[int, int]) -> None:
        """YOLOX is exported at one size, but most exports work at any once they are allowed to."""
        original, step = self._session, self.family.side_step_px
        try:
            self._session = OnnxSession(original.path, pool, _with_free_size(original.path))
            freed = self.family in self._recognise((fixed[0] + step, step))
        except InputError:
            freed = False
        if freed:
            self._size = None
        else:
            self._session = original

    def _usable_batch(self, options: OnnxOptions, provider: str) -> int:
        batch = options.batch_on(provider)
        if batch == 1 or self._answers_two():
            return batch
        if options.batch:
            raise InputError(
                f"{self._session.path}: it takes one picture at a time. "
                "Export it with a dynamic batch, or remove `options.batch`."
            )
        return 1

    def _answers_two(self) -> bool:
        """Returns whether it answers two pictures at once. Its declared shape may promise more."""
        try:
            outputs = self._run(_blanks(2, self._size or (USUAL_SIDE_PX, USUAL_SIDE_PX)))
        except Exception:  # ONNX Runtime's errors share no base class
            return False
        return all(len(outputs[name]) == 2 for name in self.family.outputs)

    def _stated_pixels(self) -> Pixels | None:
        if self._input != "pixel_values":
            return None
        normalise = _settings(self._session.path, "preprocessor_config.json").get("do_normalize")
        return None if normalise is None else "imagenet" if normalise else "rgb"

    def _class_names(self) -> dict[Any, Any]:
        if self._input == "pixel_values":
            return dict(_settings(self._session.path, "config.json").get("id2label", {}))
        try:  # Ultralytics writes a Python literal
            names = ast.literal_eval(self._session.metadata.get("names", "{}"))
            return dict(enumerate(names) if isinstance(names, list) else names)
        except (ValueError, SyntaxError, TypeError):
            return {}

    def _person_class(self, chosen: int | None) -> int:
        path, classes = self._session.path, self.family.classes
        if chosen is None and (names := self._class_names()):
            people = [int(i) for i, name in names.items() if str(name).lower() in PERSON_NAMES]
            if not people:
                raise InputError(
                    f"{path}: none of its classes is called person. If one of them is people, "
                    "give its index as `options: {person_class: N}`."
                )
            chosen = people[0]
        if chosen is None:
            chosen = 1 if classes == 91 else 0  # COCO's original numbering starts at 1
        if classes is not None and chosen >= classes:
            raise InputError(f"{path}: it has no class {chosen}. Choose from 0 to {classes - 1}.")
        return chosen
