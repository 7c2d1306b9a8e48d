"""The efficiency of 16 SCOOP workers, on a machine of any size.

    python benchmarks/speed/sleepers.py

Real searches run first, and each task's time and message sizes are recorded. Under SCOOP, tasks then sleep
for those times and carry as many bytes. Efficiency is the time slept, over 16 times the time taken.
"""

import json
import os
import pickle
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from commands import under_scoop

from deap_lab import Workers
from deap_lab.plan import Plan
from deap_lab.problem import Options
from deap_lab.stored import CHECKPOINT_SECONDS

WORKERS = 16
Task = tuple[float, int, int]
"""Seconds, bytes sent and bytes returned."""


def record(search: str, islands: int, steps: int) -> list[list[Task]]:
    """The batches of a voltage-reference search, but for its first two steps."""
    batches: list[list[Task]] = []

    def recording(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        batches.append([])
        answers = []
        for item in items:
            start = time.process_time()
            answers.append(function(item))
            sizes = len(pickle.dumps(item)), len(pickle.dumps(answers[-1]))
            batches[-1].append((time.process_time() - start, *sizes))
        return answers

    random.seed(1)
    stepped = Plan.of(Options("voltage-reference", search=search), 1, None, islands).build().search(recording)
    for step in range(steps + 2):
        if step == 2:
            batches.clear()
        stepped.step()
    return batches


class Sleep:
    """A task. Each load has a name of its own, as it would a function."""

    def __init__(self, name: str) -> None:
        self.__qualname__ = name

    def __call__(self, task: tuple[float, bytes, int]) -> bytes:
        time.sleep(task[0])
        return bytes(task[2])


def whose(_: int) -> int:
    time.sleep(0.2)
    return os.getpid()


def replay(loads: dict[str, list[list[Task]]]) -> None:
    with Workers() as workers:
        while len(set(workers.map(whose, range(WORKERS)))) < WORKERS:  # Until all have started.
            pass
        for title, (first, *batches) in loads.items():
            sleep = Sleep(title)
            workers.map(sleep, [(seconds, b"", 0) for seconds, _, _ in first])  # The map learns their cost.
            start = time.perf_counter()
            for batch in batches:
                workers.map(sleep, [(seconds, bytes(sent), back) for seconds, sent, back in batch])
            taken, times = time.perf_counter() - start, [[task[0] for task in batch] for batch in batches]
            slept = sum(map(sum, times))
            possible = slept / WORKERS / sum(max(*batch, sum(batch) / WORKERS) for batch in times)
            print(
                f"{title}: {len(first)} tasks a batch, of {1000 * slept / sum(map(len, times)):,.0f} ms: "
                f"{slept / WORKERS / taken:.0%} (uneven lengths allow {possible:.0%})",
                flush=True,
            )


def evened(batch: list[Task]) -> list[Task]:
    return [(sum(task[0] for task in batch) / len(batch), *task[1:]) for task in batch]


def main() -> None:
    stints, epochs = record("default", 1, 12), record("paper", WORKERS, 3)
    one_each = [(batch * WORKERS)[:WORKERS] for batch in stints]
    loads = {
        "Circuit stints, all at their mean length": list(map(evened, one_each)),
        "Circuit stints": one_each,
        "Circuit stints, four for each worker": [batch * 4 for batch in one_each],
        "Island epochs": epochs,
        "Island epochs, four for each worker": [batch * 4 for batch in epochs],
        "A suite's slices": [[(CHECKPOINT_SECONDS, back, back) for _, _, back in epochs[-1]]] * 2,
    }
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "loads.json")
        path.write_text(json.dumps(loads))
        subprocess.run([*under_scoop(WORKERS), __file__, str(path)], check=True, cwd=Path(__file__).parent)


if __name__ == "__main__":
    if sys.argv[1:]:
        replay(json.loads(Path(sys.argv[1]).read_text()))
    else:
        main()
