"""Passerby's CPU against a plain script and a loop that only decodes."""
