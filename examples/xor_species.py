"""XOR in the manner of NEAT: CGE's operators and speciation in a stock DEAP loop."""

import random

from deap import algorithms, base, creator, tools

import deap_cge as cge

ROWS, WANTED = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
nset = cge.NodeSet(inputs=["a", "b"], outputs=["y"], activation="sigmoid")


def evaluate(individual):
    errors = cge.compile(individual, nset).predict(ROWS)[:, 0] - WANTED
    return (errors @ errors,)


creator.create("FitnessMin", base.Fitness, weights=(-1.0,))
creator.create("Individual", cge.Genome, fitness=creator.FitnessMin)
toolbox = base.Toolbox()
toolbox.register("mate", cge.cxAligned, unmatched="fitter")
toolbox.register("mutate", cge.mutGenome, nset=nset)
toolbox.register("select", cge.selSpecies)
toolbox.register("evaluate", evaluate)

if __name__ == "__main__":
    random.seed(1)
    population = [creator.Individual(cge.genMinimal(nset)) for _ in range(150)]
    best = tools.HallOfFame(1)
    algorithms.eaSimple(population, toolbox, cxpb=0.3, mutpb=0.9, ngen=80, halloffame=best, verbose=False)
    print(best[0])
    print(f"squared error: {best[0].fitness.values[0]:.4f}")
