"""Where a camera-second goes, from the same clips through the same code in one process."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from passerby import Recording, Topology, analyse
from passerby.attention.background import Background
from passerby.experts.runtime import OnnxSession
from passerby.video.decoder import Decoder

STAGES = {
    "decode": (Decoder, "decode"),
    "background": (Background, "update"),
    "inference": (OnnxSession, "run"),
}
WARM_UP_FRAMES = 24  # the first frames are looked at whole


@contextmanager
def _timed(used_s: Counter, stage: str, owner: type, method: str) -> Iterator[None]:
    original = getattr(owner, method)

    def timed(*arguments: object) -> object:
        started_s = time.process_time()
        result = original(*arguments)
        used_s[stage] += time.process_time() - started_s
        return result

    with patch.object(owner, method, timed):
        yield


def stages_ms(video: Path, seconds: float) -> Counter:
    """Milliseconds of CPU for each second of video, by stage."""
    topology, used_s = Topology(cameras={"clip": str(video)}), Counter()
    camera = topology.cameras["clip"]
    records = analyse(Recording(camera), "clip", topology)
    *_, first = islice(records, WARM_UP_FRAMES)
    with ExitStack() as timers:
        for stage, target in STAGES.items():
            timers.enter_context(_timed(used_s, stage, *target))
        started_s = time.process_time()
        *_, last = islice(records, round(seconds * camera.detect_fps))
        used_s["other analysis"] = time.process_time() - started_s - used_s.total()
    return Counter({stage: 1000 * s / (last.pts_s - first.pts_s) for stage, s in used_s.items()})
