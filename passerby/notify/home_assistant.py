"""Follows whether Home Assistant is listening, since a broker keeps nothing for it while not."""

from collections import deque

from passerby.storage.queries import Stored

MAX_UNCONFIRMED = 1000
"""Events kept for repeating. The broker has taken any older ones, so they count as delivered."""


class HomeAssistant:
    """Its state as one connection to the broker has heard it.

    It says `online` and `offline` once each, and does not retain them. So a new connection cannot
    know its state, and the backlog that is published then may come before it has subscribed.
    """

    def __init__(self) -> None:
        self._online: bool | None = None
        self._unconfirmed: deque[Stored] = deque(maxlen=MAX_UNCONFIRMED)

    @property
    def is_away(self) -> bool:
        return self._online is False

    def forget_state(self) -> None:
        self._online = None

    def note_published(self, event: Stored) -> None:
        if event["late"] and not self._online:
            self._unconfirmed.append(event)

    def hear(self, online: bool, retained: bool) -> list[Stored]:
        """Takes a message on its status topic. Returns the events that it has missed."""
        was_listening = online if retained else not online and self._online is None
        if was_listening:
            self._unconfirmed.clear()
        self._online = online
        return [self._unconfirmed.popleft() for _ in range(len(self._unconfirmed) if online else 0)]
