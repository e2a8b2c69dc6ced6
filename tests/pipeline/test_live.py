"""A live camera's pipeline and its fusion, on a fake clock, with a fake camera and replicas."""

import random
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passerby.config.topology import Topology
from passerby.errors import PasserbyError
from passerby.messages.assignment import Assignment, Route
from passerby.messages.events import Cut
from passerby.messages.looks import Answer
from passerby.messages.mode import LIVE
from passerby.messages.reports import CameraUpdate, Feedback
from passerby.messages.status import Health
from passerby.messages.traits import Traits
from passerby.messages.wire import pack, unpack
from passerby.pipeline.dispatcher import Dispatcher
from passerby.pipeline.fuser import Fuser
from passerby.pipeline.fusion import FusionPipeline
from passerby.pipeline.live import LivePipeline
from passerby.pipeline.reporter import Reporter
from passerby.video.frames import Frame
from passerby.video.picture import StillPicture
from passerby.video.ring import PacketRing
from passerby.video.sleeper import Sleeper
from tests.pipeline.answers import view

TOPOLOGY = Topology.model_validate(
    {"cameras": {"door": "sim://empty"}, "detectors": {"net": {"model": "builtin"}}}
)
FPS, TICK_S = 5, 0.05


def assignment(replica="first", budget_ms=None, **keys):
    return Assignment({"net": Route("always", Traits(32), (replica,), budget_ms)}, 1.0, **keys)


class Site:
    """It plays the camera, the replicas and the viewers for one pipeline."""

    health, size, decoder = Health("live"), (320, 240), "fake"
    shed = damaged = reconnects = 0

    def __init__(self):
        random.seed(0)
        self.rings = {"main": PacketRing()}
        self.sleeper = Sleeper(TOPOLOGY.cameras["door"], FPS, every_frame=False)
        self.now_s, self.frames, self.updates, self.most_in_flight = 0.0, 0, 0, 0
        self.moving, self.stopped, self.dead, self.is_open = True, False, False, False
        self.records, self.looks, self.last = [], [], None
        self._x = 0
        self.reporter = Reporter("door", "worker")
        self.fusion = FusionPipeline(Fuser("door", TOPOLOGY), self.reporter, LIVE)
        self.pipeline = LivePipeline(self, Dispatcher(self, LIVE), self)
        self.pipeline.assign(assignment(), 0)

    def start(self):
        self.is_open = True

    def close(self):
        self.is_open = False

    def take(self):
        first, self.frames = self.frames, int(self.now_s * FPS)
        return [self._frame(number) for number in range(first, self.frames)]

    def age_s(self, frame):
        return self.now_s - frame.time_s

    def _frame(self, number):
        self._x = (self._x + 9 * self.moving) % 280
        image = np.full((240, 320, 3), 90, np.uint8)
        image[100:170, self._x : self._x + 25] = 220
        return Frame(number, number / FPS, number / FPS, StillPicture(image))

    def connect(self, names):
        return set(names)

    def send(self, name, look):
        self.looks.append(look)
        return len(self.looks) - 1

    def finished(self, calls):
        self.most_in_flight = max(self.most_in_flight, len(calls))
        return [] if self.stopped else calls

    def answer(self, call):
        if self.dead:
            raise PasserbyError("The replica has died.")
        return pack(Answer(tuple(map(view, self.looks[call].question.frames)), 0.01))

    def run(self, seconds, **state):
        """Returns the records that are made in that time."""
        vars(self).update(state)
        known, until_s = len(self.records), self.now_s + seconds
        while self.now_s < until_s and not (self.last and self.last.last):
            if update := self.pipeline.step(self.now_s):
                self.last, self.updates = unpack(pack(update), CameraUpdate), self.updates + 1
                feedback = self.fusion.take(self.last, self.now_s + 5000)  # Its clock is its own.
                self.pipeline.hear(unpack(pack(feedback), Feedback), self.now_s)
                self.records += self.reporter.take_report(update.stats, self.now_s).records
            elif self.pipeline.wake_s > self.now_s:
                awaits = self.pipeline.awaited and not self.stopped
                self.now_s = self.now_s + TICK_S if awaits else min(self.pipeline.wake_s, until_s)
        return self.records[known:]


