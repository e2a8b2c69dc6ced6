"""Scaling and fair-share policies, as pure functions."""
