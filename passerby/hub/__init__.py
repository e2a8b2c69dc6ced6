"""What the hub actor does with the cameras' reports. It does not import Ray."""
