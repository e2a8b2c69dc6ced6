import pytest

from passerby.control.actions import Observed
from passerby.control.desired import Desired
from passerby.control.workers import Workers
from passerby.messages.plan import Plan
from passerby.messages.reports import Usage
from passerby.messages.supervision import Work
from tests.control.test_reconciler import NODE, topology


@pytest.mark.parametrize(
    ("work", "running"),
    [
        (Work(usage={"net": Usage(looks=1)}), [4, 8, 12, 12]),
        (Work(usage={"net": Usage(unanswered=1)}), [4, 4, 8, 8, 12]),
        (Work(shed=1), [4, 4, 8]),
    ],
)
def test_cameras_whose_actors_start_at_once_still_come_no_faster_than_the_pools_answer(
    work, running
):
    desired, workers, counts = Desired(Plan(topology("abcdefghijkl"))), Workers(), []
    for now_s in range(len(running)):
        for _ in range(3):  # The supervisor reconciles whenever an actor has started.
            observed = Observed(nodes=[NODE])
            observed.alive = {name for worker in workers.everyone for name in worker.names}
            observed.located = {worker.name: NODE.id for worker in workers.everyone}
            workers.reconcile(desired, observed, (), now_s)
        counts.append(len(workers.active))
        workers.hear({"a": work}, 1.0)
    assert counts == running
