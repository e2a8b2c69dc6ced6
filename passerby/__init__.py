"""Find the people in many fixed cameras at once. docs/python.md describes these names.

Each is imported when it is first used: every actor imports this package, and needs little of it.
"""

import os
from importlib import import_module
from typing import Any

# ONNX Runtime reports to Microsoft unless this is set before it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_MODULES = {
    "attention.foreground": ("Foreground",),
    "attention.personness": ("Personness",),
    "detections": ("Detections",),
    "errors": ("InputError", "PasserbyError"),
    "evaluation.accuracy": ("Accuracy", "evaluate"),
    "evaluation.files": ("evaluate_file",),
    "evaluation.learning": ("Lesson",),
    "evaluation.mot": ("read_mot", "write_mot"),
    "evaluation.plots": ("plot_curves",),
    "storage.filters": ("Filter",),
    "storage.queries": ("EventLog",),
    "experts.expert": ("Expert",),
    "messages.traits": ("Calibration", "Traits"),
    "experts.loading": ("load_expert",),
    "experts.silhouette": ("Silhouette",),
    "experts.silhouette_fitting": ("fit_silhouettes",),
    "fusion.fuse": ("fuse",),
    "fusion.mhsc": ("Groups", "group", "matches"),
    "fusion.rules": ("combine",),
    "fusion.box_table": ("BoxTable",),
    "pipeline.in_process": ("analyse", "find_people"),
    "messages.records": ("Person", "Record"),
    "config.cameras": ("Camera",),
    "config.detectors": ("Detector", "Segmentation"),
    "segmentation.confidence": ("post_process", "segmentation_confidence"),
    "segmentation.segmenter": ("Segmenter",),
    "config.topology": ("Topology",),
    "config.loading": ("load_topology",),
    "video.frames": ("Frame",),
    "video.picture": ("StillPicture",),
    "video.recording": ("Recording",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'passerby' has no attribute {name!r}")
    return getattr(import_module(f"passerby.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
