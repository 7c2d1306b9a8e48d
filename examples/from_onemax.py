"""DEAP's OneMax script, converted to evolve a neural network for XOR. The changed lines are marked."""

import random

import numpy as np
from deap import algorithms, base, creator, tools

import deap_cge as cge  # new

nset = cge.NodeSet(inputs=["a", "b"], outputs=["y"], activation="sigmoid")  # new

creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", cge.Genome, fitness=creator.FitnessMax)  # was list

toolbox = base.Toolbox()
toolbox.register("genome", cge.genGrow, nset, depth=1)  # was 100 random bits
toolbox.register("individual", tools.initIterate, creator.Individual, toolbox.genome)
toolbox.register("population", tools.initRepeat, list, toolbox.individual)


def evaluate(individual):  # was sum(individual)
    outputs = cge.compile(individual, nset).predict([[0, 0], [0, 1], [1, 0], [1, 1]])
    return (4 - np.sum((outputs[:, 0] - [0, 1, 1, 0]) ** 2),)


toolbox.register("evaluate", evaluate)
toolbox.register("mate", cge.cxAligned)  # was cxTwoPoint
toolbox.register("mutate", cge.mutGenome, nset=nset)  # was mutFlipBit
toolbox.register("select", tools.selTournament, tournsize=3)

if __name__ == "__main__":
    random.seed(1)
    fame = tools.HallOfFame(1)
    algorithms.eaSimple(toolbox.population(100), toolbox, 0.1, 0.9, ngen=80, halloffame=fame, verbose=False)
    print(fame[0])
    print(f"fitness {fame[0].fitness.values[0]:.3f} of 4")
