"""Slows down the guessing of tokens."""

from dataclasses import dataclass

FIRST_PENALTY_S = 0.05  # a slip of the finger goes unnoticed
MAX_PENALTY_S = 1.0
FORGET_AFTER_S = 60.0
MAX_ADDRESSES = 10_000


@dataclass
class _Offender:
    penalty_s: float
    free_at_s: float


class Throttle:
    """Each wrong token delays the address's next attempt, right or wrong.

    Penalties add up, so guessing in parallel is no faster than guessing in turn.
    """

    def __init__(self) -> None:
        self._offenders: dict[str, _Offender] = {}

    def wait_s(self, address: str, now_s: float) -> float:
        offender = self._offenders.get(address)
        return max(offender.free_at_s - now_s, 0) if offender else 0

    def fail(self, address: str, now_s: float) -> None:
        last = self._offenders.pop(address, None)
        if last is None or now_s > last.free_at_s + FORGET_AFTER_S:
            last = _Offender(FIRST_PENALTY_S / 2, now_s)
        penalty_s = min(last.penalty_s * 2, MAX_PENALTY_S)
        self._offenders[address] = _Offender(penalty_s, max(last.free_at_s, now_s) + penalty_s)
        if len(self._offenders) > MAX_ADDRESSES:
            del self._offenders[next(iter(self._offenders))]
