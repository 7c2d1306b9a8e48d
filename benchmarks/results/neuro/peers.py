"""pycma on a fixed network of tanh neurons, and neat-python, on the tasks of the comparison.

They get the same scaled inputs as we do, new episodes in each generation, and the same validation rows.
Each function returns (score, evaluations, hidden neurons).
"""

import configparser
import random
import tempfile
from pathlib import Path
from typing import Any

import cma
import neat
import numpy as np
from problems import STEPS, Table, mean_reward, parity

from deap_lab.problems.gym_environment import Environment

_ACTIVATIONS = {"tanh": np.tanh, "linear": lambda x: x, "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2}


class Layers:
    def __init__(self, inputs: int, hidden: int, outputs: int, activation: str) -> None:
        self.shapes = (inputs + 1, hidden), (hidden + 1, outputs)
        self.size, self.output = sum(a * b for a, b in self.shapes), _ACTIVATIONS[activation]

    def strategy(self, sigma: float, **options: Any) -> Any:
        seed = random.randrange(1, 2**31)
        return cma.CMAEvolutionStrategy(np.zeros(self.size), sigma, {"seed": seed, "verbose": -9, **options})

    def function(self, vector: Any) -> Any:
        first, second = map(np.reshape, np.split(vector, [np.prod(self.shapes[0])]), self.shapes)
        a, b, c, d = first[:-1], first[-1], second[:-1], second[-1]
        return lambda rows: self.output(np.tanh(rows @ a + b) @ c + d)

    def policy(self, vector: Any) -> Any:
        function = self.function(vector)
        return lambda inputs: function(inputs).tolist()


def pycma_gym(name: str, seed: int) -> tuple[float, int, int]:
    """Six hidden neurons and two episodes a candidate. The answer is the distribution's mean."""
    environment = Environment(name)
    layers = Layers(environment.inputs, 6, environment.outputs, environment.output_activation)
    steps, episodes, strategy = environment.survey(STEPS[name] // 100), 0, layers.strategy(0.5)
    while steps < STEPS[name]:
        seeds, vectors = random.sample(range(2**31), 2), strategy.ask()
        played = np.array([[environment.play(layers.policy(v), s) for s in seeds] for v in vectors])
        strategy.tell(vectors, (-played[:, :, 0].mean(axis=1)).tolist())
        steps, episodes = steps + played[:, :, 1].sum(), episodes + 2 * len(vectors)
    return mean_reward(environment, layers.policy(strategy.result.xfavorite)), episodes, 6


def pycma_table(name: str, seed: int) -> tuple[float, int, int]:
    """Eight hidden neurons; for digits sixteen, with a diagonal covariance. Validation picks among means."""
    table = Table(name, seed)
    hidden = 16 if table.classes else 8
    layers = Layers(table.inputs, hidden, table.outputs, "linear")
    strategy, best = layers.strategy(0.3, CMA_diagonal=table.classes), (np.inf, None)
    while strategy.countevals < table.budget:
        vectors = strategy.ask()
        strategy.tell(vectors, [table.loss(layers.function(vector)) for vector in vectors])
        mean = layers.function(strategy.result.xfavorite.copy())
        best = min(best, (table.loss(mean, "validation"), mean), key=lambda pair: pair[0])
    return table.score(best[1]), strategy.countevals, hidden


def pycma_parity(name: str, seed: int) -> tuple[float, int, int]:
    """Eight hidden neurons, and a restart whenever pycma stops."""
    rows, wanted = parity(int(name[-1]))
    layers, spent = Layers(rows.shape[1], 8, 1, "sigmoid"), 0
    while True:
        strategy = layers.strategy(1.0, tolfun=1e-3, tolfunhist=1e-3)
        while not strategy.stop():
            vectors = strategy.ask()
            errors = [float(np.sum((layers.function(v)(rows)[:, 0] - wanted) ** 2)) for v in vectors]
            strategy.tell(vectors, errors)
            spent += len(vectors)
            if min(errors) <= 0.1 or spent >= 100_000:
                return float(min(errors) <= 0.1), spent, 8


class Neat:
    """The settings of neat-python's XOR example, with the task's inputs, outputs and activation."""

    def __init__(self, inputs: int, outputs: int, activation: str) -> None:
        ini = configparser.ConfigParser()
        ini.read(Path(__file__).parents[2] / "speed" / "cge_neat_xor.ini")
        ini["NEAT"].update(no_fitness_termination="True", reset_on_extinction="True")
        ini["DefaultGenome"].update(num_inputs=str(inputs), num_outputs=str(outputs))
        ini["DefaultGenome"].update(activation_default=activation, activation_options=activation)
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        with tempfile.TemporaryDirectory() as folder:
            with open(path := Path(folder, "neat.ini"), "w") as file:
                ini.write(file)
            self.config = neat.Config(*parts, str(path))
        self.population, self.outputs, self.evaluations = neat.Population(self.config), outputs, 0

    def generation(self, fitness: Any) -> tuple[float, Any, int]:
        """Score and breed once. Return the champion's fitness, network and hidden neurons."""
        scored = []

        def score(genomes: Any, config: Any) -> None:
            for _, genome in genomes:
                network = neat.nn.FeedForwardNetwork.create(genome, config)
                genome.fitness = fitness(network)
                scored.append((genome.fitness, network, len(genome.nodes) - self.outputs))

        self.population.run(score, 1)
        self.evaluations += len(scored)
        return max(scored, key=lambda entry: entry[0])


def _predictor(network: Any) -> Any:
    """neat-python's network on all rows at once. Its sigmoid is of 5 x, and its tanh of 2.5 x."""

    def predict(rows: Any) -> Any:
        values = dict(zip(network.input_nodes, rows.T, strict=True))
        zero = np.zeros(len(rows))
        for node, function, _, bias, response, links in network.node_evals:
            total = bias + response * sum((values[source] * weight for source, weight in links), zero)
            signed = np.tanh(2.5 * total)
            values[node] = signed if function is neat.activations.tanh_activation else (1 + signed) / 2
        return np.column_stack([values.get(node, zero) for node in network.output_nodes])

    return predict


def neat_gym(name: str, seed: int) -> tuple[float, int, int]:
    """One episode a candidate. The last ten champions then play ten more episodes, which pick the answer."""
    environment = Environment(name)
    run, champions = Neat(environment.inputs, environment.outputs, "tanh"), []
    steps = environment.survey(STEPS[name] // 100)

    def reward(network: Any, episode: int) -> float:
        nonlocal steps
        total, taken = environment.play(network.activate, episode)
        steps += taken
        return total

    while steps < STEPS[name]:
        episode = random.randrange(2**31)
        champions.append(run.generation(lambda network, episode=episode: reward(network, episode)))
    _, network, hidden = max(champions[-10:], key=lambda entry: sum(reward(entry[1], s) for s in range(10)))
    return mean_reward(environment, network.activate), run.evaluations, hidden


def neat_table(name: str, seed: int) -> tuple[float, int, int]:
    """Its tanh outputs are stretched to ±3. Validation picks among the champions."""
    table = Table(name, seed)
    run, champions = Neat(table.inputs, table.outputs, "tanh"), []

    def stretched(network: Any) -> Any:
        return lambda rows: 3 * _predictor(network)(rows)

    while run.evaluations < table.budget:
        champions.append(run.generation(lambda network: -table.loss(stretched(network))))
    _, network, hidden = min(champions, key=lambda entry: table.loss(stretched(entry[1]), "validation"))
    return table.score(stretched(network)), run.evaluations, hidden


def neat_parity(name: str, seed: int) -> tuple[float, int, int]:
    rows, wanted = parity(int(name[-1]))
    run = Neat(rows.shape[1], 1, "sigmoid")
    while True:
        fitness, _, hidden = run.generation(
            lambda net: -float(np.sum((_predictor(net)(rows)[:, 0] - wanted) ** 2))
        )
        if fitness >= -0.1 or run.evaluations >= 100_000:
            return float(fitness >= -0.1), run.evaluations, hidden
