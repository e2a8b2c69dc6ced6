"""Trains the models that ship with Passerby. Needs the `train` extra (PyTorch)."""
