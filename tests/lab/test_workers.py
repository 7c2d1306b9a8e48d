import operator
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from deap import tools

from deap_lab import Workers, chunked
from deap_lab.chunks import split
from lab import toy
from lab.observe import alive, essence


def slow_pid(_):
    time.sleep(0.01)
    return os.getpid()


def slow_sum(a, b):
    time.sleep(0.002)
    return a + b


class TwoArguments(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def fail_late(error, item):
    time.sleep(0.01)
    if item == 9:
        raise TwoArguments("this", "that") if error is None else error
    return item


def die_in_a_worker(parent, item):
    time.sleep(0.01)
    if os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)


class SlowToSend:
    def __reduce__(self):
        time.sleep(0.01)
        return SlowToSend, ()


def quick_pid(_):
    time.sleep(0.003)
    return os.getpid()


def test_split_keeps_order_and_balance():
    for _ in range(300):
        rows, count = list(range(random.randrange(40))), random.randint(1, 50)
        pieces = split(rows, count)
        assert [row for piece in pieces for row in piece] == rows
        assert len(pieces) == min(count, len(rows))
        assert all(0 <= max(map(len, pieces)) - len(piece) <= 1 for piece in pieces)


def test_chunked_sends_four_tasks_to_each_worker_of_any_executor():
    sent = []
    with ThreadPoolExecutor(2) as executor:

        def watched(function, chunks):
            sent.extend(chunks)
            return executor.map(function, chunks)

        spread = chunked(watched, 2)
        assert spread(operator.mul, range(100), iter(range(200))) == [n * n for n in range(100)]
        assert spread(abs, []) == []
    assert len(sent) == 8


def test_map_is_the_built_in_map():
    with Workers(3) as workers:
        for count in (0, 1, 50, 2, 0, 31):
            assert workers.map(slow_sum, range(count), iter(range(99))) == list(range(0, 2 * count, 2))


def test_heavy_work_goes_to_every_worker_and_they_end_with_the_block():
    with Workers(3) as workers:
        workers.map(slow_pid, range(12))
        pids = set(workers.map(slow_pid, range(12)))
    assert len(pids) == 3 and os.getpid() not in pids
    assert not any(map(alive, pids))


def pid(_):
    return os.getpid()


def test_cheap_work_stays_in_this_process():
    with Workers(2) as workers:
        batches = [set(workers.map(pid, range(100))) for _ in range(20)]
    assert batches.count({os.getpid()}) >= 18  # A busy machine can make a batch look heavy.


def test_work_that_costs_more_to_send_than_to_do_comes_back():
    with Workers(2) as workers:
        batches = [set(workers.map(quick_pid, [SlowToSend() for _ in range(12)])) for _ in range(8)]
    assert batches[0] != {os.getpid()} == batches[-1]


@pytest.mark.parametrize(
    ("error", "kind", "text"), [(KeyError("lost"), KeyError, "lost"), (None, RuntimeError, "this and that")]
)
def test_a_workers_error_arrives_with_its_traceback_and_spoils_nothing(error, kind, text):
    with Workers(2) as workers:
        with pytest.raises(kind, match=text) as caught:
            workers.map(partial(fail_late, error), range(14))
        assert "fail_late" in caught.value.__notes__[0]
        assert workers.map(partial(fail_late, error), range(20, 28)) == list(range(20, 28))


def test_a_task_that_always_kills_its_worker_is_an_error():
    with Workers(2) as workers, pytest.raises(ChildProcessError, match="died 10 times"):
        workers.map(partial(die_in_a_worker, os.getpid()), range(6))


@pytest.mark.parametrize("function", [lambda x: x, tools.DeltaPenalty(bool, 0)(toy.ones)])
def test_a_function_that_cannot_travel_is_refused_at_once(function):
    with Workers(2) as workers, pytest.raises(TypeError, match="top level of a module"):
        workers.map(function, ["1"])


def test_one_seed_gives_one_result_on_one_two_and_three_workers(lab):
    line = "run toy --seed 1 --evaluations 150 --set sleep=0.002 --no-report"
    for count in (1, 2, 3):
        lab(f"{line} --workers {count} --out {count}")
    assert essence("1") == essence("2") == essence("3")
