"""The web server: the page, the live streams and the API."""