def test_a_busy_camera_has_every_frame_recorded_with_one_update_for_each_batch():
    site = Site()
    records = site.run(20)
    assert [record.frame for record in records] == list(range(len(records)))
    assert len(records) >= 19 * FPS
    updates = site.updates  # The first few were a newcomer's.
    site.run(20)
    assert site.updates - updates <= 20 / 0.8 + 1


def test_a_still_scene_sends_only_a_heartbeat_and_an_edit_does_not_wait_for_one():
    site = Site()
    site.run(6, moving=False)
    updates, looks = site.updates, len(site.looks)
    site.run(20)
    assert 7 <= site.updates - updates <= 12
    assert len(site.looks) - looks <= 3  # sweeps
    site.pipeline.assign(assignment(version=1), site.now_s)
    site.run(0.9)
    assert site.last.version == 1


def test_a_camera_waits_longer_for_its_first_looks_than_for_later_ones():
    site = Site()
    first = site.run(2.5, stopped=True) + site.run(10, stopped=False)
    assert first[0].frame == 0
    assert not any(record.unknown for record in first)
    assert site.run(2.5, stopped=True)[-1].unknown


def test_a_still_scene_is_known_again_soon_after_the_detectors_have_twice_been_stopped():
    site = Site()
    site.run(10)
    for answering_s in (7, 0):
        assert site.run(3, stopped=True)[-1].unknown
        site.run(answering_s, stopped=False)
    site.run(3, moving=False)
    later = site.run(15)
    assert later
    assert not any(record.unknown for record in later)


def test_an_overloaded_camera_keeps_to_its_share_and_counts_the_rest():
    site = Site()
    site.pipeline.assign(assignment(max_fps=1), 0)
    records = site.run(30)
    assert len(records) == pytest.approx(30, abs=4)
    assert site.last.stats.shed == pytest.approx(120, abs=10)


def test_a_camera_that_is_told_to_stop_finishes_its_frames_and_closes_its_source():
    site = Site()
    site.run(5)
    site.pipeline.assign(replace(assignment(), stop=True), site.now_s)
    site.run(5)
    assert (site.last.last, site.is_open) == (True, False)
    assert len(site.records) == site.last.stats.frames


@pytest.mark.parametrize("box", [None, (0.1, 0.4, 0.1, 0.3)])
def test_a_snapshot_from_a_squeezed_substream_has_the_main_streams_shape(box):
    site = Site()
    site.run(3, size=(1280, 720), moving=False)
    site.pipeline.assign(assignment(cuts=(Cut("e", "snapshot", None, box=box),)), site.now_s)
    for _ in range(40):
        site.run(0 if site.last.media else TICK_S)
    image = cv2.imdecode(np.frombuffer(site.last.media[0].data, np.uint8), cv2.IMREAD_COLOR)
    _, _, width, height = cv2.boundingRect((image.min(axis=2) > 190).view(np.uint8))
    assert width / height == pytest.approx(25 / 70 * (16 / 9) / (4 / 3), abs=0.03)


SPELLS = st.tuples(
    st.sampled_from(["well", "still", "stopped", "dead", "replaced"]), st.integers(1, 6)
)


@settings(max_examples=25)
@given(st.lists(SPELLS, max_size=6))
def test_whatever_befalls_the_replicas_records_stay_in_order_and_the_camera_recovers(spells):
    site = Site()
    for number, (spell, seconds) in enumerate(spells):
        if spell == "replaced":
            site.pipeline.assign(assignment(f"replica {number}"), site.now_s)
        site.run(seconds, moving=spell != "still", stopped=spell == "stopped", dead=spell == "dead")
    assert not site.run(25, moving=False, stopped=False, dead=False)[-1].unknown
    frames = [record.frame for record in site.records]
    assert frames == sorted(set(frames))
    assert site.last.stats.frames + site.last.stats.shed >= frames[-1]
    assert site.most_in_flight <= LIVE.looks_in_flight * (1 + len(spells))
