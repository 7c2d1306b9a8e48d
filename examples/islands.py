"""Four islands evolve a voltage reference. Each island's epoch is one task.

    python examples/islands.py                  # on this machine's cores
    python -m scoop -n 4 examples/islands.py    # on SCOOP's workers, with the same result

SCOOP accepts work from anybody who can reach it: read docs/clusters.md first.
"""

import random

import numpy as np
from deap import base, creator, tools

import deap_age as age
import deap_lab

bench = age.circuit.Testbench("Vc in 0 5\nRc in vcc 1k\nRL out 0 10k", ports=["vcc", "out", "0"])
dset = age.circuit.device_set(bench, [age.circuit.BC846B, age.circuit.BC856B])

creator.create("FitnessMin", base.Fitness, weights=(-1.0,))
creator.create("Individual", age.Genome, fitness=creator.FitnessMin)


def evaluate(individual):
    sweep = age.circuit.decode(individual, dset).dc("Vc", np.linspace(4, 6, 11))
    return (np.sum((sweep.voltage("out") - 2) ** 2) if sweep.converged else 1e12,)


def migrate(populations):
    tools.migRing(populations, 3, selection=tools.selBest, replacement=tools.selWorst)


if __name__ == "__main__":
    random.seed(1)
    searches = [age.ElitistSearch.from_paper(creator.Individual, dset, evaluate, size=50) for _ in range(4)]
    fame = tools.HallOfFame(1)
    with deap_lab.Workers() as workers:
        deap_lab.eaIslands(searches, 4, halloffame=fame, map=workers.map, epoch=500, migrate=migrate)
    print(f"squared error {fame[0].fitness.values[0]:.6f}")
