from hypothesis import given
from hypothesis import strategies as st

from passerby.messages.packets import Format, Packet
from passerby.video.ring import PacketRing

FORMAT = Format("h264", b"", 16, 16)


def filled(count, ring=None, start=0):
    """One packet a second, and a keyframe every ten."""
    ring = ring or PacketRing()
    for number in range(start, start + count):
        ring.append(Packet(b"x", number, number, 0, number % 10 == 0, FORMAT))
    return ring


def times(packets):
    return [packet.pts_s for packet in packets]


def test_a_reader_starts_at_the_latest_keyframe_and_then_misses_nothing():
    ring = filled(23)
    packets, cursor = ring.since(None)
    assert times(packets) == [20, 21, 22]
    assert ring.since(cursor) == ([], cursor)
    assert times(filled(9, ring, 23).since(cursor)[0]) == list(range(23, 32))


def test_a_cursor_that_fell_out_resumes_at_the_latest_keyframe():
    ring = filled(5)
    _, cursor = ring.since(None)
    assert times(filled(197, ring, 5).since(cursor)[0]) == [200, 201]


def test_it_keeps_a_whole_minute_and_little_more():
    assert times(filled(205).between(0, 1000)) == list(range(140, 205))


def test_a_span_starts_at_the_keyframe_before_it():
    ring = filled(40)
    assert times(ring.between(13.5, 21)) == list(range(10, 22))
    assert times(ring.between(20, 20)) == [20]
    assert ring.between(-9, -5) == PacketRing().between(0, 9) == []


def test_a_span_includes_the_later_frame_that_its_b_frames_need():
    ring = PacketRing()
    for dts, pts in enumerate([0, 3, 1, 2, 6, 4, 5], -1):
        ring.append(Packet(b"x", pts, dts, 0, pts == 0, FORMAT))
    assert times(ring.between(0, 2)) == [0, 3, 1, 2]


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 60)), max_size=60))
def test_it_is_always_a_bounded_unbroken_run_from_a_keyframe(packets):
    ring = PacketRing(max_bytes=100)
    for number, (key, size) in enumerate(packets):
        ring.append(Packet(bytes(size), number, number, 0, key, FORMAT))
        held = ring.between(0, 1000)
        assert sum(len(packet.data) for packet in held) <= 100
        assert times(held) == list(range(number + 1 - len(held), number + 1))
        assert held[0].key if held else not key
