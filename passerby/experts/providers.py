"""What each of ONNX Runtime's providers has to be told, to run a model well."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import onnxruntime
import platformdirs

from passerby.config.detectors import Pool
from passerby.errors import InputError

PROVIDERS = {
    "cpu": ("CPUExecutionProvider", "onnxruntime"),
    "cuda": ("CUDAExecutionProvider", "onnxruntime-gpu"),
    "tensorrt": ("TensorrtExecutionProvider", "onnxruntime-gpu"),
    "openvino": ("OpenVINOExecutionProvider", "onnxruntime-openvino"),
    "coreml": ("CoreMLExecutionProvider", "onnxruntime for macOS"),
}
"""ONNX Runtime's name for each provider, and the package that has it."""

Options = dict[str, str]


class ShapeRange(NamedTuple):
    """The shapes that a dynamic input will have. TensorRT builds one engine for all of them."""

    input: str
    least: tuple[int, ...]
    usual: tuple[int, ...]
    most: tuple[int, ...]


class Providers(NamedTuple):
    chain: list[tuple[str, Options]]
    """The provider, then those that take the operators which it lacks."""
    label: str
    """What the status calls it."""


def providers_for(pool: Pool, model: Path, shapes: ShapeRange | None) -> Providers:
    """Raises InputError if the pool's provider is not installed."""
    name, package = PROVIDERS[pool.provider]
    if name not in onnxruntime.get_available_providers():
        raise InputError(
            f"provider {pool.provider}: the installed ONNX Runtime does not have it. "
            f"Install {package} in its place, or set `provider: cpu`."
        )
    # Mosaics come in many sizes, and by default cuDNN would time every algorithm on each of them.
    cuda = PROVIDERS["cuda"][0], {"cudnn_conv_algo_search": "HEURISTIC"}
    cpu: tuple[str, Options] = PROVIDERS["cpu"][0], {}
    match pool.provider:
        case "cpu":
            return Providers([cpu], pool.provider)
        case "cuda":
            return Providers([cuda, cpu], pool.provider)
        case "tensorrt":
            return Providers([(name, _tensorrt(model, shapes)), cuda, cpu], pool.provider)
        case "openvino":
            options = _openvino(pool)
            return Providers([(name, options), cpu], f"openvino on {options['device_type']}")
        case "coreml":
            return Providers([(name, {}), cpu], pool.provider)


def _tensorrt(model: Path, shapes: ShapeRange | None) -> Options:
    options = {"trt_engine_cache_enable": "True", "trt_engine_cache_path": str(_engines(model))}
    if shapes:
        for end, shape in {"min": shapes.least, "opt": shapes.usual, "max": shapes.most}.items():
            options[f"trt_profile_{end}_shapes"] = f"{shapes.input}:{'x'.join(map(str, shape))}"
    return options


def _engines(model: Path) -> Path:
    """Returns the folder for a model's engines, which take minutes to build.

    ONNX Runtime does not notice when the weights change, so the folder goes by the file's content.
    """
    try:
        with model.open("rb") as file:
            name = (
                f"{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}-{onnxruntime.__version__}"
            )
        folder = platformdirs.user_cache_path("passerby") / "tensorrt" / name
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"provider tensorrt: {error.filename} cannot be used ({error.strerror}). "
            "Check its owner, or name another cache folder in XDG_CACHE_HOME."
        ) from error
    return folder


def _openvino(pool: Pool) -> Options:
    """Takes the first Intel GPU if there is one. Left to itself, OpenVINO takes the CPU."""
    devices = onnxruntime.capi._pybind_state.get_available_openvino_device_ids()
    return {
        "device_type": next((each for each in devices if each.startswith("GPU")), "CPU"),
        "num_of_threads": str(pool.threads),
        "disable_dynamic_shapes": "False",  # or it would compile for each size of mosaic
    }
