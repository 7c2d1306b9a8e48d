"""AGE's searches on the XOR, parity and pole tasks."""

import functools
from collections.abc import Callable
from typing import Any

from deap import base

import deap_age as age
from deap_common.search import Search
from deap_lab.problem import Map, Options
from deap_lab.problems import cge_setup
from deap_lab.tasks import Task


class Minimiser(cge_setup.Scored, age.Genome):
    Fitness = cge_setup.Minimiser.Fitness


class Maximiser(cge_setup.Scored, age.Genome):
    Fitness = cge_setup.Maximiser.Fitness


def _score(task: Task, network: age.neural.Network) -> tuple[float]:
    return (task.fitness(network),)


def _evaluate(task: Task, nset: age.neural.NeuronSet, genome: list[str]) -> tuple[float]:
    return (task.fitness(age.neural.decode(genome, nset)),)


class Networks:
    """How AGE's individuals run, and how they are described and stored."""

    def __init__(self, nset: age.neural.NeuronSet) -> None:
        self.nset = nset

    def network(self, individual: Any) -> age.neural.Network:
        return age.neural.decode(individual, self.nset)

    def default_search(self, score: Callable[..., Any], weight: float, map: Map, **settings: Any) -> Any:
        """From one random genome. `score` is given a network."""
        toolbox = base.Toolbox()
        toolbox.register("score", score)
        toolbox.register("map", map)
        population = [(Maximiser if weight > 0 else Minimiser)(age.genRandom(self.nset))]
        return age.neural.LamarckSearch(population, toolbox, self.nset, **settings)

    def describe(self, individual: Any) -> dict[str, float]:
        return {"genome_length": individual.length, "devices": self.network(individual).hidden}

    def files(self, individual: Any) -> dict[str, str | bytes]:
        return {
            "best.age": age.neural.dumps(individual, self.nset),
            "genome.txt": age.annotate(individual, self.nset) + "\n",
        }

    def details(self, individual: Any) -> dict[str, Any]:
        network = self.network(individual)
        return {"hidden_neurons": network.hidden, "selected_inputs": network.selected_inputs}


class Evolver(Networks):
    """The paper's neurons and algorithm, or the Lamarckian search. Each has one setting for all tasks."""

    budget = 100_000

    def __init__(self, task: Task, options: Options) -> None:
        self.task, self.paper = task, options.search == "paper"
        if self.paper:
            self.settings = cge_setup.whole_settings(options, size=(100, 2, 100_000))
            super().__init__(age.neural.NeuronSet(task.inputs, task.outputs, recurrent=task.recurrent))
        else:
            self.settings = cge_setup.whole_settings(options, width=(age.neural.NeuroSettings.width, 1, 1000))
            super().__init__(age.neural.NeuronSet.tunable(task.inputs, task.outputs, task.recurrent))

    def search(self, map: Map) -> Search:
        if not self.paper:
            return self.default_search(
                functools.partial(_score, self.task), self.task.weight, map, **self.settings
            )
        evaluate = functools.partial(_evaluate, self.task, self.nset)
        individual = Maximiser if self.task.weight > 0 else Minimiser
        return age.ElitistSearch.from_paper(individual, self.nset, evaluate, map, **self.settings)
