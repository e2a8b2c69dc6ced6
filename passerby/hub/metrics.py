"""The site's status in Prometheus's text format."""

from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from passerby.messages.status import SiteStatus, State

LATENCY_BUCKETS_S = (0.1, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 5, 10)

# Each row is a field of the status, its metric and the help. A name in _total is a counter.
_CAMERA_METRICS = (
    ("people", "people", "People in view. Absent while that is unknown."),
    ("fps", "fps", "Frames analysed each second."),
    ("records", "records_total", "Records made."),
    ("shed", "shed_frames_total", "Frames that were due for analysis and were left out."),
    ("late", "late_answers_total", "Answers that came after their frame's deadline."),
    ("damaged", "damaged_frames_total", "Packets and frames that did not decode cleanly."),
    ("uncut", "uncut_total", "Snapshots and clips that could not be made."),
    ("lost", "lost_total", "Events, snapshots and clips that were lost while the hub was away."),
    ("reconnects", "reconnects_total", "Attempts to open a stream again."),
    ("restarts", "restarts_total", "Restarts of the camera's actors."),
)
_POOL_METRICS = (
    ("replicas", "replicas", "Replicas that are ready."),
    ("wanted", "wanted_replicas", "Replicas that should be running."),
    ("queue", "queue", "Looks that are waiting for a replica."),
    ("load", "load", "How many replicas the work would keep busy."),
    ("restarts", "restarts_total", "Replicas that died and were replaced."),
)
_NODE_METRICS = (
    ("cpus", "cpus", "Cores that the node offers."),
    ("cameras", "cameras", "Cameras that run on the node."),
    ("replicas", "replicas", "Replicas that run on the node."),
)
_SITE_METRICS = (
    ("people", "People in view, each counted once. Absent while that is unknown."),
    ("unseen", "Cameras that cannot see. With any, the site's count is a lower bound."),
    ("people_today", "Different people who have made a visit since midnight."),
)


class Metrics:
    def __init__(self) -> None:
        self._latency = Histogram(
            "passerby_camera_latency_seconds",
            "From a frame's arrival to its record.",
            ["camera"],
            buckets=LATENCY_BUCKETS_S,
            registry=None,
        )
        self._observed: set[str] = set()
        self._status = SiteStatus({}, {})
        self._registry = CollectorRegistry()
        self._registry.register(self)

    def observe_latency(self, camera: str, seconds: float) -> None:
        self._observed.add(camera)
        self._latency.labels(camera).observe(max(seconds, 0))

    def render(self, status: SiteStatus) -> bytes:
        """A camera or pool that has left the site leaves the metrics too."""
        for camera in self._observed - status.cameras.keys():
            self._latency.remove(camera)
        self._observed &= status.cameras.keys()
        self._status = status
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        status = self._status
        yield from _families("camera", _CAMERA_METRICS, status.cameras)
        yield from _families("pool", _POOL_METRICS, status.pools)
        yield from _families("node", _NODE_METRICS, {node.address: node for node in status.nodes})
        for family in self._latency.collect():
            family.samples = [s for s in family.samples if not s.name.endswith("_created")]
            yield family

        states = _family(
            "camera_state", "1 for the state that the camera is in.", "camera", "state"
        )
        decoders = _family("camera_info", "What decodes the camera.", "camera", "decoder")
        for name, camera in status.cameras.items():
            for state in get_args(State):
                states.add_metric([name, state], state == camera.state)
            decoders.add_metric([name, camera.decoder], 1)
        providers = _family("pool_info", "Where the pool's model runs.", "pool", "provider")
        for name, pool in status.pools.items():
            providers.add_metric([name, pool.provider], 1)
        problems = _family("problems", "Things wrong with the site as a whole.")
        problems.add_metric([], len(status.problems))
        yield from (states, decoders, providers, problems)
        for field, description in _SITE_METRICS:
            family, value = _family(f"site_{field}", description), getattr(status, field)
            if value is not None:
                family.add_metric([], len(value) if isinstance(value, tuple) else value)
            yield family


def _families(
    kind: str, table: tuple[tuple[str, str, str], ...], statuses: Mapping[str, object]
) -> Iterator[Metric]:
    for field, metric, description in table:
        family = _family(f"{kind}_{metric}", description, kind)
        for name, status in statuses.items():
            if (value := getattr(status, field)) is not None:
                family.add_metric([name], value)
        yield family


def _family(name: str, description: str, *labels: str) -> CounterMetricFamily | GaugeMetricFamily:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    return kind(f"passerby_{name}", description, labels=labels)
