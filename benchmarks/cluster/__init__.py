"""Benchmarks of whole sites, on one machine and on several."""
