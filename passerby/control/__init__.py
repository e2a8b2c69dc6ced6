"""Decides what should run where. It does not import Ray."""
