"""Recorded video, with nothing left to timing."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import TypeVar

from passerby.messages.looks import Batch, Look
from passerby.pipeline.look_planner import LookPlanner
from passerby.video.frames import Frame

T = TypeVar("T")

BATCH_FRAMES = 8


def replay(
    frames: Iterable[Frame], planner: LookPlanner, ask: Callable[[Look], T]
) -> Iterator[tuple[Batch, list[T], list[Frame]]]:
    """Each batch, with what `ask` gave for its looks, and its frames. The caller steers by it.

    A batch comes once the next has been asked about, so that the pools need not wait for fusion.
    Batch n is thus steered by the feedback of batch n − 2. Its doubts are asked about at once,
    in a batch with no frames, so that its records can wait for the verdicts.
    """

    def ask_about(chunk: list[Frame]) -> tuple[Batch, list[T]]:
        batch, looks = planner.prepare(chunk, lambda _: math.inf)
        return batch, [ask(look) for look in looks]

    def asked() -> Iterator[tuple[Batch, list[T], list[Frame]]]:
        stream = iter(frames)
        while chunk := list(islice(stream, BATCH_FRAMES)):
            yield *ask_about(chunk), chunk

    for turn, _ in pairwise(chain(asked(), [None])):
        assert turn is not None
        yield turn
        if planner.has_doubts:
            yield *ask_about([]), turn[2]
