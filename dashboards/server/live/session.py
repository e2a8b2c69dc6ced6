"""One open page: the cameras that it wishes to see, and the link that carries them."""

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, Protocol

from pydantic import BaseModel

from dashboards.server.live.broadcast import Broadcasts, Lines
from dashboards.server.live.overlay import stamps_line
from dashboards.server.live.playout import Playout
from dashboards.server.live.schedule import Cue
from dashboards.server.tokens import Rights

MAX_MESSAGE_BYTES = 60_000
"""Every browser's data channel takes this much."""


class Wish(BaseModel):
    stream: Literal["main", "sub"] = "sub"
    layers: bool = False


class Link(Protocol):
    def send(self, text: str) -> bool:
        """Queues lines for the page without waiting; False if there was no room."""
        ...


class Session:
    def __init__(self, rights: Rights, cameras: Sequence[str], broadcasts: Broadcasts) -> None:
        self.id = secrets.token_urlsafe(16)
        self.rights = rights
        self.playouts = {camera: Playout() for camera in cameras}
        self.link: Link | None = None
        self.ended = asyncio.Event()
        self.dropped = 0
        """Messages that the link had no room for."""
        self._broadcasts = broadcasts
        self._tiles: dict[str, _Tile] = {}

    def wish(self, wishes: Mapping[str, Wish]) -> None:
        """Replaces what is played. Before there is a link, this only gets the cameras going."""
        for camera, playout in self.playouts.items():
            wish, tile = wishes.get(camera), self._tiles.get(camera)
            if tile and wish and tile.wish.stream == wish.stream:
                tile.wish = wish
                continue
            if tile:
                self._tiles.pop(camera).leave()
                playout.clear()
            if wish:
                self._tiles[camera] = _Tile(self, camera, wish, self._broadcasts)
        self._broadcasts.announce()

    def connect(self, link: Link) -> None:
        wishes = {camera: tile.wish for camera, tile in self._tiles.items()}
        self.wish({})
        self.link = link
        if not self.ended.is_set():
            self.wish(wishes)

    def send(self, lines: Sequence[str]) -> None:
        if self.link:
            self.dropped += sum(not self.link.send(text) for text in _bundle(lines))

    def end(self) -> None:
        self.wish({})
        self.ended.set()


class _Tile:
    """A session's subscription to one camera."""

    def __init__(self, session: Session, camera: str, wish: Wish, broadcasts: Broadcasts) -> None:
        self.wish = wish
        self._session = session
        self._camera = camera
        self.leave: Callable[[], None] = broadcasts.subscribe(camera, wish.stream, self)

    @property
    def layers(self) -> bool:
        return self.wish.layers

    def play(self, cues: Sequence[Cue], afresh: bool) -> None:
        if not self._session.link:
            return
        playout = self._session.playouts[self._camera]
        if afresh:
            playout.clear()
        if frames := playout.add(cues, now_s := time.monotonic()):
            self._session.send([stamps_line(self._camera, frames, now_s)])

    def annotate(self, lines: Lines) -> None:
        if self._session.link:
            self._session.send(lines(self.layers))


def _bundle(lines: Sequence[str]) -> list[str]:
    """Packs the lines into as few messages as can be, since each costs more than its bytes."""
    bundles: list[str] = []
    for line in lines:
        if bundles and len(bundles[-1]) + len(line) < MAX_MESSAGE_BYTES:
            bundles[-1] += "\n" + line
        else:
            bundles.append(line)
    return bundles
