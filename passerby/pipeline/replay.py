"""Recorded video, with nothing left to timing."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from passerby.messages import Batch, Look, Steering
from passerby.pipeline.lookout import Lookout
from passerby.video.frames import Frame

BATCH_FRAMES = 6
IN_FLIGHT = 2  # batch n is steered by the feedback of batch n − 2

Send = Callable[[Batch, list[Look], Sequence[Frame]], Callable[[], Steering]]
"""Hands a batch on, and gives a function that waits for its feedback."""


def replay(frames: Iterable[Frame], lookout: Lookout, send: Send) -> Iterator[None]:
    """Plays all the frames, pausing after each batch."""
    waiting: deque[tuple[Callable[[], Steering], list[Frame]]] = deque()
    stream = iter(frames)
    while chunk := list(islice(stream, BATCH_FRAMES)):
        if len(waiting) == IN_FLIGHT:
            feedback, earlier = waiting.popleft()
            lookout.steer(replace(feedback(), pixels_per_ms=()), earlier)
        batch, looks = lookout.prepare(chunk, lambda _: math.inf)
        waiting.append((send(batch, looks, chunk), chunk))
        yield
    for feedback, _ in waiting:
        feedback()
