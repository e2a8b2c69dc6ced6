"""The actors that a plan calls for. Their names say how they are set up, so they can be adopted."""

import hashlib
from itertools import count

from passerby.config.detectors import Pool
from passerby.experts import model_files
from passerby.messages.plan import Plan

_LIVE_CAMERA_KEYS = {"zones", "lines", "masks", "min_score", "priority"}
_LIVE_POOL_KEYS = {"replicas", "when"}
"""Changing these keys needs no new actor."""
_serial = count()


class Desired:
    """Each camera and pool has a family, which is how the names of its actors begin.

    It holds a digest of the settings, so an edit of those makes another family.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.cameras = {name: _camera_family(name, plan) for name in plan.topology.cameras}
        self.pools = {name: _pool_family(name, spec) for name, spec in plan.topology.pools.items()}


def new_name(family: str, now_s: float) -> str:
    """Of two names in one family, the newer sorts last."""
    return f"{family}{round(now_s * 1000):012x}{next(_serial) % 0x10000:04x}"


def fusion_of(worker: str) -> str:
    return "fusion" + worker.removeprefix("camera")


def _camera_family(name: str, plan: Plan) -> str:
    camera = plan.topology.cameras[name]
    password = camera.password and camera.password.get_secret_value()
    # The token salts the digest, which shows in Ray's logs.
    settings = camera.model_dump(exclude=_LIVE_CAMERA_KEYS), password, plan.token
    return _family("camera", name, settings)


def _pool_family(name: str, spec: Pool) -> str:
    settings = spec.model_dump(exclude=_LIVE_POOL_KEYS), model_files.stamps(spec)
    return _family("replica", name, settings)


def _family(role: str, subject: str, settings: object) -> str:
    digest = hashlib.blake2s(repr(settings).encode(), digest_size=6).hexdigest()
    return f"{role}/{subject}/{digest}/"
