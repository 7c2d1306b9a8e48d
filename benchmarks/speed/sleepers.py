"""The efficiency of 16 SCOOP workers, on a machine of any size.

    python benchmarks/speed/sleepers.py

Real searches run first, and each task's time and message sizes are recorded. Under SCOOP, tasks then sleep
for those times and carry as many bytes. Efficiency is the time slept, over 16 times the time taken.
"""

import json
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


def sleep(task: tuple[float, bytes, int]) -> bytes:
    time.sleep(task[0])
    return bytes(task[2])


def replay(loads: dict[str, list[list[Task]]]) -> None:
    with Workers() as workers:
        for _ in range(4):  # While the workers start.
            workers.map(sleep, [(0.1 + 2 * bool(index), b"", 0) for index in range(WORKERS)])
        for title, batches in loads.items():
            times = [[task[0] for task in batch] for batch in batches]
            workers.map(sleep, [(times[0][0], b"", 0)] * WORKERS)
            start = time.perf_counter()
            for batch in batches:
                workers.map(sleep, [(seconds, bytes(sent), back) for seconds, sent, back in batch])
            taken, slept = time.perf_counter() - start, sum(map(sum, times))
            possible = slept / WORKERS / sum(max(*batch, sum(batch) / WORKERS) for batch in times)
            print(
                f"{title}: {len(times[0])} tasks a batch, of {1000 * slept / sum(map(len, times)):,.0f} ms: "
                f"{slept / WORKERS / taken:.0%} (uneven lengths allow {possible:.0%})",
                flush=True,
            )


def evened(batches: list[list[Task]]) -> list[list[Task]]:
    return [[(sum(task[0] for task in batch) / len(batch), *task[1:]) for task in batch] for batch in batches]


def main() -> None:
    steps, epochs = record("default", 1, 12), record("paper", WORKERS, 2)
    loads = {
        "Default circuit search": steps,
        "The same, at its mean length": evened(steps),
        "Island epochs": epochs,
        "A suite's slices": [[(CHECKPOINT_SECONDS, back, back) for _, _, back in epochs[-1] * 2]],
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
