"""Names each receiver's queue in the outbox, and passes it on when the address is corrected."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from passerby.config.events import Receiver
from passerby.messages.events import Event
from passerby.storage.store import Audience, Store

KNOWN_RECEIVERS = "receivers.json"
"""A file in `data_dir`, by which an address that changed while the site was down is noticed."""


class _Likeness(NamedTuple):
    """What tells which entry an edited one used to be. It holds digests, and so no secret."""

    kind: str
    parts: list[str]


def receiver_key(receiver: Receiver) -> str:
    """Returns the name of a receiver's queue."""
    return _digest(receiver.destination)


def pass_on_queues(store: Store, receivers: Mapping[str, Receiver], audience: Audience) -> int:
    """Gives the queue of each receiver that has gone to the one that has come in its place.

    Returns how many events the receivers that have gone leave behind. Repeating it is harmless.
    """
    path = store.folder.path / KNOWN_RECEIVERS
    before: dict[str, _Likeness] = {}
    with suppress(FileNotFoundError, ValueError, TypeError):
        before = {key: _Likeness(*each) for key, each in dict(json.loads(path.read_text())).items()}
    now = {key: _likeness(receiver) for key, receiver in receivers.items()}
    gone = {key: each for key, each in before.items() if key not in now}
    come = {key: each for key, each in now.items() if key not in before}
    for old, new in _successions(gone, come):
        _move(store, old, new, audience)
    count = "SELECT count(*) FROM outbox WHERE receiver = ?"
    left: int = sum(store.db.execute(count, (key,)).fetchone()[0] for key in gone)
    if now != before:
        path.touch(0o600)
        path.write_text(json.dumps(now))
    return left


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _likeness(receiver: Receiver) -> _Likeness:
    address, filters = (
        urlsplit(receiver.address),
        (receiver.kinds, receiver.cameras, receiver.zones),
    )
    parts = (*receiver.host_and_port, (address.path, address.query, receiver.topic), filters)
    return _Likeness("mqtt" if receiver.mqtt else "webhook", [_digest(part) for part in parts])


def _successions(
    gone: Mapping[str, _Likeness], come: Mapping[str, _Likeness]
) -> Iterator[tuple[str, str]]:
    """Yields pairs of keys of one kind: the most alike first, and otherwise in the file's order."""

    def shared_parts(pair: tuple[str, str]) -> int:
        return sum(a == b for a, b in zip(gone[pair[0]].parts, come[pair[1]].parts, strict=False))

    pairs = [(old, new) for old in gone for new in come if gone[old].kind == come[new].kind]
    taken: set[str] = set()
    for pair in sorted(pairs, key=shared_parts, reverse=True):
        if taken.isdisjoint(pair):
            taken.update(pair)
            yield pair


def _move(store: Store, old: str, new: str, audience: Audience) -> None:
    """Moves the queued events that the new receiver's filters let through."""
    rows = store.db.execute(
        "SELECT seq, id, kind, camera, zones FROM outbox CROSS JOIN events USING (seq)"
        " WHERE receiver = ?",
        (old,),
    )
    moves = [
        (new, old, seq)
        for seq, key, kind, camera, zones in rows
        if new in audience(Event(key, kind, camera, 0, 0, zones=tuple(json.loads(zones))))
    ]
    with store.db:
        store.db.executemany(
            "UPDATE OR REPLACE outbox SET receiver = ?, refusals = 0"
            " WHERE receiver = ? AND seq = ?",
            moves,
        )
