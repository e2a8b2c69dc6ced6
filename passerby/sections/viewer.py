"""The `viewer` section."""

from pydantic import Field

from passerby.sections.section import Section


class Viewer(Section):
    host: str = "127.0.0.1"
    """The address to listen on; 0.0.0.0 opens the page to the network."""
    port: int = Field(8080, ge=0, le=65535)
    """0 takes any free port."""
