"""The efficiency of 16 workers with one task each, on a machine of any size.

    python benchmarks/speed/sleepers.py [--keep FOLDER] [--seed N] [LOAD...]

Each load first runs in earnest, and every task's processor time and answer are recorded. The runner then
repeats it on 16 workers, which get the real tasks, sleep for the recorded time and send the real answers.
Efficiency is the time of the steps' tasks, over 16 times the time taken. The first steps, in which workers
start, are not counted. `--keep` saves the records, which serve until a search changes.
"""

import argparse
import math
import os
import pickle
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
from deap_lab.run import Run

WORKERS = 16
UNCOUNTED = 3
LOADS = {  # The problem, its islands and the number of steps that count.
    "lineages": (Options("voltage-reference", settings={"size": WORKERS}), 1, 12),
    "circuit-islands": (Options("voltage-reference", settings={"size": 4}), WORKERS, 12),
    "paper-islands": (Options("voltage-reference", search="paper"), WORKERS, 24),
    "pole-islands": (Options("double-pole-no-velocity"), WORKERS, 12),
}


def record(folder: Path, function: Callable[[Any], Any], task: Any) -> Any:
    start = time.process_time()
    answer = function(task)
    (folder / str(task.seed)).write_bytes(pickle.dumps((time.process_time() - start, answer)))
    return answer


def sleep(folder: Path, _: Callable[[Any], Any], task: Any) -> Any:
    start = time.perf_counter()
    seconds, answer = pickle.loads((folder / str(task.seed)).read_bytes())
    time.sleep(max(start + seconds - time.perf_counter(), 0))
    return answer


def evolve(
    name: str, seed: int, folder: Path, workers: Workers, act: Callable[..., Any]
) -> tuple[float, list[list[int]]]:
    """Run a load with `act` in place of each task. Return the counted steps' seconds, and their seeds."""
    batches: list[list[int]] = []
    ends: list[float] = []

    def spread(function: Any, tasks: Iterable[Any]) -> list[Any]:
        tasks = list(tasks)
        batches.append([task.seed for task in tasks])
        if isinstance(function, Foreseeable) and act is sleep:
            return workers.map(replace(function, function=partial(act, folder, function.function)), tasks)
        return workers.map(partial(act, folder, function), tasks)

    def done() -> bool:
        ends.append(time.perf_counter())
        return len(ends) == UNCOUNTED + steps

    options, islands, steps = LOADS[name]
    Run(Plan.of(options, seed, 10**12, islands, keep_going=True), map=spread).advance(math.inf, done)
    return ends[-1] - ends[UNCOUNTED - 1], batches[UNCOUNTED:]


def whose(_: int) -> int:
    time.sleep(0.2)
    return os.getpid()


def replay(name: str, seed: int, folder: Path) -> None:
    with Workers(WORKERS) as workers:
        while len(set(workers.map(whose, range(WORKERS)))) < WORKERS:  # Until all have started.
            pass
        taken, batches = evolve(name, seed, folder, workers, sleep)
    times = [[pickle.loads((folder / str(each)).read_bytes())[0] for each in batch] for batch in batches]
    share = sum(map(sum, times)) / WORKERS
    print(
        f"{name}, {'SCOOP' if cluster.launched() else 'pool'}: {share / taken:.0%}, with tasks of "
        f"{1000 * share / len(times):,.0f} ms (each step's slowest task would allow "
        f"{share / sum(map(max, times)):.0%}, and the slowest island or lineage "
        f"{share / max(map(sum, zip(*times, strict=True))):.0%})",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("loads", nargs="*", default=list(LOADS))
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--seed", type=int, default=101)
    given = parser.parse_args()
    use_one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        home = (given.keep or Path(scratch)).resolve()
        for name in given.loads:
            if not (folder := home / f"{name}-seed{given.seed}").exists():
                (draft := folder.with_suffix(".part")).mkdir(parents=True, exist_ok=True)
                with Workers() as workers:
                    evolve(name, given.seed, draft, workers, record)
                draft.rename(folder)
            replay(name, given.seed, folder)
            if not cluster.launched():
                again = [__file__, "--keep", str(home), "--seed", str(given.seed), name]
                subprocess.run([*under_scoop(WORKERS), *again], check=True, cwd=Path(__file__).parent)


if __name__ == "__main__":
    main()
