"""XOR through an indirect encoding: trees of instructions evolve, and each grows a network."""

import random

from deap import algorithms, base, creator, tools

import deap_cge as cge
from deap_cge import embryogeny

ROWS, WANTED = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
nset = cge.NodeSet(inputs=["a", "b"], outputs=["y"], activation="sigmoid")
iset = embryogeny.edge_set(nset)


def evaluate(tree):
    errors = cge.compile(embryogeny.develop(tree, iset), nset).predict(ROWS)[:, 0] - WANTED
    return (errors @ errors,)


creator.create("FitnessMin", base.Fitness, weights=(-1.0,))
creator.create("Individual", embryogeny.Genome, fitness=creator.FitnessMin)
toolbox = base.Toolbox()
toolbox.register("mate", embryogeny.cxSubtree)
toolbox.register("mutate", embryogeny.mutTree, iset=iset)
toolbox.register("select", tools.selTournament, tournsize=4)
toolbox.register("evaluate", evaluate)

if __name__ == "__main__":
    random.seed(1)
    population = [creator.Individual(embryogeny.genTree(iset, 20)) for _ in range(200)]
    best = tools.HallOfFame(1)
    algorithms.eaSimple(population, toolbox, cxpb=0.3, mutpb=0.8, ngen=25, halloffame=best, verbose=False)
    print(embryogeny.develop(best[0], iset))
    print(f"squared error: {best[0].fitness.values[0]:.4f}")
