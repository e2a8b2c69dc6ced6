"""Keeps a site's current plan where a restarted supervisor finds it."""

import pickle

import ray

from actors.runtime import private
from passerby.messages.plan import Plan


def save(plan: Plan) -> None:
    private.put(_key(), pickle.dumps(plan))


def load() -> Plan:
    plan: Plan = pickle.loads(private.get(_key()) or b"")
    return plan


def exists() -> bool:
    return private.get(_key()) is not None


def forget(site: str | None = None) -> None:
    private.put(site or _key(), None)


def _key() -> str:
    return str(ray.get_runtime_context().namespace)
