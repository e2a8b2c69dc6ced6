"""Choosing where to look: background model, personness, crops and mosaics."""
