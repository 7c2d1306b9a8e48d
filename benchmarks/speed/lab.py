"""What the runner adds to a search: its books, its map, checkpoints and reports."""

import json
import os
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


def _with_library(library: Path) -> Iterator[Row]:
    """SKY130 names the PDK's `sky130.lib.spice`."""
    options = Options("ota", data=library)
    yield Row(
        "Plan a run of `ota`, and pack its copy of sky130",
        *best_times(lambda: Plan.of(options, 1, None), rounds=1),
    )
    run = Run(Plan.of(options, 1, None))
    text = run.advance(0)
    (resume,) = best_times(lambda: Run(run.plan, json.loads(text)["progress"]), rounds=2)
    yield Row(
        "Rebuild that run from its checkpoint", resume, note=f"the checkpoint has {len(text) / 1e3:.0f} kB"
    )


def rows() -> Iterator[Row]:
    if library := os.environ.get("SKY130"):
        yield from _with_library(Path(library))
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
