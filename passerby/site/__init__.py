"""People across cameras, and the map."""
