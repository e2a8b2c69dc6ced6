"""Draws the simulated site."""
