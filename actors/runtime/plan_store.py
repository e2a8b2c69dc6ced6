"""Keeps a site's current plan in the head's memory, where it outlives every actor."""

import pickle

import ray
from ray.experimental import internal_kv

from passerby.messages.plan import Plan

_NAMESPACE = "passerby"


def save(plan: Plan) -> None:
    internal_kv._internal_kv_put(_key(), pickle.dumps(plan), namespace=_NAMESPACE)


def load() -> Plan:
    plan: Plan = pickle.loads(internal_kv._internal_kv_get(_key(), namespace=_NAMESPACE))
    return plan


def exists() -> bool:
    return bool(internal_kv._internal_kv_exists(_key(), namespace=_NAMESPACE))


def forget(site: str | None = None) -> None:
    internal_kv._internal_kv_del(site or _key(), namespace=_NAMESPACE)


def _key() -> str:
    return str(ray.get_runtime_context().namespace)
