import json
import re
from pathlib import Path
from typing import get_args

from prometheus_client.parser import text_string_to_metric_families

from passerby.hub.metrics import Metrics
from passerby.messages.status import CameraStatus, NodeStatus, PoolStatus, SiteStatus, State

ROOT = Path(__file__).parents[2]
AWKWARD_NAME = 'café "north"\\'
STATUS = SiteStatus(
    {"door": CameraStatus("live", people=2, shed=7), AWKWARD_NAME: CameraStatus("offline")},
    {"builtin": PoolStatus(replicas=3, provider="cpu")},
    (NodeStatus("127.0.0.1", 2, 2, 3),),
    people=2,
    unseen=(AWKWARD_NAME,),
    people_today=9,
)


def scrape(metrics, status=STATUS):
    families = text_string_to_metric_families(metrics.render(status).decode())
    return [sample for family in families for sample in family.samples]


def values(samples, name):
    return {tuple(s.labels.values()): s.value for s in samples if s.name == f"passerby_{name}"}


def every_sample():
    metrics = Metrics()
    metrics.observe_latency("door", 0.6)
    return scrape(metrics)


def test_counts_and_states_follow_the_status():
    samples = every_sample()
    assert values(samples, "camera_shed_frames_total") == {("door",): 7, (AWKWARD_NAME,): 0}
    assert values(samples, "pool_replicas") == {("builtin",): 3}
    assert (values(samples, "site_people"), values(samples, "site_unseen")) == ({(): 2}, {(): 1})
    current = {labels for labels, value in values(samples, "camera_state").items() if value}
    assert current == {("door", "live"), (AWKWARD_NAME, "offline")}


def test_an_unknown_count_is_absent_and_not_zero():
    assert values(every_sample(), "camera_people") == {("door",): 2}
    assert not values(scrape(Metrics(), SiteStatus({}, {})), "site_people")


def test_latency_is_a_histogram_until_its_camera_is_removed():
    metrics = Metrics()
    metrics.observe_latency("door", 0.6)
    buckets = values(scrape(metrics), "camera_latency_seconds_bucket")
    assert (buckets["door", "0.5"], buckets["door", "0.75"]) == (0, 1)
    assert not [sample for sample in scrape(metrics, SiteStatus({}, {})) if sample.labels]


def test_the_grafana_dashboard_uses_only_metrics_labels_and_states_that_exist():
    labels = {sample.name: set(sample.labels) for sample in every_sample()}
    text = (ROOT / "dashboards/grafana.json").read_text()
    assert set(re.findall(r"passerby_\w+", text)) <= labels.keys()
    targets = [target for panel in json.loads(text)["panels"] for target in panel["targets"]]
    assert len(targets) > 10
    for target in targets:
        (metric,) = re.findall(r"passerby_\w+", target["expr"])
        filters = dict(re.findall(r'(\w+)(?:=~|!=|=)"([^"]*)"', target["expr"]))
        legend = re.findall(r"{{(\w+)}}", target["legendFormat"])
        assert {*filters, *legend} <= labels[metric]
        assert set(filters.get("state", "live").split("|")) <= set(get_args(State))


def test_the_manual_lists_every_metric_and_no_other():
    names = {re.sub("_(bucket|count|sum)$", "", sample.name) for sample in every_sample()}
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"^\| `(passerby_\w+)`", manual, re.MULTILINE)) == names
