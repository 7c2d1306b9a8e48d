"""Learn a projectile's range from noisy measurements: deap-lab run examples/problems/projectile.py"""

import numpy as np

import deap_cge as cge

rng = np.random.default_rng(1)
rows = rng.uniform([0.5, 0.1], [1.5, 1.4], (300, 2))
ranges = rows[:, 0] ** 2 * np.sin(2 * rows[:, 1]) + rng.normal(0, 0.02, len(rows))

nset = cge.NodeSet(["speed", "angle"], ["range"], "tanh", output_activation="linear")
SOLVED_AT = 0.05


def error(network, part):
    return np.sqrt(np.mean((network.predict(rows[part])[:, 0] - ranges[part]) ** 2))


def cost(network):
    return error(network, slice(0, 200))


def validate(network):
    return error(network, slice(200, None))


def plot(network, ax):
    ax.plot(ranges, network.predict(rows), ".")
    ax.set(xlabel="measured range", ylabel="predicted range")
