"""Control a Gymnasium environment with EANT. Needs `pip install gymnasium`."""

import random

import gymnasium
from deap import base, creator

import deap_cge as cge

env = gymnasium.make("CartPole-v1")
nset = cge.NodeSet(inputs=["x", "speed", "angle", "turn"], outputs=["push"])


def evaluate(individual, seed):
    """One episode. The search gives candidates the same seeds, and keeps drawing new ones."""
    network = cge.compile(individual, nset)
    observation, _ = env.reset(seed=seed)
    total, over = 0.0, False
    while not over:
        (push,) = network.activate(observation / [1, 0.5, 0.1, 0.5])  # Inputs should be of order 1.
        observation, reward, fell, timed_out, _ = env.step(int(push > 0))
        total, over = total + reward, fell or timed_out
    return (total,)


creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", cge.Genome, fitness=creator.FitnessMax)
toolbox = base.Toolbox()
toolbox.register("evaluate", evaluate)

if __name__ == "__main__":
    random.seed(1)
    population = [creator.Individual(cge.genMinimal(nset))]
    cge.eaEANT(population, toolbox, nset, ngen=50, stop=lambda found: found[0].fitness.values[0] >= 500)
    cge.save("cart-pole.cge", population[0], nset)
    print(population[0])
    rewards = [evaluate(population[0], seed)[0] for seed in range(20)]
    print(f"mean reward on unseen episodes: {sum(rewards) / len(rewards):.1f}")
