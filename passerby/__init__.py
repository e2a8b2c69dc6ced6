"""Find the people in many fixed cameras at once."""
