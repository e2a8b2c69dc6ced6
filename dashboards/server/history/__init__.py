"""The HTTP paths for stored events, and for each camera's switches and places."""
