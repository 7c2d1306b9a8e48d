"""What the runner adds to a search: its books, its map, checkpoints and reports."""

import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import Row, best_times

from deap_lab import Checkpoint, Workers
from deap_lab.plan import Plan
from deap_lab.problem import Options
from deap_lab.run import Run


def _paper(size: int, budget: int) -> Plan:
    return Plan.of(Options("voltage-reference", search="paper", settings={"size": size}), 1, budget)


def _stepping(workers: Workers) -> Row:
    def through_runner() -> None:
        plan = plans.pop()
        Run(plan, map=workers.map).advance(1e9)

    def bare() -> None:
        run = Run(plans.pop())
        while run.search.evaluations < 3000:
            run.search.step(3000 - run.search.evaluations)

    # A repeated run would be answered from caches, so each has a seed of its own.
    plans = [Plan.of(Options("voltage-reference", search="paper"), seed, 3000) for seed in range(40)]
    ours, alone = best_times(through_runner, bare, rounds=12, seconds=0)
    return Row("Runner with its default map, an evaluation", ours / 3000, "the bare search", alone / 3000)


def rows() -> Iterator[Row]:
    with Workers() as workers:
        yield _stepping(workers)
    for size in (100, 1000):
        random.seed(1)
        run = Run(_paper(size, 20 * size))
        text = run.advance(1e9)
        with tempfile.TemporaryDirectory() as scratch:
            checkpoint = Checkpoint(Path(scratch, "checkpoint.json"), search=run.search)
            save, resume, report = best_times(
                checkpoint.save,
                lambda run=run, text=text: Run(run.plan, json.loads(text)["progress"]),
                run.deliver,
                rounds=2,
            )
        yield Row(f"Save a checkpoint of {size:,} genomes", save)
        yield Row(f"Rebuild a run of {size:,} genomes from its checkpoint", resume)
        yield Row(f"Confirm, prune and report the winner of {size:,}", report)
