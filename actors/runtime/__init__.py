"""Starts Ray, spawns actors and calls them."""
