"""Both encodings on XOR, set up as a DEAP user would. Under SCOOP, this file compares its maps."""

import json
import os
import random
import sys
import time

import numpy as np
from deap import algorithms, base, creator, tools

import deap_age as age
import deap_cge as cge
import deap_lab

ROWS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], np.array([0, 1, 1, 0])
NEURONS = age.neural.NeuronSet(["a", "b"], ["y"], weights=age.LogMap(8, 40, 0.1, 10))
NODES = cge.NodeSet(["a", "b"], ["y"], "sigmoid")


def errors(individual):
    is_age = isinstance(individual, age.Genome)
    network = age.neural.decode(individual, NEURONS) if is_age else cge.compile(individual, NODES)
    return tuple(((network.predict(ROWS)[:, 0] - XOR) ** 2).tolist())


def error(individual):
    return (sum(errors(individual)),)


def error_and_size(individual):
    return *error(individual), size(individual)


def size(individual):
    return sum(map(len, individual)) if isinstance(individual, age.Genome) else len(individual)


EVALUATE = {1: error, 2: error_and_size, 4: errors}
for count in EVALUATE:
    creator.create(f"ContractFitness{count}", base.Fitness, weights=(-1.0,) * count)
    for name, genome in ("age", age.Genome), ("cge", cge.Genome):
        creator.create(f"Contract_{name}{count}", genome, fitness=getattr(creator, f"ContractFitness{count}"))


def setup(encoding, objectives=1, count=20):
    """A population and a stock toolbox, the same each time."""
    random.seed(1)
    toolbox = base.Toolbox()
    if encoding == "age":
        toolbox.register("genome", age.genRandom, NEURONS)
        toolbox.register("mate", age.cxHomologous, dset=NEURONS)
        toolbox.register("mutate", age.mutGenome, dset=NEURONS)
    else:
        toolbox.register("genome", cge.genGrow, NODES, 1)
        toolbox.register("mate", cge.cxAligned)
        toolbox.register("mutate", cge.mutGenome, nset=NODES)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("evaluate", EVALUATE[objectives])
    individual = getattr(creator, f"Contract_{encoding}{objectives}")
    return [individual(toolbox.genome()) for _ in range(count)], toolbox


def slow_error(individual):
    """Very cheap tasks never leave the first process."""
    time.sleep(0.003)
    return error(individual), os.getpid()


def evolve_through(spread, encoding):
    """The last generation of a short run, and the processes that evaluated."""
    population, toolbox = setup(encoding)
    processes = set()

    def traced(_, individuals):
        answers = list(spread(slow_error, individuals))
        processes.update(pid for _, pid in answers)
        return [fitness for fitness, _ in answers]

    toolbox.register("map", traced)
    algorithms.eaSimple(population, toolbox, 0.5, 1.0, 3, verbose=False)
    return [(each.to_json(), each.fitness.values) for each in population], processes


def compare_with_scoop(spread, encoding):
    expected = evolve_through(map, encoding)[0]
    for _ in range(300):  # Until SCOOP's other worker has started.
        found, processes = evolve_through(spread, encoding)
        if found != expected or len(processes) > 1:
            return found == expected
    return False


if __name__ == "__main__":
    from scoop import futures

    maps = {"plain": futures.map, "chunked": deap_lab.chunked(futures.map, 2)}
    print(json.dumps({name: compare_with_scoop(spread, sys.argv[1]) for name, spread in maps.items()}))
