"""A decoder that sleeps, with real encoders and the default detectors."""

import pytest

from passerby import Recording, Topology, analyse
from passerby.video import sleep_policy
from passerby.video.decoder import Decoder
from passerby.video.size_watch import SizeWatch
from passerby.video.sleeper import Sleeper
from tests.video.scenes import DASH, FAR, FPS, SECONDS, film


@pytest.fixture
def decoded_s(monkeypatch):
    """The times of the packets that are decoded."""
    times_s, decode = set(), Decoder.decode

    def noting(self, packet, wanted=True):
        times_s.add(packet.pts_s)
        return decode(self, packet, wanted)

    monkeypatch.setattr(Decoder, "decode", noting)
    return times_s


@pytest.fixture
def asleep_s(monkeypatch):
    """The times of the packets that find the decoder asleep."""
    times_s, feed = [], Sleeper.feed

    def noting(self, packet):
        times_s.extend([packet.pts_s] * self.is_asleep)
        return feed(self, packet)

    monkeypatch.setattr(Sleeper, "feed", noting)
    return times_s


def watch(source, **settings):
    topology = Topology(cameras={"lobby": {"source": source, **settings}})
    recording = Recording(topology.cameras["lobby"])
    records = [record.above(0.5) for record in analyse(recording, "lobby", topology)]
    return records, recording.sleeper.policy.awake_reason


@pytest.mark.parametrize(
    ("encoding", "rain", "sleeps"),
    [
        ("h264", False, True),
        ("h264, B-frames", False, True),
        ("h265, open GOP", False, True),
        ("h264, constant", False, False),
        ("h265, constant", False, False),
        ("h264", True, None),
    ],
)
def test_nobody_is_missed_or_found_late_and_every_frame_has_its_record(
    tmp_path, asleep_s, encoding, rain, sleeps
):
    records, awake_reason = watch(film(tmp_path / "lobby.mp4", encoding, rain))
    assert [record.frame for record in records] == list(range(0, SECONDS * FPS, 3))
    for person in (DASH, FAR):
        seen = [bool(r.people) for r in records if person.start_s <= r.pts_s < person.end_s]
        assert sum(seen) >= len(seen) - 2, (person, seen)
        assert sleeps in (None, any(0 < person.start_s - at_s < 0.2 for at_s in asleep_s))
    assert sleeps is not False or "variable bit rate" in awake_reason


def test_with_a_long_gop_it_sleeps_only_if_the_sizes_would_show_someone_far_away(
    tmp_path, asleep_s, monkeypatch
):
    source = film(tmp_path / "lobby.mp4", "h264, long GOP", people=(FAR,))
    with monkeypatch.context() as patch:
        patch.setattr(SizeWatch, "shows_far_people", False)
        assert (watch(source)[1], asleep_s) == (sleep_policy.KEYFRAMES, [])
    records, _ = watch(source)
    assert [record.frame for record in records] == list(range(0, SECONDS * FPS, 3))
    assert FAR.start_s - 0.2 < max(asleep_s) < FAR.start_s + 0.8
    assert next(record.pts_s for record in records if record.people) < FAR.start_s + 0.5


def test_someone_whom_the_sizes_miss_is_found_from_a_keyframe_and_keeps_it_awake(
    tmp_path, decoded_s, monkeypatch
):
    source = film(tmp_path / "lobby.mp4", "h264", people=(FAR._replace(xs=(300, 440)),))
    monkeypatch.setattr(SizeWatch, "_threshold", float("inf"))
    records, awake_reason = watch(source)
    assert next(record.pts_s for record in records if record.people) < FAR.start_s + 0.5
    assert not any(14.1 < at_s < 15.9 for at_s in decoded_s)
    assert awake_reason == sleep_policy.MISSED


def test_sleep_is_repeatable_is_checked_now_and_then_and_can_be_turned_off(
    tmp_path, decoded_s, monkeypatch
):
    source = film(tmp_path / "lobby.mp4", "h264", people=())

    def decoded_late(**settings):
        decoded_s.clear()
        watch(source, **settings)
        return {at_s for at_s in decoded_s if 10 <= at_s < 22}

    asleep = decoded_late()
    assert len(asleep) <= 6 and decoded_late() == asleep
    monkeypatch.setattr(sleep_policy, "AUDIT_S", 6)
    assert len(decoded_late()) > 2 * FPS
    assert len(decoded_late(sleep=False)) > 11 * FPS
