"""Keep a CGE network's structure, and let `deap.cma` tune its weights to fit a sine."""

import random

import numpy as np
from deap import algorithms, base, cma, creator, tools

import deap_cge as cge

X = np.linspace(-3, 3, 25)[:, None]

random.seed(1)
np.random.seed(1)  # deap.cma draws from numpy
nset = cge.NodeSet(inputs=["x"], outputs=["y"], activation="tanh", output_activation="linear")
genome = cge.genMinimal(nset)
for _ in range(3):
    cge.mutAddSubgenome(genome, nset)


def evaluate(weights):
    genome.weights = weights
    return (np.sqrt(np.mean((cge.compile(genome, nset).predict(X) - np.sin(X)) ** 2)),)


creator.create("FitnessMin", base.Fitness, weights=(-1.0,))
creator.create("Weights", list, fitness=creator.FitnessMin)

strategy = cma.Strategy(centroid=genome.weights, sigma=0.5)
toolbox = base.Toolbox()
toolbox.register("evaluate", evaluate)
toolbox.register("generate", strategy.generate, creator.Weights)
toolbox.register("update", strategy.update)

fame = tools.HallOfFame(1)
algorithms.eaGenerateUpdate(toolbox, ngen=200, halloffame=fame, verbose=False)
genome.weights = fame[0]
print(genome)
print(f"RMS error {fame[0].fitness.values[0]:.4f}")
