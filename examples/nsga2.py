"""NSGA-II on a voltage reference: what does each further part buy?"""

import random

import numpy as np
from deap import algorithms, base, creator, tools

import deap_age as age

bench = age.circuit.Testbench("Vc in 0 5\nRc in vcc 1k\nRL out 0 10k", ports=["vcc", "out", "0"])
dset = age.circuit.device_set(bench, [age.circuit.BC846B, age.circuit.BC856B])


def evaluate(individual):
    circuit = age.circuit.decode(individual, dset)
    sweep = circuit.dc("Vc", np.linspace(4, 6, 11))
    error = np.sum((sweep.voltage("out") - 2) ** 2) if sweep.converged else 1e12
    return error, len(circuit.netlist.elements) - len(bench.netlist.elements)


creator.create("ErrorAndParts", base.Fitness, weights=(-1.0, -1.0))
creator.create("Individual", age.Genome, fitness=creator.ErrorAndParts)

toolbox = base.Toolbox()
toolbox.register("evaluate", evaluate)
toolbox.register("mate", age.cxHomologous)
toolbox.register("mutate", age.mutGenome, dset=dset)
toolbox.register("select", tools.selNSGA2)

if __name__ == "__main__":
    random.seed(1)
    population = [creator.Individual(age.genRandom(dset, port_copies=2)) for _ in range(100)]
    front = tools.ParetoFront(similar=lambda a, b: a.fitness == b.fitness)
    algorithms.eaMuPlusLambda(
        population, toolbox, 100, 100, 0.1, 0.9, ngen=60, halloffame=front, verbose=False
    )
    for individual in front:
        error, parts = individual.fitness.values
        print(f"{parts:3.0f} parts: squared error {error:.3f}")
