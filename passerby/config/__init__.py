"""The topology: its schema, and how its file is loaded and edited. It imports no stage."""
