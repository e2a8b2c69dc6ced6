"""How a live site differs from a replay of recorded video. Each has a camera pipeline too."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Mode:
    realtime: bool
    """Video plays at its own pace, pools follow the load, frames may be shed, and `--out` is added
    to. Otherwise nothing is left to timing, and `--out` is replaced."""
    heals: bool
    """What fails is reported and started again. Otherwise, it ends the command."""
    serves: bool
    """There are a page, receivers, switches and lasting track ids. Otherwise, stored events replace
    those of an earlier run on the same video."""
    patience: float
    """Multiplies the time after which something that is silent is given up."""
    looks_in_flight: float
    """The most that one camera may have at one replica. Ray's mailboxes have no bound."""
    look_retries: int
    report_every_s: float
    """The time between a camera's reports to the hub. With 0, each batch is reported."""
    write_wait_s: float
    """How long the hub may keep a report unanswered while it writes it."""
    starts_per_cpu: int
    """Cameras that may be busy starting. A replay stays that busy to its end."""


LIVE = Mode(
    realtime=True,
    heals=True,
    serves=True,
    patience=1,
    looks_in_flight=2,
    look_retries=0,
    report_every_s=0,
    write_wait_s=0,
    starts_per_cpu=2,
)
REPLAY = Mode(
    realtime=False,
    heals=False,
    serves=False,
    patience=math.inf,
    looks_in_flight=math.inf,
    look_retries=3,
    report_every_s=0.5,
    write_wait_s=math.inf,
    starts_per_cpu=1,
)
