"""Evaluations a second over whole voltage-reference runs, beside the same genomes through pyopal and PySpice.

The peer is charged for alignment and simulation alone. Its extraction, netlists and search cost it nothing.
"""

import ctypes.util
import logging
import os
import random
import time
from collections.abc import Callable, Iterator

import numpy as np
from alignment import pyopal_scorer
from deap import algorithms, base, creator, tools
from timing import Row

import deap_age as age
from deap_lab.problem import Options
from deap_lab.problems.circuit import build

SEEDS, EVALUATIONS, SAMPLED = (31, 32, 33), 50_000, 400


def peer_seconds(genomes: list[list[str]], dset: age.DeviceSet, temps: list[int]) -> float:
    os.environ.setdefault("NGSPICE_LIBRARY_PATH", str(ctypes.util.find_library("ngspice")))
    from PySpice.Spice.Netlist import Circuit
    from PySpice.Spice.NgSpice.Shared import NgSpiceShared

    logging.getLogger("PySpice").disabled = True
    logging.disable(logging.ERROR)
    align, shared, spent = pyopal_scorer(), NgSpiceShared.new_instance(), 0.0
    for genome in genomes:
        sequences = [
            terminal for gene in age.extract(genome, dset) for terminal in gene.terminals if terminal
        ]
        deck = Circuit("peer")
        deck.raw_spice = "\n".join(age.circuit.decode(genome, dset).netlist.cards())
        start = time.perf_counter()
        align(sequences)
        for temp in temps:
            try:
                simulator = deck.simulator(
                    temperature=temp, simulator="ngspice-shared", ngspice_shared=shared
                )
                np.array(simulator.dc(Vc=slice(4, 6, 0.1))["out"])
            except (NameError, IndexError):  # PySpice's errors are NameErrors.
                break
            finally:
                shared.remove_circuit()
        spent += time.perf_counter() - start
    return spent / len(genomes)


def paper_run(keep: Callable[[list], None]) -> tuple[int, age.DeviceSet]:
    problem = build(Options("voltage-reference", search="paper"))
    search = problem.search(map)
    while search.evaluations < EVALUATIONS:
        search.step()
        keep(search.population)
    return search.evaluations, problem.spec.dset


def stock_run(keep: Callable[[list], None]) -> tuple[int, age.DeviceSet]:
    bench = age.circuit.Testbench("Vc in 0 5\nRc in vcc 1k\nRL out 0 10k", ports=["vcc", "out", "0"])
    dset = age.circuit.device_set(bench, [age.circuit.BC846B, age.circuit.BC856B])

    def evaluate(individual: list[str]) -> tuple[float]:
        sweep = age.circuit.decode(individual, dset).dc("Vc", np.linspace(4, 6, 21), temps=[0, 50, 100])
        return (np.sum((sweep.voltage("out") - 2) ** 2) if sweep.converged else 1e12,)

    def select(population: list, count: int) -> list:
        keep(population)
        return tools.selTournament(population, count, tournsize=5)

    toolbox = base.Toolbox()
    toolbox.register("mate", age.cxHomologous)
    toolbox.register("mutate", age.mutGenome, dset=dset)
    toolbox.register("select", select)
    toolbox.register("evaluate", evaluate)
    population = [creator.TimedIndividual(age.genRandom(dset)) for _ in range(100)]
    _, logbook = algorithms.eaSimple(population, toolbox, 0.1, 1.0, EVALUATIONS // 100 - 1, verbose=False)
    return sum(logbook.select("nevals")), dset


def rows() -> Iterator[Row]:
    creator.create("TimedFitness", base.Fitness, weights=(-1.0,))
    creator.create("TimedIndividual", age.Genome, fitness=creator.TimedFitness)
    spec = build(Options("voltage-reference")).spec
    spec.evaluate(age.genRandom(spec.dset))
    for work, run, temps, target in [
        ("`voltage-reference --search paper`, an evaluation", paper_run, [0, 25, 50, 75, 100], 20),
        ("A voltage reference under stock `eaSimple`, an evaluation", stock_run, [0, 50, 100], 12),
    ]:
        seen: list[list[str]] = []
        evaluations, start = 0, time.perf_counter()
        for seed in SEEDS:
            random.seed(seed)
            count, dset = run(lambda population, seen=seen: seen.append(list(population[len(seen) % 100])))
            evaluations += count
        ours = (time.perf_counter() - start) / evaluations
        theirs = peer_seconds(random.sample(seen, SAMPLED), dset, temps)
        yield Row(work, ours, "pyopal and PySpice", theirs, target, f"{len(SEEDS)} runs of {EVALUATIONS:,}")
