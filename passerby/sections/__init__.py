"""The sections of topology.yaml."""
