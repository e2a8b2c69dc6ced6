"""How long to wait before trying a camera again."""

import random

from passerby.messages.status import State

_USUAL_S = (0.5, 4.0)
"""The first and longest waits. A camera that returns is seen within seconds."""
_REFUSED_S = (120.0, 1800.0)
"""The same after a refused login, since cameras lock an account after a few quick tries."""


def retry_after_s(failures: int, state: State) -> float:
    """Doubles with each failure in a row. Jitter keeps cameras from all calling at once."""
    first_s, longest_s = _REFUSED_S if state == "unauthorised" else _USUAL_S
    return min(first_s * 2.0 ** min(failures - 1, 16), longest_s) * random.uniform(0.5, 1)
