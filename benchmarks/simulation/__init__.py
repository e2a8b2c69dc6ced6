"""A site of any size in simulated time, run by the real scheduling policies."""
