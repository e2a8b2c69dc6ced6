"""The rules that make visits, dwells, crossings and camera faults."""
