"""What Ray costs a camera, and what ZeroMQ would cost in its place. Needs `pip install pyzmq`.

    python -m benchmarks.transport

Pairs of processes do no work. Each camera sends a mosaic's worth of bytes in every batch, or in
every third as a still one does, and waits for a small reply.
"""

import multiprocessing
import time
from tempfile import TemporaryDirectory

import psutil
import zmq

from actors.runtime.session import ray_runtime

PAIRS, SECONDS, BATCH_S = 6, 12, 0.6
TRAFFIC = {"busy": (bytes(400_000), BATCH_S), "still": (bytes(500), 3 * BATCH_S)}


def cpu_ms(pids: list[int]) -> float:
    """For each pair and second."""

    def used_s() -> float:
        return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)

    time.sleep(2)
    before_s = used_s()
    time.sleep(SECONDS)
    return 1000 * (used_s() - before_s) / SECONDS / PAIRS


class End:
    def pid(self) -> int:
        return psutil.Process().pid

    def answer(self, _data: bytes) -> bytes:
        return bytes(500)

    def ask(self, other, data: bytes, every_s: float) -> None:
        import ray

        while True:
            ray.get(other.answer.remote(data))
            time.sleep(every_s)


def over_ray(data: bytes, every_s: float) -> float:
    import ray

    ends = [ray.remote(End).options(num_cpus=0).remote() for _ in range(2 * PAIRS)]
    pids = ray.get([end.pid.remote() for end in ends])
    for asker, other in zip(ends[:PAIRS], ends[PAIRS:], strict=True):
        asker.ask.remote(other, data, every_s)
    used_ms = cpu_ms(pids)
    for end in ends:
        ray.kill(end)
    return used_ms


def _answer(address: str) -> None:
    socket = zmq.Context().socket(zmq.REP)
    socket.bind(address)
    while socket.recv():
        socket.send(bytes(500))


def _ask(address: str, data: bytes, every_s: float) -> None:
    socket = zmq.Context().socket(zmq.REQ)
    socket.connect(address)
    while True:
        socket.send(data)
        socket.recv()
        time.sleep(every_s)


def over_zeromq(data: bytes, every_s: float) -> float:
    with TemporaryDirectory() as folder:
        ends = [
            multiprocessing.Process(target=target, args=(f"ipc://{folder}/{n}", *rest), daemon=True)
            for n in range(PAIRS)
            for target, *rest in ((_answer,), (_ask, data, every_s))
        ]
        for end in ends:
            end.start()
        used_ms = cpu_ms([end.pid for end in ends])
        for end in ends:
            end.kill()
    return used_ms


if __name__ == "__main__":
    plain = {name: over_zeromq(*traffic) for name, traffic in TRAFFIC.items()}
    with ray_runtime("transport"):
        for name, traffic in TRAFFIC.items():
            print(f"{name}: Ray {over_ray(*traffic):.1f} ms, ZeroMQ {plain[name]:.1f} ms")
