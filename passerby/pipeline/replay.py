"""Recorded video, with nothing left to timing."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import TypeVar

from passerby.messages import Batch, Look
from passerby.pipeline.lookout import Lookout
from passerby.video.frames import Frame

T = TypeVar("T")

BATCH_FRAMES = 8


def replay(
    frames: Iterable[Frame], lookout: Lookout, ask: Callable[[Look], T]
) -> Iterator[tuple[Batch, list[T], list[Frame]]]:
    """Each batch, with what `ask` gave for its looks, and its frames. The caller steers by it.

    A batch comes once the next has been asked about, so that the pools need not wait for fusion.
    Batch n is thus steered by the feedback of batch n − 2.
    """

    def asked() -> Iterator[tuple[Batch, list[T], list[Frame]]]:
        stream = iter(frames)
        while chunk := list(islice(stream, BATCH_FRAMES)):
            batch, looks = lookout.prepare(chunk, lambda _: math.inf)
            yield batch, [ask(look) for look in looks], chunk

    return (turn for turn, _ in pairwise(chain(asked(), [None])) if turn)
