"""Control a Gymnasium environment with EANT. Needs `pip install gymnasium`."""

import random

import gymnasium
from deap import base, creator

import deap_cge as cge

env = gymnasium.make("CartPole-v1")
nset = cge.NodeSet(inputs=["x", "speed", "angle", "turn"], outputs=["push"])


def mean_reward(genome, seeds):
    network = cge.compile(genome, nset)
    total = 0.0
    for seed in seeds:
        network.reset()
        observation, _ = env.reset(seed=seed)
        over = False
        while not over:
            (push,) = network.activate(observation)
            observation, reward, fell, timed_out, _ = env.step(int(push > 0))
            total += reward
            over = fell or timed_out
    return total / len(seeds)


def evaluate(individual):
    return (mean_reward(individual, range(5)),)  # The same episodes for all, so that luck cannot win.


creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", cge.Genome, fitness=creator.FitnessMax)
toolbox = base.Toolbox()
toolbox.register("evaluate", evaluate)

if __name__ == "__main__":
    random.seed(1)
    population = [creator.Individual(cge.genMinimal(nset))]
    cge.eaEANT(
        population, toolbox, nset, ngen=50, effort=50, stop=lambda found: found[0].fitness.values[0] >= 500
    )
    cge.save("cart-pole.cge", population[0], nset)
    print(population[0])
    print(f"mean reward on unseen episodes: {mean_reward(population[0], range(100, 120)):.1f}")
