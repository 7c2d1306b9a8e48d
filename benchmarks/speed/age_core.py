"""Decoding, encoding and the default circuit search."""

import random
import time
from collections.abc import Iterator

from alignment import pyopal_scorer
from timing import Row, best_times

import deap_age as age
from deap_lab.problem import Options
from deap_lab.problems.circuit import build


def rows() -> Iterator[Row]:
    random.seed(1)
    problem, align = build(Options("voltage-reference")), pyopal_scorer()
    dset = age.circuit.device_set(problem.spec.bench, ["BC846B", "BC856B"], max_devices=100)
    for devices in (5, 50):
        genome = age.genRandom(dset, devices)
        sequences = [terminal for gene in age.extract(genome, dset) for terminal in gene.terminals]
        ours, theirs = best_times(lambda g=genome: age.circuit.decode(g, dset), lambda s=sequences: align(s))
        yield Row(f"`circuit.decode`, {devices} transistors", ours, "pyopal's alignment alone", theirs)
        known = age.circuit.decode(genome, dset)
        yield Row(
            f"`circuit.encode`, {known.part_count} parts",
            *best_times(lambda c=known: age.circuit.encode(c, dset)),
        )
    search = problem.search(map)
    search.step()
    before, start = search.evaluations, time.perf_counter()
    for _ in range(8):
        search.step()
    yield Row(
        "`voltage-reference`, default search, an evaluation",
        (time.perf_counter() - start) / (search.evaluations - before),
    )
