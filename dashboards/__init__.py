"""The viewer's server and page."""
