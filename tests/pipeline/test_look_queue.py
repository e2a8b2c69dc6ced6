from concurrent.futures import ThreadPoolExecutor

from passerby.pipeline.look_queue import LookQueue
from tests.actors.sites import until


def ask_while_busy(looks):
    """Returns the calls of those looks, and the groups in which the model was shown them."""
    groups = []

    def answer_all(group):
        groups.append(sorted(group))
        if "bad" in group:
            raise ValueError("a bad look")
        return [look.upper() for look in group]

    queue = LookQueue(answer_all)
    with ThreadPoolExecutor(len(looks)) as threads, queue.turn:
        calls = [threads.submit(queue.answer, look) for look in looks]
        until(lambda: len(queue) == len(looks))
    assert len(queue) == 0
    return calls, groups


def test_looks_that_come_while_the_model_is_busy_are_answered_together():
    calls, groups = ask_while_busy(["a", "b", "c"])
    assert [call.result() for call in calls] == ["A", "B", "C"]
    assert groups == [["a", "b", "c"]]


def test_a_lone_look_is_run_once_even_if_it_fails():
    (call,), groups = ask_while_busy(["bad"])
    assert isinstance(call.exception(), ValueError)
    assert groups == [["bad"]]


def test_a_look_that_fails_takes_no_other_with_it():
    (first, bad, last), _ = ask_while_busy(["a", "bad", "c"])
    assert (first.result(), last.result()) == ("A", "C")
    assert isinstance(bad.exception(), ValueError)
