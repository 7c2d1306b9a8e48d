"""Your own kind of network: masses joined by springs, evolved to ring at a major chord."""

import random

import numpy as np
from deap import base, creator, tools

import deap_age as age

CHORD = np.array([4.0, 5.0, 6.0])  # the three lowest natural frequencies, in Hz

mass = age.Device("mass", "MASS", terminals=("hook",), parameters=(age.Parameter("kg", 0.1, 10),))
dset = age.DeviceSet([mass], ports=["wall"], initial_devices=3, max_devices=6)
stiffness = age.LogMap(8, 56, low=10, high=1e4)  # N/m; a score below 8 is no spring


def frequencies(genome):
    """Decode and simulate. Each gene has one terminal, so genes and terminals are numbered alike."""
    expression = age.express(genome, dset)
    springs = stiffness(expression.scores)
    np.fill_diagonal(springs, 0)
    moving = expression.kinds == dset.kinds.index(mass)
    restoring = (np.diag(springs.sum(axis=1)) - springs)[moving][:, moving]
    root = np.sqrt(expression.values)
    return np.sqrt(np.abs(np.linalg.eigvalsh(restoring / np.outer(root, root)))) / (2 * np.pi)


def evaluate(genome):
    lowest = frequencies(genome)[: len(CHORD)]
    return (np.abs(lowest / CHORD - 1).mean() if len(lowest) == len(CHORD) else 1e12,)


creator.create("FitnessMin", base.Fitness, weights=(-1.0,))
creator.create("Individual", age.Genome, fitness=creator.FitnessMin)
toolbox = base.Toolbox()
toolbox.register("mate", age.cxHomologous)
toolbox.register("mutate", age.mutGenome, dset=dset, substitution=0.01)
toolbox.register("select", tools.selTournament, tournsize=5)
toolbox.register("evaluate", evaluate)

if __name__ == "__main__":
    random.seed(1)
    population = [creator.Individual(age.genRandom(dset)) for _ in range(100)]
    age.eaElitist(population, toolbox, ngen=150)
    (best,) = tools.selBest(population, 1)
    print(age.annotate(best, dset))
    print("Lowest frequencies in Hz:", *frequencies(best)[: len(CHORD)].round(2))
