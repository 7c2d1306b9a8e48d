"""Fit a table's last column from its others with EANT: python fit_table.py [TABLE.csv]

Without a file it fits the range of a projectile. The saved network takes and gives the table's own units.
"""

import random
import sys

import numpy as np
from deap import base, creator

import deap_cge as cge
from deap_common.tables import read_table

rng = np.random.default_rng(1)
if len(sys.argv) > 1:
    table = read_table(sys.argv[1])
    data = table.numbers(missing=False)
    names = [table.names[column] if table.names else f"column{column + 1}" for column in table.numeric]
else:
    speed, angle = rng.uniform(10, 30, 200), rng.uniform(5, 85, 200)
    data = np.column_stack([speed, angle, speed**2 * np.sin(np.radians(2 * angle)) / 9.81])
    names = ["speed", "angle", "range"]

held_out, training = np.split(rng.permutation(data), [len(data) // 4])
mean, spread = training.mean(axis=0), np.where(training.std(axis=0) > 0, training.std(axis=0), 1)
scaled = (training - mean) / spread  # Weights start near 1, so the data should be of that order too.
for_validation, for_tuning = np.split(scaled, [len(scaled) // 5])
nset = cge.NodeSet(names[:-1], names[-1:], "tanh", output_activation="linear")


def error(individual, rows):
    errors = cge.compile(individual, nset).predict(rows[:, :-1])[:, 0] - rows[:, -1]
    return (errors @ errors / len(errors),)


def in_table_units(genome):
    """Fold the scaling into the weights from the inputs, and into a linear vertex above the output."""
    graph = cge.graph(genome, nset)
    bias = len(graph.nodes)
    edges = []
    for edge in graph.edges:
        if edge.source < len(nset.inputs):
            edge = edge._replace(weight=edge.weight / spread[edge.source])
            edges.append(edge._replace(source=bias, weight=-edge.weight * mean[edge.source]))
        edges.append(edge)
    inner, _ = cge.encode(cge.Graph([*graph.nodes, cge.Node("bias", "bias")], edges))
    return cge.compose([inner[0].replace(weight=spread[-1]), *inner[1:]], cge.Bias(mean[-1]))


creator.create("FitnessMin", base.Fitness, weights=(-1.0,))
creator.create("Individual", cge.Genome, fitness=creator.FitnessMin)
toolbox = base.Toolbox()
toolbox.register("evaluate", error, rows=for_tuning)
toolbox.register("validate", error, rows=for_validation)  # It picks the winner, which must not overfit.

if __name__ == "__main__":
    random.seed(1)
    population = [creator.Individual(cge.genMinimal(nset))]
    cge.eaEANT(population, toolbox, nset, max_evaluations=15_000)
    model = in_table_units(population[0])
    cge.save("fit.cge", model, nset)
    errors = cge.compile(model, nset).predict(held_out[:, :-1])[:, 0] - held_out[:, -1]
    print(f"{len(population[0].hidden())} hidden neurons")
    print(f"R² on held-out rows: {1 - np.mean(errors**2) / held_out[:, -1].var():.4f}")
