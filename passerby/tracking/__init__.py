"""Following each person over time in one camera."""
