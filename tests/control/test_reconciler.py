"""The reconciler against a fake cluster and a fake clock, with the hub's real view of cameras."""

from collections import Counter
from dataclasses import dataclass, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passerby.config.topology import Topology
from passerby.control.actions import Kill, LoadReplica, Observed, Probe, RunWorker
from passerby.control.desired import Desired, fusion_of
from passerby.control.placement import Node
from passerby.control.reconciler import STOP, STUCK_S, Reconciler
from passerby.errors import PasserbyError
from passerby.events.faults import FaultWatch
from passerby.hub.overview import CameraOverview
from passerby.messages.mode import REPLAY
from passerby.messages.plan import Plan
from passerby.messages.reports import Usage
from passerby.messages.status import SiteStatus
from passerby.messages.supervision import HubNews
from passerby.messages.traits import Traits
from tests.pipeline.reports import hear, report

NODE = Node("head", cpus=2, head=True)


def topology(cameras="ab", fps=5, model="builtin"):
    return Topology.model_validate(
        {
            "cameras": {name: {"source": "sim://empty", "detect_fps": fps} for name in cameras},
            "detectors": {"net": {"model": model, "replicas": 1}},
            "segmentation": {"use": "none"},
        }
    )


@dataclass
class Process:
    camera: str | None = None
    hung: bool = False
    routes: tuple = ()


class Cluster:
    """Each second, actors do as they were asked, cameras report, and the reconciler runs."""

    def __init__(self, **keys):
        self.desired, self.edit = Desired(Plan(topology(), **keys)), None
        self.reconciler, self.observed = Reconciler(self.desired), Observed()
        self.processes, self.asked, self.refusals = {}, [], []
        self.now_s, self.starts, self.can_start = 0, 0, True
        self.overviews, self.faults, self.events, self.announced = {}, FaultWatch(), {}, Counter()

    def run(self, seconds):
        for _ in range(seconds):
            self.now_s += 1
            self._answer()
            self._report()
            observed, self.observed = self.observed, Observed()
            observed.alive, observed.nodes = set(self.processes), [NODE]
            for action in self.reconciler.reconcile(self.desired, observed, self.now_s, self.edit):
                self._carry_out(action)
            self._follow_edit()
        return self

    def named(self, role):
        return sorted(name for name in self.processes if name.startswith(role))

    def befall(self, what, number):
        kind, _, role = what.partition(" ")
        if what == "kill supervisor":
            self.reconciler, self.observed, self.asked = Reconciler(self.desired), Observed(), []
            self.edit = None
        elif what == "kill hub":
            self.overviews, self.faults = {}, FaultWatch()
            self.faults.adopt(event for event in self.events.values() if not event.closed)
        elif kind == "edit":
            edited = topology("abc"[: 1 + number], 4 + number % 2, role)
            self.edit = Desired(self.desired.plan.edited(edited, None))
        elif names := self.named(role):
            name = names[number % len(names)]
            self.processes[name].hung = True
            if kind == "kill":
                del self.processes[name]

    def _carry_out(self, action):
        match action:
            case RunWorker(name, camera, node) if node:
                self.processes |= {name: Process(camera), fusion_of(name): Process()}
                self.starts += 1
            case LoadReplica(name, new=True):
                self.processes[name] = Process()
            case Kill(name):
                del self.processes[name]
        self.asked += [action] if isinstance(action, LoadReplica | Probe) else []

    def _works(self, name):
        return self.can_start and name in self.processes and not self.processes[name].hung

    def _answer(self):
        asked, self.asked = self.asked, []
        for action in asked:
            if action.name not in self.processes:
                self.observed.ended[action.name] = PasserbyError("It died.")
            elif not self._works(action.name):
                self.asked.append(action)
            elif isinstance(action, Probe):
                self.observed.answered.add(action.name)
            elif action.spec.model == "hog":
                self.observed.ended[action.name] = PasserbyError("hog does not load.")
            else:
                self.observed.located[action.name] = NODE.id
                self.observed.loaded[action.name] = Traits()

    def _report(self):
        work, cameras = {}, self.desired.cameras
        for name in filter(self._works, self.named("camera")):
            process, held = self.processes[name], self.reconciler.workers.active
            if process.camera in held and not held[process.camera].started:
                self.observed.located[name] = NODE.id
            assigned = self.reconciler.assignment(process.camera, name) if held else None
            if assigned == STOP:
                self.observed.ended[name] = ""
                continue
            process.routes = assigned.routes["net"].replicas if assigned else process.routes
            if (assigned or process.routes) and self._works(fusion_of(name)):
                blind = not any(map(self._works, process.routes))
                sent = report(name, missing=("net",) * blind, unknown=blind)
                sent = replace(sent, usage={"net": Usage(looks=1, failed=int(blind))})
                overview = self.overviews.setdefault(process.camera, CameraOverview())
                work[process.camera] = hear(overview, sent, self.now_s)
        self.observed.news.append(HubNews(work, 1.0, 0, {}, (), {}))
        self.status = {
            c: self.overviews.get(c, CameraOverview()).status(self.now_s) for c in cameras
        }
        for event in self.faults.observe(SiteStatus(self.status, {}), self.now_s, self.now_s):
            self.events[event.id] = event
            self.announced[event.id, event.closed] += 1

    def _follow_edit(self):
        try:
            if self.edit and self.reconciler.has_loaded(self.edit):
                self.desired, self.edit = self.edit, None
        except PasserbyError as error:
            self.refusals, self.edit = [*self.refusals, str(error)], None


