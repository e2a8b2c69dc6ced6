from collections import Counter

from passerby.config.cameras import Camera
from passerby.config.detectors import Detector
from passerby.control.balancing import balance
from passerby.control.placement import (
    CAMERA_BYTES,
    Node,
    allowed,
    choose,
    misplaced,
    spread,
    why_unplaced,
)
from passerby.control.pool_schedule import PoolSchedule

HEAD = Node("head", cpus=0, head=True)
SMALL, LARGE = Node("small", cpus=2, label="garage"), Node("large", cpus=6)
ELASTIC = Node("elastic", cpus=16, for_cameras=False)
NODES = [HEAD, SMALL, LARGE, ELASTIC]
ANYWHERE = Camera(source="sim://empty")


def test_cameras_spread_by_cores_over_the_nodes_that_stay():
    counts = Counter()
    for _ in range(16):
        counts[choose(allowed(ANYWHERE, NODES), counts).id] += 1
    assert counts == {"small": 4, "large": 12}


def test_a_camera_runs_only_where_its_source_is():
    assert allowed(Camera(source="sim://empty", node="garage"), NODES) == [SMALL]
    assert allowed(Camera(source="/videos/door.mp4"), NODES) == [HEAD]
    lost = Camera(source="sim://empty", node="attic")
    assert choose(allowed(lost, NODES), {}) is None
    assert "passerby=attic" in why_unplaced(lost, NODES)


def test_a_silent_node_is_the_last_resort():
    assert choose([SMALL, LARGE], {"small": 50}, {"large"}) == SMALL
    assert choose([LARGE], {}, {"large"}) == LARGE


def test_a_node_takes_no_more_cameras_than_its_memory_holds():
    node = Node("tight", memory_bytes=2.5 * CAMERA_BYTES)
    assert (choose([node], {"tight": 1}), choose([node], {"tight": 2})) == (node, None)
    assert "memory" in why_unplaced(ANYWHERE, [node])


def test_cameras_move_to_a_node_that_joins_and_then_stay():
    cameras = dict.fromkeys("abcdefgh", ANYWHERE) | {
        "pin": Camera(source="sim://empty", node="garage")
    }
    placed, moves = dict.fromkeys(cameras, "small"), 0
    while name := misplaced(cameras, placed, NODES):
        del placed[name]
        placed[name] = choose(allowed(cameras[name], NODES), Counter(placed.values())).id
        moves += 1
        assert moves < 9
    assert (placed["pin"], list(placed.values()).count("large")) == ("small", moves)
    assert moves >= 6


def test_base_replicas_are_even_and_stay_where_they_are():
    assert spread(3, ["a", "b"], ["b", "b"]) == {"a": 1, "b": 2}
    assert spread(1, ["a", "b"], ["b"]) == {"b": 1}
    assert spread(2, ["a", "b"], ["a", "gone"]) == {"a": 1, "b": 1}


def test_only_a_cpu_pool_that_sees_every_frame_is_on_every_node():
    def least(**keys):
        return PoolSchedule("net", Detector(model="builtin", **keys)).least(3)

    assert [least(), least(when="doubt"), least(provider="cuda"), least(replicas=2)] == [3, 1, 1, 2]


def test_a_camera_uses_its_own_nodes_replica_until_that_is_busy_and_then_returns():
    cameras, replicas = dict.fromkeys("abcd", "here"), {"far": "there", "near": "here"}
    light, heavy = dict.fromkeys(cameras, 0.1), dict.fromkeys(cameras, 0.3)
    homes = balance({}, light, cameras, replicas)
    assert set(homes.values()) == {"near"}
    homes = balance(homes, heavy, cameras, replicas)
    assert Counter(homes.values()) == {"near": 2, "far": 2}
    assert balance(homes, heavy, cameras, replicas) == homes
    assert set(balance(homes, light, cameras, replicas).values()) == {"near"}


def test_losing_a_replica_moves_only_its_own_cameras():
    cameras = dict.fromkeys("abcdef", "here")
    before = balance({}, {}, cameras, dict.fromkeys("xyz", "here"))
    after = balance(before, {}, cameras, dict.fromkeys("xy", "here"))
    assert [name for name in cameras if before[name] != after[name]] == [
        name for name in cameras if before[name] == "z"
    ]
    assert Counter(after.values()) == {"x": 3, "y": 3}
