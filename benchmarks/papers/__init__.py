"""Reproduces the three papers' experiments."""
