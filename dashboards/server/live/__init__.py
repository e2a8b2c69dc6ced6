"""Live video and its overlay, from the cameras' packets to a page."""
