"""Trains the models that ship with Passerby. Needs the `train` extra (PyTorch)."""

import passerby  # noqa: F401  (turns off ONNX Runtime's telemetry before it is imported)