MISHAPS = [f"{how} {role}" for how in ("kill", "stall") for role in ("camera", "fusion", "replica")]
MISHAPS += ["kill supervisor", "kill hub", "edit builtin", "edit parts", "edit hog"]


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.sampled_from(MISHAPS), st.integers(0, 2), st.integers(0, 25)), max_size=8)
)
def test_after_any_kills_stalls_and_edits_the_site_converges_and_tells_each_fault_once(
    story,
):
    cluster = Cluster().run(5)
    for what, number, seconds in story:
        cluster.befall(what, number)
        cluster.run(seconds)
    cluster.run(450)

    desired = cluster.desired
    families = [*desired.cameras.values(), *map(fusion_of, desired.cameras.values())]
    running = [name[: name.rindex("/") + 1] for name in cluster.processes]
    assert sorted(running) == sorted([*families, *desired.pools.values()])
    assert {camera.state for camera in cluster.status.values()} == {"live"}
    assert cluster.reconciler.news().problems == ()
    assert set(cluster.announced.values()) <= {1}
    for camera in "abc":
        events = [event for event in cluster.events.values() if event.camera == camera]
        assert all(event.closed for event in events)
        told = "".join("r" if event.state == "live" else "f" for event in events)
        was_removed = any(what.startswith("edit") for what, _, _ in story) and camera != "a"
        assert "rr" not in f"r{told}"
        assert was_removed or told == "fr" * (len(told) // 2)


def test_a_fault_that_outlasts_the_hub_is_announced_once_and_its_recovery_too():
    cluster = Cluster().run(5)
    cluster.can_start = False
    cluster.run(20).befall("kill hub", 0)
    cluster.run(20).can_start = True
    states = [event.state for event in cluster.run(20).events.values() if event.camera == "a"]
    assert states == ["offline", "live"]


def test_a_restarted_supervisor_adopts_what_runs_and_starts_nothing():
    cluster = Cluster().run(5)
    before = cluster.named("")
    cluster.befall("kill supervisor", 0)
    assert cluster.run(30).named("") == before


def test_an_edit_whose_pool_does_not_load_is_refused_and_changes_nothing():
    cluster = Cluster().run(5)
    before = cluster.named("")
    cluster.befall("edit hog", 2)
    assert cluster.run(10).refusals == ["hog does not load."]
    assert cluster.named("") == before


@pytest.mark.parametrize("role", ["camera", "replica"])
def test_actors_that_cannot_start_are_a_problem_within_15_seconds_and_then_end_the_site(role):
    cluster = Cluster().run(30)
    cluster.befall(f"kill {role}", 0)
    cluster.run(1).befall(f"stall {role}", 0)
    cluster.befall("stall fusion", 0)
    (problem, *_) = cluster.run(14).reconciler.news().problems
    assert ("camera a has no working" if role == "camera" else "net has no replica") in problem
    assert not cluster.reconciler.progress().fatal
    cluster.can_start = False
    assert "run the site again" in str(cluster.run(round(STUCK_S) + 5).reconciler.progress().fatal)


def test_a_replay_waits_for_a_slow_camera_and_fails_with_a_dead_one():
    cluster = Cluster(mode=REPLAY).run(5)
    cluster.befall("stall fusion", 0)
    assert (cluster.run(600).starts, cluster.reconciler.progress().failure) == (2, None)
    cluster.befall("kill fusion", 0)
    assert "died" in str(cluster.run(2).reconciler.progress().failure)
    assert cluster.starts == 2
