"""Keeps each camera's track ids stored ahead of their use, so a crash gives none out twice."""

AHEAD = 1000


class TrackIds:
    def __init__(self, *, used: bool) -> None:
        self.highest: dict[str, int] = {}
        self._used = used
        self._stored: dict[str, int] = {}

    def note(self, camera: str, track: int) -> None:
        if self._used:
            self.highest[camera] = max(self.highest.get(camera, 0), track)

    def ahead(self) -> dict[str, int]:
        return {camera: track + AHEAD for camera, track in dict(self.highest).items()}

    def due(self) -> dict[str, int]:
        """Returns the ids that should be stored now, to stay ahead."""
        ahead = self.ahead().items()
        return {
            name: track for name, track in ahead if track - self._stored.get(name, 0) > AHEAD / 2
        }

    def stored(self, tracks: dict[str, int]) -> None:
        self._stored |= tracks
