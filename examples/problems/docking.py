"""Steer a craft to rest at a dock, from a random start: deap-lab run examples/problems/docking.py"""

import random

import deap_age as age

nset = age.neural.NeuronSet.tunable(["position", "speed"], ["thrust"])
SOLVED_AT = -0.06


def fitness(network, seed):
    """One episode. The search chooses the seeds, and gives rivals the same ones."""
    rng = random.Random(seed)
    position, speed = rng.uniform(-1, 1), rng.uniform(-1, 1)
    network.reset()
    for _ in range(15):
        (thrust,) = network.activate([position, speed])  # from 0 to 1
        speed += 0.4 * (2 * thrust - 1 + rng.gauss(0, 0.05))
        position += 0.4 * speed
    return -abs(position) - abs(speed)
