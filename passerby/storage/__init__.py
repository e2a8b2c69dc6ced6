"""The SQLite store and its files: writing, reading and retention."""
