"""The efficiency of 16 workers with one task each, on a machine of any size.

    python benchmarks/speed/sleepers.py [--keep FOLDER] [LOAD...]

Each search first runs in earnest, and every task's processor time and answer are recorded. It then runs
again on 16 workers, which get the real tasks, sleep for the recorded time and send the real answers.
Efficiency is the time slept, over 16 times the time taken. `--keep` saves the records for another try.
"""

import argparse
import os
import pickle
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from commands import under_scoop

from deap_common.foresight import Foreseeable
from deap_lab import Workers, cluster
from deap_lab.messages import use_one_thread
from deap_lab.plan import Plan
from deap_lab.problem import Options

WORKERS = 16
LOADS = {  # The problem, its islands and the number of steps.
    "lineages": (Options("voltage-reference", settings={"size": WORKERS}), 1, 12),
    "circuit-islands": (Options("voltage-reference", settings={"size": 4}), WORKERS, 8),
    "paper-islands": (Options("voltage-reference", search="paper"), WORKERS, 16),
    "pole-islands": (Options("double-pole-no-velocity"), WORKERS, 8),
}


def record(folder: Path, function: Callable[[Any], Any], task: Any) -> Any:
    start = time.process_time()
    answer = function(task)
    (folder / str(task.seed)).write_bytes(pickle.dumps((time.process_time() - start, answer)))
    return answer


def sleep(folder: Path, _: Callable[[Any], Any], task: Any) -> Any:
    seconds, answer = pickle.loads((folder / str(task.seed)).read_bytes())
    time.sleep(seconds)
    return answer


def evolve(
    name: str, folder: Path, workers: Workers, act: Callable[..., Any]
) -> tuple[float, list[list[int]]]:
    """Run a load with `act` in place of each task. Return the seconds and the seeds after the first step."""
    batches: list[list[int]] = []

    def spread(function: Any, tasks: Iterable[Any]) -> list[Any]:
        tasks = list(tasks)
        batches.append([task.seed for task in tasks])
        if isinstance(function, Foreseeable):
            return workers.map(replace(function, function=partial(act, folder, function.function)), tasks)
        return workers.map(partial(act, folder, function), tasks)

    options, islands, steps = LOADS[name]
    problem = Plan.of(options, 1, None, islands).build()
    random.seed(1)
    search = problem.search(spread)
    search.step()
    batches.clear()
    start = time.perf_counter()
    for _ in range(steps):
        search.step()
    return time.perf_counter() - start, batches


def whose(_: int) -> int:
    time.sleep(0.2)
    return os.getpid()


def replay(name: str, folder: Path) -> None:
    with Workers(WORKERS) as workers:
        while len(set(workers.map(whose, range(WORKERS)))) < WORKERS:  # Until all have started.
            pass
        taken, batches = evolve(name, folder, workers, sleep)
    times = [[pickle.loads((folder / str(seed)).read_bytes())[0] for seed in batch] for batch in batches]
    slept = sum(map(sum, times))
    print(
        f"{name}, {'SCOOP' if cluster.launched() else 'pool'}: {slept / WORKERS / taken:.0%}, with tasks of "
        f"{1000 * slept / sum(map(len, times)):,.0f} ms (waiting for each step's slowest would allow "
        f"{slept / WORKERS / sum(map(max, times)):.0%})",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("loads", nargs="*", default=list(LOADS))
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    use_one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        home = (given.keep or Path(scratch)).resolve()
        for name in given.loads:
            if not (home / name).exists():
                (home / name).mkdir(parents=True)
                with Workers() as workers:
                    evolve(name, home / name, workers, record)
            replay(name, home / name)
            if not cluster.launched():
                command = [*under_scoop(WORKERS), __file__, "--keep", str(home), name]
                subprocess.run(command, check=True, cwd=Path(__file__).parent)


if __name__ == "__main__":
    main()
