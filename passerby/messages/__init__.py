"""Every type that crosses from one process to another."""
