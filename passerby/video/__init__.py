"""Sources, their timeline and packets, and the simulated site."""
